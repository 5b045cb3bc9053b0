"""Reading tables into streams."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.core.calibration import Calibration
from edge.core.errors import EdgeError
from edge.core.samples import Array
from edge.core.streams import FIXES, OTHER_STREAMS, SampleStream
from edge.core.units import G_MPS2
from edge.recordings.columns import CAR_SPEED, DECLARED, Column, Mapping, how_to_map
from edge.recordings.delimited import LARGEST_CELL, MAX_BAD_SHARE, Parser, parse_number
from edge.recordings.files import OnBytesRead
from edge.recordings.fixes import RepeatFilter, SlowLogSpeeds, blank_rough, blank_unknowns
from edge.recordings.positions import coordinates, parse_hemisphere
from edge.recordings.remarks import LATE, Remarks
from edge.recordings.sensor_table import SensorTable
from edge.recordings.sensors import Sensor, choose_accelerometer, choose_gyro
from edge.recordings.streams import COURSE, SPEED, UTC, Spool, Streams
from edge.recordings.timeline import Timeline
from edge.recordings.times import choose_clock

MAX_ACCELERATION_G = 250
_FASTEST_READINGS_S = 0.04  # apart: no adapter answers sooner
_COPY_KEPT_EVERY_S = 0.5
# A spreadsheet may write 1,850 or 1.850. No engine turns so slowly, and no odometer is so fine.
_THOUSANDS_DIGITS = {"rpm": 2, "odometer_km": 3}
_IN_THOUSANDS = re.compile(r"""[\s"]*([1-9]\d*)[,.'\s](\d{3})([.,]\d+)?[\s"]*""")
_GPS_QUANTITIES = ("lat", "lon", "speed", "course")


@dataclass(frozen=True)
class Intake:
    """What the steps of reading one recording share."""

    mappings: Sequence[Mapping] = ()  # the user's `--column` options
    progress: OnBytesRead | None = None
    streams: Streams = field(default_factory=Streams)  # the samples so far
    remarks: Remarks = field(default_factory=Remarks)


class Contents(NamedTuple):
    """What was found besides the samples."""

    gyro: Sensor | None = None
    speed: Column | None = None
    course: Column | None = None
    calibration: Calibration | None = None
    imu_utc_offset_s: float = math.nan


class _Target(NamedTuple):
    sensor: Sensor
    spool: Spool
    limit: float
    feels_gravity: bool


def load_tables(tables: Sequence[SensorTable], intake: Intake, has_other_gps: bool) -> Contents:
    streams, remarks = intake.streams, intake.remarks
    gps_table = next((table for table in tables if table.has_gps), None)
    if not (gps_table or has_other_gps):
        gps_table = next((table for table in tables if table.holds(CAR_SPEED)), None)
    accel, gravity = choose_accelerometer(tables, remarks, has_other_gps or bool(gps_table))
    gyro = choose_gyro(tables, remarks) if accel else None
    if not accel and not gps_table and not has_other_gps:
        has_columns = any(table.holds("accel") for table in tables)
        raise how_to_map(
            f"no accelerometer {'readings' if has_columns else 'columns'} and no GPS columns",
            tables[0].headers,
            "time=HEADER:ms --column ax=HEADER:g",
        )
    if (
        len(tables) == 1
        and tables[0].format == "csv"
        and not tables[0].holds("accel")
        and len(unknown := tables[0].unknown_headers) >= 3
    ):
        remarks.note(
            f"if the accelerometer is among {', '.join(unknown[:12])}, "
            "name its axes as in --column ax=HEADER:g"
        )
    gps = _gps_columns(gps_table, remarks) if gps_table else {}
    largest_mps2 = MAX_ACCELERATION_G * G_MPS2
    targets = [
        _Target(sensor, spool, limit, sensor is (gravity or accel))
        for sensor, spool, limit in (
            (accel, streams.accel, largest_mps2),
            (gravity, streams.gravity, largest_mps2),
            (gyro, streams.gyro, LARGEST_CELL),
        )
        if sensor
    ]
    imu_utc_offset_s = math.nan
    for table in tables:
        own = [target for target in targets if target.sensor.table is table]
        others = [s for s in OTHER_STREAMS if _holder(tables, s) is table]
        if table is gps_table:
            streams.in_gps_log |= {stream.name for stream in others}
        if own or others or table is gps_table:
            reader = _Reader(table, own, gps if table is gps_table else {}, others, intake)
            reader.read()
            if accel and table is accel.table:
                imu_utc_offset_s = reader.clock.utc_offset_s
    has_car_speed = any(table.is_alive(table.best(CAR_SPEED)) for table in tables)
    if not (len(streams.accel) or len(streams.gps) or has_other_gps or has_car_speed):
        read = [column.header for column in (*(accel.axes if accel else ()), *gps.values())]
        raise EdgeError(f"no row has a reading or a GPS fix under {', '.join(read)}")
    calibration = _calibration(tables[0])
    return Contents(gyro, gps.get("speed"), gps.get("course"), calibration, imu_utc_offset_s)


def _holder(tables: Sequence[SensorTable], stream: SampleStream) -> SensorTable | None:
    return next((table for table in tables if table.holds(*stream.channels)), None)


def _gps_columns(table: SensorTable, remarks: Remarks) -> dict[str, Column]:
    found = {name: best for name in (*_GPS_QUANTITIES, "accuracy") if (best := table.best(name))}
    if ("lat" in found) != ("lon" in found):
        name = "lon" if "lat" in found else "lat"
        raise how_to_map(f"no column {name}", table.headers, f"{name}=HEADER")
    car = table.best(CAR_SPEED)
    if car is None or table.is_alive(found.get("speed")) or (found and _is_ours(car)):
        return found
    if table.is_alive(found.get("lat")):
        found.pop("speed", None)  # the pipeline gives these fixes the car's
        return found
    # With no GPS at all the car's speed makes the fixes too, as the mount is learnt from those.
    remarks.note(f"with no GPS, speed and distance are the car's own {car.header}, unchecked")
    return {"speed": car._replace(quantity="speed")}


def _is_ours(column: Column) -> bool:
    """Under the plain CSV's own header, a cell means just what it says."""
    return column.header.lower() == DECLARED[column.quantity].header


