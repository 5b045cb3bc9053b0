"""Averages IMU samples, at any rate, into steps of a tenth of a second.

Step n holds the samples from n / 10 s up to the next step. It is closed once the block's `until_s`
has passed it, so the steps are the same however the samples were cut into blocks.
"""

import math
import struct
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


class StepAverager:
    def __init__(self) -> None:
        self._waiting = NO_IMU
        self._newest_s = -math.inf

    def add(self, imu: Array, until_s: float) -> Array:
        """Gives the samples that it kept: none that steps back in time, or that an earlier
        `until_s` had ruled out."""
        if len(imu):
            times_s = imu[:, TIME]
            newest_s = np.maximum.accumulate(np.maximum(times_s, self._newest_s))
            if np.count_nonzero(is_late := times_s != newest_s):
                imu = imu[~is_late]
            self._waiting = np.concatenate((self._waiting, imu)) if len(self._waiting) else imu
            self._newest_s = newest_s.item(-1)
        self._newest_s = max(self._newest_s, (step_of(until_s) - _NUDGE) * STEP_S)
        return imu

    def close(self, end_step: int) -> Iterator[Step]:
        """The steps before `end_step` that have samples. Later samples wait for their turn."""
        steps = np.floor(self._waiting[:, TIME] * STEPS_PER_S + _NUDGE)  # as in `step_of`
        closed = steps.searchsorted(end_step)
        if not closed:
            return iter(())
        imu, self._waiting = self._waiting[:closed], self._waiting[closed:]
        is_edge = np.ones(closed + 1, bool)
        is_edge[1:-1] = steps[1:closed] != steps[: closed - 1]
        (edges,) = is_edge.nonzero()
        firsts, ends, times_s = edges[:-1], edges[1:], imu[:, TIME]
        counts = ends - firsts
        means = np.add.reduceat(imu[:, 1:], firsts).T / counts
        return zip(
            map(int, steps[firsts].tolist()),
            counts.tolist(),
            times_s[firsts].tolist(),
            times_s[ends - 1].tolist(),
            zip(*means.tolist(), strict=True),
            strict=True,
        )
