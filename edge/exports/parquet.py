"""Parquet tables of trips and of what they hold. Each has one schema, whatever the box or trip."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from edge.core.errors import EdgeError
from edge.core.fields import Field, fields_of
from edge.core.files import written_whole
from edge.core.results import UNKNOWN, Alert, Event, Second
from edge.logbook.driver_names import guessed_driver
from edge.maps.file import CREDIT
from edge.store import columns
from edge.store.database import Database, Row
from edge.store.labels import Label, trip_labels
from edge.store.rows import item_columns

_FILES = "start_month=*/*.parquet"
_ROWS_PER_GROUP = 50_000
_TEXT, _INTEGER, _DOUBLE = pa.string(), pa.int32(), pa.float64()
_MEASURE = pa.float32()  # seven digits are more than any sensor here gives, in half the space
_UTC = pa.timestamp("ms", "UTC")

# Every row starts by saying whose trip it belongs to.
_WHOSE = {
    "box_id": _TEXT,
    "vehicle": _TEXT,
    "trip_uuid": _TEXT,
    "revision": _INTEGER,
    "driver": _TEXT,
}
_TIMES = ("time_s", "utc_s", "start_s", "end_s", "start_utc_s")  # given as timestamps instead
_NOT_OF_A_TRIP = ("recognised_driver", "driver_confidence", "calibration", "judged_by")


def _types(fields: Iterable[Field], number: pa.DataType) -> dict[str, pa.DataType]:
    types = {str: _TEXT, int: _INTEGER, bool: _INTEGER, float: number}
    return {
        field.name: _DOUBLE if field.tells_place and field.type is float else types[field.type]
        for field in fields
        if field.name not in _TIMES
    }


def _milliseconds(utc_s: float | None, later_s: float = 0.0) -> int | None:
    return None if utc_s is None else round(1000 * (utc_s + later_s))


def _label_columns(db: Database, trip: Row) -> dict[str, Sequence[Any]]:
    """A label of the whole trip is given the trip's own span."""
    labels = trip_labels(db, trip["id"])
    starts_s = [trip["start_s"] if label.start_s is None else label.start_s for label in labels]
    ends_s = [trip["end_s"] if label.end_s is None else label.end_s for label in labels]
    return {
        "time_s": starts_s,
        "duration_s": [end_s - start_s for start_s, end_s in zip(starts_s, ends_s, strict=True)],
        "kind": [label.kind for label in labels],
        "value": [label.value for label in labels],
        "whole_trip": [int(label.start_s is None) for label in labels],
    }


