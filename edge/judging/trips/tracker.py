"""Opens a trip on movement, backdated to its start, and closes it after a long stop.

Each second is held back until it is known to belong to a trip: at first until the movement proves
to be a drive, and at a stop until the vehicle moves on. So nothing stored is ever taken back.
"""

from collections import deque
from collections.abc import Callable
from math import inf, isnan
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from edge.core.geo import distance_m
from edge.core.results import TRIP_ENDS_AFTER_S, Alert, Event, Gap, Second, Trip, TripUpdate
from edge.core.samples import NO_IMU
from edge.judging.motion.fusion import Movement
from edge.judging.motion.gps import MOVING_MPS
from edge.judging.raw import RawBuffer
from edge.judging.trips.distance import Odometer, Sighting, unrecorded_s
from edge.judging.trips.stops import Headway, Tunnel
from edge.judging.trips.tally import Tally, state_after_cut
from edge.judging.trips.waiting import LONGEST_WAIT_S, Wait

_LEAD_IN_S = 3  # speed is noticed a little after the vehicle sets off
_TAIL_S = 2  # at rest, stored so that a power cut is seen to come at standstill
_LONGEST_UNDECIDED_S = 600
_DECIDES_S = 60  # for which a trip's end waits on movement that may yet prove to be driving
_SHOVED_FOR_S = 15  # a parked vehicle that is hit rolls a little, which is no departure
_RESUMES_WITHIN_M = 200.0
_UNSEEN_MPS = 20.0  # at which it may have driven on before its first fix
_SUMMARY_EVERY_S = 30

_Timed = TypeVar("_Timed", Second, Event, Alert, Gap)


class Moment(Struct, frozen=True):
    """A second, and what came in it."""

    second: Second
    events: list[Event]
    alerts: list[Alert]
    gaps: list[Gap]


