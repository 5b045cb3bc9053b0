"""The system around the daemon: setup, the service, models, map, Wi-Fi, halting and past faults."""

import os
import re
import subprocess
import time
from contextlib import closing

from edge.box.faults import read_faults
from edge.box.hardware.host import Host
from edge.box.install import boot, network
from edge.box.install.board import read_text, supported_board
from edge.box.install.plan import ENABLED
from edge.box.install.validation import check_paths
from edge.box.status import BOX_FOLDER, STALE_AFTER_S, NotRunning, Part, Status, read_status
from edge.config import Config
from edge.core.errors import EdgeError
from edge.core.units import DAY_S
from edge.judging.models import load_models
from edge.maps.file import map_path, open_map

_RUN_SETUP = "run sudo edge setup --reboot"
_RESTART = "unplug the box and plug it in again"
_READ_JOURNAL = "see journalctl -u edge-daemon -e"
_RECENT_S = 7 * DAY_S
_HAS_EEPROM = re.compile(r"Raspberry Pi (?:Compute Module )?([45])")


def setup(config: Config, host: Host) -> Part:
    try:
        board = supported_board(host.root)
        check_paths(config)
        config_txt = read_text(host.root, boot.CONFIG_TXT)
        wanted = boot.with_hardware(config_txt, vars(config.buzzer), vars(config.gps))
    except EdgeError as error:
        return Part("failed", str(error))
    if wanted != config_txt:
        cause = "config.txt is not set for I²C, this GPS's UART and this buzzer"
        return Part("failed", f"{cause}; {_RUN_SETUP}")
    return Part("ok", board.name)


def uart(config: Config, host: Host) -> Part:
    """Whether the GPS's port is the right one, and the GPS's alone."""
    if not config.gps.enabled:
        return Part("off", "the GPS is turned off in the settings")
    if config.gps.source == "gpsd":
        return Part("off", "not checked: gpsd reads the receiver")
    port = config.gps.port or host.header_uart()
    device = host.path(port).resolve()
    name = port if port == f"/dev/{device.name}" else f"{port} ({device.name})"
    if device.name == "ttyAMA10":
        cause = f"{name} is the Pi 5's debug connector, not pins 8 and 10"
        return Part("failed", f"{cause}; take gps.port out of the settings")
    for console in boot.serial_consoles(read_text(host.root, "proc/cmdline")):
        if host.path("/dev/" + re.split("[=,]", console)[1]).resolve() == device:
            is_freed = not boot.serial_consoles(read_text(host.root, boot.CMDLINE_TXT))
            advice = "reboot to free it" if is_freed else _RUN_SETUP
            return Part("failed", f"the serial console ({console}) holds {name}; {advice}")
    if not device.exists():
        return Part("off", f"not checked: {port} is not to be seen")
    return Part("ok", f"{name}, with no console on it")


def is_service_up(host: Host) -> bool:
    """systemd keeps the folder for as long as the service runs, whether or not it is well."""
    return host.path(str(BOX_FOLDER)).exists()


def service(config: Config, host: Host) -> tuple[Part, Status | None]:
    """Also the status of the daemon that holds the devices, if there is one."""
    end_s = host.clock.now() + STALE_AFTER_S
    while True:
        try:
            status = _daemon_status(config)
            break
        except NotRunning as error:
            if not is_service_up(host):
                return _stopped(host), None
            if not os.access(host.path(str(BOX_FOLDER)), os.X_OK):
                return Part("failed", f"{error}, and log in again"), None
            if host.clock.now() > end_s:
                advice = f"{_RESTART}; or, in a terminal, {_READ_JOURNAL}"
                return Part("failed", f"the daemon runs but does not report; {advice}"), None
            host.clock.sleep(0.5)  # it may have only just started
    if status.simulated:
        return Part("warning", "a simulation: the sensors and buzzer below are not real"), status
    return Part("ok", "running, so the sensors are checked through it"), status


