"""The warning before a bend that is coming far too fast.

It sounds when the bend, at the present speed, would take more grip than a car can count on, and
slowing in time already calls for firm braking. A driver who is braking enough is left alone.
"""

from math import nan, sqrt

from edge.behaviour.alerts import AlertPolicy
from edge.maps.match import Bend
from edge.reasons import because, length, speed
from edge.results import Second
from edge.units import G_MPS2, KMH_PER_MPS

_FAR_TOO_FAST_MPS2 = 0.65 * G_MPS2  # sideways
_BRISK_MPS2 = 0.45 * G_MPS2  # sideways: the speed to slow to
_LEAST_EXCESS_MPS = 25 / KMH_PER_MPS  # above that speed; drivers shed less in the last metres
_REACTION_S = 1.0
_FIRM_BRAKING_MPS2 = 3.0
_ENOUGH_SHARE = 0.3  # of the braking that is needed: the driver has seen the bend
_TOO_LATE_S = 1.0  # nearer than this, a beep only distracts


def warn_of_bends(second: Second, bends: tuple[Bend, ...], policy: AlertPolicy) -> None:
    speed_mps = nan if second.estimated else second.speed_mps
    for away_m, radius_m in bends:
        brisk_mps = sqrt(_BRISK_MPS2 * radius_m)
        too_fast_mps = max(sqrt(_FAR_TOO_FAST_MPS2 * radius_m), brisk_mps + _LEAST_EXCESS_MPS)
        if not too_fast_mps < speed_mps < away_m / _TOO_LATE_S:
            continue
        room_m = max(away_m - speed_mps * _REACTION_S, 1)
        needed_mps2 = (speed_mps**2 - brisk_mps**2) / (2 * room_m)
        is_braking = -second.long_mps2 > _ENOUGH_SHARE * min(needed_mps2, _FIRM_BRAKING_MPS2)
        if needed_mps2 > _FIRM_BRAKING_MPS2 and not is_braking:
            bend = " towards a bend of ", length(radius_m), " radius, ", length(away_m), " ahead"
            policy.offer("bend", second.time_s, because(speed(speed_mps), *bend))
            return
