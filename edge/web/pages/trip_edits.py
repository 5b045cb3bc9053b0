"""Saves what a form says of a trip, whether it is on the trip's page or in the logbook."""

from edge.logbook.book import shown_note
from edge.store import logbook_edits
from edge.store.database import Row, transaction
from edge.store.edits import set_driver
from edge.store.labels import LABEL_VALUES, set_label
from edge.store.queries import find_trip
from edge.web import roles
from edge.web.pages import context


def hides_note(trip: Row) -> bool:
    """From the driver: a private trip's note may say where it led."""
    return not roles.current().may_edit and shown_note(trip) != trip["note"]


def save_trip_edits(trip_id: int) -> None:
    """All of them, or none."""
    changes = context.changed_fields()
    if "guess" in changes:  # a name that was typed counts for more
        changes["driver"] = changes.get("driver") or changes["guess"]
    labels = {kind: changes[kind] for kind in LABEL_VALUES if kind in changes}
    if labels or "route" in changes:
        roles.require_owner()
    with context.write_database() as db, transaction(db):
        if "driver" in changes:
            set_driver(db, trip_id, changes["driver"] or None)
        if "note" in changes:
            if hides_note(find_trip(db, trip_id)):
                roles.require_owner()
            logbook_edits.set_note(db, trip_id, changes["note"])
        if "purpose" in changes:
            purpose, is_owner = changes["purpose"] or None, roles.current().may_edit
            logbook_edits.set_purpose(db, trip_id, purpose, may_uncover=is_owner)
        if "route" in changes:
            logbook_edits.show_route(db, trip_id, changes["route"] == "shown")
        for kind, value in labels.items():
            set_label(db, trip_id, kind, value or None)
    if changes.get("driver"):
        from edge.store import drivers  # it needs numpy

        with context.write_database() as db:
            drivers.learn(db)
