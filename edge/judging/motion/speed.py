"""Estimates speed and road slope from the IMU's steps and the GPS's late speeds.

The IMU moves the Kalman filter on ten times a second. A GPS speed tells how fast the vehicle was
about a second ago, so it is compared with what the filter held then. The two usually agree. When
they do not, either the GPS has jumped, and is ignored for a while, or the IMU has misled the
filter, which then starts again from the GPS. Without fixes the IMU carries speed on for a short
time, helped by stops and bends. Where the car gives its own speed, that then takes the GPS's
place, and goes through the same checks: see car.py.

The tuned values here were chosen on the town drive of docs/accuracy.md, unless a reason is given.
"""

import logging
from collections import deque
from enum import Enum, auto
from itertools import islice
from math import copysign, inf, isnan

from edge.judging.motion.kalman import Noise, SpeedFilter
from edge.judging.motion.steps import STEP_S

log = logging.getLogger(__name__)

# How fast the state becomes unsure.
_NOISE_WITH_GYRO = Noise(speed=0.06**2, slope=0.035**2, bias=0.002**2)
# Also for a slow IMU, whose pitch rate is mostly aliasing: slope then has to follow the GPS.
_NOISE_WITHOUT_GYRO = Noise(speed=0.2**2, slope=0.1**2, bias=0.0)
_NOISE_WITHOUT_IMU = 2.0**2  # variance of speed; any ordinary manoeuvre may be under way
_TURNING_RPS = 0.05  # slower than this, yaw rate is mostly steering corrections
_TURN_ERROR_MPS2 = 0.7  # the error in sideways tilt, which a turn makes into slope
_ANY_SLOPE_VARIANCE = 1.5**2  # a 15 % hill
_SLOPE_KNOWN_VARIANCE = 0.6**2  # a fifth of a harsh brake
_SLOPE_LOST_VARIANCE = 1.2**2  # well above the known level, so that acceleration does not flicker
_BIAS_UNKNOWN_VARIANCE = 0.1**2  # 0.6°/s: what a mean over 5 s leaves
_BIAS_KNOWN_VARIANCE = 0.015**2  # below this, changes of the bias are taken for the chip warming
_WARMING_S = 100.0  # a chip takes minutes to warm
_HISTORY_STEPS = 32  # covers the longest GPS lag
_IMU_GONE_STEPS = 20  # longer than a bus fault takes to mend

# How far a GPS speed is believed.
_GPS_VARIANCE = 0.15**2
_LAG_ERROR_S = 0.15  # receivers smooth, so their lag is not one number
_HARDEST_SMOOTHED_MPS2 = 4.0  # beyond it, a crash would make every fix worthless
# A receiver that has just started may still be catching up, and a new slope would take the blame
# for its errors. So while the slope is new, a moderate error makes speed unsure instead, and the
# fix then corrects speed rather than slope.
_SETTLES_S = 4.0  # for which a slope counts as new
_UNSETTLED_MPS = 0.3  # a smaller error is ordinary noise
_CATCHES_UP_MPS = 5.0  # a larger error is a jump
_UNSETTLED_FACTOR = 25.0  # large, so that speed takes nearly all of the error
_FRESH_S = 1.5  # the next fix of a 1 Hz receiver is not overdue yet
_JUMP_DEVIATIONS = 5.0  # real errors have longer tails than the filter assumes
# Ordinary driving changes speed between two fixes by less than this noise plus this acceleration.
_JUMP_MPS, _JUMP_MPS2 = 0.5, 2.0
_JUMP_IGNORED_S = 2.5  # two fixes
_JUMP_IGNORED_WITH_PROVEN_IMU_S = 10.0  # a home-made logger's false speed lasted 8 s
_PROVEN_AFTER_S = 10.0  # the IMU is proven once it has agreed with the GPS for this long
_PROOF_LAPSES_S = 3.0  # so long without a fix, and the IMU has to prove itself again
_CRASH_MPS2 = 12.0  # more than tyres give; it overloads the accelerometer
_SPIN_MPS2 = 15.0  # speed × yaw rate that no grip explains
_UPSET_STEPS = 10  # a blow or a spin counts for this long, as a wreck's forces come and go
_LOWEST_CEILING_MPS = 3.0  # so that setting off is never noticed late
_CONFIRMED_AFTER_S = 5.0  # by then a slope that drifted in an outage is right again

