"""Keeps the drivers' profiles up to date with the trips in them.

Naming a trip's driver only enters the trip in their profile, with an empty signature, since the
trip may still be under way. `learn` then works the signature out from the stored seconds. It does
the same for signatures from the first release, which had no manoeuvres.
"""

from edge.behaviour.habits import Profile, profile_text, read_profile, signature_of
from edge.behaviour.manoeuvres import MANOEUVRES
from edge.store import edits, queries, rows
from edge.store.sql import Database, transaction

MOST_TRIPS = 50  # the newest are kept: people change, and the box reads every profile at each start


def learn(db: Database) -> bool:
    """Return whether there was anything to learn.

    Call it outside a transaction, so that the box's writes do not wait for the reading.
    """
    has_learnt = False
    for name, stored in edits.driver_profiles(db).items():
        if (text := _completed(db, stored)) != stored:
            with transaction(db):
                # If it was edited meanwhile, that edit's own call brings it up to date.
                db.execute(
                    "UPDATE drivers SET profile = ? WHERE name = ? AND profile = ?",
                    (text, name, stored),
                )
                edits.drop_empty_profiles(db)
            has_learnt = True
    return has_learnt


def current(db: Database) -> dict[str, str]:
    """The profiles as `learn` would leave them, for those who only read."""
    return {name: _completed(db, text) for name, text in edits.driver_profiles(db).items()}


def _completed(db: Database, text: str) -> str:
    try:
        stored = read_profile(text)
    except ValueError:
        return text  # the roster warns of it, and enrolling replaces it
    if not any(MANOEUVRES.keys().isdisjoint(signature) for signature in stored.values()):
        return text
    trips = rows.select_trips(db, "id, uuid, sort_utc_s, journal_key", list(stored))
    profile: Profile = {}
    for trip in sorted(trips, key=lambda trip: (trip["sort_utc_s"], trip["id"]), reverse=True):
        signature = stored[trip["uuid"]]
        if MANOEUVRES.keys().isdisjoint(signature) and not trip["journal_key"]:
            signature = signature_of(queries.seconds(db, trip["id"])) or signature
        if signature or trip["journal_key"]:
            profile[trip["uuid"]] = signature
        if len(profile) == MOST_TRIPS:
            break
    return profile_text(profile)
