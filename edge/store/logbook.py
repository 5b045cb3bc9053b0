"""Loading what the logbook, the odometer and the hours at the wheel are worked out from."""

import json
from collections.abc import Iterator
from math import inf

from edge.config.driving import DrivingSettings
from edge.core import identity
from edge.core.local_time import Zone, local, midnight_utc_s, zone_name, zone_named
from edge.core.results import Stint
from edge.core.units import DAY_S
from edge.logbook import book, hours, odometer
from edge.logbook.book import Entry
from edge.logbook.driver_names import KNOWN_DRIVER_SQL, guessed_driver, known_driver
from edge.logbook.hours import Day, Period
from edge.logbook.journey_lines import by_journey
from edge.logbook.odometer import OdometerReading, Step
from edge.logbook.privacy import OPEN_STATES
from edge.store import amendments, journeys, queries
from edge.store.queries import TRIPS, VEHICLE, ZONE, TripFilter
from edge.store.sql import Database, Row, scalar, select

_MARGIN_S = 2 * DAY_S  # any time zone, and a trip that began the day before
# An open trip's figure lags behind its distance.
_CAR_ODOMETER = f"iif(state IN {OPEN_STATES}, NULL, car_odometer_m)"
# An edit reads past the privacy filter, and must not store the move that this hides.
_JUMP = "iif(moved_unrecorded AND (route_hidden OR NOT start_hidden), start_jump_m, 0)"
# As `odometer.steps_of_trip` takes them.
_OF_A_STEP = f"trips.id, sort_utc_s, distance_m, {_JUMP}, came_carried, {_CAR_ODOMETER}"
_OF_A_LINE = (
    *("trips.id", "uuid", "previous_trip_id", "start_utc_s", "start_s", "duration_s"),
    *("start_lat_deg", "start_lon_deg", "start_address", "start_hidden", "route_hidden"),
    *("end_lat_deg", "end_lon_deg", "end_address", "end_hidden", "moved_unrecorded"),
    *("came_carried", "carried", "joined_to", "splits", "later_purposes", "purpose"),
    *("user_purpose", "note", "driver", "user_driver", "driver_status"),
    *("driving_s", "night_s", "standing_s", f"{ZONE} AS zone"),
)


def entries(db: Database, settings: DrivingSettings, period: Period, unit: str) -> Iterator[Entry]:
    """The logbook's lines: by vehicle, and then oldest first. No trip's `driver` is a guess.

    They come one by one, as years of trips would not fit in a box's memory.
    """
    wanted = {
        vehicle: box_id
        for box_id, vehicle in queries.vehicle_by_box(db).items()
        if period.vehicle in (None, box_id, vehicle)
    }
    for vehicle, box_id in sorted(wanted.items()):
        steps = _with_trips(db, _all_steps(db, box_id), period)
        zone = zone_now(db, settings, vehicle)
        yield from by_journey(
            book.entries(vehicle, steps, period, settings=settings, zone=zone, unit=unit)
        )


def _with_trips(
    db: Database, steps: list[Step], period: Period
) -> Iterator[tuple[Step, Row | None]]:
    """The steps that may be in the period, each with its trip."""
    condition, values = _roughly(period).where("sort_utc_s", KNOWN_DRIVER_SQL)
    near = db.execute(f"SELECT trips.id FROM {TRIPS} WHERE {condition}", values)
    ids, marks = {trip_id for (trip_id,) in near}, amendments.by_trip(db)
    steps = [step for step in steps if step.trip_id is None or step.trip_id in ids]
    sql = (
        f"SELECT {', '.join(_OF_A_LINE)} FROM {TRIPS}"
        " WHERE trips.id IN (SELECT value FROM json_each(?))"
    )
    for numbers in queries.in_batches(range(len(steps))):
        batch = [steps[number] for number in numbers]
        trips = select(db, sql, [json.dumps([step.trip_id for step in batch])])
        queries.name_ends(db, trips)
        journeys.add_cuts(db, trips)
        for trip in trips:
            trip["amendments"] = marks.get(trip["id"], ())
            trip |= {"driver": known_driver(trip), "guessed_driver": guessed_driver(trip)}
        by_id = {trip["id"]: trip for trip in trips}
        yield from ((step, by_id.get(step.trip_id)) for step in batch)


def readings(
    db: Database, box_id: str | None = None, *, with_removed: bool = False
) -> list[OdometerReading]:
    """Oldest first: all of them, or those of this box's vehicle."""
    vehicle = f"(SELECT {VEHICLE} FROM boxes WHERE id = {{}})"
    sql = (
        f"SELECT {', '.join(OdometerReading._fields)} FROM odometer_readings WHERE ?1 IS NULL"
        f" OR {vehicle.format('box_id')} = {vehicle.format('?1')} ORDER BY utc_s"
    )
    found = (OdometerReading(*row) for row in db.execute(sql, [box_id]))
    return [reading for reading in found if with_removed or reading.removed_utc_s is None]


def first_odometer_m(db: Database, box_id: str) -> float:
    """As counted back from the first reading of this box's vehicle."""
    return _all_steps(db, box_id)[0].start_m or 0.0


def last_odometer_m(db: Database, box_id: str) -> float | None:
    """Where the logbook of this box's vehicle ends. Pages ask often, so few trips are read.

    Each of the car's figures starts the count afresh. So only those trips matter that lie between
    the figures on either side of an owner's reading, and those from the last figure on. Where the
    car gives none, the owner's last reading starts it afresh.
    """
    box_ids, read = _boxes_of_its_vehicle(db, box_id), readings(db, box_id)
    spans = [_car_figures_around(db, box_ids, inf)]
    if spans[0][0] > -inf:
        spans += {_car_figures_around(db, box_ids, reading.utc_s) for reading in read}
    elif read := read[-1:]:
        spans = [(read[0].utc_s, inf)]
    else:
        return None
    return odometer.counted(_driven(db, box_ids, spans), read)[-1].end_m


