"""The kind of road, once a second. Speed tells a town. A motorway is told from a secondary road by
how little it bends, or by the MLP where a user has trained one."""

from __future__ import annotations

import json
from collections import deque
from math import degrees, exp, inf, isnan, log
from pathlib import Path

import numpy as np

from edge.core.errors import EdgeError
from edge.core.results import TRIP_ENDS_AFTER_S, UNKNOWN
from edge.core.samples import Features
from edge.core.units import KMH_PER_MPS
from edge.judging.lite import LiteModel
from edge.judging.style.features import FEATURE_NAMES, SPEED

WINDOW_S = 120
FIRST_ANSWER_S = 20
ANSWER_EVERY_S = 10
_SMOOTHING_S = 60

_MOVING_MPS = 0.5
# These speeds were chosen with UAH-DriveSet in view.
_JUNCTION_MPS = 20 / KMH_PER_MPS
_TOWN_MPS = 65 / KMH_PER_MPS
_MOTORWAY_MPS = 80 / KMH_PER_MPS
_FAST_MPS = 105 / KMH_PER_MPS  # few secondary roads are driven faster
_URBAN_AFTER_S = 60
_FAST_COUNTS_FOR_S = 60
# Fitted on rule labels. On those, a small network told UAH-DriveSet's roads no better than the
# bends did, so none is shipped.
MOTORWAY_BENDS_DEG_PER_KM = 19  # as `edge.training.road.fitted_bends` finds it
_NOISE_DEG_PER_KM = 3  # added before a logarithm, so that no straight piece outweighs the rest

_SIGNALS = [name for name in FEATURE_NAMES if name.endswith(("log_rms", "road_mps2", "speed_mps"))]
_COLUMNS = np.array([FEATURE_NAMES.index(name) for name in _SIGNALS])
INPUT_NAMES = [
    *(f"{name}_{statistic}" for statistic in ("mean", "deviation") for name in _SIGNALS),
    "top_speed_mps",
    "least_speed_mps",
]


class RoadModel:
    """Gives the chance of a motorway for a window's description."""

    def __init__(self, network: LiteModel) -> None:
        self._network = network

    @classmethod
    def load(cls, folder: Path) -> RoadModel:
        card = folder / "road.json"
        try:
            inputs = json.loads(card.read_bytes())["inputs"]
        except (ValueError, KeyError, TypeError) as error:
            raise EdgeError(f"{card} is damaged: {error!r}") from None
        network = LiteModel(folder / "road.tflite")
        if inputs != INPUT_NAMES or network.input_shape != (1, len(INPUT_NAMES)):
            raise EdgeError(f"{card} was trained on other features: run `edge train` again")
        return cls(network)

    def __call__(self, description: Features) -> float:
        return float(self._network(description[None])[0, 0])


class RoadWindow:
    """Sums up the last two minutes of shared features, for the box and for training."""

    def __init__(self) -> None:
        self._rows = np.zeros((WINDOW_S, len(FEATURE_NAMES)), np.float32)
        self.seconds = 0

    def add(self, features: Features) -> None:
        self._rows[self.seconds % WINDOW_S] = features
        self.seconds += 1

    def describe(self) -> Features:
        rows = self._rows[: self.seconds]
        weights = np.full(len(rows), 1 / len(rows), np.float32)  # a product is quicker than mean()
        mean = weights @ rows
        deviation = np.sqrt(weights @ (rows - mean) ** 2)
        speeds = rows[:, SPEED]
        return np.concatenate((mean[_COLUMNS], deviation[_COLUMNS], (speeds.max(), speeds.min())))


class _NetworkGuess:
    """Whether the last minutes looked like a motorway to a trained network."""

    def __init__(self, model: RoadModel) -> None:
        self._model = model
        self._window = RoadWindow()
        self._p_motorway = 0.5
        self.seconds = self.blind_s = 0
        self.is_motorway = False

    def add(self, features: Features | None, speed_mps: float, yaw_rps: float) -> None:
        if features is None:
            self.blind_s += 1
            return
        self._window.add(features)
        self.seconds, self.blind_s = self._window.seconds, 0
        if self.seconds % ANSWER_EVERY_S == 0 and self.seconds >= FIRST_ANSWER_S:
            change = self._model(self._window.describe()) - self._p_motorway
            self._p_motorway += change * ANSWER_EVERY_S / _SMOOTHING_S
            self.is_motorway = self._p_motorway > 0.5


