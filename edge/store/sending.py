"""What the outbox asks of the database: its receipts, and what is news.

A receipt says, as JSON, how far a feed has got with an item. The item is the UUID of a trip or an
impact, and is erased with it; or it is `WHOLE`, or another plain word, for the feed itself.
"""

import json
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from edge.core.results import KNOCK
from edge.logbook.journeys import follows_a_cut
from edge.store.queries import SELECT_TRIPS, TRIPS
from edge.store.rows import was_deleted
from edge.store.sql import Database, Row, first_row, scalar, select, transaction

WHOLE = ""
AWAITED = "awaited"  # in place of a feed: an impact happened while a notification URL was set
_AMONG_IDS = "id IN (SELECT value FROM json_each(?))"
# Only what this box recorded live. A replay and `rejudge` give no boot, and an import is the past.
_IS_NEWS = "box_id = ? AND boot_id NOTNULL AND merged_revision IS NULL"


class Key(NamedTuple):
    feed: str
    item: str = WHOLE


# Receipts


def receipt(db: Database, key: Key) -> str | None:
    found: str | None = scalar(db, "SELECT progress FROM receipts WHERE feed = ? AND item = ?", key)
    return found


def feeds_with(db: Database, item: str) -> list[str]:
    return [feed for (feed,) in db.execute("SELECT feed FROM receipts WHERE item = ?", [item])]


def save_receipts(db: Database, receipts: Mapping[Key, str]) -> None:
    with transaction(db):
        # What was deleted while its message was on the way must leave no trace here either.
        kept = [(*key, text) for key, text in receipts.items() if not was_deleted(db, key.item)]
        db.executemany("INSERT OR REPLACE INTO receipts VALUES (?, ?, ?)", kept)


def forget(db: Database, feed: str) -> None:
    with transaction(db):
        db.execute("DELETE FROM receipts WHERE feed = ?", [feed])


def note_awaited(db: Database, urls_file: Path) -> None:
    """Call it once an impact is stored: the uploader may not have seen those URLs yet."""
    if urls_file.exists() and re.search(rb"(?m)^[^#\n]*://", urls_file.read_bytes()):
        newest = "SELECT ?, uuid, 'true' FROM impacts ORDER BY id DESC LIMIT 1"
        with transaction(db):
            db.execute(f"INSERT OR IGNORE INTO receipts {newest}", [AWAITED])


# Records, whose receipt is the revision that was accepted


def waiting_ids(db: Database, feed: str, table: str, condition: str) -> dict[int, str]:
    """With their UUIDs, oldest first."""
    accepted = "SELECT CAST(progress AS INTEGER) FROM receipts WHERE item = uuid AND feed = ?"
    sql = f"SELECT id, uuid FROM {table} WHERE {condition} AND revision > coalesce(({accepted}), 0)"
    return dict(db.execute(f"{sql} ORDER BY id", [feed]).fetchall())


def fingerprint(db: Database, table: str, condition: str) -> object:
    """Changes when there is news, and is much quicker than listing what waits."""
    sql = f"SELECT count(*), max(id), total(revision) FROM {table} WHERE {condition}"
    return db.execute(sql).fetchone()


def trips_to_send(db: Database, ids: Sequence[int]) -> list[Row]:
    sql = f"SELECT trips.*, vehicle FROM {TRIPS} WHERE trips.{_AMONG_IDS} ORDER BY trips.id"
    return select(db, sql, [json.dumps(ids)])


def impacts_to_send(db: Database, ids: Sequence[int]) -> list[Row]:
    return select(db, f"SELECT * FROM impacts WHERE {_AMONG_IDS}", [json.dumps(ids)])


# News


class TripSecond(NamedTuple):
    """One second of a trip. What is unknown or hidden is None."""

    time_s: float
    speed_mps: float | None
    lat_deg: float | None
    lon_deg: float | None
    estimated: bool


def track(db: Database, trip: Row, from_s: float = -math.inf) -> list[TripSecond]:
    sql = f"SELECT {', '.join(TripSecond._fields)} FROM seconds WHERE trip_id = ? AND time_s >= ?"
    return list(map(TripSecond._make, db.execute(f"{sql} ORDER BY time_s", (trip["id"], from_s))))


