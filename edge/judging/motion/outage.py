"""Works out, once the GPS is back, how fast the vehicle was while it was out.

Dead reckoning drifts because two things are unknown: the road's slope at the start, and the pitch
gyro's bias. The first adds a straight line to the speed, and the second a parabola. The returning
GPS gives two facts that settle both: the speed at the end, and how far that is from the start.
Without a pitch gyro every hill would pass for a change of speed, so then nothing is said.
The gyro must be fast, too: on 10 Hz phone recordings the fit overshot by up to 29 km/h.
"""

from math import hypot, nan

import numpy as np
from msgspec import Struct

from edge.core.geo import distance_m
from edge.core.results import Second
from edge.core.samples import Array

_SETTLES_S = 4  # fixes are awaited for this long, as the first after an outage are the worst
_LONGEST_S = 75  # the gyro's bias does not hold for longer
_BLOW_MPS2 = 3.0  # with more scatter than this, the accelerometer may have clipped
_STRAIGHT_SHARE = 0.3  # a way that turns back on itself tells little of its length
_BACKWARDS_MPS = -2.0  # a result that needs the vehicle to reverse is wrong
_WORST_MISFIT_MPS2 = 0.3  # a slope of 3 %
# The result is lowered by what it may be out by, so that an outage does not raise a top speed.
_ERROR_MPS, _ERROR_M = 0.5, 15.0


class InertialSecond(Struct, frozen=True):
    """A second, with what the IMU measured in it."""

    second: Second
    force_mps2: float  # forward, slope included
    slope_rate_mps3: float  # NaN without a pitch gyro
    fix_age_s: float  # since the newest position was true


class Outage:
    def __init__(self) -> None:
        self._readings: list[InertialSecond] = []  # from the last second that had a fix
        self._was_out = False
        self._back_s = 0

    def add(self, reading: InertialSecond, has_fix: bool) -> float:
        """The top speed within the outage that is over with this second, or else NaN."""
        self._back_s = self._back_s + 1 if has_fix else 0
        self._was_out |= reading.second.estimated
        if self._readings and len(self._readings) <= _LONGEST_S:
            self._readings.append(reading)
        if not has_fix or (self._was_out and self._back_s < _SETTLES_S):
            return nan
        is_whole = self._was_out and 0 < len(self._readings) <= _LONGEST_S
        top_mps = _top_mps(self._readings) if is_whole else nan
        self._readings, self._was_out = [reading], False
        return top_mps


def _top_mps(readings: list[InertialSecond]) -> float:
    first, last = readings[0].second, readings[-1].second
    force_mps2, slope_rate_mps3, yaw_rps = np.array(
        [(r.force_mps2, r.slope_rate_mps3, r.second.yaw_rps) for r in readings]
    ).T
    is_upset = any(hypot(r.second.surge_mps2, r.second.sway_mps2) > _BLOW_MPS2 for r in readings)
    if is_upset or last.time_s - first.time_s > len(readings):
        return nan
    share = np.linspace(0, 1, len(readings))
    speed_mps = first.speed_mps + _integral(force_mps2 - _integral(slope_rate_mps3))
    speed_mps += (last.speed_mps - speed_mps[-1]) * share
    parabola = share * (1 - share)
    # Displacements are complex numbers: along the first heading, and to its left. The position at
    # each end is from a little before its second, so the displacement is shifted to match.
    heading = np.exp(1j * _integral(yaw_rps))
    way_m = _integral(speed_mps * heading)[-1]
    way_m += readings[0].fix_age_s * first.speed_mps
    way_m -= readings[-1].fix_age_s * last.speed_mps * heading[-1]
    per_parabola = (parabola * heading).sum()
    # Add so much of the parabola that the way is as long as the line between the positions.
    line_m = distance_m(first.lat_deg, first.lon_deg, last.lat_deg, last.lon_deg)
    turned_m = way_m * np.exp(-1j * np.angle(per_parabola))
    is_straight = abs(per_parabola) > _STRAIGHT_SHARE * parabola.sum()
    if not (is_straight and line_m > abs(turned_m.imag)):  # also if either is NaN
        return nan
    missing_m = (line_m**2 - turned_m.imag**2) ** 0.5 - turned_m.real
    speed_mps += parabola * (missing_m - _ERROR_M) / abs(per_parabola)
    # The slope at the start was roughly known, which checks the result.
    start_mps2 = (first.long_mps2 + readings[1].second.long_mps2) / 2
    misfit_mps2 = abs(speed_mps[1] - speed_mps[0] - start_mps2)
    if speed_mps.min() < _BACKWARDS_MPS or not misfit_mps2 < _WORST_MISFIT_MPS2:
        return nan
    return float(speed_mps.max() - _ERROR_MPS)


def _integral(means: Array) -> Array:
    """From the middle of the first second to the middle of each."""
    return np.asarray(means.cumsum() - (means + means[0]) / 2)
