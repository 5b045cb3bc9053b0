"""The owner's choices: the name, Wi-Fi, passwords, and which services run.

`edge setup` and the browser both make them through these functions. All are kept in /etc/edge and
NetworkManager's profiles, which last under a read-only root.
"""

from pathlib import Path

from edge.box.install import network
from edge.box.install.board import read_text
from edge.box.install.changes import Remove, SystemChange, Write, WriteSecret
from edge.box.install.settings import DASHBOARD_PASSWORD, DRIVER_PASSWORD, section_of
from edge.core.errors import EdgeError

NAME = "etc/edge/name"
COUNTRY = "etc/edge/country"
# Every unit is enabled, and its conditions name these files.
HOME = "etc/edge/home"
NO_DASHBOARD = "etc/edge/no-dashboard"
NO_UPLOAD = "etc/edge/no-upload"
# Those of a box and of a home. Restarting them all leaves the right ones running.
SERVICES = ("edge-daemon.service", "edge-serve.service", "edge-upload.service", "edge-home.service")
OPEN_FOR_MIN = 15  # after power-on, for a box without a password to be claimed
_LONGEST_PASSWORD = 1000


def switch(path: str, is_set: bool) -> SystemChange:
    text = "edge's units look for this file. `edge setup` makes it and takes it away.\n"
    return Write(path, text) if is_set else Remove(path)


def name(root: Path) -> str:
    """The box answers to this name with .local after it."""
    return (read_text(root, NAME) or read_text(root, "etc/hostname")).strip()


def set_name(name: str) -> SystemChange:
    network.check_name(name)
    return Write(NAME, f"{name}\n")


def set_country(country: str) -> SystemChange:
    network.check_country(country)
    return Write(COUNTRY, f"{country}\n")


def set_hotspot(ssid: str, password: str | None) -> SystemChange:
    """Here and below, a dry run has no password."""
    network.check_ssid(ssid)
    if password is None:
        return WriteSecret(network.HOTSPOT_PROFILE, None)
    network.check_wifi_password(password)
    return WriteSecret(network.HOTSPOT_PROFILE, network.hotspot_profile(ssid, password))


def add_wifi(
    root: Path, ssid: str, password: str | None, is_hidden: bool = False
) -> list[SystemChange]:
    network.check_ssid(ssid)
    path = network.wifi_path(ssid)
    if password is None:
        return [WriteSecret(path, None)]
    network.check_wifi_password(password)
    others = [change for change in forget_wifi(root, ssid) if change != Remove(path)]
    return [WriteSecret(path, network.wifi_profile(ssid, password, is_hidden)), *others]


def forget_wifi(root: Path, ssid: str | None) -> list[SystemChange]:
    """None forgets every network that edge added."""
    added = network.added_networks(root)
    return [Remove(path) for path in added if ssid in (None, added[path])]


def password_path(root: Path) -> str:
    return str(section_of(root, "web").get("password_file", DASHBOARD_PASSWORD)).lstrip("/")


def driver_password_path(root: Path) -> str:
    return str(section_of(root, "web").get("driver_password_file", DRIVER_PASSWORD)).lstrip("/")


def is_claimed(root: Path) -> bool:
    return (root / password_path(root)).exists()


def set_passwords(root: Path, owners: str | None, drivers: str | None) -> list[SystemChange]:
    """One that is None stays as it is."""
    wanted = {password_path(root): owners, driver_password_path(root): drivers}
    given = {path: password for path, password in wanted.items() if password is not None}
    for password in given.values():
        check_dashboard_password(password)
    after = {given.get(path, read_text(root, path).rstrip("\r\n")) for path in wanted}
    if given and len(after) == 1:
        raise EdgeError("the driver's password must not be the owner's")
    return [WriteSecret(path, f"{password}\n", group="edge") for path, password in given.items()]


def check_dashboard_password(password: str) -> None:
    from edge.config.services import MIN_PASSWORD_CHARACTERS  # a dry run asks for no password

    if not (password.isprintable() and len(password) >= MIN_PASSWORD_CHARACTERS):
        raise EdgeError(
            f"a dashboard password must be at least {MIN_PASSWORD_CHARACTERS} printable characters"
        )
    if len(password) > _LONGEST_PASSWORD:
        raise EdgeError(f"a dashboard password may have {_LONGEST_PASSWORD} characters at most")
