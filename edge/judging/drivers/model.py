"""How likely a trip's signature is for each enrolled driver, and for a stranger.

The means of a signature form one vector, which varies on three levels. People differ from each
other. One person's trips differ with the route and the mood. And a mean of few manoeuvres is
noisier than one of many. Each level is a Gaussian, so all has a closed form (it is probabilistic
linear discriminant analysis), and a profile of one short trip is known to be vague.

A household has too few people and trips to learn the first two levels from. They are therefore set
as shares of the spread between single manoeuvres, of which every trip has dozens. Whatever else is
seen to vary between one person's enrolled trips is added, and so counts for little.

Places and times of day are not used, since no data set could show that they help.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.core.samples import Array
from edge.judging.drivers.habits import SITUATIONS, Signature, SignaturePart
from edge.judging.drivers.manoeuvres import MANOEUVRES

# These were chosen from about 120 settings, with all of docs/accuracy.md's sets in view but the
# simulator. Shares of the covariance between single manoeuvres:
_PEOPLE_SHARE, _TRIPS_SHARE = 0.05, 0.01
# Further shares of what goes with a manoeuvre's speed, which the route mostly decides.
_PEOPLE_ROUTE_SHARE, _TRIPS_ROUTE_SHARE = 0.2, 0.05
_CRUISE_FACTOR = 2  # multiplies those shares, as one piece of cruising is much like the next
_CORRELATION_KEPT = 0.7  # a few dozen manoeuvres overstate how their numbers go together
_LEAST_VARIANCE = 0.002  # of any number between manoeuvres
_LEAST_MANOEUVRES = 20  # of a kind among all enrolled trips, to know their spread

# For a situation's averages, in units of their covariance between people.
_AVERAGES_CORRELATION = 0.5  # a brisk driver lifts them all
_AVERAGES_TRIPS_SHARE = 0.3
_AVERAGES_NOISE_S = 120  # averages over this long vary as much as people do

_SEEN_VARIATION_WEIGHT = 0.7  # less than 1, as it includes noise that is already counted
_ASSUMED_TRIPS = 4  # the variation seen in this many trips counts half


class DriverFit(NamedTuple):
    """A trip against each driver's Gaussian, and last against a stranger's."""

    squared_distances: Array  # Mahalanobis
    log_determinants: Array

    def log_likelihoods(self, spread: float) -> Array:
        """If all covariances were `spread` times as large. The constant is left out."""
        logs: Array = -(self.squared_distances / spread + self.log_determinants) / 2
        return logs


class _Levels(NamedTuple):
    """Covariances."""

    people: Array
    trips: Array
    samples: Array  # between single manoeuvres, or single seconds


class _Gaussian(NamedTuple):
    mean: Array
    covariance: Array


class _Observation(NamedTuple):
    """A signature as a vector. Parts that the trip lacks are NaN."""

    means: Array
    samples: Array


class DriverModel:
    """Uses only the parts that every driver has, or the others would win by default."""

    def __init__(self, drivers: Sequence[Sequence[Signature]]) -> None:
        """Each driver is given as the signatures of their trips."""
        levels = {
            name: found
            for name in (*SITUATIONS, *MANOEUVRES)
            if (found := _levels_of(name, drivers)) is not None
        }
        self._places: dict[str, slice] = {}
        self._size = 0
        for name, part in levels.items():
            self._places[name] = slice(self._size, self._size + len(part.people))
            self._size += len(part.people)
        self._people, self._trips, self._samples = np.zeros((3, self._size, self._size))
        for name, place in self._places.items():
            self._people[place, place] = levels[name].people
            self._trips[place, place] = levels[name].trips
            self._samples[place, place] = levels[name].samples
        observed = [[self._observe(trip) for trip in trips] for trips in drivers]
        self._trips += _seen_variation(observed)
        self._estimates = [self._estimate(trips) for trips in observed]
        candidates = _candidates(self._estimates, self._people)
        self._means = np.array([candidate.mean for candidate in candidates])
        self._covariances = np.array([candidate.covariance for candidate in candidates])

    def fit(self, signature: Signature) -> DriverFit:
        trip = self._observe(signature)
        known = ~np.isnan(trip.means)
        covariances = (self._covariances + self._noise(trip))[:, known][:, :, known]
        gaps = (trip.means - self._means)[:, known]
        scaled = np.linalg.solve(covariances, gaps[..., None]).squeeze(-1)
        return DriverFit((gaps * scaled).sum(axis=-1), np.linalg.slogdet(covariances).logabsdet)

    def separation(self, first: int, second: int) -> float:
        """The squared gap between two drivers, over what chance would put between one person's."""
        one, other = self._estimates[first], self._estimates[second]
        gap = one.mean - other.mean
        return float(gap @ np.linalg.solve(one.covariance + other.covariance, gap)) / self._size

    def _observe(self, signature: Signature) -> _Observation:
        trip = _Observation(*np.full((2, self._size), np.nan))
        for name in signature.keys() & self._places.keys():
            trip.means[self._places[name]] = signature[name].means
            trip.samples[self._places[name]] = signature[name].samples
        return trip

    def _noise(self, trip: _Observation) -> Array:
        """The covariance of this trip around its driver's true mean."""
        noise: Array = self._trips + self._samples / trip.samples
        return noise

    def _estimate(self, trips: Sequence[_Observation]) -> _Gaussian:
        """A driver's true mean, from their own trips alone. Noisy trips weigh less."""
        precision, weighted = np.zeros_like(self._trips), np.zeros(self._size)
        for trip in trips:
            known = ~np.isnan(trip.means)
            weight = np.linalg.inv(self._noise(trip)[np.ix_(known, known)])
            precision[np.ix_(known, known)] += weight
            weighted[known] += weight @ trip.means[known]
        covariance = np.linalg.inv(precision)
        return _Gaussian(covariance @ weighted, covariance)


