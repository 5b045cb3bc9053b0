"""Erasing a trip or an impact from the file, its write-ahead log and what was derived from it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from edge.errors import EdgeError
from edge.store import rows, schema, sql
from edge.store.edits import checked_name, unenrol_trip
from edge.store.queries import driver_names, find_trip
from edge.store.scrubbing import erase_rows, rewrite_small_tables
from edge.store.sql import BUSY_TIMEOUT_S, Database, Row, transaction

_TRIES = 100


def delete(db: Database, trip_ids: Sequence[int], impact_ids: Sequence[int] = ()) -> None:
    """Erase trips, and impacts that happened while parked: all of them or none.

    If a trip is being recorded, or is resumed, the rest of it is not stored either.
    """
    with _erasing(db):
        for trip_id in trip_ids:
            _erase_trip(db, find_trip(db, trip_id))
        for impact_id in set(impact_ids):
            if not _erase_impacts(db, "id = ? AND trip_uuid IS NULL", str(impact_id)):
                raise EdgeError(f"no impact {impact_id} while parked; `edge trips` lists them")


def delete_trip(db: Database, trip_id: int) -> None:
    delete(db, [trip_id])


def delete_impact(db: Database, impact_id: int) -> None:
    delete(db, [], [impact_id])


def forget_driver(db: Database, name: str) -> None:
    """Erase a driver's profile, and take the name off every trip."""
    name = checked_name(name)
    with _erasing(db):
        if name not in driver_names(db):
            raise EdgeError(f"no driver {name!r}; `edge drivers` lists them")
        db.execute("DELETE FROM drivers WHERE name = ?", (name,))
        db.execute(
            "UPDATE trips SET user_driver = NULL, driver_edited = 1, revision = revision + 1"
            " WHERE user_driver = ?",
            (name,),
        )
        db.execute(
            "UPDATE trips SET recognised_driver = NULL, driver_confidence = NULL,"
            " driver_status = 'unknown', revision = revision + 1 WHERE recognised_driver = ?",
            (name,),
        )


@contextmanager
def _erasing(db: Database) -> Iterator[None]:
    """A transaction that leaves no copy of what it removes."""
    db.execute("PRAGMA foreign_keys = OFF")
    try:
        with transaction(db):
            yield
            rewrite_small_tables(db)
    finally:
        db.execute("PRAGMA foreign_keys = ON")
    _empty_log(db)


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
        " close it and run `edge delete --traces`"
    )


def _erase_trip(db: Database, trip: Row) -> None:
    uuid = trip["uuid"]
    _erase_impacts(db, "trip_uuid = ?", uuid)
    for table in schema.TABLES_OF_A_TRIP:
        erase_rows(db, table, trip["id"])
    db.execute("DELETE FROM trips WHERE id = ?", (trip["id"],))
    db.execute("UPDATE boxes SET last_trip_id = NULL WHERE last_trip_id = ?", (trip["id"],))
    _bury(db, uuid)
    # How far the next trip began from this one's end says where that end was.
    db.execute(
        "UPDATE trips SET start_jump_m = NULL, previous_trip_id = NULL, revision = revision + 1"
        " WHERE previous_trip_id = ?",
        (trip["id"],),
    )
    in_use = "SELECT journal_key FROM trips WHERE journal_key NOTNULL"
    db.execute(f"DELETE FROM journal WHERE key NOT IN ({in_use})")
    unenrol_trip(db, uuid)


def _erase_impacts(db: Database, condition: str, value: str) -> int:
    statement = f"DELETE FROM impacts WHERE {condition} RETURNING id, uuid"
    erased = db.execute(statement, (value,)).fetchall()
    for impact_id, uuid in erased:
        db.execute("DELETE FROM impact_samples WHERE impact_id = ?", (impact_id,))
        _bury(db, uuid)
    return len(erased)


def _bury(db: Database, uuid: str) -> None:
    """A digest of the UUID is all that stays, to keep an import from bringing it back."""
    db.execute("INSERT OR IGNORE INTO deleted VALUES (?)", (rows.tombstone(uuid),))
    db.execute("DELETE FROM uploads WHERE item IN (?1, 'driver:' || ?1)", (uuid,))
