"""Which speed limit holds: the map's, the owner's, or none that is known.

The owner's limits only ever tighten the map's, while a correction replaces it. A limit for one
kind of road needs the map to say what the road is. The road model will not do: it goes by speed,
so it would take a town driven fast enough for the open road.
"""

from math import inf, isnan, nan
from typing import NamedTuple

from edge.config.limits import SpeedLimits
from edge.geo import distance_m
from edge.maps.match import Match
from edge.results import ROADS, UNKNOWN


class Limit(NamedTuple):
    kmh: float  # NaN if unknown, and infinite if there is none
    source: str  # "tagged", "owner", "assumed" or "none"
    # Only what is beyond doubt may beep. This is infinite if nothing is.
    sure_kmh: float
    is_sure_sign: bool = False  # `sure_kmh` is the road's own, not the owner's choice


class Limits:
    def __init__(self, settings: SpeedLimits, vehicle: str) -> None:
        self._is_truck = vehicle == "truck"
        self._corrections = settings.corrections
        self._chosen_kmh = {road: settings.kmh(road) for road in ROADS}
        any_road_kmh = settings.kmh("any_road") or inf
        self._owners_kmh = {road: kmh or any_road_kmh for road, kmh in self._chosen_kmh.items()}
        # On a road of unknown kind the owner's limit is known only if every kind has the same.
        # Still, a speed above the highest is too fast for any.
        self._highest_kmh = max(self._owners_kmh.values())
        is_uniform = min(self._owners_kmh.values()) == self._highest_kmh
        self._owners_kmh[UNKNOWN] = self._highest_kmh if is_uniform else inf

    def at(self, match: Match, lat_deg: float, lon_deg: float) -> Limit:
        sign_kmh, source = match.tagged_kmh, "tagged"
        if self._is_truck and not (isnan(match.truck_kmh) or sign_kmh < match.truck_kmh):
            sign_kmh = match.truck_kmh
        if self._corrections and (corrected_kmh := self._corrected_kmh(match, lat_deg, lon_deg)):
            sign_kmh, source = corrected_kmh, "owner"
        owners_kmh = self._owners_kmh[match.road]
        sure_kmh = min(owners_kmh if match.is_sure else inf, self._highest_kmh)
        if sign_kmh <= owners_kmh:
            if match.is_sure and sign_kmh <= sure_kmh:
                return Limit(sign_kmh, source, sign_kmh, is_sure_sign=True)
            return Limit(sign_kmh, source, sure_kmh)
        is_assumed = isnan(sign_kmh) and not self._chosen_kmh.get(match.road)
        if is_assumed and match.assumed_kmh <= owners_kmh:
            return Limit(match.assumed_kmh, "assumed", sure_kmh)
        if owners_kmh < inf:
            return Limit(owners_kmh, "owner", sure_kmh)
        return Limit(nan, "none", sure_kmh)

    def _corrected_kmh(self, match: Match, lat_deg: float, lon_deg: float) -> float | None:
        """By the last correction that fits."""
        if match.way_id is None:
            return None
        for fix in reversed(self._corrections):
            is_named = fix.name is not None and fix.name.casefold() == match.name.casefold()
            if (is_named or fix.way == match.way_id) and (
                fix.lat is None
                or fix.lon is None
                or distance_m(fix.lat, fix.lon, lat_deg, lon_deg) <= fix.within_m
            ):
                return fix.limit_kmh
        return None
