"""Erasing a trip or an impact from the file, its write-ahead log and what was derived from it."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from edge.core.errors import EdgeError
from edge.core.files import Beside, write_state
from edge.core.text import checked_name
from edge.logbook.journeys import continues, link_to
from edge.logbook.privacy import ALWAYS
from edge.store import derived, history, journeys, rows, schema, sql
from edge.store.edits import known_spelling, unenrol_trip
from edge.store.queries import driver_names, find_trip, parked_impacts
from edge.store.scrubbing import SMALL_TABLES, erase_rows, rewrite
from edge.store.sql import BUSY_TIMEOUT_S, Database, Row, in_turns, transaction

_TRIES = 100


def delete(db: Database, trip_ids: Sequence[int], impact_ids: Sequence[int] = ()) -> None:
    """Erase trips, and impacts that happened while parked. If one is unknown, none goes.

    If a trip is being recorded, or is resumed, the rest of it is not stored either.
    """
    trips = [find_trip(db, trip_id) for trip_id in trip_ids]
    parked = {impact["id"] for impact in parked_impacts(db)} if impact_ids else set()
    for impact_id in impact_ids:
        if impact_id not in parked:
            raise EdgeError(f"no impact {impact_id} while parked; `edge trips` lists them")
    with erasing(db):
        in_turns(db, trips, lambda trip: _erase_trip(db, trip))
        in_turns(db, impact_ids, lambda impact_id: _erase_impacts(db, "id = ?", impact_id))


def delete_trip(db: Database, trip_id: int) -> None:
    delete(db, [trip_id])


def delete_impact(db: Database, impact_id: int) -> None:
    delete(db, [], [impact_id])


def forget_driver(db: Database, name: str) -> None:
    """Erase a driver's profile, and take the name off every trip and the schedule."""
    name = known_spelling(db, checked_name(name))
    with erasing(db), transaction(db):
        if name not in driver_names(db):
            raise EdgeError(f"no driver {name!r}; `edge drivers` lists them")
        db.execute("DELETE FROM drivers WHERE name_key(name) = name_key(?)", (name,))
        db.execute("DELETE FROM tapped_driver WHERE name_key(name) = name_key(?)", (name,))
        their_shifts = "SELECT uuid FROM shifts WHERE name_key(driver) = name_key(?)"
        for shift in sql.select(db, their_shifts, [name]):
            with history.editing(db, "shifts", shift["uuid"]):
                db.execute("DELETE FROM shifts WHERE uuid = ?", (shift["uuid"],))
        unnamed: dict[str, Row] = {
            "user_driver": {"user_driver": None},
            "recognised_driver": dict.fromkeys(("recognised_driver", "driver_confidence"))
            | {"driver_status": "unknown"},
        }
        for column, values in unnamed.items():
            theirs = f"SELECT id, uuid FROM trips WHERE name_key({column}) = name_key(?)"
            for trip in sql.select(db, theirs, [name]):
                with history.editing(db, "trips", trip["uuid"]):
                    rows.revise(db, trip["id"], values)


@contextmanager
def erasing(db: Database) -> Iterator[None]:
    """Afterwards, no copy is left of what was removed inside. Not for use in a transaction."""
    mark = Beside.ERASING.of(db.file)
    with suppress(EdgeError, OSError):  # deleting must work on a full disk
        write_state(mark, b"")
    db.execute("PRAGMA foreign_keys = OFF")
    try:
        yield
        with derived.unwatched(db):
            in_turns(db, SMALL_TABLES, lambda table: rewrite(db, table))
    finally:
        db.execute("PRAGMA foreign_keys = ON")
    _empty_log(db)
    mark.unlink(missing_ok=True)


def finish_erasing(db: Database) -> None:
    """Erase the traces that an interrupted deletion left. If that fails, the next start retries."""
    if Beside.ERASING.of(db.file).exists():
        with suppress(EdgeError, OSError, sqlite3.Error), erasing(db):
            pass


