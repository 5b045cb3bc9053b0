"""Sums over many trips, for the trends, the comparison and the weekly report."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any

from edge.behaviour.usual_propensity import UsualPropensity, usual_propensity
from edge.results import EVENT_KINDS, SCORE_PARTS
from edge.store.database import Database, Row, scalar, select
from edge.store.queries import TRIPS, VEHICLE, TripFilter
from edge.web.local_time import EARLIEST_UTC_S, LATEST_UTC_S, Zone, local, midnight_utc_s


def _mean(score: str) -> str:
    return f"sum({score} * distance_m) / sum(distance_m) FILTER (WHERE {score} NOTNULL) AS {score}"


def _rate(count: str) -> str:
    """Only over trips on which such an event could be seen: any other would flatter the driver."""
    score = "score_speed" if count == "overspeed_count" else "score"
    judged = f"FILTER (WHERE {score} NOTNULL AND distance_m > 0)"
    name = count.replace("_count", "_per_100_km")
    return f"1e5 * sum({count}) {judged} / sum(distance_m) {judged} AS {name}"


_MAIN_SUMS = (
    "count(*) AS trips, sum(distance_m) AS distance_m",
    _mean("score"),
    _rate("event_count"),
)
_ALL_SUMS = (
    *_MAIN_SUMS,
    "sum(duration_s) AS duration_s, sum(unplugged) AS unplugged",
    "sum(event_count) AS events, sum(alert_count) AS alerts, sum(impact_count) AS impacts",
    *(_mean(f"score_{part}") for part in SCORE_PARTS),
    *(_rate(f"{kind}_count") for kind in (*EVENT_KINDS, "alert")),
)


def overall(db: Database, which: TripFilter) -> Row:
    return _sums(db, which, "NULL AS name", "")[0]


def by_driver(db: Database, which: TripFilter) -> list[Row]:
    """Each row's `name` is a driver, or last of all None for the trips without one."""
    return _sums(db, which, "driver AS name", "GROUP BY 1 ORDER BY name ISNULL, lower(name)")


def by_vehicle(db: Database, which: TripFilter) -> list[Row]:
    return _sums(db, which, f"{VEHICLE} AS name", "GROUP BY 1 ORDER BY lower(name)")


def by_period(
    db: Database, which: TripFilter, edges: Sequence[date], zone: Zone, per_driver: bool = False
) -> dict[str | None, list[Row | None]]:
    """The main figures between each of `edges` and the next, or None where nobody drove.

    The key is the driver; without `per_driver` there is only None.
    """
    edges_utc_s = [midnight_utc_s(edge, zone) for edge in edges]
    db.create_function("period", 1, lambda utc_s: bisect_right(edges_utc_s, utc_s) - 1)
    which = which._replace(since_utc_s=edges_utc_s[0], until_utc_s=edges_utc_s[-1])
    keys = f"{'driver' if per_driver else 'NULL'} AS name, period(start_utc_s) AS period"
    periods: dict[str | None, list[Row | None]] = defaultdict(lambda: [None] * (len(edges) - 1))
    for row in _sums(db, which, keys, "GROUP BY 1, 2", _MAIN_SUMS):
        periods[row["name"]][row["period"]] = row
    return periods


def propensities(db: Database) -> dict[str | None, UsualPropensity]:
    """Each named driver's propensity, over all their trips."""
    sql = "SELECT driver, propensity, sum(distance_m) FROM trips WHERE driver NOTNULL GROUP BY 1, 2"
    distances = defaultdict(list)
    for driver, propensity, distance_m in db.execute(sql):
        distances[driver].append((propensity, distance_m))
    return {driver: usual_propensity(trips) for driver, trips in distances.items()}


def last_day(db: Database, zone: Zone) -> date | None:
    """The newest trip's day. It stands in for today, which an offline box does not know."""
    sql = "SELECT max(sort_utc_s) FROM trips WHERE start_utc_s >= ? AND start_utc_s < ?"
    when = local(scalar(db, sql, (EARLIEST_UTC_S, LATEST_UTC_S)), zone)
    return when.date() if when else None


def indexed_where(which: TripFilter) -> tuple[str, list[Any]]:
    """`which.where()`, on the column that has an index. It is the start, if a trip has a date."""
    condition, values = which.where(time_column="sort_utc_s")
    has_dates = which.since_utc_s is not None or which.until_utc_s is not None
    return condition + " AND start_utc_s NOTNULL" * has_dates, values


def _sums(
    db: Database, which: TripFilter, keys: str, grouping: str, sums: Sequence[str] = _ALL_SUMS
) -> list[Row]:
    condition, values = indexed_where(which)
    columns = ", ".join([keys, *sums])
    return select(db, f"SELECT {columns} FROM {TRIPS} WHERE {condition} {grouping}", values)
