"""Each trip's purpose, and what is hidden of it, from what people have said. Nothing is stored."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from edge.core.geo import distance_m
from edge.core.units import M_PER_DEG, RAD_PER_DEG
from edge.logbook import TripRow
from edge.logbook.journeys import follows_a_cut, journeys_of, link_to
from edge.logbook.places import Place, Places
from edge.logbook.rules import HIDE_ALL, Rule, covers, is_for, purpose_between, ranked

OPEN_STATES = ("moving", "standing")
# A trip's `still_hidden`: what a purpose from the driver, who may not uncover, leaves in force.
BY_RULES, ALWAYS = "by rules", "always"
# A trip's `withheld`: what its box kept back from this home. None unless it came over the link.
NOTHING, A_PART, THE_ROUTE = 0, 1, 2
# A secret stop reaches this many trips each way, through those that only move about the car park.
NEIGHBOURS = 3
_MARGIN_M = 300.0
_SQUARE_M = 500.0


class Veil(NamedTuple):
    """A circle in which no position is shown."""

    lat_deg: float
    lon_deg: float
    radius_m: float

    def holds(self, lat_deg: float | None, lon_deg: float | None) -> bool:
        """An unknown position may be inside."""
        if lat_deg is None or lon_deg is None:
            return True
        if abs(lat_deg - self.lat_deg) * M_PER_DEG > self.radius_m:  # quick, and the usual case
            return False
        return distance_m(lat_deg, lon_deg, self.lat_deg, self.lon_deg) <= self.radius_m


EVERYWHERE = Veil(0.0, 0.0, math.inf)


def veil_over(lat_deg: float | None, lon_deg: float | None, radius_m: float = 0.0) -> Veil:
    """It is centred on the square of a fixed grid that holds the spot, and not on the spot.

    So its edge tells only the square, however often it is crossed. Random shifts would average out.
    """
    if lat_deg is None or lon_deg is None:
        return EVERYWHERE
    step_deg = _SQUARE_M / M_PER_DEG
    lat_deg = round(lat_deg / step_deg) * step_deg
    step_deg /= max(math.cos(lat_deg * RAD_PER_DEG), 0.01)
    lon_deg = round(lon_deg / step_deg) * step_deg
    return Veil(lat_deg, lon_deg, radius_m + _MARGIN_M + _SQUARE_M / math.sqrt(2))


def veiled_places(rules: Iterable[Rule], places: Sequence[Place]) -> list[tuple[Rule, Veil]]:
    """Those that a private rule names. They are hidden at all hours, in that rule's vehicles."""
    return [
        (rule, veil_over(place.lat_deg, place.lon_deg, place.radius_m))
        for rule in rules
        for place in places
        if rule.purpose == "private" and place.name in rule.places and not place.no_secret
    ]


def is_no_secret(around: Sequence[Place]) -> bool:
    """The smallest place decides: a clinic stays secret in a town that is not."""
    return bool(around and around[0].no_secret)


class Derived(NamedTuple):
    """These are columns of `trips`."""

    purpose: str | None
    route_hidden: bool
    start_hidden: bool  # a private trip began or ended there too
    end_hidden: bool
    later_purposes: str | None = None  # as JSON: of the journey after each split


class _Alone(NamedTuple):
    """A trip, before its neighbours are looked at."""

    purpose: str | None = None
    is_private: bool = True
    may_be_private: bool = True
    start_is_no_secret: bool = False
    end_is_no_secret: bool = False
    stays: bool = False  # it ends about where it began
    later_purposes: str | None = None


def derive(
    trips: Sequence[TripRow | None], rules: Iterable[Rule], places: Places
) -> Iterator[Derived | None]:
    """For one box's trips in order. None stands for a private trip that was deleted."""
    rules = ranked(rules)
    alone = _each_alone(trips, rules, places)
    # A drive that a loss of power has parted keeps its lines in the logbook, but is hidden whole.
    if (drives := _joined_at_cuts(trips)) != trips:
        alone = [
            own._replace(
                is_private=own.is_private or drive.is_private,
                may_be_private=own.may_be_private or drive.may_be_private,
            )
            for own, drive in zip(alone, _each_alone(drives, rules, places), strict=True)
        ]
    for at, (trip, own) in enumerate(zip(trips, alone, strict=True)):
        if trip is None:
            yield None
        elif trip["route_shown"]:
            is_on_its_box = trip["withheld"] == THE_ROUTE
            yield Derived(own.purpose, is_on_its_box, False, False, own.later_purposes)
        else:
            before = alone[max(at - NEIGHBOURS, 0) : at][::-1]
            after = alone[at + 1 : at + 1 + NEIGHBOURS]
            earlier, later = _private_at_stop(before), _private_at_stop(after)
            start = own.is_private or (earlier is not None and not earlier.end_is_no_secret)
            end = own.is_private or (later is not None and not later.start_is_no_secret)
            yield Derived(
                own.purpose,
                own.may_be_private,
                start and not own.start_is_no_secret,
                end and not own.end_is_no_secret,
                own.later_purposes,
            )


