"""How long a trip was driven, how much of that at night, and how long the vehicle stood.

The GPS may give the date only late in a trip. So the spells of driving are kept on the trip's
clock, and are laid over the nights afresh for each summary.
"""

from bisect import bisect_right
from math import isnan

from edge.config.driving import DrivingSettings
from edge.core.local_time import WeeklyHours, local, own_zone_name, zone_named
from edge.core.results import Second
from edge.judging.motion.gps import MOVING_MPS

_PARKED_AFTER_S = 3600  # on permanent power, the box is on all night


class HoursTally:
    def __init__(self, settings: DrivingSettings, start_s: float) -> None:
        self.time_zone = settings.time_zone or own_zone_name()
        self.driving_s = 0
        self.waited_s = 0  # standing with the box on, before it set off
        self._stopped_s = 0
        self._last_s = start_s
        self._has_speed = self._is_standing = False
        self._night = WeeklyHours.parse(hours=settings.hours.night)
        self._spell_starts_s: list[float] = []
        self._spell_ends_s: list[float] = []

    @property
    def standing_s(self) -> int | None:
        return self.waited_s + self._stopped_s if self._has_speed else None

    def add_wait(self, wait_s: int) -> None:
        """Before setting off. A long one was parking, and none of it counts."""
        if 0 < wait_s <= _PARKED_AFTER_S:
            self.waited_s += wait_s

    def add(self, second: Second) -> None:
        """A second whose speed is unknown counts as driven, since a trip is under way. But
        sensors that all fall silent at a standstill were switched off."""
        if self._is_standing and isnan(second.speed_mps) and isnan(second.vibration_mps2):
            return
        self._has_speed = self._has_speed or not isnan(second.speed_mps)
        from_s, self._last_s = self._last_s, second.time_s
        # After a tunnel without sensors, one second holds all the distance since the last.
        ends_tunnel = second.estimated and second.distance_m > MOVING_MPS * (second.time_s - from_s)
        self._is_standing = second.speed_mps <= MOVING_MPS and not ends_tunnel
        if self._is_standing:
            self._stopped_s += 1
            return
        if not ends_tunnel:
            from_s = second.time_s - 1
        self.driving_s += round(second.time_s - from_s)
        if self._spell_ends_s and self._spell_ends_s[-1] == from_s:
            self._spell_ends_s[-1] = second.time_s
        else:
            self._spell_starts_s.append(from_s)
            self._spell_ends_s.append(second.time_s)

    def skip(self, second: Second) -> None:
        """A second on a ferry is neither driving nor standing."""
        self._last_s = second.time_s

    def night_s(self, start_s: float, end_s: float, utc_offset_s: float) -> int | None:
        """Of the trip between these times on its clock. None while it has no date."""
        zone = zone_named(self.time_zone)
        first, last = local(start_s + utc_offset_s, zone), local(end_s + utc_offset_s, zone)
        if not (first and last):
            return None
        total_s = 0.0
        for dusk_utc_s, dawn_utc_s in self._night.spans(first.date(), last.date(), zone):
            dusk_s, dawn_s = dusk_utc_s - utc_offset_s, dawn_utc_s - utc_offset_s
            starts_s, ends_s = self._spell_starts_s, self._spell_ends_s
            for spell in range(bisect_right(ends_s, dusk_s), bisect_right(starts_s, dawn_s)):
                total_s += min(ends_s[spell], dawn_s) - max(starts_s[spell], dusk_s)
        return round(total_s)