def _declared_columns(table: SensorTable) -> dict[str, Column]:
    found = {name: best for name in DECLARED if (best := table.best(name))}
    car = found.get(CAR_SPEED)
    if car and not (_is_ours(car) or table.is_alive(car)):
        del found[CAR_SPEED]  # it would pass for a vehicle on a tow truck
    return found


def parse_optional(quantity: str, cell: str) -> float:
    """A bad cell costs only itself, and not the row's fix or IMU sample."""
    most_digits = _THOUSANDS_DIGITS.get(quantity)
    value = parse_in_thousands(cell, most_digits) if most_digits else parse_number(cell)
    return value if abs(value) <= LARGEST_CELL else math.nan


def parse_in_thousands(cell: str, most_digits: int) -> float:
    """Takes a mark after at most so many digits, and before three more, to group thousands."""
    grouped = _IN_THOUSANDS.fullmatch(cell)
    if grouped and len(grouped[1]) <= most_digits:
        cell = "".join(grouped.groups(""))
    return parse_number(cell)


def _calibration(table: SensorTable) -> Calibration | None:
    column = table.best("calibration")
    cells = [cell for cell in table.cells(column) if cell.startswith("forward")] if column else []
    return Calibration.from_text(cells[0]) if cells else None


class _CopyFilter:
    """A logger may write its last readings again beside every sample of a fast IMU."""

    def __init__(self, columns: int) -> None:
        self._previous = np.full(columns, np.nan)

    def find(self, records: Array) -> NDArray[np.bool_]:
        """Which rows only copy the one before. A few are spared, to show that the values hold."""
        rows = np.vstack([self._previous, records])
        now, then, self._previous = rows[1:], rows[:-1], rows[-1]
        is_same = ((now == then) | (np.isnan(now) & np.isnan(then)))[:, 1:].all(axis=1)
        is_spared = now[:, 0] // _COPY_KEPT_EVERY_S > then[:, 0] // _COPY_KEPT_EVERY_S
        is_too_soon = now[:, 0] - then[:, 0] < _FASTEST_READINGS_S
        copies: NDArray[np.bool_] = is_same & is_too_soon & ~is_spared
        return copies


