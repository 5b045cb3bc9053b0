"""A trip's driving propensity: the propensity paper's nine features, PCA and a GRNN.

Age, gender and years of driving are left out on purpose.
"""

from __future__ import annotations

import json
from collections import deque
from dataclasses import dataclass
from math import isnan
from pathlib import Path

import numpy as np

from edge.core.errors import EdgeError
from edge.core.results import PROPENSITIES, UNKNOWN, Second
from edge.core.samples import Array
from edge.judging.drivers.grnn import Projection, regress, squared_distances

TRIP_FEATURE_NAMES = (
    "moving_s_per_km",
    "mean_speed_mps",
    "top_speed_mps",
    "rapid_accelerations_per_km",
    "rapid_decelerations_per_km",
    "accelerating_s_per_km",
    "decelerating_s_per_km",
    "mean_acceleration_mps2",
    "top_acceleration_mps2",
)
LEAST_DISTANCE_M = 3000
_SMOOTHING_SAMPLES = 5
_MOVING_MPS = 0.5
_ORDINARY_MPS2 = 0.45
_RAPID_MPS2 = 2.22


class _Spells:
    """Counts spells beyond a threshold that last long enough, and adds up their seconds."""

    def __init__(self, least_s: int) -> None:
        self._least_s = least_s
        self._length_s, self._last_at = 0, -1
        self.count = self.seconds = 0

    def add(self, at: int) -> None:
        self._length_s = self._length_s + 1 if at == self._last_at + 1 else 1
        self._last_at = at
        if self._length_s == self._least_s:
            self.count += 1
            self.seconds += self._least_s
        elif self._length_s > self._least_s:
            self.seconds += 1


class PropensityTally:
    """The paper asks that a spell last 5 s. After five seconds of smoothing hardly any does, so
    by default every one counts."""

    def __init__(self, least_spell_s: int = 1) -> None:
        self._speeds_mps: deque[float] = deque(maxlen=_SMOOTHING_SAMPLES)
        self._longs_mps2: deque[float] = deque(maxlen=_SMOOTHING_SAMPLES)
        self._moving_s = self._pushing_s = 0
        self._distance_m = self._top_mps = self._push_mps = self._top_mps2 = 0.0
        self._accelerating, self._decelerating = _Spells(least_spell_s), _Spells(least_spell_s)
        self._surging, self._braking = _Spells(least_spell_s), _Spells(least_spell_s)

    def add(self, second: Second) -> None:
        speed_mps, long_mps2 = second.speed_mps, second.long_mps2
        if isnan(speed_mps) or isnan(long_mps2):
            return
        self._speeds_mps.append(speed_mps)
        self._longs_mps2.append(long_mps2)
        speed_mps = sum(self._speeds_mps) / _SMOOTHING_SAMPLES
        if speed_mps < _MOVING_MPS or len(self._speeds_mps) < _SMOOTHING_SAMPLES:
            return
        long_mps2 = sum(self._longs_mps2) / _SMOOTHING_SAMPLES
        self._moving_s += 1
        self._distance_m += speed_mps
        if speed_mps > self._top_mps:
            self._top_mps = speed_mps
        if long_mps2 > self._top_mps2:
            self._top_mps2 = long_mps2
        if long_mps2 > _ORDINARY_MPS2:
            self._pushing_s += 1
            self._push_mps += long_mps2
            self._accelerating.add(self._moving_s)
            if long_mps2 > _RAPID_MPS2:
                self._surging.add(self._moving_s)
        elif long_mps2 < -_ORDINARY_MPS2:
            self._decelerating.add(self._moving_s)
            if long_mps2 < -_RAPID_MPS2:
                self._braking.add(self._moving_s)

    def features(self) -> Array | None:
        """In the order of TRIP_FEATURE_NAMES; None while the trip is too short for rates."""
        if self._distance_m < LEAST_DISTANCE_M:
            return None
        km = self._distance_m / 1000
        return np.array(
            (
                self._moving_s / km,
                self._distance_m / self._moving_s,
                self._top_mps,
                self._surging.count / km,
                self._braking.count / km,
                self._accelerating.seconds / km,
                self._decelerating.seconds / km,
                # With no such second, the value that the mean tends to, rather than a jump to 0.
                self._push_mps / self._pushing_s if self._pushing_s else _ORDINARY_MPS2,
                self._top_mps2,
            )
        )


