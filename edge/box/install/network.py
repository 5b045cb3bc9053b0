"""The text of the files that put the box on a network: NetworkManager's profiles, and its name."""

import configparser
import io
import os
import re
import unicodedata
import uuid
from pathlib import Path
from typing import NamedTuple

from edge.box.install.board import read_text
from edge.core.errors import EdgeError

HOTSPOT = "edge-hotspot"
PROFILES = "etc/NetworkManager/system-connections"
HOTSPOT_PROFILE = f"{PROFILES}/{HOTSPOT}.nmconnection"
SETUP_NETWORK = "edge-setup"
HOTSPOT_ADDRESS = "10.42.0.1"
_HOTSPOT_SUBNET = "10.42.0.0/24"
_RENDERED = "run/NetworkManager/system-connections"
SETUP_PROFILE = f"{_RENDERED}/{SETUP_NETWORK}.nmconnection"  # in memory, so gone with the power
_WIFI_PREFIX = "edge-wifi"
_COPY_PREFIX = "edge-copy-"
_SHARED = f"method=shared\naddress1={HOTSPOT_ADDRESS}/24\n"
_OWN_HOSTS_LINE = re.compile(r"^127\.0\.1\.1\b.*\n?", re.MULTILINE)


class WifiLogin(NamedTuple):
    ssid: str
    password: str


def check_ssid(ssid: str) -> None:
    if not (ssid.isprintable() and 1 <= len(ssid.encode()) <= 32):
        raise EdgeError(f"a network's name must be 1 to 32 bytes of printable text, not {ssid!r}")


def check_wifi_password(password: str) -> None:
    if not (password.isprintable() and 8 <= len(password.encode()) <= 63):
        raise EdgeError("a Wi-Fi password must be 8 to 63 printable characters")


def check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name):
        raise EdgeError(
            f"a name must be up to 63 small letters, digits and inner hyphens, not {name!r}"
        )


def name_from(words: str) -> str:
    """Such as "bakers-van" for "Baker's van". It is empty if they have no Latin letter or digit."""
    plain = unicodedata.normalize("NFKD", words).casefold().encode("ascii", "ignore").decode()
    return "-".join(re.findall("[a-z0-9]+", plain.replace("'", "")))[:32].rstrip("-")


def check_country(country: str) -> None:
    if not re.fullmatch(r"[A-Z]{2}", country):
        raise EdgeError(f"a country must be two letters, such as GB or US, not {country!r}")


def hotspot_profile(ssid: str, password: str) -> str:
    # WPA2 alone. The Pi's Wi-Fi chips fail as an access point with protected frames on.
    security = _security(password) + "proto=rsn;\npairwise=ccmp;\ngroup=ccmp;\npmf=1\n"
    return _access_point(HOTSPOT, ssid, f"{security}\n[ipv4]\n{_SHARED}")


def setup_profile(ssid: str) -> str:
    """Anybody may join it, so it leads nowhere but to the box, even one with a network cable."""
    rules = (
        f"routing-rule1=priority 100 to {_HOTSPOT_SUBNET} table 254\n"
        f"routing-rule2=priority 101 from {_HOTSPOT_SUBNET} type prohibit\n"
    )
    return _access_point(SETUP_NETWORK, ssid, f"[ipv4]\n{_SHARED}{rules}")


def _access_point(name: str, ssid: str, sections: str) -> str:
    """It ranks below every network that the box can join, since there is one radio."""
    priority = -100 if name == HOTSPOT else -99
    return f"{_head(name, ssid, priority)}mode=ap\nband=bg\n\n{sections}\n[ipv6]\nmethod=disabled\n"


def portal_redirect(dashboard_port: int) -> str:
    return (
        f"HTTP/1.1 302 Found\r\nLocation: http://{HOTSPOT_ADDRESS}:{dashboard_port}/\r\n"
        "Content-Length: 0\r\nConnection: close\r\n\r\n"
    )


def wifi_profile(ssid: str, password: str, is_hidden: bool = False) -> str:
    hidden = "hidden=true\n" if is_hidden else ""
    return (
        f"{_head(_wifi_name(ssid), ssid, priority=0)}mode=infrastructure\n{hidden}\n"
        f"{_security(password)}\n[ipv4]\nmethod=auto\n\n[ipv6]\nmethod=auto\n"
    )


