"""Harsh braking, acceleration, cornering and swerves, by rule, at 10 Hz.

The detector follows manoeuvres: spells of acceleration in one direction. One begins when the
acceleration passes 70 % of the level at which it would be logged, and ends 0.3 s after it falls
back, so that hovering about the level makes one event. Its size is a running median, which a
pothole is too brief to move. A swerve is a brief manoeuvre to one side, then one to the other.
"""

from collections import deque
from math import hypot, inf, isnan, sqrt

from edge.config.driving import DrivingSettings
from edge.core.reasons import ReasonPart, because, length, speed
from edge.core.results import NEAR_MISS, Event, Motion
from edge.core.units import G_MPS2, KMH_PER_MPS
from edge.judging.alerts import AlertPolicy
from edge.judging.events.evasion import Evasion, EvasionDetector
from edge.judging.levels import levels_for, pulling_away_beep_g
from edge.judging.motion.fusion import Fusion
from edge.judging.motion.geometry import bend_radius_m, comfortable_speed_mps
from edge.judging.motion.steps import STEP_S

_KIND_OF_DIRECTION = {
    "ahead": "harsh_acceleration",
    "back": "harsh_brake",
    "left": "harsh_corner",
    "right": "harsh_corner",
}
_BEGINS_AT_SHARE = 0.7  # of the level at which it is logged
_ENDS_AFTER_S = 0.25
_LONGEST_IMU_GAP_S = 1.0  # a manoeuvre goes on through a gap in the samples of this length
# Parking is not judged, but an emergency stop from above this speed is followed to a halt.
_SLOWEST_MPS = 2.5
_PULLING_AWAY_MPS = 25 / KMH_PER_MPS
_NEAR_MISS_G = {"harsh_brake": 0.6, "swerve": 0.45}  # what ordinary driving hardly ever reaches
_APART_S = 1.0  # evasive action closer than this to another event is a part of that
_CORNER_TURN_RAD = 0.45  # what turns less, and is brief, is a lane change or half a swerve
_BRIEF_S = 2.0
_SWERVE_PAUSE_S = 1.0  # the longest pause between a swerve's halves
_SWERVE_FROM_MPS = 8.0
_UNKNOWN_SPEED_MPS = 110 / 3  # assumed without a GPS: high, so that no real turn is ruled out
_LEAST_SHARE_FROM_YAW = 0.3  # if turning explains less of the side force, it is only rocking
_BODY_ROLL_FACTOR = 1.25  # by which roll and camber may add to speed × yaw rate
_TILT_SHARE = 0.4  # of the vertical force that a tilt would lose; see `may_be_tilt`
_STEADY_MPS2 = 0.3  # the noise that may be left in a manoeuvre's size
_FELT_SHARE = 0.5  # of an acceleration must show in the raw force, or it may be a wrong slope


class _Manoeuvre:
    """An acceleration in one direction, while it lasts."""

    def __init__(self, direction: str, motion: Motion, fusion: Fusion) -> None:
        self.direction = direction
        self.kind = _KIND_OF_DIRECTION[direction]
        self.is_sideways = self.kind == "harsh_corner"
        self.start_s = self.end_s = motion.time_s - STEP_S
        self.speed_mps = motion.speed_mps
        self.position_deg = fusion.position_deg(motion.time_s)
        self.peak_g = 0.0
        self.at_peak = motion
        self.turned_rad = 0.0
        self.report_due_s = 0.0
        self.is_event = self.beeped = False
        # The newest steps, each with its size in m/s².
        self._steps: deque[tuple[float, Motion]] = deque(
            maxlen=_median_steps(self.is_sideways, fusion)
        )
        self._resting_up_mps2 = fusion.inertial.level_mps2
        self._up_lost_mps2 = self._up_lost_if_tilted_mps2 = 0.0  # summed over the steps

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def may_be_tilt(self) -> bool:
        """A box that tips shows gravity lengthways too, but loses some of it from the vertical."""
        return self._up_lost_mps2 > _TILT_SHARE * self._up_lost_if_tilted_mps2

    def add(self, size_mps2: float, motion: Motion) -> None:
        self._up_lost_mps2 += self._resting_up_mps2 - motion.up_force_mps2
        self._up_lost_if_tilted_mps2 += G_MPS2 - sqrt(max(G_MPS2**2 - size_mps2**2, 0.0))
        steps = self._steps
        steps_below = round((motion.time_s - self.end_s) / STEP_S) - 1
        steps.extend([(0.0, motion)] * steps_below + [(size_mps2, motion)])
        self.end_s = motion.time_s
        self.turned_rad += abs(motion.yaw_rps) * STEP_S
        # The median of a full window, in which the steps yet to come count as zero.
        half = (steps.maxlen or 0) // 2
        if len(steps) >= max(5, half + 2):
            median_mps2, at_median = sorted(steps)[-half - 1]
            if median_mps2 / G_MPS2 > self.peak_g:
                self.peak_g, self.at_peak = median_mps2 / G_MPS2, at_median


