"""Long tables, with a row for each reading, as Car Scanner and many data loggers write them.

A row has the time, the reading's name, and its value or its x, y and z. It may have the unit and
the newest position too. The readings are turned into columns, and then read like any table.
"""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.core.errors import EdgeError
from edge.core.samples import Array
from edge.core.units import DAY_S
from edge.recordings.columns import DECLARED, MAPPED, Column, Mapping, is_known, recognise
from edge.recordings.dates import WrittenTimes
from edge.recordings.delimited import (
    ABSURD,
    OPEN_QUOTE,
    BadRows,
    DelimitedFile,
    cell_fault,
    parse_number,
    width_fault,
)
from edge.recordings.files import File
from edge.recordings.header import find_header
from edge.recordings.in_memory import ArrayRows
from edge.recordings.loading import Intake, parse_in_thousands, parse_optional
from edge.recordings.remarks import UNREAD
from edge.recordings.sensor_table import SensorTable

# In order of preference.
_NAMES = ("pid", "signal", "parameter", "channel", "field", "variable", "metric", "sensor")
_NAMES_TOO = ("name", "key", "measurement", "type", "description", "quantity")
_VALUES = ("value", "val", "reading")
_AXES = {"x": "x", "y": "y", "z": "z", "value1": "x", "value2": "y", "value3": "z"}
_UNITS = ("units", "unit")
_HINT = re.compile("(?i)" + "|".join(_NAMES + _NAMES_TOO))
_HOW_TO_NAME = "name the car's speed as in --column 'obd_speed=NAME (km/h):km/h'"
_GPS = ("lat", "lon", "speed", "course", "accuracy")
_IMU = ("accel", "gyro")


class _Layout(NamedTuple):
    text: DelimitedFile
    table: SensorTable
    times: list[Column]  # the first gives the order
    name_at: int
    values_at: dict[str, int]  # by what each adds to the name
    unit_at: int | None
    beside: list[Column]  # the GPS's own columns

    @property
    def is_car_scanner(self) -> bool:
        return self.table.headers[self.name_at].lower() == "pid"


class _Series(NamedTuple):
    time_s: Array
    values: Array
    lines: Array


def is_long_table(file: File) -> bool:
    with suppress(EdgeError):  # reading it as a plain table will say what is wrong
        return bool(_HINT.search(file.start()) and _layout(file, ()))
    return False


def open_long_table(file: File, intake: Intake) -> list[SensorTable]:
    if not (layout := _layout(file, intake.mappings)):
        return [SensorTable.from_file(file, intake.mappings)]
    series, stamps = _readings(layout, intake)
    headers = list(series)
    known = recognise(headers, "", [m for m in intake.mappings if m.name != "time"])
    of_gps = {c.header: c.quantity for c in known if c.quantity in _GPS}
    of_imu = [c.header for c in known if c.quantity in _IMU]
    of_car = [c.header for c in known if c.quantity in DECLARED]
    if not (of_gps or of_imu or of_car):
        found = ", ".join(map(repr, headers[:30])) or "its rows"
        raise EdgeError(f"no speed or position among {found}; {_HOW_TO_NAME}")
    if layout.is_car_scanner and not of_car:
        intake.remarks.note(f"none of the car's readings has its English name; {_HOW_TO_NAME}")
    # A sample needs all its axes at one time, and a fix both halves of its position.
    for together in (of_imu, [name for name in of_gps if of_gps[name] in ("lat", "lon")]):
        lead_s = max((series[name].time_s for name in together), key=len, default=np.empty(0))
        series |= {name: _nearest(series[name], lead_s) for name in together}
    # `lead_s` are now the positions' times. A speed that is written a moment later is that fix's.
    for name in of_gps if len(lead_s) > 1 else ():
        series[name] = _moved_to(series[name], lead_s)
    # These stay unread, and are kept so that a note or a refusal can name them.
    read = {column.header for column in known}
    unread = [name for name in headers if name not in read and not is_known(name)]
    tables: list[SensorTable] = []
    # The GPS's values come in rows of their own, and are held so that they make whole fixes.
    for names, is_held in ((list(of_gps), True), (of_imu, False), (of_car, False)):
        if names:
            every = _Series(*np.hstack([series[name] for name in names]))
            times_s, firsts = np.unique(every.time_s, return_index=True)
            columns = _time_columns(layout, times_s, stamps)
            for name in names + unread * (not tables):
                columns[name] = _at(series[name], times_s, is_held)
            rows = ArrayRows(columns, file.label.name, every.lines[firsts])
            tables.append(SensorTable(file.label.name, rows, intake.mappings))
            tables[-1].format = "car-scanner" if layout.is_car_scanner else "long-csv"
    return tables


