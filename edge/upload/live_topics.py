"""What goes to a broker as it happens: positions, a crash, and whether the vehicle moves."""

import functools
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from edge.config import Config
from edge.notify.notices import Notice
from edge.notify.queue import NoticeQueue
from edge.status import running_status
from edge.store import identity, live
from edge.store.database import reading
from edge.units import KMH_PER_MPS
from edge.upload import payloads
from edge.upload.bookmark import bookmark_name
from edge.upload.home_assistant import MOVING_LAPSES_S
from edge.upload.link import Message
from edge.upload.positions import Position, PositionQueue

Publish = Callable[[Message], bool]  # says whether the broker accepted it

_CRASH_KINDS = ("crash", "lesser_crash")


class _RefusedError(Exception):
    """It stays queued, and holds up only those behind it on its own topic."""


class LiveTopics:
    def __init__(self, config: Config, destination: str, *, from_settings: bool) -> None:
        self._database, self._settings = config.storage.database, config.upload
        name = functools.partial(bookmark_name, address=destination, from_settings=from_settings)

        def positions(purpose: str, is_on: bool) -> PositionQueue | None:
            every_s = self._settings.position_every_s
            return PositionQueue(self._database, name(purpose), every_s) if is_on else None

        self._owntracks = positions("owntracks", self._settings.owntracks)
        self._tracker = positions("tracker", self._settings.home_assistant_tracker)
        self._crashes = None
        if self._settings.home_assistant:
            self._crashes = NoticeQueue(config, name("crash"), _CRASH_KINDS)
        self.queues = [queue for queue in (self._owntracks, self._tracker, self._crashes) if queue]
        self.on_connecting()

    def on_connecting(self) -> None:
        self._moving_told_s: float | None = 0.0  # None once told that it stands
        self._is_position_cleared = False

    def send(self, publish: Publish) -> int:
        """Return how many positions went."""

        def deliver(message: Message) -> None:
            if not publish(message):
                raise _RefusedError

        located = tracked = 0
        if self._crashes:
            with suppress(_RefusedError):
                self._crashes.send(lambda _, found: deliver(self._crash(found)), _CRASH_KINDS)
            self._tell_moving(publish)
            self._clear_position(publish)
        with suppress(_RefusedError):
            if self._owntracks:
                located = self._owntracks.send(lambda position: deliver(self._location(position)))
        with suppress(_RefusedError):
            if self._tracker:
                tracked = self._tracker.send(lambda position: deliver(self._position(position)))
        self._is_position_cleared &= not tracked
        return located + tracked

    def _clear_position(self, publish: Publish) -> None:
        if not self._is_position_cleared and self._must_clear_position():
            if self._tracker:  # Home Assistant forgets a position only when it is told null
                publish(self._own("position", {"latitude": None, "longitude": None}, retain=True))
            else:
                publish(Message(self._topic("position"), b"", retain=True, qos=0))
            self._is_position_cleared = True

    def _must_clear_position(self) -> bool:
        """The broker retains the last one, which must not outlast its trip or the owner's wish."""
        if not self._tracker:
            return True
        with (
            self._tracker.bookmark.held() as sent,
            reading(self._database, with_journal=False) as db,
        ):
            trips = live.trips_from(db, identity.box_id(), sent.trip_id, limit=1)
        is_shown = trips and trips[0]["id"] == sent.trip_id and not trips[0]["route_hidden"]
        return bool(sent.trip_id) and not is_shown

    def _tell_moving(self, publish: Publish) -> None:
        """Only standing is retained. Moving lapses unless repeated, since the power may go."""
        status, told_s = running_status(self._database), self._moving_told_s
        if not (status and status.trip_state == "moving"):
            if told_s is not None:
                publish(Message(self._topic("moving"), b"OFF", retain=True, qos=0))
            self._moving_told_s = None
        elif not told_s or time.monotonic() - told_s > MOVING_LAPSES_S / 3:
            publish(Message(self._topic("moving"), b"ON", qos=0))
            self._moving_told_s = time.monotonic()

    def _crash(self, notices: Sequence[Notice]) -> Message:
        (impact,) = (notice.impact for notice in notices if notice.impact)
        values = impact | {"event_type": impact["severity"]}
        payload = payloads.encode("crash", values, with_positions=self._settings.send_positions)
        return Message(self._topic("crash"), payload)

    def _position(self, position: Position) -> Message:
        values = {
            "latitude": round(position.lat_deg, 6),
            "longitude": round(position.lon_deg, 6),
            "utc_s": position.utc_s,
            "speed_kmh": _whole(position.speed_mps, KMH_PER_MPS),
            "course_deg": _whole(position.course_deg),
        }
        return self._own("position", values, retain=True)

    def _location(self, position: Position) -> Message:
        box_id = identity.box_id()
        values = {
            "_type": "location",
            "tid": box_id[-2:],
            "tst": round(position.utc_s),
            "lat": round(position.lat_deg, 6),
            "lon": round(position.lon_deg, 6),
            "vel": _whole(position.speed_mps, KMH_PER_MPS),
            "cog": _whole(position.course_deg),
        }
        known = {key: value for key, value in values.items() if value is not None}
        topic = self._settings.owntracks_topic or f"owntracks/edge/{box_id}"
        return Message(topic, payloads.compact(known))

    def _own(self, kind: str, values: payloads.Json, *, retain: bool) -> Message:
        header = {"version": payloads.VERSION, "type": kind, "box_id": identity.box_id()}
        return Message(self._topic(kind), payloads.compact(header | values), retain)

    def _topic(self, kind: str) -> str:
        return payloads.topic(self._settings.topic_prefix, identity.box_id(), kind)


def _whole(value: float | None, factor: float = 1.0) -> int | None:
    return None if value is None else round(value * factor)
