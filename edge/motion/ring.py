"""The fusion ring buffer: the newest 10 Hz signals, in fixed memory."""

import numpy as np
from numpy.typing import NDArray

from edge.samples import Array


class RingBuffer:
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