class TripTracker:
    def __init__(self, raw: RawBuffer, new_tally: Callable[[float], Tally]) -> None:
        self.trip: Trip | None = None  # the open one
        self.tally: Tally | None = None
        self.clock_offset_s = 0.0
        self.resumable: Tally | None = None
        self._raw, self._new_tally = raw, new_tally
        self._held: deque[Moment] = deque()
        self._progress: Headway | None = None  # while movement has yet to prove itself
        self._tunnel, self._odometer = Tunnel(), Odometer()
        self._wait = Wait()
        self._moving_off: list[tuple[Moment, Movement]] = []  # the newest of the held seconds
        self._last_seen: Sighting | None = None  # before the seconds that are held
        self._sensors_s = inf  # since when the sensors have run without a break
        self._moved_s = -inf
        self._hit_s = -inf  # while parked
        self._waited_s = 0  # seconds known to be at rest, and not yet part of any trip
        self._state = "moving"
        self._released: list[Moment] = []
        self._updates: list[TripUpdate] = []

    @property
    def is_idle(self) -> bool:
        return self.tally is None and self._progress is None

    @property
    def is_driving(self) -> bool:
        return self.tally is not None and not self._held and not self.may_be_carried

    @property
    def may_be_carried(self) -> bool:
        return self.tally is not None and self.tally.may_be_carried

    @property
    def needs_raw_from_s(self) -> float:
        return self._held[0].second.time_s - 1 if self._held else inf

    @property
    def begins_s(self) -> float:
        """On this boot's clock: the open trip's start, or the earliest that the next can have."""
        return self.tally.start_s - self.clock_offset_s if self.tally else self.needs_raw_from_s

    def add(self, moment: Moment, movement: Movement) -> None:
        second = moment.second
        self._sensors_s = inf if movement.moving is None else min(self._sensors_s, second.time_s)
        if self.tally and self._has_ended(second, movement):
            self._end_at_stop(self.tally)
        self._wait.follow(second, movement)
        self._take(moment, movement)

    def _take(self, moment: Moment, movement: Movement) -> None:
        second = moment.second
        self._held.append(moment)
        if movement.moving is False:
            self._waited_s += 1
        if self.tally:
            self._follow(self.tally, moment, movement)
        else:
            self._wait_for_departure(moment, movement)
        self._tunnel.add(second, movement)

    def finish(self, events: list[Event], alerts: list[Alert]) -> None:
        """The input ended, after these came in its last, unfinished second."""
        if self.tally:
            self._close(self.tally, events, alerts)

    def drain(self) -> list[TripUpdate]:
        if self._released and self.tally:
            self._update(self.tally)
        updates, self._updates = self._updates, []
        return updates

    def _has_ended(self, second: Second, movement: Movement) -> bool:
        stopped_s = second.time_s - self._moved_s
        longest_s = TRIP_ENDS_AFTER_S
        if self.tally and self.tally.is_aboard and movement.senses:
            longest_s = LONGEST_WAIT_S
        elif self.tally and not self.tally.has_crash and movement.senses:
            longest_s = self._wait.longest_s
        is_undecided = movement.moving and not self._wait.has_left_a_space
        if stopped_s <= longest_s + (_DECIDES_S if is_undecided else 0):
            return False
        return not self._tunnel.explains(second, stopped_s, self._odometer.missing_m(second))

    def _end_at_stop(self, tally: Tally) -> None:
        """If the vehicle is moving off already, those seconds begin the next trip."""
        has_moved = any(movement.moving for _, movement in self._moving_off)
        moving_off, self._moving_off = self._moving_off if has_moved else [], []
        for _ in moving_off:
            self._held.pop()
        self._close(tally)
        for moment, movement in moving_off:
            self._take(moment, movement)

    def _follow(self, tally: Tally, moment: Moment, movement: Movement) -> None:
        """Store the held seconds if the vehicle drives, or has only just stopped."""
        second, drives = moment.second, bool(movement.moving)
        if drives and self._progress:
            self._progress.add(second, movement)
            drives = self._progress.drives_on
        if self._progress or not drives:
            self._wait.stand(second, movement)
        if self._wait.is_leaving and not (moment.events or tally.is_aboard):
            drives = False
        if drives or (self._tunnel.was_moving and self._odometer.missing_m(second)):
            self._moved_s, self._progress = second.time_s, None
            self._wait.drive_on()
        else:
            self._progress = self._progress or Headway()
            self._moving_off.append((moment, movement))
            if not movement.moving:
                del self._moving_off[:-_LEAD_IN_S]
        stopped_s = second.time_s - self._moved_s
        is_tail = stopped_s <= _TAIL_S and movement.moving is not None and len(self._held) == 1
        if stopped_s == 0 or is_tail:
            self._state = "standing" if stopped_s >= _TAIL_S else "moving"
            self._release(tally)

    def _wait_for_departure(self, moment: Moment, movement: Movement) -> None:
        second, held, progress = moment.second, self._held, self._progress
        if any(not (progress and self._was_driven(event)) for event in _impacts(moment)):
            self._hit_s = second.time_s
        was_shoved = not movement.moving and second.time_s < self._hit_s + _SHOVED_FOR_S
        if movement.moving:
            self._moved_s = second.time_s
        was_drift = progress and not (
            movement.moving or progress.drives_on or progress.way.is_straight
        )
        gave_up = second.time_s - self._moved_s >= TRIP_ENDS_AFTER_S
        if was_drift or was_shoved or gave_up or len(held) > _LONGEST_UNDECIDED_S:
            self._progress = None
        if self._progress is None:
            while held[0].second.time_s < second.time_s - _LEAD_IN_S:
                self._note_place(held.popleft().second)
        if movement.moving:
            self._progress = self._progress or Headway()
            self._progress.add(second, movement)
        if self._progress and (self._progress.is_trip or any(map(self._was_driven, moment.events))):
            self.clock_offset_s, self._state, self._odometer = 0.0, "moving", Odometer()
            self.tally = self._resumed(second) or self._new_tally(held[0].second.time_s - 1)
            self.tally.hours.add_wait(self._waited_s - _LEAD_IN_S)
            self._progress, self._moved_s = None, second.time_s
            self._wait.drive_on()
            self._release(self.tally)

    def _was_driven(self, event: Event) -> bool:
        """However short its way so far, a vehicle that brakes or swerves is being driven. So is one
        that had set off before it was hit."""
        had_set_off = event.time_s > self.begins_s + _LEAD_IN_S + 2
        return event.kind != "impact" or event.speed_mps > MOVING_MPS or had_set_off

    def _note_place(self, second: Second) -> None:
        place = self._last_seen
        if not (isnan(second.lat_deg) or (place and place.is_same(second))):
            self._last_seen = Sighting(second.time_s, second.lat_deg, second.lon_deg)

    def _add_first_stretch(self, tally: Tally, first: Second) -> None:
        """`first` has the trip's first position. Before it, the GPS may have been cold."""
        origin, before = self._last_seen, self.resumable
        if origin is None and before and before.end_position:
            end_s = before.end_s + before.utc_offset_s - (first.utc_s - first.time_s)
            origin = Sighting(-inf if isnan(end_s) else end_s, *before.end_position)
        early_s = unrecorded_s(origin, first, tally.start_s, self._sensors_s) if origin else None
        if origin and early_s is not None:
            tally.start_from(origin.lat_deg, origin.lon_deg, early_s)
            self._odometer.place, self.trip = replace(origin, time_s=tally.start_s), None

    def _resumed(self, newest: Second) -> Tally | None:
        """The trip from before the reboot, if that was only a short stop."""
        tally, held = self.resumable, self._held
        # A cut while moving, or a move while unpowered, must show as two trips.
        if tally is None or state_after_cut(tally) != "parked" or tally.end_position is None:
            return None
        offset_s = newest.utc_s - newest.time_s - tally.utc_offset_s
        located = next((m.second for m in held if not isnan(m.second.lat_deg)), newest)
        unseen_m = _UNSEEN_MPS * (located.time_s - held[0].second.time_s)
        moved_m = distance_m(*tally.end_position, located.lat_deg, located.lon_deg)
        stopped_s = held[0].second.time_s - 1 + offset_s - tally.end_s
        if not (0 <= stopped_s < TRIP_ENDS_AFTER_S and moved_m < _RESUMES_WITHIN_M + unseen_m):
            return None
        self.clock_offset_s = float(round(offset_s))  # seconds stay whole
        if held[0].second.time_s + self.clock_offset_s <= tally.end_s:
            held.popleft()
        self._odometer = Odometer(Sighting(tally.end_s - self.clock_offset_s, *tally.end_position))
        return tally

    def _release(self, tally: Tally) -> None:
        self._waited_s, self._moving_off = 0, []
        while self._held:
            moment = self._held.popleft()
            if tally.end_position is None and not isnan(moment.second.lat_deg):
                self._add_first_stretch(tally, moment.second)
            if (second := self._odometer.add(moment.second)) is not moment.second:
                moment = replace(moment, second=second)
            if self.clock_offset_s:
                shifted = self._shifted
                moment = Moment(
                    shifted([moment.second])[0],
                    shifted(moment.events),
                    shifted(moment.alerts),
                    shifted(moment.gaps),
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
        self._last_seen = self._odometer.place
        for moment in self._held:
            self._note_place(moment.second)
        self._held.clear()
        self.tally = self.trip = self.resumable = self._progress = None
        self.clock_offset_s = 0.0

    def _update(self, tally: Tally) -> TripUpdate:
        trip, offset_s = self.trip, self.clock_offset_s
        if trip and trip.start_utc_s is None and not isnan(tally.utc_offset_s):
            trip = None  # its date may make it private, which must be known at once
        if (
            not trip
            or trip.state != self._state
            or tally.end_s - trip.end_s >= _SUMMARY_EVERY_S
            or (tally.has_crash and trip.score is not None)
        ):
            trip = self.trip = tally.summary(self._state)
        update = TripUpdate(trip, offset_s, NO_IMU)
        for moment in self._released:
            update.seconds.append(moment.second)
            update.events += moment.events
            update.alerts += moment.alerts
            update.gaps += moment.gaps
        if self._released:
            span_s = (update.seconds[0].time_s - 1 - offset_s, tally.end_s - offset_s)
            update.imu = self._raw.imu(*span_s, offset_s)
            update.records = self._shifted(self._raw.records(*span_s))
            gaps = (_clipped(gap, tally.start_s) for gap in update.gaps)
            update.gaps = [gap for gap in gaps if gap.duration_s > 0]
        self._released = []
        self._updates.append(update)
        return update

    def _shifted(self, items: list[_Timed]) -> list[_Timed]:
        offset_s = self.clock_offset_s
        return [i._replace(time_s=i.time_s + offset_s) for i in items] if offset_s else items


def _impacts(moment: Moment) -> list[Event]:
    return [event for event in moment.events if event.kind == "impact"]


def _clipped(gap: Gap, start_s: float) -> Gap:
    early_s = start_s - gap.time_s
    return Gap(start_s, gap.device, gap.duration_s - early_s) if early_s > 0 else gap
