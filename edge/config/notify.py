"""The [notify] section. A serious crash is always sent; the owner may add to that."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from edge.config.section import Section, between
from edge.errors import EdgeError
from edge.local_time import WeeklyHours

OPTIONAL_KINDS = {
    "lesser_crash": "A crash that is not serious",
    "arriving": "Arriving at a place",
    "leaving": "Leaving a place",
    "speeding": "Sustained speeding",
    "curfew": "Driving in the curfew",
    "unplugged": "Losing power while moving",
    "knock": "A knock while parked",
    "tow": "Being lifted, or moved while the box was off",
    "fault": "A lasting fault",
    "weekly": "A weekly summary",
}


@dataclass(frozen=True)
class NotifySettings(Section):
    urls_file: Path | None = None  # Apprise URLs, one a line; None is beside the database
    events: tuple[str, ...] = ()  # of OPTIONAL_KINDS
    places: tuple[str, ...] = ()  # to tell of arriving at and leaving; none means all
    speeding_s: Annotated[float, between(5, 3600)] = 30.0
    curfew: str | None = None  # such as "23:00-05:00", in the vehicle's time
    curfew_days: str | None = None  # on which it begins, such as "sun-thu"; None is all
    least_gap_min: Annotated[float, between(0, 1440)] = 10.0  # between messages of one kind

    def check(self) -> None:
        for kind in self.events:
            if kind not in OPTIONAL_KINDS:
                raise ValueError(f"events may hold {', '.join(OPTIONAL_KINDS)}, not {kind!r}")
        if "curfew" in self.events and not self.curfew:
            raise ValueError("curfew must be set, as in 23:00-05:00, to be told of driving in it")
        for key, parts in {
            "curfew": (None, self.curfew),
            "curfew_days": (self.curfew_days,),
        }.items():
            try:
                WeeklyHours.parse(*parts)
            except EdgeError as error:
                raise ValueError(f"{key}: {error}") from None