class BendsGuess:
    """Whether the last minutes were as straight as a motorway.

    Within a piece of ten seconds, weaving and changes of lane cancel out. The pieces' mean is
    geometric, so that one slip road counts for little.
    """

    def __init__(self) -> None:
        self._log_pieces: deque[float] = deque(maxlen=WINDOW_S // ANSWER_EVERY_S)
        self._turned_deg = self._driven_km = 0.0
        self.seconds = self.blind_s = 0
        self.bends_deg_per_km = inf

    @property
    def is_motorway(self) -> bool:
        return self.bends_deg_per_km < MOTORWAY_BENDS_DEG_PER_KM

    def add(self, features: Features | None, speed_mps: float, yaw_rps: float) -> None:
        if isnan(yaw_rps):
            self.blind_s += 1
            return
        self.seconds, self.blind_s = self.seconds + 1, 0
        self._turned_deg += degrees(yaw_rps)
        self._driven_km += speed_mps / 1000
        if self.seconds % ANSWER_EVERY_S == 0:
            pieces = self._log_pieces
            pieces.append(log(abs(self._turned_deg) / self._driven_km + _NOISE_DEG_PER_KM))
            self.bends_deg_per_km = exp(sum(pieces) / len(pieces))
            self._turned_deg = self._driven_km = 0.0


class RoadJudge:
    def __init__(self, model: RoadModel | None) -> None:
        self._model = model
        self._forget()

    def _new_guess(self) -> _NetworkGuess | BendsGuess:
        return _NetworkGuess(self._model) if self._model else BendsGuess()

    def _forget(self) -> None:
        self._guess = self._new_guess()
        self._road = UNKNOWN
        self._idle_s = 0
        # Each counts seconds of movement.
        self._at_town_speed_s = self._fast_s = 0
        self._since_junction_s = self._since_motorway_speed_s = self._since_fast_s = inf

    def step(self, features: Features | None, speed_mps: float, yaw_rps: float) -> str:
        if isnan(speed_mps) or speed_mps <= _MOVING_MPS:
            self._idle_s += 1
            if self._idle_s == TRIP_ENDS_AFTER_S:
                self._forget()
            return UNKNOWN if isnan(speed_mps) else self._road
        self._idle_s = 0
        self._at_town_speed_s = self._at_town_speed_s + 1 if speed_mps < _TOWN_MPS else 0
        self._since_junction_s = self._since_junction_s + 1 if speed_mps > _JUNCTION_MPS else 0
        self._since_motorway_speed_s = (
            self._since_motorway_speed_s + 1 if speed_mps < _MOTORWAY_MPS else 0
        )
        self._fast_s = self._fast_s + 1 if speed_mps > _FAST_MPS else 0
        self._since_fast_s = 0 if self._fast_s else self._since_fast_s + 1
        if self._at_town_speed_s >= _URBAN_AFTER_S and self._since_junction_s < WINDOW_S:
            if self._guess.seconds:  # a town says nothing of the road that leaves it
                self._guess = self._new_guess()
            self._road = "urban"
        else:
            self._guess.add(features, speed_mps, yaw_rps)
            self._road = self._out_of_town()
        return self._road

    def _out_of_town(self) -> str:
        guess = self._guess
        if guess.seconds < FIRST_ANSWER_S or guess.blind_s > _SMOOTHING_S:
            return UNKNOWN
        if self._since_motorway_speed_s < WINDOW_S:
            if guess.is_motorway or self._fast_s >= WINDOW_S:
                return "motorway"
            # At such a speed it may as well be a motorway that winds.
            return UNKNOWN if self._since_fast_s < _FAST_COUNTS_FOR_S else "secondary"
        # A short slow spell may yet prove to be a town or a queue.
        return "secondary" if guess.seconds >= WINDOW_S else UNKNOWN
