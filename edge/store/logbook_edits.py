"""What people enter for the logbook: purposes, notes, places, rules, shifts and odometer readings.

Every change goes through `history.editing`, so that an import can merge it.
"""

import uuid
from typing import Any, NamedTuple

from edge.config.driving import DrivingSettings
from edge.core import identity
from edge.core.errors import EdgeError, blaming
from edge.core.geo import distance_m
from edge.core.local_time import WeeklyHours, days_of, days_text, local
from edge.core.text import checked_line, checked_name, name_key
from edge.logbook.odometer import OdometerReading, is_too_fast, reading_text, runs_backwards
from edge.logbook.places import USUAL_RADIUS_M, Place
from edge.logbook.privacy import ALWAYS, BY_RULES
from edge.logbook.rules import PURPOSES, Rule, Shift
from edge.store import amendments, edits, history, logbook, queries, rows, vehicles
from edge.store.deletion import erasing
from edge.store.privacy import require_shown
from edge.store.queries import all_places, all_rules
from edge.store.shifts import all_shifts
from edge.store.sql import Database, Row, tables, transaction

LONGEST_NOTE = 500
_PLACE_DECIMALS = 4  # 10 m: a place must not keep a trip's exact position once that is deleted
_SHORTEST_ID = 6


class Conditions(NamedTuple):
    """The trips that a new rule or shift is for, as typed."""

    days: str | None = None
    hours: str | None = None
    vehicle: str | None = None


def set_purpose(
    db: Database, trip_id: int, purpose: str | None, *, may_uncover: bool = True
) -> None:
    """None leaves it to the rules. Without `may_uncover`, whatever hid the route still does."""
    if purpose is not None:
        _require_purpose(purpose)
    with transaction(db):
        old, still_hidden = queries.find_trip(db, trip_id), None
        if not may_uncover:
            was_hidden = old["user_purpose"] == "private" or old["still_hidden"] == ALWAYS
            still_hidden = ALWAYS if was_hidden else BY_RULES
        _edit_trip(db, trip_id, user_purpose=purpose, still_hidden=still_hidden)


def set_note(db: Database, trip_id: int, note: str | None) -> None:
    note = " ".join((note or "").split())
    _edit_trip(db, trip_id, note=checked_line(note, "note", LONGEST_NOTE) if note else None)


def show_route(db: Database, trip_id: int, is_shown: bool) -> None:
    """Whether the trip's whole route shows, whatever would hide it."""
    _edit_trip(db, trip_id, route_shown=is_shown)


def _edit_trip(db: Database, trip_id: int, **values: Any) -> None:
    with transaction(db):
        db.catch_up()
        old = queries.find_trip(db, trip_id)
        if values.items() <= old.items():
            return
        always = history.PURPOSE if "user_purpose" in values else None
        with history.editing(db, "trips", old["uuid"], always=always):
            rows.revise(db, trip_id, values)
        db.catch_up()
        new = queries.find_trip(db, trip_id)
        for field in ("purpose", "note"):
            amendments.note(db, trip_id, field, old[field], new[field])


def save_place(
    db: Database, name: str, position: tuple[float, float], radius_m: float | None = None
) -> Place:
    """Add a place, or move the one of that name: of several, the nearest."""
    with transaction(db):
        new = Place(new_uuid(), checked_name(name), *position, USUAL_RADIUS_M)
        old = _nearest_named(db, name, position) or new
        lat_deg, lon_deg = _rounded(position)
        place = old._replace(lat_deg=lat_deg, lon_deg=lon_deg, radius_m=radius_m or old.radius_m)
        save(db, "places", place._asdict())
    return place


def place_moved_by(db: Database, name: str, position: tuple[float, float]) -> Place | None:
    """The one that `save_place` would move."""
    old = _nearest_named(db, name, position)
    return old if old and (old.lat_deg, old.lon_deg) != _rounded(position) else None


def _nearest_named(db: Database, name: str, position: tuple[float, float]) -> Place | None:
    def away_m(place: Place) -> float:
        return distance_m(place.lat_deg, place.lon_deg, *position)

    return min(_places_named(db, name), key=away_m, default=None)


def _rounded(position: tuple[float, float]) -> tuple[float, float]:
    return round(position[0], _PLACE_DECIMALS), round(position[1], _PLACE_DECIMALS)


def set_no_secret(db: Database, name: str, no_secret: bool) -> None:
    """Whether other trips show the place, though a private one began or ended there."""
    with transaction(db):
        for place in _places_named(db, _known_place(db, name)):
            save(db, "places", place._replace(no_secret=no_secret)._asdict())


