"""Everything that is shown of one trip, in the report and in the dashboard."""

from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import Any

from edge.core.incidents import Incident, pair_up
from edge.core.local_time import Zone, local, zone_named
from edge.core.results import CRASH, POSSIBLE, SCORE_PARTS, SERIOUS
from edge.core.samples import TIME
from edge.core.units import G_MPS2
from edge.core.wording import elapsed
from edge.store import queries
from edge.store.database import Database, Row
from edge.store.labels import Label, trip_labels
from edge.store.privacy import hides_positions
from edge.store.raw import impact_imu
from edge.web.trip_series import rounded, trip_series


class TripView:
    """All its times are on the clock of its start, even if the clocks change during it."""

    def __init__(self, db: Database, trip: Row, zone: Zone) -> None:
        queries.name_ends(db, [trip])
        self.trip = trip
        self.hides_positions = hides_positions(db, trip)
        self.start = _without_clock_changes(
            local(trip["start_utc_s"], zone_named(trip["zone"]) or zone)
        )
        self.end = self.local_at(trip["end_s"])
        self.incidents = pair_up(queries.events(db, trip["id"]), queries.alerts(db, trip["id"]))
        self.map = queries.map_of(trip)
        self.gaps = queries.gaps(db, trip["id"])
        self.labels: list[Label] = trip_labels(db, trip["id"])
        self.impacts = [with_trace(db, impact) for impact in queries.impacts(db, trip["uuid"])]
        self.series: dict[str, Any] | None = None
        if seconds := queries.seconds(db, trip["id"]):
            self.series = trip_series(seconds, self.incidents, trip["start_s"])
            self.series["clock_s"] = _since_midnight_s(self.start) if self.start else None

    @property
    def positions(self) -> Iterable[tuple[float, float]]:
        return zip(self.series["lat"], self.series["lon"], strict=True) if self.series else ()

    def local_at(self, time_s: float) -> datetime | None:
        if self.start is None:
            return None
        return self.start + timedelta(seconds=time_s - self.trip["start_s"])

    def clock(self, time_s: float) -> str:
        """The time of day; for a trip without a date, the time since it began."""
        when = self.local_at(time_s)
        return f"{when:%H:%M:%S}" if when else elapsed(time_s - self.trip["start_s"])

    @property
    def has_crash(self) -> bool:
        return any(
            each.event and each.event.severity in (POSSIBLE, CRASH, SERIOUS)
            for each in self.incidents
        )

    @property
    def has_score_part(self) -> bool:
        return any(self.trip[f"score_{part}"] is not None for part in SCORE_PARTS)

    def beep_times(self, incident: Incident) -> list[str]:
        return [self.clock(time_s) for time_s in incident.beeps_s]

    def has(self, column: str) -> bool:
        return self.series is not None and any(x is not None for x in self.series[column])


def with_trace(db: Database, impact: Row) -> Row:
    """The impact with its `trace` in the sensor's own axes, or None if no samples came with it."""
    imu = impact_imu(db, impact["id"])
    trace = {"time_s": rounded(imu[:, TIME] - impact["time_s"], 3)}
    for column, axis in enumerate("xyz", start=1):
        trace[f"{axis}_g"] = rounded(imu[:, column] / G_MPS2, 2)
    return impact | {"trace": trace if len(imu) else None}


def _without_clock_changes(when: datetime | None) -> datetime | None:
    if when is None:
        return None
    return when.astimezone(timezone(when.utcoffset() or timedelta(), when.tzname() or ""))


def _since_midnight_s(when: datetime) -> float:
    return (when - when.replace(hour=0, minute=0, second=0, microsecond=0)).total_seconds()
