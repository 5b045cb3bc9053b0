"""Dates a table that holds no date, from its file's name or a comment above its header."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from edge.core.units import DAY_S
from edge.recordings.dates import WrittenTimes
from edge.recordings.remarks import Remarks

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR, _DAY = r"(?P<year>20\d\d)", r"(?P<day>\d\d?)"
_MONTH = (
    r"(?<![a-z])(?P<month>jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    r"|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)"
)
_DAY_AND_TIME = r"[-_.]\d\d[-_.]\d\d[-_ T]\d\d[-_.:]?\d\d(?:\d\d)?(?!\d)"
# Two numbers before a year are day and month in either order, and are settled as in a cell. They
# are no date if a third comes before them, or if a whole date and time begin with that year.
_DATES_IN_NAME = (
    rf"{_YEAR}[-_.]?(?P<month>\d\d)[-_.]?(?P<day>\d\d)",
    rf"{_YEAR}[-_. ]?{_MONTH}[-_. ]{{0,2}}{_DAY}",
    rf"{_DAY}[-_. ]{{0,2}}{_MONTH}[-_., ]{{0,2}}{_YEAR}",
    rf"{_MONTH}[-_. ]{{0,2}}{_DAY}[-_., ]{{1,2}}{_YEAR}",
    *(
        rf"(?<!\d\d[{mark}])(?P<either>\d\d?[{mark}]\d\d?[{mark}]){_YEAR}(?!{_DAY_AND_TIME})"
        for mark in "-_."
    ),
)
_TIME_IN_NAME = (
    r"[-_ T]{0,3}(?!20\d\d[-_.]\d\d[-_.]\d\d)"  # not a second date
    r"(?P<hour>[01]\d|2[0-3])[-_.:h]?(?P<minute>[0-5]\d)"
    r"(?:[-_.:m]?(?P<second>[0-5]\d))?"
    r"(?:[-_ ]?(?P<half>[ap]m)(?![a-z]))?(?P<zone>(?-i:Z)|\+\d\d:?\d\d|-\d\d:\d\d)?"
)
# From 2011 to 2033, in seconds or their thousandths, millionths or billionths. Not in a hex code.
_UNIX_TIME_IN_NAME = r"(?i)(?<!\d)(?<!\d[a-f])(1[3-9]\d{8})(?:\d{3}){0,3}(?![\da-f])"
# Only such words may come first, as a firmware's or an export's date is not the recording's.
_IN_COMMENT = re.compile(
    r"(?i)\W*+(?:\w+ (?=start))?"
    r"(?:(?:log(?:ging)?|record(?:ing|ed)?|session|trip|drive|track|test|run|capture|data"
    r"|measurement|experiment|file|start(?:ed)?|date|time(?:stamp)?|at|on|utc|gps|local)[\W_]*+)*"
    r'(?<=[\s=:,;"#/%])(?P<when>(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?'
    r'(?:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* )?\d[^;"\t]*)'
)
_SAYS_START = re.compile(r"(?i)start|recorded|date|time|^\s*(#|//|%)\W*\d")
_TIME_OF_DAY = re.compile(r"(?<![\d:+-])\d\d?:\d\d(:\d\d)?")
_UNIX_TIME = re.compile(r"(1\d{9})(\d{3}|\.\d+)?")
_SAME_MOMENT_S = 600  # an app names its file as it connects, a little before the first row


class StartTime(NamedTuple):
    where: str  # for the note
    text: str  # as a cell would have it
    has_time: bool = True

    def parser(self) -> WrittenTimes:
        return WrittenTimes([self.text], "")


def start_times(file_name: str, first_lines: Sequence[str]) -> list[StartTime]:
    """The comment comes first, since files get renamed."""
    return _in_comments(first_lines) + _in_name(file_name)


def _in_name(name: str) -> list[StartTime]:
    """A Unix time outranks a local one, unless they are so far apart that it is a serial number."""
    written = _date_in_name(name)
    if not (unix := re.search(_UNIX_TIME_IN_NAME, name)):
        return written
    clear = [each for each in written if each.parser().calendar.order]
    if any(abs(each.parser()(each.text) - int(unix[1])) > 2 * DAY_S for each in clear):
        return written
    return [StartTime("the file's name", datetime.fromtimestamp(int(unix[1]), UTC).isoformat())]


def _date_in_name(name: str) -> list[StartTime]:
    dates = _DATES_IN_NAME if re.search(r"20\d\d", name) else ()
    found = (re.search(rf"(?i)(?<!\d){date}(?:{_TIME_IN_NAME})?(?!\d)", name) for date in dates)
    # The first: in "04-Mar-2026-08-12-00", the year and the time look like a date too.
    if not (match := min(filter(None, found), key=lambda match: match.start(), default=None)):
        return []
    parts = match.groupdict("00") | {key: match[key] or "" for key in ("half", "zone")}
    if parts.get("month", "").isalpha():
        parts["month"] = str(_MONTHS.index(parts["month"][:3].casefold()) + 1)
    date = "{either}{year}" if "either" in parts else "{year}-{month}-{day}"
    text = (date + " {hour}:{minute}:{second}{half}{zone}").format_map(parts).replace("_", "-")
    return [StartTime("the file's name", text, has_time=bool(match["hour"]))]


def _in_comments(lines: Sequence[str]) -> list[StartTime]:
    """Whole ones, and then a date that has its time of day on another line, or has none."""
    whole, dates, times = [], [], []
    for line in lines:
        if not (_SAYS_START.search(line) and (match := _IN_COMMENT.match(line[:200]))):
            continue
        text = match["when"].strip(" ,")
        if unix := _UNIX_TIME.fullmatch(text):
            whole.append(datetime.fromtimestamp(int(unix[1]), UTC).isoformat())
        elif time := _TIME_OF_DAY.search(text):
            if not time[1]:  # in a cell, 07:41 would be minutes and seconds
                text = f"{text[: time.end()]}:00{text[time.end() :]}"
            if WrittenTimes([text], "").calendar.example:
                whole.append(text)
            elif re.search(r"(?i)start|^\W*time", line):  # "Trip time" is a duration
                times.append(text)
        elif re.search(r"20\d\d", text):
            dates.append(text)
    whole += [f"{date} {time}" for date in dates for time in times[:1]]
    return [StartTime("a comment", text) for text in whole] + [
        StartTime("a comment", f"{date} 00:00:00", has_time=False) for date in dates
    ]


def utc_offset_s(
    starts: Sequence[StartTime], first_s: float, is_time_of_day: bool, remarks: Remarks
) -> float:
    """What makes Unix time of a clock whose first row says `first_s`. NaN if no start tells."""
    for start in starts:
        written = start.parser()
        start_s = written(start.text)
        if not (written.calendar.order and written.has_hours and math.isfinite(start_s + first_s)):
            continue
        if start.has_time:
            # The nearest day, since the name may be from the other side of midnight.
            offset_s: float = round((start_s - first_s) / DAY_S) * DAY_S
            is_near = first_s > _SAME_MOMENT_S > abs(start_s - first_s - offset_s)
            if not (is_time_of_day or is_near):
                offset_s = start_s - first_s
        elif is_time_of_day:
            offset_s = start_s
        else:
            continue
        zone = "" if written.has_zone else ", which names no time zone, and was taken as UTC"
        if written.has_zone and is_time_of_day:
            zone = ", and the rows' time of day was taken as UTC"
        remarks.note(f"the date is from {start.where}{zone}")
        return offset_s
    return math.nan
