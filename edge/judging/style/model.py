"""The trained style model: an LSTM says normal or abnormal, the Hotelling transform says which.

Its inputs are the features without speed, since a model that reads it calls legal driving
aggressive. A driver whose whole range of steering lies below the typical amplitude has their
steering raised, so that the network sees them leave that range.
"""

import json
from dataclasses import dataclass
from math import log
from pathlib import Path

import numpy as np

from edge.core.errors import EdgeError
from edge.core.samples import Array, Features
from edge.judging.lite import LiteModel
from edge.judging.style.baseline import Amplitudes, Baseline
from edge.judging.style.features import (
    FEATURE_NAMES,
    IS_STEERING,
    SPEED,
    amplitudes_of,
    with_floors,
)

# Raise it when an input keeps its name but changes its meaning. A model of version 1 takes the
# features as they are, with speed and with no baseline.
FEATURES_VERSION = 2
# The features' floors flatten small amplitudes, so the network needs this power of the ratio.
_STEADINESS_POWER = 2


@dataclass(frozen=True)
class HotellingClass:
    """One class's pattern. A vector belongs to the class that rebuilds it with the least error.

    The numbers in the comments are those of the equations in the LSTM + Hotelling paper.
    """

    mean: Array
    # Rebuilding from the kept eigenvectors (13, 14) leaves what lies along the dropped ones. Its
    # Mahalanobis length (15) is its plain length once each of those is divided by its deviation.
    residual_axes: Array

    @classmethod
    def fit(cls, rows: Array, kept_components: int) -> "HotellingClass":
        """Keep fewer components than there are inputs, or every error is zero."""
        mean = rows.mean(axis=0)  # 10
        centred = rows - mean  # 11
        variances, axes = np.linalg.eigh(centred.T @ centred / len(rows))  # 12, in rising order
        dropped = slice(len(mean) - kept_components)
        return cls(mean, axes[:, dropped] / np.sqrt(np.maximum(variances[dropped], 1e-12)))

    def error(self, rows: Array) -> Array:
        residual = (rows - self.mean) @ self.residual_axes
        error: Array = (residual * residual).sum(axis=-1)
        return error


def without_speed(floored: Features) -> Features:
    """For one row of features, or many. Models of release 0.2.0 read 0 there as "no baseline"."""
    inputs = floored.copy()
    inputs[..., SPEED] = 0
    return inputs


@dataclass(frozen=True)
class StyleModel:
    # One LSTM step. In: the inputs, then the state. Out: the same shape, with the scores of the
    # three styles where the first inputs were.
    network: LiteModel
    traits: Array  # takes inputs to the Hotelling transform's
    aggressive: HotellingClass
    inattentive: HotellingClass
    typical: Amplitudes  # in the training drivers' normal driving
    alert_level: float  # of the evidence for a risky style
    version: int = FEATURES_VERSION

    @classmethod
    def load(cls, folder: Path) -> "StyleModel":
        path = folder / "style.json"
        try:
            card = json.loads(path.read_bytes())
            version = card["features_version"]
            if card["features"] != [*FEATURE_NAMES] or version not in (1, FEATURES_VERSION):
                raise EdgeError(f"{path} was trained on other features: run `edge train` again")
            aggressive, inattentive = (
                HotellingClass(*(np.array(part, float) for part in card[style]))
                for style in ("aggressive", "inattentive")
            )
            if version == 1:
                typical = amplitudes_of(with_floors(np.array(card["normal_features"], np.float32)))
            else:
                typical = Amplitudes(*map(float, card["typical_amplitudes"]))
            if not all(amplitude > 0 for amplitude in typical):
                raise ValueError("amplitudes must be positive")
            model = cls(
                LiteModel(folder / "style.tflite"),
                np.array(card["traits"], float),
                aggressive,
                inattentive,
                typical,
                float(card["alert_level"]),
                version,
            )
            model.aggressive_lead(np.zeros(len(FEATURE_NAMES)))  # raises unless shapes fit
            if list(model.network.input_shape) != card["network_shape"]:
                raise EdgeError(f"{folder / 'style.tflite'} does not belong to {path.name}")
        except (ValueError, KeyError, TypeError) as error:
            raise EdgeError(f"{path} is damaged: {error!r}") from None
        return model

    def card(self) -> str:
        """The text of style.json."""
        values = {
            "features": FEATURE_NAMES,
            "features_version": self.version,
            "network_shape": self.network.input_shape,
            "alert_level": self.alert_level,
            "typical_amplitudes": self.typical,
            "traits": self.traits,
            "aggressive": (self.aggressive.mean, self.aggressive.residual_axes),
            "inattentive": (self.inattentive.mean, self.inattentive.residual_axes),
        }
        lines = [
            f' "{key}": {json.dumps(value, default=lambda array: array.round(6).tolist())}'
            for key, value in values.items()
        ]
        return "{\n" + ",\n".join(lines) + "\n}\n"

    @property
    def takes_baseline(self) -> bool:
        return self.version > 1

    def inputs(self, features: Features, floored: Features, baseline: Baseline | None) -> Features:
        if not self.takes_baseline:
            return features
        inputs = without_speed(floored)
        if baseline and self.is_steadier(baseline):
            ratio = self.typical.steering_mps2 / baseline.steering_top_mps2
            inputs[IS_STEERING] += _STEADINESS_POWER * log(ratio)
        return inputs

    def is_steadier(self, baseline: Baseline) -> bool:
        """Only then does a baseline count, so a driver who always weaves is not excused."""
        return self.takes_baseline and baseline.steering_top_mps2 < self.typical.steering_mps2

    def aggressive_lead(self, mean_inputs: Array) -> float:
        """Stage 2: positive where the aggressive class rebuilds the traits better."""
        traits = mean_inputs @ self.traits
        return float(self.inattentive.error(traits) - self.aggressive.error(traits))
