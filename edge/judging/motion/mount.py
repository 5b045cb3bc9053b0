"""Learns how the box is mounted, and how late the GPS is, from ordinary driving.

The vehicle's own accelerations are known without a mount: forward from GPS speed, leftward from
speed × yaw rate. The accelerometer feels the same in its own axes, a little before the GPS tells.
So the sensor directions that follow them best are forward and left, and the delay that fits best is
the lag. Each batch has its mean removed first, which takes out gravity, offsets, slope and camber;
those means then give the direction of up.
"""

import logging
import math
from collections import deque
from itertools import islice

import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from edge.core.calibration import Calibration
from edge.core.samples import Array
from edge.judging.motion.axes import ZERO, angle_deg, axes_from, cross, dot, plus, unit
from edge.judging.motion.gps import Leg
from edge.judging.motion.steps import STEP_S, as_array

log = logging.getLogger(__name__)

DEFAULT_LAG_S = 1.0  # a cheap module's
READY_ERROR_DEG = 2.8  # leaks a twentieth of one axis into the other
_ROUGH_DEG = 5.0  # leaks under a tenth of one axis into the other
_SETTLED_ERROR_DEG = 1.5  # about what a vehicle's load changes
_SETTLED_LEGS = 200  # enough roads for their slopes to average out
_SETTLED_FIT_EVERY = 6  # in batches; once a minute is enough, and saves time
_READY_LEGS = 25  # with fewer, the fit's own error is not to be trusted
_FIT_LEGS = 8  # with fewer, no fit is tried
_MOVED_DEG = 10.0  # more than a recent fit errs on a hill
_MOVED_BATCHES = 2  # in a row, since one may be a skid or bad fixes
_SURE_DEVIATIONS = 3

_LAG_STEPS = np.arange(0, 27, 2)  # phones are up to 2 s late
_LAG_EXCITATION = 4.0  # (m/s²)² of speed changes, summed over legs, before a lag is believed
_BATCH_S = 9.5  # ten legs: slope and camber change little in that time
_LONGEST_BATCH_STEPS = 150
_HISTORY_STEPS = _LONGEST_BATCH_STEPS + 40  # a batch, plus the longest lag
_BATCH_LEGS = 3  # fewer leave nothing once their mean is removed
_LONGEST_LEG_S = 3  # a longer one averages manoeuvres away
_COVERED_SHARE = 0.7  # the share of a leg's steps that need a sample
_FORWARDS_FROM_MPS = 3.0  # a slower vehicle may be reversing, unless it has only slowed since
_SLOWING_MPS2 = 0.1  # with room for the receiver's noise
_UNFELT_MPS2 = 2.0  # more than slope or lag explains

_LEAST_EXCITATION = 0.5  # with less change of motion than this, any bump fits by chance
_TOP_GAIN = 2  # a force this many times the acceleration has fitted by chance
_LEAST_SCATTER = 0.03**2  # no road is smoother
_LEAST_WEIGHT = 10  # a fit with less weight is out by over 18°
_SPEED_VOTE_FLOOR_DEG = 0.4  # the error that no amount of driving removes
_TURN_VOTE_FLOOR_DEG = 1.3  # larger, since a turn also slows the vehicle
_ERROR_FACTOR = 1.7  # widens the error, as neighbouring legs' errors are not independent
_SIDESLIP_DEG = 5.0  # by which turns and changes of speed may honestly disagree

# The evidence is kept twice: half an hour of it to fit the mount, and 40 s to notice a move.
_LONG, _RECENT = 0, 1
_KEPT_PER_BATCH = np.array([0.995, 0.75])
# What is known of each leg: its two accelerations, and the mean force in sensor axes.
_FORWARD, _LEFTWARD, _FORCE = 0, 1, slice(2, 5)
_SIGNALS = 5


