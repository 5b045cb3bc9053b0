"""Teaches a box its drivers from the trips it has stored."""

from collections.abc import Sequence

from edge.behaviour.habits import LEAST_SECONDS, read_profile, signature_of
from edge.errors import EdgeError
from edge.names import checked_name
from edge.store import edits, profiles, queries
from edge.store.database import Database, Row, transaction


def enrol(db: Database, name: str, trips: Sequence[Row]) -> int:
    """Add the trips to the driver's profile and name them. Gives how many it now holds.

    With no trips, take all that already bear this name, and skip the short ones.
    """
    name = edits.known_spelling(db, checked_name(name))
    for trip in trips:
        if not _is_long_enough(db, trip):
            raise EdgeError(
                f"trip {trip['id']} is too short to learn from: it needs {LEAST_SECONDS // 60} "
                "minutes with GPS below 60 km/h, or as many above"
            )
    if not trips:
        named = queries.list_trips(db, queries.TripFilter(driver=name))
        trips = [trip for trip in named if trip["user_driver"]]
        if not any(_is_long_enough(db, trip) for trip in trips):
            raise EdgeError(f"name the trips that {name!r} drove; `edge trips` lists them")
    with transaction(db):
        if not _trips_in_profile(db, name):  # a damaged one is hereby replaced
            edits.save_driver(db, name, "{}")
        for trip in trips:
            edits.set_driver(db, trip["id"], name)
    profiles.learn(db)
    return _trips_in_profile(db, name)


def _is_long_enough(db: Database, trip: Row) -> bool:
    return bool(signature_of(queries.seconds(db, trip["id"])))


def _trips_in_profile(db: Database, name: str) -> int:
    try:
        return len(read_profile(edits.driver_profiles(db)[name]))
    except (KeyError, ValueError):
        return 0
