"""What the owner sets up for the logbook: the odometer, places, rules and the drivers' schedule."""

from collections.abc import Callable

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.core.errors import EdgeError, blaming
from edge.core.geo import distance_m
from edge.core.local_time import local, parse_utc_s, zone_named
from edge.core.units import M_PER_DISTANCE_UNIT
from edge.logbook.odometer import OdometerReading, parse_distance_m, reading_text
from edge.logbook.places import Place, parse_position, parse_radius_m
from edge.logbook.rules import Rule, when_text
from edge.store import logbook, logbook_edits, queries, shifts
from edge.store.database import Database, transaction
from edge.web import roles
from edge.web.pages import context, undo
from edge.web.pages.logbook import distance_unit, typed_unit
from edge.web.wording import vehicle_titles

pages = Blueprint("logbook_setup", __name__)


@pages.get("/settings/logbook")
def index(problem: EdgeError | None = None, sent: str | None = None) -> str:
    """`sent` is the section whose form was refused."""
    unit = typed_unit() if "unit" in request.form else distance_unit()
    with context.read_database() as db:
        zones = logbook.zone_names(db, context.config().driving)
        vehicle_of = vehicle_titles(queries.boxes(db))
        readings = [
            {
                "uuid": reading.uuid,
                "when": local(reading.utc_s, zone_named(zones.get(reading.box_id))),
                "zone": zones.get(reading.box_id, ""),
                "vehicle": vehicle_of.get(reading.box_id, reading.box_id),
                "value": reading_text(reading.reading_m, unit),
            }
            for reading in logbook.readings(db)
        ]
        return render_template(
            "logbook_setup.html",
            problem=problem,
            sent=sent,
            unit=unit,
            readings=readings,
            zone_names=" or ".join(sorted(set(zones.values()))),
            places=queries.all_places(db),
            rules=[(rule, when_text(rule, vehicle_of, zones)) for rule in queries.all_rules(db)],
            shifts=[
                (shift, when_text(shift, vehicle_of, zones)) for shift in shifts.all_shifts(db)
            ],
            **context.filter_choices(db),
        )


_SECTION = "/settings/logbook/<any(odometer, places, rules, schedule):section>"


@pages.get(_SECTION)
@pages.get("/settings/logbook/trip-ends")
def show_section(section: str = "places") -> ResponseReturnValue:
    """A refused form leaves the browser at this address."""
    return redirect(url_for(".index", _anchor=section))


@pages.post(_SECTION)
@roles.changes_settings
def edit(section: str) -> ResponseReturnValue:
    save, remove = _EDITS[section]

    def removed() -> undo.Removal:
        with context.write_database() as db:
            removal = remove(db, _field("remove"))
        context.note_change(f"Logbook: {section}")

        def bring_back() -> None:
            removal.bring_back()
            context.note_change(f"Logbook: {section}")

        return removal._replace(bring_back=bring_back)

    try:
        if _field("remove"):
            return undo.remove(_field("remove"), url_for(".index", _anchor=section), removed)
        with context.write_database() as db, transaction(db):
            save(db)
    except EdgeError as error:
        return index(error, section), 400
    context.note_change(f"Logbook: {section}")
    return redirect(url_for(".index", saved=1, _anchor=section), 303)


@pages.post("/settings/logbook/trip-ends")
@roles.changes_settings
def edit_places() -> ResponseReturnValue:
    """From a trip's page, which names the place where it began or ended."""
    try:
        with context.write_database() as db:
            trip_id = queries.find_trip(db, _field("trip"))["id"]
            _save_place(db)
    except EdgeError as error:
        return index(error, "places"), 400
    context.note_change("Logbook: places")
    return redirect(url_for("trips.show", trip_id=trip_id), 303)


def _save_reading(db: Database) -> None:
    unit, vehicle = typed_unit(), _field("vehicle") or None
    with blaming("at"):
        zone = logbook.zone_now(db, context.config().driving, vehicle)
        utc_s = parse_utc_s(_field("at"), zone) if _field("at") else None
    with blaming("reading"):
        reading_m = parse_distance_m(_field("reading"), unit)
        if _field("correct"):
            logbook_edits.correct_reading(db, _field("correct"), reading_m, unit)
        else:
            logbook_edits.add_reading(db, vehicle, utc_s, reading_m, unit)


