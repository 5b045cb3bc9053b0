"""Tells whether the vehicle is at rest or driving, chiefly by the accelerometer."""

import math
from math import isnan

from edge.core.calibration import Vector
from edge.core.geo import distance_m
from edge.core.samples import Fix
from edge.core.units import G_MPS2
from edge.judging.motion.axes import ZERO, plus
from edge.judging.motion.gps import CREEP_MPS, MOVING_MPS

# What the accelerometer feels.
_GRAVITY_S = 10  # longer than most manoeuvres
STILL_MPS2 = 0.07  # scatter of 10 Hz means; an idling engine averages out within a step
QUIETEST_MPS2 = 1e-6  # a real sensor always scatters by more than this
_RESTING_S = 300  # manoeuvres add little to the force's size over this time
_WALKING_MPS2 = 1.0  # scatter: footsteps shake more than roads do
_IN_HAND_S = 10  # for gravity to settle after the box is tipped over
_TOP_PULL_MPS2 = 0.6  # so that one knock or a tilt of the box cannot pass for driving
_PULL_S = 6  # the pull is averaged over this, so driving takes three seconds to show
_STARTS_MPS2 = 0.2  # driving starts at this pull: more than people getting in give
_STOPS_MPS2 = 0.06  # driving ends at this pull: less than steady cruising gives
_ROLLS_AFTER_S = 10  # of unbroken shaking: longer than doors and passengers give

# When rest begins and ends.
_STOPPED_S = 3  # a gentle start feels still too, but is not slow for so long
_PUSH_MPS = 0.4  # a door or a passenger rocks the vehicle, but gives it no such speed
_PUSH_KEPT_PER_S = 0.8  # so that a slight lasting tilt does not add up to one
_SETTLES_S = 30  # the resting force follows the chip's warming over this time
_SHAKEN_S = 3  # longer than a door or a passing truck
_SETS_OFF_S = 8  # after a push, even the gentlest start shows in the GPS within this time
_CARRIED_M = 150.0  # further than a parked receiver wanders in one direction
_STRAIGHT_SHARE = 0.9
_UNFELT_CHANGE_MPS = 0.7  # between fixes: the IMU would have felt more
_FAR_M = 400.0  # further than a parked receiver wanders at all
_DRIVEN_MPS, _CRUISES_S = 8.0, 4  # wander is never so fast and steady


class Activity:
    """What the accelerometer alone says, in any mount: which way is up, and whether anything moves.

    Gravity is the mean force of the last seconds. A vehicle that drives keeps pulling the force
    away from that mean, gently and for seconds on end, which neither a knock nor a hand does.
    """

    def __init__(self) -> None:
        self.gravity_mps2: Vector = (0.0, 0.0, 0.0)  # the force of about the last 10 s
        self.still = False
        self.driving = False
        self._seconds = self._in_hand_s = self._shaken_s = 0
        self._pull_mps2 = 0.0
        self.force_mps2 = self.gravity_mps2  # of the newest second
        self.resting_mps2 = G_MPS2  # what this board reads at rest: offsets can make it 30 % off
        self.is_live_and_still = False  # False if a logger writes a constant for a dead IMU
        self._resting_s = 0

    @property
    def may_be_cruising(self) -> bool:
        """A straight and level road shakes the vehicle, but may give no pull for minutes."""
        return self._shaken_s >= _ROLLS_AFTER_S

    def restart(self) -> None:
        """The box was tipped over, so someone has it in their hands."""
        self._seconds, self._in_hand_s = 0, _IN_HAND_S

    def second(self, force_mps2: Vector, scatter_mps2: float, handled: bool) -> None:
        """Take in a second's mean force, in sensor axes, and the scatter about it."""
        self._seconds += 1
        offset = plus(force_mps2, self.gravity_mps2, -1)
        self.gravity_mps2 = plus(self.gravity_mps2, offset, 1 / min(self._seconds, _GRAVITY_S))
        steady = math.dist(force_mps2, self.force_mps2) < STILL_MPS2
        self.force_mps2 = force_mps2
        self.still = steady and scatter_mps2 < STILL_MPS2
        self.is_live_and_still = self.still and scatter_mps2 > QUIETEST_MPS2
        self._resting_s = min(self._resting_s + 1, _RESTING_S)
        self.resting_mps2 += (math.hypot(*force_mps2) - self.resting_mps2) / self._resting_s
        pull_mps2 = min(math.hypot(*offset), _TOP_PULL_MPS2)
        if self.still or self._seconds == 1:
            pull_mps2 = 0.0
        self._in_hand_s -= 1
        self._shaken_s = 0 if self.still else self._shaken_s + 1
        if handled or self._in_hand_s > 0 or (scatter_mps2 > _WALKING_MPS2 and not self.driving):
            pull_mps2 = self._pull_mps2 = 0.0
            self._shaken_s = 0
        self._pull_mps2 += (pull_mps2 - self._pull_mps2) / _PULL_S
        self.driving = self._pull_mps2 > (_STOPS_MPS2 if self.driving else _STARTS_MPS2)


