"""The Pi's one radio: either on a known network, or the box's own.

NetworkManager does not scan while it runs a hotspot. A box that came home would so stay off the
network until the ignition went off, and never upload. While no phone is connected, `iw` is asked
for a scan, which leaves the hotspot up, and a known network that it shows is joined. NetworkManager
brings the hotspot back when that network goes out of range.

Joining a network at the owner's word cuts their phone off. So that they are never locked out, the
hotspot comes back if joining fails, and also if they do not find the box on that network.
"""

import logging
import re
from time import monotonic
from typing import NamedTuple

from edge.box.admin import commands
from edge.box.admin.protocol import JoinAttempt
from edge.box.install.network import HOTSPOT, SETUP_NETWORK, wifi_uuid

LOOK_EVERY_S = 15
# Trying to join takes the hotspot down, so a wrong password must not be tried all the time.
AFTER_A_FAILURE_S = 300
REACH_WITHIN_S = 300
WAIT_FOR_OWNER_S = 600
_LIST_EVERY_S = 300  # not at every look: each network costs an nmcli, which is slow to start
_INTERFACE = re.compile(r"\tInterface (\S+)\n(?:\t\t.*\n)*?\t\ttype (AP|managed)\b")

log = logging.getLogger(__name__)


class Network(NamedTuple):
    uuid: str
    ssid: str
    is_hidden: bool


class Interface(NamedTuple):
    name: str
    is_access_point: bool


class Radio:
    def __init__(self) -> None:
        self.attempt: JoinAttempt | None = None
        self.trial: JoinAttempt | None = None
        self._reach_by_s: float | None = None
        self._stay_until_s = 0.0
        self._known: list[Network] = []
        self._list_at_s = 0.0

    def reload(self) -> None:
        """After a profile has changed."""
        commands.run("nmcli", "connection", "reload")
        self._list_at_s = 0.0

    def offer(self, profile: str, for_s: float) -> None:
        """Bring up one of the box's own networks, and keep it even if a known one is in range."""
        commands.run("nmcli", "connection", "up", profile)
        self._stay_until_s = monotonic() + for_s

    def join(self, network: Network) -> None:
        if _connect(network):
            field = ("-g", "IP4.ADDRESS", "connection", "show", "uuid", network.uuid)
            address = re.match(r"[\d.]+", commands.output("nmcli", *field) or "")
            self._reach_by_s, self._stay_until_s = monotonic() + REACH_WITHIN_S, 0.0
            self.attempt = JoinAttempt(network.ssid, "joined", address[0] if address else None)
            return
        self.offer(HOTSPOT, WAIT_FOR_OWNER_S)
        self.attempt = JoinAttempt(network.ssid, "not found" if _is_absent(network) else "refused")

    def try_out(self, network: Network) -> None:
        if _is_absent(network):
            self.trial = JoinAttempt(network.ssid, "not found")
            return
        interface = _interface()
        before = interface and _active_profile(interface.name)
        self.trial = JoinAttempt(network.ssid, "joined" if _connect(network) else "refused")
        if before:
            commands.run("nmcli", "connection", "up", "id", before)

    def note_reached(self) -> None:
        self._reach_by_s = None

    def look(self) -> None:
        if self.attempt and self._reach_by_s is not None and monotonic() > self._reach_by_s:
            self._reach_by_s = None
            self.attempt = JoinAttempt(self.attempt.ssid, "not reached", self.attempt.address)
            self.offer(HOTSPOT, WAIT_FOR_OWNER_S)
        if monotonic() >= self._stay_until_s:
            self._leave_idle_hotspot()

    def _leave_idle_hotspot(self) -> None:
        if monotonic() >= self._list_at_s:
            self._known, self._list_at_s = known_networks(), monotonic() + _LIST_EVERY_S
        interface = _interface() if self._known else None
        if not interface or not interface.is_access_point or _has_guests(device := interface.name):
            return
        seen = scan([network.ssid for network in self._known if network.is_hidden])
        # A driver may refuse to scan under a hotspot. Trying each network is then the only way.
        in_range = [network for network in self._known if seen is None or network.ssid in seen]
        if not in_range:
            return
        own = _active_profile(device)
        if own not in (HOTSPOT, SETUP_NETWORK) or _has_guests(device):
            return
        for network in in_range:
            if commands.output("nmcli", "connection", "up", "uuid", network.uuid, "ifname", device):
                log.info("left the hotspot for %s", network.ssid)
                return
            log.warning("could not join %s", network.ssid)
        self.offer(own, AFTER_A_FAILURE_S)


def known_networks() -> list[Network]:
    """One profile for each name, since netplan's have a copy. One that edge added comes first."""
    known: dict[str, Network] = {}
    listing = commands.output("nmcli", "-g", "UUID,TYPE,AUTOCONNECT", "connection", "show") or ""
    for uuid in re.findall(r"^(.*):802-11-wireless:yes$", listing, re.MULTILINE):
        fields = "802-11-wireless.mode,802-11-wireless.hidden,802-11-wireless.ssid"
        about = commands.output(
            "nmcli", "-e", "no", "-g", fields, "connection", "show", "uuid", uuid
        )
        if match := re.fullmatch(r"(?:infrastructure)?\n(yes|no)\n(.+)", about or ""):
            ssid = match[2]
            if ssid not in known or uuid == wifi_uuid(ssid):
                known[ssid] = Network(uuid, ssid, is_hidden=match[1] == "yes")
    return list(known.values())


def joined_network() -> str | None:
    interface = _interface()
    if not interface or interface.is_access_point:
        return None
    return next(iter(_ssids(commands.output("iw", "dev", interface.name, "link") or "")), None)


def scan(hidden: list[str]) -> list[str] | None:
    """The networks in range, the strongest first. None if the radio refuses."""
    if not (interface := _interface()):
        return None
    words = ("scan", "flush", "ap-force", "ssid", "", *hidden)
    if (found := commands.output("iw", "dev", interface.name, *words)) is None:
        return None
    stations = sorted(re.split(r"^BSS ", found, flags=re.MULTILINE), key=_signal_dbm, reverse=True)
    return list(dict.fromkeys(ssid for station in stations for ssid in _ssids(station)))


def _connect(network: Network) -> bool:
    return bool(commands.output("nmcli", "--wait", "45", "connection", "up", "uuid", network.uuid))


def _is_absent(network: Network) -> bool:
    in_range = scan([network.ssid] if network.is_hidden else [])
    return in_range is not None and network.ssid not in in_range


def _active_profile(device: str) -> str | None:
    return commands.output(
        "nmcli", "-e", "no", "-g", "GENERAL.CONNECTION", "device", "show", device
    )


def _signal_dbm(station: str) -> float:
    signal = re.search(r"^\tsignal: (-?\d+)", station, re.MULTILINE)
    return float(signal[1]) if signal else -200.0


def _interface() -> Interface | None:
    found = [
        Interface(name, kind == "AP")
        for name, kind in _INTERFACE.findall(commands.output("iw", "dev") or "")
    ]
    return max(found, key=lambda interface: interface.is_access_point, default=None)


def _has_guests(device: str) -> bool:
    return commands.output("iw", "dev", device, "station", "dump") != ""  # a failure counts as yes


def _ssids(text: str) -> list[str]:
    """iw writes each byte that is not plain ASCII, and a backslash, as \\xNN."""
    names = (
        name.encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
        for name in re.findall(r"^\tSSID: (.+)$", text, re.MULTILINE)
    )
    return [name for name in names if name.isprintable()]  # a hidden network may send zeros
