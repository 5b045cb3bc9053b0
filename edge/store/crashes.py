"""Impacts that a power cut interrupted, or that were only found afterwards.

An impact's row is written at once, but its event waits for the end of the second, or for the
verdict. A crash often takes the power with it, so recovery goes by the row.
"""

from collections.abc import Sequence
from math import nan

from edge.results import KNOCK, Event, ImpactTrace
from edge.store import filing, rows
from edge.store.sql import Database, Row


def add_missing_events(db: Database, trip: Row) -> None:
    """All but the knocks that the box was sure of, since those may have been the box falling."""
    values = ", ".join("'impact'" if name == "kind" else name for name in Event._fields)
    sql = f"SELECT {values} FROM impacts WHERE trip_uuid = ? AND (severity != ? OR NOT sure)"
    events = db.execute(sql, (trip["uuid"], KNOCK)).fetchall()
    if events:
        rows.add_items(db, trip["id"], Event, events)
        rows.count_items(db, trip["id"])


def add_found_later(db: Database, trip: Row, pieces: Sequence[ImpactTrace]) -> None:
    """They belong to no boot, so that a notification does not tell of them as happening now."""
    origin = filing.Origin(trip["box_id"], boot_id=None, recording=None)
    ahead_s = nan if trip["start_utc_s"] is None else trip["start_utc_s"] - trip["start_s"]
    for piece in pieces:
        own = piece._replace(trip_uuid=trip["uuid"], utc_s=piece.event.time_s + ahead_s)
        filing.file_impact(db, origin, [own])


def settle(db: Database, box_id: str) -> None:
    """No more will be learnt, so the last verdict stands."""
    sql = "UPDATE impacts SET sure = 1, revision = revision + 1 WHERE box_id = ? AND NOT sure"
    db.execute(sql, (box_id,))
