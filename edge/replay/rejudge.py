"""Judging stored trips again, from their raw samples."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import tee
from math import inf, isnan
from pathlib import Path
from typing import NamedTuple, TypeVar

from edge.config.driving import DrivingSettings
from edge.core.errors import EdgeError
from edge.core.results import Alert, Event, ImpactTrace, Second, Trip, latest
from edge.judging.crashes.verdict import WATCHED_S
from edge.judging.drivers.recognition import Roster
from edge.judging.motion.gps import CREEP_MPS
from edge.judging.pipeline import Knowledge
from edge.judging.style.baseline import Baselines
from edge.judging.trips import carried
from edge.judging.trips.distance import Odometer, Sighting
from edge.judging.trips.tally import Tally
from edge.replay import judging
from edge.replay.workers import in_order
from edge.store import filing, logbook, queries, raw
from edge.store.database import Row, reading, writing
from edge.store.drivers import current, trip_amplitudes

_AHEAD_PER_WORKER = 4  # each judgement that waits to be stored holds all its seconds

_Timed = TypeVar("_Timed", Second, Event, Alert)


class Rejudged(NamedTuple):
    before: Row
    after: Row | None
    problem: str | None = None


class _Judgement(NamedTuple):
    trip: Trip
    seconds: list[Second]
    events: list[Event]
    alerts: list[Alert]
    new_impacts: list[ImpactTrace]  # the pieces of those that have no trace stored


def rejudge(
    database: Path, trip_ids: Sequence[int], settings: DrivingSettings, workers: int
) -> Iterator[Rejudged]:
    """Each trip changes whole or not at all. One that cannot be judged stays as it was."""
    with reading(database) as db:
        drivers = current(db)
    roster = Roster.from_profiles(drivers) if drivers else None
    work = functools.partial(_try_to_judge, database, settings, roster)
    jobs, same_jobs = tee(_jobs(database, trip_ids))
    with closing(in_order(work, jobs, workers, _AHEAD_PER_WORKER * workers)) as judgements:
        for judgement, (trip, _) in zip(judgements, same_jobs, strict=True):
            if isinstance(judgement, str):
                yield Rejudged(trip, None, judgement)
                continue
            with writing(database) as db:
                filing.replace_judgement(db, trip["id"], *judgement)
                after = queries.find_trip(db, trip["id"])
            yield Rejudged(trip, after)


def _jobs(database: Path, trip_ids: Sequence[int]) -> Iterator[tuple[Row, Baselines]]:
    """Each trip, with baselines from its vehicle's other trips as they are before any is changed.

    Rows are read a batch at a time, as a fleet's would not fit in a box's memory.
    """
    with reading(database) as db:
        amplitudes = {box_id: trip_amplitudes(db, box_id) for box_id in queries.vehicle_by_box(db)}
    for batch in queries.in_batches(trip_ids):
        with reading(database, with_private=True) as db:
            trips = list(queries.each_trip(db, batch))
        for trip in trips:
            by_id = amplitudes.get(trip["box_id"], {})
            others = (own for number, own in by_id.items() if number != trip["id"])
            yield trip, Baselines.learn(others, known_driver=trip["user_driver"])


def _try_to_judge(
    database: Path, settings: DrivingSettings, roster: Roster | None, job: tuple[Row, Baselines]
) -> _Judgement | str:
    try:
        return _judge(database, settings, roster, *job)
    except EdgeError as error:
        return str(error)


def _judge(
    database: Path,
    settings: DrivingSettings,
    roster: Roster | None,
    trip: Row,
    baselines: Baselines,
) -> _Judgement:
    if trip["journal_key"]:  # an imported copy of an open trip has none, and nothing adds to it
        raise EdgeError(f"trip {trip['id']} is still open")
    settings = dataclasses.replace(settings, time_zone=trip["zone"] or settings.time_zone)
    seconds, events, alerts, pieces = [], [], [], []
    with reading(database, with_private=True) as db:
        calibration, blocks = raw.trip_calibration(trip), raw.trip_blocks(db, trip)
        stint = logbook.stint_before(db, settings, trip["box_id"], trip["sort_utc_s"])
        road_map = judging.map_for(settings)
        known = Knowledge(calibration, road_map, roster, baselines, last_stint=stint)
        _, all_results = judging.start(blocks, known, trip["uuid"], settings)
        stored = queries.events(db, trip["id"])
        traced_s = [impact["time_s"] for impact in queries.impacts(db, trip["uuid"])]
        stored_seconds = queries.seconds(db, trip["id"])
        stored_alerts = queries.alerts(db, trip["id"])
        has_moved = False
        for results in all_results:
            seconds += results.seconds
            pieces += results.impacts
            for update in results.trips:
                events += update.events
                alerts += update.alerts
                has_moved = True
    if not has_moved:
        raise EdgeError(f"trip {trip['id']} is too short to be judged from its samples alone")
    # The stored trip sets the bounds, so that its labels still point at the same moments.
    seconds = [second for second in seconds if trip["start_s"] < second.time_s <= trip["end_s"]]
    # In a stop that the trip went on after, the box may have been off.
    stored_s = {second.time_s for second in stored_seconds}
    seconds = [second for second in seconds if second.time_s in stored_s or _is_sensed(second)]
    if trip["start_utc_s"] is not None:  # its samples may have no date, or one since corrected
        ahead_s = trip["start_utc_s"] - trip["start_s"]
        seconds = [second._replace(utc_s=second.time_s + ahead_s) for second in seconds]
    tally = Tally(
        trip["uuid"],
        trip["start_s"],
        settings,
        judging.models_for(settings),
        calibration,
        roster,
        baselines,
    )
    tally.note_map(road_map)
    tally.hours.waited_s = trip["waited_s"] or 0
    odometer = Odometer()
    if origin := raw.estimated_start(trip):
        tally.start_from(origin.lat_deg, origin.lon_deg)
        odometer.place = Sighting(origin.time_s, origin.lat_deg, origin.lon_deg)
    seconds = [odometer.add(second) for second in seconds]
    landed_s = _first_landing_s(trip, stored_seconds)
    seconds = _spliced(stored_seconds, landed_s, seconds)
    events = _spliced(stored, landed_s, events)
    alerts = _spliced(stored_alerts, landed_s, alerts)
    for second in seconds:
        tally.add_second(second)
    events = latest(_with_stored_impacts(events, stored, trip))
    for event in events:
        tally.add_event(event)
    new_s = {event.time_s for event in events if _is_untraced_impact(event, traced_s)}
    pieces = [piece for piece in pieces if piece.event.time_s in new_s]
    return _Judgement(tally.summary(trip["state"]), seconds, events, alerts, pieces)


def _first_landing_s(trip: Row, stored: list[Second]) -> float:
    """The end of a crossing that began the trip, if one did. Its samples start under way, so only
    the box saw how gently the ship left."""
    for span in carried.from_text(trip["carried"])[:1]:
        if all(second.speed_mps < CREEP_MPS for second in stored if second.time_s <= span.from_s):
            return span.to_s
    return -inf


def _spliced(stored: list[_Timed], until_s: float, fresh: list[_Timed]) -> list[_Timed]:
    return [i for i in stored if i.time_s <= until_s] + [i for i in fresh if i.time_s > until_s]


def _is_sensed(second: Second) -> bool:
    return not (isnan(second.vibration_mps2) and isnan(second.lat_deg))


def _is_untraced_impact(event: Event, traced_s: list[float]) -> bool:
    is_traced = any(-1 < time_s - event.time_s < event.duration_s + 1 for time_s in traced_s)
    return event.kind == "impact" and not is_traced


def _with_stored_impacts(events: list[Event], stored: list[Event], trip: Row) -> list[Event]:
    """A trip's samples stop soon after a crash, so the box saw more of it than can be seen now."""

    def is_same(one: Event, other: Event) -> bool:
        apart_s = abs(one.time_s - other.time_s)
        return one.kind == other.kind and apart_s < max(one.duration_s, other.duration_s) + 1

    kept = []
    for impact in (event for event in stored if event.kind == "impact"):
        is_lost = impact.time_s > trip["end_s"] - WATCHED_S and not any(
            is_same(impact, e) for e in events
        )
        if impact.severity or is_lost:  # one from before impacts were graded is judged anew
            kept.append(impact)
    return kept + [event for event in events if not any(is_same(event, k) for k in kept)]
