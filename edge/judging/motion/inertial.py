"""The IMU in vehicle axes: turns its samples by the mount, and notices when the box is moved.

Each step's sample is turned into forward, left and up, loses the gyro's bias, and moves the speed
filter on. Once a second the means teach the biases, and show whether gravity is still where the
mount says. While it is not, or the box is in someone's hands, accelerations are unknown.
"""

import logging
import math
from collections.abc import Sequence
from itertools import chain
from math import inf, isnan, nan

from msgspec import Struct

from edge.core.calibration import Calibration
from edge.core.units import G_MPS2
from edge.judging.motion.axes import Axes, angle_deg, axes_from, dot, from_axes
from edge.judging.motion.gps import GpsTrack, Leg
from edge.judging.motion.gyro import GyroBias
from edge.judging.motion.mount import MountLearner
from edge.judging.motion.rest import Activity
from edge.judging.motion.speed import BACKWARDS_MPS, FixVerdict, SpeedEstimator
from edge.judging.motion.steps import STEP_S

log = logging.getLogger(__name__)

_HANDLED_RPS = 0.9  # of roll or pitch: more than a speed bump gives
_HANDLED_FOR_S = 2.0  # bridges the pauses of a hand that holds the box
_TIPPED_SHARE = 0.7  # the share of the resting force that is left on the vertical at 45°
_TILTED_MPS2 = 3.2  # 19°: steeper than roads are for long
_TILTED_FOR_S = 5  # longer than a ramp
_PUT_BACK_DEG = 10  # a box this near its old mount is back in it; allows for a hill
_NEW_UP_DEG = 3  # with no mount, the axes follow gravity in steps of this size
_REFINED_DEG = 5  # a mount that changes by less is the same one, better known
_JOLT_MPS2 = 0.5 * G_MPS2  # any blow that is worth a look gives a step's mean of this much
_WORST_MISFIT_M2PS2 = 0.5**2  # the filter does better than this with no pitch gyro at all
_PITCH_UNUSED_S = 300  # a pitch gyro that fits badly is set aside for this long
_FEWEST_STEPS = 4  # for a second's means
_STOPPED_MPS = 0.3
_STILL_YAW_ERROR_RPS = 0.002  # the gyro's own noise
_CREEPING_YAW_ERROR_RPS = 0.01  # it may be leaving a parking space, unseen by the GPS
_CREEPING_ERROR_PER_CHANGE = 20  # a changing yaw rate suggests creeping, so it adds doubt
_STRAIGHT_MPS2 = 0.5  # with no GPS, so little side force means little turning
_STRAIGHT_YAW_ERROR_RPS = 0.05
_ROUGHNESS_S = 3  # surfaces change quickly
_SIDE_OFFSET_S = 60  # long against a banked bend
_SIDE_OFFSET_FROM_MPS = 3  # a parking place's tilt is not the road's
_NO_STEP = (nan, nan, nan, nan)

# A plain tuple, for speed: long, lat, yaw, forward force and up force, as in `Motion`.
Signals = tuple[float, float, float, float, float]


class Scatter(Struct, frozen=True):
    """Standard deviations of a second's steps: up, sideways and forward."""

    vibration_mps2: float
    sway_mps2: float
    surge_mps2: float


