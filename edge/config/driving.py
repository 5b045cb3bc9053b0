"""The [driving] section: how driving is judged."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, get_args

from edge.config.limits import SpeedLimits
from edge.config.section import Section, between
from edge.errors import EdgeError
from edge.local_time import WeeklyHours, zone_named
from edge.names import checked_name

LevelG = Annotated[float, between(0.1, 2)]
# Every alert but an impact: a crash is never silenced.
MutableKind = Literal[
    "harsh_brake",
    "harsh_acceleration",
    "harsh_corner",
    "swerve",
    "overspeed",
    "bend",
    "break_due",
    "aggressive",
    "inattentive",
]
MUTABLE_KINDS: tuple[str, ...] = get_args(MutableKind)


@dataclass(frozen=True)
class Levels(Section):
    """Thresholds in g. One that is left out comes from the vehicle's preset."""

    brake_g: LevelG | None = None
    acceleration_g: LevelG | None = None
    corner_g: LevelG | None = None
    swerve_g: LevelG | None = None


@dataclass(frozen=True)
class Hours(Section):
    break_after_min: Annotated[float, between(0, 720)] = 120  # at the wheel; 0 for no reminder
    break_min: Annotated[float, between(3, 120)] = 15  # a stop this long is a break
    night: str = "22:00-06:00"

    def check(self) -> None:
        try:
            WeeklyHours.parse(hours=self.night or " ")
        except EdgeError as error:
            raise ValueError(f"night is {error}") from None


@dataclass(frozen=True)
class DrivingSettings(Section):
    vehicle: Literal["car", "van", "truck"] = "car"
    sensitivity: Annotated[float, between(0.5, 2)] = 1.0  # divides the preset's thresholds
    use_models: bool = True
    models: Path | None = None  # a folder from `edge train`; None is the shipped one
    default_driver: str | None = None
    log: Levels = field(default_factory=Levels)
    beep: Levels = field(default_factory=Levels)
    speed_limit: SpeedLimits = field(default_factory=SpeedLimits)
    map: Path | None = None  # from `edge map build`; the box's default is in maps.map_path
    bend_warning: bool = True
    muted: tuple[MutableKind, ...] = ()  # judged and logged as ever, but without a beep
    quiet_hours: str | None = None  # such as "22:00-06:00": then only an impact beeps
    time_zone: str | None = None  # the vehicle's; None is this computer's
    hours: Hours = field(default_factory=Hours)

    def check(self) -> None:
        if self.time_zone is not None and not zone_named(self.time_zone):
            raise ValueError(f"time_zone must be one such as Europe/Berlin, not {self.time_zone!r}")
        try:
            quiet = WeeklyHours.parse(hours=self.quiet_hours)
        except EdgeError as error:
            raise ValueError(f"quiet_hours is {error}") from None
        if self.quiet_hours and quiet.minutes == 24 * 60:
            raise ValueError("quiet_hours must begin and end at different times")
        try:
            name = checked_name(self.default_driver) if self.default_driver else None
        except EdgeError as error:
            raise ValueError(f"default_driver: {error}") from None
        object.__setattr__(self, "default_driver", name)
