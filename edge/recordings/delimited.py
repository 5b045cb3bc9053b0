"""The one table reader: delimited text in, arrays of numbers out, a piece at a time."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from edge.core.errors import EdgeError
from edge.core.samples import Array
from edge.recordings.files import File, OnBytesRead
from edge.recordings.header import SPACES, Header, find_header, is_comment, split
from edge.recordings.remarks import UNREAD, Remarks

if TYPE_CHECKING:
    from edge.recordings.arrow_csv import TextColumn

Parser = Callable[[str], float]  # gives NaN for an empty cell and UNREADABLE for a bad one
UNREADABLE = math.inf
ABSURD = 1e25  # as good as unreadable: not even a time in nanoseconds
LARGEST_CELL = 1e7  # of a reading in any unit
MAX_BAD_SHARE = 0.2
OPEN_QUOTE = "a quote is left open"
_FEW_BAD_ROWS = 5
_HOPELESS_BAD_ROWS = 50_000  # with more, the rest of the file is not waited for
_LONGEST_PADDED = 100  # bytes: one huge cell must not make all the others as large
_COMMENT_START = re.compile(r'\n[ \t"]*[#%`/]')
_EMPTY_CELLS = {"", "-", "--", "na", "n/a", "null", "none"}


@runtime_checkable
class ColumnParser(Protocol):
    """A parser that is quicker when it gets many cells at once, in UTF-8."""

    def parse_all(self, cells: NDArray[np.bytes_]) -> Array: ...


def parse_number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        cell = cell.strip().strip('"')
    try:
        return math.nan if cell.lower() in _EMPTY_CELLS else float(cell.replace(",", "."))
    except ValueError:
        return UNREADABLE


def _parse_cells(parser: Parser, column: "TextColumn") -> Array:
    if isinstance(parser, ColumnParser) and column.longest <= _LONGEST_PADDED:
        return parser.parse_all(column.as_array())[column.picks]
    return np.fromiter(map(parser, column.cells()), float)[column.picks]


def _has_comment(text: str) -> bool:
    return any(mark in text for mark in "#%`/") and bool(_COMMENT_START.search("\n" + text))


def _count_lines(text: str) -> int:
    """Several times as quick as `str.count`, which is slow with what is frequent."""
    return np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")) + 1


class BadRows:
    """Counts the rows of a table that cannot be read, and refuses a table that has too many."""

    def __init__(self) -> None:
        self._count = 0
        self._first = (math.inf, "")

    def add(self, line: float, fault: str) -> None:
        self._count += 1
        self._first = min(self._first, (line, fault))

    def limit(self, good_rows: int, *, is_at_end: bool) -> None:
        tolerated = (_FEW_BAD_ROWS if good_rows else 0) if is_at_end else _HOPELESS_BAD_ROWS
        rows = self._count + good_rows
        if self._count > max(tolerated, MAX_BAD_SHARE * rows):
            line, fault = self._first
            raise EdgeError(
                f"{self._count} of {rows} rows cannot be read, from line {line:.0f}: {fault}"
            )

    def report(self, file_name: str, remarks: Remarks) -> None:
        if self._count:
            line, fault = self._first
            remarks.skip(file_name, UNREAD, line, self._count, fault)


def cell_fault(cell: str, header: str) -> str:
    return f"{cell[:40]!r} under {header}"


def width_fault(cells: int, width: int, separator: str) -> str:
    fault = f"{cells} cells where the header has {width}"
    if separator == "," and 1.3 * width < cells <= 2 * width:
        fault += "; decimal commas need semicolons between the cells"
    return fault


class DelimitedFile:
    def __init__(self, file: File, header: Header | None = None) -> None:
        self.file = file
        self.header = header or find_header(file.head(), lambda name: False)
        self.names = self.header.names
        self.separator = "\t" if self.header.separator == SPACES else self.header.separator

    def rows(self) -> Iterator[list[str]]:
        """The cells as text, to choose columns and units by. Odd rows are left out."""
        return (row for _, _, row in self.numbered_rows())

    def numbered_rows(self) -> Iterator[tuple[int, str, list[str]]]:
        """The same, each after the number and the text of its line."""
        pieces = self.file.pieces(characters=64_000)
        lines = chain.from_iterable(self.tidy(piece).split("\n") for piece in pieces)
        for number, line in islice(enumerate(lines, start=1), self.header.lines, None):
            if (
                not is_comment(line)
                and any(row := split(line, self.separator))
                and row != self.names
            ):
                yield number, line, row

    def read(
        self, parsers: Mapping[int, Parser], remarks: Remarks, progress: OnBytesRead | None = None
    ) -> Iterator[Array]:
        """Rows of the given columns, each with its line number added at the end.

        While the caller works on one piece, a thread parses the next: pyarrow releases the
        interpreter for that. It is that thread which calls `parsers` and `progress`.
        """
        rows = _Pass(self, parsers)
        chunks = self._chunks(rows, progress)
        with ThreadPoolExecutor(1) as thread:
            ahead = thread.submit(next, chunks, None)
            while (chunk := ahead.result()) is not None:
                ahead = thread.submit(next, chunks, None)
                yield chunk
        rows.bad.report(self.file.label.name, remarks)

    def _chunks(self, rows: "_Pass", progress: OnBytesRead | None) -> Iterator[Array]:
        lines_before = 0
        for piece in self.file.pieces(progress):
            text = self.tidy(piece)
            numbers = np.arange(1.0, _count_lines(text) + 1) + lines_before
            above = max(self.header.lines - lines_before, 0)
            lines_before += len(numbers)
            if above < len(numbers):
                yield from rows.parse(text.split("\n", above)[-1], numbers[above:])
            rows.bad.limit(rows.good_rows, is_at_end=False)
        rows.bad.limit(rows.good_rows, is_at_end=True)

    def tidy(self, text: str) -> str:
        if self.header.separator == SPACES:
            text = "\n".join(["\t".join(line.split()) for line in text.split("\n")])
        if self.separator != ",":
            text = text.replace(",", ".")
        return text.replace("−", "-")


class _Pass:
    """One pass through a table."""

    def __init__(self, table: DelimitedFile, parsers: Mapping[int, Parser]) -> None:
        self._separator = table.separator
        self._parsers = list(parsers.values())
        self._names = [table.tidy(table.names[column]) for column in parsers]
        self._columns, self._width = list(parsers), len(table.names)
        # Which columns hold nothing but numbers, so that pyarrow can do without our parser.
        self._bare = [parser is parse_number for parser in self._parsers]
        self._usual_widths: set[int] = set()
        self.good_rows, self.bad = 0, BadRows()

    def parse(self, text: str, numbers: Array) -> Iterator[Array]:
        for stretch, its_numbers in self._stretches(text, numbers):
            if len(rows := self._rows(stretch, its_numbers)):
                self.good_rows += len(rows)
                yield rows

    def _stretches(self, text: str, numbers: Array) -> Iterator[tuple[str, Array]]:
        """A header may come again, with other columns: take each stretch under its own."""
        name = self._names[0].partition(" (")[0]
        if name.isdigit() or not (name[0] in text and name in text):
            yield text, numbers
            return
        lines = text.split("\n")
        again = [i for i, line in enumerate(lines) if name in line and self._layout(line)]
        for header, end in pairwise([-1, *again, len(lines)]):
            if header >= 0 and (layout := self._layout(lines[header])):
                self._columns, self._width = layout
            if part := lines[header + 1 : end]:
                yield "\n".join(part), numbers[header + 1 : end]

    def _layout(self, line: str) -> tuple[list[int], int] | None:
        cells = split(line.lstrip("\ufeff#/% "), self._separator)
        if set(self._names) <= set(cells):
            same = len(cells) == self._width and all(
                cells[column] == name
                for column, name in zip(self._columns, self._names, strict=True)
            )
            return (self._columns if same else list(map(cells.index, self._names))), len(cells)
        return None

    def _rows(self, text: str, numbers: Array) -> Array:
        # A comment or a torn quote can pass for a whole row.
        may_mislead = _has_comment(text) or ('"' in text and text.count('"') % 2)
        rows = None if may_mislead else self._load(text, numbers, self._bare)
        if rows is None:
            lines, numbers = self._whole_rows(text.split("\n"), numbers)
            if not lines:
                return np.empty((0, 0))
            text = "\n".join(lines)
            rows = self._load(text, numbers, self._bare)
        if rows is None:
            rows = self._load(text, numbers, [False] * len(self._bare))
            assert rows is not None, "whole rows can always be read as text"
            odd_share = 1 - np.isfinite(rows[:, :-1]).mean(axis=0)
            self._bare = (self._bare & (odd_share < 0.01)).tolist()
        return self._without_bad_cells(rows, text)

    def _load(self, text: str, numbers: Array, bare: list[bool]) -> Array | None:
        from edge.recordings.arrow_csv import TextColumn, read_columns  # only now: it is large

        as_text = {at for at, is_bare in zip(self._columns, bare, strict=True) if not is_bare}
        columns = read_columns(
            text, len(numbers), self._separator, self._width, self._columns, as_text
        )
        if columns is None:
            return None
        values = [
            _parse_cells(parser, column) if isinstance(column, TextColumn) else column
            for parser, column in zip(self._parsers, columns, strict=True)
        ]
        return np.array([*values, numbers]).T

    def _without_bad_cells(self, rows: Array, text: str) -> Array:
        absurd = np.abs(rows) > ABSURD
        bad = np.isnan(rows[:, 0]) | absurd.any(axis=1)
        if not bad.any():
            return rows
        lines = text.split("\n")
        for i in np.flatnonzero(bad):
            cells = split(lines[i], self._separator)
            at = int(np.argmax(absurd[i]))
            if any(cells):
                cell = "".join(cells[self._columns[at] :][:1])
                self.bad.add(rows[i, -1], cell_fault(cell, self._names[at]))
        return np.compress(~bad, rows, axis=0)

    def _whole_rows(self, lines: list[str], numbers: Array) -> tuple[list[str], Array]:
        """Leave out comments, blank lines and rows that are torn or run together."""
        separator, width = self._separator, self._width
        counts = [line.count(separator) + 1 for line in lines]
        # Some loggers leave off empty cells at the end. A torn row is shorter only once.
        often = max(3, len(lines) // 5)
        self._usual_widths |= {count for count, n in Counter(counts).items() if n >= often}
        fewest = min([width, *(count for count in self._usual_widths if count > 2)])
        whole, kept = [], []
        for i, (line, count) in enumerate(zip(lines, counts, strict=True)):
            if not line[:1].isdigit() and (is_comment(line) or not line.strip(separator + ' "\0')):
                continue
            if line.count('"') % 2:
                self.bad.add(numbers[i], OPEN_QUOTE)
                continue
            if fewest <= count <= width and '"' not in line:
                line += separator * (width - count)
            else:
                cells = split(line, separator)
                if len(cells) < fewest or any(cells[width:]):
                    self.bad.add(numbers[i], width_fault(len(cells), width, separator))
                    continue
                cells = cells[:width] + [""] * (width - len(cells))
                line = separator.join(['"' + cell.replace('"', "") + '"' for cell in cells])
            whole.append(line)
            kept.append(i)
        return whole, numbers[kept]