def _layout(file: File, mappings: Sequence[Mapping]) -> _Layout | None:
    """None for a table that has a column for each reading."""
    words = _NAMES + _NAMES_TOO + _VALUES
    header = find_header(file.head(), lambda name: _word(name) in words or is_known(name))
    text = DelimitedFile(file, header)
    table = SensorTable(file.label.name, text, mappings)
    at = {_word(name): at for at, name in enumerate(table.headers)}
    name_at, value_at, unit_at = (
        next((at[word] for word in words if word in at), None)
        for words in (_NAMES + _NAMES_TOO, _VALUES, _UNITS)
    )
    values_at = {f" {axis}": at[word] for word, axis in _AXES.items() if word in at}
    values_at = {"": value_at} if value_at is not None else values_at
    times = [column for column in table.columns if column.quantity == "time"]
    if name_at is None or len(values_at) not in (1, 3) or not times or table.has_imu:
        return None
    beside = [column for column in table.columns if column.quantity in _GPS]
    times.sort(key=lambda column: (column.rank != MAPPED, -len(set(table.cells(column)))))
    layout = _Layout(text, table, times, name_at, values_at, unit_at, beside)
    names = {name for row in table.first_rows for name, _ in _named_cells(layout, row)}
    is_long = layout.is_car_scanner or not beside or any(map(is_known, names))
    return layout if is_long and not table.holds(*DECLARED) else None


def _word(header: str) -> str:
    """`Sensor Name`, `sensor_type` and `_value` are `sensor`, `sensor` and `value`."""
    name = header.lower().partition("(")[0].strip()
    return re.sub(r"(?<=\w)[ _]?(name|type)$|^_|^(sensor|signal)[ _]?(?=val)", "", name)


def _named_cells(layout: _Layout, row: list[str]) -> list[tuple[str, str]]:
    """A row's values, each with the header that it would have as a column."""
    cells = defaultdict(str, enumerate(row))
    unit = "" if layout.unit_at is None else cells[layout.unit_at]
    name, unit = cells[layout.name_at], unit and f" ({unit})"
    if not name:
        return []
    return [(f"{name}{axis}{unit}", cells[at]) for axis, at in layout.values_at.items()]


def _readings(layout: _Layout, intake: Intake) -> tuple[dict[str, _Series], dict[float, list[str]]]:
    """Each reading's values by header, and the cells in which each time was written."""
    mappings = [mapping for mapping in intake.mappings if mapping.name != "time"]

    @functools.cache
    def quantity_of(name: str) -> str:
        return next((column.quantity for column in recognise([name], "", mappings)), "")

    readings: defaultdict[str, dict[float, tuple[float, int]]] = defaultdict(dict)
    stamps: dict[float, list[str]] = {}
    has_stamps = _is_written(layout) or len(layout.times) > 1
    bad, good_rows = BadRows(), 0
    for line, time_s, row in _timed_rows(layout, bad):
        values = {}
        beside = [(column.header, row[column.at]) for column in layout.beside]
        for name, cell in _named_cells(layout, row) + beside:
            quantity, value = quantity_of(name), parse_number(cell)
            if quantity in DECLARED and not math.isnan(value):
                # As in any table, no number of these costs the file its fixes or IMU samples.
                if math.isnan(value := parse_optional(quantity, cell)):
                    intake.remarks.skip(layout.table.name, UNREAD, line, 1, cell_fault(cell, name))
            elif abs(value) > ABSURD and quantity in _GPS + _IMU:
                bad.add(line, cell_fault(cell, name))
                break
            if math.isfinite(value):
                values[name] = value
        else:
            good_rows += 1
            for name, value in values.items():
                readings[name][time_s] = value, line
            if has_stamps:
                stamps.setdefault(time_s, [row[column.at] for column in layout.times])
    bad.limit(good_rows, is_at_end=True)
    bad.report(layout.table.name, intake.remarks)
    # One reading alone is a garbled name, which must not stand in for the true one.
    return {
        name: _Series(*np.array([(time_s, *own[time_s]) for time_s in sorted(own)]).T)
        for name, own in readings.items()
        if len(own) > 1
    }, stamps


