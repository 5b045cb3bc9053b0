"""Bringing trips in from another database, or as summaries from a broker. Safe to repeat.

A copy replaces the stored trip if its revision is higher than the last one merged. The stored
trip's own revision cannot serve for that, since an edit made here raises it too.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from edge.results import Alert, Event, Gap, Second
from edge.store import columns, rows
from edge.store.database import Database, Row, insert, scalar, select, transaction, update
from edge.store.labels import replace_labels, trip_labels
from edge.store.scrubbing import erase_rows

# The columns that mean the same in every database.
TRIP_COLUMNS = (
    *("uuid", "revision", "box_id", "boot_id", "recording", "user_driver"),
    *("power_lost_count", "start_jump_m", "moved_unrecorded"),
    *(field.name for field in columns.SUMMARY),
)
IMPACT_COLUMNS = ("revision", "box_id", "boot_id", *(field.name for field in columns.IMPACT))
_NOT_IN_SUMMARIES = ("start_lat_deg", "start_lon_deg", "end_lat_deg", "end_lon_deg", "calibration")
_OPEN_STATES = ("moving", "standing")
_DRIVEN_S_PER_COMMIT = 3 * 3600  # short enough for a daemon that writes to the same file


class Merged(NamedTuple):
    """How many trips met each fate."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    deleted: int = 0  # here, earlier, and so left out