class _Reader:
    def __init__(
        self,
        table: SensorTable,
        targets: list[_Target],
        gps: dict[str, Column],
        others: list[SampleStream],
        intake: Intake,
    ) -> None:
        self._table, self._targets, self._gps = table, targets, gps
        self._others = others
        self._declared = _declared_columns(table)
        self._streams, self._remarks = intake.streams, intake.remarks
        self._progress = intake.progress
        if not table.first_rows:
            raise EdgeError(f"{table.name} has no rows below its header")
        clock = choose_clock(table, 0.05 if targets else 1.0, self._remarks)
        if clock is None:
            raise how_to_map("no column time_s for the time", table.headers, "time=HEADER:s")
        self.clock = clock
        columns = [axis for target in targets for axis in target.sensor.axes]
        columns += gps.values()
        self._parsers: dict[int, Parser] = {clock.column.at: clock.parse}
        self._parsers |= clock.others.parsers if clock.others else {}
        self._parsers |= {c.at: partial(parse_optional, name) for name, c in self._declared.items()}
        self._parsers |= {column.at: parse_number for column in columns}
        self._hemispheres_at: dict[str, int] = {}
        if "lat" in gps:
            for column, parse, hemisphere_at in coordinates(
                table, gps["lat"], gps["lon"], self._remarks
            ):
                self._gps[column.quantity], self._parsers[column.at] = column, parse
                if hemisphere_at is not None:
                    self._hemispheres_at[column.quantity] = hemisphere_at
                    self._parsers[hemisphere_at] = parse_hemisphere
        self._place = {at: place for place, at in enumerate(self._parsers)}
        self._repeats, self._slow_speeds = RepeatFilter(), SlowLogSpeeds()
        self._copies = {stream.name: _CopyFilter(len(stream.record._fields)) for stream in others}
        self._rows = self._positions = self._impossible_positions = self._rough_positions = 0

    def read(self) -> None:
        name = self._table.name
        chunks = self._table.source.read(self._parsers, self._remarks, self._progress)
        late_rows = 0
        for rows, utc_s in Timeline(self.clock, name, self._remarks).mend(chunks):
            if retime := self._table.retime:
                rows[:, 0], utc_s = retime(rows[:, 0])
            late, impossible = np.zeros((2, len(rows)), bool)
            for target in self._targets:
                self._take_sensor(target, rows, late, impossible)
            if self._gps:
                self._take_fixes(rows, utc_s, late, impossible)
            for stream in self._others:
                self._take_records(stream, rows, late)
            self._remarks.skip_rows(name, "with a missing or impossible value", rows[impossible])
            self._remarks.skip_rows(name, LATE, rows[late & ~impossible])
            self._rows += len(rows)
            late_rows += int(late.sum())
        if late_rows > max(20, 0.9 * self._rows):
            header = self.clock.column.header
            raise EdgeError(f"{header} rises in few of the rows: sort them by time, oldest first")
        if self._rough_positions > max(5, 0.05 * self._positions):
            self._remarks.note(
                f"{self._rough_positions} of {self._positions} fixes were left out for their poor "
                f"{self._gps['accuracy'].header}, so some of the distance may be missing"
            )
        if self._impossible_positions > MAX_BAD_SHARE * self._positions + 5:
            raise EdgeError(
                f"{self._gps['lat'].header} and {self._gps['lon'].header} are swapped, or not in "
                "degrees or ddmm; if they are counts, say so as in "
                f"--column 'lat={self._gps['lat'].header}:1e7/deg'"
            )

    def _take_sensor(
        self, target: _Target, rows: Array, late: NDArray[np.bool_], impossible: NDArray[np.bool_]
    ) -> None:
        samples = rows[:, [0, *(self._place[axis.at] for axis in target.sensor.axes)]]
        samples *= (1, *target.sensor.scales)
        _, x, y, z = np.abs(samples.T)
        size = np.maximum(np.maximum(x, y), z)
        sound = size <= target.limit
        impossible |= ~sound & ~(np.isnan(x) & np.isnan(y) & np.isnan(z))
        if target.feels_gravity:
            sound &= size > 0  # loggers write zeros until a sensor has spoken
        late[sound] |= target.spool.append(samples if sound.all() else samples[sound])

    def _take_records(self, stream: SampleStream, rows: Array, late: NDArray[np.bool_]) -> None:
        records = self._declared_fields(stream, rows)
        filled = ~np.isnan(records[:, 1:]).all(axis=1) & ~self._copies[stream.name].find(records)
        late[filled] |= self._streams.others[stream.name].append(records[filled])

    def _declared_fields(self, stream: SampleStream, rows: Array) -> Array:
        """A record for each row, with the time and the fields that are read by name."""
        records = np.full((len(rows), len(stream.record._fields)), np.nan)
        records[:, 0] = rows[:, 0]
        for place, name in enumerate(stream.channels, start=1):
            if column := self._declared.get(name):
                cells = rows[:, self._place[column.at]]
                records[:, place] = column.unit.convert(cells) if column.unit else cells
        return records

    def _take_fixes(
        self, rows: Array, utc_s: Array, late: NDArray[np.bool_], impossible: NDArray[np.bool_]
    ) -> None:
        cells = {name: rows[:, self._place[column.at]] for name, column in self._gps.items()}
        filled = np.flatnonzero(~np.isnan(np.fmax.reduce(list(cells.values()))))
        fixes = self._declared_fields(FIXES, rows[filled])
        fixes[:, UTC] = utc_s[filled]
        for place, name in enumerate(_GPS_QUANTITIES, start=1):
            if column := self._gps.get(name):
                values = cells[name][filled] * column.sign
                fixes[:, place] = column.unit.convert(values) if column.unit else values
            if name in self._hemispheres_at:
                signs = rows[filled, self._place[self._hemispheres_at[name]]]
                fixes[:, place] = np.where(signs < 0, -np.abs(fixes[:, place]), fixes[:, place])
        motion = fixes[:, SPEED : COURSE + 1]
        motion[np.abs(motion) > LARGEST_CELL] = np.nan
        off_earth = blank_unknowns(fixes)
        if "accuracy" in cells:
            self._rough_positions += blank_rough(fixes, cells["accuracy"][filled])
        impossible[filled] |= off_earth
        self._positions += len(filled)
        self._impossible_positions += int(off_earth.sum())
        new = self._repeats.new_fixes(fixes, filled + float(self._rows))
        fixes = fixes[new]
        if self._slow_speeds.fill(fixes):
            self._remarks.note(
                "the fixes are far apart, and each one's speed is a mean since the last"
            )
        late[filled[new]] |= self._streams.gps.append(fixes)
