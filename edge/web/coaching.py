"""What to tell a driver about a week: what got better, what to work on, and where.

It reads the week's totals, incidents and seconds, and does no I/O.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, product
from typing import Any, NamedTuple

from edge.config.driving import DrivingSettings
from edge.core import reasons
from edge.core.geo import distance_m
from edge.core.results import FAR_OVER, SCORE_PARTS, Second
from edge.core.units import EARTH_RADIUS_M
from edge.judging.levels import levels_for
from edge.judging.score import NORMAL_ABOVE, PART_OF_KIND, speeding_share
from edge.web.week_change import TwoWeeks

Row = dict[str, Any]

_PART_OF_EVENT = PART_OF_KIND | {"overspeed": "speed"}
_STYLE_OF_PART = {"attention": "inattentive", "calmness": "aggressive"}
_LEAST_GAIN = 3  # points; less is the luck of the week
_GOOD_ENOUGH = 95  # a part that scores this needs no work
_WORST_MOMENTS = _PLACES = 3
_AROUND_IMPACT_S = 5.0
_SAME_PLACE_M = 60.0  # a junction and the braking before it
_LEAST_REPEATS, _LEAST_TRIPS = 3, 2
_SPEEDING_LIKE_A_BEEP = 0.2  # this share over the limit ranks with a brake that just beeps
_SHORT_SPELL_S = 20  # one ten times as long counts double
_CELL_DEG = math.degrees(_SAME_PLACE_M / EARTH_RADIUS_M)
_WIDENING = 3  # meridians draw together; this keeps the cells wide enough up to 70° of latitude
_NINE_CELLS = list(product((-1, 0, 1), repeat=2))
_CAR_LEVELS = levels_for(DrivingSettings())


class PartAdvice(NamedTuple):
    part: str
    score: float
    score_before: float | None = None


class RepeatedPlace(NamedTuple):
    incidents: list[Row]  # of one kind, the worst first
    trips: int


class _Place(NamedTuple):
    position: tuple[float, float]
    incidents: list[Row]


class Coaching(NamedTuple):
    improved: PartAdvice | None
    work_on: PartAdvice | None
    worst: list[Row]
    places: list[RepeatedPlace]
    impacts: list[Row]  # the hardest first; they are told of, not coached


def coach(week: Row, weeks: TwoWeeks, incidents: Sequence[Row], monday_utc_s: float) -> Coaching:
    """`incidents` are those of the week and of some weeks before it."""
    impacts = [each for each in incidents if each["kind"] == "impact"]
    worst_first = sorted(_apart_from_impacts(incidents), key=gravity, reverse=True)
    this_week = [each for each in worst_first if each["trip_utc_s"] >= monday_utc_s]
    scores = {part: week[f"score_{part}"] for part in SCORE_PARTS}
    scores = {part: round(score) for part, score in scores.items() if score is not None}
    weakest = _part_to_work_on(scores, this_week)
    return Coaching(
        improved=_most_improved(weeks),
        work_on=PartAdvice(weakest, scores[weakest]) if weakest else None,
        worst=this_week[:_WORST_MOMENTS],
        places=_repeated_places(worst_first, monday_utc_s),
        impacts=sorted(
            (each for each in impacts if each["trip_utc_s"] >= monday_utc_s),
            key=lambda each: each["peak_g"] or 0.0,
            reverse=True,
        ),
    )


def worst_moment_s(part: str, incidents: Sequence[Row], seconds: Sequence[Second]) -> float | None:
    """When a part of one trip's score was at its worst, beep or no beep, on the trip's clock."""
    of_part = [e for e in _apart_from_impacts(incidents) if _PART_OF_EVENT.get(e["kind"]) == part]
    if of_part:
        return float(max(of_part, key=gravity)["time_s"])
    if part == "speed":  # in no spell: it was too brief, or the limit was in doubt
        shares = {s.time_s: speeding_share(s, s.limit_kmh, s.limit_source) for s in seconds}
        return max(filter(shares.get, shares), key=shares.__getitem__, default=None)
    by_style = groupby(seconds, lambda second: second.style)
    stretches = [list(stretch) for style, stretch in by_style if style == _STYLE_OF_PART.get(part)]
    if not stretches:
        return None
    longest = max(stretches, key=len)
    return longest[len(longest) // 2].time_s


def _most_improved(weeks: TwoWeeks) -> PartAdvice | None:
    changes = {part: change for part in SCORE_PARTS if (change := weeks.change(f"score_{part}"))}
    best = max(changes, key=lambda part: changes[part].points, default=None)
    if best is None or changes[best].points < _LEAST_GAIN:
        return None
    return PartAdvice(best, changes[best].now, changes[best].before)


def _part_to_work_on(scores: dict[str, int], incidents: Sequence[Row]) -> str | None:
    """The weakest. A week's mean hides one spell far over the limit, so that comes first unless
    another part fails."""
    weakest = min(scores, key=scores.__getitem__, default=None)
    if weakest is None:
        return None
    was_far_over = any(each["severity"] == FAR_OVER for each in incidents)
    if was_far_over and "speed" in scores and scores[weakest] > NORMAL_ABOVE:
        return "speed"
    return weakest if scores[weakest] < _GOOD_ENOUGH else None


def _apart_from_impacts(incidents: Sequence[Row]) -> Iterator[Row]:
    """The box cannot tell who was to blame for an impact, or for the braking and swerving at it."""
    impacts_s = defaultdict(list)
    for each in incidents:
        if each["kind"] == "impact":
            impacts_s[each["trip_id"]].append(each["into_trip_s"])
    for each in incidents:
        apart_s = (abs(each["into_trip_s"] - at_s) for at_s in impacts_s[each["trip_id"]])
        if min(apart_s, default=math.inf) > _AROUND_IMPACT_S:
            yield each


def gravity(incident: Row) -> float:
    """How bad it was, on one scale for all kinds: 1 is just enough for a car's box to beep."""
    kind, peak_g = incident["kind"], incident["peak_g"] or 0.0
    if kind in _CAR_LEVELS:
        return float(peak_g / _CAR_LEVELS[kind].beep_g)
    if kind == "overspeed":
        for_length = 1 + math.log10(max(incident["duration_s"] / _SHORT_SPELL_S, 1))
        return 0.5 + 0.5 * for_length * _share_over_limit(incident) / _SPEEDING_LIKE_A_BEEP
    return 1.0


