"""The [driving] section: how driving is judged."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from edge.config.section import (
    DAILY_HOURS,
    Between,
    Card,
    InBrowser,
    OneOf,
    Section,
    SettingError,
    TextRule,
)
from edge.core.local_time import WeeklyHours, zone_named
from edge.core.text import LONGEST_NAME, checked_name
from edge.core.units import KMH_PER_MPH
from edge.core.wording import KIND_NAMES

VEHICLE = Card("driving", "Vehicle")
SPEED_LIMITS = Card("driving", "Speed limits")
UNTAGGED = Card("driving", "Where the map has no limit")
BEEPS = Card("driving", "What beeps")
TIMES = Card("driving", "Times")

# A crash is never silenced.
MUTABLE_KINDS = {kind: name for kind, name in KIND_NAMES.items() if kind != "impact"}

LimitKmh = Annotated[float, Between(10, 400)]
LimitMph = Annotated[float, Between(5, 250)]
LevelG = Annotated[float, Between(0.1, 2)]


@dataclass(frozen=True)
class Correction(Section):
    """The true limit of one OpenStreetMap way, or of a road by name, perhaps only near a spot."""

    name: str | None = None
    way: int | None = None
    lat: Annotated[float, Between(-90, 90)] | None = None
    lon: Annotated[float, Between(-180, 180)] | None = None
    within_m: Annotated[float, Between(10, 1_000_000)] = 1000
    kmh: Annotated[float, Between(5, 400)] | None = None
    mph: LimitMph | None = None

    def check(self) -> None:
        if bool(self.name) == (self.way is not None):
            raise SettingError("name", "or way must be given, and not both")
        if (self.kmh is None) == (self.mph is None):
            raise SettingError("kmh", "or mph must be given, and not both")
        if (self.lat is None) != (self.lon is None):
            raise SettingError("lat", "and lon must be given together")

    @property
    def limit_kmh(self) -> float:
        return lower_kmh(self.kmh, self.mph) or math.nan  # `check` saw to it that one is given


_ANY_ROAD = InBrowser(
    SPEED_LIMITS,
    "Limit on any road",
    "It holds where the others are empty. With a map, the road's own limit counts too.",
    if_unset="None",
)
_MOTORWAY = InBrowser(SPEED_LIMITS, "Limit on motorways", if_unset="None")
_SECONDARY = InBrowser(SPEED_LIMITS, "Limit on secondary roads", if_unset="None")
_URBAN = InBrowser(SPEED_LIMITS, "Limit in town", if_unset="None")
_MARGIN = InBrowser(SPEED_LIMITS, "Margin before a beep", if_unset="Automatic")
_UNTAGGED_STREET = InBrowser(
    UNTAGGED,
    "Residential streets",
    "These four beep, but never where the map has a limit. Choose the highest that is usual.",
    if_unset="As other urban roads",
)
_UNTAGGED_URBAN = InBrowser(UNTAGGED, "Other urban roads", if_unset="None")
_UNTAGGED_SECONDARY = InBrowser(UNTAGGED, "Rural roads", if_unset="None")
_UNTAGGED_MOTORWAY = InBrowser(UNTAGGED, "Motorways and expressways", if_unset="None")


@dataclass(frozen=True)
class SpeedLimits(Section):
    """The owner's limits, each in either unit, and corrections to the map's."""

    any_road_kmh: Annotated[LimitKmh | None, _ANY_ROAD] = None
    motorway_kmh: Annotated[LimitKmh | None, _MOTORWAY] = None
    secondary_kmh: Annotated[LimitKmh | None, _SECONDARY] = None
    urban_kmh: Annotated[LimitKmh | None, _URBAN] = None
    any_road_mph: Annotated[LimitMph | None, _ANY_ROAD] = None
    motorway_mph: Annotated[LimitMph | None, _MOTORWAY] = None
    secondary_mph: Annotated[LimitMph | None, _SECONDARY] = None
    urban_mph: Annotated[LimitMph | None, _URBAN] = None
    margin_kmh: Annotated[float | None, Between(0, 50), _MARGIN] = None
    margin_mph: Annotated[float | None, Between(0, 30), _MARGIN] = None
    untagged_street_kmh: Annotated[LimitKmh | None, _UNTAGGED_STREET] = None
    untagged_urban_kmh: Annotated[LimitKmh | None, _UNTAGGED_URBAN] = None
    untagged_secondary_kmh: Annotated[LimitKmh | None, _UNTAGGED_SECONDARY] = None
    untagged_motorway_kmh: Annotated[LimitKmh | None, _UNTAGGED_MOTORWAY] = None
    untagged_street_mph: Annotated[LimitMph | None, _UNTAGGED_STREET] = None
    untagged_urban_mph: Annotated[LimitMph | None, _UNTAGGED_URBAN] = None
    untagged_secondary_mph: Annotated[LimitMph | None, _UNTAGGED_SECONDARY] = None
    untagged_motorway_mph: Annotated[LimitMph | None, _UNTAGGED_MOTORWAY] = None
    corrections: tuple[Correction, ...] = ()

    def kmh(self, name: str) -> float | None:
        """The setting of that name, such as "urban"."""
        return lower_kmh(getattr(self, f"{name}_kmh"), getattr(self, f"{name}_mph"))


def lower_kmh(kmh: float | None, mph: float | None) -> float | None:
    """A speed that may be set in either unit. Where both are set, the lower holds."""
    if mph is None:
        return kmh
    return mph * KMH_PER_MPH if kmh is None else min(kmh, mph * KMH_PER_MPH)


@dataclass(frozen=True)
class Levels(Section):
    """Thresholds in g. One that is left out comes from the vehicle's preset."""

    brake_g: LevelG | None = None
    acceleration_g: LevelG | None = None
    corner_g: LevelG | None = None
    swerve_g: LevelG | None = None


