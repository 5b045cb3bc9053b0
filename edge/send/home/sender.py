"""The home as a destination. Each message is an exchange, which returns the receipts to save."""

import hashlib
import math
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial

import msgspec

from edge.config import Config
from edge.core import wording
from edge.core.errors import EdgeError
from edge.core.files import Beside
from edge.send.home import parcels, protocol
from edge.send.home.client import DeclinedError, HomeConnection, HomeRestoredError, own_pairing
from edge.send.home.protocol import Accepted, BoxHealth, Chunk, Delivery, HomeNews, Poll, Taken
from edge.send.outbox import Destination, Feed, Message
from edge.send.scene import Scene
from edge.store import change_log, drivers, rows, sending
from edge.store.change_log import DELETION, IMPACT, TRIP
from edge.store.database import Database, reading, transaction, writing
from edge.store.merge import downward, upward
from edge.store.merge.changesets import Changeset
from edge.store.sending import Key

POLL_EVERY_S = 30.0
_PIECES_AT_ONCE = 16  # then whatever is more urgent gets its turn
_MESSAGES_AT_ONCE, _BYTES_AT_ONCE = 20, 100_000  # to one look, and one saving of receipts

Earned = Mapping[Key, object]  # receipts
Exchange = Callable[[], Earned]


class _Step(Feed):
    def __init__(self, name: str, waiting: Callable[[Scene], Sequence[Message]]) -> None:
        self.name, self._waiting = name, waiting

    def waiting(self, scene: Scene) -> Sequence[Message]:
        return self._waiting(scene)


class _Start(_Step):
    def resend(self, scene: Scene) -> None:
        with writing(scene.database) as db:
            sending.forget(db, self.name)