class Inertial:
    def __init__(
        self, calibration: Calibration | None, speed: SpeedEstimator, gps: GpsTrack
    ) -> None:
        self.mount = MountLearner(calibration)
        self.activity = Activity()
        self.calibration: Calibration | None = None  # the one in use
        self.axes: Axes = axes_from((0.0, 0.0, 1.0))
        self._flat_axes = tuple(chain(*self.axes))  # quicker to unpack at every step
        self.mount_ready = False
        self.trusted = False  # the newest step's accelerations are fit to raise an event
        self.jolted = False  # the newest step was violent enough to look for an impact
        self.roughness_mps2 = 0.0  # how much the road shakes the steps' forward force
        self.level_mps2 = 0.0  # the usual vertical force, less gravity: the sensor's offset
        self.force_mps2 = self.slope_rate_mps3 = nan  # forward: the last second's, if trusted
        self.rows: list[tuple[float, ...]] = []  # this second's steps with a sample
        self._speed, self._gps = speed, gps
        self._gyro = GyroBias()
        self._upright = False  # `axes` has a true up, if perhaps no forward
        self._handled_until_s = -inf
        self._side_mps2 = 0.0  # the side force that turning does not explain, over 1 s
        self._side_offset_mps2 = 0.0  # its mean over a minute: sensor offset and camber
        self._tilted_s = 0
        self._last_yaw_rps = 0.0
        self._use(calibration)

    @property
    def has_gyro(self) -> bool:
        return self._gyro.seconds > 0 and not self._gyro.is_dead

    def step(self, now_s: float, sample: Sequence[float], is_fast: bool) -> Signals:
        """Run a step's mean sample through the filters."""
        gyro, speed = self._gyro, self._speed
        ax, ay, az, gx, gy, gz = sample
        if gyro.is_dead:
            gyro.is_dead = not (gx or gy or gz)
            gx = nan  # makes all three rates unknown below
        if not self._upright:
            self._turn_to(axes_from((ax, ay, az)))
        fx, fy, fz, lx, ly, lz, ux, uy, uz = self._flat_axes
        forward, left = fx * ax + fy * ay + fz * az, lx * ax + ly * ay + lz * az
        up = ux * ax + uy * ay + uz * az
        roll, pitch = fx * gx + fy * gy + fz * gz, lx * gx + ly * gy + lz * gz
        yaw = ux * gx + uy * gy + uz * gz
        gyro.yaw_rates_rps.append(yaw)
        self.mount.steps.append((yaw, ax, ay, az))
        self.rows.append((forward, left, up, roll, pitch, yaw))
        rise = up - G_MPS2
        self.jolted = math.hypot(forward, left, rise) > _JOLT_MPS2
        roll -= gyro.roll_rps
        pitch -= gyro.pitch_rps
        if math.hypot(roll, pitch) > _HANDLED_RPS and gyro.seconds:
            self._handled_until_s = now_s + _HANDLED_FOR_S
        if isnan(yaw):
            yaw = self._gps.yaw_rps(now_s)
        else:
            yaw = yaw - gyro.yaw_rps if gyro.yaw_known else nan
        kalman = speed.filter
        road_mps2 = kalman.v * yaw if now_s <= speed.known_until_s else nan
        if not self.mount_ready or now_s < self._handled_until_s:
            speed.coast(follow_trend=True)
            self.trusted = False
            return nan, nan, yaw, nan, rise
        if not isnan(yaw):
            pitch -= gyro.pitch_per_yaw * yaw
        slope_rate = -G_MPS2 * pitch if is_fast and gyro.pitch_known else nan
        if not isnan(road_mps2):
            self._side_mps2 += STEP_S * (left - road_mps2 - self._side_mps2)
            slope_rate += self._side_mps2 * yaw  # turning on a tilted road turns tilt into slope
        long_mps2 = speed.step(forward, slope_rate, yaw)
        if not speed.slope_known:
            long_mps2 = nan
        elif kalman.v < BACKWARDS_MPS and speed.may_reverse:
            long_mps2 = -long_mps2
        self.trusted = now_s > speed.doubted_until_s
        return long_mps2, left - self._side_offset_mps2, yaw, forward, rise

    def skip(self, follow_trend: bool) -> None:
        """A step with no sample."""
        self.mount.steps.append(_NO_STEP)
        self._gyro.yaw_rates_rps.append(nan)
        self._speed.coast(follow_trend)
        self.trusted = self.jolted = False

    def measure(self, speed_mps: float, age_s: float, now_s: float, valid_for_s: float) -> None:
        """Pass a measured speed on to the filter, and blame the pitch gyro if they disagree."""
        speed = self._speed
        verdict = speed.measure(speed_mps, age_s, now_s, valid_for_s)
        if speed.misfit_m2ps2 > _WORST_MISFIT_M2PS2:
            speed.misfit_m2ps2 = 0.0
            log.info("%.1f s: pitch gyro set aside, as speed fits the GPS badly with it", now_s)
            self._gyro.relearn_pitch(_PITCH_UNUSED_S)
        elif verdict is FixVerdict.IMU_WRONG:  # perhaps through a wrong bias
            self._gyro.relearn_pitch()

    def learn(self, leg: Leg, age_s: float, newest_step: int) -> None:
        """Hold the IMU against a GPS leg that ended `age_s` ago."""
        if not isnan(leg.yaw_rps):
            self._gyro.compare(leg, age_s)
        bias_rps = self._gyro.yaw_rps if self._gyro.yaw_known else nan
        self.mount.yaw_bias_rps = bias_rps if self.has_gyro else None
        self.mount.add(leg, newest_step)
        if self.mount.calibration is not self.calibration:
            self._use(self.mount.calibration)

    def second(self, now_s: float, speed_mps: float) -> tuple[Scatter, bool]:
        """The slow work on a second of samples. Gives their scatter, and whether a gyro ran."""
        rows, self.rows = self.rows, []
        self.force_mps2 = self.slope_rate_mps3 = nan
        if len(rows) < _FEWEST_STEPS:
            self._speed.second(now_s, nan, nan, False)
            return Scatter(nan, nan, nan), False
        forwards, lefts, ups, rolls, pitches, yaws = zip(*rows, strict=True)
        count, gyro, activity = len(rows), self._gyro, self.activity
        forward, left, up = sum(forwards) / count, sum(lefts) / count, sum(ups) / count
        pitch_rps, yaw_rps = sum(pitches) / count, sum(yaws) / count
        vibration_mps2 = math.dist(ups, (up,) * count) / math.sqrt(count)
        sway_mps2 = math.dist(lefts, (left,) * count) / math.sqrt(count)
        surge_mps2 = math.dist(forwards, (forward,) * count) / math.sqrt(count)
        force = from_axes(self.axes, forward, left, up)
        activity.second(force, math.hypot(vibration_mps2, sway_mps2), now_s < self._handled_until_s)
        slope_rate = -G_MPS2 * (pitch_rps - gyro.pitch_rps) if gyro.pitch_known else nan
        self._speed.second(now_s, forward if self.mount_ready else nan, slope_rate, activity.still)
        if self.trusted and gyro.yaw_known:
            self.force_mps2, self.slope_rate_mps3 = forward, slope_rate
            self._speed.measure_bend(now_s, left - self._side_offset_mps2, yaw_rps - gyro.yaw_rps)
        if not isnan(yaw_rps) and now_s > self._handled_until_s:
            filtered = self.mount_ready and gyro.pitch_known
            gyro.second(sum(rolls) / count, pitch_rps, follow_pitch=not filtered)
            if filtered and gyro.yaw_known:
                gyro.learn_leak(pitch_rps + self._speed.filter.b / G_MPS2, yaw_rps)
            self._learn_yaw_bias(yaw_rps, left, speed_mps)
        self.roughness_mps2 += (
            min(vibration_mps2, surge_mps2) - self.roughness_mps2
        ) / _ROUGHNESS_S
        self.level_mps2 = dot(activity.gravity_mps2, self.axes.up) - G_MPS2
        self._review_mount(now_s, up, speed_mps)
        return Scatter(vibration_mps2, sway_mps2, surge_mps2), not isnan(yaw_rps)

    def _learn_yaw_bias(self, yaw_rps: float, left_mps2: float, speed_mps: float) -> None:
        """From the seconds in which the vehicle cannot be turning, or hardly."""
        if self.activity.still and (isnan(speed_mps) or speed_mps < _STOPPED_MPS):
            self._gyro.not_turning(yaw_rps, _STILL_YAW_ERROR_RPS)
        elif speed_mps < _STOPPED_MPS:
            unsteady_rps = _CREEPING_ERROR_PER_CHANGE * abs(yaw_rps - self._last_yaw_rps)
            self._gyro.not_turning(yaw_rps, _CREEPING_YAW_ERROR_RPS + unsteady_rps)
        elif isnan(speed_mps) and self.mount_ready and abs(left_mps2) < _STRAIGHT_MPS2:
            self._gyro.not_turning(yaw_rps, _STRAIGHT_YAW_ERROR_RPS)
        self._last_yaw_rps = yaw_rps

    def _review_mount(self, now_s: float, up_mps2: float, speed_mps: float) -> None:
        """Suspend the mount while gravity is not where it should be."""
        gravity, calibration = self.activity.gravity_mps2, self.calibration
        is_tipped = up_mps2 < _TIPPED_SHARE * self.activity.resting_mps2
        if self.mount_ready:
            if speed_mps > _SIDE_OFFSET_FROM_MPS:
                excess_mps2 = self._side_mps2 - self._side_offset_mps2
                self._side_offset_mps2 += excess_mps2 / _SIDE_OFFSET_S
            tilt_mps2 = math.hypot(self._speed.filter.s, self._side_mps2)
            self._tilted_s = self._tilted_s + 1 if tilt_mps2 > _TILTED_MPS2 else 0
            if is_tipped or self._tilted_s > _TILTED_FOR_S:
                log.info("%.1f s: mount suspended, as the box is tilted", now_s)
                self.mount_ready, self._tilted_s = False, 0
                self.mount.forget()
                self.activity.restart()
        elif calibration and angle_deg(gravity, calibration.up) < _PUT_BACK_DEG:
            self._use(calibration)
        elif is_tipped:
            self.mount.forget()
            self.activity.restart()
            self._upright = False
        elif angle_deg(gravity, self.axes.up) > _NEW_UP_DEG:
            self._turn_to(axes_from(gravity, self.axes.forward))

    def _use(self, calibration: Calibration | None) -> None:
        self.calibration, was_ready = calibration, self.mount_ready
        self.mount_ready = calibration is not None
        if calibration is None:
            return
        old, kalman = self.axes, self._speed.filter
        self._gyro.pitch_rps -= self._speed.hand_over_bias() / G_MPS2
        self._turn_to(axes_from(calibration.up, calibration.forward))
        if was_ready and angle_deg(old.forward, self.axes.forward) < _REFINED_DEG:
            # Gravity is where it was; only its share along each new axis changes.
            kalman.s += G_MPS2 * dot(old.up, self.axes.forward)
            self._side_offset_mps2 += G_MPS2 * dot(old.up, self.axes.left)
        else:
            self._speed.restart_slope()
            self._side_mps2 = self._side_offset_mps2 = 0.0

    def _turn_to(self, axes: Axes) -> None:
        self._gyro.change_axes(self.axes, axes)
        self.axes, self._flat_axes, self._upright = axes, tuple(chain(*axes)), True
        self.rows = []