class EventDetector:
    def __init__(self, settings: DrivingSettings, policy: AlertPolicy) -> None:
        self.events: list[Event] = []  # the caller empties it
        self._policy = policy
        self._levels = levels = levels_for(settings)
        begins = {kind: level.log_g * G_MPS2 * _BEGINS_AT_SHARE for kind, level in levels.items()}
        self._brake_mps2, self._surge_mps2 = begins["harsh_brake"], begins["harsh_acceleration"]
        self._side_mps2 = min(begins["harsh_corner"], begins["swerve"])
        self._emergency_mps2 = levels["harsh_brake"].beep_g * G_MPS2
        self._under_way: dict[str, _Manoeuvre] = {}  # by direction
        self._half_swerve: _Manoeuvre | None = None
        self._pulling_away_beep_g = pulling_away_beep_g(settings)
        self._evasions = EvasionDetector(levels["swerve"].log_g * G_MPS2)
        self._reported_until_s = -inf

    @property
    def has_manoeuvre(self) -> bool:
        return bool(self._under_way)

    def step(self, motion: Motion, fusion: Fusion) -> None:
        long_mps2, lat_mps2 = motion.long_mps2, motion.lat_mps2
        sideways = abs(lat_mps2) > self._side_mps2
        lengthways = long_mps2 > self._surge_mps2 or -long_mps2 > self._brake_mps2
        evasions = self._evasions
        evasions.recent.append(motion)
        if (sideways or lengthways) and fusion.inertial.trusted:
            is_creeping = motion.speed_mps < _SLOWEST_MPS  # False if speed is unknown
            is_halting = -long_mps2 > self._emergency_mps2 and "back" in self._under_way
            is_felt = lengthways and motion.forward_force_mps2 / long_mps2 > _FELT_SHARE
            if is_felt and (is_halting or not is_creeping):
                self._extend("ahead" if long_mps2 > 0 else "back", abs(long_mps2), motion, fusion)
            size_mps2 = _turning_mps2(motion, fusion) if sideways and not is_creeping else 0.0
            if size_mps2 > self._side_mps2:
                self._extend("left" if lat_mps2 > 0 else "right", size_mps2, motion, fusion)
            if hypot(long_mps2, lat_mps2) > evasions.level_mps2 * _BEGINS_AT_SHARE:
                evasions.step(fusion)
        if self._under_way:
            self._end_those_over(motion, fusion)
        elif evasions.evasion and motion.time_s - evasions.evasion.end_s > _APART_S:
            self._end_evasion(evasions.evasion)

    def finish(self, now_s: float) -> None:
        for manoeuvre in list(self._under_way.values()):
            self._end(manoeuvre, now_s)
        if self._evasions.evasion:
            self._end_evasion(self._evasions.evasion)

    def _extend(self, direction: str, size_mps2: float, motion: Motion, fusion: Fusion) -> None:
        manoeuvre = self._under_way.get(direction)
        if manoeuvre is None:
            may_move = fusion.moving or fusion.inertial.activity.may_be_cruising
            if isnan(motion.speed_mps) and not may_move:
                return
            manoeuvre = self._under_way[direction] = _Manoeuvre(direction, motion, fusion)
        manoeuvre.add(size_mps2, motion)
        if manoeuvre.is_sideways:
            counts = manoeuvre.turned_rad > _CORNER_TURN_RAD or manoeuvre.duration_s > _BRIEF_S
        else:
            counts = manoeuvre.is_event or not manoeuvre.may_be_tilt
        if counts:
            self._judge(manoeuvre, motion.time_s)
        if manoeuvre.is_event and manoeuvre.duration_s > manoeuvre.report_due_s:
            manoeuvre.report_due_s = manoeuvre.duration_s + 1  # so that a power cut finds it stored
            self._report(manoeuvre.kind, manoeuvre, _reason(manoeuvre))

    def _judge(self, manoeuvre: _Manoeuvre, now_s: float) -> None:
        level = self._levels[manoeuvre.kind]
        manoeuvre.is_event = manoeuvre.peak_g >= level.log_g
        is_pulling_away = manoeuvre.direction == "ahead" and manoeuvre.speed_mps < _PULLING_AWAY_MPS
        beep_g = self._pulling_away_beep_g if is_pulling_away else level.beep_g
        if manoeuvre.peak_g >= beep_g and not manoeuvre.beeped:
            manoeuvre.beeped = True
            self._policy.offer(manoeuvre.kind, now_s, because(*_reason(manoeuvre)))

    def _end_those_over(self, motion: Motion, fusion: Fusion) -> None:
        if isnan(motion.forward_force_mps2):
            patience_s = _LONGEST_IMU_GAP_S
        else:
            patience_s = _ENDS_AFTER_S + fusion.coverage.imu_period_s  # one sample cannot end it
        for manoeuvre in list(self._under_way.values()):
            if motion.time_s - manoeuvre.end_s <= patience_s:
                continue
            # What looked like a tilt was driving after all, if the force has gone again.
            if not (manoeuvre.is_sideways or manoeuvre.is_event) and fusion.inertial.trusted:
                share_left = motion.forward_force_mps2 / manoeuvre.at_peak.long_mps2
                if share_left < _BEGINS_AT_SHARE:
                    self._judge(manoeuvre, motion.time_s)
            self._end(manoeuvre, motion.time_s)

    def _end(self, manoeuvre: _Manoeuvre, now_s: float) -> None:
        del self._under_way[manoeuvre.direction]
        if manoeuvre.is_event:
            self._report(manoeuvre.kind, manoeuvre, _reason(manoeuvre))
        if manoeuvre.is_sideways and manoeuvre.peak_g >= self._levels["swerve"].log_g:
            self._pair_into_swerve(manoeuvre, now_s)

    def _pair_into_swerve(self, second: _Manoeuvre, now_s: float) -> None:
        first, self._half_swerve = self._half_swerve, None
        if second.duration_s > _BRIEF_S or second.is_event or second.speed_mps < _SWERVE_FROM_MPS:
            return
        if (
            first is None
            or first.direction == second.direction
            or second.start_s - first.end_s > _SWERVE_PAUSE_S
        ):
            self._half_swerve = second
            return
        reason = [
            f"swerved {first.direction} at {first.peak_g:.2f} g, ",
            f"then {second.direction} at {second.peak_g:.2f} g",
            *_at_speed("at", first.speed_mps),
        ]
        first.beeped = min(first.peak_g, second.peak_g) >= self._levels["swerve"].beep_g
        if first.beeped:
            self._policy.offer("swerve", now_s, because(*reason))
        first.end_s, first.peak_g = second.end_s, max(first.peak_g, second.peak_g)
        self._report("swerve", first, reason)

    def _end_evasion(self, evasion: Evasion) -> None:
        """It never beeps: the driver knows, and has better things to attend to."""
        self._evasions.evasion = None
        kind = "harsh_brake" if evasion.braking_mps2 > abs(evasion.left_mps2) else "swerve"
        is_apart = evasion.start_s - self._reported_until_s > _APART_S
        # A box that has tipped forward seems to brake for good.
        force_left_mps2 = -self._evasions.recent[-1].forward_force_mps2
        is_tilt = (
            kind == "harsh_brake" and force_left_mps2 > _BEGINS_AT_SHARE * evasion.braking_mps2
        )
        if is_apart and not is_tilt and evasion.peak_g >= self._levels[kind].log_g:
            self._report(kind, evasion, _evasion_reason(evasion))

    def _report(self, kind: str, manoeuvre: _Manoeuvre | Evasion, parts: list[ReasonPart]) -> None:
        self._reported_until_s = max(self._reported_until_s, manoeuvre.end_s)
        is_near_miss = manoeuvre.peak_g >= _NEAR_MISS_G.get(kind, inf)
        reason = because(*parts, " (a near-miss)") if is_near_miss else because(*parts)
        lat_deg, lon_deg = manoeuvre.position_deg
        event = Event(
            time_s=round(manoeuvre.start_s, 1),
            kind=kind,
            peak_g=round(manoeuvre.peak_g, 3),
            duration_s=round(manoeuvre.end_s - manoeuvre.start_s, 1),
            speed_mps=manoeuvre.speed_mps,
            lat_deg=lat_deg,
            lon_deg=lon_deg,
            reason=reason.text,
            reason_parts=reason.parts,
            severity=NEAR_MISS if is_near_miss else None,
            beep_due=isinstance(manoeuvre, _Manoeuvre) and manoeuvre.beeped,
        )
        self.events.append(event)


