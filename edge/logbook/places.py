"""Named places, and which of them a trip began and ended at.

Trips store only positions. Names are looked up on reading, so a new place names past trips too.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from edge.core.errors import EdgeError
from edge.core.geo import distance_m
from edge.core.units import M_PER_DEG, M_PER_FOOT
from edge.logbook import TripRow

USUAL_RADIUS_M = 150.0  # a car park, and a GPS fix beside a building
_RADIUS_RANGE_M = (20, 50_000)


class Place(NamedTuple):
    uuid: str
    name: str
    lat_deg: float
    lon_deg: float
    radius_m: float
    no_secret: bool = False  # other trips show it, though a private one began or ended here


class Ends(NamedTuple):
    """The places around a trip's start, and those around its end."""

    start: list[Place]
    end: list[Place]


def parse_position(text: str) -> tuple[float, float]:
    """From "48.137, 11.575", as maps offer it, or "48.137 N 11.575 E", as the logbook prints it."""
    numbers = text.replace(",", " ")
    if printed := re.fullmatch(r"\s*([0-9.]+) *([NS]) +([0-9.]+) *([EW])\s*", numbers.upper()):
        lat, north, lon, east = printed.groups()
        numbers = f"{'-' if north == 'S' else ''}{lat} {'-' if east == 'W' else ''}{lon}"
    try:
        lat_deg, lon_deg = map(float, numbers.split())
    except ValueError:
        raise EdgeError(f"not a position such as 48.137,11.575: {text[:40]!r}") from None
    if not (abs(lat_deg) <= 90 and abs(lon_deg) <= 180):
        raise EdgeError(f"not a latitude and a longitude: {lat_deg:g}, {lon_deg:g}")
    return lat_deg, lon_deg


def parse_radius_m(text: str, unit: str) -> float:
    """`unit` is "m" or "ft". Thousands may be grouped, as pages print them."""
    unit_m = M_PER_FOOT if unit == "ft" else 1.0
    least, most = (round(length_m / unit_m) for length_m in _RADIUS_RANGE_M)
    try:
        radius = float(re.sub(r"[,\s](?=[0-9]{3}\b)", "", text.removesuffix(unit)))
    except ValueError:
        radius = math.nan
    if not least <= radius <= most:
        raise EdgeError(f"a radius is {least:,} to {most:,} {unit}, not {text[:40]!r}")
    return radius * unit_m


class Places:
    """Named places, sorted for looking up many positions."""

    def __init__(self, places: Iterable[Place]) -> None:
        self._by_latitude = sorted(places, key=lambda place: place.lat_deg)
        self._latitudes = [place.lat_deg for place in self._by_latitude]
        widest_m = max((place.radius_m for place in self._by_latitude), default=0)
        self._reach_deg = widest_m / M_PER_DEG

    def around(self, lat_deg: float | None, lon_deg: float | None) -> list[Place]:
        """Those that hold the position: the smallest first, and of equal ones the nearest."""
        if lat_deg is None or lon_deg is None:
            return []
        first = bisect_left(self._latitudes, lat_deg - self._reach_deg)
        last = bisect_right(self._latitudes, lat_deg + self._reach_deg)
        found = []
        for place in self._by_latitude[first:last]:
            away_m = distance_m(lat_deg, lon_deg, place.lat_deg, place.lon_deg)
            if away_m <= place.radius_m:
                found.append((place.radius_m, away_m, place))
        return [place for _, _, place in sorted(found)]

    def at(self, lat_deg: float | None, lon_deg: float | None) -> Place | None:
        return next(iter(self.around(lat_deg, lon_deg)), None)

    def at_ends(self, trip: TripRow, last_end: tuple[float | None, float | None] | None) -> Ends:
        """`last_end` is the position at which the trip before it ended.

        A vehicle is often down the road before the box has booted and found a fix. Unless it was
        moved meanwhile, it set off from there.
        """
        start = self.around(trip["start_lat_deg"], trip["start_lon_deg"])
        has_position = trip["start_lat_deg"] is not None
        was_moved = trip["moved_unrecorded"] or trip.get("came_carried")
        if not start and last_end and has_position and not was_moved:
            start = self.around(*last_end)
        return Ends(start, self.around(trip["end_lat_deg"], trip["end_lon_deg"]))


def from_to(trip: TripRow) -> str:
    """Such as "Home to Depot", from its `start_place` and `end_place`. May be empty."""
    start, end = trip["start_place"], trip["end_place"]
    if start and end:
        return f"{start} to {end}"
    if start:
        return f"from {start}"
    return f"to {end}" if end else ""
