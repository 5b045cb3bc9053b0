"""The logbook's part in a merge. Its rows come through history.py, and this follows them up."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from edge.store import places, purposes, rows, shifts
from edge.store.sql import Database, scalar


@contextmanager
def of_settings(db: Database, source: Database) -> Iterator[None]:
    """Wraps the merging of places, rules and shifts.

    A rule or a shift stays with the vehicles of the database in which it was made, or one van's
    schedule would name the drivers of all.
    """
    before = purposes.all_rules(db), places.all_places(db)
    yield
    its_boxes = scalar(
        source, "SELECT group_concat(id, ' ') FROM (SELECT id FROM boxes ORDER BY 1)"
    )
    for table in ("purpose_rules", "shifts"):
        db.executemany(
            f"UPDATE {table} SET box_ids = ?1 WHERE uuid = ?2"
            " AND NOT EXISTS (SELECT 1 FROM edit_history WHERE made_here AND item = ?2)",
            source.execute(f"SELECT coalesce(box_ids, ?), uuid FROM {table}", [its_boxes]),
        )
    if (purposes.all_rules(db), places.all_places(db)) != before:
        purposes.apply_rules(db)


@contextmanager
def of_trips(db: Database, uuids: Sequence[str]) -> Iterator[None]:
    """Wraps the merging of these trips. Those that it adds or changes meet our rules and shifts."""
    before = rows.select_trips(db, "uuid, revision", uuids)
    revisions = {trip["uuid"]: trip["revision"] for trip in before}
    yield
    after = rows.select_trips(db, "uuid, revision", uuids)
    if changed := [
        trip["uuid"] for trip in after if trip["revision"] != revisions.get(trip["uuid"])
    ]:
        purposes.apply_rules(db, changed)
        shifts.apply_schedule(db, changed)
