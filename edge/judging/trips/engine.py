"""Adds up what the car's own readings say of a trip: idling, fuel and the odometer.

The car falls silent with its ignition, so a silent second at rest burns nothing. A silent second on
the move is unknown. A few of those are filled in with the mean, and more leave the total unknown.
"""

from dataclasses import dataclass
from math import isnan

from edge.core.results import UNKNOWN, Second
from edge.judging.motion.gps import CREEP_MPS, MOVING_MPS

_COVERED_SHARE = 0.9  # of the time on the move
_RUNNING_RPM = 300.0  # more than a starter gives
_PETROL_TYPES = (1, 9, 17)  # in SAE J1979: alone, in a dual-fuel car, and in a hybrid
_PETROL_L_PER_G_OF_AIR = 1 / (14.7 * 745)  # grams of air a gram of petrol, and grams a litre
# Where nobody names the fuel. A petrol engine is throttled, so that at idle and downhill it takes
# little air. A diesel is not, and its air says nothing of its fuel. A large petrol engine idles on
# as much air as a small diesel, so only its owner can tell.
_THROTTLED_G_PER_TURN, _THROTTLED_SHARE = 0.25, 0.02
_ODOMETER_ERROR_M = 1500.0  # some count whole kilometres
_FASTEST_MPS = 70.0


@dataclass
class _Sum:
    """Of one reading, over the seconds that have it."""

    moving: float = 0.0
    standing: float = 0.0
    moving_s: int = 0

    def add(self, value: float, is_moving: bool) -> None:
        if isnan(value):
            return
        if is_moving:
            self.moving += value
            self.moving_s += 1
        else:
            self.standing += value

    def total(self, driving_s: int) -> float | None:
        """A reading that stays 0 on the move is one that this car does not give."""
        if not self.moving or self.moving_s < _COVERED_SHARE * driving_s:
            return None
        return self.standing + self.moving * max(driving_s / self.moving_s, 1)


class EngineTally:
    def __init__(self) -> None:
        self.odometer_m: float | None = None  # now: the last reading, and the way since
        self._last_read: Second | None = None  # with the odometer in it
        self._fuel_l, self._air_g, self._turns = _Sum(), _Sum(), _Sum()
        self._idling_s = self._breathing_s = self._throttled_s = 0
        self._fuel_type: float | None = None

    def add(self, second: Second) -> None:
        self._follow_odometer(second)
        if isnan(second.rpm) and isnan(second.fuel_rate_lph) and isnan(second.air_flow_gps):
            return
        is_moving = not second.speed_mps <= MOVING_MPS
        if is_moving and second.car_speed_mps == 0 and second.rpm == 0:
            return  # a logger that has lost the car writes zeros
        self._fuel_l.add(second.fuel_rate_lph / 3600, is_moving)
        self._turns.add(second.rpm / 60, is_moving)
        # An air flow sensor goes on reporting a little while the engine is off.
        self._air_g.add(0.0 if second.rpm < _RUNNING_RPM else second.air_flow_gps, is_moving)
        if second.rpm >= _RUNNING_RPM:
            if second.speed_mps < CREEP_MPS:
                self._idling_s += 1
            if second.air_flow_gps > 0:
                self._breathing_s += 1
                if second.air_flow_gps * 60 / second.rpm < _THROTTLED_G_PER_TURN:
                    self._throttled_s += 1
        if second.fuel_type > 0:
            self._fuel_type = second.fuel_type

    def idling_s(self, driving_s: int) -> int | None:
        is_known = self._turns.total(driving_s) is not None
        return self._idling_s if is_known else None

    def fuel(self, driving_s: int, owners_word: str = UNKNOWN) -> tuple[float | None, bool]:
        """The litres, and whether they are estimated from the air."""
        if (fuel_l := self._fuel_l.total(driving_s)) is not None:
            return round(fuel_l, 3), False
        if (air_g := self._air_g.total(driving_s)) is not None and self._burns_petrol(owners_word):
            return round(air_g * _PETROL_L_PER_G_OF_AIR, 3), True
        return None, False

    def _burns_petrol(self, owners_word: str) -> bool:
        if self._fuel_type is not None:
            return self._fuel_type in _PETROL_TYPES
        if owners_word != UNKNOWN:
            return owners_word == "petrol"
        return self._throttled_s > _THROTTLED_SHARE * self._breathing_s

    def _follow_odometer(self, second: Second) -> None:
        """A reading counts once it follows from the one before, so that one garbled does not."""
        if self.odometer_m is not None and not isnan(second.distance_m):
            self.odometer_m += second.distance_m
        if not second.odometer_km > 0:
            return
        last, self._last_read = self._last_read, second
        if last:
            reach_m = _ODOMETER_ERROR_M + _FASTEST_MPS * (second.time_s - last.time_s)
            if 0 <= 1000 * (second.odometer_km - last.odometer_km) < reach_m:
                self.odometer_m = 1000 * second.odometer_km
