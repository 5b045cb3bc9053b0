"""edge from Python: judge recordings or arrays, and open stored trips.

>>> from edge import api
>>> judgement = api.judge(api.demo())
>>> len(judgement.trips)
1
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.config.driving import DrivingSettings
from edge.core.calibration import Calibration
from edge.core.errors import EdgeError
from edge.core.fields import fields_of
from edge.core.results import Alert, Event, Gap, ImpactTrace, Motion, Second, Trip, latest
from edge.core.samples import Block, Fix, joined
from edge.core.streams import OTHER_STREAMS
from edge.judging.pipeline import Knowledge
from edge.recordings import Recording
from edge.recordings import open_recording as read
from edge.recordings.in_memory import IMU_FIELDS
from edge.recordings.reader import recording_from_arrays
from edge.replay import judging
from edge.replay.circumstances import Circumstances, circumstances_of, with_history
from edge.replay.judging import demo_recording as demo
from edge.store import queries, raw
from edge.store.database import Database, Row, reading

__all__ = [
    "VEHICLE_AXES",
    "Calibration",
    "DrivingSettings",
    "EdgeError",
    "JudgedTrip",
    "Judgement",
    "Recording",
    "Samples",
    "StoredTrip",
    "demo",
    "from_arrays",
    "judge",
    "read",
    "samples",
    "stored_trip",
    "stored_trips",
]

Records = NDArray[np.void]  # a structured array; `pandas.DataFrame` takes it as it is
VEHICLE_AXES = Calibration(forward=(1.0, 0.0, 0.0), up=(0.0, 0.0, 1.0))


@dataclass(frozen=True)
class Samples:
    imu: Records
    gps: Records
    others: dict[str, Records] = field(default_factory=dict)  # any further streams, by name
    mount: Calibration | None = None  # the one that a stored trip or its export began with
    circumstances: Circumstances | None = field(default=None, repr=False)  # of a stored trip

    def __iter__(self) -> Iterator[Records]:
        """`imu, gps = samples` holds however many streams there are."""
        return iter((self.imu, self.gps))


@dataclass
class JudgedTrip:
    summary: Trip
    events: list[Event] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)


@dataclass(frozen=True)
class Judgement:
    trips: list[JudgedTrip]
    motion: Records  # ten rows a second, parked or not
    seconds: Records  # a row a second
    notes: list[str]  # what was assumed, and what could not be known
    parked_impacts: list[Event] = field(default_factory=list)  # those outside any trip


@dataclass(frozen=True)
class StoredTrip:
    summary: Row  # as in `edge trips --json`
    seconds: Records
    events: Records
    alerts: Records
    gaps: Records
    samples: Samples | None  # None if they were pruned or never imported


def from_arrays(*tables: Any, columns: Sequence[str] = ()) -> Recording:
    """DataFrames, dicts of columns or numpy arrays, all on one clock. Headers are as in a CSV."""
    if not tables:
        raise EdgeError("give a table, or one for the IMU and one for the GPS")
    return recording_from_arrays(tables, columns)


def stored_trips(database: str | Path) -> list[Row]:
    """Each trip's summary as in `edge trips --json`, newest first."""
    with reading(Path(database)) as db:
        return queries.trips_json(db, queries.list_trips(db))


def stored_trip(database: str | Path, trip: int | str = "last") -> StoredTrip:
    """One trip, by its id or UUID. The database is left as it is."""
    with reading(Path(database)) as db:
        row = queries.find_trip(db, trip)
        return StoredTrip(
            summary=queries.trips_json(db, [row])[0],
            seconds=_records(Second, queries.seconds(db, row["id"])),
            events=_records(Event, queries.events(db, row["id"])),
            alerts=_records(Alert, queries.alerts(db, row["id"])),
            gaps=_records(Gap, queries.gaps(db, row["id"])),
            samples=_stored_samples(db, row) if raw.can_show_samples(db, row) else None,
        )


def _stored_samples(db: Database, trip: Row) -> Samples:
    stored = _samples(raw.trip_blocks(db, trip), raw.trip_calibration(trip))
    return replace(stored, circumstances=circumstances_of(db, trip))


def samples(recording: Recording) -> Samples:
    """All of a recording in memory, in SI units and the sensor's own axes."""
    return _samples(recording.blocks(), recording.calibration)


