"""Follows the GPS: fills in what a fix lacks, drops jumps, and differentiates speed and course.

Fixes about a second apart make a leg, whose changes of speed and course are the vehicle's
accelerations as the GPS sees them. A leg that no vehicle could drive is a glitch. Where a fix has
no speed or course, the positions give them. The same goes for a speed of zero while the
positions move on.
"""

import math
from collections import deque
from itertools import pairwise
from math import isnan, nan

from msgspec import Struct

from edge.core.geo import bearing_deg, distance_m, wrap_deg
from edge.core.samples import Fix
from edge.core.units import M_PER_DEG, RAD_PER_DEG

CREEP_MPS = 0.5  # below this, speed is the receiver's noise
MOVING_MPS = 1.0  # above a parked receiver's usual noise
TOP_SPEED_MPS = 110.0  # 400 km/h
# Accelerations beyond road tyres and engines: sideways, forwards and braking.
_GRIP_MPS2 = 10.0
_TOP_SURGE_MPS2 = 7.0
_TOP_BRAKING_MPS2 = 12.0
_HARD_MPS2 = 5.5  # nobody holds this sideways and lengthways at once
_COURSE_FROM_MPS = 2.5  # slower than this, the course is mostly noise
_SHORTEST_LEG_S = 0.85  # a faster receiver's differences would be mostly noise too
POSITION_ERROR_M = 50.0  # among tall buildings
_JUMPS_BELIEVED = 3  # after so many in a row, it was the earlier position that was wrong
_MOVES_ON_LEGS = 4  # neither noise nor a jump gives so many legs in one direction
_STRAIGHT_SHARE = 0.9
_ZEROS_DOUBTED_S = 300.0  # after a false one; longer than most stops
_LOST_AFTER_INTERVALS = 2.5  # one fix may go missing
_LOST_AFTER_S = 3.0  # the shortest wait before the GPS counts as lost
_SLOWEST_INTERVAL_S = 30.0  # a longer wait is a gap, not the logger's rate


class Leg(Struct, frozen=True):
    """Means between two fixes about a second apart, on the GPS's late clock."""

    start_s: float
    end_s: float
    speed_mps: float
    long_mps2: float
    yaw_rps: float  # NaN without a course


