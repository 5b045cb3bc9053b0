"""The marks on a trip whose logbook entry was changed afterwards, as tax offices ask for."""

import time
from collections import defaultdict

from edge.core.units import DAY_S
from edge.logbook.book import Amendment
from edge.store.sql import Database, scalar, select

_FIRST_ENTRY_WITHIN_S = 7 * DAY_S


def now_utc_s(db: Database) -> float:
    """A box without a network may be days behind, but its last trip had the time from the GPS.

    That is the last one stored: the one dated latest may be a receiver's fault, years ahead.
    """
    last_end = (
        "SELECT start_utc_s + duration_s FROM trips WHERE start_utc_s NOTNULL"
        " ORDER BY id DESC LIMIT 1"
    )
    return max(time.time(), scalar(db, last_end) or 0.0)


def note(db: Database, trip_id: int, field: str, old: str | None, new: str | None) -> None:
    """Mark a change to a finished trip, unless it is a first entry made within a week."""
    sql = "SELECT journal_key, start_utc_s + duration_s AS end_utc_s FROM trips WHERE id = ?"
    (trip,), utc_s = select(db, sql, [trip_id]), now_utc_s(db)
    is_late = trip["end_utc_s"] is not None and utc_s - trip["end_utc_s"] > _FIRST_ENTRY_WITHIN_S
    if old == new or trip["journal_key"] or not (old or is_late):
        return
    # An old name or note is not kept, or removing one would not erase it.
    mark(db, trip_id, field, old if old is None or field == "purpose" else "")


def mark(db: Database, trip_id: int, field: str, was: str | None = "") -> None:
    sql = "INSERT OR IGNORE INTO amendments (trip_id, field, utc_s, was) VALUES (?, ?, ?, ?)"
    db.execute(sql, (trip_id, field, now_utc_s(db), was))


def by_trip(db: Database) -> defaultdict[int, list[Amendment]]:
    found = defaultdict(list)
    sql = "SELECT trip_id, field, utc_s, was FROM amendments ORDER BY utc_s, rowid"
    for trip_id, *values in db.execute(sql):
        found[trip_id].append(Amendment(*values))
    return found


def merge(db: Database, source: Database) -> None:
    """A mark is never taken back, so the two databases' marks simply add up."""
    marks = "SELECT field, utc_s, was, uuid FROM amendments JOIN trips ON trips.id = trip_id"
    db.executemany(
        "INSERT OR IGNORE INTO amendments (trip_id, field, utc_s, was)"
        " SELECT id, ?, ?, ? FROM trips WHERE uuid = ?",
        source.execute(f"{marks} ORDER BY amendments.rowid"),
    )
