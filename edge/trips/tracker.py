"""Opens a trip on movement, backdated to its start, and closes it after a long stop.

Each second is held back until it is known to belong to a trip: at first until the movement proves
to be a drive, and at a stop until the vehicle moves on. So nothing stored is ever taken back.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from math import inf, isnan
from typing import NamedTuple, TypeVar

from edge.geo import distance_m
from edge.results import TRIP_ENDS_AFTER_S, Alert, Event, Gap, Second, Trip, TripUpdate
from edge.samples import NO_IMU, Fix
from edge.trips.raw import RawBuffer
from edge.trips.tally import Tally, state_after_cut

_LEAD_IN_S = 3  # speed is noticed a little after the vehicle sets off
_TAIL_S = 2  # at rest, stored so that a power cut is seen to come at standstill
_OPENS_AFTER_M = 100.0
_OPENS_FROM_MPS = 3.0  # faster than walking
_OPENS_AWAY_M = 50.0  # a parked receiver wanders, but gets nowhere
_OPENS_WITHOUT_GPS_S = 20
_LONGEST_UNDECIDED_S = 600
_RESUMES_WITHIN_M = 200.0
_SUMMARY_EVERY_S = 30

_Timed = TypeVar("_Timed", Second, Event, Alert, Gap, Fix)


class Moment(NamedTuple):
    """A second, and what came in it."""

    second: Second
    events: list[Event]
    alerts: list[Alert]
    gaps: list[Gap]


@dataclass
class _Departure:
    """Movement that may yet turn out to be nothing."""

    covered_m: float = 0.0
    top_mps: float = 0.0
    origin_deg: tuple[float, float] | None = None
    away_m: float = 0.0
    blind_s: int = 0

    def is_trip_after(self, second: Second) -> bool:
        if isnan(second.speed_mps):
            self.blind_s += 1
        else:
            self.covered_m += second.speed_mps
            self.top_mps = max(self.top_mps, second.speed_mps)
        if not isnan(second.lat_deg):
            self.origin_deg = self.origin_deg or (second.lat_deg, second.lon_deg)
            self.away_m = distance_m(*self.origin_deg, second.lat_deg, second.lon_deg)
        # Some loggers keep speed but no position, or one that never changes.
        got_away = self.away_m > _OPENS_AWAY_M or self.away_m == 0 or self.covered_m > 1000
        driven = self.covered_m > _OPENS_AFTER_M and self.top_mps > _OPENS_FROM_MPS and got_away
        return driven or self.blind_s >= _OPENS_WITHOUT_GPS_S


class TripTracker:
    def __init__(self, raw: RawBuffer, new_tally: Callable[[float], Tally]) -> None:
        self.trip: Trip | None = None  # the open one
        self.tally: Tally | None = None
        self.clock_offset_s = 0.0
        self.resumable: Tally | None = None
        self._raw, self._new_tally = raw, new_tally
        self._held: deque[Moment] = deque()
        self._departure: _Departure | None = None
        self._moved_s = -inf
        self._state = "moving"
        self._released: list[Moment] = []
        self._updates: list[TripUpdate] = []

    @property
    def is_idle(self) -> bool:
        return self.tally is None and self._departure is None

    @property
    def needs_raw_from_s(self) -> float:
        return self._held[0].second.time_s - 1 if self._held else inf

    def add(self, moment: Moment, moving: bool | None) -> None:
        """`moving` is None while no sensor can tell."""
        second, held = moment.second, self._held
        held.append(moment)
        if moving:
            self._moved_s = second.time_s
        stopped_s = second.time_s - self._moved_s
        if self.tally is None:
            self._wait_for_departure(second, bool(moving), stopped_s)
        elif moving or (stopped_s <= _TAIL_S and moving is not None and len(held) == 1):
            self._state = "standing" if stopped_s >= _TAIL_S else "moving"
            self._release(self.tally)
        elif stopped_s >= TRIP_ENDS_AFTER_S:
            self._close(self.tally)

    def finish(self, events: list[Event], alerts: list[Alert]) -> None:
        """The input ended, after these came in its last, unfinished second."""
        if self.tally:
            self._close(self.tally, events, alerts)

    def drain(self) -> list[TripUpdate]:
        if self._released and self.tally:
            self._update(self.tally)
        updates, self._updates = self._updates, []
        return updates

    def _wait_for_departure(self, second: Second, moving: bool, stopped_s: float) -> None:
        held = self._held
        if stopped_s >= TRIP_ENDS_AFTER_S or len(held) > _LONGEST_UNDECIDED_S:
            self._departure = None
        if self._departure is None:
            while held[0].second.time_s < second.time_s - _LEAD_IN_S:
                held.popleft()
        if moving:
            self._departure = self._departure or _Departure()
            # Only a vehicle that is being driven brakes or swerves, however short its way so far.
            is_driven = any(event.kind != "impact" for event in held[-1].events)
            if self._departure.is_trip_after(second) or is_driven:
                self.clock_offset_s, self._state = 0.0, "moving"
                self.tally = self._resumed(second) or self._new_tally(held[0].second.time_s - 1)
                self._departure = self.resumable = None
                self._release(self.tally)

    def _resumed(self, newest: Second) -> Tally | None:
        """The trip from before the reboot, if that was only a short stop."""
        tally, held = self.resumable, self._held
        # A cut while moving, or a move while unpowered, must show as two trips.
        if tally is None or state_after_cut(tally) != "parked" or tally.end_position is None:
            return None
        offset_s = newest.utc_s - newest.time_s - tally.utc_offset_s
        located = next((m.second for m in held if not isnan(m.second.lat_deg)), newest)
        unseen_m = 20 * (located.time_s - held[0].second.time_s)
        moved_m = distance_m(*tally.end_position, located.lat_deg, located.lon_deg)
        stopped_s = held[0].second.time_s - 1 + offset_s - tally.end_s
        if not (0 <= stopped_s < TRIP_ENDS_AFTER_S and moved_m < _RESUMES_WITHIN_M + unseen_m):
            return None
        self.clock_offset_s = float(round(offset_s))  # seconds stay whole
        if held[0].second.time_s + self.clock_offset_s <= tally.end_s:
            held.popleft()
        return tally

    def _release(self, tally: Tally) -> None:
        while self._held:
            moment = self._held.popleft()
            if self.clock_offset_s:
                second, events, alerts, gaps = moment
                shifted = self._shifted
                moment = Moment(
                    shifted([second])[0], shifted(events), shifted(alerts), shifted(gaps)
                )
            tally.add_second(moment.second)
            for event in moment.events:
                tally.add_event(event)
            self._released.append(moment)

    def _close(
        self, tally: Tally, events: list[Event] | None = None, alerts: list[Alert] | None = None
    ) -> None:
        at_rest = self._state == "standing" or state_after_cut(tally) == "parked"
        self._state = "parked" if at_rest else "input_ended"
        events = self._shifted([e for m in self._held for e in m.events] + (events or []))
        alerts = self._shifted([a for m in self._held for a in m.alerts] + (alerts or []))
        for event in events:
            tally.add_event(event)
        update = self._update(tally)
        update.events += events
        update.alerts += alerts
        self._held.clear()
        self.tally = self.trip = None
        self.clock_offset_s = 0.0

    def _update(self, tally: Tally) -> TripUpdate:
        trip, offset_s = self.trip, self.clock_offset_s
        if (
            not trip
            or trip.state != self._state
            or tally.end_s - trip.end_s >= _SUMMARY_EVERY_S
            or (tally.has_crash and trip.score is not None)
        ):
            trip = self.trip = tally.summary(self._state)
        update = TripUpdate(trip, offset_s, NO_IMU)
        for second, events, alerts, gaps in self._released:
            update.seconds.append(second)
            update.events += events
            update.alerts += alerts
            update.gaps += [_clipped(gap, tally.start_s) for gap in gaps]
        if self._released:
            span_s = (update.seconds[0].time_s - 1 - offset_s, tally.end_s - offset_s)
            update.imu = self._raw.imu(*span_s, offset_s)
            update.fixes = self._shifted(self._raw.fixes(*span_s))
            update.gaps = [gap for gap in update.gaps if gap.duration_s > 0]
        self._released = []
        self._updates.append(update)
        return update

    def _shifted(self, items: list[_Timed]) -> list[_Timed]:
        offset_s = self.clock_offset_s
        return [i._replace(time_s=i.time_s + offset_s) for i in items] if offset_s else items


def _clipped(gap: Gap, start_s: float) -> Gap:
    early_s = start_s - gap.time_s
    return Gap(start_s, gap.device, gap.duration_s - early_s) if early_s > 0 else gap
