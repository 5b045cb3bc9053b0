"""A trip's top speed: the highest that the vehicle is known to have reached.

A measured speed counts at once. A speed worked out from positions counts only once it has lasted,
since a timestamp that is out by a fraction of a second makes one of any size. An estimated speed
never counts, but the mean across a long gap does: the vehicle cannot have been slower throughout.
"""

from collections import deque
from math import inf, isnan

from edge.results import Second

_MEAN_S = 5  # evens out timestamps that are early and late in turn
_LASTS_S = 8  # longer than that mean stays raised by a clock that slips
_LONG_GAP_S = 60  # against which the errors of the positions at its ends are small
_STALE_S = 3  # by which those positions may be further apart in time than the gap is long


class TopSpeed:
    def __init__(self) -> None:
        self.mps = -inf
        self._speeds_mps: deque[float] = deque(maxlen=_MEAN_S)
        self._means_mps: deque[float] = deque(maxlen=_LASTS_S)
        self._measured_s = inf  # the newest second that was
        self._gap_m = 0.0  # since then

    def add(self, second: Second) -> None:
        if second.estimated or isnan(second.speed_mps):
            self._gap_m += 0.0 if isnan(second.distance_m) else second.distance_m
            return
        gap_s = second.time_s - self._measured_s
        if gap_s > _LONG_GAP_S:
            self.mps = max(self.mps, self._gap_m / (gap_s + _STALE_S))
        self._measured_s, self._gap_m = second.time_s, 0.0
        speed_mps = second.speed_mps
        if second.speed_from_positions:
            self._speeds_mps.append(speed_mps)
            self._means_mps.append(sum(self._speeds_mps) / _MEAN_S)
            speed_mps = min(self._means_mps)
        if speed_mps > self.mps:
            self.mps = speed_mps

    def at_least(self, mean_mps: float) -> float | None:
        """For the whole trip, given its mean speed. None if no speed was ever measured."""
        return max(self.mps, mean_mps) if self.mps >= 0 else None