def with_beep_due(event: Event, settings: DrivingSettings) -> Event:
    """For an event of an earlier release, which did not store that: by its size."""
    if event.beep_due is not None or event.kind not in (levels := levels_for(settings)):
        return event
    is_pulling_away = event.kind == "harsh_acceleration" and event.speed_mps < _PULLING_AWAY_MPS
    beep_g = pulling_away_beep_g(settings) if is_pulling_away else levels[event.kind].beep_g
    return event._replace(beep_due=event.peak_g >= beep_g)


def _median_steps(is_sideways: bool, fusion: Fusion) -> int:
    """The running median's length: three samples, or more where a rough road makes them noisy."""
    period_s = fusion.coverage.imu_period_s
    fewest = 5 if period_s < 0.15 else 9
    if is_sideways:  # the gyro has to agree, and bumps do not turn a vehicle
        return fewest
    samples = (fusion.inertial.roughness_mps2 / _STEADY_MPS2) ** 2
    most = 11 if fusion.coverage.imu_fast else 15  # a brake of one second must still show
    steps = int(min(samples * max(period_s / STEP_S, 1), most))
    if steps % 2 == 0:  # a median needs a middle
        steps += 1
    return max(steps, fewest)


def _turning_mps2(motion: Motion, fusion: Fusion) -> float:
    """The side force, as far as the yaw rate explains it: rocking or tilting is not turning."""
    speed_mps = _UNKNOWN_SPEED_MPS if isnan(motion.speed_mps) else motion.speed_mps
    explained = speed_mps * motion.yaw_rps / motion.lat_mps2
    if isnan(explained) or explained <= _LEAST_SHARE_FROM_YAW:
        return 0.0
    # Without a gyro the yaw rate is the GPS's, which comes too late to cap the size.
    share = min(_BODY_ROLL_FACTOR * explained, 1.0) if fusion.inertial.has_gyro else 1.0
    return share * abs(motion.lat_mps2)


