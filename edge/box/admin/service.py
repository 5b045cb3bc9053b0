"""What root does for the dashboard, and at each boot.

A box without a password can be claimed for a short while after power-on, and offers an open network
meanwhile. A file on the card's boot partition takes the passwords away. It stays there until the
box is claimed or the time is up, so that starting the engine does not undo the reset.
"""

import fnmatch
import logging
import queue
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from time import monotonic, sleep
from typing import Any, Union

import msgspec

from edge.box.admin import commands, protocol, radio
from edge.box.admin.protocol import AdminRequest, AdminState, JoinAttempt, WifiState
from edge.box.install import network, owner
from edge.box.install.board import read_text
from edge.box.install.changes import Remove, SystemChange, Write, WriteSecret
from edge.core.errors import EdgeError
from edge.core.identity import box_id

_BOOT_PARTITION = "boot/firmware"
# Whatever ending an editor adds, and a folder too, which is all that a Mac's Finder can make.
_RESET_FILE = "reset*password*"
_OPEN_UNTIL = f"{protocol.FOLDER}/open-until"
_PORTAL_HOSTS = f"{protocol.FOLDER}/hosts"  # see hotspot-dnsmasq.conf
_OPEN_FOR_S = owner.OPEN_FOR_MIN * 60
_LAST_PAGE_S = 2  # for the page that says what happens next to reach the phone
_LONGEST_REQUEST_BYTES = 16_000
_ANY_REQUEST: Any = Union[tuple(AdminRequest.__subclasses__())]  # noqa: UP007

log = logging.getLogger(__name__)


