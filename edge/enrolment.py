"""Teaches a box its drivers from the trips it has stored."""

import json
from collections.abc import Sequence
from contextlib import suppress

from edge.behaviour.driver import read_profile
from edge.behaviour.habits import LEAST_SECONDS, Signature, signature_of
from edge.errors import EdgeError
from edge.store import edits, queries
from edge.store.database import Database, Row, transaction


def enrol(db: Database, name: str, trips: Sequence[Row]) -> int:
    """Add the trips to the driver's profile and name them. Gives how many it now holds.

    With no trips, take all that the user has already put this name on, and skip the short ones.
    """
    name = edits.known_spelling(db, edits.checked_name(name))
    if trips:
        signatures = [(trip, _required_signature(db, trip)) for trip in trips]
    else:
        named = queries.list_trips(db, queries.TripFilter(driver=name))
        signatures = [(trip, _signature(db, trip)) for trip in named if trip["user_driver"]]
        signatures = [(trip, signature) for trip, signature in signatures if signature]
        if not signatures:
            raise EdgeError(f"name the trips that {name!r} drove; `edge trips` lists them")
    # The reading is done, so the box's own writes wait only for these few rows.
    with transaction(db):
        profile: dict[str, Signature] = {}
        with suppress(KeyError, ValueError):  # new, or damaged and hereby replaced
            profile = read_profile(edits.driver_profiles(db)[name])
        for trip, signature in signatures:
            edits.set_driver(db, trip["id"], name)
            profile[trip["uuid"]] = signature
        edits.save_driver(db, name, json.dumps(profile))
    return len(profile)


def _signature(db: Database, trip: Row) -> Signature:
    return signature_of(queries.seconds(db, trip["id"]))


def _required_signature(db: Database, trip: Row) -> Signature:
    if signature := _signature(db, trip):
        return signature
    raise EdgeError(
        f"trip {trip['id']} is too short to learn from: it needs {LEAST_SECONDS // 60} minutes "
        "with GPS below 60 km/h, or as many above"
    )
