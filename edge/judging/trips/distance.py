"""Fills in the distance that a trip drove while the GPS was out.

Dead reckoning covers the first seconds of a gap. When a position comes again, the straight line
from the last one is the least that the vehicle drove. The gyro tells how the road wound meanwhile,
and so how much longer it was than that line. What is missing is added to the second that ends the
gap. Where the car's own speed measured every second, nothing is missing, unless the line is
clearly longer. The same goes for a cold start, from where the vehicle was last seen. Only the
trip's own seconds and that one place go in, so judging it again gives the same distance.
"""

import cmath
from dataclasses import dataclass
from math import hypot, isnan

from msgspec import Struct

from edge.core.geo import distance_m
from edge.core.results import Second
from edge.judging.motion.gps import POSITION_ERROR_M, TOP_SPEED_MPS
from edge.judging.motion.rest import STILL_MPS2

_FIXES_APART_S = 1.5  # closer positions leave nothing to fill in
_STALE_S = 3.0  # a position may be this much older than its second
_LEAST_MISSING_M = 15.0  # less is the positions' own noise
_MOST_WINDING = 2.0  # a way that all but returns to its start tells little of its length
_BY_CAR_SHARE = 0.9  # of a way's seconds; the rest are too few for the winding to tell more
_CAR_ERROR_SHARE = 0.05  # of the distance, before its scale is learnt
_BOOT_S = 45.0  # a Pi may take this long before it records
_JUST_STARTED_S = 30.0  # a trip that begins this soon after the sensors may have begun before them
_WARM_START_S = 10.0  # a fix this soon that shows a parked vehicle has missed nothing
_DRIVING_MPS = 3.0
_TOWN_MPS = 10.0  # the usual pace of a trip's first minute
_BRISK_TOWN_MPS = 20.0  # the highest plausible pace, unless the first fix is faster


class Sighting(Struct, frozen=True):
    """Where the vehicle was last seen, and when."""

    time_s: float
    lat_deg: float
    lon_deg: float

    def is_same(self, second: Second) -> bool:
        """Seconds repeat the newest position until another comes, or it is too old."""
        return self.lat_deg == second.lat_deg and self.lon_deg == second.lon_deg

    def metres_to(self, second: Second) -> float:
        return distance_m(self.lat_deg, self.lon_deg, second.lat_deg, second.lon_deg)


@dataclass
class _Way:
    """What the IMU knows of the way since the last position."""

    counted_m: float = 0.0
    moving_s: int = 0
    by_car_s: int = 0  # of those
    heading_rad: float = 0.0
    reached: complex = 0j  # where it leads, at a speed of 1

    def add(self, second: Second) -> None:
        self.counted_m += _known(second.distance_m)
        if hypot(second.vibration_mps2, second.sway_mps2) > STILL_MPS2 or second.distance_m > 0:
            self.moving_s += 1
            if not (second.estimated or isnan(second.car_speed_mps + second.speed_mps)):
                self.by_car_s += 1
            self.heading_rad += _known(second.yaw_rps)
            self.reached += cmath.rect(1, self.heading_rad)

    def length_m(self, line_m: float, top_mps: float) -> float:
        """The line, lengthened by the winding. A gyro drifts, so top speed caps the result."""
        if self.by_car_s > _BY_CAR_SHARE * self.moving_s:
            is_short = line_m > (1 + _CAR_ERROR_SHARE) * self.counted_m + POSITION_ERROR_M
            has_holes = self.by_car_s < self.moving_s
            return max(line_m, self.counted_m) if is_short or has_holes else self.counted_m
        winding = min(self.moving_s / (abs(self.reached) or 1), _MOST_WINDING)
        return max(line_m, min(line_m * winding, self.moving_s * top_mps))


class Odometer:
    def __init__(self, place: Sighting | None = None) -> None:
        self.place = place  # the newest position
        self._way: _Way | None = None
        self._top_mps = 0.0  # the highest measured speed

    def missing_m(self, second: Second) -> float:
        """How much further this second's position shows the vehicle to have driven."""
        place = self.place
        if place is None or second.time_s - place.time_s < _FIXES_APART_S:
            return 0.0
        line_m, way = place.metres_to(second), self._way or _Way()
        reach_m = TOP_SPEED_MPS * (second.time_s - place.time_s + _STALE_S)
        if not POSITION_ERROR_M < line_m < reach_m:
            return 0.0
        missing_m = way.length_m(line_m, self._top_mps) - way.counted_m - _known(second.distance_m)
        return missing_m if missing_m > _LEAST_MISSING_M else 0.0

    def add(self, second: Second) -> Second:
        """The second, with the distance that it is to be stored with."""
        if not second.estimated:
            self._top_mps = max(self._top_mps, second.speed_mps)
        elif second.distance_m > self._top_mps:  # a drifting estimate can never be taken back
            second = second._replace(distance_m=self._top_mps)
        place = self.place
        if isnan(second.lat_deg) or (place and place.is_same(second)):
            self._way = self._way or _Way()
            self._way.add(second)
            return second
        if missing_m := self.missing_m(second):
            distance = missing_m + _known(second.distance_m)
            second = second._replace(distance_m=distance, estimated=True)
        self.place, self._way = Sighting(second.time_s, second.lat_deg, second.lon_deg), None
        return second


def unrecorded_s(origin: Sighting, first: Second, start_s: float, sensors_s: float) -> float | None:
    """For how long the vehicle drove before a trip's start, if it came from `origin` to its first
    position. None if that is not plausible. The sensors have run since `sensors_s`."""
    line_m, blind_s = origin.metres_to(first), first.time_s - start_s
    speed_mps = _known(first.speed_mps)
    if line_m <= POSITION_ERROR_M or (blind_s < _WARM_START_S and speed_mps < _DRIVING_MPS):
        return None
    boot_s = _BOOT_S if start_s - sensors_s < _JUST_STARTED_S else 0.0
    if line_m > (blind_s + boot_s) * max(speed_mps, _BRISK_TOWN_MPS):
        return None
    missing_s = line_m / max(speed_mps, _TOWN_MPS) - blind_s
    return max(min(missing_s, boot_s, start_s - origin.time_s - 1), 0.0) // 1


def _known(value: float) -> float:
    return 0.0 if isnan(value) else value