def merge(
    db: Database,
    source: Database,
    *,
    revive: bool = False,
    on_trip: Callable[[], object] = lambda: None,
) -> Merged:
    """Copy trips, impacts and vehicle names. With `revive`, also those that were deleted here."""
    with transaction(db):
        for box_id, vehicle in source.execute("SELECT id, vehicle FROM boxes"):
            _merge_box(db, box_id, vehicle)
        if revive:
            uuids = source.execute("SELECT uuid FROM trips UNION SELECT uuid FROM impacts")
            stones = [(rows.tombstone(uuid),) for (uuid,) in uuids]
            db.executemany("DELETE FROM deleted WHERE uuid_sha256 = ?", stones)
    fates: Counter[str] = Counter()
    trips = select(source, "SELECT * FROM trips ORDER BY id")
    uuid_of = {trip["id"]: trip["uuid"] for trip in trips}
    driven_s = accumulate(trip["duration_s"] for trip in trips)
    for _, group in groupby(trips, lambda _: next(driven_s) // _DRIVEN_S_PER_COMMIT):
        with transaction(db):
            for trip in group:
                fates[_merge_trip(db, source, trip, uuid_of.get(trip["previous_trip_id"]))] += 1
                on_trip()
    with transaction(db):
        for impact in select(source, "SELECT * FROM impacts ORDER BY id"):
            merge_impact(db, impact)
            _copy_trace(db, source, impact)
    return Merged(**fates)


def merge_summary(
    db: Database,
    trip: Row,
    events: Sequence[Event],
    alerts: Sequence[Alert] = (),
    gaps: Sequence[Gap] = (),
) -> str:
    """Store a trip that came without its seconds and samples. Return a field name of `Merged`.

    `trip` holds checked values for any of `TRIP_COLUMNS`, and perhaps `vehicle`. It needs uuid,
    revision, box_id, state, start_s and end_s.
    """
    with transaction(db):
        if rows.was_deleted(db, trip["uuid"]):
            return "deleted"
        _merge_box(db, trip["box_id"], trip.get("vehicle"))
        stored = _stored(db, trip["uuid"])
        if stored and not _supersedes(trip, stored):
            return "unchanged"
        # A correction to a trip whose track is here in full leaves that track complete.
        is_complete = stored and not stored["summary_only"] and stored["end_s"] >= trip["end_s"]
        trip_id = _put_trip(db, trip, stored, {"summary_only": not is_complete})
        events = _placed(events, rows.read_items(db, trip_id, Event))
        _put_findings(db, trip_id, events, alerts, gaps)
        return "updated" if stored else "added"


def merge_impact(db: Database, impact: Row) -> None:
    """`impact` holds any of `IMPACT_COLUMNS`. It needs uuid, revision, box_id and time_s."""
    values = {name: impact[name] for name in IMPACT_COLUMNS if name in impact}
    with transaction(db):
        if rows.was_deleted(db, impact["uuid"]) or rows.was_deleted(db, impact.get("trip_uuid")):
            return
        rows.add_box(db, impact["box_id"])
        stored = select(db, "SELECT id, revision FROM impacts WHERE uuid = ?", [impact["uuid"]])
        if not stored:
            insert(db, "impacts", values)
        elif impact["revision"] >= stored[0]["revision"]:
            known = {name: value for name, value in values.items() if value is not None}
            update(db, "impacts", stored[0]["id"], known)


def _merge_box(db: Database, box_id: str, vehicle: str | None) -> None:
    rows.add_box(db, box_id)
    if vehicle != box_id:
        sql = "UPDATE boxes SET vehicle = ? WHERE id = ? AND vehicle IS NULL"
        db.execute(sql, (vehicle, box_id))


def _merge_trip(db: Database, source: Database, trip: Row, previous_uuid: str | None) -> str:
    if rows.was_deleted(db, trip["uuid"]):
        return "deleted"
    stored = _stored(db, trip["uuid"])
    fills_in = stored and stored["summary_only"] and not trip["summary_only"]
    if stored is None or _supersedes(trip, stored, or_equals=bool(fills_in)):
        previous_id = scalar(db, "SELECT id FROM trips WHERE uuid = ?", (previous_uuid,))
        if rows.was_deleted(db, previous_uuid):
            trip = trip | {"start_jump_m": None}
        local = {"summary_only": trip["summary_only"], "previous_trip_id": previous_id}
        trip_id = _put_trip(db, trip, stored, local)
        _put_findings(
            db,
            trip_id,
            rows.read_items(source, trip["id"], Event),
            rows.read_items(source, trip["id"], Alert),
            rows.read_items(source, trip["id"], Gap),
        )
        if not (stored and stored["labels_edited"]):
            replace_labels(db, trip_id, trip_labels(source, trip["id"]))
    elif fills_in and trip["end_s"] >= stored["end_s"]:  # older than the summary, yet complete
        trip_id = stored["id"]
        left_out = {name: trip[name] for name in _NOT_IN_SUMMARIES if stored[name] is None}
        rows.revise(db, trip_id, left_out | {"summary_only": False})
        events = _placed(
            rows.read_items(db, trip_id, Event), rows.read_items(source, trip["id"], Event)
        )
        rows.replace_items(db, trip_id, Event, events)
    else:
        return "unchanged"
    if not trip["summary_only"]:
        _copy_samples(db, source, trip, trip_id)
    return "updated" if stored else "added"


def _placed(events: Sequence[Event], others: Sequence[Event]) -> list[Event]:
    """A summary may be sent without positions. Take them from another copy of the same events."""
    copies = {(round(other.time_s, 1), other.kind): other for other in others}
    placed = []
    for event in events:
        copy = copies.get((round(event.time_s, 1), event.kind))
        if copy and math.isnan(event.lat_deg):
            event = event._replace(lat_deg=copy.lat_deg, lon_deg=copy.lon_deg)
        placed.append(event)
    return placed


def _stored(db: Database, uuid: str) -> Row | None:
    return next(iter(select(db, "SELECT * FROM trips WHERE uuid = ?", [uuid])), None)


def _supersedes(trip: Row, stored: Row, *, or_equals: bool = False) -> bool:
    if stored["journal_key"]:  # the box itself is the authority on a trip that it has open
        return False
    is_open, was_open = trip["state"] in _OPEN_STATES, stored["state"] in _OPEN_STATES
    if (is_open or was_open) and trip["end_s"] != stored["end_s"]:
        return bool(trip["end_s"] > stored["end_s"])  # however often an early copy was edited
    if is_open != was_open:
        return was_open
    return bool(trip["revision"] + or_equals > (stored["merged_revision"] or stored["revision"]))


def _put_trip(db: Database, trip: Row, stored: Row | None, local: Row) -> int:
    values = {name: trip[name] for name in TRIP_COLUMNS if name in trip} | local
    values["merged_revision"] = trip["revision"]
    if stored is None or trip.get("start_utc_s") is not None:
        values["sort_utc_s"] = rows.sort_time(db, trip.get("start_utc_s"))
    if stored is None:
        return insert(db, "trips", values)
    if stored["driver_edited"]:
        values["user_driver"] = stored["user_driver"]
    values["revision"] = max(trip["revision"], stored["revision"] + 1)
    update(db, "trips", stored["id"], values)
    return int(stored["id"])


def _put_findings(
    db: Database,
    trip_id: int,
    events: Sequence[Event],
    alerts: Sequence[Alert],
    gaps: Sequence[Gap],
) -> None:
    rows.replace_items(db, trip_id, Event, events)
    rows.replace_items(db, trip_id, Alert, alerts)
    rows.replace_items(db, trip_id, Gap, gaps)
    rows.count_items(db, trip_id)


def _copy_samples(db: Database, source: Database, trip: Row, trip_id: int) -> None:
    """Replace the seconds, and the raw samples unless only the source has pruned its own."""
    sql = f"SELECT {', '.join(Second._fields)} FROM seconds WHERE trip_id = ? ORDER BY time_s"
    rows.replace_items(db, trip_id, Second, source.execute(sql, (trip["id"],)))
    reach = "SELECT max(end_s) FROM raw_samples WHERE trip_id = ?"
    have_until_s = scalar(db, reach, (trip_id,))
    if trip["raw_pruned"] and have_until_s is not None and have_until_s >= trip["end_s"] - 1:
        return
    erase_rows(db, "raw_samples", trip_id)
    sql = "SELECT start_s, end_s, imu, fixes FROM raw_samples WHERE trip_id = ? ORDER BY id"
    db.executemany(
        f"INSERT INTO raw_samples VALUES (NULL, {trip_id}, ?, ?, ?, ?)",
        source.execute(sql, (trip["id"],)),
    )
    update(db, "trips", trip_id, {"raw_pruned": trip["raw_pruned"]})


def _copy_trace(db: Database, source: Database, impact: Row) -> None:
    """A trace only ever grows, so copy the pieces that are not here yet."""
    impact_id = scalar(db, "SELECT id FROM impacts WHERE uuid = ?", (impact["uuid"],))
    if impact_id is not None:
        have = scalar(db, "SELECT count(*) FROM impact_samples WHERE impact_id = ?", (impact_id,))
        sql = (
            "SELECT ?, imu FROM impact_samples WHERE impact_id = ? ORDER BY rowid LIMIT -1 OFFSET ?"
        )
        pieces = source.execute(sql, (impact_id, impact["id"], have))
        db.executemany("INSERT INTO impact_samples VALUES (?, ?)", pieces)
