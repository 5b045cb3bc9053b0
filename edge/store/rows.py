"""How the pipeline's results map to rows. Everything that changes a trip shares these."""

import hashlib
import json
import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, TypeVar

from edge.core.fields import Field, fields_of
from edge.core.results import Alert, Event, Gap, Second
from edge.store.columns import COUNTS, TABLE_OF
from edge.store.scrubbing import erase_rows
from edge.store.sql import Database, Row, scalar, select, update

Item = TypeVar("Item", Second, Event, Alert, Gap)
COUNT_COLUMNS = tuple(field.name for field in COUNTS)
_MOST_VALUES = 998  # with the trip's id, all that a statement may have in SQLite 3.31


def add_items(db: Database, trip_id: int, kind: type[Item], items: Iterable[Sequence[Any]]) -> None:
    """An event, alert or gap replaces the one with the same time and kind. NaN becomes NULL.

    Many rows go in each statement: that is an eighth quicker than `executemany`.
    """
    names, marks = ", ".join(kind._fields), f"(?1{', ?' * len(kind._fields)})"
    sql = f"INSERT OR REPLACE INTO {TABLE_OF[kind]} (trip_id, {names}) VALUES "
    left = iter(items)
    while batch := list(islice(left, _MOST_VALUES // len(kind._fields))):
        # sqlite3 takes ten times as long over None as over NaN.
        values: list[Any] = [math.nan if v is None else v for item in batch for v in item]
        db.execute(sql + ", ".join([marks] * len(batch)), [trip_id, *values])


def replace_items(
    db: Database, trip_id: int, kind: type[Item], items: Iterable[Sequence[Any]]
) -> None:
    erase_rows(db, TABLE_OF[kind], trip_id)
    add_items(db, trip_id, kind, items)


def read_items(db: Database, trip_id: int, kind: type[Item]) -> list[Item]:
    """A trip's seconds, events, alerts or gaps in time order, with NaN for what is unknown."""
    record: Any = kind
    restored = map(_restored, fields_of(record), item_columns(db, trip_id, kind).values())
    return list(map(kind._make, zip(*restored, strict=True)))


def item_columns(db: Database, trip_id: int, kind: Any) -> dict[str, Sequence[Any]]:
    """The same by field and as stored, with None for what is unknown. Empty without any."""
    sql = f"SELECT {', '.join(kind._fields)} FROM {TABLE_OF[kind]} WHERE trip_id = ? ORDER BY 1, 2"
    by_column = zip(*db.execute(sql, (trip_id,)), strict=True)
    return dict(zip(kind._fields, by_column, strict=False))


def _restored(field: Field, column: Sequence[Any]) -> Iterable[Any]:
    """SQLite has neither NaN nor booleans."""
    if field.type is float and not field.is_optional and None in column:
        return [math.nan if value is None else value for value in column]
    if field.type is bool:
        return [None if value is None and field.is_optional else bool(value) for value in column]
    return column


def count_items(db: Database, trip_id: int) -> None:
    """Lists and trends read these counts, and so need no join."""
    sql = "SELECT kind || '_count', count(*) FROM events WHERE trip_id = ? GROUP BY kind"
    counts = dict(db.execute(sql, (trip_id,)).fetchall())
    counts["event_count"] = sum(counts.values())
    counts["alert_count"] = scalar(db, "SELECT count(*) FROM alerts WHERE trip_id = ?", (trip_id,))
    update(db, "trips", trip_id, {name: counts.get(name, 0) for name in COUNT_COLUMNS})


def select_trips(db: Database, columns: str, uuids: Sequence[str]) -> list[Row]:
    among = "uuid IN (SELECT value FROM json_each(?))"
    return select(db, f"SELECT {columns} FROM trips WHERE {among}", [json.dumps(uuids)])


def revise(db: Database, trip_id: int, values: Row) -> None:
    """Change a trip's row, as a new revision."""
    sql = "SELECT revision, sort_utc_s FROM trips WHERE id = ?"
    revision, sort_utc_s = db.execute(sql, (trip_id,)).fetchone()
    if values.get("start_utc_s") not in (None, sort_utc_s):  # setting it rewrites an index page
        values = values | {"sort_utc_s": values["start_utc_s"]}
    update(db, "trips", trip_id, values | {"revision": revision + 1})


def sort_time(db: Database, start_utc_s: float | None) -> float:
    """A trip without a date is listed after those that were stored before it."""
    if start_utc_s is not None:
        return start_utc_s
    return scalar(db, "SELECT max(sort_utc_s) FROM trips") or 0.0


def add_box(db: Database, box_id: str) -> None:
    db.execute("INSERT OR IGNORE INTO boxes (id) VALUES (?)", (box_id,))


def tombstone(uuid: str) -> str:
    return hashlib.sha256(uuid.encode()).hexdigest()


def was_deleted(db: Database, uuid: str | None) -> bool:
    sql = "SELECT 1 FROM deleted WHERE uuid_sha256 = ?"
    return uuid is not None and bool(scalar(db, sql, (tombstone(uuid),)))
