"""Sums over many trips, for the trends, the comparison and the weekly report."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

from edge.core.results import EVENT_KINDS, SCORE_PARTS, SCORE_VERSION
from edge.logbook.driver_names import KNOWN_DRIVER_SQL
from edge.store import listing
from edge.store.queries import TRIPS, VEHICLE, TripFilter
from edge.store.sql import Database, Row, scalar, select

_IS_JUDGED = "(score NOTNULL OR impact_count) AND distance_m > 0"  # a crash has no score


def _mean(score: str) -> str:
    return f"sum({score} * distance_m) / sum(distance_m) FILTER (WHERE {score} NOTNULL) AS {score}"


def _rate(count: str) -> str:
    """Only over trips that were judged: any other would flatter the driver. They are the same trips
    for every kind, so that the kinds add up to the total."""
    judged = f"FILTER (WHERE {_IS_JUDGED})"
    rate = f"1e5 * sum({count}) {judged} / sum(distance_m) {judged}"
    if count == "overspeed_count":  # with no limit known, none is not a good result
        rate = f"iif(count(score_speed) OR sum({count}), {rate}, NULL)"
    return f"{rate} AS {count.replace('_count', '_per_100_km')}"


_DRIVER = "name_key(driver)"  # two boxes may have spelt one name differently
_DISTANCE = "sum(distance_m) AS distance_m"
_DRIVING = "sum(coalesce(driving_s, duration_s)) AS driving_s"
_MAIN_SUMS = ("count(*) AS trips", _DISTANCE, _DRIVING, _mean("score"), _rate("event_count"))
_OTHER_SCORES = f"sum(score NOTNULL AND score_version <> {SCORE_VERSION}) AS other_scores"
# Each sum costs a step for every trip, so a page asks only for those that it shows.
TREND_SUMS = (*_MAIN_SUMS, _OTHER_SCORES, *(_rate(f"{kind}_count") for kind in EVENT_KINDS))
_COMPARED = (
    "sum(duration_s) AS duration_s, sum(unplugged) AS unplugged, sum(night_s) AS night_s",
    _rate("alert_count"),
)
_COMPARISON_SUMS = (*_MAIN_SUMS, _OTHER_SCORES, *_COMPARED)
_ALL_SUMS = (
    *TREND_SUMS,
    *_COMPARED,
    "sum(standing_s) AS standing_s",
    f"count(*) FILTER (WHERE {_IS_JUDGED}) AS judged_trips",
    "sum(event_count) AS events, sum(alert_count) AS alerts, sum(impact_count) AS impacts",
    *(_mean(f"score_{part}") for part in SCORE_PARTS),
)


def overall(db: Database, which: TripFilter, sums: Sequence[str] = _ALL_SUMS) -> Row:
    (row,) = _sums(db, which, "NULL AS name", "", sums)
    return row


def by_driver(db: Database, which: TripFilter, sums: Sequence[str] = _COMPARISON_SUMS) -> list[Row]:
    """Each row's `name` is a driver, or last of all None for the trips without one."""
    guessed = f"count(driver) - count({KNOWN_DRIVER_SQL}) AS guessed_trips"
    keys = f"{_DRIVER} AS key, min(driver) AS name, {guessed}"
    return _sums(db, which, keys, "GROUP BY key ORDER BY key NULLS LAST", sums)


def by_vehicle(db: Database, which: TripFilter) -> list[Row]:
    keys = f"{VEHICLE} AS key, {VEHICLE} AS name"
    return _sums(db, which, keys, "GROUP BY key ORDER BY lower(name)", _COMPARISON_SUMS)


def by_driver_and_vehicle(db: Database, which: TripFilter) -> list[Row]:
    """The score and its parts, each with the distance behind it, as in `score_speed_distance_m`.

    `driver` and `vehicle` are the keys of `by_driver` and `by_vehicle`.
    """
    sums = [_OTHER_SCORES]
    for score in ("score", *(f"score_{part}" for part in SCORE_PARTS)):
        distance = f"total(distance_m) FILTER (WHERE {score} NOTNULL) AS {score}_distance_m"
        sums += [_mean(score), distance]
    return _sums(db, which, f"{_DRIVER} AS driver, {VEHICLE} AS vehicle", "GROUP BY 1, 2", sums)


def by_period(
    db: Database, which: TripFilter, edges_utc_s: Sequence[float], per_driver: bool = False
) -> dict[str | None, list[Row | None]]:
    """The main figures between each edge and the next, or None where nobody drove.

    The key is the driver's, as in `by_driver`; without `per_driver` there is only None.
    """
    db.create_function("period", 1, lambda utc_s: bisect_right(edges_utc_s, utc_s) - 1)
    which = which._replace(since_utc_s=edges_utc_s[0], until_utc_s=edges_utc_s[-1])
    keys = f"{_DRIVER if per_driver else 'NULL'} AS key, period(start_utc_s) AS period"
    count = len(edges_utc_s) - 1
    periods: dict[str | None, list[Row | None]] = defaultdict(lambda: [None] * count)
    for row in _sums(db, which, keys, "GROUP BY 1, 2", _MAIN_SUMS):
        periods[row["key"]][row["period"]] = row
    return periods


def distance_by_propensity(
    db: Database, which: TripFilter
) -> dict[str, list[tuple[str, float | None]]]:
    """For each named driver, each propensity and the metres of the trips that showed it."""
    distances = defaultdict(list)
    for row in _sums(db, which, f"{_DRIVER} AS key, propensity", "GROUP BY 1, 2", [_DISTANCE]):
        if row["key"] is not None:
            distances[row["key"]].append((row["propensity"], row["distance_m"]))
    return distances


def newest_start_utc_s(db: Database, which: TripFilter) -> float | None:
    condition, values = listing.where(which)
    sql = f"SELECT start_utc_s FROM {TRIPS} WHERE {condition} ORDER BY sort_utc_s DESC LIMIT 1"
    utc_s: float | None = scalar(db, sql, values)
    return utc_s


def _sums(
    db: Database, which: TripFilter, keys: str, grouping: str, sums: Sequence[str]
) -> list[Row]:
    condition, values = listing.where(which)
    columns = ", ".join([keys, *sums])
    return select(db, f"SELECT {columns} FROM {TRIPS} WHERE {condition} {grouping}", values)
