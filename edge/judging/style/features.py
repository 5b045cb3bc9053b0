"""The window features that the models share: one row a second, from the 10 Hz ring buffer."""

from collections.abc import Sequence
from itertools import chain
from math import exp

import numpy as np
from numpy.typing import NDArray

from edge.core.results import Motion
from edge.core.samples import Array, Features
from edge.judging.motion.geometry import (
    jerk_mps3,
    perceived_acceleration_mps2,
    road_acceleration_mps2,
)
from edge.judging.motion.steps import STEP_S, STEPS_PER_S, as_array
from edge.judging.style.baseline import Amplitudes

LONGEST_BATCH = 1200  # steps
_WINDOW = 200  # steps
# Weaving in a lane is at 0.1-0.2 Hz. Above 1 Hz the signals describe the car, not the driver.
BANDS_HZ = (0.06, 0.11, 0.18, 0.3, 0.5, 0.9)
_CYCLES = 1.6  # in a band's filter
# "road" is the road acceleration, speed × yaw rate; the others are forces.
SIGNALS = ("forward", "left", "road")
FLOOR_MPS2 = 0.02  # below this, a band holds the sensor's noise
_BEND_FLOOR_MPS2 = 0.1
_JERK_STEPS = 5

BAND_NAMES = {signal: [f"{signal}_{hz}hz_log_rms" for hz in BANDS_HZ] for signal in SIGNALS}
FEATURE_NAMES = (
    *chain.from_iterable(BAND_NAMES.values()),
    "jerk_log_rms",
    "bend_log_rms",  # the road acceleration's mean over 8 s
    "forward_change_mps2",  # this second against the few before
    "road_change_mps2",
    "perceived_mps2",
    "speed_mps",
)
_BANDS = len(BANDS_HZ)
SPEED = FEATURE_NAMES.index("speed_mps")
IS_STEERING = np.isin(FEATURE_NAMES, [*BAND_NAMES["left"], *BAND_NAMES["road"]])
IS_PEDALS = np.isin(FEATURE_NAMES, [*BAND_NAMES["forward"], "jerk_log_rms"])

# On a log scale, a change among tiny amplitudes looks as large as any other. These floors keep
# cruise control, a straight road or a quiet sensor from looking like anything but calm.
_STEERING_FLOOR_MPS2, _PEDALS_FLOOR_MPS2 = 0.05, 0.08
_LOG_FLOOR_POWERS = np.select(
    (IS_STEERING, IS_PEDALS), 2 * np.log((_STEERING_FLOOR_MPS2, _PEDALS_FLOOR_MPS2)), -np.inf
).astype(np.float32)
_AMPLITUDE_WEIGHTS = np.array(
    [np.isin(FEATURE_NAMES, BAND_NAMES[signal][1:4]) / 3 for signal in ("road", "forward")],
    np.float32,
)


def with_floors(features: Features) -> Features:
    floored: Features = np.logaddexp(features + features, _LOG_FLOOR_POWERS) / 2
    return floored


def amplitudes_of(floored: Features) -> Amplitudes:
    """The geometric mean of the three bands from 0.11 to 0.3 Hz, sideways and lengthways."""
    steering, pedals = _AMPLITUDE_WEIGHTS.dot(floored).tolist()
    return Amplitudes(exp(steering), exp(pedals))


def _band(centre_hz: float) -> NDArray[np.complex128]:
    """Weights, newest step first, that give a sine's amplitude whatever its phase or offset."""
    length = min(round(_CYCLES / centre_hz / STEP_S), _WINDOW)
    age = np.arange(length) + 0.5
    taper, wave = np.sin(np.pi * age / length) ** 1.5, np.exp(2j * np.pi * centre_hz * age * STEP_S)
    weights = taper * (wave - (taper * wave).sum() / taper.sum())
    return np.pad(2 * weights / abs(weights @ wave.conj()), (0, _WINDOW - length))


def _mean(steps: int, skipped: int = 0) -> Array:
    return np.pad(np.full(steps, 1 / steps), (skipped, _WINDOW - steps - skipped))