def _remove_reading(db: Database, uuid: str) -> undo.Removal:
    reading = OdometerReading(**logbook_edits.find(db, "odometer_readings", uuid, "reading"))
    logbook_edits.remove_reading(db, uuid)
    unit = typed_unit()

    def bring_back() -> None:
        with context.write_database() as db, transaction(db):
            logbook_edits.save_reading(db, reading, unit)

    words = f"Removed the reading of {reading_text(reading.reading_m, unit)} {unit}."
    return undo.Removal(words, bring_back)


def _save_place(db: Database) -> None:
    if name := _field("secret") or _field("no_secret"):
        logbook_edits.set_no_secret(db, name, bool(_field("no_secret")))
        return
    unit = typed_unit() if "unit" in request.form else distance_unit()
    if _field("trip"):
        end = "start" if _field("end") == "start" else "end"
        position = logbook_edits.position_of(queries.find_trip(db, _field("trip")), end)
    else:
        with blaming("position"):
            position = parse_position(_field("position"))
    with blaming("radius"):
        radius, radius_unit = _field("radius"), "ft" if unit == "mi" else "m"
        radius_m = parse_radius_m(radius, radius_unit) if radius else None
    with blaming("name"):
        old = logbook_edits.place_moved_by(db, _field("name"), position)
        if old and _field("move") != old.uuid:
            away = distance_m(old.lat_deg, old.lon_deg, *position) / M_PER_DISTANCE_UNIT[unit]
            raise _WouldMove(old, f"{away:,.2f} {unit}")
        logbook_edits.save_place(db, _field("name"), position, radius_m)


class _WouldMove(EdgeError):
    def __init__(self, place: Place, away: str) -> None:
        super().__init__(
            f"the place {place.name} is {away} from here: choose another name, or move it"
        )
        self.place_to_move = place  # the form offers that too


def _remove_place(db: Database, uuid: str) -> undo.Removal:
    row = logbook_edits.find(db, "places", uuid, "place")
    with context.one_deletion_at_a_time:
        logbook_edits.erase_one_place(db, Place(**row))
    return undo.of_row("places", row, f"Removed the place {row['name']}.")


def _save_rule(db: Database) -> None:
    names = list(filter(None, request.form.getlist("place")))
    logbook_edits.add_rule(db, _field("purpose"), names, _when())


def _remove_rule(db: Database, uuid: str) -> undo.Removal:
    row = logbook_edits.find(db, "purpose_rules", uuid, "rule")
    rule = Rule(*(row[name] for name in Rule._fields))
    logbook_edits.remove_rule(db, uuid)
    parts = filter(None, (rule.purpose, rule.where, rule.days, rule.hours))
    return undo.of_row("purpose_rules", row, f"Removed the rule: {', '.join(parts)}.")


def _save_shift(db: Database) -> None:
    logbook_edits.add_shift(db, _field("driver"), _when())
    if _field("past"):
        shifts.apply_schedule(db)


def _remove_shift(db: Database, uuid: str) -> undo.Removal:
    row = logbook_edits.find(db, "shifts", uuid, "shift")
    logbook_edits.remove_shift(db, uuid)
    parts = filter(None, (row["driver"], row["days"], row["hours"]))
    return undo.of_row("shifts", row, f"Removed the shift: {', '.join(parts)}.")


_EDITS: dict[str, tuple[Callable[[Database], None], Callable[[Database, str], undo.Removal]]] = {
    "odometer": (_save_reading, _remove_reading),
    "places": (_save_place, _remove_place),
    "rules": (_save_rule, _remove_rule),
    "schedule": (_save_shift, _remove_shift),
}


def _field(name: str) -> str:
    return request.form.get(name, "").strip()


def _when() -> logbook_edits.Conditions:
    return logbook_edits.Conditions(_field("days"), _field("hours"), _field("vehicle"))
