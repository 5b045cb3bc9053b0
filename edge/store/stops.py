"""Loading the trips between which a period's stops lie."""

import heapq
from collections.abc import Iterator
from math import inf

from edge.config.driving import DrivingSettings
from edge.core.local_time import midnight_utc_s
from edge.core.units import DAY_S
from edge.logbook.driver_names import KNOWN_DRIVER_SQL
from edge.logbook.hours import Period
from edge.logbook.places import Places
from edge.logbook.stops import Stop, stops_of
from edge.store import journeys, queries
from edge.store.queries import TRIPS, ZONE
from edge.store.sql import Database, Row, scalar

_MARGIN_S = 2 * DAY_S  # any time zone
_TRIPS_IN_A_BATCH = 500  # years of them would not fit in a box's memory
_COLUMNS = (
    *("trips.id", "uuid", "state", "previous_trip_id", "sort_utc_s", "start_utc_s", "start_s"),
    *("duration_s", "start_lat_deg", "start_lon_deg", "start_estimated", "moved_unrecorded"),
    *("end_lat_deg", "end_lon_deg", "end_address", "came_carried", "carried"),
    *("joined_to", "splits", "later_purposes", f"{KNOWN_DRIVER_SQL} AS driver", f"{ZONE} AS zone"),
)


def in_period(db: Database, settings: DrivingSettings, period: Period) -> Iterator[Stop]:
    """By vehicle, and then oldest first."""
    places, vehicle_of = Places(queries.all_places(db)), queries.vehicle_by_box(db)
    wanted = {name for box_id, name in vehicle_of.items() if period.vehicle in (None, box_id, name)}
    for vehicle in sorted(wanted):
        box_ids = [box_id for box_id, name in vehicle_of.items() if name == vehicle]
        each_box = (_trips_around(db, box_id, period) for box_id in box_ids)
        trips = heapq.merge(*each_box, key=_order)
        yield from stops_of(vehicle, trips, places, period, settings)


def _order(trip: Row) -> tuple[float, bool, int]:
    """One without a date has the time of the trip before it, and may reach a home sooner."""
    return trip["sort_utc_s"], trip["start_utc_s"] is None, trip["id"]


def _trips_around(db: Database, box_id: str, period: Period) -> Iterator[Row]:
    """In `_order`, with the one before the period and the one after it, however far off."""
    since_s, until_s = -inf, inf
    nearest = "SELECT {}(sort_utc_s) FROM trips WHERE box_id = ? AND sort_utc_s {} ?"
    if period.first:
        edge_s = midnight_utc_s(period.first, None) - _MARGIN_S
        since_s = scalar(db, nearest.format("max", "<"), [box_id, edge_s]) or -inf
    if period.last:
        edge_s = midnight_utc_s(period.last, None) + _MARGIN_S
        until_s = scalar(db, nearest.format("min", ">"), [box_id, edge_s]) or inf
    sql = (
        f"SELECT {', '.join(_COLUMNS)} FROM {TRIPS} WHERE box_id = ? AND sort_utc_s BETWEEN ? AND ?"
        " ORDER BY sort_utc_s, start_utc_s ISNULL, trips.id"
    )
    found = db.execute(sql, [box_id, since_s, until_s])
    names = [name for name, *_ in found.description]
    while batch := found.fetchmany(_TRIPS_IN_A_BATCH):
        trips = [dict(zip(names, values, strict=True)) for values in batch]
        journeys.add_cuts(db, trips)
        yield from trips