class ParquetTable:
    """A row for each `record` of a trip, or with None for each trip."""

    def __init__(self, name: str, record: Any, types: dict[str, pa.DataType]) -> None:
        self.name = name
        credit = {"map_credit": CREDIT} if "road_name" in types else None
        self.schema = pa.schema(_WHOSE | types | {"driver_guessed": _INTEGER}, credit)
        self._record = record

    def require_data(self, db: Database, trip: Row) -> None:
        if self._record is Second and trip["summary_only"]:
            raise EdgeError(f"trip {trip['id']} came as a summary: try --table trips or events")

    def write(self, db: Database, trips: Iterable[Row], file: BinaryIO) -> None:
        self._write(self._groups(db, trips), file)

    def add_to_folder(self, db: Database, trips: Iterable[Row], folder: Path) -> None:
        """Keep a file for each month and box. A trip that is there already is replaced."""
        for path in folder.glob(_FILES):
            if not path.name.startswith(f"{self.name}-"):
                raise EdgeError(f"{folder} holds another table: give {self.name} its own folder")
        placed: dict[str, Path] = {}
        for path, its_trips in self._by_file(trips, folder):
            uuids = [trip["uuid"] for trip in its_trips]
            path.parent.mkdir(mode=0o700, exist_ok=True)
            self._rewrite(path, uuids, self._groups(db, its_trips))
            placed |= dict.fromkeys(uuids, path)
        # Since the last export, a trip may have learnt its date or been given to another vehicle.
        for path in folder.glob(_FILES):
            uuids = pc.unique(self._read(path, ["trip_uuid"])["trip_uuid"]).to_pylist()
            moved = [uuid for uuid in uuids if placed.get(uuid, path) != path]
            if moved and moved == uuids:
                path.unlink()
            elif moved or pq.read_schema(path) != self.schema:
                self._rewrite(path, moved, [])

    def _by_file(self, trips: Iterable[Row], folder: Path) -> Iterator[tuple[Path, list[Row]]]:
        """Trips come oldest first, so a month is complete when the next one starts."""
        files: dict[Path, list[Row]] = {}
        latest = ""
        for trip in trips:
            utc_s = trip["start_utc_s"]
            month = UNKNOWN if utc_s is None else time.strftime("%Y-%m", time.gmtime(utc_s))
            if month not in (latest, UNKNOWN):
                yield from files.items()
                files, latest = {}, month
            name = f"{self.name}-{quote(trip['box_id'], safe='')}.parquet"
            files.setdefault(folder / f"start_month={month}" / name, []).append(trip)
        yield from files.items()

    def _rewrite(self, path: Path, old_uuids: list[str], new: Iterable[pa.Table]) -> None:
        rows = self._read(path) if path.exists() else self.schema.empty_table()
        kept = rows.filter(pc.invert(pc.is_in(rows["trip_uuid"], pa.array(old_uuids, _TEXT))))
        with written_whole(path) as file:
            self._write(chain([kept], new), file)

    def _read(self, path: Path, names: list[str] | None = None) -> pa.Table:
        """The columns that were added since an older release wrote the file are null."""
        with suppress(pa.ArrowException), pq.ParquetFile(path) as file:
            if set(_WHOSE) <= set(file.schema_arrow.names) <= set(self.schema.names):
                rows = file.read(names)
                if names:
                    return rows
                both = [self.schema.empty_table(), rows]
                return pa.concat_tables(both, promote_options="default")
        raise EdgeError(f"{path}: not this version's {self.name} table; move it away")

    def _groups(self, db: Database, trips: Iterable[Row]) -> Iterator[pa.Table]:
        group: defaultdict[str, list[Any]] = defaultdict(list)
        for trip in trips:
            trip = trip | {
                "trip_uuid": trip["uuid"],
                "driver_guessed": 1 if guessed_driver(trip) else 0,
                "start_utc": _milliseconds(trip["start_utc_s"]),
            }
            items = self._items(db, trip)
            count = len(items["elapsed_s"]) if self._record else 1
            for name in self.schema.names if count else ():
                group[name] += items[name] if name in items else [trip[name]] * count
            if len(group["box_id"]) >= _ROWS_PER_GROUP:
                yield pa.table(group, self.schema)
                group.clear()
        if group["box_id"]:
            yield pa.table(group, self.schema)

    def _items(self, db: Database, trip: Row) -> dict[str, Sequence[Any]]:
        if self._record is None:
            return {}
        if self._record is Label:
            items = _label_columns(db, trip)
        else:
            items = item_columns(db, trip["id"], self._record)
        elapsed_s = [time_s - trip["start_s"] for time_s in items.get("time_s", ())]
        time_utc = [_milliseconds(trip["start_utc_s"], later_s) for later_s in elapsed_s]
        return items | {"elapsed_s": elapsed_s, "time_utc": time_utc}

    def _write(self, groups: Iterable[pa.Table], file: BinaryIO) -> None:
        words = [column.name for column in self.schema if column.type == _TEXT]
        with pq.ParquetWriter(
            file, self.schema, compression="zstd", use_dictionary=words
        ) as writer:
            for group in groups:
                if len(group):
                    writer.write_table(group)


_TIMED = {"time_utc": _UTC, "elapsed_s": _MEASURE}
_SUMMARY = [f for f in columns.SUMMARY if not f.tells_place and f.name not in _NOT_OF_A_TRIP]
_TRIP_TYPES = {
    "start_utc": _UTC,
    "duration_s": _DOUBLE,
    **_types([*_SUMMARY, *columns.COUNTS], _DOUBLE),
    "power_lost_count": _INTEGER,
    "unplugged": _INTEGER,
    "purpose": _TEXT,
}
_LABEL_TYPES = {"duration_s": _MEASURE, "kind": _TEXT, "value": _TEXT, "whole_trip": _INTEGER}
TABLES = {
    "seconds": ParquetTable("seconds", Second, _TIMED | _types(fields_of(Second), _MEASURE)),
    "trips": ParquetTable("trips", None, _TRIP_TYPES),
    "events": ParquetTable("events", Event, _TIMED | _types(fields_of(Event), _MEASURE)),
    "alerts": ParquetTable("alerts", Alert, _TIMED | _types(fields_of(Alert), _MEASURE)),
    "labels": ParquetTable("labels", Label, _TIMED | _LABEL_TYPES),
}
require_data, write = TABLES["seconds"].require_data, TABLES["seconds"].write
