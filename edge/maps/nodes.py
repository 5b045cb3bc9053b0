"""The positions of an extract's nodes, kept on disk while its ways are read.

osmium's own indexes are quicker, but each needs memory or address space for every node, and a
country has hundreds of millions. SQLite needs only its cache.
"""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

from edge.maps.area import UNITS_PER_DEG, Point

_CACHE_KIB = 16_000
_POSITIONS = (
    "SELECT x, y FROM json_each(?) AS wanted LEFT JOIN nodes ON nodes.id = wanted.value "
    f"AND abs(x) <= {180 * UNITS_PER_DEG} AND abs(y) <= {90 * UNITS_PER_DEG}"
)


class NodeIndex:
    def __init__(self, scratch: Path) -> None:
        self._db = sqlite3.connect(scratch)
        self._db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; "
            f"PRAGMA cache_size = -{_CACHE_KIB}; CREATE TABLE nodes (id INTEGER PRIMARY KEY, x, y)"
        )

    def close(self) -> None:
        self._db.close()

    def add(self, nodes: Iterable[tuple[int, int, int]]) -> int:
        """Each is an id, x and y. Gives how many there were."""
        return self._db.executemany("REPLACE INTO nodes VALUES (?, ?, ?)", nodes).rowcount

    def lines(self, ids: list[int]) -> list[list[Point]]:
        """The way through those nodes, broken where the extract lacks one."""
        lines: list[list[Point]] = [[]]
        for point in self._db.execute(_POSITIONS, [str(ids)]):
            if point[0] is None:
                lines.append([])
            elif not lines[-1] or point != lines[-1][-1]:
                lines[-1].append(point)
        return [line for line in lines if len(line) > 1]