def _is_written(layout: _Layout) -> bool:
    return any(":" in cell for cell in layout.table.cells(layout.times[0]))


def _timed_rows(layout: _Layout, bad: BadRows) -> Iterator[tuple[int, float, list[str]]]:
    """Each row after its line and its time."""
    table, clock = layout.table, layout.times[0]
    written = WrittenTimes(table.all_cells(clock), clock.header) if _is_written(layout) else None
    days, last_s, is_first = 0, 0.0, True
    for line, row in _whole_rows(layout, bad):
        time_s = written(row[clock.at]) if written else _number(row[clock.at], last_s)
        if not math.isfinite(time_s):
            bad.add(line, cell_fault(row[clock.at], clock.header))
            continue
        if (written or layout.is_car_scanner) and max(last_s, time_s) < DAY_S and not is_first:
            days += round((last_s - time_s) / DAY_S)  # a time of day, past midnight
        last_s, is_first = time_s, False
        yield line, time_s + days * DAY_S, row


def _whole_rows(layout: _Layout, bad: BadRows) -> Iterator[tuple[int, list[str]]]:
    """Each row after its line, but for those that are torn or run together."""
    width = len(layout.table.headers)
    # A reading may leave off the cells that it has no use for. A torn row is shorter than its last.
    last_widths: dict[str, int] = {}
    for line, text, cells in layout.text.numbered_rows():
        row = cells + [""] * (width - len(cells))
        name = row[layout.name_at]
        fewest = last_widths.get(name, min(layout.values_at.values()) + 1)
        last_widths[name] = min(len(cells), width)
        if text.count('"') % 2:
            bad.add(line, OPEN_QUOTE)
        elif len(cells) < fewest or any(cells[width:]):
            bad.add(line, width_fault(len(cells), width, layout.text.separator))
        else:
            yield line, row


def _number(cell: str, last: float) -> float:
    """A cell like 31.260 may be 31 seconds or 31 thousand: the nearer to the last time wins."""
    plain, grouped = parse_number(cell), parse_in_thousands(cell, most_digits=2)
    return plain if abs(plain - last) < abs(grouped - last) else grouped


def _time_columns(
    layout: _Layout, times_s: Array, stamps: dict[float, list[str]]
) -> dict[str, Array]:
    """As they were written, so that they are understood as in any other table."""
    if not stamps:
        return {layout.times[0].header: times_s}
    cells = np.array([stamps[time_s] for time_s in times_s.tolist()], object)
    return {column.header: cells[:, place] for place, column in enumerate(layout.times)}


def _nearest(series: _Series, times_s: Array) -> _Series:
    """The values at other times, where there is one within a step or two."""
    at = _index_of_nearest(times_s, among_s=series.time_s)
    is_near = abs(series.time_s[at] - times_s) <= 2 * np.median(np.diff(series.time_s))
    return _Series(times_s, np.where(is_near, series.values[at], np.nan), series.lines[at])


def _moved_to(series: _Series, times_s: Array) -> _Series:
    """Each value at the nearest of these times, if that is within half a step."""
    nearest_s = times_s[_index_of_nearest(series.time_s, among_s=times_s)]
    is_near = abs(nearest_s - series.time_s) <= np.median(np.diff(times_s)) / 2
    return series._replace(time_s=np.where(is_near, nearest_s, series.time_s))


def _index_of_nearest(times_s: Array, among_s: Array) -> NDArray[np.int_]:
    return np.interp(times_s, among_s, np.arange(len(among_s))).round().astype(int)


def _at(series: _Series, times_s: Array, is_held: bool) -> Array:
    newest = np.searchsorted(series.time_s, times_s, side="right") - 1
    has_value = newest >= 0 if is_held else series.time_s[newest] == times_s
    return np.where(has_value, series.values[newest], np.nan)
