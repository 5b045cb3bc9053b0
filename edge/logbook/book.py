"""The logbook: a line for each trip, and for each distance that only the odometer knows of."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from edge.config.driving import DrivingSettings
from edge.core.local_time import Zone, local
from edge.core.units import M_PER_DISTANCE_UNIT
from edge.logbook import TripRow
from edge.logbook.hours import Period, zone_of
from edge.logbook.odometer import OdometerReading, Step
from edge.logbook.rules import PURPOSES


class Amendment(NamedTuple):
    field: str  # "purpose", "note", "driver", "date" or "reading"
    utc_s: float
    was: str | None  # None for a late first entry. Empty where the old value is not kept


NO_PURPOSE = "not set"


class Entry(NamedTuple):
    """Distances are in the unit asked for, to two decimals, and so add up as they are printed."""

    kind: str  # as in `odometer.Step`
    vehicle: str
    distance: float | None
    odometer_start: float | None = None
    odometer_end: float | None = None
    start: datetime | None = None  # in the vehicle's own time
    end: datetime | None = None
    start_place: str | None = None
    end_place: str | None = None
    note: str | None = None
    edited: str | None = None
    trip: TripRow | None = None
    next_trip_id: int | None = None  # after a move with the box off


def entries(
    vehicle: str,
    steps: Iterable[tuple[Step, TripRow | None]],
    period: Period,
    *,
    settings: DrivingSettings,
    zone: Zone,
    unit: str,
) -> Iterator[Entry]:
    """One vehicle's lines, oldest first. `zone` holds until a trip brings its own.

    A step comes with its trip, if it has one, and that with its places and `amendments`. A trip
    without a date counts to the day of the trip before it, so that no distance is left out.
    """
    for step, trip in steps:
        if period.driver and step.kind != "trip":
            continue
        zone = zone_of(trip, settings) if trip else zone
        when = local(step.utc_s, zone)
        if not period.holds(when.date() if when else None):
            continue
        entry = _measured(step, vehicle, unit)
        if step.reading:
            yield _of_reading(entry, step.reading, zone, unit)
        elif trip and step.kind == "trip":
            yield _of_trip(entry, trip, zone)
        elif step.car_m is not None:
            yield entry._replace(end=when, note="by the car's odometer")
        elif step.kind == "carried":
            note = "carried with the box off, as the owner says"
            yield entry._replace(end=when, note=note, next_trip_id=step.trip_id)
        else:
            note = "estimated: the straight line from the last trip's end to the next start"
            yield entry._replace(end=when, note=note, next_trip_id=step.trip_id)


class Totals(dict[str, float]):
    """The distance for each purpose, and for each kind of line that is no trip. Together, all."""

    def __init__(self) -> None:
        super().__init__(dict.fromkeys(PURPOSES, 0.0))
        self.lines = 0

    def counting(self, book: Iterable[Entry]) -> Iterator[Entry]:
        """Add up the lines as they pass."""
        for entry in book:
            self.lines += 1
            if entry.distance:
                name = (entry.trip["purpose"] or NO_PURPOSE) if entry.trip else entry.kind
                self[name] = round(self.get(name, 0) + entry.distance, 2)
            yield entry


def _measured(step: Step, vehicle: str, unit: str) -> Entry:
    """With an odometer, the distance is the difference of its rounded figures, and so adds up."""
    unit_m = M_PER_DISTANCE_UNIT[unit]
    distance = None if step.distance_m is None else round(step.distance_m / unit_m, 2)
    if step.start_m is None or step.end_m is None:
        return Entry(step.kind, vehicle, distance)
    start, end = (round(at_m / unit_m, 2) for at_m in (step.start_m, step.end_m))
    if step.distance_m:
        distance = round(end - start, 2)
    return Entry(step.kind, vehicle, distance, start, end)


def _of_trip(entry: Entry, trip: TripRow, zone: Zone) -> Entry:
    start = local(trip["start_utc_s"], zone)
    return entry._replace(
        start=start,
        end=local(trip["start_utc_s"] + trip["duration_s"], zone) if start else None,
        start_place=trip["start_place"]
        or position_text(trip["start_lat_deg"], trip["start_lon_deg"]),
        end_place=trip["end_place"] or position_text(trip["end_lat_deg"], trip["end_lon_deg"]),
        note=shown_note(trip),
        edited="; ".join(dict.fromkeys(_mark_text(mark, zone) for mark in trip["amendments"])),
        trip=trip,
    )


def shown_note(trip: TripRow) -> str | None:
    """A logbook is handed to others, and a private trip's note may say where it led."""
    return None if trip["route_hidden"] or trip["purpose"] == "private" else trip["note"]


def _of_reading(entry: Entry, reading: OdometerReading, zone: Zone, unit: str) -> Entry:
    edited = None
    if reading.was_m is not None and reading.edited_utc_s is not None:
        was = f"{reading.was_m / M_PER_DISTANCE_UNIT[unit]:.1f} {unit}"
        edited = _mark_text(Amendment("reading", reading.edited_utc_s, was), zone)
    if removed := local(reading.removed_utc_s, zone):
        was = f"{reading.reading_m / M_PER_DISTANCE_UNIT[unit]:.1f} {unit}"
        edited = f"reading of {was} removed on {removed:%Y-%m-%d}"
    return entry._replace(end=local(reading.utc_s, zone), note="odometer read", edited=edited)


def _mark_text(mark: Amendment, zone: Zone) -> str:
    if mark.was is None:
        change = "added"
    elif mark.was:
        change = f"changed from {mark.was}"
    else:
        change = "changed"
    when = local(mark.utc_s, zone)
    return f"{mark.field} {change}" + (f" on {when:%Y-%m-%d}" if when else "")


def position_text(lat_deg: float | None, lon_deg: float | None) -> str | None:
    if lat_deg is None or lon_deg is None:
        return None
    north, east = "S" if lat_deg < 0 else "N", "W" if lon_deg < 0 else "E"
    return f"{abs(lat_deg):.4f} {north} {abs(lon_deg):.4f} {east}"
