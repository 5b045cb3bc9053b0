"""Reading what the owner's joins and splits rest on: a trip's stops, and the trip before it."""

import json
from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from edge.logbook.book import position_text
from edge.logbook.journey_lines import Cut
from edge.logbook.journeys import Split, splits_of
from edge.logbook.places import Places
from edge.store import queries
from edge.store.sql import Database, Row, first_row, scalar

_SHORTEST_STOP_S = 20
_MOVING_MPS = 1.0


class Interval(NamedTuple):
    """Part of a trip, in seconds since its start."""

    from_s: float
    to_s: float


def trip_before(db: Database, trip: Row) -> Row | None:
    """Of the same box."""
    sql = (
        f"{queries.SELECT_TRIPS} WHERE box_id = ? AND (sort_utc_s, trips.id) < (?, ?)"
        " ORDER BY sort_utc_s DESC, trips.id DESC LIMIT 1"
    )
    return first_row(db, sql, [trip["box_id"], trip["sort_utc_s"], trip["id"]])


def stops(db: Database, trip: Row) -> list[Interval]:
    """Between its start and its end, with the box on or off."""
    pauses = (Interval(last_s, next_s - 1) for last_s, next_s in pairwise(_moving_s(db, trip)))
    return [
        pause
        for pause in pauses
        if pause.to_s - pause.from_s >= _SHORTEST_STOP_S and not _went_on(db, trip, pause)
    ]


def _moving_s(db: Database, trip: Row) -> list[float]:
    sql = "SELECT time_s - ? FROM seconds WHERE trip_id = ? AND speed_mps > ? ORDER BY time_s"
    return [s for (s,) in db.execute(sql, [trip["start_s"], trip["id"], _MOVING_MPS])]


def _went_on(db: Database, trip: Row, pause: Interval) -> bool:
    """In a tunnel no speed is known, and the distance comes afterwards."""
    sql = "SELECT sum(distance_m) FROM seconds WHERE trip_id = ? AND time_s - ? BETWEEN ? AND ?"
    covered_m = scalar(db, sql, [trip["id"], trip["start_s"], pause.from_s + 1, pause.to_s + 1])
    return bool((covered_m or 0) > 2 * _MOVING_MPS * (pause.to_s - pause.from_s))


def carried_intervals(trip: Row) -> list[Interval]:
    start_s = trip["start_s"]
    spans = json.loads(trip["carried"] or "[]")
    return [Interval(from_s - start_s, to_s - start_s) for from_s, to_s, _ in spans]


def position_at(db: Database, trip: Row, split: Split) -> tuple[float | None, float | None]:
    """Unknown if it is hidden, or if the GPS was out for the minute before."""
    minute = Interval(split.after_s - 60, split.after_s + 1)
    return _position_in(db, trip, minute) or (None, None)


def _position_in(db: Database, trip: Row, interval: Interval) -> tuple[float, float] | None:
    """The last one."""
    sql = (
        "SELECT lat_deg, lon_deg FROM seconds WHERE trip_id = ? AND lat_deg NOTNULL"
        " AND time_s BETWEEN ? AND ? ORDER BY time_s DESC LIMIT 1"
    )
    times_s = (trip["start_s"] + after_s for after_s in interval)
    found = db.execute(sql, [trip["id"], *times_s]).fetchone()
    return (found[0], found[1]) if found else None


def add_cuts(db: Database, trips: Sequence[Row]) -> None:
    """Give each trip that is split its `cuts`, for the logbook."""
    places = Places(queries.all_places(db))
    for trip in (trip for trip in trips if trip["splits"]):
        own_stops, whole_m = stops(db, trip), _driven_m(db, trip, trip["duration_s"])
        purposes = json.loads(trip["later_purposes"] or "[]")
        moving_s, trip["cuts"] = _moving_s(db, trip), []
        for split, purpose in zip(splits_of(trip), purposes, strict=False):
            position = position_at(db, trip, split)
            place = places.at(*position)
            begun_s = [stop.from_s for stop in own_stops if stop.from_s <= split.after_s]
            share = _driven_m(db, trip, split.after_s) / (whole_m or 1)
            name = place.name if place else position_text(*position)
            moving_share = bisect(moving_s, split.after_s) / (len(moving_s) or 1)
            arrived_s = max(begun_s, default=split.after_s)
            # Only while it stood: a position on the way in would give a hidden stop away.
            stood_at = _position_in(db, trip, Interval(arrived_s + 1, split.after_s))
            trip["cuts"].append(Cut(split, arrived_s, share, moving_share, name, purpose, stood_at))


def _driven_m(db: Database, trip: Row, until_s: float) -> float:
    sql = (
        "SELECT total(distance_m) FROM seconds WHERE trip_id = ?1"
        " AND time_s - ?2 > ?3 AND time_s - ?2 <= min(?4, ?5)"
    )

    def covered_m(interval: Interval) -> float:
        return float(scalar(db, sql, [trip["id"], trip["start_s"], *interval, until_s]))

    return covered_m(Interval(0, until_s)) - sum(map(covered_m, carried_intervals(trip)))
