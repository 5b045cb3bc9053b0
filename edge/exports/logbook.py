"""The logbook, the daily hours and the stops as CSV for a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence

from edge.core.text import as_text
from edge.logbook.book import Entry
from edge.logbook.hours import Day
from edge.logbook.stops import PlaceTotal, Stop

Cell = str | float | None
_HOURS = ("driving_h", "night_h", "standing_h")


def logbook_csv(book: Iterable[Entry], unit: str) -> bytes:
    heads = ["date", "start", "end", "from", "to", "purpose", "note", "driver"]
    heads += [f"{name}_{unit}" for name in ("distance", "odometer_start", "odometer_end")]
    heads += ["vehicle", "kind", "edited", *_HOURS, "trip_uuid", "time_zone"]
    return _csv(heads, map(_logbook_cells, book))


def hours_csv(days: Iterable[Day]) -> bytes:
    return _csv(["date", "driver", "vehicle", *_HOURS], map(_day_cells, days))


def stops_csv(stops: Iterable[Stop]) -> bytes:
    heads = ["vehicle", "place", "arrived", "left", "length_min", "in_period_min", "remark"]
    heads += ["driver", "lat_deg", "lon_deg", "trip_uuid", "time_zone"]
    return _csv(heads, map(_stop_cells, stops))


def place_totals_csv(totals: Iterable[PlaceTotal]) -> bytes:
    heads = ["vehicle", "place", "stops", "unknown_lengths", "in_period_min"]
    lines = ([t.vehicle, t.place, t.stops, t.unmeasured, _minutes(t.total_s)] for t in totals)
    return _csv(heads, lines)


def _stop_cells(stop: Stop) -> list[Cell]:
    position = [round(angle_deg, 5) for angle_deg in stop.position or ()]
    return [
        *(stop.vehicle, stop.place),
        *(f"{time:%Y-%m-%d %H:%M}" if time else None for time in (stop.arrived, stop.left)),
        *(_minutes(stop.length_s), _minutes(stop.in_period_s), stop.remark, stop.driver),
        *(position or (None, None)),
        stop.trip_uuid,
        str(stop.arrived.tzinfo) if stop.arrived else None,
    ]


def _logbook_cells(entry: Entry) -> list[Cell]:
    trip, dated = entry.trip or {}, entry.start or entry.end
    return [
        f"{dated:%Y-%m-%d}" if dated else None,
        *(f"{time:%H:%M}" if time else None for time in (entry.start, entry.end)),
        *(entry.start_place, entry.end_place, trip.get("purpose"), entry.note, trip.get("driver")),
        *(entry.distance, entry.odometer_start, entry.odometer_end),
        *(entry.vehicle, entry.kind, entry.edited),
        *(_hours(trip.get(name)) for name in ("driving_s", "night_s", "standing_s")),
        trip.get("uuid"),
        str(dated.tzinfo) if dated else None,
    ]


def _day_cells(day: Day) -> list[Cell]:
    hours = map(_hours, (day.driving_s, day.night_s, day.standing_s))
    return [day.day.isoformat(), day.driver, ", ".join(day.vehicles), *hours]


def _minutes(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds / 60, 1)


def _hours(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds / 3600, 2)


def _csv(heads: Sequence[str], lines: Iterable[Sequence[Cell]]) -> bytes:
    """Without the byte order mark, Excel would garble every name that is not ASCII."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(heads)
    writer.writerows([as_text(cell) for cell in line] for line in lines)
    content = text.getvalue()
    return content.encode("ascii" if content.isascii() else "utf-8-sig")