def _samples(blocks: Iterable[Block], mount: Calibration | None) -> Samples:
    whole = joined(blocks)
    imu = whole.imu.view([(name, float) for name in IMU_FIELDS])[:, 0]
    others = {s.name: _records(s.record, getattr(whole, s.name)) for s in OTHER_STREAMS}
    return Samples(imu, _records(Fix, whole.fixes), others, mount)


def judge(
    recording: Any,
    settings: DrivingSettings | Mapping[str, Any] | None = None,
    *,
    map: str | Path | None = None,
    mount: Calibration | None = None,
    history: str | Path | None = None,
    history_of: str | None = None,
) -> Judgement:
    """Run the pipeline of the box and of `edge-replay`. Nothing is stored.

    In place of a Recording it takes a path, `Samples`, or one table as `from_arrays` does.
    `history` is a database, whose drivers are recognised and held against their own trips: those
    of the vehicle `history_of`, if it has several.
    """
    before = recording.circumstances if isinstance(recording, Samples) else None
    recording = _as_recording(recording)
    settings = before.settings() if before and settings is None else _as_settings(settings)
    if map is not None:
        settings = replace(settings, map=Path(map))
    known = (before.knowledge() if before else Knowledge())._replace(
        calibration=recording.calibration if mount is None else _checked_mount(mount),
        road_map=judging.map_for(settings),
    )
    if history is not None:
        with reading(Path(history)) as db:
            known = with_history(known, db, history_of, but_for=before.uuid if before else None)
    elif history_of is not None:
        raise EdgeError("history_of names a vehicle in a database, so it needs history")
    blocks = before.from_origin(recording.blocks()) if before else recording.blocks()
    # A trip that was stored without a mount had to learn it on the way, and so does again.
    pipeline, all_results = judging.start(
        blocks, known, recording.digest(), settings, may_look_ahead=before is None
    )
    trips: dict[str, JudgedTrip] = {}
    impacts: dict[str, ImpactTrace] = {}  # the last piece of each
    motion, seconds = [], []
    for results in all_results:
        motion.append(_records(Motion, results.motion))
        seconds.append(_records(Second, results.seconds))
        impacts |= {piece.uuid: piece for piece in results.impacts}
        for update in results.trips:
            trip = trips.setdefault(update.trip.uuid, JudgedTrip(update.trip))
            trip.summary = update.trip
            trip.events += update.events
            trip.alerts += update.alerts
            trip.gaps += update.gaps
    for trip in trips.values():
        trip.events, trip.gaps = latest(trip.events), latest(trip.gaps)
    models = judging.models_for(settings)
    notes = recording.notes + pipeline.notes + models.problems
    notes += before.differences(models, known.road_map) if before else []
    parked = [piece.event for piece in impacts.values() if piece.trip_uuid is None]
    return Judgement(
        list(trips.values()), np.concatenate(motion), np.concatenate(seconds), notes, parked
    )


def _as_recording(given: Any) -> Recording:
    if isinstance(given, Recording):
        return given
    if isinstance(given, str | Path):
        return read(given)
    if isinstance(given, Samples):
        return recording_from_arrays([*given, *given.others.values()], calibration=given.mount)
    return from_arrays(given)


def _checked_mount(given: object) -> Calibration:
    """By the rules for one in a file."""
    if not isinstance(given, Calibration):
        raise EdgeError(f"mount must be api.VEHICLE_AXES or another Calibration, not {given!r}")
    try:
        forward, up = (tuple(np.array(axis, float).reshape(3).tolist()) for axis in given[:2])
    except (TypeError, ValueError):
        raise EdgeError("a mount's forward and up must be three numbers each") from None
    return Calibration.from_text(given._replace(forward=forward, up=up).to_text())


def _as_settings(given: object) -> DrivingSettings:
    if isinstance(given, DrivingSettings):
        return given
    if given is None or isinstance(given, Mapping):
        return DrivingSettings.from_table(given or {})
    raise EdgeError(f"settings must be DrivingSettings or a dict of them, not {given!r}")


def _records(kind: Any, rows: Sequence[Any]) -> Records:
    """numpy has no None: a missing text is empty, and any other missing value NaN."""
    columns = {}
    for column in fields_of(kind):
        values = [getattr(row, column.name) for row in rows]
        if column.type is str:
            columns[column.name] = np.array([value or "" for value in values], str)
        else:
            columns[column.name] = np.array(values, float if column.is_optional else column.type)
    records = np.empty(len(rows), [(name, array.dtype) for name, array in columns.items()])
    for name, array in columns.items():
        records[name] = array
    return records