# When the IMU is to blame.
_DRIFTING_MPS = 1.0  # several times the usual error
_DRIFT_NOISE = Noise(speed=0.3**2, slope=0.1**2, bias=0.03**2)  # added per (m/s)² of such error
_DISAGREE_MPS = 3.0  # more than lag or a rough receiver explains
_DISAGREE_S = 2.5  # three fixes
_REGULAR_FIXES_S = 2.0  # after a longer wait, an error is to be expected
_RESTART_VARIANCE = 2.0**2  # the fix is late, and the IMU cannot say by how much
_DOUBT_S = 10.0  # the slope is learnt again in this time
_MISFIT_S = 30.0  # long enough to span a few manoeuvres

# Reversing, which a GPS speed does not show.
BACKWARDS_MPS = -0.2  # beyond the filter's error at rest
_FASTEST_REVERSE_MPS = 6.0
_AT_REST_MPS = 0.6  # a parked receiver's noise
_FORWARDS_MPS = 2.0

# Without an IMU, speed follows the trend of the newest fixes, to make up for their lag.
_TREND_SHARE = 0.75  # not all of it, or speed overshoots when a manoeuvre ends
_TREND_KEPT_PER_STEP = 0.95  # manoeuvres last a couple of seconds
_TOP_TREND_MPS2 = 3.0

# Without fixes.
_DEAD_RECKONING_S = 40.0  # by then the error is as large as town speeds
_LONGEST_HELD_S = 30.0  # with no IMU either: the slowest logger's interval
_AIDED_AFTER_S = 2.5  # while there are fixes, they are far better
_MANOEUVRE_VARIANCE = 2.0**2  # best over outages in town, UAH-DriveSet and KITTI drives
_BEND_RPS = 0.1  # in gentler bends, camber outweighs the side force
_SIDE_FORCE_VARIANCE = 0.5**2  # camber and body roll
# A smooth road can feel still too, so stillness is a stop only if the estimate is below this.
_STOPPED_MPS = 0.5
# In a vehicle that nearly always shakes while it drives, stillness says more. There it is a stop
# at any estimate that drift could explain.
_SHAKES_FROM_MPS = 5.0  # the shaking is measured above this speed
_SELDOM_STILL_SHARE = 0.2  # of those seconds: a vehicle that is still less often counts as shaking
_DRIFTED_MPS = 6.0  # the most that drift explains
_STOPPED_NOISE = Noise(speed=0.2**2, slope=0.2**2, bias=0.01**2)  # the vehicle may be creeping
_MEAN_PITCH_VARIANCE = 0.2**2  # of a second's pitch rate, about its long-run mean of zero
_AID_DEVIATIONS = 4.0  # a stop or a bend that is further out than this is something else


class FixVerdict(Enum):
    """What a GPS speed turned out to be."""

    FIRST = auto()  # speed was unknown, or the IMU has not run for long enough: it starts from it
    AGREES = auto()
    ROUGH = auto()  # too far out for the filter, but only a noisy receiver: it counts for less
    JUMP = auto()  # the GPS is wrong, and is ignored
    IMU_WRONG = auto()  # the filter starts again from the GPS