def position_of(trip: Row, end: str) -> tuple[float, float]:
    """Of a trip's "start" or "end", to name a place after."""
    require_shown(trip)
    if trip[f"{end}_lat_deg"] is None:
        raise EdgeError(f"that trip's {end} has no GPS position")
    return trip[f"{end}_lat_deg"], trip[f"{end}_lon_deg"]


def erasable_place(db: Database, name: str) -> str:
    """Its name as stored, if nothing stands against erasing it."""
    name = _known_place(db, name)
    if any(name in rule.places for rule in all_rules(db)):
        raise EdgeError(f"a rule names {name!r}: remove that rule first")
    return name


def erase_place(db: Database, name: str) -> None:
    """All of that name. Like a deleted trip, they leave no trace in the file."""
    name = erasable_place(db, name)
    with erasing(db), transaction(db):
        for place in _places_named(db, name):
            _remove(db, "places", place.uuid)


def erase_one_place(db: Database, place: Place) -> None:
    """Others of its name stay, and the rules that name them."""
    if len(_places_named(db, place.name)) == 1:
        erasable_place(db, place.name)
    with erasing(db), transaction(db):
        _remove(db, "places", place.uuid)


def bring_back(db: Database, table: str, row: Row) -> None:
    """Save a row again as it was before it was removed, if it still fits."""
    with transaction(db):
        if table == "purpose_rules":
            for name in filter(None, (row["place"], row["other_place"])):
                _known_place(db, name)
        save(db, table, row)


def add_rule(db: Database, purpose: str, place_names: list[str], when: Conditions) -> int:
    """Return how many trips it changed. It takes no place, one at either end, or one at each."""
    _require_purpose(purpose)
    if len(place_names) > 2:
        raise EdgeError("a rule takes two places at most: one for each end of a trip")
    with transaction(db):
        names = (_known_place(db, name) for name in place_names)
        place, other_place = next(names, None), next(names, None)
        rule = Rule(new_uuid(), purpose, place, other_place, **_checked(db, when))
        if rule not in [old._replace(uuid=rule.uuid) for old in all_rules(db)]:
            save(db, "purpose_rules", rule._asdict())
        return db.catch_up()


def remove_rule(db: Database, short_id: str) -> int:
    """Return how many trips that changed."""
    with transaction(db):
        _remove(db, "purpose_rules", find(db, "purpose_rules", short_id, "rule")["uuid"])
        return db.catch_up()


def add_shift(db: Database, driver: str, when: Conditions) -> None:
    """It replaces a shift with the very same hours."""
    with transaction(db):
        with blaming("driver"):
            name = edits.known_spelling(db, checked_name(driver))
        shift = Shift(new_uuid(), name, **_checked(db, when))
        weekly = WeeklyHours.parse(shift.days, shift.hours)
        for old in all_shifts(db):
            is_same_time = WeeklyHours.parse(old.days, old.hours) == weekly
            if is_same_time and _boxes_of(db, old) == _boxes_of(db, shift):
                shift = old._replace(driver=name)
        save(db, "shifts", shift._asdict())


def _boxes_of(db: Database, shift: Shift) -> set[str]:
    return set(shift.box_ids.split() if shift.box_ids else queries.vehicle_by_box(db))


def remove_shift(db: Database, short_id: str) -> None:
    _remove(db, "shifts", find(db, "shifts", short_id, "shift")["uuid"])


def add_reading(
    db: Database, vehicle: str | None, utc_s: float | None, reading_m: float, unit: str = "km"
) -> None:
    """The odometer at that time, or now. A second one for the same minute corrects the first.

    `unit` is for messages.
    """
    with transaction(db):
        box_id = box_of(db, vehicle)
        utc_s = amendments.now_utc_s(db) if utc_s is None else utc_s
        for old in logbook.readings(db, box_id):
            if abs(old.utc_s - utc_s) < 60 and not logbook.drove_between(db, old, utc_s):
                correct_reading(db, old.uuid, reading_m, unit)
                return
        rows.add_box(db, box_id)
        save_reading(db, OdometerReading(new_uuid(), box_id, utc_s, reading_m), unit)


def correct_reading(db: Database, short_id: str, reading_m: float, unit: str = "km") -> None:
    with transaction(db):
        old = _reading(db, short_id)
        if reading_text(old.reading_m, unit) != reading_text(reading_m, unit):
            now_s = amendments.now_utc_s(db)
            new = old._replace(reading_m=reading_m, was_m=old.reading_m, edited_utc_s=now_s)
            save_reading(db, new, unit)