class Admin:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._radio = radio.Radio()
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._one_change_at_a_time = threading.Lock()
        self._open_until_s = self._setup_network_until_s = 0.0

    def start(self) -> None:
        root = self._root
        if not (root / _OPEN_UNTIL).exists():  # the first start since power-on
            if self._reset_files() and not (root / owner.NO_DASHBOARD).exists():
                log.warning("the passwords were reset by a file on the card")
                passwords = (owner.driver_password_path(root), owner.password_path(root))
                self._apply(*map(Remove, (network.HOTSPOT_PROFILE, *passwords)))
            self._apply(Write(_OPEN_UNTIL, str(monotonic() + _OPEN_FOR_S)))
        self._open_until_s = self._setup_network_until_s = float(read_text(root, _OPEN_UNTIL))
        self._announce_name()
        self._set_country()
        if self._is_open() or (root / owner.COUNTRY).exists() or network.hotspot_login(root):
            commands.run("nmcli", "radio", "wifi", "on")  # Raspberry Pi OS comes with it off
        if self._is_open() and not network.hotspot_login(root):
            self._apply(
                Write(_PORTAL_HOSTS, "192.0.2.1 captive.apple.com\n"),
                WriteSecret(
                    network.SETUP_PROFILE, network.setup_profile(f"edge-setup-{box_id()[:4]}")
                ),
            )
            if self._reset_files():  # whoever lost the password may have lost the address too
                self._jobs.put(lambda: self._radio.offer(network.SETUP_NETWORK, _OPEN_FOR_S))
        self._start_portal()

    def work(self, wait_s: float) -> None:
        """Do a job if one comes within this time. Only this switches between networks."""
        try:
            job = self._jobs.get(timeout=wait_s)
        except queue.Empty:
            self._close_when_due()
            self._radio.look()
        else:
            sleep(_LAST_PAGE_S)
            job()

    def answer(self, line: bytes) -> bytes:
        """The state, or why the request was refused."""
        try:
            request = msgspec.json.decode(line, type=_ANY_REQUEST)
            if isinstance(request, protocol.GetState | protocol.GetWifi):
                self._radio.note_reached()
                wifi = self._wifi() if isinstance(request, protocol.GetWifi) else None
                return msgspec.json.encode(self._state(wifi))
            with self._one_change_at_a_time:
                self._do(request)
            return msgspec.json.encode(self._state())
        except (EdgeError, msgspec.DecodeError, UnicodeError) as error:
            return msgspec.json.encode(str(error))
        except OSError as error:
            return msgspec.json.encode(f"{error.filename}: {error.strerror}")

    def _do(self, request: AdminRequest) -> None:
        root = self._root
        match request:
            case protocol.Claim(password):
                self._claim(password)
            case _ if not owner.is_claimed(root):
                raise EdgeError("the box has no password yet")
            case protocol.SetPasswords(owners, drivers):
                self._apply(*owner.set_passwords(root, owners, drivers))
            case protocol.RemoveDriverPassword():
                self._apply(Remove(owner.driver_password_path(root)))
            case protocol.SetName(name):
                self._apply(owner.set_name(name))
                self._announce_name()
            case protocol.SetCountry(country):
                self._apply(owner.set_country(country))
                self._set_country()
            case protocol.SetHotspot(ssid, password):
                self._set_hotspot(ssid, password)
            case protocol.SetRole(is_home):
                self._apply(owner.switch(owner.HOME, is_home))
                self._jobs.put(lambda: commands.run("systemctl", "restart", *owner.SERVICES))
            case protocol.RestoreBackup():
                self._jobs.put(_restore_backup)
            case _ if not network.hotspot_login(root):
                raise EdgeError("give the box its own Wi-Fi first, or a slip could lock you out")
            case protocol.AddWifi(ssid, password, is_hidden):
                self._apply(*owner.add_wifi(root, ssid, password, is_hidden))
            case protocol.ForgetWifi(ssid):
                self._apply(*owner.forget_wifi(root, ssid))
            case protocol.JoinWifi(ssid):
                self._jobs.put(partial(self._join, _known_network(ssid)))
                self._radio.attempt = JoinAttempt(ssid, "trying")
            case protocol.TryWifi(ssid):
                self._jobs.put(partial(self._radio.try_out, _known_network(ssid)))
                self._radio.trial = JoinAttempt(ssid, "trying")

    def _claim(self, password: str) -> None:
        if not self._is_open():
            raise EdgeError("set-up is closed")
        changes = owner.set_passwords(self._root, password, None)
        if not network.hotspot_login(self._root):
            _check_hotspot_password(password)
            ssid = read_text(self._root, owner.NAME).strip()[:32] or f"edge-{box_id()[:4]}"
            changes.insert(0, owner.set_hotspot(ssid, password))
        self._apply(*self._reset_files(), *changes)  # the password last: it makes the claim
        self._setup_network_until_s = monotonic() + _OPEN_FOR_S  # the guide goes on there

    def _set_hotspot(self, ssid: str, password: str | None) -> None:
        if password is not None:
            _check_hotspot_password(password)
        elif before := network.hotspot_login(self._root):
            password = before.password
        else:
            raise EdgeError("the box's own Wi-Fi needs a password")
        self._apply(owner.set_hotspot(ssid, password))
        self._start_portal()

    def _join(self, wanted: radio.Network) -> None:
        self._radio.join(wanted)
        self._apply(Remove(network.SETUP_PROFILE))

    def _close_when_due(self) -> None:
        with self._one_change_at_a_time:
            if monotonic() < self._setup_network_until_s:
                return
            self._apply(Remove(network.SETUP_PROFILE))
            if not owner.is_claimed(self._root):
                self._apply(*self._reset_files())

    def _is_open(self) -> bool:
        is_off = (self._root / owner.NO_DASHBOARD).exists()
        return monotonic() < self._open_until_s and not is_off and not owner.is_claimed(self._root)

    def _reset_files(self) -> list[Remove]:
        names = (path.name for path in (self._root / _BOOT_PARTITION).iterdir())
        return [
            Remove(f"{_BOOT_PARTITION}/{name}")
            for name in names
            if fnmatch.fnmatch(name.lower(), _RESET_FILE)
        ]

    def _state(self, wifi: WifiState | None = None) -> AdminState:
        hotspot = network.hotspot_login(self._root)
        return AdminState(
            is_open=self._is_open(),
            was_reset=bool(self._reset_files()),
            country=read_text(self._root, owner.COUNTRY).strip() or None,
            hotspot=hotspot.ssid if hotspot else None,
            attempt=self._radio.attempt,
            trial=self._radio.trial,
            wifi=wifi,
        )

    def _wifi(self) -> WifiState:
        return WifiState(
            known=[each.ssid for each in radio.known_networks()],
            added=list(network.added_networks(self._root).values()),
            nearby=radio.scan([]) or [],
            joined=radio.joined_network(),
        )

    def _apply(self, *changes: SystemChange) -> None:
        needed = [change for change in changes if change.is_needed(self._root)]
        for change in needed:
            change.apply(self._root)
        if any(getattr(change, "path", "").endswith(".nmconnection") for change in needed):
            self._radio.reload()

    def _announce_name(self) -> None:
        """Through avahi alone, since the host name is in files that may be read-only."""
        if name := read_text(self._root, owner.NAME).strip():
            server = ("org.freedesktop.Avahi", "/", "org.freedesktop.Avahi.Server")
            commands.output(
                "busctl", "call", *server, "SetHostName", "s", name
            )  # fails if it is so

    def _set_country(self) -> None:
        if country := read_text(self._root, owner.COUNTRY).strip():
            commands.run("iw", "reg", "set", country)

    def _start_portal(self) -> None:
        if self._is_open() or network.hotspot_login(self._root):
            commands.run("systemctl", "--no-block", "start", "edge-portal.socket")


def _known_network(ssid: str) -> radio.Network:
    for known in radio.known_networks():
        if known.ssid == ssid:
            return known
    raise EdgeError(f"the box has no password for {ssid}")


def _check_hotspot_password(password: str) -> None:
    network.check_wifi_password(password)
    if not password.isascii():
        raise EdgeError("some phones cannot join Wi-Fi whose password has accents or emoji")


def _restore_backup() -> None:
    commands.run("systemctl", "start", "edge-restore.service")  # which stops the others
    commands.run("systemctl", "start", *owner.SERVICES)


@contextmanager
def listening(admin: Admin, root: Path) -> Iterator[None]:
    class Handler(socketserver.StreamRequestHandler):
        timeout = 10

        def handle(self) -> None:
            self.wfile.write(admin.answer(self.rfile.readline(_LONGEST_REQUEST_BYTES)) + b"\n")

    path = root / protocol.SOCKET
    path.unlink(missing_ok=True)
    with socketserver.ThreadingUnixStreamServer(str(path), Handler) as server:
        path.chmod(0o660)
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def run(root: Path) -> None:
    admin = Admin(root)
    admin.start()
    with listening(admin, root):
        while True:
            admin.work(radio.LOOK_EVERY_S)