def _reason(manoeuvre: _Manoeuvre) -> list[ReasonPart]:
    direction = manoeuvre.direction
    size = f"at {manoeuvre.peak_g:.2f} g for {manoeuvre.duration_s:.1f} s"
    if not manoeuvre.is_sideways:
        verb = "accelerated" if direction == "ahead" else "braked"
        return [f"{verb} {size}", *_at_speed("from", manoeuvre.speed_mps)]
    speed_mps = manoeuvre.at_peak.speed_mps
    if isnan(speed_mps):
        return [f"turned {direction} {size}"]
    radius_m = bend_radius_m(speed_mps, manoeuvre.peak_g * G_MPS2)
    return [
        *(f"turned {direction} {size}: a bend of ", length(radius_m), " radius"),
        *(", comfortable at ", speed(comfortable_speed_mps(radius_m))),
        *(", taken at ", speed(speed_mps)),
    ]


def _evasion_reason(evasion: Evasion) -> list[ReasonPart]:
    actions = []
    if evasion.braking_mps2 > abs(evasion.left_mps2) / 2:
        actions.append("braked")
    if abs(evasion.left_mps2) > evasion.braking_mps2 / 2:
        actions.append("steered left" if evasion.left_mps2 > 0 else "steered right")
    size = f"{' and '.join(actions)} suddenly at {evasion.peak_g:.2f} g"
    return [size, *_at_speed("from", evasion.speed_mps)]


def _at_speed(word: str, speed_mps: float) -> list[ReasonPart]:
    return [] if isnan(speed_mps) else [f" {word} ", speed(speed_mps)]
