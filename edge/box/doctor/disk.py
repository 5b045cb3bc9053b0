"""Whether trips can be stored, will outlast a power cut, and are private."""

import os
import shutil
import sqlite3
import stat
from pathlib import Path

from edge.box.hardware.host import Host
from edge.box.install.board import read_text
from edge.box.status import Part
from edge.config import Config
from edge.core.errors import EdgeError
from edge.store.damage import AFTER_DAMAGE, is_damage
from edge.store.database import reading, require_sound
from edge.store.queries import count_trips

_FULL_BYTES = 10e6
_LOW_BYTES = 100e6
_CHECKED_UP_TO_BYTES = 200e6  # a Pi would take minutes over more, with the log growing meanwhile


def disk(config: Config, host: Host) -> Part:
    folder = config.storage.database.resolve().parent
    if not folder.is_dir():
        return Part("failed", f"there is no {folder}; sudo edge setup makes it")
    kind, options = _mount_of(folder, host)
    if "ro" in options:
        return Part("failed", f"{folder} is read-only; reboot, and if it stays so replace the card")
    if kind in ("tmpfs", "overlay"):
        return Part("failed", f"{folder} is on {kind}, so a power cut loses the trips")
    if not os.access(folder, os.W_OK | os.X_OK):
        return Part("failed", f"may not write {folder}; join the group edge, and log in again")
    free = shutil.disk_usage(folder).free
    if free < _LOW_BYTES:
        cause = f"only {free / 1e6:.0f} MB is free in {folder}; delete other files or old trips"
        return Part("failed" if free < _FULL_BYTES else "warning", cause)
    return Part("ok", f"{free / 1e9:.1f} GB free in {folder}")


def database(config: Config) -> Part:
    path = config.storage.database
    try:
        about = path.stat()
    except FileNotFoundError:
        return Part("waiting", f"there is no {path} yet; the daemon makes it")
    except OSError as error:
        return Part("off", f"not checked: {path}: {error.strerror}")
    is_checked = about.st_size <= _CHECKED_UP_TO_BYTES
    try:
        with reading(path, with_journal=False) as db:
            if is_checked:
                require_sound(db, path)
            trips = count_trips(db)
    except (EdgeError, sqlite3.Error) as error:
        damaged = f"{path} is damaged: {AFTER_DAMAGE}"
        return Part("failed", damaged if is_damage(error) else str(error))
    if about.st_mode & stat.S_IROTH and path.parent.stat().st_mode & stat.S_IXOTH:
        return Part("warning", f"any user can read {path}; run chmod o-rwx on it")
    extent = "sound" if is_checked else "too large to check in full"
    return Part("ok", f"{path}: {extent}, {about.st_size / 1e6:.1f} MB, trips: {trips}")


def _mount_of(folder: Path, host: Host) -> tuple[str, list[str]]:
    """The file system's kind and options. Of mounts on one point, the last covers the others."""
    mounts = {}
    for line in read_text(host.root, "proc/mounts").splitlines():
        _, point, kind, options, *_ = line.split()
        mounts[point.replace("\\040", " ")] = kind, options.split(",")
    points = [point for point in map(str, (folder, *folder.parents)) if point in mounts]
    return mounts[points[0]] if points else ("unknown", [])