def _all_weights() -> Array:
    """Every filter is linear, so one matrix product runs them all."""
    bands = np.array([_band(centre_hz) for centre_hz in BANDS_HZ])
    pieces = np.column_stack([_mean(_JERK_STEPS, _JERK_STEPS * age) for age in range(6, -1, -1)])
    jerks = jerk_mps3(pieces, _JERK_STEPS * STEP_S).T
    means = (_mean(STEPS_PER_S), _mean(8 * STEPS_PER_S))
    return np.vstack((bands.real, bands.imag, *means, jerks))[:, ::-1].T.copy()


_WEIGHTS = _all_weights()
_SECOND, _EIGHT_SECONDS, _JERKS = 2 * _BANDS, 2 * _BANDS + 1, slice(2 * _BANDS + 2, None)


class RingBuffer:
    """The newest 10 Hz signals, in fixed memory."""

    def __init__(self, signals: int, capacity: int) -> None:
        self._data = np.zeros((signals, capacity))
        self._capacity = capacity
        self.written = 0  # steps, ever

    def extend(self, columns: Array) -> None:
        """Append a row per signal and a column per step, at most a ring's worth."""
        count = columns.shape[1]
        self._data[:, np.arange(self.written, self.written + count) % self._capacity] = columns
        self.written += count

    def windows(self, ends: NDArray[np.int_], length: int) -> Array:
        """By signal, window and step: the `length` steps up to each value of `written` given."""
        steps = (ends % self._capacity)[:, None] + np.arange(-length, 0)  # negative ones wrap
        return self._data.take(steps, axis=1)


class FeatureWindow:
    def __init__(self) -> None:
        self._ring = RingBuffer(len(SIGNALS), _WINDOW + LONGEST_BATCH)
        self._last = np.zeros((len(SIGNALS), 1))

    def extend(self, motion: Sequence[Motion]) -> Features:
        """Take in whole seconds of steps, and give a row for each."""
        columns = as_array(motion, len(Motion._fields)).T
        _, speed, _, lat, yaw, forward, _ = columns
        signals = np.array((forward, lat, road_acceleration_mps2(speed, yaw)))
        if np.count_nonzero(np.isnan(signals)):
            signals = self._held(signals)
        self._last = signals[:, -1:]
        self._ring.extend(signals)
        seconds = len(motion) // STEPS_PER_S
        ends = self._ring.written - STEPS_PER_S * np.arange(seconds - 1, -1, -1)
        filtered = self._ring.windows(ends, _WINDOW) @ _WEIGHTS  # by signal, second and filter
        power = filtered * filtered
        band_power = power[:, :, :_BANDS] + power[:, :, _BANDS:_SECOND]
        change = filtered[:, :, _SECOND] - filtered[:, :, _EIGHT_SECONDS]
        rows = np.empty((seconds, len(FEATURE_NAMES)))
        logs = rows[:, :-4]
        logs[:, :-2] = band_power.transpose(1, 0, 2).reshape(seconds, -1)
        logs[:, -2] = np.add.reduce(power[0, :, _JERKS], axis=1) / 6
        logs[:, -1] = power[2, :, _EIGHT_SECONDS] + _BEND_FLOOR_MPS2**2
        logs[:] = 0.5 * np.log(logs + FLOOR_MPS2**2)
        rows[:, -4:-2] = change[::2].T
        rows[:, -2] = perceived_acceleration_mps2(*filtered[1:, :, _SECOND])
        rows[:, -1] = speed[STEPS_PER_S - 1 :: STEPS_PER_S]
        return rows.astype(np.float32)

    def _held(self, signals: Array) -> Array:
        """Carry the last known value through each gap, which the bands then read as calm."""
        signals = np.concatenate((self._last, signals), axis=1)
        known_at = np.where(np.isnan(signals), 0, np.arange(signals.shape[1]))
        return np.take_along_axis(signals, np.maximum.accumulate(known_at, axis=1), axis=1)[:, 1:]
