"""What each broker has accepted. Whatever has a higher revision than that is waiting."""

from collections.abc import Iterable

from edge.store.sql import Database, transaction

_WAITING = (
    "SELECT id FROM {} WHERE revision >"
    " coalesce((SELECT revision FROM uploads WHERE item = uuid AND broker = ?), 0)"
)


def waiting_trips(db: Database, broker: str) -> list[int]:
    """Ids, oldest first. A trip that is under way waits until the vehicle stands."""
    sql = _WAITING.format("trips") + " AND state != 'moving' ORDER BY id"
    return [trip_id for (trip_id,) in db.execute(sql, (broker,))]


def waiting_impacts(db: Database, broker: str) -> list[int]:
    sql = _WAITING.format("impacts") + " ORDER BY id"
    return [impact_id for (impact_id,) in db.execute(sql, (broker,))]


def mark_accepted(db: Database, broker: str, items: Iterable[tuple[str, int]]) -> None:
    """Record pairs of an item, which for a trip or an impact is its UUID, and the revision sent."""
    with transaction(db):
        db.executemany(
            "INSERT INTO uploads VALUES (?1, ?2, ?3)"
            " ON CONFLICT DO UPDATE SET revision = max(revision, ?3)",
            [(broker, item, revision) for item, revision in items],
        )
