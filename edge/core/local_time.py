"""Local time, and hours that come round every week. A zone of None is this computer's own."""

import functools
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import groupby
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from edge.core.errors import EdgeError

Zone = tzinfo | None
DAY, WEEK = timedelta(days=1), timedelta(weeks=1)
DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
YEARS = range(1971, 3000)  # anything else is a broken clock, and may overflow the calendar
EARLIEST_UTC_S, LATEST_UTC_S = (
    datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (YEARS.start, YEARS.stop)
)
_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MINUTES = 24 * 60
_DAYS_IN_WORDS = {
    r"\b(week|work|working) ?days?\b": "mon-fri",
    r"\bweekends?\b": "sat,sun",
    r"\b(every ?day|daily|all)\b": "mon-sun",
    r"(?<=day)s\b": "",
    r"\s*(-|–|\bto\b)\s*": "-",
    r"(\s|,|&|\band\b)+": ",",
}


def zone_named(name: str | None) -> Zone:
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        return None


def own_zone_name() -> str | None:
    """This computer's, such as Europe/Berlin, if it has a name."""
    source = os.environ.get("TZ") or os.path.realpath("/etc/localtime")
    name = source.removeprefix(":").rpartition("zoneinfo/")[2]
    return name if zone_named(name) else None


def zone_name(zone: Zone) -> str:
    """To show beside a time, so that nobody has to guess."""
    return str(zone or own_zone_name() or datetime.now().astimezone().tzname())


def local(utc_s: float | None, zone: Zone) -> datetime | None:
    if utc_s is None or not EARLIEST_UTC_S <= utc_s < LATEST_UTC_S:
        return None
    return datetime.fromtimestamp(utc_s, UTC).astimezone(zone)


def parse_utc_s(text: str, zone: Zone) -> float:
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        if moment.year in YEARS:
            return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    raise EdgeError(f"not a date such as 2026-06-01 or 2026-06-01T08:30: {text[:40]!r}")


def parse_day(text: str) -> date:
    with suppress(ValueError):
        if (day := date.fromisoformat(text)).year in YEARS:
            return day
    raise EdgeError(f"not a date such as 2026-06-01: {text[:40]!r}")


def midnight_utc_s(day: date, zone: Zone) -> float:
    return datetime.combine(day, time(), zone).timestamp()


def monday_of(day: date) -> date:
    return day - timedelta(days=day.weekday())


class WeeklyHours(NamedTuple):
    """Such as Monday to Friday, 08:00 to 17:00. Past midnight, they count to the day they began."""

    days: frozenset[int]  # Monday is 0
    start_minute: int
    minutes: int

    @classmethod
    @functools.cache
    def parse(cls, days: str | None = None, hours: str | None = None) -> Self:
        """From "mon-fri,sun" and "22:00-06:00". What is left out means all."""
        chosen = days_of(days or "mon-sun")
        if not hours:
            return cls(chosen, 0, _DAY_MINUTES)
        start, end = minutes_of(hours)
        minutes = (end - start) % _DAY_MINUTES or _DAY_MINUTES  # equal times mean a whole day
        return cls(chosen, start % _DAY_MINUTES, minutes)

    def contains(self, moment: datetime) -> bool:
        days_back, into = divmod(moment.hour * 60 + moment.minute - self.start_minute, _DAY_MINUTES)
        return into < self.minutes and (moment.weekday() + days_back) % 7 in self.days

    def spans(self, first: date, last: date, zone: Zone) -> Iterator[tuple[float, float]]:
        """The UTC start and end of each stretch that may touch these local days."""
        for day in map(date.fromordinal, range(first.toordinal() - 1, last.toordinal() + 1)):
            if day.weekday() in self.days:
                start = datetime.combine(day, time(), zone) + timedelta(minutes=self.start_minute)
                yield start.timestamp(), (start + timedelta(minutes=self.minutes)).timestamp()


def days_of(days: str) -> frozenset[int]:
    """Those of "mon-fri,sun", "weekdays" or "Monday to Friday and Sunday". Monday is 0."""
    spans = days.strip().lower()
    for words, meaning in _DAYS_IN_WORDS.items():
        spans = re.sub(words, meaning, spans)
    found = [_days_in(span) for span in spans.split(",")]
    if not all(found):
        raise EdgeError(f"not days such as weekdays, mon-fri or sat,sun: {days[:40]!r}")
    return frozenset(day for span in found for day in span)


def days_text(days: frozenset[int]) -> str:
    """As "mon-fri,sun", which every release can read."""
    spans = []
    for is_chosen, run in groupby(range(7), key=days.__contains__):
        names = [DAYS[day] for day in run if is_chosen]
        spans += [f"{names[0]}-{names[-1]}"] if len(names) > 2 else names
    return ",".join(spans)


def _days_in(span: str) -> list[int]:
    """Empty if it names none."""
    words = span.split("-", 1)
    ends = [
        number
        for word in words
        for number, name in enumerate(_DAY_NAMES)
        if len(word) >= 3 and name.startswith(word)
    ]
    if len(ends) != len(words):
        return []
    first, last = ends[0], ends[-1]
    return [(first + later) % 7 for later in range((last - first) % 7 + 1)]


def minutes_of(hours: str) -> tuple[int, int]:
    """The start and end of "22:00-06:00", since midnight."""
    clock = r"\s*([0-9]{1,2})(?::([0-5][0-9]))?\s*"
    if found := re.fullmatch(f"{clock}[-–]{clock}", hours):
        start, end = (int(found[at]) * 60 + int(found[at + 1] or 0) for at in (1, 3))
        if max(start, end) <= _DAY_MINUTES:
            return start, end
    raise EdgeError(f"not hours such as 08:00-17:30 or 22:00-06:00: {hours[:40]!r}")
