"""Trips, impacts and notices of drivers, for a broker. A receipt is the revision it accepted."""

from collections.abc import Iterator, Sequence

from edge.config.services import UploadSettings
from edge.send.mqtt import payloads
from edge.send.mqtt.link import Packet
from edge.send.outbox import Feed, Message
from edge.send.scene import Scene
from edge.store import history, sending
from edge.store.database import Database, Row, writing
from edge.store.queries import trips_json
from edge.store.sending import Key

BATCH = 100  # messages to a look at the database, and to a commit that the daemon might wait for
_FINAL_REVISION = 2**62  # as a receipt, it keeps every later revision from being sent


class _Records(Feed):
    kind: str
    noun: str
    table = "trips"
    condition = "state != 'moving'"  # a trip that is under way waits until the vehicle stands

    def __init__(self, name: str, settings: UploadSettings) -> None:
        self.name, self._settings = name, settings
        self._all_sent_at: object = None  # a fingerprint

    def waiting(self, scene: Scene) -> Sequence[Message]:
        fingerprint = sending.fingerprint(scene.db, self.table, self.condition)
        if fingerprint == self._all_sent_at:
            return []
        uuids = sending.waiting_ids(scene.db, self.name, self.table, self.condition)
        if not uuids:
            self._all_sent_at = fingerprint
        held = scene.held_back if self._settings.send_positions else set()
        ids = [
            n
            for n, uuid in uuids.items()
            if uuid not in held and Key(self.name, uuid) not in scene.set_back
        ]
        # The newest must not wait for a backlog, since the power may go.
        batches = [ids[-1:], ids[: BATCH - 1]] if len(ids) > BATCH else [ids]
        rows = (row for batch in batches for row in self._rows(scene.db, batch))
        return [self._message(scene, row) for row in rows]

    def resend(self, scene: Scene) -> None:
        with writing(scene.database) as db:
            sending.forget(db, self.name)

    def _rows(self, db: Database, ids: Sequence[int]) -> Iterator[Row]:
        yield from sending.trips_to_send(db, ids)

    def _receipt(self, row: Row) -> int:
        return int(row["revision"])

    def _message(self, scene: Scene, row: Row) -> Message:
        topic = payloads.topic(self._settings.topic_prefix, row["box_id"], self.kind)
        # A private trip's fields are null already. They have always been left out as well.
        with_positions = self._settings.send_positions and not row.get("route_hidden")
        if with_positions:  # an open trip's positions follow with the revision that closes it
            with_positions = all(row["uuid"] != trip["uuid"] for trip in scene.unsettled_trips)
        packet = Packet(topic, payloads.encode(self.kind, row, with_positions=with_positions))
        key = Key(self.name, row["uuid"])
        return Message(key, packet, {key: self._receipt(row)}, self.noun)


class Impacts(_Records):
    kind = noun = "impact"
    table, condition = "impacts", "true"

    def _rows(self, db: Database, ids: Sequence[int]) -> Iterator[Row]:
        yield from sending.impacts_to_send(db, ids)


class DriverNotices(_Records):
    kind, noun = "driver", "driver notice"
    condition = "state != 'moving' AND driver_status = 'unrecognised' AND user_driver IS NULL"

    def _receipt(self, row: Row) -> int:
        return _FINAL_REVISION


class Trips(_Records):
    kind = noun = "trip"

    def _rows(self, db: Database, ids: Sequence[int]) -> Iterator[Row]:
        trips, may_tell = sending.trips_to_send(db, ids), self._settings.send_unrecognised_drivers
        for trip, summary in zip(trips, trips_json(db, trips), strict=True):
            values = trip | summary | {"provisional": trip["state"] == "standing"}
            if trip["user_driver"]:
                values |= {"driver_status": "set", "driver_confidence": None}
            elif trip["driver_status"] == "unrecognised" and not may_tell:
                values |= {"driver_status": "unknown", "driver_confidence": None}
            yield values | {"edits": _edits(db, trip)}


def _edits(db: Database, trip: Row) -> dict[str, Sequence[str]]:
    """The ids of the edits behind the values that a summary holds."""
    known = history.histories(db, trip["uuid"]) | history.histories(db, trip["box_id"])
    driver = history.DRIVER if trip["user_driver"] else history.RECOGNITION
    sent = {*payloads.SHAPES["trip"], *history.DRIVER.columns, *driver.columns}
    return {
        field.name: known[field.name].ids
        for field in history.EDITABLE
        if field.name in known and field.columns and sent.issuperset(field.columns)
    }
