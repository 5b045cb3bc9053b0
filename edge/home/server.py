"""The HTTPS server that boxes report to. It serves the link and nothing else."""

import functools
import hashlib
import logging
import os
import sqlite3
import ssl
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec
from cheroot import wsgi
from cheroot.ssl.builtin import BuiltinSSLAdapter
from werkzeug import Request, Response, exceptions

from edge.config import Config
from edge.config.changes import SettingsFollower
from edge.core import identity
from edge.core.errors import EdgeError
from edge.core.files import Beside, file_version
from edge.home import pairing, parcels
from edge.send.home import protocol
from edge.send.home.protocol import (
    Accepted,
    Admission,
    Chunk,
    Delivery,
    HomeNews,
    PairRequest,
    Poll,
    Taken,
)
from edge.store import change_log, drivers, links, vehicles
from edge.store.backup import restore_files
from edge.store.database import Database, Row, open_to_write, transaction
from edge.store.deletion import finish_erasing
from edge.store.merge import downward, upward
from edge.store.merge.changesets import Changeset

log = logging.getLogger(__name__)

WRONG_CODES_A_MINUTE = 5  # from one address
_SMALL_BYTES = 200_000  # what a poll may inflate to
_PAIRING_BYTES = 1000
_CHANGES_AT_ONCE = 100
_THREADS = 32  # a box that has lost its power holds one until the timeout
_TIMEOUT_S = 20
# What a changeset with impossible values ends in. Its transaction is undone.
_UNFIT = (msgspec.DecodeError, ValueError, TypeError, LookupError, ArithmeticError)


