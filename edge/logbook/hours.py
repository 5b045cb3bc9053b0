"""Hours at the wheel: by day, and since the last break."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from edge.config.driving import DrivingSettings
from edge.core.local_time import DAY, WeeklyHours, Zone, local, midnight_utc_s, zone_named
from edge.core.results import Stint
from edge.core.text import name_key
from edge.logbook import TripRow


class Period(NamedTuple):
    """Whole days in each vehicle's own time, and whose trips. None sets no limit."""

    first: date | None = None
    last: date | None = None
    driver: str | None = None
    vehicle: str | None = None

    def holds(self, day: date | None) -> bool:
        if day is None:
            return not (self.first or self.last)
        return (self.first or date.min) <= day <= (self.last or date.max)


class Day(NamedTuple):
    """One driver's local day. Trips without a driver are summed by vehicle."""

    day: date
    driver: str | None
    vehicles: list[str]
    driving_s: float
    night_s: float | None  # None if it is unknown for one of the trips
    standing_s: float | None


def zone_of(trip: TripRow, settings: DrivingSettings) -> Zone:
    """The store gives each trip its `zone`, unless it is too old to have recorded one."""
    return zone_named(trip["zone"] or settings.time_zone)


def by_day(trips: Iterable[TripRow], settings: DrivingSettings, period: Period) -> list[Day]:
    """Oldest first."""
    parts: defaultdict[tuple[date, str, str], list[Day]] = defaultdict(list)
    for trip in trips:
        for part in _split_at_midnight(trip, settings):
            if period.holds(part.day):
                vehicle = "" if part.driver else trip["vehicle"]
                parts[part.day, name_key(part.driver) or "", vehicle].append(part)
    return [_summed(parts[key]) for key in sorted(parts)]


def last_stint(newest_first: Iterable[tuple[float, float]], break_s: float) -> Stint | None:
    """The trips back to the last stop as long as a break. Each is its start and its duration."""
    stint, later_start_utc_s = None, 0.0
    for start_utc_s, duration_s in newest_first:
        if stint is None:
            stint = Stint(duration_s, start_utc_s + duration_s)
        elif later_start_utc_s - (start_utc_s + duration_s) < break_s:
            stint = stint._replace(driven_s=stint.driven_s + duration_s)
        else:
            break
        later_start_utc_s = start_utc_s
    return stint


def _split_at_midnight(trip: TripRow, settings: DrivingSettings) -> Iterator[Day]:
    """Each day takes its share of the trip's time, and of its time in the night's hours."""
    zone, start_s = zone_of(trip, settings), trip["start_utc_s"]
    end_s = start_s + trip["duration_s"]
    start, end = local(start_s, zone), local(end_s, zone)
    if not (start and end):
        return
    hours = {name: trip[name] for name in ("driving_s", "night_s", "standing_s")}
    whole = Day(start.date(), trip["driver"], [trip["vehicle"]], **hours)
    if end.date() == start.date():
        yield whole
        return
    nights = list(
        WeeklyHours.parse(hours=settings.hours.night).spans(start.date(), end.date(), zone)
    )

    def night_between(from_s: float, to_s: float) -> float:
        return sum(max(0, min(to_s, dawn_s) - max(from_s, dusk_s)) for dusk_s, dawn_s in nights)

    day, from_s, all_night_s = start.date(), start_s, night_between(start_s, end_s)
    waited_s = trip["waited_s"] or 0  # before the start, and so on the first day
    while from_s < end_s:
        to_s = min(midnight_utc_s(day + DAY, zone), end_s)
        share = (to_s - from_s) / trip["duration_s"]
        night_share = night_between(from_s, to_s) / all_night_s if all_night_s else share
        part = whole._replace(day=day, driving_s=whole.driving_s * share)
        if whole.night_s:
            part = part._replace(night_s=whole.night_s * night_share)
        if whole.standing_s:
            standing_s = (whole.standing_s - waited_s) * share
            if day == start.date():
                standing_s += waited_s
            part = part._replace(standing_s=standing_s)
        yield part
        day, from_s = day + DAY, to_s


def _summed(parts: list[Day]) -> Day:
    def total(values: list[float | None]) -> float | None:
        return None if None in values else sum(filter(None, values))

    return parts[0]._replace(
        vehicles=sorted({vehicle for part in parts for vehicle in part.vehicles}),
        driving_s=sum(part.driving_s for part in parts),
        night_s=total([part.night_s for part in parts]),
        standing_s=total([part.standing_s for part in parts]),
    )