class Rest:
    """Knows that the vehicle is at rest, whatever a wandering GPS says.

    A still accelerometer alone proves nothing, for a smooth road is still too. But a vehicle that
    has stopped cannot set off without the accelerometer feeling it. So rest begins when the IMU is
    still and speed is near zero, and lasts until the IMU feels a push or goes on shaking. On a
    ferry, or behind a tow truck, it may feel neither: there the GPS wins once it has clearly gone
    somewhere.
    """

    def __init__(self) -> None:
        self.at_rest = False
        self._has_driven = False
        self._force_mps2 = self._gained_mps = ZERO
        self._slow_s, self._fastest_mps = 0, 0.0  # since the IMU fell still
        self._shaken_s = self._cruised_s = 0
        self._speed_mps = 0.0
        self._pushed_s = -math.inf
        self._run_start: Fix | None = None  # of an unbroken run of fixes that say it moves steadily
        self._run_m = self._fix_s = self._fix_mps = 0.0

    def second(self, now_s: float, activity: Activity | None, speed_mps: float) -> None:
        """`activity` is None for a second without an IMU."""
        if activity is None:
            self.at_rest = False
        elif self.at_rest:
            self._watch(now_s, activity)
        else:
            is_steady = abs(speed_mps - self._speed_mps) < _UNFELT_CHANGE_MPS
            self._cruised_s = self._cruised_s + 1 if is_steady and speed_mps > _DRIVEN_MPS else 0
            self._has_driven |= activity.driving or self._cruised_s >= _CRUISES_S
            self._speed_mps = speed_mps
            is_still = activity.is_live_and_still
            self._slow_s = self._slow_s + 1 if is_still and speed_mps < CREEP_MPS else 0
            self._fastest_mps = max(self._fastest_mps, speed_mps) if is_still else 0.0
            # A vehicle that has not driven yet shows no stop. But if its GPS speed falls while
            # the IMU feels nothing, that speed was only wander.
            wanders = not self._has_driven and speed_mps < self._fastest_mps - MOVING_MPS
            if (self._slow_s >= _STOPPED_S or wanders) and now_s > self._pushed_s + _SETS_OFF_S:
                self._slow_s, self._fastest_mps = 0, 0.0
                self.at_rest, self._run_start, self._shaken_s = True, None, 0
                self._force_mps2, self._gained_mps = activity.force_mps2, ZERO

    def set_off(self, now_s: float) -> None:
        self.at_rest, self._has_driven, self._pushed_s = False, True, now_s

    def overrules(self, fix: Fix, speed_mps: float) -> bool:
        """Whether this fix's speed is only wander."""
        if not self.at_rest:
            return False
        is_steady = abs(speed_mps - self._fix_mps) < _UNFELT_CHANGE_MPS
        self._fix_mps = speed_mps
        if self._run_start is None or not (speed_mps > MOVING_MPS and is_steady):
            self._run_start, self._run_m = fix, 0.0
        else:
            self._run_m += speed_mps * (fix.time_s - self._fix_s)
        start, self._fix_s = self._run_start, fix.time_s
        away_m = distance_m(start.lat_deg, start.lon_deg, fix.lat_deg, fix.lon_deg)
        is_straight = isnan(away_m) or away_m > _STRAIGHT_SHARE * self._run_m
        if (is_straight and self._run_m > _CARRIED_M) or away_m > _FAR_M:
            self.set_off(fix.time_s)
        return self.at_rest and speed_mps >= CREEP_MPS

    def _watch(self, now_s: float, activity: Activity) -> None:
        push_mps2 = plus(activity.force_mps2, self._force_mps2, -1)
        self._force_mps2 = plus(self._force_mps2, push_mps2, 1 / _SETTLES_S)
        self._gained_mps = plus(push_mps2, self._gained_mps, _PUSH_KEPT_PER_S)
        self._shaken_s = 0 if activity.still else self._shaken_s + 1
        if math.hypot(*self._gained_mps) > _PUSH_MPS:
            self.set_off(now_s)
        elif self._shaken_s >= _SHAKEN_S:
            self.at_rest = False