@dataclass(frozen=True)
class Hours(Section):
    break_after_min: Annotated[
        float,
        Between(0, 720),
        InBrowser(
            TIMES,
            "Minutes before a break reminder",
            "Driving counts on across short stops. 0 turns the reminder off.",
        ),
    ] = 120
    break_min: Annotated[float, Between(3, 120)] = 15  # a stop this long is a break
    night: Annotated[str, DAILY_HOURS] = "22:00-06:00"


# A computer's, until somebody says where it is. Trips store it, so a chosen UTC is always "UTC".
UNSET_ZONE = "Etc/UTC"


@dataclass(frozen=True)
class DrivingSettings(Section):
    vehicle: Annotated[
        Literal["car", "van", "truck"],
        InBrowser(VEHICLE, "Vehicle", "Taller vehicles beep sooner."),
    ] = "car"
    sensitivity: Annotated[
        float,  # divides the preset's thresholds
        Between(0.5, 2),
        InBrowser(VEHICLE, "Sensitivity", "From 0.5, for few beeps, to 2, for many."),
    ] = 1.0
    fuel: Annotated[
        Literal["unknown", "petrol", "diesel"],
        InBrowser(
            VEHICLE, "Fuel", "With an OBD-II adapter, for a car that does not name its fuel."
        ),
    ] = "unknown"
    use_models: bool = True
    models: Path | None = None  # a folder from `edge train`; None is the shipped one
    default_driver: Annotated[
        str | None,
        TextRule(f"a name of 1 to {LONGEST_NAME} characters on one line", checked_name),
        InBrowser(
            VEHICLE,
            "Usual driver",
            "Gets the trips on which nobody else is named or recognised, in the logbook too.",
            if_unset="Nobody",
        ),
    ] = None
    log: Levels = field(default_factory=Levels)
    beep: Levels = field(default_factory=Levels)
    speed_limit: SpeedLimits = field(default_factory=SpeedLimits)
    map: Path | None = None  # from `edge map build`; the box's default is in maps.map_path
    bend_warning: bool = True
    muted: Annotated[
        tuple[str, ...],
        OneOf(MUTABLE_KINDS),
        InBrowser(
            BEEPS,
            "Kinds that do not beep",
            "What does not beep still counts in the score.",
            ticks_the_rest=True,
        ),
    ] = ()
    quiet_hours: Annotated[
        str | None,
        DAILY_HOURS,
        InBrowser(
            TIMES,
            "Quiet hours",
            "Every day between these times, only an impact and the warnings for a tired driver "
            "beep. Leave both empty for none.",
        ),
    ] = None
    time_zone: Annotated[
        str | None,
        TextRule("one such as Europe/Berlin", zone_named),
        InBrowser(
            TIMES,
            "The vehicle's time zone",
            "Such as Europe/Berlin. Quiet hours, the curfew, nights and the logbook keep it.",
            if_unset="The box's own",
        ),
    ] = None
    hours: Hours = field(default_factory=Hours)

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> Self:
        if table.get("time_zone") == UNSET_ZONE:
            table = {**table, "time_zone": "UTC"}
        return super().from_table(table)

    def check(self) -> None:
        if self.quiet_hours and WeeklyHours.parse(hours=self.quiet_hours).minutes == 24 * 60:
            raise SettingError("quiet_hours", "must begin and end at different times")
        if self.default_driver:  # in the form in which names are stored
            object.__setattr__(self, "default_driver", checked_name(self.default_driver))
