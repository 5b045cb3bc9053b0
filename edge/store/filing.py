"""Putting a trip's summary, its newest data, a new judgement or an impact into the tables."""

from collections.abc import Sequence
from math import nan
from typing import NamedTuple

import numpy as np

from edge.core.errors import EdgeError
from edge.core.fields import Field, fields_of
from edge.core.geo import distance_m
from edge.core.results import KNOCK, Alert, Event, Gap, ImpactTrace, Second, Trip
from edge.core.samples import TIME
from edge.store import columns, history, rows
from edge.store.journal import TripData
from edge.store.packing import pack_imu, pack_records
from edge.store.queries import find_trip
from edge.store.recount import recount
from edge.store.scrubbing import update_seconds
from edge.store.sql import Database, Row, insert, scalar, select, transaction, update

# A trip starts this far from the last one's end without anyone pulling the plug: the vehicle
# drives off while the box boots, and on while the GPS looks for its first fix.
_JUMP_ALLOWED_M = 500
_JUMP_ALLOWED_WITHOUT_FIX_MPS = 25


class Origin(NamedTuple):
    box_id: str
    boot_id: str | None  # None for a recording
    recording: str | None


def file_summary(db: Database, origin: Origin, trip: Trip, journal_key: str | None) -> int:
    """Add or revise the trip's row, and return its id."""
    values = columns.summary_values(trip) | {"journal_key": journal_key}
    if trip.start_utc_s is None:
        del values["start_utc_s"]  # it may have been filled in from another trip of this boot
    trip_id: int | None = scalar(db, "SELECT id FROM trips WHERE uuid = ?", (trip.uuid,))
    if trip_id is not None:
        rows.revise(db, trip_id, values)
        return trip_id
    rows.add_box(db, origin.box_id)
    values |= origin._asdict()
    values |= {"uuid": trip.uuid, "sort_utc_s": rows.sort_time(db, trip.start_utc_s)}
    if origin.boot_id is None:
        return insert(db, "trips", values)
    previous = scalar(db, "SELECT last_trip_id FROM boxes WHERE id = ?", (origin.box_id,))
    trip_id = insert(db, "trips", values | {"previous_trip_id": previous})
    db.execute("UPDATE boxes SET last_trip_id = ? WHERE id = ?", (trip_id, origin.box_id))
    return trip_id


def file_data(db: Database, trip_id: int, data: TripData) -> None:
    """What is stored already is left out: a commit may reach the disk and yet report failure."""
    imu, records, seconds = data.imu, data.records, data.seconds
    newest = "SELECT time_s FROM seconds WHERE trip_id = ? ORDER BY rowid DESC LIMIT 1"
    stored_s = scalar(db, newest, (trip_id,))
    if stored_s is not None and seconds and seconds[0].time_s <= stored_s:
        imu = imu[imu[:, TIME] >= stored_s]
        records = [record for record in records if record.time_s >= stored_s]
        seconds = [second for second in seconds if second.time_s > stored_s]
    times_s = [*imu[:1, TIME], *imu[-1:, TIME], *(record.time_s for record in records)]
    if times_s:
        span = {"trip_id": trip_id, "start_s": min(times_s), "end_s": max(times_s)}
        insert(db, "raw_samples", span | {"imu": pack_imu(imu), "fixes": pack_records(records)})
    rows.add_items(db, trip_id, Second, seconds)
    rows.add_items(db, trip_id, Event, data.events)
    rows.add_items(db, trip_id, Alert, data.alerts)
    rows.add_items(db, trip_id, Gap, data.gaps)
    if data.events or data.alerts:
        rows.count_items(db, trip_id)


def file_impact(db: Database, origin: Origin, pieces: list[ImpactTrace]) -> None:
    """Add pieces of one impact's trace."""
    last = pieces[-1]
    if rows.was_deleted(db, last.uuid) or rows.was_deleted(db, last.trip_uuid):
        return
    values = columns.impact_values(last)
    stored = db.execute("SELECT id, revision FROM impacts WHERE uuid = ?", (last.uuid,)).fetchone()
    if stored:
        impact_id, revision = stored
        update(db, "impacts", impact_id, values | {"revision": revision + 1})
    else:
        rows.add_box(db, origin.box_id)
        values |= {"box_id": origin.box_id, "boot_id": origin.boot_id}
        impact_id = insert(db, "impacts", values)
    imu = np.concatenate([piece.imu for piece in pieces])
    insert(db, "impact_samples", {"impact_id": impact_id, "imu": pack_imu(imu)})


def date_trip(db: Database, trip_id: int) -> None:
    """Give UTC to whatever of a trip came before the GPS knew the time."""
    sql = "SELECT uuid, start_utc_s - start_s FROM trips WHERE id = ?"
    uuid, ahead_s = db.execute(sql, (trip_id,)).fetchone()
    if ahead_s is not None:
        if scalar(db, "SELECT 1 FROM seconds WHERE trip_id = ? AND utc_s IS NULL", (trip_id,)):
            update_seconds(db, trip_id, "utc_s = coalesce(utc_s, time_s + ?)", ahead_s)
        _date_impacts(db, ahead_s, "trip_uuid = ?", uuid)


def date_boot(db: Database, boot_id: str, ahead_s: float) -> list[str]:
    """Date a boot's earlier trips and impacts, as its clock plus `ahead_s`. Return the trips."""
    sql = "SELECT id, uuid, start_s FROM trips WHERE boot_id = ? AND start_utc_s IS NULL"
    undated = select(db, sql, [boot_id])
    for trip in undated:
        rows.revise(db, trip["id"], {"start_utc_s": trip["start_s"] + ahead_s})
        date_trip(db, trip["id"])
    _date_impacts(db, ahead_s, "trip_uuid IS NULL AND boot_id = ?", boot_id)
    return [trip["uuid"] for trip in undated]


