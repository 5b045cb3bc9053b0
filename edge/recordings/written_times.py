"""Times written out, such as 2024-02-11T15:02:01.3Z, 24-giu-2022 20:03:48.5 or 11:41:59:3050."""

import math
import re
from collections.abc import Iterable, Iterator

from edge.recordings.dates import Calendar
from edge.recordings.delimited import UNREADABLE, parse_number

_CLOCK_TIME = re.compile(
    r"(?P<before>.*?)(?<!\d)(?:(?P<h>\d\d?):)?(?P<m>\d\d?):(?P<s>\d\d?)(?P<part>[.,:]\d+)?"
    r"\s*(?P<half>[AP]M)?\s*(?P<zone>[A-Z]{1,4}\b)?\s*(?P<offset>[+-]\d\d(?::?\d\d)?)?(?P<after>.*)"
)
# Torque writes Java's abbreviations. Those that several countries share are left out.
_ZONE_HOURS = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1,
    "MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "AEST": 10, "AEDT": 11, "EST": -5,
    "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip


class WrittenTimes:
    """A parser for one column, whose `cells` show how it writes dates."""

    def __init__(self, cells: Iterable[str], header: str) -> None:
        self.calendar = Calendar(_dates(cells), header)
        self.has_zone = self.has_hours = False
        self._digits = 0  # of the longest fraction after a colon

    def __call__(self, cell: str) -> float:
        match = _match(cell)
        if not match:
            return math.nan if math.isnan(parse_number(cell)) else UNREADABLE
        _, hours, minutes, seconds, part, half, zone, offset, _ = match.groups("")
        hour = int(hours or 0) % 12 + 12 * (half == "PM") if half else int(hours or 0)
        self.has_hours |= bool(hours)
        self.has_zone |= bool(offset) or zone in _ZONE_HOURS
        ahead_s = 3600 * _ZONE_HOURS.get(zone, 0)
        if offset:
            ahead_s = 3600 * int(offset[:3]) + 60 * int(offset[0] + "0" + offset[3:].lstrip(":"))
        whole_s = self.calendar.midnight_s(_date(match)) + 3600 * hour + 60 * int(minutes) - ahead_s
        if part.startswith(":"):  # a count, which may lack its leading zeros
            self._digits = max(self._digits, len(part) - 1)
            return whole_s + int(seconds) + int(part[1:]) / 10.0**self._digits
        return whole_s + float(f"{seconds}.{part[1:]}")


def _match(cell: str) -> re.Match[str] | None:
    return _CLOCK_TIME.match(cell.strip(' "').upper()[:80])


def _date(match: re.Match[str]) -> str:
    return f"{match['before'].removesuffix('T')} {match['after']}".strip(" ,")


def _dates(cells: Iterable[str]) -> Iterator[str]:
    """A column that begins with a bare time of day has none."""
    for match in filter(None, map(_match, cells)):
        if not (date := _date(match)):
            return
        yield date