def _share_over_limit(overspeed: Row) -> float:
    """At its worst. Its reason holds speeds in pairs, each with its limit. 0 if it has none."""
    quoted_mps = reasons.speeds_mps(overspeed["reason"], overspeed["reason_parts"])
    pairs = zip(quoted_mps[::2], quoted_mps[1::2], strict=False)
    return max((max(pair) / min(pair) - 1 for pair in pairs if min(pair) > 0), default=0.0)


def _repeated_places(worst_first: list[Row], monday_utc_s: float) -> list[RepeatedPlace]:
    """Those with the most incidents, and at least one in this week."""
    places = []
    for incidents in _by_place(worst_first):
        trips = len({each["trip_id"] for each in incidents})
        is_repeated = len(incidents) >= _LEAST_REPEATS and trips >= _LEAST_TRIPS
        if is_repeated and any(each["trip_utc_s"] >= monday_utc_s for each in incidents):
            places.append(RepeatedPlace(incidents, trips))
    return sorted(places, key=lambda place: len(place.incidents), reverse=True)[:_PLACES]


def _by_place(incidents: list[Row]) -> list[list[Row]]:
    """An incident joins a place of its kind whose first incident is near, or else begins one.

    Places are filed in a grid with cells of that distance, so only nine cells need searching.
    """
    grid: dict[tuple[str, int, int], list[_Place]] = {}
    for incident in incidents:
        kind, position = incident["kind"], (incident["lat_deg"], incident["lon_deg"])
        if None in position:
            continue
        north = round(incident["lat_deg"] / _CELL_DEG)
        east = round(incident["lon_deg"] / (_CELL_DEG * _WIDENING))
        around = (grid.get((kind, north + n, east + e), ()) for n, e in _NINE_CELLS)
        for place in chain.from_iterable(around):
            if distance_m(*position, *place.position) <= _SAME_PLACE_M:
                place.incidents.append(incident)
                break
        else:
            grid.setdefault((kind, north, east), []).append(_Place(position, [incident]))
    return [place.incidents for cell in grid.values() for place in cell]
