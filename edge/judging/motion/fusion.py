"""Fuses the IMU and the GPS into the vehicle's motion, ten times a second.

Time moves in steps of 0.1 s. Each step takes the IMU's mean sample, if there is one, and then the
car's readings and the fixes that arrived in it. Every tenth step closes a second. Time in which no
sensor can tell anything is skipped, so that the cost follows the samples. In such a silence, only
the moments at which a trip may time out are stepped through.

While the GPS gives speeds, the car's are only held against them. They enter the filter as soon as
the GPS is overdue. So wheels that slip or stand still cannot spoil a drive under the open sky.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from math import inf, isnan, nan

from msgspec import Struct

from edge.core.calibration import Calibration
from edge.core.results import LONGEST_TUNNEL_S, TRIP_ENDS_AFTER_S, Gap, Motion, Second
from edge.core.samples import Array, Block, Fix
from edge.core.streams import CarReading
from edge.judging.motion.car import CAR_FRESH_S, Car
from edge.judging.motion.coverage import Coverage
from edge.judging.motion.gps import CREEP_MPS, MOVING_MPS, GpsTrack
from edge.judging.motion.inertial import Inertial, Signals
from edge.judging.motion.mount import DEFAULT_LAG_S
from edge.judging.motion.outage import InertialSecond, Outage
from edge.judging.motion.rest import QUIETEST_MPS2, Rest
from edge.judging.motion.speed import SpeedEstimator
from edge.judging.motion.steps import STEP_S, STEPS_PER_S, StepAverager, step_of

_HOLD_S = 0.4  # a slow IMU's sample is used for this long
_BRIEF_IMU_GAP_S = 3  # in a shorter one, the GPS's late accelerations would repeat a manoeuvre
_FRESH_FIX_S = 1.5
_STALE_READING_S = 1.0
_LONGEST_CAR_LAG_S = 2.0
_UNTRIED_CAR_WAITS_S = 6.0  # a slow receiver's rate shows only with its third fix
_STALE_FIX_S = 0.5  # an older fix was handed over too late to be placed in time
# Two short spans of a silence, in steps since a sensor was last heard, that are not skipped: just
# after a stop has ended the trip, and just after the longest tunnel has.
_TIME_OUTS = tuple(
    range((after_s + 8) * STEPS_PER_S, (after_s + 10) * STEPS_PER_S)
    for after_s in (TRIP_ENDS_AFTER_S, LONGEST_TUNNEL_S + 2)
)
_new_tuple = tuple.__new__  # twice as quick as a named tuple's own constructor
_LOOK_AHEAD_MOVING_S = 900
_LOOK_AHEAD_SAMPLES = 500_000  # bounds the memory, when a recording begins with hours of parking


class Movement(Struct, frozen=True):
    moving: bool | None  # None when no sensor can tell
    has_imu: bool
    felt: bool  # the IMU feels driving, whatever the GPS says
    still: bool  # the IMU feels nothing at all
    reversing: bool = False
    senses: bool = False  # a live IMU and a GPS are both at work


class FusedSecond(Struct, frozen=True):
    measured: Second  # not judged yet
    movement: Movement
    inertial: bool  # the accelerations come from the IMU, in a known mount
    has_gyro: bool
    gaps: list[Gap]
    calibration: Calibration | None
    fix: Fix | None  # the newest that gave a position
    steps: list[Motion]  # ten, or fewer in the first second after a silence
    is_unscaled: bool = False  # speed is the car's, whose scale is not learnt yet


class Fusion:
    def __init__(self, calibration: Calibration | None) -> None:
        self.gps = GpsTrack()
        self.coverage = Coverage()
        self.moving: bool | None = None
        self.second: FusedSecond | None = None  # set by the step that ends one
        self._speed = SpeedEstimator()
        self.inertial = Inertial(calibration, self._speed, self.gps)
        self._averager = StepAverager()
        self._rest = Rest()
        self._outage = Outage()
        self._car = Car(calibration)
        self._fixes: deque[Fix] = deque()
        self._readings: deque[CarReading] = deque()
        self._gps_speed_s = self._car_speed_s = -inf  # when each last gave the filter a speed
        self._next_step: int | None = None
        self._heard_step = 0
        self._sample: Sequence[float] = ()
        self._motion: list[Motion] = []

    @property
    def calibration(self) -> Calibration | None:
        return self.with_car(self.inertial.calibration)

    def with_car(self, mount: Calibration | None) -> Calibration | None:
        """The mount, and what is learnt of the car's speed."""
        fit = self._car.fit
        if mount is None or not fit.is_learnt:
            return mount
        return mount._replace(car_scale=fit.scale, car_lead_s=fit.lead_s)

    def forget_mount(self) -> None:
        """Start learning the mount and the sensor's offsets afresh."""
        self.inertial = Inertial(None, self._speed, self.gps)

    def accept(self, block: Block) -> Array:
        """Take a block in. Gives its IMU samples, less any that come too late."""
        self._fixes.extend(block.fixes)
        self._readings.extend(block.car)
        return self._averager.add(block.imu, block.until_s)

    def run(self, until_s: float) -> Iterator[Motion]:
        """Yield each step that is now complete. The attributes describe the step just yielded."""
        waiting, end = self._fixes, step_of(until_s)
        no_more = (end, 0, 0.0, 0.0, ())  # a step that the loop never reaches
        steps = self._averager.close(end)
        imu_step, count, first_s, last_s, mean = next(steps, no_more)
        fix_step = step_of(waiting[0].time_s) if waiting else end
        readings = self._readings
        car_step = step_of(readings[0].time_s) if readings else end
        step = self._next_step
        if step is None:
            if min(imu_step, fix_step, car_step) >= end:
                return
            step = self._heard_step = min(imu_step, fix_step, car_step)
        coverage, speed, advance = self.coverage, self._speed, self.inertial.step
        while step < end:
            if step == imu_step:
                self._sample, self._heard_step = mean, step
                coverage.imu_step(count, first_s, last_s)
                imu_step, count, first_s, last_s, mean = next(steps, no_more)
            elif (
                step < fix_step and step < car_step and (wake := self._wake_step(step, end)) > step
            ):
                step, self._motion = min(imu_step, fix_step, car_step, wake, end), []
                continue
            step += 1
            now_s = step / STEPS_PER_S
            if coverage.imu_usable and now_s - coverage.imu_last_s <= _HOLD_S:
                signals = advance(now_s, self._sample, coverage.imu_fast)
            else:
                signals = self._advance_on_gps(now_s)
            while car_step < step:
                self._take_reading(readings.popleft(), step)
                car_step = step_of(readings[0].time_s) if readings else end
            while fix_step < step:
                self._take_fix(waiting.popleft(), step)
                fix_step = step_of(waiting[0].time_s) if waiting else end
            speed_mps = speed.filter.v if now_s <= speed.known_until_s else nan
            if speed_mps < 0.0:
                speed_mps = -speed_mps if speed.may_reverse else 0.0
            if now_s < speed.capped_until_s:
                speed_mps = min(speed_mps, speed.ceiling_mps(now_s))
            motion = _new_tuple(Motion, (now_s, speed_mps) + signals)  # noqa: RUF005
            self._motion.append(motion)
            self.second = None if step % STEPS_PER_S else self._close_second(now_s)
            yield motion
        self._next_step = step

    def position_deg(self, now_s: float) -> tuple[float, float]:
        gps = self.gps
        return gps.position_deg if now_s - gps.last_s <= gps.lost_after_s else (nan, nan)

    def shortcomings(self) -> list[str]:
        """What the samples so far cannot tell, and why."""
        notes, period_s = [], self.coverage.imu_period_s
        unjudged = "harsh events, style and score are unknown"
        if self.gps.last_s == -inf and self._car_speed_s > -inf:
            notes.append("no GPS fix: the route is unknown, and speed is the car's own, unchecked")
        elif self.gps.last_s == -inf:
            notes.append("no GPS fix: speed, distance, route and road are unknown")
        if self.coverage.imu_last_s == -inf:
            notes.append(f"no accelerometer: {unjudged}")
        elif not self.coverage.imu_usable:
            notes.append(
                f"the accelerometer gives {1 / (period_s or inf):.1f} Hz, under 4: {unjudged}"
            )
        elif self.inertial.calibration is None:
            notes.append(
                "the mount is not ready, for it takes some minutes of turns or changes of speed "
                f"with a GPS fix: {unjudged}"
            )
        elif not self.inertial.has_gyro:
            notes.append("no gyro: yaw rate comes from the GPS course, and style from the rule")
        return notes

    def _wake_step(self, step: int, end: int) -> int:
        """The next step that matters if the sensors stay silent; `step` itself if it does."""
        silent_steps = step - self._heard_step
        has_imu = self._heard_step * STEP_S - self.coverage.imu_last_s < TRIP_ENDS_AFTER_S
        # An IMU that has dropped out is waited for. A GPS alone is, until its fix is overdue.
        waited_s = (
            TRIP_ENDS_AFTER_S if has_imu and self.coverage.imu_usable else self.gps.lost_after_s
        )
        if silent_steps < (waited_s + 1) * STEPS_PER_S:
            return step
        time_out = next((steps for steps in _TIME_OUTS if silent_steps < steps.stop), None)
        return self._heard_step + time_out.start if time_out else end

    def _advance_on_gps(self, now_s: float) -> Signals:
        self.inertial.skip(follow_trend=self._is_by_car(now_s))
        leg = self.gps.leg
        brief = self.coverage.imu_usable and now_s - self.coverage.imu_last_s < _BRIEF_IMU_GAP_S
        if leg is None or brief or now_s - leg.end_s > self.gps.lost_after_s:
            return nan, nan, nan, nan, nan
        yaw_rps = self.gps.yaw_rps(now_s)
        return leg.long_mps2, leg.speed_mps * yaw_rps, yaw_rps, nan, nan

    @property
    def _gps_lag_s(self) -> float:
        calibration = self.inertial.calibration
        return calibration.gps_lag_s if calibration else DEFAULT_LAG_S

    def _is_by_car(self, now_s: float) -> bool:
        return self._gps_speed_s < self._car_speed_s and now_s - self._car_speed_s <= CAR_FRESH_S

    def _take_reading(self, reading: CarReading, step: int) -> None:
        now_s, car = step / STEPS_PER_S, self._car
        self._heard_step = step
        waited_s = now_s - reading.time_s
        was_silent = car.is_silent(reading.time_s)
        has_speed = car.add(reading) and waited_s < _STALE_READING_S
        if car.fit.is_learnt:
            is_needed = now_s - self._gps_speed_s >= _FRESH_FIX_S
        else:  # it may be far off, so a slow receiver, or a log's first fix, is waited for
            wait_s = max(self.gps.lost_after_s, 0.0 if car.has_fitted else _UNTRIED_CAR_WAITS_S)
            is_needed = now_s - max(self.gps.last_s, car.first_heard_s) > wait_s
        if not (has_speed and is_needed):
            return
        if was_silent and self._speed.is_estimate(now_s, CAR_FRESH_S):
            self._speed.known_until_s = -inf  # dead reckoning is no ground to doubt the wheels
        age_s = waited_s + min(max(self._gps_lag_s - car.fit.lead_s, 0.0), _LONGEST_CAR_LAG_S)
        if isnan(speed_mps := car.believed_mps(self._speed, age_s, now_s)):
            return
        if self._rest.at_rest and speed_mps >= CREEP_MPS:
            if not car.is_new:
                return
            self._rest.set_off(now_s)
        self._speed.note_trend(car.trend_mps2())
        self.inertial.measure(speed_mps, age_s, now_s, CAR_FRESH_S)
        self._car_speed_s = now_s

    def _take_fix(self, fix: Fix, step: int) -> None:
        now_s = step / STEPS_PER_S
        is_stale = fix.time_s <= self.gps.last_s or now_s - fix.time_s > _STALE_FIX_S
        if is_stale or self.gps.is_frozen(fix):
            return
        if self._car.is_heard:
            fix = self._car.completed(fix)
        self._heard_step = step
        self.coverage.gps_fix(fix.time_s, self.gps.last_s, self.gps.lost_after_s)
        speed_mps, leg = self.gps.add(fix)
        age_s = now_s - fix.time_s + self._gps_lag_s
        if not isnan(speed_mps):
            self._gps_speed_s = now_s
        was_at_rest = self._rest.at_rest
        if not isnan(speed_mps) and self._rest.overrules(fix, speed_mps):
            self._speed.note_trend(0.0)
            if abs(self._speed.filter.v) < CREEP_MPS:  # if faster, it is just setting off
                self.inertial.measure(0.0, age_s, now_s, self.gps.lost_after_s)
            return
        # The IMU missed the start, or false zeros held the filter back.
        if (was_at_rest and not self._rest.at_rest) or self.gps.was_misled:
            self._speed.known_until_s = -inf
        self._speed.note_trend(self.gps.leg.long_mps2 if self.gps.leg else 0.0)
        # Only an IMU can tell a glitch from a crash.
        if not isnan(speed_mps) and (self._speed.has_imu or not self.gps.glitched):
            self.inertial.measure(speed_mps, age_s, now_s, self.gps.lost_after_s)
        if leg and self.coverage.imu_usable:
            self.inertial.learn(leg, age_s, step - 1)

    def _close_second(self, now_s: float) -> FusedSecond:
        steps, self._motion = self._motion, []
        _, speeds, longs, lats, yaws, _, _ = zip(*steps, strict=True)
        inertial, speed_mps = self.inertial, _mean(speeds)
        has_imu = bool(inertial.rows)
        scatter, has_gyro = inertial.second(now_s, speed_mps)
        self._rest.second(now_s, None if isnan(scatter.sway_mps2) else inertial.activity, speed_mps)
        if self._rest.at_rest and speed_mps >= CREEP_MPS:
            self._speed.stop()
            speed_mps = 0.0
        is_by_car = self._is_by_car(now_s)
        valid_for_s = CAR_FRESH_S if is_by_car else self.gps.lost_after_s
        estimated = not isnan(speed_mps) and self._speed.is_estimate(now_s, valid_for_s)
        if not estimated:
            speed_mps = min(speed_mps, self._speed.ceiling_mps(now_s))
        if not isnan(speed_mps):
            self.moving = speed_mps > MOVING_MPS
        else:
            self.moving = inertial.activity.driving if has_imu else None
        position_deg = self.position_deg(now_s)
        plain_mps = self._speed.fresh_gps_mps(now_s, speed_mps)  # late, but it cannot drift
        lat_deg, lon_deg = position_deg
        measured = Second(
            time_s=now_s,
            utc_s=now_s + self.gps.utc_offset_s,
            lat_deg=lat_deg,
            lon_deg=lon_deg,
            speed_mps=speed_mps,
            distance_m=0.0 if plain_mps < CREEP_MPS or self._rest.at_rest else plain_mps,
            long_mps2=_mean(longs),
            lat_mps2=_mean(lats),
            yaw_rps=_mean(yaws),
            vibration_mps2=scatter.vibration_mps2,
            sway_mps2=scatter.sway_mps2,
            surge_mps2=scatter.surge_mps2,
            estimated=estimated,
            speed_from_positions=self.gps.speed_from_positions and not is_by_car,
        )
        if self._car.is_heard:
            measured = measured._replace(**self._car.readings(now_s))
        if (top_mps := self._outage_top_mps(measured)) > 0:
            measured = measured._replace(outage_top_mps=top_mps)
        felt = has_imu and inertial.activity.driving and not self._rest.at_rest
        movement = Movement(
            self.moving,
            has_imu,
            felt,
            still=has_imu and inertial.activity.still,
            reversing=self._speed.may_reverse and self._speed.filter.v < -CREEP_MPS,
            senses=scatter.vibration_mps2 > QUIETEST_MPS2 and not isnan(lat_deg),
        )
        return FusedSecond(
            measured,
            movement,
            inertial.mount_ready and has_imu,
            has_gyro,
            self.coverage.second(now_s, self.gps.last_s, self.gps.lost_after_s),
            self.calibration,
            self.gps.last_fix,
            steps,
            is_by_car and not self._car.fit.is_learnt,
        )

    def _outage_top_mps(self, second: Second) -> float:
        inertial, fix = self.inertial, self.gps.last_fix
        if fix is None or inertial.calibration is None or second.speed_from_positions:
            return nan
        waited_s = second.time_s - fix.time_s
        has_fix = waited_s < _FRESH_FIX_S and not (second.estimated or isnan(second.speed_mps))
        age_s = waited_s + inertial.calibration.gps_lag_s - 0.5  # to the middle of the second
        rate_mps3 = inertial.slope_rate_mps3 if self.coverage.imu_fast else nan
        return self._outage.add(
            InertialSecond(second, inertial.force_mps2, rate_mps3, age_s), has_fix
        )


