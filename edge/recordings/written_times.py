"""Times written out, such as 2024-02-11T15:02:01.3Z, 24-giu-2022 20:03:48.5 or 11:41:59:3050."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from edge.recordings.dates import Calendar
from edge.recordings.delimited import UNREADABLE, parse_number

_CLOCK_TIME = re.compile(
    r"(?P<before>.*?)(?<!\d)(?:(?P<h>\d\d?):)?(?P<m>\d\d?):(?P<s>\d\d?)(?P<part>[.,:]\d+)?"
    r"\s*(?P<half>[AP]M)?\s*(?P<zone>[A-Z]{1,4}\b)?\s*(?P<offset>[+-]\d\d(?::?\d\d)?)?(?P<after>.*)"
)
_LONGEST_CELL = 80
# Torque writes Java's abbreviations. Those that several countries share are left out.
_ZONE_HOURS = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1,
    "MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "AEST": 10, "AEDT": 11, "EST": -5,
    "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip


class _Second(NamedTuple):
    """A time, less the fraction of its second."""

    before: str  # the text on either side of the fraction's digits
    after: str
    minute_s: float
    seconds: str


class WrittenTimes:
    """A parser for one column, whose `cells` show how it writes dates."""

    def __init__(self, cells: Iterable[str], header: str) -> None:
        self.calendar = Calendar(_dates(cells), header)
        self.has_zone = self.has_hours = False
        self._digits = 0  # of the longest fraction after a colon
        self._last: _Second | None = None

    def __call__(self, cell: str) -> float:
        # In a fast log, most cells differ from the last only in the fraction.
        if last := self._last:
            fraction = cell.removeprefix(last.before).removesuffix(last.after)
            is_fraction = fraction.isdecimal() and len(cell) <= _LONGEST_CELL
            if is_fraction and cell == last.before + fraction + last.after:
                return self._time_s(last, fraction)
        match = _match(cell)
        if not match:
            return math.nan if math.isnan(parse_number(cell)) else UNREADABLE
        second, fraction = self._second(match), (match["part"] or "")[1:]
        self._last = second if fraction else None
        return self._time_s(second, fraction)

    def _time_s(self, second: _Second, fraction: str) -> float:
        if second.before.endswith(":"):  # a count, which may lack its leading zeros
            self._digits = max(self._digits, len(fraction))
            return second.minute_s + int(second.seconds) + int(fraction) / 10.0**self._digits
        return second.minute_s + float(f"{second.seconds}.{fraction}")

    def _second(self, match: re.Match[str]) -> _Second:
        _, hours, minutes, seconds, part, half, zone, offset, _ = match.groups("")
        hour = int(hours or 0) % 12 + 12 * (half == "PM") if half else int(hours or 0)
        self.has_hours |= bool(hours)
        self.has_zone |= bool(offset) or zone in _ZONE_HOURS
        ahead_s = 3600 * _ZONE_HOURS.get(zone, 0)
        if offset:
            ahead_s = 3600 * int(offset[:3]) + 60 * int(offset[0] + "0" + offset[3:].lstrip(":"))
        time_of_day_s = 3600 * hour + 60 * int(minutes)
        minute_s = self.calendar.midnight_s(_date(match)) + time_of_day_s - ahead_s
        before, after = match.string[: match.end("s")], match.string[match.end("s") :]
        return _Second(before + part[:1], after.removeprefix(part), minute_s, seconds)


def _match(cell: str) -> re.Match[str] | None:
    return _CLOCK_TIME.match(cell.strip(' "').upper()[:_LONGEST_CELL])


def _date(match: re.Match[str]) -> str:
    return f"{match['before'].removesuffix('T')} {match['after']}".strip(" ,")


def _dates(cells: Iterable[str]) -> Iterator[str]:
    """A column that begins with a bare time of day has none."""
    for match in filter(None, map(_match, cells)):
        if not (date := _date(match)):
            return
        yield date