class PropensityJudge:
    """Follows one trip.

    As a whole, a trip through a town and down a motorway looks like a wild drive on a country
    road. So a model that is trained for it judges each stretch of 3 km, and the trip gets the mean.
    """

    def __init__(self, model: PropensityModel | None) -> None:
        self._model = model
        self._tally = PropensityTally()
        self._sum_of_shares = np.zeros(len(PROPENSITIES))
        self._judged = self._out_of_reach = 0  # stretches

    def add(self, second: Second) -> None:
        if self._model is None:
            return
        self._tally.add(second)
        if self._model.by_stretch and (features := self._tally.features()) is not None:
            self._tally = PropensityTally()
            if (shares := self._model.shares(features)) is None:
                self._out_of_reach += 1
            else:
                self._judged += 1
                self._sum_of_shares += shares

    def shares(self) -> Array | None:
        """The weight of each of PROPENSITIES so far; None while that is unknown."""
        if self._model and (features := self._tally.features()) is not None:
            return self._model.shares(features)
        if self._judged and self._judged >= self._out_of_reach:
            return self._sum_of_shares / self._judged
        return None

    def propensity(self) -> str:
        shares = self.shares()
        return UNKNOWN if shares is None else PROPENSITIES[int(shares.argmax())]


@dataclass(frozen=True)
class PropensityModel:
    projection: Projection
    patterns: Array  # the training trips' principal components
    targets: Array  # one-hot, by PROPENSITIES
    smoothing: float
    reach: float  # in standard deviations: a trip further than this from every pattern is unknown
    by_stretch: bool = False  # the patterns are stretches of LEAST_DISTANCE_M, not whole trips

    def shares(self, features: Array) -> Array | None:
        """The GRNN's weight for each of PROPENSITIES; None if no pattern is within reach."""
        rows = features[None]
        distances = squared_distances(self.projection(rows), self.patterns)
        if not distances.min() + self.projection.squared_residual(rows)[0] <= self.reach**2:
            return None
        shares: Array = regress(distances, self.targets, self.smoothing)[0]
        return shares

    def save(self, folder: Path) -> None:
        card = {
            "features": TRIP_FEATURE_NAMES,
            "smoothing": self.smoothing,
            "reach": self.reach,
            "by_stretch": self.by_stretch,
            **{name: values.tolist() for name, values in vars(self.projection).items()},
            "patterns": self.patterns.round(4).tolist(),
            "labels": [PROPENSITIES[number] for number in self.targets.argmax(axis=1)],
        }
        (folder / "propensity.json").write_text(json.dumps(card) + "\n")

    @classmethod
    def load(cls, folder: Path) -> PropensityModel:
        path = folder / "propensity.json"
        try:
            card = json.loads(path.read_bytes())
            if card["features"] != list(TRIP_FEATURE_NAMES):
                raise EdgeError(f"{path} was trained on other features: run `edge train` again")
            projection = Projection(*(np.array(card[k], float) for k in ("mean", "scale", "axes")))
            model = cls(
                projection,
                np.array(card["patterns"], float),
                one_hot(card["labels"]),
                float(card["smoothing"]),
                float(card["reach"]),
                bool(card.get("by_stretch")),
            )
            # Numbers that do not fit must fail here, not in the middle of a trip.
            with np.errstate(all="ignore"):
                trial = projection(np.zeros((1, len(TRIP_FEATURE_NAMES))))
                distances = squared_distances(trial, model.patterns)
                if not np.isfinite(regress(distances, model.targets, model.smoothing)).all():
                    raise ValueError("it gives no answer")
        except (ValueError, LookupError, TypeError, OverflowError) as error:
            raise EdgeError(f"{path} is damaged: {error!r}") from None
        return model


def one_hot(labels: list[str]) -> Array:
    return np.eye(len(PROPENSITIES))[[PROPENSITIES.index(label) for label in labels]]
