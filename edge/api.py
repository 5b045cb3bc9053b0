"""edge from Python: read a recording, run the pipeline, get trips and arrays.

>>> from edge import api
>>> judgement = api.judge(api.demo())
>>> len(judgement.trips)
1
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.config.driving import DrivingSettings
from edge.errors import EdgeError
from edge.fields import fields_of
from edge.recordings import Recording
from edge.recordings import open_recording as read
from edge.replay import judging
from edge.replay.judging import demo_recording as demo
from edge.results import Alert, Event, Gap, ImpactTrace, Motion, Second, Trip, latest
from edge.samples import NO_IMU, Fix

__all__ = [
    "DrivingSettings",
    "EdgeError",
    "JudgedTrip",
    "Judgement",
    "Recording",
    "Samples",
    "demo",
    "judge",
    "read",
    "samples",
]

Records = NDArray[np.void]  # a structured array; `pandas.DataFrame` takes it as it is

_LONGEST_TEXT = 64  # such as a road's name
_IMU_FIELDS = ("time_s", "ax_mps2", "ay_mps2", "az_mps2", "gx_rps", "gy_rps", "gz_rps")


class Samples(NamedTuple):
    imu: Records
    gps: Records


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


def samples(recording: Recording) -> Samples:
    """All of a recording in memory, in SI units and the sensor's own axes."""
    blocks = list(recording.blocks())
    imu = np.concatenate([NO_IMU, *(block.imu for block in blocks)])
    fixes = [fix for block in blocks for fix in block.fixes]
    return Samples(imu.view([(name, float) for name in _IMU_FIELDS])[:, 0], _records(Fix, fixes))


def judge(recording: Recording, settings: DrivingSettings | None = None) -> Judgement:
    """Run the pipeline of the box and of `edge-replay`. Nothing is stored."""
    settings = settings or DrivingSettings()
    pipeline, all_results = judging.start(
        recording.blocks(), recording.calibration, recording.digest(), settings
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
    notes = recording.notes + pipeline.notes + judging.models_for(settings).problems
    parked = [piece.event for piece in impacts.values() if piece.trip_uuid is None]
    return Judgement(
        list(trips.values()), np.concatenate(motion), np.concatenate(seconds), notes, parked
    )


def _records(kind: Any, rows: Sequence[Any]) -> Records:
    types = {float: "f8", int: "i8", bool: "?", str: f"U{_LONGEST_TEXT}"}
    return np.array(rows, [(field.name, types[field.type]) for field in fields_of(kind)])