def _each_alone(trips: Sequence[TripRow | None], rules: list[Rule], places: Places) -> list[_Alone]:
    return [
        _together([_alone(journey, rules, places) for journey in journeys])
        for journeys in journeys_of(trips)
    ]


def _joined_at_cuts(trips: Sequence[TripRow | None]) -> list[TripRow | None]:
    """But for those that came over the link, whose box has hidden what had to be."""
    return [
        {**trip, "joined_to": link_to(before)}
        if trip and before and trip["withheld"] is None and follows_a_cut(trip, before)
        else trip
        for before, trip in zip([None, *trips], trips, strict=False)
    ]


def _together(journeys: list[_Alone]) -> _Alone:
    """A trip that is split is hidden whole if any of its journeys is private."""
    if len(journeys) < 2:
        return journeys[0] if journeys else _Alone()
    return journeys[0]._replace(
        is_private=any(journey.is_private for journey in journeys),
        may_be_private=any(journey.may_be_private for journey in journeys),
        end_is_no_secret=journeys[-1].end_is_no_secret,
        stays=all(journey.stays for journey in journeys),
        later_purposes=json.dumps([journey.purpose for journey in journeys[1:]]),
    )


def _private_at_stop(nearest_first: Iterable[_Alone]) -> _Alone | None:
    for other in nearest_first:
        if other.is_private:
            return other
        if not other.stays:
            break
    return None


def _alone(trip: TripRow, rules: list[Rule], places: Places) -> _Alone:
    ends = places.at_ends(trip, (trip["last_lat_deg"], trip["last_lon_deg"]))
    start, here = ({place.name for place in around} for around in ends)
    is_open = trip["state"] in OPEN_STATES
    end = set() if is_open else here  # it may only be passing, or waiting at a light
    by_rule = purpose_between((rule for rule in rules if is_for(rule, trip)), start, end)
    if trip["summary_only"] and (trip["box_purpose"] == "private" or not by_rule):
        by_rule = trip["box_purpose"]  # its box's rules never came
    elif trip["withheld"] is not None and trip["box_purpose"]:
        by_rule = trip["box_purpose"]  # its box knows more: positions, or rules of its own
    purpose = trip["user_purpose"] or by_rule
    rules_count = _rules_count(trip)
    is_private = not trip["route_shown"] and (
        purpose == "private"
        or trip["still_hidden"] == ALWAYS
        or (rules_count and by_rule == "private")
    )
    may_be_private = (
        is_private
        or trip["withheld"] == THE_ROUTE
        or any(rule.purpose == HIDE_ALL and covers(rule, trip["box_id"]) for rule in rules)
        or (is_open and rules_count and _may_end_private(trip, rules, start, here))
    )
    no_secrets = is_no_secret(ends.start), is_no_secret(ends.end)
    return _Alone(purpose, is_private, may_be_private, *no_secrets, stays=_stays(trip))


def may_drive_somewhere_private(trip: TripRow, rules: Iterable[Rule]) -> bool:
    """Whether a rule would make this open trip private, should it end at that rule's place."""
    is_undated = trip["start_utc_s"] is None
    return _rules_count(trip) and any(
        covers(rule, trip["box_id"]) if is_undated else is_for(rule, trip)
        for rule in rules
        if rule.purpose == "private" and rule.places
    )


def _rules_count(trip: TripRow) -> bool:
    return not trip["user_purpose"] or trip["still_hidden"] == BY_RULES


def _may_end_private(trip: TripRow, rules: list[Rule], start: set[str], here: set[str]) -> bool:
    """If it ended here or at no named place. Each start and date is tried while those are unknown.

    That it might yet drive to a private place does not count, or one such rule would stop all live
    positions. The veil over that place hides the approach.
    """
    private = [rule for rule in rules if rule.purpose == "private" and covers(rule, trip["box_id"])]
    is_undated = trip["start_utc_s"] is None
    possible = [rule for rule in rules if is_for(rule, trip) or (is_undated and rule in private)]
    any_start = [set(), *({name} for rule in private for name in rule.places)]
    starts, ends = any_start if trip["start_lat_deg"] is None else [start], [set(), here]
    return any(purpose_between(possible, *pair) == "private" for pair in product(starts, ends))


def _stays(trip: TripRow) -> bool:
    if trip["withheld"]:  # its box has hidden what had to be, and an end may be missing here
        return False
    start = veil_over(trip["start_lat_deg"], trip["start_lon_deg"])
    return start.holds(trip["end_lat_deg"], trip["end_lon_deg"])