def wifi_path(ssid: str) -> str:
    return f"{PROFILES}/{_wifi_name(ssid)}.nmconnection"


def wifi_uuid(ssid: str) -> str:
    return _uuid(_wifi_name(ssid))


def _wifi_name(ssid: str) -> str:
    return f"{_WIFI_PREFIX}-{_uuid(ssid)[:8]}"


def _uuid(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, name))


def _head(name: str, ssid: str, priority: int) -> str:
    # As a list of bytes, a name needs no escapes and cannot be mistaken for such a list.
    ssid_bytes = "".join(f"{byte};" for byte in ssid.encode())
    return (
        f"[connection]\nid={name}\nuuid={_uuid(name)}\ntype=wifi\n"
        f"autoconnect-priority={priority}\n\n[wifi]\nssid={ssid_bytes}\n"
    )


def _security(password: str) -> str:
    escaped = password.replace("\\", "\\\\").replace(" ", "\\s")
    return f"[wifi-security]\nkey-mgmt=wpa-psk\npsk={escaped}\n"


def login_in(profile: str) -> WifiLogin:
    """Of a profile that was written here. NetworkManager may since have saved its name as text."""
    values = dict(re.findall(r"^(ssid|psk)=(.*)$", profile, re.MULTILINE))
    ssid, password = (
        re.sub(r"\\(.)", lambda escape: escape[1].replace("s", " "), values.get(key, ""))
        for key in ("ssid", "psk")
    )
    if re.fullmatch(r"(\d+;)+", ssid):
        ssid = bytes(map(int, ssid.split(";")[:-1])).decode(errors="replace")
    return WifiLogin(ssid, password)


def hotspot_login(root: Path) -> WifiLogin | None:
    profile = read_text(root, HOTSPOT_PROFILE)
    return login_in(profile) if profile else None


def added_networks(root: Path) -> dict[str, str]:
    """The name of each network that edge was given to join, by its profile's path."""
    paths = (f"{PROFILES}/{name}" for name in _names(root / PROFILES, _WIFI_PREFIX))
    return {path: login_in(read_text(root, path)).ssid for path in paths}


def restored_hosts(hosts: str, original: str) -> str:
    """Releases up to 0.2.0 put the box's name into /etc/hosts."""
    line = "".join(f"{own.rstrip()}\n" for own in _OWN_HOSTS_LINE.findall(original)[:1])
    changed, count = _OWN_HOSTS_LINE.subn(lambda _: line, hosts, count=1)
    return changed if count else line + hosts


def native_copies(root: Path) -> dict[str, str]:
    """Copies of the Wi-Fi profiles that netplan holds: the text of each, by its path.

    On Trixie the Imager's Wi-Fi is a file in /etc/netplan. That file is rewritten as the system
    runs, so a power cut can leave it empty, and the box off the network for good. Netplan also
    renders each profile into /run for NetworkManager. A copy of that in /etc is never rewritten.
    """
    copies = {}
    for name in _names(root / _RENDERED, "netplan-"):
        profile = configparser.ConfigParser(interpolation=None, delimiters="=", strict=False)
        profile.optionxform = str  # type: ignore[assignment, method-assign]
        profile.read_string(read_text(root, f"{_RENDERED}/{name}"))
        if profile.get("connection", "type", fallback="") not in ("wifi", "802-11-wireless"):
            continue
        connection = profile["connection"]
        connection["id"] = _COPY_PREFIX + connection.get("id", name)
        connection["uuid"] = _uuid(_COPY_PREFIX + name)
        # Just below the original, which is the one that the owner's edits reach.
        connection["autoconnect-priority"] = str(connection.getint("autoconnect-priority", 0) - 1)
        connection.pop("timestamp", None)
        text = io.StringIO()
        profile.write(text, space_around_delimiters=False)
        copies[f"{PROFILES}/{_COPY_PREFIX}{name}"] = text.getvalue()
    return copies


def kept_copies(root: Path) -> list[str]:
    return [f"{PROFILES}/{name}" for name in _names(root / PROFILES, _COPY_PREFIX)]


def _names(folder: Path, prefix: str) -> list[str]:
    """Not a glob, which would take a folder that it may not read for an empty one."""
    names = os.listdir(folder) if folder.is_dir() else []
    return sorted(n for n in names if n.startswith(prefix) and n.endswith(".nmconnection"))
