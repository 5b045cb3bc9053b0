"""Time on site: the stops between one vehicle's journeys, and their totals by place.

The trips have passed the privacy filter. A stop whose position it does not show is left out, as
even a line without a name would tell of the visit.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, pairwise
from math import inf
from typing import NamedTuple

from edge.config.driving import DrivingSettings
from edge.core.geo import distance_m
from edge.core.local_time import DAY, Zone, local, midnight_utc_s
from edge.core.text import name_key
from edge.core.units import M_PER_DEG
from edge.logbook import TripRow
from edge.logbook.book import position_text
from edge.logbook.hours import Period, zone_of
from edge.logbook.journeys import continues
from edge.logbook.places import USUAL_RADIUS_M, Places

Position = tuple[float, float]

ONGOING = "no later trip yet"
ESTIMATED = "departure estimated"
POWER_LOST = "power lost while moving"
MOVED = "moved with the box off"
NOT_CONSECUTIVE = "a trip may be missing"
UNDATED = "no date"
OVERLAPPING = "the trips overlap"


class Stop(NamedTuple):
    vehicle: str
    place: str | None  # its name, else the map's words, else its position
    is_named: bool
    address: str | None
    position: Position | None
    arrived: datetime | None  # in the vehicle's own time
    left: datetime | None
    length_s: float | None
    in_period_s: float | None  # of the length
    remark: str | None  # why the length is unknown, or an estimate
    trip_id: int  # these three are of the trip that arrived
    trip_uuid: str
    driver: str | None


class PlaceTotal(NamedTuple):
    vehicle: str
    place: str | None
    stops: int
    unmeasured: int  # of the stops: their length is unknown
    total_s: float | None
    first: Stop


class _Pause(NamedTuple):
    position: Position | None
    from_utc_s: float | None
    to_utc_s: float | None
    remark: str | None = None
    address: str | None = None


def stops_of(
    vehicle: str,
    trips: Iterable[TripRow],
    places: Places,
    period: Period,
    settings: DrivingSettings,
) -> Iterator[Stop]:
    """Those that touch the period. `trips` are in order, with the one before and after it."""
    for trip, following in pairwise(chain(trips, [None])):
        assert trip
        if period.driver and name_key(period.driver) != name_key(trip["driver"] or ""):
            continue
        zone = zone_of(trip, settings)
        for pause in (*_at_splits(trip), *_after(trip, following)):
            if _touches(pause, trip, period, zone):
                yield _stop(vehicle, pause, trip, places, period, zone)


def _at_splits(trip: TripRow) -> Iterator[_Pause]:
    for cut in trip["cuts"] if trip["splits"] else ():
        if cut.stood_at:
            times = (_utc_s(trip, cut.arrived_s), _utc_s(trip, cut.split.after_s))
            yield _Pause(cut.stood_at, *times, UNDATED if None in times else None)


def _after(trip: TripRow, following: TripRow | None) -> Iterator[_Pause]:
    """A trip that stands counts as over: the power goes long before it would close."""
    if trip["end_lat_deg"] is None or (following and continues(following, trip)):
        return
    end, address = (trip["end_lat_deg"], trip["end_lon_deg"]), trip["end_address"]
    arrived_utc_s = _utc_s(trip, trip["duration_s"])
    if trip["state"] == "moving" and not following:
        return
    if trip["state"] in ("moving", "power_lost"):
        if following and _sets_off_near(following, end):
            yield _Pause(end, None, None, POWER_LOST, address)
        elif not following or following["start_lat_deg"] is not None:  # else it may be hidden
            yield _Pause(None, None, None, POWER_LOST)
    elif not following:
        yield _Pause(end, arrived_utc_s, None, ONGOING, address)
    elif doubt := _doubt(trip, following):
        yield _Pause(end, arrived_utc_s, None, doubt, address)
    else:
        remark = ESTIMATED if following["start_estimated"] else None
        yield _Pause(end, arrived_utc_s, following["start_utc_s"], remark, address)


def _sets_off_near(trip: TripRow, position: Position) -> bool:
    """An estimated start is only where the vehicle was last seen, and so proves nothing."""
    if trip["start_lat_deg"] is None or trip["start_estimated"]:
        return False
    return distance_m(trip["start_lat_deg"], trip["start_lon_deg"], *position) <= USUAL_RADIUS_M


def _doubt(trip: TripRow, following: TripRow) -> str | None:
    """Why the next trip's start does not tell when the vehicle left."""
    if trip["start_utc_s"] is None or following["start_utc_s"] is None:
        return UNDATED
    if following["moved_unrecorded"] or following["came_carried"]:
        return MOVED
    if following["previous_trip_id"] != trip["id"]:
        return NOT_CONSECUTIVE
    if following["start_utc_s"] < trip["start_utc_s"] + trip["duration_s"]:
        return OVERLAPPING
    return None