class HomeLink:
    """The WSGI application. Requests take turns at one connection, once their body has come."""

    def __init__(self, config: Config, db: Database) -> None:
        self._settings, self._db, self._turn = SettingsFollower(config), db, threading.Lock()
        self._folder = Beside.FROM_BOXES.of(config.storage.database)
        self._wrong_codes: Counter[str | None] = Counter()
        self._minute = 0.0
        self._actions: dict[str, Callable[[Row, bytes], Any]] = {
            "poll": self._poll,
            "deliver": self._deliver,
            "piece": self._piece,
            "deliver-pieces": self._deliver_pieces,
            "drivers": self._drivers,
            "file": self._file,
            "unpair": self._unpair,
        }

    def __call__(self, environ: Any, start_response: Any) -> Iterable[bytes]:
        try:
            status, body = 200, protocol.encode(self._answer(Request(environ)))
        except exceptions.HTTPException as error:
            status, body = error.code or 400, str(error.description).encode()
        except (sqlite3.OperationalError, OSError) as error:
            log.warning("a box must try again: %s", error)
            status, body = 503, b"it cannot store anything just now"
        except (EdgeError, sqlite3.IntegrityError, *_UNFIT) as error:
            status, body = 400, str(error).encode(errors="replace")
        response = Response(body, status)
        del response.headers["Content-Type"]
        return response(environ, start_response)

    def _answer(self, request: Request) -> Any:
        action = request.path.removeprefix(protocol.PREFIX)
        if request.content_length is None and "Transfer-Encoding" in request.headers:
            raise exceptions.RequestEntityTooLarge("a request must state its length")
        if request.method != "POST" or action not in ("pair", *self._actions):
            raise exceptions.NotFound("this port serves only version 1 of the link to boxes")
        secret = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if action == "pair":
            return self._pair(request, secret)
        with self._turn:
            self._link(secret)
        body = request.get_data()
        with self._turn:
            link = self._link(secret)  # it may have been revoked meanwhile
            if request.headers.get("Edge-Steps", 0, int) > link["steps"]:
                raise exceptions.Conflict("it was restored from a backup")
            return self._actions[action](link, body)

    def _link(self, secret: str) -> Row:
        if not (link := links.link_of(self._db, secret)):
            raise exceptions.Unauthorized("this box is not paired, or was revoked: pair it again")
        return link

    def _pair(self, request: Request, old_secret: str) -> Admission:
        asked = protocol.decode(request.get_data(), PairRequest, _PAIRING_BYTES)
        with self._turn, transaction(self._db):
            if (minute := time.monotonic() // 60) != self._minute:
                self._minute, self._wrong_codes = minute, Counter()
            if self._wrong_codes[request.remote_addr] >= WRONG_CODES_A_MINUTE:
                raise exceptions.TooManyRequests("too many wrong codes: wait for a minute")
            if not links.take_offer(self._db, asked.token):
                self._wrong_codes[request.remote_addr] += 1
                raise exceptions.Forbidden("this code is used, expired or wrong: get a new one")
            box_id = asked.box_id
            if old := links.link_of(self._db, old_secret):
                links.revoke(self._db, box_id := old["box_id"])
            admission = Admission(*links.admit(self._db, box_id, may_rename=asked.may_rename))
            change_log.note_all(self._db, admission.box_id, (change_log.TRIP,))
        return admission

    def _unpair(self, link: Row, _: bytes) -> bool:
        links.revoke(self._db, link["box_id"])
        return True

    def _poll(self, link: Row, body: bytes) -> HomeNews:
        db, box_id, poll = self._db, link["box_id"], protocol.decode(body, Poll, _SMALL_BYTES)
        report = msgspec.json.encode(msgspec.json.decode(poll.report)).decode()
        news, parcel = HomeNews(link["steps"], poll.taken), self._parcel(link)
        with transaction(db):
            links.note_seen(db, box_id, msgspec.json.encode(poll.health).decode(), report)
            changed = change_log.since(db, box_id, poll.taken.number, _CHANGES_AT_ONCE)
            number = changed[-1].number if changed else poll.taken.number
            if changed and number > link["told_number"]:
                news.steps = links.take_step(db, box_id, number)
            if (changes := downward.corrections(db, changed)) != Changeset():
                news.changes = changes.encoded()
            entries = downward.entries_for(db, box_id).encoded()
            profiles = drivers.meant_for(db, box_id)
            news.samples_wanted = links.samples_wanted(db, box_id)
        document = b"" if parcel.document is None else msgspec.json.encode(parcel.document)
        news.has_more = len(changed) == _CHANGES_AT_ONCE
        news.taken = Taken(
            number,
            protocol.digest_of(entries),
            protocol.digest_of(document) if document else "",
            _digest_of_file(parcel.file),
            protocol.digest_of(msgspec.msgpack.encode(profiles)) if profiles else "",
        )
        if news.taken.entries != poll.taken.entries:
            news.entries = entries
        if document and news.taken.document != poll.taken.document:
            news.document = document
        if parcel.file and news.taken.file not in ("", poll.taken.file):
            news.file_bytes = parcel.file.stat().st_size
        return news

    def _deliver(self, link: Row, body: bytes) -> Accepted:
        db, box_id, delivery = self._db, link["box_id"], protocol.decode(body, Delivery)
        changes = Changeset.decode(delivery.changes)
        if changes.deleted or any(trip.get("withheld") for trip in changes.tables.get("trips", ())):
            self._drop_pieces(box_id)  # they may hold the route that is being withdrawn
        try:
            upward.take_from_box(db, box_id, changes)
        except upward.LacksSecondsError:
            return Accepted(link["steps"], lacks_seconds=True)
        with transaction(db):
            if delivery.samples_of:
                links.close_request(db, box_id, delivery.samples_of)
            return Accepted(links.take_step(db, box_id))

    def _piece(self, link: Row, body: bytes) -> int:
        """Return how much of that delivery is here. A box has one on its way at a time."""
        piece = protocol.decode(body, Chunk, _SMALL_BYTES)
        if piece.at + len(piece.data) > protocol.LARGEST_MESSAGE_BYTES:
            raise exceptions.RequestEntityTooLarge("that is over 32 MB")
        path = self._folder / f"{link['box_id']}.{piece.digest}"
        self._folder.mkdir(0o700, exist_ok=True)
        if not path.exists():
            self._drop_pieces(link["box_id"])
        with path.open("ab") as file:
            if file.tell() == piece.at:
                file.write(piece.data)
            return file.tell()

    def _drop_pieces(self, box_id: str) -> None:
        for path in self._folder.glob(f"{box_id}.*"):
            path.unlink()

    def _deliver_pieces(self, link: Row, body: bytes) -> Accepted:
        digest = protocol.decode(body, Chunk, _SMALL_BYTES).digest
        path = self._folder / f"{link['box_id']}.{digest}"
        whole = path.read_bytes() if path.exists() else b""
        path.unlink(missing_ok=True)
        if protocol.digest_of(whole) != digest:
            raise EdgeError("the pieces do not make up the whole")
        return self._deliver(link, whole)

    def _drivers(self, link: Row, _: bytes) -> dict[str, str]:
        return drivers.shortened(drivers.meant_for(self._db, link["box_id"]))

    def _file(self, link: Row, body: bytes) -> bytes:
        asked, path = protocol.decode(body, Chunk, _SMALL_BYTES), self._parcel(link).file
        if not path or _digest_of_file(path) != asked.digest:
            raise EdgeError("that file is no longer on offer")
        with path.open("rb") as file:
            return os.pread(file.fileno(), protocol.PIECE_BYTES, asked.at)

    def _parcel(self, link: Row) -> parcels.Parcel:
        return parcels.parcel_for(self._settings.current(), link["box_id"])


def _digest_of_file(path: Path | None) -> str:
    version = file_version(path) if path else None
    return _digest_at(path, version) if version else ""


@functools.lru_cache(maxsize=16)
def _digest_at(path: Path, _version: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


class _Tls(BuiltinSSLAdapter):
    def wrap(self, sock: Any) -> Any:
        """Leave the handshake to a worker, or a box that loses power in it would hold up all."""
        return self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False), {}


class _Server(wsgi.Server):
    max_request_header_size = 8000
    max_request_body_size = protocol.LARGEST_BODY_BYTES

    def error_log(self, msg: str = "", level: int = 20, traceback: bool = False) -> None:
        """Links that drop are a car's daily life."""
        log.log(level if level >= logging.ERROR else logging.DEBUG, msg, exc_info=traceback)


@contextmanager
def serving(config: Config, host: str, port: int) -> Iterator[int]:
    """Serve boxes in the background. Yield the port, as 0 takes a free one."""
    if config.storage.database.exists():
        restore_files(config)
    key = str(pairing.key_file(config.storage.database))
    with closing(open_to_write(config.storage.database)) as db:
        finish_erasing(db)
        vehicles.forget_if_unused(db, identity.box_id())
        server = _Server(
            (host, port),
            HomeLink(config, db),
            numthreads=_THREADS,
            server_name="edge",
            request_queue_size=128,
            timeout=_TIMEOUT_S,
            shutdown_timeout=2,
        )
        server.ssl_adapter = tls = _Tls(key, key)
        tls.context.minimum_version, tls.context.num_tickets = ssl.TLSVersion.TLSv1_3, 0
        try:
            server.prepare()
        except OSError as error:
            raise EdgeError(f"cannot listen on {host} port {port}: {error}") from None
        threading.Thread(target=server.serve, daemon=True).start()
        try:
            yield int(server.bind_addr[1])
        finally:
            server.stop()
