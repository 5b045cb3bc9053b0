"""What a reader assumed and what it left out, for the summary."""

from dataclasses import dataclass, field
from typing import NamedTuple

from edge.core.samples import Array
from edge.core.wording import count

UNREAD = "that could not be read"
LATE = "whose time repeats or steps back"


class _Skipped(NamedTuple):
    rows: int
    first_line: int
    detail: str  # of the first


@dataclass
class Remarks:
    assumed: list[str] = field(default_factory=list)
    _skips: dict[tuple[str, str], _Skipped] = field(default_factory=dict)  # by file and why

    def note(self, text: str) -> None:
        if text not in self.assumed:
            self.assumed.append(text)

    def skip(self, file_name: str, why: str, line: float, rows: int = 1, detail: str = "") -> None:
        """Count rows, the first of which is at `line`."""
        before = self._skips.get((file_name, why), _Skipped(0, int(line), detail))
        first = min((before.first_line, before.detail), (int(line), detail))
        self._skips[file_name, why] = _Skipped(before.rows + rows, *first)

    def skip_rows(self, file_name: str, why: str, rows: Array) -> None:
        """`rows` end with their line numbers, and may be none."""
        if len(rows):
            self.skip(file_name, why, rows[0, -1], len(rows))

    @property
    def skipped_rows(self) -> int:
        return sum(skipped.rows for skipped in self._skips.values())

    @property
    def skips(self) -> list[str]:
        notes = []
        for (name, why), (rows, line, detail) in self._skips.items():
            where = f"at line {line}" if rows == 1 else f"the first at line {line}"
            note = f"skipped {count(rows, 'row')} of {name} {why}, {where}"
            notes.append(f"{note} ({detail})" if detail else note)
        return notes