def _candidates(estimates: Sequence[_Gaussian], people: Array) -> list[_Gaussian]:
    """Each driver, drawn towards the average person as far as they are vague; then anyone."""
    weights = np.linalg.inv([own.covariance + people for own in estimates])
    doubt = np.linalg.inv(weights.sum(axis=0))
    average = doubt @ np.einsum("dij,dj->i", weights, [own.mean for own in estimates])
    candidates = []
    for own, weight in zip(estimates, weights, strict=True):
        pull = own.covariance @ weight
        covariance = own.covariance - pull @ own.covariance + pull @ doubt @ pull.T
        candidates.append(_Gaussian(own.mean + pull @ (average - own.mean), covariance))
    return [*candidates, _Gaussian(average, people + doubt)]


def _levels_of(name: str, drivers: Sequence[Sequence[Signature]]) -> _Levels | None:
    parts = [[trip[name] for trip in trips if name in trip] for trips in drivers]
    if not all(parts):
        return None
    if name in MANOEUVRES:
        return _manoeuvre_levels(name, [part for own in parts for part in own])
    deviations = np.array([*SITUATIONS[name].values()])
    people = _AVERAGES_CORRELATION * np.outer(deviations, deviations)
    np.fill_diagonal(people, deviations**2)
    return _Levels(people, _AVERAGES_TRIPS_SHARE * people, _AVERAGES_NOISE_S * people)


def _manoeuvre_levels(kind: str, parts: Sequence[SignaturePart]) -> _Levels | None:
    count = sum(part.samples for part in parts)
    if count < _LEAST_MANOEUVRES:
        return None
    scatters = [part.samples * part.covariance for part in parts if part.covariance is not None]
    pooled = np.sum(scatters, axis=0) / (count - len(parts))
    spread = _CORRELATION_KEPT * pooled
    np.fill_diagonal(spread, pooled.diagonal() + _LEAST_VARIANCE)
    is_speed = [field.endswith("speed") for field in MANOEUVRES[kind]]
    with_speed = spread[is_speed]
    route = with_speed.T @ np.linalg.solve(with_speed[:, is_speed], with_speed)
    factor = _CRUISE_FACTOR if kind.endswith("cruise") else 1
    return _Levels(
        people=factor * (_PEOPLE_SHARE * spread + _PEOPLE_ROUTE_SHARE * route),
        trips=factor * (_TRIPS_SHARE * spread + _TRIPS_ROUTE_SHARE * route),
        samples=spread,
    )


def _seen_variation(drivers: Sequence[Sequence[_Observation]]) -> Array:
    """The covariance of the enrolled trips around their drivers' means."""
    means = [np.array([trip.means for trip in trips]) for trips in drivers]
    gaps = np.nan_to_num(np.concatenate([own - np.nanmean(own, axis=0) for own in means]))
    weight = _SEEN_VARIATION_WEIGHT / (_ASSUMED_TRIPS + len(gaps) - len(drivers))
    variation: Array = weight * gaps.T @ gaps
    return variation
