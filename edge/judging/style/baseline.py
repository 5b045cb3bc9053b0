"""A driver's baseline: the range in which their steering lies on the open road.

Drivers, vehicles and sensors differ more than an alert driver differs from a distracted one, so a
steady driver is held against their own range. Every trip stores the middle and the top of its
steering, and the baseline is drawn from the recent trips. Nothing else is kept, so a baseline goes
when its trips are deleted. It never excuses a driver, because a history holds risky trips too.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import exp, inf, log
from typing import NamedTuple

import numpy as np

MEMORY_S = 80  # over which the evidence fades, and with it the amplitudes that a range is made of
# Ten minutes of open road hold at least this much outside bends and pulling away.
LEAST_S = 420
_RECENT_S = 10 * 3600  # older driving is forgotten, so that new tyres or a new mount are learnt
_SAMPLED_EVERY_S = 5
_TOP_OF_A_TRIP = 0.98
_TOP_OF_TRIPS = 0.9  # so that a rare risky trip does not widen the range


class Amplitudes(NamedTuple):
    """At 0.1-0.3 Hz; see `features.amplitudes_of`."""

    steering_mps2: float
    pedals_mps2: float


class Baseline(NamedTuple):
    steering_mps2: float  # the middle of the range
    steering_top_mps2: float


class TripAmplitudes(NamedTuple):
    driver: str | None
    open_road_s: int
    steering_mps2: float
    pedals_mps2: float
    steering_top_mps2: float


class AmplitudeTally:
    """A trip's amplitudes, from the same fading means that the evidence holds."""

    def __init__(self) -> None:
        self._samples: list[Amplitudes] = []
        self._seconds = 0
        self._last_s, self._weight_s = -inf, 0.0
        self._log_steering = self._log_pedals = 0.0

    def add(self, time_s: float, steering_mps2: float, pedals_mps2: float) -> None:
        self._weight_s = self._weight_s * exp(min(self._last_s - time_s, 0) / MEMORY_S) + 1
        self._last_s = time_s
        self._log_steering += (log(steering_mps2) - self._log_steering) / self._weight_s
        self._log_pedals += (log(pedals_mps2) - self._log_pedals) / self._weight_s
        self._seconds += 1
        is_settled = self._weight_s > MEMORY_S / 2
        if is_settled and self._seconds % _SAMPLED_EVERY_S == 0:
            self._samples.append(Amplitudes(exp(self._log_steering), exp(self._log_pedals)))

    def summary(self, driver: str | None) -> TripAmplitudes | None:
        if not self._samples:
            return None
        steering, pedals = map(sorted, zip(*self._samples, strict=True))
        middle, top = len(steering) // 2, int(_TOP_OF_A_TRIP * len(steering))
        return TripAmplitudes(
            driver, self._seconds, steering[middle], pedals[middle], steering[top]
        )


def learn_baseline(newest_first: Iterable[TripAmplitudes]) -> Baseline | None:
    trips, total_s = [], 0
    for trip in newest_first:
        if total_s < _RECENT_S:
            trips.append(trip)
            total_s += trip.open_road_s
    if total_s < LEAST_S:
        return None
    weights_s = [trip.open_road_s for trip in trips]
    return Baseline(
        _quantile([trip.steering_mps2 for trip in trips], weights_s, 0.5),
        _quantile([trip.steering_top_mps2 for trip in trips], weights_s, _TOP_OF_TRIPS),
    )


def _quantile(values: Sequence[float], weights: Sequence[int], share: float) -> float:
    ordered, weight = np.array(sorted(zip(values, weights, strict=True))).T
    return round(float(ordered[np.searchsorted(weight.cumsum(), share * weight.sum())]), 4)


class Baselines(NamedTuple):
    """Those of one vehicle. Trips with no name on them count as one more driver, None."""

    by_driver: Mapping[str | None, Baseline]
    known_driver: str | None = None  # a person said who drove, so recognition is not asked

    @classmethod
    def learn(
        cls, newest_first: Iterable[TripAmplitudes], known_driver: str | None = None
    ) -> "Baselines":
        trips = defaultdict(list)
        for trip in newest_first:
            trips[trip.driver].append(trip)
        learnt = {driver: learn_baseline(own) for driver, own in trips.items()}
        return cls({driver: own for driver, own in learnt.items() if own}, known_driver)

    def of(self, driver: str | None) -> Baseline | None:
        """An unnamed driver may be anyone, so they get the widest range of all."""
        if driver := self.known_driver or driver:
            return self.by_driver.get(driver)
        return max(self.by_driver.values(), key=lambda own: own.steering_top_mps2, default=None)


NO_BASELINES = Baselines({})
