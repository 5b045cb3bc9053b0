"""Pairing a box, and its connection to the home."""

import hashlib
import http.client
import ssl
from contextlib import closing, suppress
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar

import msgspec

from edge.core import identity
from edge.core.errors import EdgeError
from edge.core.files import Beside, require_private, write_state
from edge.core.text import one_line
from edge.send.box_report import short
from edge.send.home import protocol
from edge.send.home.protocol import Admission, PairingCode, PairRequest
from edge.send.outbox import ANSWER_WITHIN_S
from edge.send.receipts import digest
from edge.store import change_log, sending
from edge.store.database import writing

T = TypeVar("T")
_CONNECT_WITHIN_S = 8.0  # out of reach, nothing answers, and the next try must not be late


class Pairing(msgspec.Struct, frozen=True):
    address: str
    fingerprint: str
    secret: str = ""
    box_id: str = ""  # in this database
    computer: str = ""  # a cloned card must not speak for the original
    past_crashes: list[str] = []  # from before the pairing, so the home tells nobody of them

    @property
    def name(self) -> str:
        """Of its receipts. `Key(name, outbox.OUTCOME)` says why the last try failed."""
        return f"home {digest(self.secret)}"


class DeclinedError(EdgeError):
    """The home will not take this message."""


class HomeRestoredError(EdgeError):
    """The home has forgotten some of what the box relies on."""


def pairing_of(database: Path) -> Pairing | None:
    """None unless this box has a home."""
    path = Beside.PAIRING.of(database)
    try:
        require_private(path)
        return msgspec.json.decode(path.read_bytes(), type=Pairing)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError:
        raise EdgeError(f"{path} is damaged: pair this box again") from None


def own_pairing(database: Path) -> Pairing | None:
    """Like `pairing_of`, but one that came with a card from another box is refused."""
    if (pairing := pairing_of(database)) and pairing.computer != identity.box_id():
        raise EdgeError(
            "this card was paired in another box:"
            " pair this one under Settings, Home, or with `edge pair`"
        )
    return pairing


def pair(database: Path, text: str) -> Pairing:
    """With the home that made this code. It takes the place of any other."""
    code, secret = PairingCode.parse(text), ""
    with writing(database, create=True) as db:
        box_id = change_log.own_box(db)
        past = [short(crash["uuid"]) for crash in sending.own_crashes(db)]
        request = PairRequest(code.token, box_id, may_rename=not change_log.has_driven(db, box_id))
    with suppress(EdgeError):
        old = pairing_of(database)
        if old and (old.fingerprint, old.computer) == (code.fingerprint, identity.box_id()):
            secret = old.secret  # which lets it take its own place
    with closing(HomeConnection(Pairing(code.address, code.fingerprint, secret))) as home:
        secret = home.ask("pair", protocol.encode(request), Admission).secret
    pairing = Pairing(code.address, code.fingerprint, secret, box_id, identity.box_id(), past)
    write_state(Beside.PAIRING.of(database), msgspec.json.encode(pairing))
    return pairing


def take_over(database: Path, made_by: str) -> None:
    """Keep a pairing that was made before its database became a simulated box's."""
    if (pairing := pairing_of(database)) and pairing.computer == made_by != identity.box_id():
        pairing = msgspec.structs.replace(pairing, computer=identity.box_id())
        write_state(Beside.PAIRING.of(database), msgspec.json.encode(pairing))


def unpair(database: Path) -> None:
    """Nothing is erased on either side. The home is told, if it is in reach."""
    with suppress(EdgeError):
        if (pairing := pairing_of(database)) and pairing.computer == identity.box_id():
            with closing(HomeConnection(pairing)) as home:
                home.ask("unpair", b"", bool)
    Beside.PAIRING.of(database).unlink(missing_ok=True)


class _Pinned(http.client.HTTPSConnection):
    """It trusts one certificate, whatever its name and dates: a box's clock may be wrong."""

    def __init__(self, pairing: Pairing) -> None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        host, port = protocol.split_address(pairing.address)
        super().__init__(host, port, timeout=_CONNECT_WITHIN_S, context=context)
        self._pairing = pairing

    def connect(self) -> None:
        super().connect()
        certificate = self.sock.getpeercert(binary_form=True) or b""
        if hashlib.sha256(certificate).hexdigest() != self._pairing.fingerprint:
            self.close()
            raise EdgeError(
                f"{self._pairing.address} has another certificate than the pairing code names"
            )
        self.sock.settimeout(ANSWER_WITHIN_S)


class HomeConnection:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing, self._http = pairing, _Pinned(pairing)

    def close(self) -> None:
        self._http.close()

    def ask(self, action: str, body: bytes, answer: type[T], steps: int = 0) -> T:
        """Every action is safe to repeat, but for pairing."""
        headers = {"Authorization": f"Bearer {self._pairing.secret}", "Edge-Steps": str(steps)}
        was_open = self._http.sock is not None
        try:
            self._http.request("POST", protocol.PREFIX + action, body, headers)
            response = self._http.getresponse()
            content = response.read(protocol.LARGEST_MESSAGE_BYTES)
            if response.length:
                raise http.client.IncompleteRead(b"")
        except (OSError, http.client.HTTPException) as error:
            self.close()
            if was_open and not isinstance(error, TimeoutError):  # the home closes an idle one
                return self.ask(action, body, answer, steps)
            raise EdgeError(f"cannot reach the home at {self._pairing.address}: {error}") from None
        if response.status == HTTPStatus.OK:
            return protocol.decode(content, answer)
        self.close()
        kind = {400: DeclinedError, 409: HomeRestoredError, 413: DeclinedError}
        cause = one_line(content[:1000].decode(errors="replace"), 300)
        raise kind.get(response.status, EdgeError)(f"the home refused: {cause}")
