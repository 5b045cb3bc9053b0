"""Journeys: trips as the owner has joined and split them.

A trip stays as the box recorded it, and only what the owner said is stored with it. So an edit
loses nothing, can be undone, and merges like a note. Rules, privacy and the logbook's lines go by
the journeys that follow from it.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from edge.logbook import TripRow

LONGEST_CUT_S = 300  # for a box that lost power on the move to start again and find the sky


class Split(NamedTuple):
    """A stop at which a new journey begins."""

    after_s: float  # since the trip's start
    purpose: str | None = None  # of that journey, by hand


def splits_of(trip: TripRow) -> list[Split]:
    return [Split(*values) for values in json.loads(trip["splits"])] if trip["splits"] else []


def splits_text(splits: Iterable[Split]) -> str | None:
    in_order = sorted(splits, key=lambda split: split.after_s)
    return json.dumps(in_order) if in_order else None


def link_to(trip: TripRow) -> str:
    """For `joined_to`. It is a digest, as no more may stay of a trip that is deleted."""
    return hashlib.sha256(trip["uuid"].encode()).hexdigest()


def continues(trip: TripRow, before: TripRow | None) -> bool:
    return bool(trip["joined_to"] and before and trip["joined_to"] == link_to(before))


def follows_a_cut(trip: TripRow, before: TripRow | None) -> bool:
    """Whether they are one drive, parted only by a loss of power. Undated, they may be."""
    if before is None or before["state"] != "power_lost":
        return False
    cut_utc_s, start_utc_s = end_utc_s(before), trip["start_utc_s"]
    return cut_utc_s is None or start_utc_s is None or start_utc_s - cut_utc_s < LONGEST_CUT_S


def end_utc_s(trip: TripRow) -> float | None:
    start_utc_s: float | None = trip["start_utc_s"]
    if start_utc_s is None or None in (trip["start_s"], trip["end_s"]):
        return None
    return start_utc_s + float(trip["end_s"] - trip["start_s"])


def journeys_of(trips: Sequence[TripRow | None]) -> list[list[TripRow]]:
    """For each of one box's trips in order, the journeys that it is part of, each as if a trip.

    A trip that is split has `stops_deg`, a position for each split. None is a deleted trip.
    """
    journeys: list[list[TripRow]] = []  # each is a list of parts of trips
    numbers, before = [], None
    for trip in trips:
        parts = _parts(trip) if trip else []
        if trip and continues(trip, before):
            journeys[-1].append(parts[0])
            journeys += [[part] for part in parts[1:]]
        else:
            journeys += [[part] for part in parts]
        numbers.append(range(len(journeys) - len(parts), len(journeys)))
        before = trip or before  # one that was deleted, perhaps elsewhere, parts no journey
    whole = [_as_one(parts) for parts in journeys]
    return [[whole[number] for number in own] for own in numbers]


def _parts(trip: TripRow) -> list[TripRow]:
    if not trip["splits"]:
        return [trip]
    parts, by_its_box = [dict(trip)], iter(json.loads(trip["box_later_purposes"] or "[]"))
    for split, (lat_deg, lon_deg) in zip(splits_of(trip), trip["stops_deg"], strict=True):
        parts[-1] |= {"end_lat_deg": lat_deg, "end_lon_deg": lon_deg, "state": "parked"}
        start_utc_s = trip["start_utc_s"]
        begins = {
            "start_lat_deg": lat_deg,
            "start_lon_deg": lon_deg,
            "start_utc_s": None if start_utc_s is None else start_utc_s + split.after_s,
            "last_lat_deg": None,
            "last_lon_deg": None,
            "user_purpose": split.purpose or trip["user_purpose"],
            "box_purpose": next(by_its_box, None),
        }
        parts.append({**trip, **begins})
    return list(parts)


def _as_one(parts: list[TripRow]) -> TripRow:
    """Where the parts disagree, whatever hides more holds."""
    first, last = parts[0], parts[-1]
    if first is last:
        return first
    said = [part["user_purpose"] for part in parts if part["user_purpose"]]
    kept_hidden = sorted(part["still_hidden"] for part in parts if part["still_hidden"])
    return {
        **first,
        **{name: last[name] for name in ("end_lat_deg", "end_lon_deg", "state")},
        "user_purpose": "private" if "private" in said else next(iter(said), None),
        "still_hidden": next(iter(kept_hidden), None),  # "always" sorts before "by rules"
        "route_shown": all(part["route_shown"] for part in parts),
    }
