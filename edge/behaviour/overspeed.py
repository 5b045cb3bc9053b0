"""Speed over the limit that the user set, judged once a second."""

from math import inf, nan

from edge.behaviour.alerts import AlertPolicy
from edge.config.driving import SpeedLimits
from edge.reasons import because, speed
from edge.results import ROADS, UNKNOWN, Event, Second
from edge.units import KMH_PER_MPS

_MARGIN_KMH = 3.0  # it begins this far over the limit, and ends at the limit
_LASTS_S = 5.0


def limits_by_road_kmh(limits: SpeedLimits) -> dict[str, float]:
    """Infinite where there is none. An unknown road gets the benefit of the doubt."""
    by_road = {road: getattr(limits, f"{road}_kmh") or limits.any_road_kmh or inf for road in ROADS}
    return {**by_road, UNKNOWN: max(by_road.values())}


class OverspeedDetector:
    def __init__(self, limits: SpeedLimits, policy: AlertPolicy) -> None:
        self._limits_kmh = limits_by_road_kmh(limits)
        self._policy = policy
        self._first: Second | None = None
        self._top_mps = 0.0
        self._lowest_limit_kmh = inf

    def second(self, second: Second) -> Event | None:
        limit_kmh, first = self._limits_kmh[second.road], self._first
        is_over = second.speed_mps * KMH_PER_MPS > limit_kmh + (0 if first else _MARGIN_KMH)
        if second.estimated or not is_over:
            self._first = None
            return None
        if first is None:
            self._first, self._top_mps, self._lowest_limit_kmh = second, 0.0, inf
            first = second
        self._top_mps = max(self._top_mps, second.speed_mps)
        self._lowest_limit_kmh = min(self._lowest_limit_kmh, limit_kmh)
        start_s = first.time_s - 1
        duration_s = second.time_s - start_s
        if duration_s < _LASTS_S:
            return None
        reason = because(
            *("up to ", speed(self._top_mps), " against a limit of "),
            *(speed(self._lowest_limit_kmh / KMH_PER_MPS), f" for {duration_s:.0f} s"),
        )
        self._policy.offer("overspeed", second.time_s, reason)
        place = (first.lat_deg, first.lon_deg)
        return Event(start_s, "overspeed", nan, duration_s, self._top_mps, *place, *reason)
