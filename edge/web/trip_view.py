"""Everything that is shown of one trip, in the report and in the dashboard."""

import itertools
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from edge.results import STYLES, Alert, Event
from edge.samples import TIME, Array
from edge.store import queries
from edge.store.database import Database, Row
from edge.store.labels import Label, trip_labels
from edge.store.raw import impact_imu
from edge.units import G_MPS2
from edge.web import wording
from edge.web.local_time import Zone, local

_BEEP_WITHIN_S = 2.0  # of its event's end


@dataclass
class Moment:
    """An event, a beep, or an event and its beep."""

    time_s: float
    kind: str
    reason: str
    beeped: bool = False

    @property
    def rank(self) -> int:
        """Who keeps a pin on a crowded map: impacts, then styles, then other beeps."""
        return 3 if self.kind == "impact" else 2 if self.kind in STYLES else int(self.beeped)


class TripView:
    def __init__(self, db: Database, trip: Row, zone: Zone) -> None:
        self.trip, self._zone = trip, zone
        self.start = self.local_at(trip["start_s"])
        self.end = self.local_at(trip["end_s"])
        self.moments = pair_up(queries.events(db, trip["id"]), queries.alerts(db, trip["id"]))
        self.gaps = queries.gaps(db, trip["id"])
        self.labels: list[Label] = trip_labels(db, trip["id"])
        self.impacts = [with_trace(db, impact) for impact in queries.impacts(db, trip["uuid"])]
        self.series = self._series(db)

    def local_at(self, time_s: float) -> datetime | None:
        start_utc_s = self.trip["start_utc_s"]
        if start_utc_s is None:
            return None
        return local(start_utc_s + time_s - self.trip["start_s"], self._zone)

    def clock(self, time_s: float) -> str:
        """The time of day; for a trip without a date, the time since it began."""
        when = self.local_at(time_s)
        return f"{when:%H:%M:%S}" if when else wording.elapsed(time_s - self.trip["start_s"])

    def has(self, column: str) -> bool:
        return self.series is not None and any(x is not None for x in self.series[column])

    def _series(self, db: Database) -> dict[str, Any] | None:
        """What the page's scripts draw, a value for each second."""
        seconds = queries.seconds(db, self.trip["id"])
        if not seconds:
            return None
        time_s, lat_deg, lon_deg, speed_mps, long_mps2, lat_mps2 = (
            np.array([getattr(second, name) for second in seconds])
            for name in ("time_s", "lat_deg", "lon_deg", "speed_mps", "long_mps2", "lat_mps2")
        )
        located = np.isfinite(lat_deg + lon_deg)
        lat_deg[~located] = np.nan
        lon_deg[located] = np.unwrap(lon_deg[located], period=360)  # across the date line
        first_whole_s = [moment.time_s + 1 for moment in self.moments]
        indices = np.searchsorted(time_s[:-1], first_whole_s).tolist()
        return {
            "clock_s": self.start and self.start.timestamp() + _ahead_of_utc_s(self.start),
            "time_s": _rounded(time_s - self.trip["start_s"], 1),
            "lat": _rounded(lat_deg, 5),
            "lon": _rounded(lon_deg, 5),
            "speed_mps": _rounded(speed_mps, 1),
            "long_g": _rounded(long_mps2 / G_MPS2, 3),
            "lat_g": _rounded(lat_mps2 / G_MPS2, 3),
            "stretches": _stretches([second.style for second in seconds]),
            "moments": [
                {
                    "index": index,
                    "letter": wording.letter(moment.kind),
                    "name": wording.kind_name(moment.kind),
                    "rank": moment.rank,
                    "beeped": moment.beeped,
                }
                for moment, index in zip(self.moments, indices, strict=True)
            ],
        }


def pair_up(events: list[Event], alerts: list[Alert]) -> list[Moment]:
    """One list in time order, in which a beep is shown with the event that caused it."""
    moments: list[Moment] = []
    latest: dict[str, tuple[Moment | None, float]] = {}  # the last event of each kind, and its end
    items: list[Event | Alert] = [*events, *alerts]
    for item in sorted(items, key=lambda item: item.time_s):
        if isinstance(item, Event):
            moments.append(Moment(item.time_s, item.kind, item.reason))
            latest[item.kind] = moments[-1], item.time_s + item.duration_s
            continue
        cause, end_s = latest.pop(item.kind, (None, 0.0))
        if cause and item.time_s <= end_s + _BEEP_WITHIN_S:
            cause.beeped = True  # its reason is the beep's, with the final figures
        else:
            moments.append(Moment(item.time_s, item.kind, item.reason, beeped=True))
    return moments


def with_trace(db: Database, impact: Row) -> Row:
    """The impact with its `trace` in the sensor's own axes, or None if no samples came with it."""
    imu = impact_imu(db, impact["id"])
    trace = {"time_s": _rounded(imu[:, TIME] - impact["time_s"], 3)}
    for column, axis in enumerate("xyz", start=1):
        trace[f"{axis}_g"] = _rounded(imu[:, column] / G_MPS2, 2)
    return impact | {"trace": trace if len(imu) else None}


def _stretches(styles: list[str]) -> list[tuple[str, int, int]]:
    """Each run of one style: its first index, and the one after its last."""
    stretches, first = [], 0
    for style, run in itertools.groupby(styles):
        end = first + len(list(run))
        stretches.append((style, first, end))
        first = end
    return stretches


def _rounded(values: Array, decimals: int) -> list[float | None]:
    rounded = values.round(decimals).astype(object)
    rounded[~np.isfinite(values)] = None  # JSON has no NaN
    return list(rounded)


def _ahead_of_utc_s(when: datetime) -> float:
    offset = when.utcoffset()
    return offset.total_seconds() if offset else 0.0
