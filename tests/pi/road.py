"""A map of the road that the virtual Pi drives along."""

import sqlite3
from contextlib import closing

from edge.maps.area import point_of
from edge.maps.file import seal
from edge.maps.writer import MapWriter, Road


def write_map(path):
    line = [point_of(48 + step / 100, 11) for step in range(10)]
    with closing(sqlite3.connect(path)) as db:
        writer = MapWriter(db)
        writer.add([Road(1, {"highway": "primary", "name": "North Road"}, [line])])
        writer.finish([], None, None)
    seal(path)
