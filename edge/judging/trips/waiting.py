"""Tells a wait in the road, as at a level crossing or a bridge, from parking.

No sensor sees a barrier. But parking leaves signs: the vehicle turns in, pulls over or reverses,
someone gets out, and it has to manoeuvre to leave. A stop without any of them is a wait, up to a
bound. An engine that stops is no sign, since drivers switch off at barriers and bridges.

In 32 hours of real driving, 73 of 114 stops of over 20 s showed no sign. None lasted 3 minutes.
"""

from collections import deque
from collections.abc import Iterable
from math import hypot, isnan, radians

from msgspec import Struct

from edge.core.results import TRIP_ENDS_AFTER_S, Second
from edge.judging.motion.fusion import Movement
from edge.judging.motion.gps import CREEP_MPS

LONGEST_WAIT_S = 900  # a bridge that opens for a ship

# Within so many metres of the stop, the heading of a vehicle in its lane changes by less than this.
_TURNS_IN_M, _TURNS_IN_RAD = 100.0, radians(35)
_PULLS_OVER_M, _PULLS_OVER_RAD = 25.0, radians(7)  # 2 m sideways takes 9° or more

_SETTLES_S = 2  # the body rocks after braking
_ROCKED_MPS2 = 0.12  # a door, or someone getting out; an idling engine gives a third of this
_LONGEST_DOOR_S = 6  # a passing train shakes the vehicle for longer
_CALM_S = 3  # ends a spell of rocking


class _Point(Struct, frozen=True):
    along_m: float
    heading_rad: float


class Wait:
    def __init__(self) -> None:
        self._way: deque[_Point] = deque([_Point(0.0, 0.0)])  # the last metres
        self._stop = self._way[0]
        self._stood_s = 0
        self._is_parked = False
        self.has_left_a_space = False  # by reversing or steering out, after a long stop
        self._rocked_s = self._calm_s = 0

    @property
    def longest_s(self) -> int:
        """For how long this stop may last, and still be part of the trip."""
        return TRIP_ENDS_AFTER_S if self._is_parked else LONGEST_WAIT_S

    @property
    def is_leaving(self) -> bool:
        """After a long stop, it has not yet gone far enough to show how it moves off."""
        is_long = self._stood_s > TRIP_ENDS_AFTER_S and not self._is_parked
        is_near = self._way[-1].along_m - self._stop.along_m < _PULLS_OVER_M
        return self.has_left_a_space or (is_long and is_near)

    def drive_on(self) -> None:
        self._stood_s, self.has_left_a_space = 0, False

    def follow(self, second: Second, movement: Movement) -> None:
        """Take in any second of a trip."""
        last, way = self._way[-1], self._way
        if movement.reversing or (isnan(second.yaw_rps) and movement.moving):
            way.clear()  # the way here no longer shows a lane
            way.append(last)
        elif second.speed_mps > CREEP_MPS:
            turned_rad = 0.0 if isnan(second.yaw_rps) else second.yaw_rps
            way.append(_Point(last.along_m + second.speed_mps, last.heading_rad + turned_rad))
            while way[-1].along_m - way[1].along_m > _TURNS_IN_M:
                way.popleft()

    def stand(self, second: Second, movement: Movement) -> None:
        """Take in a second since the vehicle last drove."""
        self._stood_s += 1
        self._is_parked |= not movement.senses and self._stood_s > TRIP_ENDS_AFTER_S
        if self._stood_s == 1:
            self._stop, self._is_parked = self._way[-1], not self._is_in_lane()
            self._rocked_s = 0
        if self._is_parked or self._stood_s <= _SETTLES_S:
            return
        since = (point for point in self._way if point.along_m >= self._stop.along_m)
        if movement.reversing or _spread_rad(since) > _PULLS_OVER_RAD:
            self._is_parked, self.has_left_a_space = True, self._stood_s > TRIP_ENDS_AFTER_S
        elif not movement.moving:
            self._feel_doors(second)

    def _is_in_lane(self) -> bool:
        end_m = self._way[-1].along_m
        last = (point for point in self._way if end_m - point.along_m <= _PULLS_OVER_M)
        return (
            end_m - self._way[0].along_m >= _TURNS_IN_M
            and _spread_rad(self._way) < _TURNS_IN_RAD
            and _spread_rad(last) < _PULLS_OVER_RAD
        )

    def _feel_doors(self, second: Second) -> None:
        if hypot(second.vibration_mps2, second.sway_mps2) > _ROCKED_MPS2:
            self._rocked_s, self._calm_s = self._rocked_s + 1, 0
            return
        self._calm_s += 1
        if self._calm_s == _CALM_S:
            self._is_parked = 0 < self._rocked_s <= _LONGEST_DOOR_S
            self._rocked_s = 0


def _spread_rad(points: Iterable[_Point]) -> float:
    headings_rad = [point.heading_rad for point in points]
    return max(headings_rad, default=0.0) - min(headings_rad, default=0.0)
