"""A trip's top speed: the highest that the vehicle is known to have reached.

A measured speed counts at once. A speed worked out from positions counts only once it has lasted,
since a timestamp that is out by a fraction of a second makes one of any size. Dead reckoning never
counts. Two estimates do, once the GPS is back: the top speed worked out for the outage, and the
mean across a long gap, since the vehicle cannot have been slower throughout.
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
        self._measured_mps = self._estimated_mps = -inf
        self._speeds_mps: deque[float] = deque(maxlen=_MEAN_S)
        self._means_mps: deque[float] = deque(maxlen=_LASTS_S)
        self._measured_s = inf  # the newest second that was
        self._gap_m = 0.0  # since then

    def add(self, second: Second) -> None:
        if second.outage_top_mps > self._estimated_mps:
            self._estimated_mps = second.outage_top_mps
        if second.estimated or isnan(second.speed_mps):
            self._gap_m += 0.0 if isnan(second.distance_m) else second.distance_m
            return
        gap_s = second.time_s - self._measured_s
        if gap_s > _LONG_GAP_S:
            self._estimated_mps = max(self._estimated_mps, self._gap_m / (gap_s + _STALE_S))
        self._measured_s, self._gap_m = second.time_s, 0.0
        speed_mps = second.speed_mps
        if second.speed_from_positions:
            self._speeds_mps.append(speed_mps)
            self._means_mps.append(sum(self._speeds_mps) / _MEAN_S)
            speed_mps = min(self._means_mps)
        if speed_mps > self._measured_mps:
            self._measured_mps = speed_mps

    @property
    def is_estimated(self) -> bool:
        return self._estimated_mps > self._measured_mps >= 0

    def at_least(self, mean_mps: float) -> float | None:
        """For the whole trip, given its mean speed. None if no speed was ever measured."""
        top_mps = max(self._measured_mps, self._estimated_mps, mean_mps)
        return top_mps if self._measured_mps >= 0 else None