class SpeedEstimator:
    def __init__(self) -> None:
        self.filter = SpeedFilter()
        self.known_until_s = -inf
        self.doubted_until_s = -inf  # the IMU and the GPS disagree: perhaps the box was turned
        self.capped_until_s = -inf  # the filter has not proved itself: see `ceiling_mps`
        self.may_reverse = False
        self.misfit_m2ps2 = 0.0  # mean square error at the fixes, with the pitch gyro in use
        self.has_imu = False  # the accelerometer moves the filter on
        self._has_pitch_gyro = self._follows_trend = False
        # The acceleration of each recent step, the newest first, and its size.
        self._longs_mps2 = deque([0.0] * _HISTORY_STEPS, maxlen=_HISTORY_STEPS)
        self._sizes_mps2 = self._longs_mps2.copy()
        self._trend_mps2 = 0.0
        self._still_share = 0.0  # of the recent seconds of driving
        self._steps_without_imu = 0
        self._measured_s, self._measured_mps = -inf, 0.0  # the newest fix that was taken in
        self._jump_ends_s: float | None = None  # set while the GPS is being ignored
        self._agreed_s = self._disagreed_s = 0.0  # for how long fixes have matched, or not
        self._confirmed_s = 0.0  # for how long fixes have matched closely, since any doubt
        self._upset_steps = 0  # for which a blow or a spin keeps the force from adding speed
        self._slope_age_s = 0.0  # for how long the IMU has run since the slope was restarted
        self.restart_slope()

    def fresh_gps_mps(self, now_s: float, otherwise_mps: float) -> float:
        return self._measured_mps if now_s - self._measured_s < _FRESH_S else otherwise_mps

    @property
    def measured_s(self) -> float:
        return self._measured_s

    @property
    def hardest_mps2(self) -> float:
        """The largest acceleration of the last seconds."""
        return max(self._sizes_mps2)

    def earlier_mps(self, age_s: float) -> float:
        return self.filter.v - self._gained_mps(abs(self.filter.v), age_s)

    def is_estimate(self, now_s: float, valid_for_s: float) -> bool:
        """Whether speed is dead-reckoned: the last fix that was believed is too old."""
        return now_s - self._measured_s > valid_for_s

    def ceiling_mps(self, now_s: float) -> float:
        """The most that may be reported as measured. Until the filter has proved itself, that is
        the GPS's own speed, which is late but cannot overshoot."""
        is_proven = self.has_imu and self._confirmed_s >= _CONFIRMED_AFTER_S
        if is_proven and now_s - self._measured_s < _FRESH_S:
            return inf
        return max(self._measured_mps, _LOWEST_CEILING_MPS)

    def restart_slope(self) -> None:
        self.slope_known, self._confirmed_s, self._slope_age_s = False, 0.0, 0.0
        self.filter.b = self._expected_bias_mps3 = self._warming_mps4 = 0.0
        self.filter.restart_slope(0.0, _ANY_SLOPE_VARIANCE, _BIAS_UNKNOWN_VARIANCE)

    def stop(self) -> None:
        """The vehicle is known to be at rest."""
        self.filter.restart_speed(0.0, _STOPPED_NOISE.speed)
        self._measured_mps = self._trend_mps2 = 0.0

    def hand_over_bias(self) -> float:
        """The filter's share of the pitch gyro's bias, which the caller subtracts from now on."""
        bias_mps3, self.filter.b = self.filter.b, 0.0
        self._expected_bias_mps3 -= bias_mps3
        return bias_mps3

    def step(self, force_mps2: float, slope_rate_mps3: float, yaw_rps: float) -> float:
        """Move on one step, and return the acceleration. The rate is NaN without a pitch gyro."""
        kalman, slope_mps2 = self.filter, self.filter.s
        long_mps2 = force_mps2 - slope_mps2
        if abs(long_mps2) > _CRASH_MPS2 or abs(kalman.v * yaw_rps) > _SPIN_MPS2:
            self._upset_steps, self._confirmed_s, self.may_reverse = _UPSET_STEPS, 0.0, False
        if self._upset_steps:  # it may be sliding backwards, so that slowing feels like speeding up
            self._upset_steps -= 1
            force_mps2 = min(force_mps2, kalman.s)
        if isnan(slope_rate_mps3):
            self._has_pitch_gyro = False
            kalman.b = kalman.p_bb = kalman.p_sb = kalman.p_vb = 0.0
            kalman.predict(STEP_S, force_mps2, 0.0, _NOISE_WITHOUT_GYRO)
        else:
            if not self._has_pitch_gyro:
                self._has_pitch_gyro, kalman.p_bb = True, _BIAS_UNKNOWN_VARIANCE
            kalman.predict(STEP_S, force_mps2, slope_rate_mps3, _NOISE_WITH_GYRO)
            if abs(yaw_rps) > _TURNING_RPS:
                kalman.p_ss += (_TURN_ERROR_MPS2 * yaw_rps) ** 2 * STEP_S
        self.slope_known = kalman.p_ss < (
            _SLOPE_LOST_VARIANCE if self.slope_known else _SLOPE_KNOWN_VARIANCE
        )
        self._longs_mps2.appendleft(force_mps2 - slope_mps2)
        self._sizes_mps2.appendleft(abs(force_mps2 - slope_mps2))
        self._slope_age_s += STEP_S
        self.has_imu, self._steps_without_imu = True, 0
        return long_mps2

    def coast(self, follow_trend: bool) -> None:
        """Move on one step with no force to go by."""
        kalman = self.filter
        self._follows_trend = follow_trend
        self._trend_mps2 *= _TREND_KEPT_PER_STEP
        if follow_trend and kalman.v > 0:
            kalman.v = max(kalman.v + self._trend_mps2 * STEP_S, 0.0)
        kalman.p_vv += _NOISE_WITHOUT_IMU * STEP_S
        kalman.p_ss = min(kalman.p_ss + _NOISE_WITHOUT_GYRO.slope * STEP_S, _ANY_SLOPE_VARIANCE)
        kalman.p_vs = kalman.p_vb = 0.0
        self._longs_mps2.appendleft(0.0)
        self._sizes_mps2.appendleft(0.0)
        self._steps_without_imu += 1
        self.has_imu = self.has_imu and self._steps_without_imu < _IMU_GONE_STEPS

    def note_trend(self, long_mps2: float) -> None:
        if abs(long_mps2) > _TOP_TREND_MPS2:
            long_mps2 = copysign(_TOP_TREND_MPS2, long_mps2)
        self._trend_mps2 = _TREND_SHARE * long_mps2

    def measure(
        self, speed_mps: float, age_s: float, now_s: float, valid_for_s: float
    ) -> FixVerdict:
        """Take in a GPS speed that was true `age_s` ago."""
        kalman, interval_s = self.filter, now_s - self._measured_s
        gained_mps = self._gained_mps(speed_mps, age_s)
        then_mps = kalman.v - gained_mps
        # GPS speed has no sign. From rest, a good IMU knows that the vehicle set off backwards.
        backwards = self.may_reverse and then_mps < BACKWARDS_MPS
        signed_mps = -speed_mps if backwards and speed_mps < _FASTEST_REVERSE_MPS else speed_mps
        error_mps = abs(signed_mps - then_mps)
        # Speed then = speed now - ∫ (force - slope), so the fix also tells of the slope.
        # `h_s` and `z` are as in `SpeedFilter.update`.
        h_s = age_s if self.has_imu else 0.0
        z = signed_mps + gained_mps + h_s * kalman.s
        # Receivers smooth, so a fix is less sure during and just after a manoeuvre.
        hardest_mps2 = self.hardest_mps2
        variance = _GPS_VARIANCE + (_LAG_ERROR_S * min(hardest_mps2, _HARDEST_SMOOTHED_MPS2)) ** 2
        variance /= min(interval_s + 0.01, 1.0)  # fixes within a second share their error
        if self.has_imu and self._slope_age_s < _SETTLES_S and error_mps < _CATCHES_UP_MPS:
            kalman.p_vv += _UNSETTLED_FACTOR * max(error_mps - _UNSETTLED_MPS, 0.0) ** 2

        if now_s > self.known_until_s or (self.has_imu and self._slope_age_s < age_s):
            verdict = FixVerdict.FIRST
            kalman.restart_speed(speed_mps + gained_mps, variance + h_s**2 * kalman.p_ss)
            log.debug("%.1f s: speed starts from the GPS", now_s)
        elif self._jump_goes_on(error_mps, now_s):
            return FixVerdict.JUMP
        elif kalman.update(1.0, h_s, 0.0, z, variance, _JUMP_DEVIATIONS):
            self._adapt(error_mps, interval_s)
            verdict = FixVerdict.IMU_WRONG if self._keeps_erring(interval_s) else FixVerdict.AGREES
        elif self._jump_begins(speed_mps, interval_s):
            self._jump_ends_s = now_s + self._patience_s(interval_s, hardest_mps2)
            return FixVerdict.JUMP
        elif error_mps < _DISAGREE_MPS:
            verdict = FixVerdict.ROUGH
            kalman.update(1.0, h_s, 0.0, z, variance + (error_mps / 2) ** 2)
        else:
            verdict = FixVerdict.IMU_WRONG

        if verdict is FixVerdict.IMU_WRONG:
            self._restart(speed_mps, error_mps, now_s)
        self._note_fix(speed_mps, error_mps, now_s, interval_s)
        self.known_until_s = now_s + (_DEAD_RECKONING_S if self.has_imu else valid_for_s)
        return verdict

    def _note_fix(
        self, speed_mps: float, error_mps: float, now_s: float, interval_s: float
    ) -> None:
        """What a fix that was believed says about the direction, and about the filter."""
        if speed_mps < _AT_REST_MPS and error_mps < _AT_REST_MPS:
            self.may_reverse = self._has_pitch_gyro
        elif self.filter.v > _FORWARDS_MPS:
            self.may_reverse = False
        self._jump_ends_s = None
        self._agreed_s = self._agreed_s + min(interval_s, 1.0) if error_mps < _DISAGREE_MPS else 0.0
        if interval_s > _PROOF_LAPSES_S or error_mps > _DISAGREE_MPS:
            self._confirmed_s = 0.0
        elif error_mps < _DRIFTING_MPS:
            self._confirmed_s += interval_s
        is_unproven = self.has_imu and self._confirmed_s < _CONFIRMED_AFTER_S
        self.capped_until_s = now_s + _FRESH_S if is_unproven else -inf
        self._measured_s, self._measured_mps = now_s, speed_mps

    def _gained_mps(self, speed_mps: float, age_s: float) -> float:
        """By how much speed has changed since a fix was true."""
        if self._follows_trend and not self.has_imu:
            return max(self._trend_mps2 * age_s, -speed_mps)
        steps = age_s / STEP_S if age_s > 0.0 else 0.0
        whole = int(steps) if steps < _HISTORY_STEPS else _HISTORY_STEPS - 1
        longs_mps2 = self._longs_mps2
        return (sum(islice(longs_mps2, whole)) + steps % 1.0 * longs_mps2[whole]) * STEP_S

    def _jump_begins(self, speed_mps: float, interval_s: float) -> bool:
        """It is the GPS that changed suddenly, and not the filter that drifted from it."""
        usual_mps = _JUMP_MPS + _JUMP_MPS2 * min(interval_s, 1.0)
        return self._jump_ends_s is None and abs(speed_mps - self._measured_mps) > usual_mps

    def _jump_goes_on(self, error_mps: float, now_s: float) -> bool:
        ends_s = self._jump_ends_s
        return ends_s is not None and now_s < ends_s and error_mps > _DISAGREE_MPS

    def _patience_s(self, interval_s: float, hardest_mps2: float) -> float:
        """For how long the IMU is believed against a GPS that has jumped."""
        proven = self.has_imu and interval_s < _PROOF_LAPSES_S and self._agreed_s > _PROVEN_AFTER_S
        if proven and hardest_mps2 < _CRASH_MPS2:
            return _JUMP_IGNORED_WITH_PROVEN_IMU_S
        return _JUMP_IGNORED_S

    def _keeps_erring(self, interval_s: float) -> bool:
        """An unsure filter lets any fix in, so a wrong IMU shows only as error after error."""
        return self.has_imu and interval_s < _REGULAR_FIXES_S and self._disagreed_s > _DISAGREE_S

    def _adapt(self, error_mps: float, interval_s: float) -> None:
        """Keep count of the errors, and lean less on an IMU that is poorer than most."""
        if self._has_pitch_gyro and interval_s < _FRESH_S:
            excess = min(error_mps, _DISAGREE_MPS) ** 2 - self.misfit_m2ps2
            self.misfit_m2ps2 += excess * interval_s / _MISFIT_S
        if error_mps > _DRIFTING_MPS and self.has_imu:
            kalman, squared = self.filter, error_mps**2 * min(interval_s, 1.0)
            kalman.p_vv += _DRIFT_NOISE.speed * squared
            kalman.p_ss += _DRIFT_NOISE.slope * squared
            kalman.p_bb += _DRIFT_NOISE.bias * squared
        self._disagreed_s = self._disagreed_s + interval_s if error_mps > _DISAGREE_MPS else 0.0

    def _restart(self, speed_mps: float, error_mps: float, now_s: float) -> None:
        log.info("%.1f s: speed filter reset, as it was %.1f m/s from the GPS", now_s, error_mps)
        self.filter.restart_speed(speed_mps, _RESTART_VARIANCE)
        self.restart_slope()
        for history in (self._longs_mps2, self._sizes_mps2):
            history.extend([0.0] * _HISTORY_STEPS)
        self.may_reverse, self._disagreed_s = False, 0.0
        self.doubted_until_s = now_s + _DOUBT_S

    def measure_bend(self, now_s: float, lat_mps2: float, yaw_rps: float) -> None:
        """While the GPS is out, a bend tells the speed: side force = speed × yaw rate."""
        gps_is_out = self._measured_s + _AIDED_AFTER_S < now_s <= self.known_until_s
        if gps_is_out and abs(yaw_rps) > _BEND_RPS:
            self.filter.update(yaw_rps, 0.0, 0.0, lat_mps2, _SIDE_FORCE_VARIANCE, _AID_DEVIATIONS)

    def second(self, now_s: float, force_mps2: float, slope_rate_mps3: float, still: bool) -> None:
        """Once a second, with that second's means: what is known with no help from the GPS."""
        if not self.has_imu:
            self.known_until_s = min(self.known_until_s, self._measured_s + _LONGEST_HELD_S)
        if isnan(force_mps2):
            return
        self._follow_warming()
        kalman = self.filter
        lost = now_s > self.known_until_s  # too long without a fix for any estimate of speed
        has_rate = self._has_pitch_gyro and not isnan(slope_rate_mps3)
        is_reckoning = not lost and now_s > self._measured_s + _AIDED_AFTER_S
        if not (lost or is_reckoning) and kalman.v > _SHAKES_FROM_MPS:
            self._still_share += (float(still) - self._still_share) / _MISFIT_S
        if (
            still
            and is_reckoning
            and self._still_share < _SELDOM_STILL_SHARE
            and abs(kalman.v) < _DRIFTED_MPS
        ):
            kalman.restart_speed(0.0, _STOPPED_NOISE.speed)
        if still and (lost or abs(kalman.v) < _STOPPED_MPS):
            # At rest the force is all slope, and the pitch rate all bias.
            fits = kalman.update(0.0, 1.0, 0.0, force_mps2, _STOPPED_NOISE.slope, _AID_DEVIATIONS)
            if lost and not fits:
                kalman.p_ss *= 2  # if the force keeps disagreeing, it is the slope that is wrong
            if has_rate:
                kalman.update(0.0, 0.0, 1.0, slope_rate_mps3, _STOPPED_NOISE.bias, _AID_DEVIATIONS)
            if not lost:
                kalman.update(1.0, 0.0, 0.0, 0.0, _STOPPED_NOISE.speed)
        elif lost:  # the same holds on average while driving, which keeps the slope in bounds
            kalman.update(0.0, 1.0, 0.0, force_mps2, _ANY_SLOPE_VARIANCE)
            if has_rate:
                kalman.update(0.0, 0.0, 1.0, slope_rate_mps3, _MEAN_PITCH_VARIANCE)
        if lost:
            kalman.restart_speed(0.0, 1.0)
        elif is_reckoning and not still:
            self._curb_drift(force_mps2)

    def _curb_drift(self, force_mps2: float) -> None:
        """Manoeuvres end, but a wrong slope lasts, and speed runs away with it. So a weak
        measurement says that there is no acceleration. It counts more as the slope grows unsure."""
        kalman = self.filter
        kalman.update(0.0, 1.0, 0.0, force_mps2, _MANOEUVRE_VARIANCE)
        if kalman.v < (-_FASTEST_REVERSE_MPS if self.may_reverse else 0.0):
            kalman.update(1.0, 0.0, 0.0, 0.0, _STOPPED_NOISE.speed)
            self.may_reverse = False

    def _follow_warming(self) -> None:
        """Corrections of the bias that all go one way are the chip warming, so expect more."""
        kalman = self.filter
        if self._has_pitch_gyro:
            if kalman.p_bb < _BIAS_KNOWN_VARIANCE:
                self._warming_mps4 += (kalman.b - self._expected_bias_mps3) / _WARMING_S
            kalman.b += self._warming_mps4
        self._expected_bias_mps3 = kalman.b