def _utc_s(trip: TripRow, after_s: float) -> float | None:
    return None if trip["start_utc_s"] is None else trip["start_utc_s"] + after_s


def _bounds_utc_s(period: Period, zone: Zone) -> tuple[float, float]:
    return (
        midnight_utc_s(period.first, zone) if period.first else -inf,
        midnight_utc_s(period.last + DAY, zone) if period.last else inf,
    )


def _touches(pause: _Pause, trip: TripRow, period: Period, zone: Zone) -> bool:
    """Without an arrival it counts to the day on which its trip is listed."""
    since_utc_s, until_utc_s = _bounds_utc_s(period, zone)
    from_utc_s: float = pause.from_utc_s or trip["sort_utc_s"]
    to_utc_s = inf if pause.remark == ONGOING else pause.to_utc_s or from_utc_s
    return from_utc_s < until_utc_s and (from_utc_s >= since_utc_s or to_utc_s > since_utc_s)


def _stop(
    vehicle: str, pause: _Pause, trip: TripRow, places: Places, period: Period, zone: Zone
) -> Stop:
    length_s = in_period_s = None
    if pause.from_utc_s is not None and pause.to_utc_s is not None:
        since_utc_s, until_utc_s = _bounds_utc_s(period, zone)
        length_s = pause.to_utc_s - pause.from_utc_s
        in_period_s = min(pause.to_utc_s, until_utc_s) - max(pause.from_utc_s, since_utc_s)
    position = pause.position or (None, None)
    named = places.at(*position)
    return Stop(
        vehicle=vehicle,
        place=named.name if named else pause.address or position_text(*position),
        is_named=named is not None,
        address=pause.address,
        position=pause.position,
        arrived=local(pause.from_utc_s, zone),
        left=local(pause.to_utc_s, zone),
        length_s=length_s,
        in_period_s=in_period_s,
        remark=pause.remark,
        trip_id=trip["id"],
        trip_uuid=trip["uuid"],
        driver=trip["driver"],
    )


def by_place(stops: Iterable[Stop]) -> list[PlaceTotal]:
    """By vehicle, and then the longest first. Only the time within the period counts."""
    spots: defaultdict[str, _Spots] = defaultdict(_Spots)
    lengths: defaultdict[tuple[str, str | None], list[float | None]] = defaultdict(list)
    firsts: dict[tuple[str, str | None], Stop] = {}
    for stop in stops:
        place = stop.place
        if stop.position and not stop.is_named:
            place = spots[stop.vehicle].label(stop.position, stop.place)
        lengths[stop.vehicle, place].append(stop.in_period_s)
        firsts.setdefault((stop.vehicle, place), stop)
    totals = []
    for (vehicle, place), each_s in lengths.items():
        known_s = [length_s for length_s in each_s if length_s is not None]
        total_s = sum(known_s) if known_s else None
        counts = len(each_s), each_s.count(None)
        totals.append(PlaceTotal(vehicle, place, *counts, total_s, firsts[vehicle, place]))
    return sorted(totals, key=lambda total: (total.vehicle, -(total.total_s or 0)))


class _Spots:
    """Unnamed stops count as one place within the usual radius of the first that was made there."""

    def __init__(self) -> None:
        self._by_band: defaultdict[int, list[tuple[Position, str]]] = defaultdict(list)

    def label(self, position: Position, words: str | None) -> str:
        band = int(position[0] * M_PER_DEG // USUAL_RADIUS_M)  # of latitude, to search few
        for near in (band, band - 1, band + 1):
            for first, label in self._by_band[near]:
                if distance_m(*first, *position) <= USUAL_RADIUS_M:
                    return label
        # A long street may have several, so each gives its position too.
        label = ", ".join(dict.fromkeys(filter(None, (words, position_text(*position)))))
        self._by_band[band].append((position, label))
        return label