def remove_reading(db: Database, short_id: str) -> None:
    """It no longer counts, and the logbook says that it was removed."""
    with transaction(db):
        removed = _reading(db, short_id)._replace(removed_utc_s=amendments.now_utc_s(db))
        save(db, "odometer_readings", removed._asdict())


def _reading(db: Database, short_id: str) -> OdometerReading:
    reading = OdometerReading(**find(db, "odometer_readings", short_id, "reading"))
    if reading.removed_utc_s is not None:
        raise EdgeError("that reading was removed")
    return reading


def save_reading(db: Database, new: OdometerReading, unit: str) -> None:
    """Inside a transaction, which a refusal ends."""
    zone = logbook.zone_now(db, DrivingSettings(), new.box_id)
    for other in logbook.readings(db, new.box_id):
        if other.uuid == new.uuid:
            continue
        when = local(other.utc_s, zone)
        remedy = (
            f"the reading of {reading_text(other.reading_m, unit)} {unit}"
            + (f" on {when.day} {when:%b %Y}" if when else "")
            + ": check this one, or correct or remove that one first"
        )
        if runs_backwards(other, new):
            raise EdgeError(f"the odometer would run backwards beside {remedy}")
        if is_too_fast(other, new):
            raise EdgeError(f"no vehicle goes that far in the time between this and {remedy}")
    save(db, "odometer_readings", new._asdict())
    is_first = logbook.readings(db, new.box_id)[0].uuid == new.uuid
    if is_first and logbook.first_odometer_m(db, new.box_id) < 0:
        raise EdgeError(
            "the trips before that reading are longer, so the odometer would be negative"
        )


def short(row_uuid: str) -> str:
    """The id by which people name a rule, a shift, a reading or a reminder."""
    return row_uuid[:_SHORTEST_ID]


def save(db: Database, table: str, row: Row) -> None:
    with history.editing(db, table, row["uuid"]):
        tables(db).table(table).upsert(row, pk="uuid")


def _remove(db: Database, table: str, row_uuid: str) -> None:
    with history.editing(db, table, row_uuid):
        tables(db).table(table).delete(row_uuid)


def find(db: Database, table: str, short_id: str, noun: str) -> Row:
    found = [row for row in tables(db).table(table).rows if row["uuid"].startswith(short_id)]
    if len(found) != 1 or len(short_id) < _SHORTEST_ID:
        raise EdgeError(f"no {noun} like that is stored: it may have been removed")
    return found[0]


def new_uuid() -> str:
    return str(uuid.uuid4())


def _require_purpose(purpose: str) -> None:
    if purpose not in PURPOSES:
        raise EdgeError(f"a purpose is one of {', '.join(PURPOSES)}, not {purpose[:40]!r}")


def _places_named(db: Database, name: str) -> list[Place]:
    """Imports may bring several, as when each van has its Home."""
    wanted = name_key(checked_name(name))
    return [place for place in all_places(db) if name_key(place.name) == wanted]


def _known_place(db: Database, name: str) -> str:
    if not (found := _places_named(db, name)):
        raise EdgeError(f"no place is named {name!r}")
    return found[0].name


def _checked(db: Database, when: Conditions) -> Row:
    """As the columns of a rule or a shift."""
    days, hours = (when.days or "").strip(), _compact(when.hours)
    with blaming("days"):
        days = days and days_text(days_of(days))
    with blaming("hours"):
        WeeklyHours.parse(hours=hours)
    return {
        "days": days or None,
        "hours": hours,
        "box_ids": " ".join(_box_ids(db, when.vehicle)) if when.vehicle else None,
    }


def _compact(text: str | None) -> str | None:
    """In lower case and without spaces. None if nothing is left."""
    return "".join((text or "").lower().split()) or None


def _box_ids(db: Database, vehicle: str) -> list[str]:
    vehicle = vehicles.known(db, vehicle)
    return [box for box, name in queries.vehicle_by_box(db).items() if vehicle in (box, name)]


def box_of(db: Database, vehicle: str | None) -> str:
    """A box of the vehicle that is named, or of the only one."""
    if vehicle:
        return _box_ids(db, vehicle)[0]
    by_name = {name: box for box, name in queries.vehicle_by_box(db).items()}
    if len(by_name) > 1:
        raise EdgeError(f"say which vehicle it is for: {', '.join(by_name)}")
    return next(iter(by_name.values()), identity.box_id())
