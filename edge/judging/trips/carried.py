"""Tells when a vehicle is carried, on a ferry or a car train, and not driven.

A smooth motorway feels much like a ship, so the evidence is in how the movement began. A car pulls
away within seconds, and its wheels shake it from the first metres. A ship or a train leaves a long
stop, gathers speed for a minute or more, hardly turns, and shakes the car far less than a road.

The car's own readings tell more. Wheels that turn are driven. Wheels that stand are carried, but a
faulty sensor says the same. So they must have turned until the vehicle stopped. Then the start must
be gentle, or the engine off, as on a tow truck.

Only a trip's stored seconds go in, so a power cut or judging it again gives the same answer.
In 32 hours of real driving (240 trips) it finds no crossing, and no start looks like one for
over 2 s.
"""

import json
from collections import deque
from collections.abc import Iterable, Sequence
from math import inf, isnan
from typing import NamedTuple

from msgspec import Struct

from edge.core.results import Second
from edge.judging.motion.gps import CREEP_MPS

_LOADED_S = 30  # nothing leaves sooner after the vehicle has stopped
_LEAVES_MPS = 2.0  # a trip that is faster in its first second was not seen to set off
# A crossing is believed once it has lasted so long, gone so far and been so fast.
_PROVEN_S, _PROVEN_M, _PROVEN_MPS = 60, 150.0, 2.0
_SHIP_MPS2, _TRAIN_MPS2 = 0.3, 0.6  # the most that each accelerates by
_CAR_MPS2 = 1.2  # once it is carried, only this much shows that it is driven after all
_TURN_RPS = 0.12  # 7°/s: tighter than a ship or a track turns
_MEAN_S = 3
_ROLLS_MPS = 1.0  # by the car's own speed
_IDLE_RPM = 1200.0  # a faster engine is driving the car
_TOWED_S = 5  # longer than a hybrid's speed is late, when it sets off with its engine at rest

# Vertical shaking.
_SENSOR_NOISE_MPS2 = 0.002  # a real sensor shows more, and a made-up channel less
_DECK_MPS2 = 0.06  # for a trip that has not yet shown how a road shakes this vehicle
_DECK_SHARE = 0.4  # of what the road did
_ROAD_FROM_MPS, _ROAD_KNOWN_S = 8.0, 20
_ROAD_MPS2 = 0.2  # for half a minute on end, this is a road
_SHAKING_S = 30
_SETTLES_S = 10  # for a mean of the shaking


class Span(NamedTuple):
    """The seconds after `from_s`, up to and with `to_s`."""

    from_s: float
    to_s: float
    is_carried: bool = True

    def holds(self, time_s: float) -> bool:
        return self.from_s < time_s <= self.to_s


def to_text(spans: Iterable[Span]) -> str | None:
    listed = list(spans)
    return json.dumps(listed) if listed else None


def from_text(text: str | None) -> list[Span]:
    return [Span(*values) for values in json.loads(text or "[]")]


def said_of(spans: Sequence[Span], time_s: float) -> bool | None:
    """Whether the last span that holds this time is carried. None if there is none."""
    return next((s.is_carried for s in reversed(spans) if s.holds(time_s)), None)


class Sorted(Struct, frozen=True):
    """Seconds of which it is now known."""

    seconds: Sequence[Second]
    are_carried: bool = False


