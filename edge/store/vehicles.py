"""The boxes that a database knows, and which one an imported file is."""

import hashlib

from edge.core.errors import EdgeError
from edge.core.text import checked_name, name_key
from edge.store.edits import name_vehicle, vehicle_spelling
from edge.store.queries import vehicle_by_box
from edge.store.schema import TABLES_OF_A_VEHICLE
from edge.store.sql import Database, scalar, transaction


def box_ids(db: Database) -> list[str]:
    return [box_id for (box_id,) in db.execute("SELECT id FROM boxes")]


def name_of(db: Database, box_id: str) -> str | None:
    name: str | None = scalar(db, "SELECT vehicle FROM boxes WHERE id = ?", (box_id,))
    return name


def known(db: Database, typed: str) -> str:
    """The vehicle's name as it is stored, or the box's id if that was typed."""
    vehicle_of = vehicle_by_box(db)
    names = list(dict.fromkeys(vehicle_of.values()))
    if typed in vehicle_of or typed in names:
        return typed
    alike = [name for name in names if name_key(name) == name_key(checked_name(typed))]
    if len(alike) != 1:
        choices = f"choose from {', '.join(names)}" if names else "there is none yet"
        raise EdgeError(f"no vehicle is named {typed!r}: {choices}")
    return alike[0]


def box_for(db: Database, source: Database, name: str) -> str:
    """The id that the one vehicle in `source`, called `name`, has or gets in `db`."""
    if not scalar(source, "SELECT min(recording NOTNULL) FROM trips"):
        return box_ids(source)[0]
    # Recordings bear the id of the computer that replayed them, whichever vehicle they are from.
    name = vehicle_spelling(db, name)
    made_id = hashlib.sha256(f"edge vehicle {name}".encode()).hexdigest()[:12]
    sql = "SELECT id FROM boxes WHERE id = ?1 OR vehicle = ?2 ORDER BY id != ?1"
    return scalar(db, sql, (made_id, name)) or made_id


def assign(db: Database, source: Database, box_id: str, name: str) -> None:
    """After a merge, file the source's trips and impacts under the named vehicle."""
    with transaction(db):
        name_vehicle(db, box_id, name)
        for table in ("trips", "impacts", *TABLES_OF_A_VEHICLE):
            uuids = source.execute(f"SELECT ?, uuid FROM {table}", (box_id,))
            db.executemany(
                f"UPDATE {table} SET box_id = ?1 WHERE uuid = ?2 AND box_id != ?1", uuids
            )
        db.execute(
            "DELETE FROM boxes WHERE coalesce(vehicle, calibration, health) IS NULL"
            " AND id NOT IN (SELECT box_id FROM trips UNION SELECT box_id FROM impacts)"
        )


def forget_if_unused(db: Database, box_id: str) -> None:
    """A home's own Pi may have been named as a vehicle before it became the home."""
    tables = ("trips", "impacts", "links", *TABLES_OF_A_VEHICLE)
    unused = "".join(f" AND id NOT IN (SELECT box_id FROM {table})" for table in tables)
    with transaction(db):
        db.execute(f"DELETE FROM boxes WHERE id = ? AND seen_utc_s ISNULL{unused}", [box_id])


def trip_counts(db: Database) -> dict[str, int]:
    return dict(db.execute("SELECT box_id, count(*) FROM trips GROUP BY 1").fetchall())
