"""Tells a tunnel from the end of a trip, when the GPS is lost and nothing seems to move.

An IMU cannot tell steady cruising, or a queue, from parking. But a vehicle enters a tunnel at
speed, and a garage slowly. So a trip that lost the GPS at speed waits for it to return, and goes on
if it then shows that the vehicle has driven on.
"""

from math import isnan

from edge.motion.fusion import Movement
from edge.results import LONGEST_TUNNEL_S, Second

_ENTERS_MPS = 8.0  # 30 km/h
_MOVING_MPS = 3.0
_LONGEST_QUEUE_S = 900  # longer, and it has been parked after all
_SLOWEST_SHARE = 0.1  # of the speed at the entrance, as a mean; any slower and it stood for long


class Tunnel:
    def __init__(self) -> None:
        self._entry_mps = 0.0  # the last speed that was measured
        self._had_imu = self._is_switched_off = self._has_gps = False
        self._still_s = 0

    @property
    def was_moving(self) -> bool:
        """The GPS was lost on the move, and has not been heard of since."""
        return self._entry_mps > _MOVING_MPS and not self._has_gps

    def add(self, second: Second, movement: Movement) -> None:
        self._has_gps = not isnan(second.lat_deg)
        self._still_s = self._still_s + movement.still if not movement.moving else 0
        if not (second.estimated or isnan(second.speed_mps)):
            self._entry_mps, self._still_s = second.speed_mps, 0
            self._had_imu |= movement.has_imu
        self._is_switched_off = self._had_imu and not movement.has_imu

    def explains(self, second: Second, stopped_s: float, missing_m: float) -> bool:
        """Whether a trip that has seemed stopped for so long may still be under way.
        `missing_m` is how much further the second's position shows it to be."""
        if self._entry_mps < _ENTERS_MPS or self._is_switched_off:
            return False
        if stopped_s > LONGEST_TUNNEL_S or self._still_s > _LONGEST_QUEUE_S:
            return False
        if isnan(second.lat_deg):
            return True
        return missing_m > _SLOWEST_SHARE * self._entry_mps * stopped_s
