"""Turns the logbook's line for each trip into a line for each journey."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from edge.logbook import TripRow
from edge.logbook.book import Entry, shown_note
from edge.logbook.journeys import Split, continues

_MOVING_HOURS = ("driving_s", "night_s")


class Cut(NamedTuple):
    """A split, with what the trip's seconds say of its stop."""

    split: Split
    arrived_s: float  # since the trip's start
    driven_share: float  # of the trip's distance, before it
    moving_share: float  # and of its time on the move
    place: str | None
    purpose: str | None  # of the journey that begins here
    stood_at: tuple[float, float] | None  # unless that is hidden, or the GPS was out


def by_journey(lines: Iterable[Entry]) -> Iterator[Entry]:
    """One vehicle's lines. A trip that is split has its `cuts`.

    Joined trips keep a line each if they have two drivers, or if the odometer counts something
    between them.
    """
    found: list[Entry] = []
    before = None
    for line in lines:
        yield from found[:-2]  # a join reaches back no further
        del found[:-2]
        if line.trip is None:
            found.append(line)
            continue
        parts = list(_parts(line, line.trip["cuts"])) if line.trip["splits"] else [line]
        if continues(line.trip, before):
            at = -2 if found[-1].kind == "carried" else -1
            if (first := found[at].trip) and first["driver"] == line.trip["driver"]:
                found[at:] = [_joined([*found[at:], parts.pop(0)])]
        found += parts
        before = line.trip
    yield from found


def _parts(line: Entry, cuts: Sequence[Cut]) -> Iterator[Entry]:
    """Each distance is a difference of rounded ones, so that they add up to the trip's."""
    trip = line.trip or {}
    rest, before, share_before = line, 0.0, 0.0
    for cut in cuts:
        so_far = round((line.distance or 0.0) * cut.driven_share, 2)
        odometer = None if line.odometer_start is None else round(line.odometer_start + so_far, 2)
        yield rest._replace(
            distance=round(so_far - before, 2),
            odometer_end=odometer,
            end=_later(line.start, cut.arrived_s),
            end_place=cut.place,
            trip={**(rest.trip or {}), **_hours(trip, share_before, cut.moving_share)},
        )
        own = {"purpose": cut.purpose, "split": cut.split}
        rest = line._replace(
            distance=round((line.distance or 0.0) - so_far, 2),
            odometer_start=odometer,
            start=_later(line.start, cut.split.after_s),
            start_place=cut.place,
            note=shown_note({**trip, **own}),
            trip={**trip, **own, **_hours(trip, cut.moving_share, 1.0)},
        )
        before, share_before = so_far, cut.moving_share
    yield rest


def _hours(trip: TripRow, from_share: float, to_share: float) -> TripRow:
    """All of the trip's standing counts to its first journey."""
    own = {name: trip[name] and trip[name] * (to_share - from_share) for name in _MOVING_HOURS}
    return own if from_share == 0 else own | {"standing_s": None}


def _later(start: datetime | None, by_s: float) -> datetime | None:
    if start is None:
        return None
    return (start.astimezone(UTC) + timedelta(seconds=by_s)).astimezone(start.tzinfo)


def _joined(lines: Sequence[Entry]) -> Entry:
    first, last = lines[0], lines[-1]
    marks = (mark for line in lines for mark in (line.edited or "").split("; ") if mark)
    trips = [line.trip for line in lines if line.trip]
    hours = {
        name: sum(trip[name] or 0 for trip in trips) for name in (*_MOVING_HOURS, "standing_s")
    }
    return first._replace(
        trip={**trips[0], **hours, "route_hidden": all(trip["route_hidden"] for trip in trips)},
        distance=round(sum(line.distance or 0.0 for line in lines), 2),
        odometer_end=last.odometer_end,
        end=last.end,
        end_place=last.end_place,
        note="; ".join(dict.fromkeys(line.note for line in lines if line.note)) or None,
        edited="; ".join(dict.fromkeys(marks)),
    )