def driven_since_m(db: Database, box_id: str, utc_s: float) -> float:
    """By this box's vehicle, on trips that began later, and with the box off before each."""
    steps = _driven(db, _boxes_of_its_vehicle(db, box_id), [(utc_s, inf)])
    return sum(step.distance_m or 0.0 for step in steps if step.utc_s > utc_s)


def _all_steps(db: Database, box_id: str) -> list[Step]:
    """The whole history of this box's vehicle, oldest first."""
    driven = _driven(db, _boxes_of_its_vehicle(db, box_id), [(-inf, inf)])
    return odometer.counted(driven, readings(db, box_id, with_removed=True))


def _driven(db: Database, box_ids: list[str], spans: list[tuple[float, float]]) -> list[Step]:
    """Of the trips that began in these spans of time, oldest first."""
    sql = f"SELECT {_OF_A_STEP} FROM trips WHERE box_id = ? AND sort_utc_s BETWEEN ? AND ?"
    trips = {trip for box in box_ids for span in spans for trip in db.execute(sql, [box, *span])}
    in_order = sorted(trips, key=lambda trip: (trip[1], trip[0]))
    return [step for trip in in_order for step in odometer.steps_of_trip(*trip)]


def _boxes_of_its_vehicle(db: Database, box_id: str) -> list[str]:
    vehicle_of = queries.vehicle_by_box(db)
    return [other for other, name in vehicle_of.items() if name == vehicle_of.get(box_id)]


def _car_figures_around(db: Database, box_ids: list[str], utc_s: float) -> tuple[float, float]:
    """When the nearest trips with one began, up to this time and after it. Infinite for none."""
    sql = f"SELECT sort_utc_s FROM trips WHERE box_id = ? AND {_CAR_ODOMETER} NOTNULL AND"
    before, after = (
        [at_s for box in box_ids for (at_s,) in db.execute(f"{sql} {side} LIMIT 1", [box, utc_s])]
        for side in ("sort_utc_s <= ? ORDER BY 1 DESC", "sort_utc_s > ? ORDER BY 1")
    )
    return max(before, default=-inf), min(after, default=inf)


def drove_between(db: Database, reading: OdometerReading, utc_s: float) -> bool:
    sql = "SELECT 1 FROM trips WHERE box_id = ? AND sort_utc_s BETWEEN ? AND ?"
    return bool(scalar(db, sql, [reading.box_id, *sorted((reading.utc_s, utc_s))]))


def zone_names(db: Database, settings: DrivingSettings) -> dict[str, str]:
    """Each box's zone now: as set, else as on its newest trip, else this computer's."""
    sql = f"SELECT id, coalesce(?, {queries.BOX_ZONE}) FROM boxes"
    found = db.execute(sql, [settings.time_zone]).fetchall()
    found = found or [(identity.box_id(), settings.time_zone)]
    return {box_id: zone_name(zone_named(name)) for box_id, name in found}


def zone_now(db: Database, settings: DrivingSettings, vehicle: str | None = None) -> Zone:
    """For a time that belongs to no trip. `vehicle` is a name or a box's id; None is the first."""
    sql = (
        f"SELECT {queries.BOX_ZONE} AS zone FROM boxes"
        " WHERE (?1 ISNULL OR ?1 IN (id, vehicle)) AND zone NOTNULL ORDER BY vehicle, id"
    )
    return zone_named(settings.time_zone or scalar(db, sql, [vehicle]))


def hours_by_day(db: Database, settings: DrivingSettings, period: Period) -> list[Day]:
    """Oldest first. Trips without a date are left out."""
    condition, values = _roughly(period).where("sort_utc_s", KNOWN_DRIVER_SQL)
    sql = (
        f"SELECT {KNOWN_DRIVER_SQL} AS driver, {VEHICLE} AS vehicle, start_utc_s, duration_s,"
        f" night_s, {ZONE} AS zone, coalesce(driving_s, duration_s) AS driving_s,"
        f" standing_s, waited_s FROM {TRIPS} WHERE {condition} AND start_utc_s NOTNULL"
    )
    return hours.by_day(select(db, sql, values), settings, period)


def driven_that_day_s(db: Database, settings: DrivingSettings, trip: Row) -> float | None:
    """By the trip's known driver, or else in its vehicle, on the day on which it began."""
    if not (start := local(trip["start_utc_s"], hours.zone_of(trip, settings))):
        return None
    driver = known_driver(trip)
    vehicle = None if driver else trip["vehicle"]
    days = hours_by_day(db, settings, Period(start.date(), start.date(), driver, vehicle))
    return sum(day.driving_s for day in days)


def stint_before(
    db: Database, settings: DrivingSettings, box_id: str, utc_s: float = 9e99
) -> Stint | None:
    """The box's last trips before `utc_s`, back to the last stop as long as a break."""
    sql = (
        "SELECT start_utc_s + carried_s, duration_s - carried_s FROM trips"
        " WHERE box_id = ? AND start_utc_s NOTNULL"
        " AND sort_utc_s < ? ORDER BY sort_utc_s DESC"
    )
    return hours.last_stint(db.execute(sql, (box_id, utc_s)), 60 * settings.hours.break_min)


def _roughly(period: Period) -> TripFilter:
    """Lets through every trip that may touch these days."""
    since_s = midnight_utc_s(period.first, None) - _MARGIN_S if period.first else None
    until_s = midnight_utc_s(period.last, None) + _MARGIN_S if period.last else None
    return TripFilter(since_s, until_s, period.driver, period.vehicle)
