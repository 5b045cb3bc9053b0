"""Which column is the clock, and what its cells mean in seconds."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from edge.errors import EdgeError
from edge.recordings.columns import MAPPED, UNITS, Column, Unit, nearest_unit
from edge.recordings.delimited import ABSURD, UNREADABLE, Parser, parse_number
from edge.recordings.remarks import Remarks
from edge.recordings.sensor_table import SensorTable
from edge.samples import Array

DAY_S = 86_400
MAX_RATE_HZ = 5000
_SLOWEST = 70  # times the usual step
_UNIX_RANGE_S = (946_684_800, 4_102_444_800)  # the years 2000 to 2099
_DECIMAL_UNITS = UNITS["time"][:4]
_EPOCH = datetime(1970, 1, 1)
_HHMMSS = UNITS["time"][-1]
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


class Clock(NamedTuple):
    column: Column
    parse: Parser
    to_seconds: Callable[[Array], Array]
    wraps_s: tuple[float, ...]  # a clock face starts again after one of these
    utc_offset_s: float  # NaN if the date is unknown
    coarse: bool  # most rows share their time with others


class _WrittenTimes:
    """Parses times such as 2024-02-11T15:02:01.3Z, 24-giu-2022 20:03:48.5 or 11:41:59:3050."""

    def __init__(self) -> None:
        self.midnights_s: dict[str, float] = {}
        self.dated = self.zoned = self.has_hours = False
        self._digits = 0  # of the longest fraction after a colon

    def __call__(self, cell: str) -> float:
        match = _CLOCK_TIME.match(cell.strip(' "').upper()[:80])
        if not match:
            return math.nan if math.isnan(parse_number(cell)) else UNREADABLE
        before, hours, minutes, seconds, part, half, zone, offset, after = match.groups("")
        hour = int(hours or 0) % 12 + 12 * (half == "PM") if half else int(hours or 0)
        self.has_hours |= bool(hours)
        self.zoned |= bool(offset) or zone in _ZONE_HOURS
        ahead_s = 3600 * _ZONE_HOURS.get(zone, 0)
        if offset:
            ahead_s = 3600 * int(offset[:3]) + 60 * int(offset[0] + "0" + offset[3:].lstrip(":"))
        date = f"{before.removesuffix('T')} {after}".strip(" ,")
        if date not in self.midnights_s:
            self.midnights_s[date] = self._midnight_s(date)
        whole_s = self.midnights_s[date] + 3600 * hour + 60 * int(minutes) - ahead_s
        if part.startswith(":"):  # a count, which may lack its leading zeros
            self._digits = max(self._digits, len(part) - 1)
            return whole_s + int(seconds) + int(part[1:]) / 10.0**self._digits
        return whole_s + float(f"{seconds}.{part[1:]}")

    def _midnight_s(self, date: str) -> float:
        """Dates that are ambiguous, foreign or unset are only counted as they change."""
        from dateutil import parser

        if not date and self.midnights_s:
            return UNREADABLE
        if date and (self.dated or not self.midnights_s):
            orders = [False] if re.match(r"\d{4}", date) else [False, True]
            try:
                days = {parser.parse(date, default=_EPOCH, dayfirst=o) for o in orders}
            except (ValueError, OverflowError):
                days = set()
            if len(days) == 1 and min(days).year >= 2000:
                self.dated = True
                return float(days.pop().replace(tzinfo=UTC).timestamp())
        return max(self.midnights_s.values(), default=-DAY_S) + DAY_S


class _Candidate(NamedTuple):
    column: Column
    written: _WrittenTimes | None
    values: Array  # of the first rows
    steps: Array


def choose_clock(table: SensorTable, usual_step_s: float, remarks: Remarks) -> Clock | None:
    """Of the columns named like a time, the one that ticks most finely."""
    candidates = [_look_at(c, table.cells(c)) for c in table.columns if c.quantity == "time"]
    candidates = [candidate for candidate in candidates if not _counts_rows(candidate)]
    if not candidates:
        return None
    chosen = min(candidates, key=_preference)
    column, written, values, steps = chosen
    coarse = bool(len(steps) > 10 and np.mean(steps == 0) > 0.45)
    if written:
        wraps_s: tuple[float, ...] = (DAY_S, DAY_S / 2) if written.has_hours else (3600,)
        clock = Clock(column, written, lambda cells: cells, wraps_s, math.nan, coarse)
    elif (unit := _unit(chosen, usual_step_s, remarks)) == _HHMMSS:
        clock = Clock(column, parse_number, _from_hhmmss, (DAY_S,), math.nan, coarse)
    else:
        wraps_s = (DAY_S, 2**32 * unit.scale)  # seconds since midnight; an Arduino's micros()
        clock = Clock(column, parse_number, lambda t: t * unit.scale, wraps_s, math.nan, coarse)

    time_s = clock.to_seconds(values)
    if _is_unix(time_s) and (not written or written.zoned):
        return clock._replace(utc_offset_s=0.0)
    for other in candidates:
        if (unix := _unix_unit(other.values)) and (not other.written or other.written.zoned):
            offsets_s = _finite(other.values * unix.scale - time_s)
            if len(offsets_s) and np.ptp(np.percentile(offsets_s, [25, 75])) < 5:
                return clock._replace(utc_offset_s=float(np.median(offsets_s)))
    if _is_unix(time_s):
        remarks.note(f"{column.header} names no time zone, and was taken as UTC")
        return clock._replace(utc_offset_s=0.0)
    if written and not written.dated and any(written.midnights_s):
        date = next(iter(written.midnights_s))
        remarks.note(f"the date {date!r} is ambiguous, foreign or unset, so trips have no date")
    return clock


def _look_at(column: Column, cells: list[str]) -> _Candidate:
    filled = [cell for cell in cells if cell.strip("-")]
    written = _WrittenTimes() if 2 * sum(":" in cell for cell in filled) > len(filled) else None
    values = np.array(list(map(written or parse_number, cells)))
    values[np.abs(values) > ABSURD] = np.nan
    return _Candidate(column, written, values, np.diff(_finite(values)))


def _counts_rows(candidate: _Candidate) -> bool:
    column, _, _, steps = candidate
    if column.rank == MAPPED or not re.match("(?i)counter|tick|date$", column.header):
        return False
    return not candidate.written and (not len(steps) or float(np.median(steps)) <= 1)


def _preference(candidate: _Candidate) -> tuple[bool, int, int, str]:
    rising = np.sum(candidate.steps > 0) / max(len(candidate.values) - 1, 1)
    column = candidate.column
    return column.rank != MAPPED, -round(4 * rising), column.rank, column.header.lower()


def _unit(candidate: _Candidate, usual_step_s: float, remarks: Remarks) -> Unit:
    column, _, values, steps = candidate
    stated, values = column.unit, _finite(values)
    if stated and column.rank == MAPPED:
        return stated
    if not np.any(steps):
        return _unix_unit(values) or stated or _DECIMAL_UNITS[0]
    step = float(np.median(np.abs(steps[steps != 0])) * np.mean(steps != 0))
    size = float(np.median(np.abs(values)))

    def is_possible(unit: Unit) -> bool:
        return step * unit.scale >= 1 / MAX_RATE_HZ and size * unit.scale < _UNIX_RANGE_S[1]

    if stated and is_possible(stated):
        # As likely as not, milliseconds were put under a header that says seconds.
        if step * stated.scale > _SLOWEST * usual_step_s and not _is_unix(values * stated.scale):
            raise EdgeError(
                f"{column.header} steps by {step * stated.scale:.3g} s, which is too slow to be "
                f"sure; add --column 'time={column.header}:ms', or :{stated.name} if that is right"
            )
        return stated
    unix = _unix_unit(values)
    if unix and is_possible(unix) and step * unix.scale < 120:
        remarks.note(f"{column.header} was read as Unix time in {unix.name}")
        return unix
    if size < 240_000 and np.all(values % 100 < 60) and np.any(abs(steps % 100 - 42.5) < 2.5):
        unit: Unit | None = _HHMMSS
    else:
        unit = nearest_unit(_DECIMAL_UNITS, usual_step_s / step, within=40)
    # A spreadsheet's day numbers, from 1900, would pass for seconds at an absurd rate.
    if 36_526 < size < 73_050 and step < 1 / MAX_RATE_HZ:
        unit = next(u for u in UNITS["time"] if u.scale == DAY_S)
    elif stated or not unit or not is_possible(unit):
        raise EdgeError(
            f"{column.header} is about {size:.6g} and steps by {step:.3g}, which is no time before "
            f"2100 at up to {MAX_RATE_HZ} Hz; give its unit: --column 'time={column.header}:ms'"
        )
    remarks.note(f"{column.header} has no unit, and was read as {unit.name} from its steps")
    return unit


def _from_hhmmss(cells: Array) -> Array:
    return cells // 10_000 * 3600 + cells // 100 % 100 * 60 + cells % 100


def _unix_unit(values: Array) -> Unit | None:
    return next((unit for unit in _DECIMAL_UNITS if _is_unix(values * unit.scale)), None)


def _is_unix(time_s: Array) -> bool:
    known = _finite(time_s)
    return bool(len(known) and _UNIX_RANGE_S[0] <= np.median(known) < _UNIX_RANGE_S[1])


def _finite(values: Array) -> Array:
    return np.compress(np.isfinite(values), values)
