"""Changing what is stored: a trip's driver, profiles, and a box's name or mount."""

from edge.core.calibration import Calibration, SavedMount
from edge.core.errors import EdgeError
from edge.core.text import checked_name, name_key, single_spaced
from edge.logbook.driver_names import known_driver
from edge.store import amendments, history, rows
from edge.store.queries import driver_names, find_trip, vehicle_by_box
from edge.store.sql import Database, scalar, tables, transaction


def set_driver(db: Database, trip_id: int, name: str | None) -> None:
    """Say who drove, which moves the trip to their profile. None leaves it to recognition again."""
    name = None if name is None else checked_name(name)
    with transaction(db):
        trip = find_trip(db, trip_id)
        if name and name == single_spaced(trip["user_driver"] or ""):
            name = trip["user_driver"]
        if name != trip["user_driver"]:
            # First, so that a name which is on this trip alone can be spelt anew.
            unenrol_trip(db, trip["uuid"], except_for=name)
            if name:
                name = known_spelling(db, name, except_trip_id=trip["id"])
        if name:
            _enter_in_profile(db, trip["uuid"], name)
        if trip["user_driver"] != name:
            with history.editing(db, "trips", trip["uuid"]):
                rows.revise(db, trip_id, {"user_driver": name})
            now_known = known_driver(find_trip(db, trip_id))
            amendments.note(db, trip_id, "driver", known_driver(trip), now_known)


def known_spelling(db: Database, name: str, except_trip_id: int | None = None) -> str:
    """Names that differ only in case or spacing are one driver's."""
    alike = (
        known for known in driver_names(db, except_trip_id) if name_key(known) == name_key(name)
    )
    return next(alike, name)


def _enter_in_profile(db: Database, trip_uuid: str, name: str) -> None:
    """With an empty signature, for `drivers.learn` to fill in."""
    db.execute("INSERT OR IGNORE INTO drivers VALUES (?, '{}')", (name,))
    db.execute(
        "UPDATE drivers SET profile = json_insert(profile, ?, json('{}'))"
        " WHERE name = ? AND json_valid(profile)",
        (f'$."{trip_uuid}"', name),
    )


def unenrol_trip(db: Database, trip_uuid: str, except_for: str | None = None) -> None:
    """Take a trip's share out of the drivers' profiles. A profile with nothing left goes."""
    db.execute(
        "UPDATE drivers SET profile = json_remove(profile, ?)"
        " WHERE instr(profile, ?) AND name IS NOT ? AND json_valid(profile)",
        (f'$."{trip_uuid}"', trip_uuid, except_for),
    )
    drop_empty_profiles(db)


def drop_empty_profiles(db: Database) -> None:
    db.execute("DELETE FROM drivers WHERE profile = '{}'")


def name_vehicle(db: Database, box_id: str, name: str | None) -> None:
    with transaction(db):
        name = None if name is None else vehicle_spelling(db, checked_name(name))
        rows.add_box(db, box_id)
        with history.editing(db, "boxes", box_id):
            tables(db).table("boxes").update(box_id, {"vehicle": name})


def vehicle_spelling(db: Database, name: str) -> str:
    """As it is stored already, if that differs only in spacing."""
    stored = vehicle_by_box(db).values()
    return min((each for each in stored if single_spaced(each) == name), default=name)


def driver_profiles(db: Database) -> dict[str, str]:
    return dict(db.execute("SELECT name, profile FROM drivers ORDER BY name").fetchall())


def save_driver(db: Database, name: str, profile: str) -> None:
    """`profile` is a JSON object keyed by trip UUID, so that a deleted trip can be taken out."""
    with transaction(db):
        name = name if name in driver_names(db) else checked_name(name)
        tables(db).table("drivers").upsert({"name": name, "profile": profile}, pk="name")


def saved_calibration(db: Database, box_id: str) -> str | None:
    """As `Calibration.to_text` wrote it."""
    text: str | None = scalar(db, "SELECT calibration FROM boxes WHERE id = ?", (box_id,))
    return text


def saved_mount(db: Database, box_id: str) -> SavedMount | None:
    """None also if it is damaged: the mount is then learnt afresh."""
    chip = scalar(db, "SELECT calibration_chip FROM boxes WHERE id = ?", (box_id,))
    try:
        return SavedMount(Calibration.from_text(saved_calibration(db, box_id) or ""), chip)
    except EdgeError:
        return None


def save_calibration(db: Database, box_id: str, text: str | None, chip: str | None = None) -> None:
    with transaction(db):
        rows.add_box(db, box_id)
        sql = "UPDATE boxes SET calibration = ?, calibration_chip = ? WHERE id = ?"
        db.execute(sql, (text, chip, box_id))
