"""A vehicle's odometer, from the owner's readings and the distances in between.

It counts on from each reading, trip by trip, and back from the first. Where a trip began far from
the last one's end, the straight line between them counts too, as driven with the box off. Whatever
then still differs from the next reading is a step of its own, so the steps always add up.

A trip may bring the car's own figure for its end. That is kept with the trip alone, so it travels,
merges and is deleted with it. The trip then takes up the small difference between the car's count
and the GPS's, and a larger one is a step before it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from edge.core.errors import EdgeError
from edge.core.units import M_PER_DISTANCE_UNIT

# An odometer and a GPS disagree by about this much without any trip being missed.
_USUAL_DIFFERENCE = 0.03
_WHOLE_UNIT_M = M_PER_DISTANCE_UNIT["mi"]  # readings are whole kilometres or miles
_CAR_STEPS_M = 200.0  # a car counts tenths of a kilometre, at both ends of a trip
_FASTEST_MPS = 70.0  # on average, from one reading to another
_TIME_TYPED_WITHIN_S = 600
_MOST_DIGITS = 7
_DISTANCE = re.compile(
    r"(?P<whole>[0-9]+|[1-9][0-9]{0,2}(?P<mark>[.,'\s])[0-9]{3}((?P=mark)[0-9]{3})?)"
    r"((?!(?P=mark))[.,](?P<part>[0-9]{1,2}))?\s*(?P<unit>km|mi)?"
)


class OdometerReading(NamedTuple):
    uuid: str
    box_id: str
    utc_s: float
    reading_m: float
    was_m: float | None = None  # before its last correction
    edited_utc_s: float | None = None
    removed_utc_s: float | None = None  # it then stays only as a mark


class Step(NamedTuple):
    utc_s: float
    kind: str  # "trip", "box off", "carried", or at a reading "correction" or plain "reading"
    distance_m: float | None
    trip_id: int | None = None  # for "box off", the trip after it
    reading: OdometerReading | None = None
    start_m: float | None = None  # the odometer before and after; None without any reading
    end_m: float | None = None
    car_m: float | None = None  # the car's own figure for the end of this step


def parse_distance_m(text: str, unit: str, noun: str = "an odometer reading") -> float:
    """As 48210, 48,210.50 or 48.210,5 km. A mark before three digits always groups thousands, as
    no odometer shows so many decimals."""
    found = _DISTANCE.fullmatch(text.strip().lower())
    whole = re.sub(r"\D", "", found["whole"]) if found else ""
    if not found or len(whole) > _MOST_DIGITS:
        raise EdgeError(f"not {noun} such as 48210 or 48,210.5: {text[:40]!r}")
    return float(f"{whole}.{found['part'] or 0}") * M_PER_DISTANCE_UNIT[found["unit"] or unit]


def reading_text(reading_m: float, unit: str) -> str:
    """With the decimals that it has, up to the logbook's two."""
    return f"{reading_m / M_PER_DISTANCE_UNIT[unit]:,.2f}".rstrip("0").removesuffix(".")


def runs_backwards(one: OdometerReading, other: OdometerReading) -> bool:
    earlier, later = sorted((one, other), key=lambda reading: (reading.utc_s, reading.reading_m))
    return later.reading_m < earlier.reading_m


def is_too_fast(one: OdometerReading, other: OdometerReading) -> bool:
    between_s = abs(one.utc_s - other.utc_s) + _TIME_TYPED_WITHIN_S
    return abs(one.reading_m - other.reading_m) > _FASTEST_MPS * between_s


def steps_of_trip(
    trip_id: int,
    utc_s: float,
    distance_m: float | None,
    jump_m: float | None,
    came_carried: bool = False,
    car_m: float | None = None,
) -> list[Step]:
    """`jump_m` is how far the vehicle was moved, unrecorded, before the trip."""
    trip = Step(utc_s, "trip", distance_m, trip_id, car_m=car_m)
    if came_carried:
        return [Step(utc_s, "carried", 0.0, trip_id), trip]
    return [Step(utc_s, "box off", jump_m, trip_id), trip] if jump_m else [trip]


def counted(driven: list[Step], readings: list[OdometerReading]) -> list[Step]:
    """One vehicle's steps and readings, oldest first, with the odometer before and after each."""
    read = [Step(reading.utc_s, "reading", 0.0, reading=reading) for reading in readings]
    steps = sorted(driven + read, key=lambda step: step.utc_s)
    first = next((at for at, step in enumerate(steps) if _figure_m(step) is not None), None)
    if first is None:
        return steps
    last_figure_m = _figure_m(steps[first]) or 0.0
    at_m = last_figure_m - sum(step.distance_m or 0 for step in steps[: first + 1])
    found = []
    for step in _from_the_owners_zero(steps):
        start_m, distance_m, kind = at_m, step.distance_m, step.kind
        if (figure_m := _figure_m(step)) is None:
            at_m += distance_m or 0
        else:
            driven_m = distance_m or 0.0
            difference_m = round(figure_m - driven_m - at_m, 3)
            why = _kind_of_difference(difference_m, driven_m=max(at_m - last_figure_m, 0))
            if step.reading:
                distance_m, kind = difference_m, why
            elif abs(difference_m) <= min(_USUAL_DIFFERENCE * driven_m + _CAR_STEPS_M, driven_m):
                distance_m = figure_m - start_m
            else:
                start_m = figure_m - driven_m
                found.append(
                    Step(step.utc_s, why, difference_m, step.trip_id, None, at_m, start_m, start_m)
                )
            at_m = last_figure_m = figure_m
        found.append(
            Step(
                step.utc_s, kind, distance_m, step.trip_id, step.reading, start_m, at_m, step.car_m
            )
        )
    return found


def _figure_m(step: Step) -> float | None:
    """What the owner or the car says that the odometer showed after this step."""
    if step.reading and step.reading.removed_utc_s is None:
        return step.reading.reading_m
    return step.car_m


def _from_the_owners_zero(steps: list[Step]) -> Iterator[Step]:
    """A control unit that was replaced counts from another zero than the dashboard. That shows as
    an odometer running backwards between the owner's figure and the car's. The owner's holds."""
    shift_m = driven_m = 0.0  # the latter since the last figure
    last: Step | None = None  # with a figure
    for step in steps:
        driven_m += step.distance_m or 0
        if (figure_m := _figure_m(step)) is None:
            yield step
            continue
        if last and bool(last.reading) != bool(step.reading):
            last_m = _figure_m(last) or 0.0
            if step.reading and figure_m < last_m - _WHOLE_UNIT_M:
                shift_m += figure_m - (last_m + driven_m)
            elif last.reading and figure_m + shift_m < last_m - _WHOLE_UNIT_M:
                shift_m = last_m + driven_m - figure_m
        last, driven_m = step if step.reading else step._replace(car_m=figure_m + shift_m), 0.0
        yield last


def _kind_of_difference(difference_m: float, driven_m: float) -> str:
    """Why a reading differs from the count, `driven_m` after the reading before it."""
    if difference_m > _USUAL_DIFFERENCE * driven_m + _WHOLE_UNIT_M:
        return "box off"
    return "correction" if difference_m else "reading"
