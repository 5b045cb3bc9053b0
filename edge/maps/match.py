"""What the map says of the road that the vehicle is on."""

from math import nan
from typing import NamedTuple

from msgspec import Struct

from edge.core.results import UNKNOWN

# "street" is a residential one, and "urban" any other road in town.
UNTAGGED_KINDS = ("street", "urban", "secondary", "motorway")


class Bend(NamedTuple):
    away_m: float  # to where it becomes sharp
    radius_m: float


class Match(Struct, frozen=True):
    name: str = ""
    road: str = UNKNOWN  # one of ROADS, where the map tells
    tagged_kmh: float = nan
    assumed_kmh: float = nan  # the legal default, where nothing is tagged
    is_sure: bool = False  # no road with another limit is a serious rival
    locality: str = ""
    way_id: int | None = None
    bends: tuple[Bend, ...] = ()  # ahead, when the match is sure and the speed is high
    truck_kmh: float = nan  # tagged for lorries, when that is sure
    untagged_kind: str = ""  # one of UNTAGGED_KINDS, where the map surely has no limit


NO_MATCH = Match()
