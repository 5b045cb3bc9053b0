"""The [driving.speed_limit] section: the owner's limits, and corrections to the map's."""

from dataclasses import dataclass
from typing import Annotated

from edge.config.section import Section, between
from edge.units import KMH_PER_MPH

LimitKmh = Annotated[float, between(10, 400)]
LimitMph = Annotated[float, between(5, 250)]


@dataclass(frozen=True)
class Correction(Section):
    """The true limit of one OpenStreetMap way, or of a road by name, perhaps only near a spot."""

    name: str | None = None
    way: int | None = None
    lat: Annotated[float, between(-90, 90)] | None = None
    lon: Annotated[float, between(-180, 180)] | None = None
    within_m: Annotated[float, between(10, 1_000_000)] = 1000
    kmh: Annotated[float, between(5, 400)] | None = None
    mph: LimitMph | None = None

    def check(self) -> None:
        if bool(self.name) == (self.way is not None):
            raise ValueError("name or way must be given, and not both")
        if (self.kmh is None) == (self.mph is None):
            raise ValueError("kmh or mph must be given, and not both")
        if (self.lat is None) != (self.lon is None):
            raise ValueError("lat and lon must be given together")

    @property
    def limit_kmh(self) -> float:
        return self.kmh or (self.mph or 0) * KMH_PER_MPH


@dataclass(frozen=True)
class SpeedLimits(Section):
    """The owner's limits. That of `any_road` holds where the road's own is not set."""

    any_road_kmh: LimitKmh | None = None
    motorway_kmh: LimitKmh | None = None
    secondary_kmh: LimitKmh | None = None
    urban_kmh: LimitKmh | None = None
    any_road_mph: LimitMph | None = None
    motorway_mph: LimitMph | None = None
    secondary_mph: LimitMph | None = None
    urban_mph: LimitMph | None = None
    margin_kmh: Annotated[float, between(0, 50)] | None = None
    margin_mph: Annotated[float, between(0, 30)] | None = None
    corrections: tuple[Correction, ...] = ()

    def kmh(self, name: str) -> float | None:
        """The setting of that name, such as "urban". If it is given in both units, the lower."""
        kmh, mph = getattr(self, f"{name}_kmh"), getattr(self, f"{name}_mph")
        return min((v for v in (kmh, mph and mph * KMH_PER_MPH) if v is not None), default=None)