def _empty_log(db: Database) -> None:
    """Move the zeroed pages into the file and cut the log, which still holds the old ones.

    The first write after a complete checkpoint starts the log afresh, and cuts it to the limit.
    """
    db.execute("PRAGMA journal_size_limit = 0")
    try:
        for _ in range(_TRIES):
            sql.checkpoint(db)
            db.execute(f"PRAGMA user_version = {schema.FORMAT}")  # writes one page
            if sql.log_bytes(db) < 2 * sql.PAGE_BYTES:
                return
            time.sleep(BUSY_TIMEOUT_S / _TRIES)
    finally:
        db.execute(f"PRAGMA journal_size_limit = {sql.LOG_LIMIT_BYTES}")
    raise EdgeError(
        "deleted, but traces remain while another program reads the database:"
        " close it, then restart the box or run `edge delete --traces`"
    )


def _erase_trip(db: Database, trip: Row) -> None:
    uuid, neighbours = trip["uuid"], _neighbours(db, trip)
    _erase_impacts(db, "trip_uuid = ?", uuid)
    for other in sql.select(db, "SELECT uuid FROM other_uuids WHERE trip_id = ?", [trip["id"]]):
        _leave_tombstone(db, other["uuid"])
    if trip["route_hidden"]:  # its neighbours' ends stay hidden
        when = (trip["box_id"], trip["sort_utc_s"])
        db.execute("INSERT OR IGNORE INTO deleted_private VALUES (?, ?)", when)
    for table in schema.TABLES_OF_A_TRIP:
        erase_rows(db, table, trip["id"])
    db.execute("DELETE FROM trips WHERE id = ?", (trip["id"],))
    db.execute("UPDATE boxes SET last_trip_id = NULL WHERE last_trip_id = ?", (trip["id"],))
    _leave_tombstone(db, uuid)
    # How far the next trip began from this one's end says where that end was.
    db.execute(
        "UPDATE trips SET start_jump_m = NULL, previous_trip_id = NULL, revision = revision + 1"
        " WHERE previous_trip_id = ?",
        (trip["id"],),
    )
    in_use = "SELECT journal_key FROM trips WHERE journal_key NOTNULL"
    db.execute(f"DELETE FROM journal WHERE key NOT IN ({in_use})")
    unenrol_trip(db, uuid)
    _part_from(db, trip, neighbours)


def _neighbours(db: Database, trip: Row) -> list[Row]:
    """Those whose purpose may rest on this trip's ends."""
    after = "SELECT * FROM trips WHERE joined_to = ? OR previous_trip_id = ?"
    found = sql.select(db, after, [link_to(trip), trip["id"]])
    return [*found, before] if (before := journeys.trip_before(db, trip)) else found


def _part_from(db: Database, erased: Row, neighbours: list[Row]) -> None:
    """Deleting uncovers nothing, though a private rule may no longer fit what is left."""
    db.catch_up()
    for old, new in [(old, find_trip(db, old["id"])) for old in neighbours]:
        changes: Row = {"joined_to": None} if continues(old, erased) else {}
        if old["route_hidden"] and not new["route_hidden"]:
            changes["still_hidden"] = ALWAYS
        if changes:
            with history.editing(db, "trips", old["uuid"]):
                rows.revise(db, old["id"], changes)
    db.catch_up()


def _erase_impacts(db: Database, condition: str, value: str | int) -> None:
    statement = f"DELETE FROM impacts WHERE {condition} RETURNING id, uuid"
    erased = db.execute(statement, (value,)).fetchall()
    for impact_id, uuid in erased:
        db.execute("DELETE FROM impact_samples WHERE impact_id = ?", (impact_id,))
        _leave_tombstone(db, uuid)


def _leave_tombstone(db: Database, uuid: str) -> None:
    """A digest of the UUID is all that stays, to keep an import from bringing it back."""
    db.execute("INSERT OR IGNORE INTO deleted VALUES (?)", (rows.tombstone(uuid),))
    db.execute("DELETE FROM edit_history WHERE item = ?", (uuid,))
    db.execute("DELETE FROM receipts WHERE item = ?", (uuid,))
