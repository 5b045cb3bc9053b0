"""Tells driving from a parked receiver's drift, in the movement since the vehicle last stood.

Drift shows speeds of up to a jog, and adds up to any distance, but it gets nowhere. So movement
counts once the IMU has felt it, or it is fast, or it has led away from where it began.
"""

from dataclasses import dataclass
from math import isnan

from edge.geo import distance_m
from edge.motion.fusion import Movement
from edge.motion.gps import WANDER_MPS
from edge.results import Second

_TRIP_M = 100.0  # less is moving the vehicle in the yard
_TRIP_MPS = 3.0  # faster than walking
_TRIP_WITHOUT_GPS_S = 20
_AWAY_M = 50.0
_BEYOND_DRIFT_M = 200.0
_LAPS_M = 1000.0  # of driving that stays near its start
_DRIVES_ON_FAST_M = 20.0  # more than one bad fix gives
_DRIVES_ON_STRAIGHT_M = 40.0  # a queue moves up by less, but several times within a stop
_STRAIGHT_SHARE = 0.8


@dataclass
class Progress:
    covered_m: float = 0.0
    fast_m: float = 0.0  # of that, at more than drift's speeds
    top_mps: float = 0.0
    origin_deg: tuple[float, float] | None = None
    away_m: float = 0.0  # stays 0 for loggers that keep no position, or one that never changes
    blind_s: int = 0
    felt: bool = False
    has_imu: bool = False  # which would have overruled drift

    def add(self, second: Second, movement: Movement) -> None:
        """Take in a second of movement."""
        self.felt |= movement.felt
        self.has_imu = movement.has_imu
        if isnan(second.speed_mps):
            self.blind_s += 1
        else:
            self.covered_m += second.speed_mps
            self.fast_m += second.speed_mps * (second.speed_mps > WANDER_MPS)
            self.top_mps = max(self.top_mps, second.speed_mps)
        if not isnan(second.lat_deg):
            self.origin_deg = self.origin_deg or (second.lat_deg, second.lon_deg)
            self.away_m = distance_m(*self.origin_deg, second.lat_deg, second.lon_deg)

    @property
    def is_straight(self) -> bool:
        return self.away_m == 0 or _STRAIGHT_SHARE < self.away_m / (self.covered_m or 1) < 1.5

    @property
    def drives_on(self) -> bool:
        """Enough to end a stop within a trip."""
        moves_up = self.covered_m > _DRIVES_ON_STRAIGHT_M and self.is_straight
        is_fast = self.fast_m > _DRIVES_ON_FAST_M
        return self.felt or is_fast or moves_up or self.away_m > _BEYOND_DRIFT_M

    @property
    def is_trip(self) -> bool:
        if self.covered_m <= _TRIP_M or self.top_mps <= _TRIP_MPS:
            return self.blind_s >= _TRIP_WITHOUT_GPS_S
        if self.away_m == 0 or self.away_m > _BEYOND_DRIFT_M or self.blind_s >= _TRIP_WITHOUT_GPS_S:
            return True
        is_driven = self.felt or (self.has_imu and self.is_straight)
        driven_m = self.covered_m if is_driven else self.fast_m
        return driven_m > (_TRIP_M if self.away_m > _AWAY_M else _LAPS_M)
