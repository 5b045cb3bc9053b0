"""The virtual Pi's memory cards. Each is a copy of the one before, and the slow ones are kept.

1. Debian, furnished like Raspberry Pi OS.
2. The same with the first release installed, a changed setting and one trip.
3. A run's own card, whose kit holds this checkout.

The kit is a small file system at the card's end, with the sources, the wheels, a map and guest.sh.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.arm64.requirements import download_options, requirements
from tests.pi.machine import VirtualPi
from tests.pi.road import write_map

HERE = Path(__file__).parent
REPOSITORY = HERE.parents[1]
CACHE = Path(os.environ.get("EDGE_PI_CACHE", Path.home() / ".cache/edge/virtual-pi"))
DEBIAN = CACHE / "debian"
FIRST_RELEASE = "899ac67"
_ROOT_MIB, _KIT_MIB = 3584, 512
_SOURCES = (
    "edge firmware_config models systemd install.sh setup.cfg pyproject.toml README.md LICENSE"
)


def card_with_first_release(folder):
    """A new card in `folder`."""
    recipe = ""
    for name, script, build in (
        ("debian", "build_root.sh", _build_debian),
        ("flashed", "furnish.sh", _flash),
        ("released", "cards.py", _install_first_release),
    ):
        recipe = hashlib.sha256(recipe.encode() + (HERE / script).read_bytes()).hexdigest()
        stamp = CACHE / f"{name}.built"
        if not stamp.exists() or stamp.read_text() != recipe:
            print(f"Building {name} in {CACHE}", flush=True)
            stamp.unlink(missing_ok=True)
            build()
            stamp.write_text(recipe)
    card = _copy(CACHE / "released.img", folder / "card.img")
    _put_kit(card, "checkout", ["tar", "-c", "--exclude=__pycache__", *_SOURCES.split()])
    return card


def _build_debian():
    _run(HERE / "build_root.sh", DEBIAN)


def _flash():
    image = CACHE / "flashed.img"
    image.unlink(missing_ok=True)
    _run("sh", HERE / "furnish.sh", DEBIAN / "root")
    _run("mke2fs", "-q", "-t", "ext4", "-d", DEBIAN / "root", image, f"{_ROOT_MIB}M")
    os.truncate(image, (_ROOT_MIB + _KIT_MIB) * 2**20)


def _install_first_release():
    card = _copy(CACHE / "flashed.img", CACHE / "released.img")
    _put_kit(card, "release", ["git", "archive", FIRST_RELEASE, *_SOURCES.split()])
    pi = VirtualPi(DEBIAN, card)
    try:
        pi.boot()
        pi.run("systemctl is-system-running --wait; system_files >/root/before-install")
        pi.run("install_with_everything release")
        pi.run("""sed -i 's/^#vehicle = "car"/vehicle = "van"/' /etc/edge/edge.toml""")
        pi.wait_for_status(lambda status: status["has_fix"])
        pi.speed_mps = 15
        pi.wait_for_status(lambda status: status["trip_state"] == "moving")
        pi.run("sleep 60; systemctl stop edge-daemon edge-serve; sync")
    finally:
        pi.cut_power()


def _copy(card, path):
    """Not a qcow2 overlay: QEMU's card never flushes one, so a kill would lose even synced data."""
    _run("cp", "--sparse=always", "--reflink=auto", card, path)
    return path


def _put_kit(card, name, archive_command):
    with tempfile.TemporaryDirectory() as folder:
        kit = Path(folder, "kit")
        (kit / name).mkdir(parents=True)
        archive = subprocess.check_output(archive_command, cwd=REPOSITORY)
        subprocess.run(["tar", "-x", "-C", kit / name], input=archive, check=True)
        shutil.copy(HERE / "guest.sh", kit)
        write_map(kit / "road.map")
        wanted = requirements(kit / name / "setup.cfg", "3.11")
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "-d", kit / "wheels"]
        _run(*pip, *download_options("3.11"), "setuptools", *wanted)
        place = ["-O", "^has_journal", "-E", f"offset={_ROOT_MIB * 2**20},nodiscard"]
        _run("mke2fs", "-q", "-F", "-t", "ext4", *place, "-d", kit, card, f"{_KIT_MIB}M")


def _run(*command):
    subprocess.run(command, check=True)
