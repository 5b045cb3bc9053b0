"""Averages IMU samples, at any rate, into steps of a tenth of a second.

Step n holds the samples from n / 10 s up to the next step. It is closed once the block's `until_s`
has passed it, so the steps are the same however the samples were cut into blocks.
"""

import math
import struct
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap

import numpy as np

from edge.core.samples import NO_IMU, TIME, Array

STEPS_PER_S = 10
STEP_S = 1 / STEPS_PER_S
_NUDGE = 1e-3  # of a step: 0.3 s belongs to step 3, however the float was rounded

# The step's number, its samples' count, the times of the first and the last, and the mean sample.
Step = tuple[int, int, float, float, Sequence[float]]


def step_of(time_s: float) -> int:
    return math.floor(time_s * STEPS_PER_S + _NUDGE)


def as_array(rows: Iterable[Sequence[float]], width: int) -> Array:
    """Read-only. Packing takes half as long as numpy's converting."""
    packed = b"".join(starmap(struct.Struct(f"{width}d").pack, rows))
    return np.frombuffer(packed).reshape(-1, width)


def _start_s(step: int) -> float:
    return (step - _NUDGE) * STEP_S


class StepAverager:
    """Keeps the times as a list too, since on small live blocks a loop is quicker than numpy."""

    def __init__(self) -> None:
        self._waiting = NO_IMU
        self._times_s: list[float] = []
        self._newest_s = -math.inf

    def add(self, imu: Array, until_s: float) -> Array:
        """Gives the samples that it kept: none that steps back in time, or that an earlier
        `until_s` had ruled out."""
        if len(imu):
            times_s = imu[:, TIME].tolist()
            if times_s[0] < self._newest_s or times_s != sorted(times_s):
                imu = imu[
                    imu[:, TIME] >= np.maximum.accumulate(np.maximum(times_s, self._newest_s))
                ]
                times_s = imu[:, TIME].tolist()
            self._waiting = np.concatenate((self._waiting, imu)) if self._times_s else imu
            self._times_s += times_s
        self._newest_s = max(self._newest_s, _start_s(step_of(until_s)), *self._times_s[-1:])
        return imu

    def close(self, end_step: int) -> Iterator[Step]:
        """The steps before `end_step` that have samples. Later samples wait for their turn."""
        times_s, after = self._times_s, 0
        firsts, steps, counts, firsts_s, lasts_s = [], [], [], [], []
        while after < len(times_s) and (step := step_of(times_s[after])) < end_step:
            first, after = after, bisect_left(times_s, _start_s(step + 1), after + 1)
            firsts.append(first)
            steps.append(step)
            counts.append(after - first)
            firsts_s.append(times_s[first])
            lasts_s.append(times_s[after - 1])
        if not after:
            return iter(())
        means = np.add.reduceat(self._waiting[:after, 1:], firsts).T / counts
        self._waiting, self._times_s = self._waiting[after:], times_s[after:]
        return zip(steps, counts, firsts_s, lasts_s, zip(*means.tolist(), strict=True), strict=True)