class GpsTrack:
    def __init__(self) -> None:
        self.last_s = -math.inf
        self.lost_after_s = _LOST_AFTER_S  # longer for a logger that writes few fixes
        self.position_deg = (nan, nan)
        self.last_fix: Fix | None = None  # the one that gave the position
        self.utc_offset_s = nan
        self.leg: Leg | None = None
        self.glitched = False  # no vehicle could have got from the last fixes to the newest
        self.speed_from_positions = False  # the newest speed was worked out from positions
        self._recent: deque[Fix] = deque(maxlen=_MOVES_ON_LEGS + 1)  # about a second apart
        self._false_zero_s = -math.inf
        self.was_misled = False  # the newest fix shows that the zeros just before it were false
        self._interval_s = 0.0
        self._position_s = -math.inf
        self._jumps = 0
        self._last_values = (nan, nan, nan)  # position and speed
        self._has_moved = False  # some logs have a speed, and one position throughout
        self._leg_start: Fix | None = None

    def is_frozen(self, fix: Fix) -> bool:
        """Some receivers repeat their last fix through a tunnel, speed and all."""
        same = (fix.lat_deg, fix.lon_deg, fix.speed_mps) == self._last_values
        return same and self._has_moved and fix.speed_mps > _COURSE_FROM_MPS

    def add(self, fix: Fix) -> tuple[float, Leg | None]:
        """The speed that the fix gives, or NaN, and the leg that it completes."""
        interval_s = fix.time_s - self.last_s
        self.lost_after_s = _LOST_AFTER_S
        if _LOST_AFTER_INTERVALS * interval_s > _LOST_AFTER_S:  # a slow logger, or a gap
            overdue_s = _LOST_AFTER_INTERVALS * min(interval_s, self._interval_s)
            self.lost_after_s = min(max(_LOST_AFTER_S, overdue_s), _SLOWEST_INTERVAL_S)
        self._interval_s = interval_s if interval_s < _SLOWEST_INTERVAL_S else 0.0
        self.last_s, self._last_values = fix.time_s, (fix.lat_deg, fix.lon_deg, fix.speed_mps)
        if not isnan(fix.utc_s):
            self.utc_offset_s = fix.utc_s - fix.time_s
        self._follow_position(fix)
        speed_mps = fix.speed_mps if 0 <= fix.speed_mps <= TOP_SPEED_MPS else nan
        if self._is_false_zero(fix):
            speed_mps, fix = nan, fix._replace(speed_mps=nan, course_deg=nan)
        if not isnan(speed_mps):
            self.speed_from_positions = False
        leg_start, self.glitched = self._leg_start, False
        span_s = fix.time_s - leg_start.time_s if leg_start else math.inf
        if span_s < _SHORTEST_LEG_S:
            return speed_mps, None
        self._leg_start, self.leg = fix, None
        if leg_start is None or span_s > self.lost_after_s:
            return speed_mps, None
        course_deg = fix.course_deg
        if (isnan(speed_mps) or isnan(course_deg)) and not self._jumps:
            ends = (leg_start.lat_deg, leg_start.lon_deg, fix.lat_deg, fix.lon_deg)
            chord_mps = distance_m(*ends) / span_s
            if isnan(speed_mps) and chord_mps <= TOP_SPEED_MPS:
                speed_mps, self.speed_from_positions = chord_mps, True
            if isnan(course_deg) and chord_mps > _COURSE_FROM_MPS:
                course_deg = bearing_deg(*ends)
            self._leg_start = fix._replace(speed_mps=speed_mps, course_deg=course_deg)
        long_mps2 = (speed_mps - leg_start.speed_mps) / span_s
        mean_mps = (speed_mps + leg_start.speed_mps) / 2
        yaw_rps = -wrap_deg(course_deg - leg_start.course_deg) * RAD_PER_DEG / span_s
        if min(speed_mps, leg_start.speed_mps) < _COURSE_FROM_MPS:
            yaw_rps = nan
        side_mps2 = abs(yaw_rps) * mean_mps
        self.glitched = (
            long_mps2 > _TOP_SURGE_MPS2
            or long_mps2 < -_TOP_BRAKING_MPS2
            or (side_mps2 > _HARD_MPS2 and abs(long_mps2) > _HARD_MPS2)
        )
        if not (self.glitched or isnan(long_mps2)):
            if side_mps2 > _GRIP_MPS2:  # with a steady speed, only the course is wrong
                yaw_rps = nan
            self.leg = Leg(leg_start.time_s, fix.time_s, mean_mps, long_mps2, yaw_rps)
        return speed_mps, self.leg

    def yaw_rps(self, now_s: float) -> float:
        leg = self.leg
        if leg is None or now_s - leg.end_s > self.lost_after_s:
            return nan
        return 0.0 if leg.speed_mps < MOVING_MPS else leg.yaw_rps

    def _is_false_zero(self, fix: Fix) -> bool:
        """Some loggers write a speed of zero where they have none, in every fix or in many."""
        fixes, self.was_misled = self._recent, False
        if not fixes or fix.time_s - fixes[-1].time_s >= _SHORTEST_LEG_S:
            fixes.append(fix)
        if len(fixes) <= _MOVES_ON_LEGS:
            return False
        if fix.speed_mps != 0:
            # No vehicle stands for a moment in the middle of a steady run.
            if fixes[_MOVES_ON_LEGS // 2].speed_mps == 0 and _is_steady_run(fixes):
                self._false_zero_s = fix.time_s
            return False
        span_s, line_m = fixes[-1].time_s - fixes[0].time_s, _apart_m(fixes[0], fixes[-1])
        if not line_m > MOVING_MPS * span_s:
            return False
        # Once they are found out, slow driving and corners count too.
        is_false = self.speed_from_positions or fix.time_s < self._false_zero_s + _ZEROS_DOUBTED_S
        # Positions may coast on after a sudden stop, so the proof has to begin with a zero.
        if not is_false and fixes[0].speed_mps == 0:
            is_false = self.was_misled = _is_steady_run(fixes)
        if is_false:
            self._false_zero_s = fix.time_s
        return is_false

    def _follow_position(self, fix: Fix) -> None:
        lat_deg, lon_deg, (last_lat_deg, last_lon_deg) = fix.lat_deg, fix.lon_deg, self.position_deg
        if isnan(lat_deg + lon_deg):
            return
        reach_m = POSITION_ERROR_M + TOP_SPEED_MPS * (fix.time_s - self._position_s)
        # No less than the true distance, which is then seldom needed.
        moved_m = M_PER_DEG * (abs(lat_deg - last_lat_deg) + abs(lon_deg - last_lon_deg))
        if moved_m > reach_m:
            moved_m = distance_m(last_lat_deg, last_lon_deg, lat_deg, lon_deg)
        if moved_m > reach_m and self._jumps < _JUMPS_BELIEVED:
            self._jumps += 1
            return
        self._jumps = 0
        self._has_moved = self._has_moved or moved_m > 0
        self.position_deg, self._position_s = (lat_deg, lon_deg), fix.time_s
        self.last_fix = fix


def _is_steady_run(fixes: deque[Fix]) -> bool:
    """Whether the positions move on in every leg, and in one direction."""
    legs_m = [_apart_m(start, end) for start, end in pairwise(fixes)]
    leg_s = (fixes[-1].time_s - fixes[0].time_s) / len(legs_m)
    is_straight = _apart_m(fixes[0], fixes[-1]) > _STRAIGHT_SHARE * sum(legs_m)
    return is_straight and min(legs_m) > _COURSE_FROM_MPS * leg_s


def _apart_m(a: Fix, b: Fix) -> float:
    return distance_m(a.lat_deg, a.lon_deg, b.lat_deg, b.lon_deg)
