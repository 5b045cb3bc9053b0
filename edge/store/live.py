"""What has happened lately, for those who send it on.

Use these on `reading(path, with_journal=False)`. They read the open trip's journal themselves,
which costs the same however long the trip is.
"""

import math
from typing import NamedTuple

from edge.results import Event, latest
from edge.store import rows
from edge.store.sql import Database, Row, scalar, select

# What an import brought is the past, even from this box's own backup. A replay was asked for now.
_IS_NEWS = "(merged_revision IS NULL OR boot_id IS NULL)"


class Point(NamedTuple):
    """One second of a trip. What is unknown or hidden is None."""

    time_s: float
    speed_mps: float | None
    lat_deg: float | None
    lon_deg: float | None
    estimated: bool


class Track(NamedTuple):
    points: list[Point]
    events: list[Event]  # all of the trip's


def trips_from(db: Database, box_id: str, first_id: int, limit: int = -1) -> list[Row]:
    sql = f"SELECT * FROM trips WHERE id >= ? AND box_id = ? AND {_IS_NEWS} ORDER BY id LIMIT ?"
    return select(db, sql, (first_id, box_id, limit))


def impacts_from(db: Database, box_id: str, first_id: int) -> list[Row]:
    sql = f"SELECT * FROM impacts WHERE id >= ? AND box_id = ? AND {_IS_NEWS} ORDER BY id"
    return select(db, sql, (first_id, box_id))


def current_trip(db: Database, box_id: str) -> Row | None:
    """The one that is being recorded, or else the last."""
    for condition in ("journal_key NOTNULL", "1"):
        sql = f"SELECT * FROM trips WHERE {condition} AND box_id = ? ORDER BY id DESC LIMIT 1"
        for trip in select(db, sql, [box_id]):
            return trip
    return None


def last_impact_id(db: Database) -> int:
    return scalar(db, "SELECT max(id) FROM impacts") or 0


def first_unsettled_impact_id(db: Database) -> int:
    """No verdict before it can change any more. The last may still grow worse."""
    return scalar(db, "SELECT min(id) FROM impacts WHERE NOT sure") or last_impact_id(db)


def trip_before(db: Database, impact: Row) -> Row | None:
    """The trip that an impact is part of, or else the box's last before it."""
    sql = (
        "SELECT * FROM trips WHERE uuid = :trip_uuid OR :trip_uuid IS NULL AND box_id = :box_id"
        " AND boot_id NOTNULL AND :boot_id NOTNULL AND coalesce(start_utc_s <= :utc_s, 1)"
        " ORDER BY id DESC LIMIT 1"
    )
    return next(iter(select(db, sql, impact)), None)  # type: ignore[arg-type]


def track(db: Database, trip: Row, from_s: float = -math.inf) -> Track:
    sql = f"SELECT {', '.join(Point._fields)} FROM seconds WHERE trip_id = ? AND time_s >= ?"
    points = list(map(Point._make, db.execute(f"{sql} ORDER BY time_s", (trip["id"], from_s))))
    events = rows.read_items(db, trip["id"], Event)
    if trip["journal_key"]:
        from edge.store import journal  # it needs numpy

        newest = journal.read(db, trip["journal_key"])
        events = latest(events + newest.events)
        for second in (second for second in newest.seconds if second.time_s >= from_s):
            values = (getattr(second, name) for name in Point._fields)
            points.append(Point._make(None if math.isnan(value) else value for value in values))
        if trip["route_hidden"]:  # the views of privacy.py do not reach into the journal
            points = [point._replace(lat_deg=None, lon_deg=None) for point in points]
            events = [event._replace(lat_deg=math.nan, lon_deg=math.nan) for event in events]
    return Track(points, events)
