"""Making room when space runs low: the oldest raw samples go, and nothing else."""

import shutil

from edge.config.storage import StorageSettings
from edge.store.sql import PAGE_BYTES, Database, scalar, transaction

_ROWS_AT_ONCE = 8  # erased pages pass through the log, which needs room too


def shortfall_bytes(db: Database, settings: StorageSettings) -> float:
    """How much has to go; 0 or less if there is room. SQLite reuses the pages that were freed."""
    reusable = scalar(db, "PRAGMA freelist_count") * PAGE_BYTES
    disk = shutil.disk_usage(settings.database.parent)
    shortfall = min(settings.keep_free_mb * 1e6, disk.total / 10) - disk.free - reusable
    if settings.max_size_mb is not None:
        used = scalar(db, "PRAGMA page_count") * PAGE_BYTES - reusable
        shortfall = max(shortfall, used - settings.max_size_mb * 1e6)
    return float(shortfall)


def prune(db: Database, wanted_bytes: float) -> int:
    """Take one short step towards freeing `wanted_bytes`. Return how many bytes went."""
    oldest = "SELECT id, trip_id, length(imu) + length(fixes) FROM raw_samples ORDER BY id LIMIT ?"
    freed = 0
    with transaction(db):
        for row_id, trip_id, size in db.execute(oldest, (_ROWS_AT_ONCE,)).fetchall():
            if freed >= wanted_bytes:
                break
            db.execute("DELETE FROM raw_samples WHERE id = ?", (row_id,))
            db.execute("UPDATE trips SET raw_pruned = 1 WHERE id = ?", (trip_id,))
            freed += size
    return freed