def trips_from(db: Database, box_id: str, first_id: int, limit: int = -1) -> list[Row]:
    sql = f"SELECT * FROM trips WHERE id >= ? AND {_IS_NEWS} ORDER BY id LIMIT ?"
    return select(db, sql, (first_id, box_id, limit))


def current_trip(db: Database, box_id: str) -> Row | None:
    """The one that is being recorded, or else the last."""
    sql = f"SELECT * FROM trips WHERE {_IS_NEWS} ORDER BY id DESC LIMIT 1"
    return first_row(db, sql, [box_id])


def last_drive(db: Database) -> list[Row]:
    """The trip last recorded here, then those before it that only a loss of power parts from it."""
    last_id, parts = scalar(db, "SELECT max(last_trip_id) FROM boxes"), list[Row]()
    while found := select(db, f"{SELECT_TRIPS} WHERE trips.id = ?", [last_id]):
        if parts and not follows_a_cut(parts[-1], found[0]):
            break
        parts += found
        last_id = found[0]["previous_trip_id"]
    return parts


def ends_before(db: Database, trip: Row) -> dict[str, tuple[float, float]]:
    """Where the vehicle has parked before, by the trip's UUID."""
    sql = (
        "SELECT uuid, end_lat_deg, end_lon_deg FROM trips"
        " WHERE id < ? AND box_id = ? AND state = 'parked' AND end_lat_deg NOTNULL"
    )
    found = db.execute(sql, (trip["id"], trip["box_id"]))
    return {uuid: (lat_deg, lon_deg) for uuid, lat_deg, lon_deg in found}


def impacts_from(db: Database, box_id: str, first_id: int) -> list[Row]:
    sql = f"SELECT * FROM impacts WHERE id >= ? AND {_IS_NEWS} ORDER BY id"
    return select(db, sql, (first_id, box_id))


def knocks_of(db: Database, trip: Row) -> set[str]:
    sql = "SELECT uuid FROM impacts WHERE trip_uuid = ?1 AND coalesce(severity, ?2) = ?2"
    return {uuid for (uuid,) in db.execute(sql, (trip["uuid"], KNOCK))}


def own_crashes(db: Database) -> list[Row]:
    return select(
        db, "SELECT * FROM impacts WHERE merged_revision ISNULL AND severity != ?", [KNOCK]
    )


def merged_impacts_from(db: Database, first_id: int) -> list[Row]:
    sql = "SELECT * FROM impacts WHERE id >= ? AND merged_revision NOTNULL AND severity != ?"
    return select(db, f"{sql} ORDER BY id", (first_id, KNOCK))


def impacts_driven_on_from(db: Database, feed: str) -> list[Row]:
    """Of those that have a receipt in this feed."""
    has_receipt = "EXISTS (SELECT 1 FROM receipts WHERE item = uuid AND feed = ?)"
    return select(db, f"SELECT * FROM impacts WHERE drove_on AND {has_receipt}", [feed])


def last_impact_id(db: Database) -> int:
    return scalar(db, "SELECT max(id) FROM impacts") or 0


def first_unsettled_impact_id(db: Database) -> int:
    """The box will change no verdict before this one. What `rejudge` makes of them is no news."""
    sql = (
        "SELECT min(id) FROM impacts WHERE NOT sure"
        " OR trip_uuid IN (SELECT uuid FROM trips WHERE journal_key NOTNULL)"
        " OR trip_uuid IS NULL AND id = ?"
    )
    last_id = last_impact_id(db)
    return scalar(db, sql, [last_id]) or last_id + 1


def trip_before(db: Database, impact: Row) -> Row | None:
    """The trip that an impact is part of, or else the box's last before it."""
    sql = (
        "SELECT * FROM trips WHERE uuid = :trip_uuid OR :trip_uuid IS NULL AND box_id = :box_id"
        " AND boot_id NOTNULL AND coalesce(start_utc_s <= :utc_s, 1) ORDER BY id DESC LIMIT 1"
    )
    return first_row(db, sql, impact)  # type: ignore[arg-type]
