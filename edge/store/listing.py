"""Choosing and ordering trips for the dashboard's lists."""

from typing import Any

from edge.core.results import SCORE_PARTS
from edge.store.queries import SELECT_IMPACTS, SELECT_TRIPS, TRIPS, VEHICLE, TripFilter
from edge.store.sql import Database, Row, first_row, scalar, select

# Conditions on a trip, by the name that a list is narrowed with.
_ONLY = {
    None: "1",
    "beeps": "alert_count > 0",
    "aggressive": "style = 'aggressive'",
    "inattentive": "style = 'inattentive'",
    "impacts": "impact_count > 0",
    "unplugged": "unplugged",
    "no-driver": "driver ISNULL",
    "undated": "start_utc_s ISNULL",
    "flagged": "(impact_count OR unplugged OR alert_count)",
}
_ORDERS = {
    "newest": "sort_utc_s DESC",
    "lowest": "crash ISNULL, score NULLS LAST",  # a crash withholds the score
    **{part: f"score_{part} NULLS LAST" for part in SCORE_PARTS},  # the lowest first
    "highest": "score DESC",
    "gravest": "crash ISNULL, impact_count > 0 DESC, unplugged DESC, score NULLS LAST",
}


def where(which: TripFilter, only: str | None = None) -> tuple[str, list[Any]]:
    """`which.where()`, but fast: `sort_utc_s` has an index, and is the start of a dated trip."""
    condition, values = which.where(time_column="sort_utc_s")
    if which.since_utc_s is not None or which.until_utc_s is not None:
        condition += " AND start_utc_s NOTNULL"
    return f"{condition} AND {_ONLY[only]}", values


def size(db: Database, which: TripFilter, only: str | None = None) -> Row:
    """How many `trips` there are, their `distance_m`, and the `first_utc_s` of any."""
    condition, values = where(which, only)
    sums = "count(*) AS trips, sum(distance_m) AS distance_m, min(start_utc_s) AS first_utc_s"
    (row,) = select(db, f"SELECT {sums} FROM {TRIPS} WHERE {condition}", values)
    return row


def undated(db: Database, which: TripFilter, only: str | None = None) -> int:
    """How many trips the filter's dates leave out only because they have no date."""
    if which.since_utc_s is None and which.until_utc_s is None:
        return 0
    condition, values = where(which._replace(since_utc_s=None, until_utc_s=None), only)
    sql = f"SELECT count(*) FROM {TRIPS} WHERE start_utc_s ISNULL AND {condition}"
    return int(scalar(db, sql, values))


def incidents(db: Database, which: TripFilter) -> list[Row]:
    """The trips' events and style beeps, each with its trip's start and driver.

    `into_trip_s` counts from that start. A beep has no position, peak or severity.
    """
    condition, values = where(which)
    shared = (
        "trip_id, start_utc_s AS trip_utc_s, time_s, time_s - start_s AS into_trip_s, driver,"
        f" {VEHICLE} AS vehicle, user_driver, driver_status, kind, reason, reason_parts, road_name,"
        " start_lat_deg, start_lon_deg, start_address"
    )
    of_trips = f"JOIN {TRIPS} WHERE trips.id = trip_id AND {condition}"
    return select(
        db,
        f"SELECT {shared}, peak_g, events.duration_s, severity, lat_deg, lon_deg, address"
        f" FROM events {of_trips}"
        f" UNION ALL SELECT {shared}, NULL, NULL, NULL, NULL, NULL, NULL FROM alerts {of_trips}"
        " AND kind IN ('aggressive', 'inattentive')",
        values * 2,
    )


def impact(db: Database, impact_id: int) -> Row | None:
    """With its `vehicle` and `zone`, and `has_trip` if its trip is in the database."""
    sql = (
        "SELECT *, EXISTS (SELECT 1 FROM trips WHERE trips.uuid = trip_uuid) AS has_trip"
        f" FROM ({SELECT_IMPACTS}) WHERE id = ?"
    )
    return first_row(db, sql, [str(impact_id)])


def has_trip(db: Database, trip_id: int) -> bool:
    return bool(scalar(db, "SELECT 1 FROM trips WHERE id = ?", [str(trip_id)]))


def trips(
    db: Database, which: TripFilter, only: str | None, order: str, limit: int, offset: int = 0
) -> list[Row]:
    condition, values = where(which, only)
    return select(
        db,
        f"{SELECT_TRIPS} WHERE {condition}"
        f" ORDER BY {_ORDERS[order]}, trips.id DESC LIMIT ? OFFSET ?",
        [*values, limit, offset],
    )


def shared_vehicle_names(db: Database) -> list[str]:
    """Names that several boxes bear. Their trips count as one vehicle's."""
    sql = "SELECT vehicle FROM boxes WHERE vehicle NOTNULL GROUP BY 1 HAVING count(*) > 1"
    return [name for (name,) in db.execute(sql)]