def _mean(values: Sequence[float]) -> float:
    """The mean of the values that are not NaN."""
    total = sum(values)
    if not isnan(total):
        return total / len(values)
    known = [value for value in values if not isnan(value)]
    return sum(known) / len(known) if known else nan


def look_ahead(blocks: Iterable[Block]) -> tuple[Calibration | None, Iterator[Block]]:
    """Learn the mount from a recording's beginning, so that all of it can then be judged.

    Gives the calibration, if the first 15 minutes of driving show it, and all the blocks again.
    """
    rest, seen, fusion = iter(blocks), [], Fusion(None)
    mount = fusion.inertial.mount
    now_s, moving_s, samples = 0.0, 0, 0
    for block in rest:
        seen.append(block)
        fusion.accept(block)
        for motion in fusion.run(block.until_s):
            now_s = motion.time_s
            if fusion.second:
                if fusion.moving:
                    moving_s += 1
                samples += max(round(1 / (fusion.coverage.imu_period_s or 1)), 10)
                enough = moving_s > _LOOK_AHEAD_MOVING_S or samples > _LOOK_AHEAD_SAMPLES
                if enough or mount.settled:
                    return fusion.with_car(mount.good_enough(step_of(now_s) - 1)), chain(seen, rest)
    return fusion.with_car(mount.good_enough(step_of(now_s) - 1)), iter(seen)
