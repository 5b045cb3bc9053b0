"""Arrays and data frames as tables, so that they are understood and checked as files are."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.core.errors import EdgeError
from edge.core.samples import Array, Fix
from edge.core.streams import GPS_FIELDS
from edge.recordings.delimited import ABSURD, Parser, parse_number
from edge.recordings.files import OnBytesRead
from edge.recordings.remarks import UNREAD, Remarks

IMU_FIELDS = ("time_s", "ax_mps2", "ay_mps2", "az_mps2", "gx_rps", "gy_rps", "gz_rps")
_FIX_FIELDS = Fix._fields[:GPS_FIELDS]
_FIELDS_BY_WIDTH = {4: IMU_FIELDS[:4], 7: IMU_FIELDS, 5: _FIX_FIELDS[:5], 6: _FIX_FIELDS}
_ROWS_AT_A_TIME = 20_000


class ArrayRows:
    """Stands in for a delimited file. Unless the rows came from a file's `lines`, a row's "line"
    is its index."""

    def __init__(self, data: Any, name: str = "the table", lines: Array | None = None) -> None:
        columns = _columns(data)
        self.names, self._columns = list(columns), list(columns.values())
        if not columns or any(
            c.ndim != 1 or len(c) != len(self._columns[0]) for c in self._columns
        ):
            raise EdgeError("a table needs columns of one length, with one value in each cell")
        self._name = name
        self._lines = np.arange(len(self._columns[0])) if lines is None else lines

    def rows(self) -> Iterator[list[str]]:
        return ([_text(cell) for cell in row] for row in zip(*self._columns, strict=True))

    def read(
        self, parsers: Mapping[int, Parser], remarks: Remarks, progress: OnBytesRead | None = None
    ) -> Iterator[Array]:
        for first in range(0, len(self._columns[0]), _ROWS_AT_A_TIME):
            part = slice(first, first + _ROWS_AT_A_TIME)
            values = [_numbers(self._columns[at][part], parse) for at, parse in parsers.items()]
            rows = np.column_stack([*values, self._lines[part]])
            bad = np.isnan(rows[:, 0]) | (np.abs(rows) > ABSURD).any(axis=1)
            remarks.skip_rows(self._name, UNREAD, rows[bad])
            if not bad.all():
                yield rows[~bad]


def _columns(data: Any) -> dict[str, NDArray[Any]]:
    if hasattr(data, "reset_index"):  # pandas, whose index may be the time
        is_timed = data.index.dtype.kind in "mM"
        if data.index.name not in data.columns and (is_timed or data.index.name):
            data = data.reset_index(names=data.index.name or "time")
        return {str(name): _plain(column) for name, column in data.items()}
    if isinstance(data, Mapping):
        return {str(name): _plain(column) for name, column in data.items()}
    if isinstance(data, np.ndarray) and data.dtype.names:
        return {name: _plain(data[name]) for name in data.dtype.names}
    if isinstance(data, np.ndarray) and data.ndim == 2 and data.shape[1] in _FIELDS_BY_WIDTH:
        return dict(zip(_FIELDS_BY_WIDTH[data.shape[1]], data.T, strict=True))
    raise EdgeError(
        "give a DataFrame, a dict of columns, a structured array, or a plain array of "
        f"{', '.join(IMU_FIELDS)} or of {', '.join(_FIX_FIELDS)}; not this {type(data).__name__}"
    )


def _plain(column: Any) -> NDArray[Any]:
    """Dates become Unix time and durations seconds, without a detour through text."""
    kind = getattr(getattr(column, "dtype", None), "kind", "")
    if kind == "M":
        column = np.asarray(column, "datetime64[us]") - np.datetime64(0, "us")
    values: NDArray[Any] = np.asarray(column)
    return values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values


def _numbers(column: NDArray[Any], parse: Parser) -> Array:
    if parse is parse_number and column.dtype.kind in "fiu":
        return column.astype(float)
    return np.array([parse(_text(cell)) for cell in column])


def _text(cell: object) -> str:
    return "" if (text := str(cell)) in ("nan", "None", "<NA>", "NaT") else text