class HomeSender(Destination):
    label = " to the home"

    def __init__(self, config: Config) -> None:
        self._config, self._database = config, config.storage.database
        pairing = own_pairing(self._database)
        if pairing is None:
            raise EdgeError("this box has no home")
        self.name, self._pairing, self._home = pairing.name, pairing, HomeConnection(pairing)
        self._tracks = f"{self.name} seconds"
        self._box_id, self._steps = pairing.box_id, 0
        self._polled_s, self._has_sent = -math.inf, False
        self._news = HomeNews(0, Taken())  # the last, less what has been dealt with
        self._has_polled = False
        self._received: list[str] = []
        # The home is heard before any route leaves, as it may have made one private.
        steps = (
            partial(self._changed, IMPACT),
            self._poll_if_due,
            partial(self._changed, DELETION),
            self._vehicle,
            partial(self._changed, TRIP),
            self._poll_after_sending,
            self._document,
            self._drivers,
            self._samples,
            self._file,
        )
        self.feeds = [_Start(self.name, self._start), *(_Step(self.name, step) for step in steps)]

    def deliver(self, messages: Sequence[Message]) -> Iterator[tuple[Message, str | None]]:
        for message in messages:
            try:
                earned = message.content()
            except DeclinedError as error:
                yield message, str(error)
            except HomeRestoredError:
                with writing(self._database) as db:
                    sending.forget(db, self.name)
                return
            else:
                receipts = {**earned, self._key("steps"): self._steps} if earned else {}
                noun = message.noun if message.key in earned else None
                yield message._replace(receipts=receipts, noun=noun), None

    def received(self) -> list[str]:
        lines, self._received = self._received, []
        return list(dict.fromkeys(lines))

    def close(self) -> None:
        self._home.close()

    def _key(self, item: str) -> Key:
        return Key(self.name, item)

    def _message(self, item: str, exchange: Exchange, noun: str | None = None) -> Message:
        return Message(self._key(item), exchange, {}, noun)

    def _ask(self, action: str, message: object, answer: type[protocol.T]) -> protocol.T:
        return self._home.ask(action, protocol.encode(message), answer, self._steps)

    def _start(self, scene: Scene) -> Sequence[Message]:
        """Without receipts, everything waits."""
        self._box_id = change_log.own_box(scene.db, self._pairing.box_id)
        steps = scene.receipt(self._key("steps"), int)
        self._steps = steps or 0
        if steps is not None:
            return []
        with writing(self._database) as db, transaction(db):
            sending.forget(db, self._tracks)
            change_log.note_all(db, self._box_id, (DELETION,))
        self._polled_s = -math.inf
        return [Message(self._key("steps"), None, {self._key("steps"): 0})]

    # Up

    def _changed(self, kind: str, scene: Scene) -> Sequence[Message]:
        filtered, sent_to = self._key(f"filter of {kind}"), self._key(f"all {kind} to")
        version = protocol.digest_of(upward.filter_version(scene.db, kind).encode())
        if kind != DELETION and scene.receipt(filtered, str) != version:
            with writing(self._database) as db:
                change_log.note_all(db, self._box_id, (kind,))
            return [Message(filtered, None, {filtered: version})]
        after = scene.receipt(sent_to, int) or 0
        if not (unsent := change_log.unsent(scene.db, self.name, self._box_id, kind, after)):
            last = change_log.last_number(scene.db, self._box_id)
            is_worth_a_write = last > after + _MESSAGES_AT_ONCE
            return [Message(sent_to, None, {sent_to: last})] if is_worth_a_write else []
        due = [each for each in unsent if self._key(each.item) not in scene.set_back]
        held = scene.held_back if due else set()
        due = [each for each in due if each.item not in held]
        if kind == DELETION and due:
            earned = {self._key(item): number for number, item in due[:1000]}
            body = _body(Changeset(deleted=[key.item for key in earned]))
            return [self._message(due[0].item, partial(self._send, body, earned))]
        messages: list[Message] = []
        size = 0
        for number, uuid in due[:_MESSAGES_AT_ONCE]:
            if kind == IMPACT:
                body = _body(upward.impact_changes(scene.db, uuid))
                exchange = partial(self._send, body, {self._key(uuid): number})
            else:
                body, exchange = self._trip(scene, uuid, {self._key(uuid): number})
            if messages and (size := size + len(body)) > _BYTES_AT_ONCE:
                break
            messages.append(self._message(uuid, exchange, kind.removesuffix("s")))
            if len(body) > protocol.PIECE_BYTES:  # the home holds the pieces of only one
                break
        return messages

    def _trip(
        self, scene: Scene, uuid: str, earned: Earned, *, with_samples: bool = False
    ) -> tuple[bytes, "partial[Earned]"]:
        key = Key(self._tracks, uuid)
        sent = scene.receipt(key, upward.Track)
        view: AbstractContextManager[Database] = nullcontext(scene.db)
        if (unsettled := scene.unsettled_trips) and unsettled[0]["uuid"] == uuid:
            view = reading(self._database, with_journal=False, also_hiding=unsettled[0]["id"])
        with view as db:
            changes, track = upward.trip_changes(db, uuid, sent, with_samples=with_samples)
        body = _body(changes, uuid if with_samples else "")
        return body, partial(self._send, body, {**earned, key: track}, key)

    def _vehicle(self, scene: Scene) -> Sequence[Message]:
        changes, key = upward.vehicle_changes(scene.db, self._box_id), self._key("vehicle")
        digest = protocol.digest_of(changes.encoded())
        if scene.receipt(key, str) == digest:
            return []
        return [self._message(key.item, partial(self._send, _body(changes), {key: digest}))]

    def _samples(self, scene: Scene) -> Sequence[Message]:
        for trip in rows.select_trips(scene.db, "uuid, journal_key", self._news.samples_wanted):
            is_ready = not trip["journal_key"] and trip["uuid"] not in scene.held_back
            if is_ready and self._key("samples") not in scene.set_back:
                earned = {self._key("samples"): True}
                _, send = self._trip(scene, trip["uuid"], earned, with_samples=True)
                exchange = partial(self._send_samples, send, trip["uuid"])
                return [self._message("samples", exchange, "raw recording")]
        return []

    def _send_samples(self, send: Exchange, uuid: str) -> Earned:
        earned = send()
        if self._key("samples") in earned:
            self._news.samples_wanted.remove(uuid)
        return earned

    def _send(self, body: bytes, earned: Earned, track: Key | None = None) -> Earned:
        """Nothing is earned while pieces remain."""
        if len(body) > protocol.LARGEST_MESSAGE_BYTES:
            raise DeclinedError(
                "a trip or its samples are over 32 MB, and stay on the box: read the trip there, or"
                " download a backup under Settings, Health and backup, for the home's `edge import`"
            )
        if len(body) <= protocol.PIECE_BYTES:
            answer = self._home.ask("deliver", body, Accepted, self._steps)
        else:
            digest = protocol.digest_of(body)
            at = self._ask("piece", Chunk(digest, 0), int)
            for _ in range(_PIECES_AT_ONCE):
                if data := body[at : at + protocol.PIECE_BYTES]:
                    at = self._ask("piece", Chunk(digest, at, data), int)
            if at < len(body):
                return {}
            answer = self._ask("deliver-pieces", Chunk(digest, at), Accepted)
        if answer.lacks_seconds and track:
            return {track: (0, "")}
        self._steps, self._has_sent = answer.steps, True
        return earned

    # Down

    def _poll_if_due(self, scene: Scene) -> Sequence[Message]:
        return self._polls(scene) if time.monotonic() > self._polled_s + POLL_EVERY_S else []

    def _poll_after_sending(self, scene: Scene) -> Sequence[Message]:
        return self._polls(scene) if self._has_sent else []

    def _polls(self, scene: Scene) -> Sequence[Message]:
        taken = scene.receipt(self._key("taken"), Taken) or Taken()
        report = msgspec.json.encode(parcels.report(self._config))
        health = msgspec.convert(scene.health, BoxHealth)
        health.parts = [part for part in health.parts if part.state in ("warning", "failed")]
        poll = Poll(taken, health, report)
        return [self._message("poll", partial(self._poll, poll))]

    def _poll(self, poll: Poll) -> Earned:
        news = self._ask("poll", poll, HomeNews)
        for content in filter(None, (news.entries, news.changes)):
            with writing(self._database) as db:
                count = downward.take_from_home(db, self._box_id, Changeset.decode(content))
            if count:
                self._received.append(f"The home corrected {wording.count(count, 'trip')}.")
        if news.entries and poll.taken.entries:
            self._received.append("Took the home's places, rules, shifts and readings.")
        self._news, self._steps, self._has_sent = news, news.steps, False
        self._has_polled = True
        self._polled_s = -math.inf if news.has_more else time.monotonic()
        taken = msgspec.structs.replace(
            poll.taken, number=news.taken.number, entries=news.taken.entries
        )
        return {} if taken == poll.taken else {self._key("taken"): taken}

    def _parcel(self, scene: Scene, part: str, take: Callable[[], bool]) -> Sequence[Message]:
        before = scene.receipt(self._key("taken"), Taken) or Taken()
        taken = msgspec.structs.replace(before, **{part: getattr(self._news.taken, part)})

        def exchange() -> Earned:
            if not take():
                return {}
            self._has_sent = True  # so that the home hears the box's new report
            return {self._key("taken"): taken}

        return [] if taken == before else [self._message(part, exchange)]

    def _document(self, scene: Scene) -> Sequence[Message]:
        def take() -> bool:
            _declining(parcels.take_document, self._config, self._news.document)
            self._received.append("Took the home's settings.")
            return True

        return self._parcel(scene, "document", take) if self._news.document else []

    def _drivers(self, scene: Scene) -> Sequence[Message]:
        def take() -> bool:
            profiles = self._ask("drivers", None, dict[str, str])
            with writing(self._database) as db:
                _declining(drivers.take_from_home, db, profiles)
            self._received.append("Took the home's drivers.")
            return True

        return self._parcel(scene, "drivers", take) if self._has_polled else []

    def _file(self, scene: Scene) -> Sequence[Message]:
        return self._parcel(scene, "file", self._fetch) if self._news.file_bytes else []

    def _fetch(self) -> bool:
        """Return whether the file is whole now, and taken."""
        folder, digest = Beside.FROM_HOME.of(self._database), self._news.taken.file
        path, size = folder / digest, self._news.file_bytes or 0
        if not path.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            if shutil.disk_usage(folder).free < 2 * size:
                raise DeclinedError("there is no room for the file from the home")
        with path.open("a+b") as file:
            for _ in range(_PIECES_AT_ONCE):
                if file.tell() < size:
                    file.write(self._ask("file", Chunk(digest, file.tell()), bytes))
            if file.tell() < size:
                return False
            file.seek(0)
            is_sound = hashlib.file_digest(file, "sha256").hexdigest().startswith(digest)
        if is_sound:
            _declining(parcels.take_file, self._config, path)
        shutil.rmtree(folder)
        if not is_sound:
            raise DeclinedError("the file from the home came damaged")
        self._received.append("Took the home's map.")
        return True


def _declining(take: Callable[..., None], *arguments: object) -> None:
    """What cannot be taken is set back, and holds up nothing else."""
    try:
        take(*arguments)
    except EdgeError as error:
        raise DeclinedError(str(error)) from None


def _body(changes: Changeset, samples_of: str = "") -> bytes:
    return protocol.encode(Delivery(changes.encoded(), samples_of))
