"""How a table writes latitude and longitude: decimal degrees, or as NMEA does, in ddmm.mmmm.

South and west may be a minus sign, a letter in the cell, or a letter in the next column.
"""

import math
import re
from itertools import islice
from typing import NamedTuple

import numpy as np

from edge.recordings.columns import DDMM, MAPPED, Column
from edge.recordings.delimited import UNREADABLE, Parser, parse_number
from edge.recordings.remarks import Remarks
from edge.recordings.sensor_table import SensorTable

_CELLS_LOOKED_AT = 10
_SIGNS = {"N": 1.0, "E": 1.0, "S": -1.0, "W": -1.0}
_NUMBER = r"(\d+(?:[.,]\d*)?)"
_ANGLE = re.compile(
    rf"([NSEW-]?)\s*{_NUMBER}(?:\s*[°º]\s*(?:{_NUMBER}\s*['′]\s*(?:{_NUMBER}(?:″|'')?)?)?)?\s*([NSEW]?)"
)


class Coordinate(NamedTuple):
    column: Column
    parse: Parser
    hemisphere_at: int | None  # the column of N and S, or of E and W


def coordinates(
    table: SensorTable, lat: Column, lon: Column, remarks: Remarks
) -> tuple[Coordinate, Coordinate]:
    rows = list(islice(filter(lambda row: _is_placed(row, lat), table.rows()), _CELLS_LOOKED_AT))
    lat_cells, lon_cells = _cells(rows, lat.at), _cells(rows, lon.at)
    is_stated = any(c.unit and (c.rank == MAPPED or c.unit.scale != 1) for c in (lat, lon))
    if rows and not is_stated and _are_ddmm(lat_cells, lon_cells):
        remarks.note(f"{lat.header} and {lon.header} were read as degrees and minutes, ddmm.mmmm")
        lat, lon = lat._replace(unit=DDMM), lon._replace(unit=DDMM)
    return _coordinate(lat, rows, "NS"), _coordinate(lon, rows, "EW")


def parse_hemisphere(cell: str) -> float:
    return _SIGNS.get(cell.strip(' "').upper(), math.nan)


def parse_angle(cell: str) -> float:
    """Also `47.25N`, `W 11.5` and `47°15'00″N`."""
    if (number := parse_number(cell)) != UNREADABLE:
        return number
    if not (match := _ANGLE.fullmatch(cell.strip(' "').upper())):
        return UNREADABLE
    before, *parts, after = match.groups("0")
    angle = sum(parse_number(part) / 60**place for place, part in enumerate(parts))
    return -angle if {before, after} & {"S", "W", "-"} else angle


def _coordinate(column: Column, rows: list[list[str]], letters: str) -> Coordinate:
    is_plain = UNREADABLE not in map(parse_number, _cells(rows, column.at))
    beside = {cell.upper() for cell in _cells(rows, column.at + 1) if cell}
    hemisphere_at = column.at + 1 if beside and beside <= set(letters) else None
    return Coordinate(column, parse_number if is_plain else parse_angle, hemisphere_at)


def _are_ddmm(lat_cells: list[str], lon_cells: list[str]) -> bool:
    """Too large for degrees, and with minutes under 60."""
    lat, lon = np.abs([list(map(parse_angle, cells)) for cells in (lat_cells, lon_cells)])
    lat, lon = lat.clip(max=1e9), lon.clip(max=1e9)
    fits = (lat <= 9000) & (lon <= 18_000) & (lat % 100 < 60) & (lon % 100 < 60)
    # A latitude of 91 to 180 beside a longitude under 90 is likelier to be the two swapped.
    return bool(np.mean(fits & ((lat > 180) | (lon > 360))) > 0.5)


def _is_placed(row: list[str], lat: Column) -> bool:
    return lat.at < len(row) and 0 < abs(parse_angle(row[lat.at])) < UNREADABLE


def _cells(rows: list[list[str]], at: int) -> list[str]:
    return [row[at] if at < len(row) else "" for row in rows]