def models(config: Config) -> Part:
    if not config.driving.use_models:
        return Part("off", "turned off in the settings")
    loaded = load_models(config.driving)
    advice = "check driving.models" if config.driving.models else "run sudo ./install.sh again"
    if loaded.problems:
        return Part("failed", "; ".join([*loaded.problems, advice]))
    if not loaded.style:
        return Part("warning", f"there is no style model, so rules judge the style; {advice}")
    names = [name for name in ("style", "road", "propensity") if getattr(loaded, name)]
    return Part("ok", f"{', '.join(names)} ({loaded.digest})")


def road_map(config: Config) -> dict[str, Part]:
    """Nothing, on a box that was never given a map."""
    if not (config.driving.map or os.path.exists(map_path(config))):
        return {}
    try:
        with closing(open_map(map_path(config))) as opened:
            about = opened.about
    except EdgeError as error:
        return {"map": Part("failed", f"{error}; speed limits are unknown")}
    return {"map": Part("ok", f"{about.ways:,} ways, data of {about.data_date or 'unknown date'}")}


def _daemon_status(config: Config) -> Status:
    """The daemon of this database, or else any that is on the real buses."""
    try:
        return read_status(config.storage.database)
    except NotRunning:
        status = read_status()
        if status.simulated:
            raise
        return status


def _stopped(host: Host) -> Part:
    if not os.path.lexists(host.root / ENABLED / "edge-daemon.service"):
        return Part("failed", f"not installed, so nothing is logged; {_RUN_SETUP}")
    advice = f"in a terminal, run sudo systemctl start edge-daemon, and {_READ_JOURNAL}"
    return Part("failed", f"stopped, so nothing is logged; {_RESTART}; or, {advice}")


def wifi(host: Host) -> Part:
    emptied = [
        path.name for path in host.path("/etc/netplan").glob("*.yaml") if not path.stat().st_size
    ]
    try:
        wanted = network.native_copies(host.root)
        stale = [path for path, text in wanted.items() if read_text(host.root, path) != text]
        kept = network.kept_copies(host.root)
    except PermissionError:
        return Part("off", "not checked: only root may read Wi-Fi profiles; run sudo edge doctor")
    if stale:
        cause = "a Wi-Fi profile is only in /etc/netplan, where a power cut can empty it"
        return Part("warning", f"{cause}; run sudo edge setup, which keeps a copy")
    if emptied and not kept:
        advice = "join the network again with sudo edge setup --wifi SSID, and delete the file"
        return Part("warning", f"/etc/netplan/{emptied[0]} has been emptied; {advice}")
    return Part("ok", "no Wi-Fi profile is kept only in /etc/netplan")


def halt(config: Config, host: Host) -> Part:
    if config.power.shutdown_after_parked_min is None:
        return Part("off", "the box is not set to shut down when parked")
    model = _HAS_EEPROM.match(read_text(host.root, "proc/device-tree/model"))
    if not model:
        return Part("off", "this model has no setting for it; see docs/hardware.md")
    try:
        command = [str(host.path("/usr/bin/vcgencmd")), "bootloader_config"]
        eeprom = subprocess.run(command, capture_output=True, text=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return Part("off", "not checked: vcgencmd did not answer; run sudo edge doctor")
    values = dict(re.findall(r"^(\w+)=(\w+)", eeprom.stdout, re.MULTILINE))
    # A Pi 5 wakes by its button, and ignores WAKE_ON_GPIO.
    needed = {"POWER_OFF_ON_HALT": "1"} | ({"WAKE_ON_GPIO": "0"} if model[1] == "4" else {})
    if missing := [f"{key}={value}" for key, value in needed.items() if values.get(key) != value]:
        return Part(
            "warning",
            "once halted it draws over 1 W, half a car battery in a week or two; "
            f"set {' and '.join(missing)} with sudo rpi-eeprom-config --edit",
        )
    return Part("ok", "it powers off when it halts")


def history(config: Config) -> Part:
    try:
        faults = read_faults(config.storage.database)
    except OSError as error:
        return Part("off", f"not checked: {error.filename}: {error.strerror}")
    if not faults:
        return Part("ok", "no fault is on record")
    is_recent = time.time() - faults[0].utc_s < _RECENT_S
    detail = f"the last fault was in the {faults[0].part}, at {faults[0].when}"
    return Part("warning" if is_recent else "ok", detail)