def _date_impacts(db: Database, ahead_s: float, condition: str, value: str) -> None:
    db.execute(
        "UPDATE impacts SET utc_s = time_s + ?, revision = revision + 1"
        f" WHERE utc_s IS NULL AND {condition}",
        (ahead_s, value),
    )


def measure_jump(db: Database, trip_id: int) -> None:
    """Record how far the trip's first position is from the last one of the trip before."""
    found = select(
        db,
        "SELECT this.start_lat_deg, this.start_lon_deg, last.end_lat_deg, last.end_lon_deg,"
        " this.start_s, last.end_s, last.id AS last_id FROM trips this"
        " JOIN trips last ON last.id = this.previous_trip_id"
        " WHERE this.id = ? AND this.start_jump_m IS NULL"
        " AND this.start_lat_deg NOTNULL AND last.end_lat_deg NOTNULL",
        (trip_id,),
    )
    if not found:
        return
    (ends,) = found
    located = "SELECT {}(time_s) FROM seconds WHERE trip_id = ? AND lat_deg NOTNULL"
    first_fix_s = scalar(db, located.format("min"), (trip_id,)) or ends["start_s"]
    last_fix_s = scalar(db, located.format("max"), (ends["last_id"],)) or ends["end_s"]
    blind_s = (first_fix_s - ends["start_s"]) + (ends["end_s"] - last_fix_s)
    start = ends["start_lat_deg"], ends["start_lon_deg"]
    jump_m = distance_m(*start, ends["end_lat_deg"], ends["end_lon_deg"])
    moved = jump_m > _JUMP_ALLOWED_M + _JUMP_ALLOWED_WITHOUT_FIX_MPS * blind_s
    update(db, "trips", trip_id, {"start_jump_m": jump_m, "moved_unrecorded": moved})


def add_missing_events(db: Database, trip: Row) -> None:
    """Give a trip the events of the impacts that a power cut interrupted.

    An impact's row is written at once, but its event waits for the end of the second or for the
    verdict. Knocks are left out, as they may be the box falling.
    """
    values = ", ".join("'impact'" if name == "kind" else name for name in Event._fields)
    sql = f"SELECT {values} FROM impacts WHERE trip_uuid = ? AND severity != ?"
    events = db.execute(sql, (trip["uuid"], KNOCK)).fetchall()
    if events:
        rows.add_items(db, trip["id"], Event, events)
        rows.count_items(db, trip["id"])


def replace_judgement(
    db: Database,
    trip_id: int,
    trip: Trip,
    seconds: Sequence[Second],
    events: Sequence[Event],
    alerts: Sequence[Alert],
    new_impacts: Sequence[ImpactTrace] = (),
) -> None:
    """Take another pipeline's view of the same samples, on the same clock.

    The trip keeps its identity, date, ending, gaps, impact traces, labels and the user's driver.
    """
    with transaction(db):
        stored = find_trip(db, trip_id)
        if stored["journal_key"]:
            raise EdgeError(f"trip {trip_id} is still being recorded")
        values = columns.summary_values(trip) | {name: stored[name] for name in ("state", "end_s")}
        if stored["start_utc_s"] is not None:
            values["start_utc_s"] = stored["start_utc_s"] + (trip.start_s - stored["start_s"])
        with history.editing(db, "trips", stored["uuid"], always=history.JUDGEMENT):
            rows.revise(db, trip_id, values)
        rows.replace_items(db, trip_id, Second, seconds)
        rows.replace_items(db, trip_id, Event, events)
        rows.replace_items(db, trip_id, Alert, alerts)
        rows.count_items(db, trip_id)
        _add_found_later(db, stored, new_impacts)
        recount(db, trip_id)


def _add_found_later(db: Database, trip: Row, pieces: Sequence[ImpactTrace]) -> None:
    """Make a trip's impacts agree with the events that judging it again gave.

    What is added or changed belongs to no boot, so that no notification tells of it as happening
    now.
    """
    origin = Origin(trip["box_id"], boot_id=None, recording=None)
    ahead_s = nan if trip["start_utc_s"] is None else trip["start_utc_s"] - trip["start_s"]
    for piece in pieces:
        own = piece._replace(trip_uuid=trip["uuid"], utc_s=piece.event.time_s + ahead_s)
        file_impact(db, origin, [own])
    verdict = ", ".join(field.name for field in fields_of(Event) if _is_verdict(field))
    sql = f"SELECT {verdict} FROM events WHERE trip_id = ? AND kind = 'impact' AND severity NOTNULL"
    for event in select(db, sql, [trip["id"]]):
        nearest = select(
            db,
            "SELECT * FROM impacts WHERE trip_uuid = ? AND time_s - ? BETWEEN -1 AND ? + 1"
            " ORDER BY abs(time_s - ?) LIMIT 1",
            [trip["uuid"], event["time_s"], event["duration_s"], event["time_s"]],
        )
        for impact in nearest:
            if impact | event != impact:
                own_values = {"utc_s": event["time_s"] + ahead_s, "boot_id": None}
                own_values["revision"] = impact["revision"] + 1
                update(db, "impacts", impact["id"], event | own_values)


def _is_verdict(field: Field) -> bool:
    return field.name != "kind" and not field.tells_place


def settle(db: Database, box_id: str) -> None:
    """After a power cut no more will be learnt of an impact, so its last verdict stands."""
    sql = "UPDATE impacts SET sure = 1, revision = revision + 1 WHERE box_id = ? AND NOT sure"
    db.execute(sql, (box_id,))