class Carrier:
    def __init__(self) -> None:
        self.is_carried = False
        self.undecided: list[Second] = []  # since a start that was gentle enough
        self._stood_s = inf  # a trip begins at rest
        self._towed_s = 0
        self._has_rolled = False
        self._last_mps: float | None = None
        self._pushes_mps2: deque[float] = deque(maxlen=_MEAN_S)
        self._hardest_mps2 = self._covered_m = self._shaken_mps2 = 0.0  # the last is a sum
        self._shaking_mps2 = 0.0  # lately, while carried
        self._road_s, self._road_mps2 = 0, 0.0

    def add(self, second: Second) -> Sorted:
        push_mps2 = self._push_mps2(second)
        is_at_rest = second.speed_mps < CREEP_MPS and not second.estimated
        if second.car_speed_mps > _ROLLS_MPS:
            self.is_carried, self._has_rolled = False, True
            self._note_driving(second)
            return Sorted([*self.give_up(), second])
        if self._is_towed(second):
            self.is_carried, self._shaking_mps2 = True, 0.0
            return Sorted([*self.give_up(), second], are_carried=True)
        if self.is_carried:
            return self._go_on(second, push_mps2, is_at_rest)
        if is_at_rest or (second.estimated and second.speed_mps < CREEP_MPS and not self.undecided):
            self._stood_s += 1
        elif self._stood_s >= _LOADED_S:
            return self._weigh(second, push_mps2)
        else:
            self._note_driving(second)
        return Sorted([*self.give_up(), second])

    def give_up(self) -> list[Second]:
        """The undecided seconds, which then count as driven."""
        seconds, self.undecided = self.undecided, []
        self._hardest_mps2 = self._covered_m = self._shaken_mps2 = 0.0
        return seconds

    def _wheels_stand(self, second: Second) -> bool:
        return self._has_rolled and second.car_speed_mps == 0 and not second.rpm > _IDLE_RPM

    def _is_towed(self, second: Second) -> bool:
        is_off = self._wheels_stand(second) and second.rpm == 0
        is_under_way = second.speed_mps > _PROVEN_MPS and not second.estimated
        if not (is_off and is_under_way):
            self._towed_s = 0
        elif self._stood_s >= _LOADED_S:
            self._towed_s += 1
        elif not self.is_carried:  # nothing is loaded on the move, so the readings have failed
            self._has_rolled = False
        return self._towed_s >= _TOWED_S or (self.is_carried and is_off and is_under_way)

    def _push_mps2(self, second: Second) -> float:
        """The size of the acceleration over the last seconds: as felt, or else from the speeds."""
        last_mps, self._last_mps = self._last_mps, second.speed_mps
        if last_mps is None and not second.speed_mps < _LEAVES_MPS:
            self._stood_s = 0
        push_mps2 = second.long_mps2
        if isnan(push_mps2) and last_mps is not None:
            push_mps2 = second.speed_mps - last_mps
        self._pushes_mps2.append(0.0 if isnan(push_mps2) else push_mps2)
        return abs(sum(self._pushes_mps2)) / _MEAN_S

    def _note_driving(self, second: Second) -> None:
        self._stood_s = 0
        if second.speed_mps > _ROAD_FROM_MPS and not isnan(second.vibration_mps2):
            self._road_s += 1
            self._road_mps2 += (second.vibration_mps2 - self._road_mps2) / self._road_s

    def _weigh(self, second: Second, push_mps2: float) -> Sorted:
        self.undecided.append(second)
        self._hardest_mps2 = max(self._hardest_mps2, push_mps2)
        self._shaken_mps2 += 0.0 if isnan(second.vibration_mps2) else second.vibration_mps2
        self._covered_m += 0.0 if isnan(second.distance_m) else second.distance_m
        count = len(self.undecided)
        if self._road_s >= _ROAD_KNOWN_S:
            most_push_mps2, most_shaking_mps2 = _TRAIN_MPS2, _DECK_SHARE * self._road_mps2
        else:
            most_push_mps2, most_shaking_mps2 = _SHIP_MPS2, _DECK_MPS2
        is_gentle = self._hardest_mps2 < most_push_mps2 and not abs(second.yaw_rps) > _TURN_RPS
        is_quiet = self._shaken_mps2 < most_shaking_mps2 * max(count, _SETTLES_S)
        is_felt = self._shaken_mps2 > _SENSOR_NOISE_MPS2 * (count - 1)
        wheels_stand = self._wheels_stand(second)
        is_like_a_deck = is_gentle and (wheels_stand or (is_quiet and is_felt))
        if not (is_like_a_deck or (wheels_stand and second.rpm == 0)) or isnan(second.speed_mps):
            self._stood_s = 0
            return Sorted(self.give_up())
        is_under_way = self._covered_m > _PROVEN_M and second.speed_mps > _PROVEN_MPS
        if count < _PROVEN_S or not is_under_way or second.estimated:
            return Sorted([])
        self.is_carried, self._shaking_mps2 = True, 0.0
        return Sorted(self.give_up(), are_carried=True)

    def _go_on(self, second: Second, push_mps2: float, is_at_rest: bool) -> Sorted:
        """Nobody drives off before it has stopped, so this holds through a swell or a tunnel."""
        if not isnan(second.vibration_mps2):
            self._shaking_mps2 += (second.vibration_mps2 - self._shaking_mps2) / _SHAKING_S
        wheels_stand = self._wheels_stand(second)
        is_pushed = push_mps2 > _CAR_MPS2 and not (wheels_stand and second.rpm == 0)
        if is_pushed or (self._shaking_mps2 > _ROAD_MPS2 and not wheels_stand):
            self.is_carried, self._stood_s = False, 0
            return Sorted([second])
        self.is_carried = not is_at_rest  # a train may go on after a halt, however short
        return Sorted([second], are_carried=True)
