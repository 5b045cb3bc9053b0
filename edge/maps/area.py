"""The roads around one spot, laid flat in metres.

The map keeps each way in pieces of a few hundred metres. Two pieces are joined where they share a
point, so a bridge is not joined to the road below it. The world is cut into cells of about 100 m,
and an `Area` is one cell with a margin: all that the matcher needs while the vehicle is in it.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import cos, floor, hypot
from typing import NamedTuple

from msgspec import Struct

from edge.core.units import M_PER_DEG, RAD_PER_DEG
from edge.maps.conditional import kmh_at
from edge.maps.tags import STREETS, Way

UNITS_PER_DEG = 10_000_000  # OpenStreetMap's own precision
M_PER_UNIT = M_PER_DEG / UNITS_PER_DEG
REACH_M = 40.0  # a road further from the vehicle than this is not its road
_CELL_UNITS = 10_000
_LONGEST_LINK_M = 60.0  # of the pieces that a vehicle can pass between two fixes
_STREETS_OF_A_TOWN = 3

Point = tuple[int, int]  # east and north, in units
Cell = tuple[int, int]


class Box(NamedTuple):
    """A rectangle, in units of 1 / UNITS_PER_DEG degrees."""

    west: int
    east: int
    south: int
    north: int

    @classmethod
    def around(cls, point: Point, reach_m: float) -> "Box":
        x, y = point
        wide, high = round(reach_m / east_m_per_unit(y)), round(reach_m / M_PER_UNIT)
        return cls(x - wide, x + wide, y - high, y + high)


class Piece:
    __slots__ = ("along_m", "id", "points", "way", "way_id")

    def __init__(self, id: int, way_id: int, way: Way, points: Sequence[Point]) -> None:
        self.id, self.way_id, self.way, self.points = id, way_id, way, points
        east_m = east_m_per_unit(points[0][1])
        steps_m = (
            hypot((x1 - x0) * east_m, (y1 - y0) * M_PER_UNIT)
            for (x0, y0), (x1, y1) in pairwise(points)
        )
        self.along_m = list(accumulate(steps_m, initial=0.0))  # of each point, from the first

    def limit_kmh(self, direction: int, minute: int | None) -> float:
        """`minute` is of the week, and None if the time is not known."""
        if direction > 0:
            return kmh_at(self.way.timetables.forward, minute, self.way.forward_kmh)
        return kmh_at(self.way.timetables.backward, minute, self.way.backward_kmh)

    def truck_kmh(self, minute: int | None) -> float:
        return kmh_at(self.way.timetables.truck, minute, self.way.truck_kmh)


class Segment(Struct, frozen=True):
    """A straight part of a piece, in metres from the area's centre."""

    x_m: float
    y_m: float
    east: float  # its direction, as a unit vector
    north: float
    length_m: float
    along_m: float  # where it begins on its piece
    piece: Piece


class RoadLink(NamedTuple):
    """A way to drive from one piece onto another."""

    leave_m: float  # along the first
    between_m: float  # on other pieces
    enter_m: float  # along the second


class Area:
    def __init__(self, cell: Cell, pieces: Sequence[Piece], locality: str, country: str) -> None:
        self.locality, self.country = locality, country
        self.segments: list[Segment] = []
        self.pieces_at: defaultdict[Point, list[tuple[Piece, int]]] = defaultdict(list)
        self._centre = centre_of(cell)
        self._east_m = east_m_per_unit(self._centre[1])
        self._links: dict[int, dict[int, list[RoadLink]]] = {}
        self._street_count = sum(piece.way.highway in STREETS for piece in pieces)
        box = box_of(cell)
        for piece in pieces:
            for index, point in enumerate(piece.points):
                self.pieces_at[point].append((piece, index))
            self._add_segments(piece, box)

    def flat_m(self, point: Point) -> tuple[float, float]:
        x, y = self._centre
        return (point[0] - x) * self._east_m, (point[1] - y) * M_PER_UNIT

    def is_built_up(self, piece: Piece) -> bool:
        """Whether residential streets lie around the piece and open onto it. A bypass has none."""
        return self._street_count >= _STREETS_OF_A_TOWN and any(
            other.way.highway in STREETS
            for point in piece.points
            for other, _ in self.pieces_at.get(point, ())
        )

    def links_from(self, piece: Piece) -> dict[int, list[RoadLink]]:
        """By the id of the piece that they lead to."""
        if piece.id not in self._links:
            links: defaultdict[int, list[RoadLink]] = defaultdict(list)
            for point, leave_m in zip(piece.points, piece.along_m, strict=True):
                self._explore(point, leave_m, 0.0, (piece.id,), links)
            self._links[piece.id] = dict(links)
        return self._links[piece.id]

    def _explore(
        self,
        point: Point,
        leave_m: float,
        between_m: float,
        passed: tuple[int, ...],
        links: defaultdict[int, list[RoadLink]],
    ) -> None:
        for piece, index in self.pieces_at.get(point, ()):
            if piece.id in passed:
                continue
            enter_m = piece.along_m[index]
            links[piece.id].append(RoadLink(leave_m, between_m, enter_m))
            if len(passed) > 2:
                continue
            for onward, along_m in zip(piece.points, piece.along_m, strict=True):
                further_m = between_m + abs(along_m - enter_m)
                is_legal = (along_m - enter_m) * piece.way.oneway >= 0
                if between_m < further_m < _LONGEST_LINK_M and is_legal:
                    self._explore(onward, leave_m, further_m, (*passed, piece.id), links)

    def _add_segments(self, piece: Piece, box: Box) -> None:
        west, east, south, north = box
        for (start, end), along_m in zip(pairwise(piece.points), piece.along_m, strict=False):
            (x0, y0), (x1, y1) = start, end
            is_beside = (x0 < west and x1 < west) or (x0 > east and x1 > east)
            if is_beside or (y0 < south and y1 < south) or (y0 > north and y1 > north):
                continue
            dx_m, dy_m = (x1 - x0) * self._east_m, (y1 - y0) * M_PER_UNIT
            if length_m := hypot(dx_m, dy_m):
                direction = dx_m / length_m, dy_m / length_m
                self.segments.append(
                    Segment(*self.flat_m(start), *direction, length_m, along_m, piece)
                )


def point_of(lat_deg: float, lon_deg: float) -> Point:
    return round(lon_deg * UNITS_PER_DEG), round(lat_deg * UNITS_PER_DEG)


def cell_of(point: Point) -> Cell:
    return floor(point[0] / _CELL_UNITS), floor(point[1] / _CELL_UNITS)


def centre_of(cell: Cell) -> Point:
    return cell[0] * _CELL_UNITS + _CELL_UNITS // 2, cell[1] * _CELL_UNITS + _CELL_UNITS // 2


def box_of(cell: Cell) -> Box:
    """The cell with its margin."""
    west, east, south, north = Box.around(centre_of(cell), REACH_M)
    half = _CELL_UNITS // 2
    return Box(west - half, east + half, south - half, north + half)


def east_m_per_unit(north_units: int) -> float:
    """A degree of longitude shrinks towards the poles."""
    return M_PER_UNIT * max(cos(north_units / UNITS_PER_DEG * RAD_PER_DEG), 0.01)
