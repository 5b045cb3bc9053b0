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
    """It mixes numpy and lists: on small live blocks, each kind of numpy call is dear."""

    def __init__(self) -> None:
        self._waiting = NO_IMU
        self._newest_s = -math.inf

    def add(self, imu: Array, until_s: float) -> Array:
        """Gives the samples that it kept: none that steps back in time, or that an earlier
        `until_s` had ruled out."""
        times_s = imu[:, TIME]
        if len(imu) and (
            times_s.item(0) < self._newest_s or np.count_nonzero(times_s[1:] < times_s[:-1])
        ):
            imu = imu[times_s >= np.maximum.accumulate(np.maximum(times_s, self._newest_s))]
        if len(imu):
            self._waiting = np.concatenate((self._waiting, imu)) if len(self._waiting) else imu
            self._newest_s = imu.item(-1, TIME)
        self._newest_s = max(self._newest_s, _start_s(step_of(until_s)))
        return imu

    def close(self, end_step: int) -> Iterator[Step]:
        """The steps before `end_step` that have samples. Later samples wait for their turn."""
        waiting, times_s = self._waiting, self._waiting[:, TIME]
        steps = np.floor(times_s * STEPS_PER_S + _NUDGE)  # as in `step_of`
        closed = bisect_left(steps.data, end_step)
        if not closed:
            return iter(())
        self._waiting = waiting[closed:]
        (changes,) = (steps[: closed - 1] < steps[1:closed]).nonzero()
        lasts = [*changes.tolist(), closed - 1]  # the rows at which the steps end
        firsts = [0] + [last + 1 for last in lasts[:-1]]
        counts = [last + 1 - first for first, last in zip(firsts, lasts, strict=True)]
        means = np.add.reduceat(waiting[:closed, 1:], firsts).T / counts
        return zip(
            map(int, map(steps.item, firsts)),
            counts,
            map(times_s.item, firsts),
            map(times_s.item, lasts),
            zip(*means.tolist(), strict=True),
            strict=True,
        )