class MountLearner:
    def __init__(self, calibration: Calibration | None) -> None:
        self.calibration = calibration
        # Per step: the yaw rate with its bias, then the force in sensor axes; NaN where not known.
        self.steps: deque[tuple[float, ...]] = deque(maxlen=_HISTORY_STEPS)
        self.yaw_bias_rps: float | None = math.nan  # None without a gyro
        self._batches = 0
        self._legs: list[Leg] = []
        self._lag_s = calibration.gps_lag_s if calibration else DEFAULT_LAG_S
        self.forget()

    def forget(self) -> None:
        """Drop the evidence, but not the calibration: the box may be put back as it was."""
        self._legs.clear()
        self._moved_batches = 0
        self._best_guess: Calibration | None = None  # however unsure
        # Each is indexed by _LONG or _RECENT first. They hold the count of the legs, the sums of
        # their signals, and for each lag the products of the signals about their batch's mean.
        self._counts = np.zeros(2)
        self._sums = np.zeros((2, _SIGNALS))
        self._products = np.zeros((2, len(_LAG_STEPS), _SIGNALS, _SIGNALS))

    @property
    def settled(self) -> bool:
        """Whether more driving would change little."""
        guess = self._best_guess
        precise = guess is not None and guess.error_deg <= _SETTLED_ERROR_DEG
        return precise and self._counts.item(_LONG) >= _SETTLED_LEGS

    def good_enough(self, newest_step: int) -> Calibration | None:
        """For a recording, where no more driving will come: a rougher fit will do."""
        if self.calibration is None:
            self._close_batch(newest_step)
        guess = self._best_guess
        return self.calibration or (guess if guess and guess.error_deg <= _ROUGH_DEG else None)

    def add(self, leg: Leg, newest_step: int) -> None:
        """Take in a leg. `steps` must reach to `newest_step`."""
        if self._legs and leg.end_s - self._legs[0].start_s > _LONGEST_BATCH_STEPS * STEP_S:
            self._legs.clear()
        follows = self._legs and self._legs[-1].end_s == leg.start_s
        forwards = leg.speed_mps > _FORWARDS_FROM_MPS or (follows and leg.long_mps2 < _SLOWING_MPS2)
        if forwards and leg.end_s - leg.start_s < _LONGEST_LEG_S:
            self._legs.append(leg)
        if self._legs and leg.end_s - self._legs[0].start_s > _BATCH_S:
            self._close_batch(newest_step)

    def _close_batch(self, newest_step: int) -> None:
        if self._legs:
            self._accumulate(newest_step)
            self._legs.clear()

    def _signals(self, newest_step: int) -> Array:
        """The signals of the batch's legs that the IMU covered, indexed by lag, leg and signal."""
        legs = as_array(map(astuple, self._legs), 5)
        _, _, speed_mps, long_mps2, course_rps = legs.T
        ends = np.rint(legs.T[:2] / STEP_S).astype(int)  # each leg's first step, and its last
        needed = newest_step - ends.item(0) + _LAG_STEPS.item(-1) + 2
        recent = islice(self.steps, max(len(self.steps) - needed, 0), None)
        steps = as_array(recent, 4)
        # Running totals of the steps' values, and of which are known, give the sum over any span.
        known = ~np.isnan(steps)
        running = np.concatenate((np.where(known, steps, 0.0), known), axis=1).cumsum(axis=0)
        shifts = len(steps) - 2 - newest_step - _LAG_STEPS[:, None]
        totals = running.take(ends[:, None] + shifts, axis=0, mode="clip")
        spans = totals[1] - totals[0]
        sums, counts = spans[:, :, :4], spans[:, :, 4:]
        fewest = _COVERED_SHARE * (ends[1] - ends[0])
        has_yaw, has_force, _, _ = fewest <= counts.min(axis=0).T
        signals = np.empty((len(_LAG_STEPS), len(legs), _SIGNALS))
        signals[:, :, _FORWARD] = long_mps2
        signals[:, :, _LEFTWARD:] = sums / np.maximum(counts, 1)  # so far, leftward is the yaw rate
        if self.yaw_bias_rps is None:
            signals[:, :, _LEFTWARD] = course_rps * speed_mps
            return signals[:, has_force & ~np.isnan(course_rps)]
        signals[:, :, _LEFTWARD] = (signals[:, :, _LEFTWARD] - self.yaw_bias_rps) * speed_mps
        return signals.compress(has_yaw, axis=1)

    def _accumulate(self, newest_step: int) -> None:
        signals = self._signals(newest_step)
        told_mps2 = signals[0, :, _FORWARD].tolist()
        if len(told_mps2) >= _BATCH_LEGS and _furthest_from_mean(told_mps2) >= _UNFELT_MPS2:
            signals = signals[:, _were_felt(signals)]
        count = signals.shape[1]
        if count < _BATCH_LEGS or math.isnan(signals.item(0, 0, _LEFTWARD)):
            return
        totals = signals.sum(axis=1)
        signals -= totals[:, None] / count
        self._products *= _KEPT_PER_BATCH[:, None, None, None]
        self._products += signals.transpose(0, 2, 1) @ signals
        self._sums = self._sums * _KEPT_PER_BATCH[:, None] + totals[len(_LAG_STEPS) // 2]
        self._counts = self._counts * _KEPT_PER_BATCH + count
        self._review()

    def _review(self) -> None:
        """Drop a mount that recent driving contradicts, and take up a better one."""
        held = self.calibration
        recent = self._fit(_RECENT) if held else None
        moved = held and recent and _has_moved(held, recent)
        self._moved_batches = self._moved_batches + 1 if moved else 0
        if self._moved_batches >= _MOVED_BATCHES:
            log.info("mount dropped, as the driving shows that the box was turned")
            self.calibration = None
            self.forget()
            return
        self._batches += 1
        if self.settled and self._batches % _SETTLED_FIT_EVERY:
            return
        fit = self._best_guess = self._fit(_LONG)
        if fit is None or fit.error_deg > READY_ERROR_DEG or self._counts[_LONG] < _READY_LEGS:
            return
        self._lag_s = fit.gps_lag_s
        if (
            held is None
            or fit.error_deg < max(held.error_deg, _SETTLED_ERROR_DEG)
            or _turned_deg(held, fit) > _SURE_DEVIATIONS * READY_ERROR_DEG
        ):
            self.calibration = fit

    def _fit(self, memory: int) -> Calibration | None:
        count = self._counts.item(memory)
        if count < _FIT_LEGS:
            return None
        sums, products = self._sums[memory].tolist(), self._products[memory]
        lag_s = self._lag(products)
        nearest = min(round(lag_s / STEP_S / 2), len(products) - 1)
        # Sums of products of a, the forward acceleration, c, the leftward one, and the force.
        (aa, ac, *a_force), (_, cc, *c_force), *felt = products[nearest].tolist()
        aa, cc = aa + 0.01, cc + 0.01  # a drive that never varies must not divide by zero
        # Least squares of the force on both accelerations.
        by_speed = plus(plus(ZERO, a_force, cc), c_force, -ac)
        by_turn = plus(plus(ZERO, c_force, aa), a_force, -ac)
        determinant = aa * cc - ac * ac
        by_speed, by_turn = (plus(ZERO, by, 1 / determinant) for by in (by_speed, by_turn))
        up = unit(sums[_FORCE])
        # Changes of speed and turns each vote for a forward direction (left × up = forward), with
        # a weight of 1 / variance.
        votes = []
        for direction, excitation, floor_deg in (
            (cross(cross(up, by_speed), up), determinant / cc, _SPEED_VOTE_FLOOR_DEG),
            (cross(by_turn, up), determinant / aa, _TURN_VOTE_FLOOR_DEG),
        ):
            across = unit(cross(up, direction))
            scatter = dot(across, [dot(row[_FORCE], across) for row in felt])
            scatter -= dot(across, by_speed) * dot(across, a_force)
            scatter -= dot(across, by_turn) * dot(across, c_force)
            gain = math.hypot(*direction)
            gain = min(gain, 1.0) if gain < _TOP_GAIN and excitation > _LEAST_EXCITATION else 0.0
            weight = gain * gain * excitation / max(scatter / count, _LEAST_SCATTER)
            votes.append((unit(direction), weight / (1 + weight * math.radians(floor_deg) ** 2)))
        (first, first_weight), (second, second_weight) = votes
        weight = first_weight + second_weight
        if weight < _LEAST_WEIGHT:
            return None
        # Two votes that disagree are both in doubt.
        apart_rad = math.radians(max(angle_deg(first, second) - _SIDESLIP_DEG, 0))
        discord = apart_rad**2 * first_weight * second_weight / weight
        error_deg = math.degrees(math.sqrt(max(_ERROR_FACTOR**2, discord / 2) / weight))
        forward, left, _ = axes_from(
            up, plus(plus(ZERO, first, first_weight), second, second_weight)
        )
        gravity = plus(plus(sums[_FORCE], forward, -sums[_FORWARD]), left, -sums[_LEFTWARD])
        forward, _, up = axes_from(gravity, cross(left, gravity))
        return Calibration(forward, up, lag_s, round(error_deg, 2))

    def _lag(self, products: Array) -> float:
        """The GPS lag, from speed alone, since many receivers smooth their course differently."""
        if products[0, _FORWARD, _FORWARD] < _LAG_EXCITATION:
            return self._lag_s
        with_speed = products[:, _FORWARD, _FORCE]
        direction = with_speed.sum(axis=0)
        felt = products[:, _FORCE, _FORCE] @ direction @ direction
        match = ((with_speed @ direction) / np.sqrt(felt + 1e-9)).tolist()  # as a correlation
        best = match.index(max(match))
        steps = float(_LAG_STEPS[best])
        if 0 < best < len(match) - 1:
            before, peak, after = match[best - 1 : best + 2]
            steps += (before - after) / (before - 2 * peak + after)  # the parabola's top
        return round(steps * STEP_S, 2)


def _furthest_from_mean(values: list[float]) -> float:
    mean = sum(values) / len(values)
    return max(max(values) - mean, mean - min(values))


def _were_felt(signals: Array) -> NDArray[np.bool_]:
    """Whatever the mount, a change of speed that moved no axis at any lag was the GPS's fault."""
    told = signals[0, :, _FORWARD] - signals[0, :, _FORWARD].mean()
    force = signals[:, :, _FORCE] - signals[:, :, _FORCE].mean(axis=1, keepdims=True)
    felt = np.sqrt((force * force).sum(axis=2).max(axis=0))
    were_felt: NDArray[np.bool_] = np.abs(told) < felt + _UNFELT_MPS2
    return were_felt


def _has_moved(held: Calibration, recent: Calibration) -> bool:
    return _turned_deg(held, recent) > _MOVED_DEG + _SURE_DEVIATIONS * recent.error_deg


def _turned_deg(a: Calibration, b: Calibration) -> float:
    return max(angle_deg(a.forward, b.forward), angle_deg(a.up, b.up))
