"""The one place that writes each trip's purpose and what is hidden of it.

They are columns, so that lists need work nothing out. Triggers note which trips a write may have
outdated, and `refresh` derives those anew before every commit. So no write has to remember it.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from edge.core import identity
from edge.logbook.journeys import splits_of
from edge.logbook.places import Places
from edge.logbook.privacy import NEIGHBOURS, Derived, derive
from edge.store import amendments, change_log, history, journeys, queries, rows, schema
from edge.store.history import SET_ZONE
from edge.store.sql import Database, Row, scalar, select, update

_INPUTS = (
    *("box_id", "sort_utc_s", "state", "start_utc_s", "end_s", "time_zone", "user_zone"),
    *("start_lat_deg", "start_lon_deg", "end_lat_deg", "end_lon_deg"),
    *("previous_trip_id", "moved_unrecorded", "summary_only", "box_purpose"),
    *("user_purpose", "still_hidden", "route_shown"),
    *("uuid", "start_s", "joined_to", "splits", "came_carried", "withheld", "box_later_purposes"),
)
_NEW, _OLD = (f"VALUES ({row}.box_id, {row}.sort_utc_s)" for row in ("new", "old"))
_EVERY_TRIP = "SELECT id, NULL FROM boxes"
# For each kind of write, the box and time of the trips that it outdates. No time means all.
_OUTDATED_BY = {
    "INSERT ON trips": _NEW,
    "DELETE ON trips": _OLD,
    f"UPDATE OF {', '.join(_INPUTS)} ON trips": f"{_NEW} UNION {_OLD}",
    "INSERT ON deleted_private": _NEW,
    "UPDATE OF set_zone ON boxes": "VALUES (new.id, NULL)",
    **{
        f"{write} ON {table}": _EVERY_TRIP
        for write in ("INSERT", "UPDATE", "DELETE")
        for table in ("places", "purpose_rules")
    },
}
# Format 2 kept the purpose of a trip that came as a summary only in the column that is now derived.
_KEEP_BOX_PURPOSES = (
    "UPDATE {trips} SET box_purpose = purpose WHERE summary_only AND user_purpose ISNULL"
    " AND (SELECT user_version FROM pragma_user_version) <= 2"
)
# It kept the zone's setting with each rule, and not with the box.
ZONE_OF_RULES = "(SELECT time_zone FROM purpose_rules WHERE time_zone NOTNULL ORDER BY rowid DESC)"


def watch(db: Database) -> None:
    db.execute("CREATE TEMP TABLE IF NOT EXISTS outdated (box_id TEXT, sort_utc_s REAL)")
    for number, (write, trips) in enumerate(_OUTDATED_BY.items()):
        action = f"INSERT INTO outdated {trips};"
        db.execute(f"CREATE TEMP TRIGGER outdate_{number} AFTER {write} BEGIN {action} END")
    change_log.watch(db)


@contextmanager
def unwatched(db: Database) -> Iterator[None]:
    """For rewriting tables as they are: SQLite empties one page by page only without triggers."""
    for number in range(len(_OUTDATED_BY)):
        db.execute(f"DROP TRIGGER outdate_{number}")
    change_log.unwatch(db)
    try:
        yield
    finally:
        watch(db)


def follow_zone(db: Database, zone: str | None) -> None:
    """Keep the setting in the file, so that it travels, and holds for a program that lacks it."""
    if not zone:
        return
    for (box_id,) in db.execute("SELECT id FROM boxes WHERE set_zone IS NOT ?", [zone]).fetchall():
        if box_id == identity.box_id():
            history.add_edit(db, box_id, SET_ZONE, history.version(db, SET_ZONE, box_id))
        else:  # it is no longer what that box said
            history.start_afresh(db, box_id, SET_ZONE, None)
        history.write_row(db, SET_ZONE, box_id, [zone])


def refresh(db: Database) -> int:
    """Return how many trips got another purpose."""
    sql = (
        "SELECT box_id, max(sort_utc_s ISNULL), min(sort_utc_s), max(sort_utc_s)"
        " FROM outdated GROUP BY box_id"
    )
    count = 0
    for box_id, is_all, *span_s in db.execute(sql).fetchall():
        for trip, new in _changes(db, "trips", box_id, *([] if is_all else span_s)):
            update(db, "trips", trip["id"], new._asdict())
            if new.purpose != trip["purpose"]:
                count += 1
                if is_all and trip["purpose"]:  # an edit of the one trip leaves its own mark
                    amendments.note(db, trip["id"], "purpose", trip["purpose"], new.purpose)
            is_news = (new.purpose, new.route_hidden) != (trip["purpose"], trip["route_hidden"])
            if is_all and is_news and trip["merged_revision"] is None:  # only its own box tells
                rows.revise(db, trip["id"], {})
        db.execute("DELETE FROM outdated WHERE box_id = ?", [box_id])
    return count


def upgrade(db: Database) -> None:
    """For a file that has just been migrated."""
    db.execute(_KEEP_BOX_PURPOSES.format(trips="trips"))
    db.execute(f"UPDATE boxes SET set_zone = coalesce(set_zone, {ZONE_OF_RULES})")


def stand_in(db: Database, sources: dict[str, str], *, is_old: bool) -> dict[str, str]:
    """For a reader of a file that is older than this release, or than the zone's setting.

    Return a SELECT for `trips`, if they need one, from a copy that is derived anew.
    """
    trips = f"({sources['trips']})" if "trips" in sources else "main.trips"
    if is_old:
        matters = f"SELECT 1 FROM purpose_rules UNION ALL SELECT 1 FROM {trips} WHERE purpose > ''"
    else:
        matters = "SELECT 1 FROM purpose_rules WHERE coalesce(days, hours) NOTNULL"
    if not scalar(db, matters):
        return {}
    db.execute(f"CREATE TEMP TABLE fresh_trips {schema.TABLES['trips']}")
    db.execute("CREATE INDEX fresh_trips_in_order ON fresh_trips (sort_utc_s)")
    stored = scalar(db, "SELECT group_concat(name) FROM pragma_table_info('fresh_trips')")
    db.execute(f"INSERT INTO fresh_trips ({stored}) SELECT {stored} FROM {trips}")
    if is_old:
        db.execute(_KEEP_BOX_PURPOSES.format(trips="fresh_trips"))
    for box_id in queries.vehicle_by_box(db):
        for trip, new in _changes(db, "fresh_trips", box_id):
            update(db, "fresh_trips", trip["id"], new._asdict())
    return {"trips": "SELECT * FROM fresh_trips"}


def _changes(
    db: Database, table: str, box_id: str, from_s: float = -math.inf, to_s: float = math.inf
) -> list[tuple[Row, Derived]]:
    """Among the box's trips that start in this span, and their neighbours."""
    own = ", ".join(
        f"trips.{name}" for name in ("id", "merged_revision", *_INPUTS, *Derived._fields)
    )
    sql = (
        f"SELECT {own}, {queries.ZONE} AS zone,"
        " last.end_lat_deg AS last_lat_deg, last.end_lon_deg AS last_lon_deg"
        f" FROM {table} trips JOIN boxes ON boxes.id = trips.box_id"
        f" LEFT JOIN {table} last ON last.id = trips.previous_trip_id"
        " WHERE trips.box_id = ? AND trips.sort_utc_s BETWEEN ? AND ? ORDER BY trips.id"
    )
    # The neighbours may change, and to tell that takes their neighbours in turn.
    changing_s = _widened(db, table, box_id, from_s, to_s)
    needed = [box_id, *_widened(db, table, box_id, *changing_s)]
    deleted = (
        "SELECT sort_utc_s FROM deleted_private WHERE box_id = ? AND sort_utc_s BETWEEN ? AND ?"
    )
    timed: list[tuple[float, Row | None]] = [(t["sort_utc_s"], t) for t in select(db, sql, needed)]
    for _, trip in timed:
        if trip and trip["splits"]:
            trip["stops_deg"] = [journeys.position_at(db, trip, s) for s in splits_of(trip)]
    timed += [(utc_s, None) for (utc_s,) in db.execute(deleted, needed)]
    trips = [trip for _, trip in sorted(timed, key=lambda pair: pair[0])]
    derived = derive(trips, queries.all_rules(db), Places(queries.all_places(db)))
    return [
        (trip, new)
        for trip, new in zip(trips, derived, strict=True)
        if trip and new and changing_s[0] <= trip["sort_utc_s"] <= changing_s[1]
        if new != tuple(trip[name] for name in Derived._fields)
    ]


def _widened(
    db: Database, table: str, box_id: str, from_s: float, to_s: float
) -> tuple[float, float]:
    """By one more than the neighbours, as a trip's start can depend on the end before it.

    Trips that are joined, or parted by a loss of power, count as one, so that they stay together.
    """
    sql = (
        f"SELECT sort_utc_s FROM {table} WHERE box_id = ? AND joined_to ISNULL"
        f" AND state != 'power_lost' AND sort_utc_s {{}} LIMIT 1 OFFSET {NEIGHBOURS}"
    )
    first_s = scalar(db, sql.format("< ? ORDER BY 1 DESC"), [box_id, from_s])
    last_s = scalar(db, sql.format("> ? ORDER BY 1"), [box_id, to_s])
    return -math.inf if first_s is None else first_s, math.inf if last_s is None else last_s
