"""What there is to tell. Each kind has a function that finds it in the database, from a mark on."""

import time
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from typing import NamedTuple

from edge.box.lifts import Lift, saved_lift
from edge.core import wording
from edge.core.geo import distance_m
from edge.core.local_time import DAY, WEEK, WeeklyHours, midnight_utc_s, monday_of
from edge.core.results import FAR_OVER, Event
from edge.core.text import name_key
from edge.logbook.driver_names import marked_driver
from edge.logbook.places import Place
from edge.send.notify import crashes, reminders
from edge.send.notify.feed import Kind, Mark, Notice
from edge.send.scene import Scene
from edge.store import queries, sending, totals
from edge.store.database import Row
from edge.store.queries import TripFilter
from edge.store.sending import Key

FAULT_LASTS_S = 300.0
ALWAYS = (*crashes.ALWAYS, "reminder")  # setting a reminder is asking to be told
TOLD_AT_HOME = ("lesser_crash", "weekly")  # of the optional kinds
_VEHICLES_LISTED = 50  # ntfy and Telegram take about 4 kB
_BEFORE_ALL_S = -1e18
_AFTER_ALL_TRIPS = Mark(2**62)  # for what is of no trip, so that it stays among those told
_STANDING_MPS = 1.5
_LEFT_BEYOND_M = 50.0  # outside a place's radius, so that a wandering fix does not come and go
_ANOTHER_LEG_M = 500.0  # less is moving the vehicle, or a stop on the way out


# Trips


class _Moment(NamedTuple):
    time_s: float  # on the trip's clock
    title: str
    details: str = ""
    key: str | None = None  # by default its time


def _in_trips(moments_of: Callable[[Scene, Row], Iterable[_Moment]]) -> Kind:
    def find(scene: Scene, since: Mark) -> Iterator[Notice]:
        for trip in sending.trips_from(scene.db, scene.box_id, since.number):
            for moment in moments_of(scene, trip):
                if (notice := _notice(scene, trip, moment)).mark >= since:
                    yield notice

    return Kind(find, _end_of_trips)


def _notice(scene: Scene, trip: Row, moment: _Moment) -> Notice:
    time_s, title, details, key = moment
    driver = trip["driver"] and f"Driver: {marked_driver(trip)}"
    lines = filter(None, (f"Time: {scene.when(_utc_s(trip, time_s))}", driver, details))
    return Notice(Mark(trip["id"], time_s), key or f"{time_s:.0f}", title, "\n".join(lines))


def _end_of_trips(scene: Scene) -> Mark:
    if not (trip := sending.current_trip(scene.db, scene.box_id)):
        return Mark(0, _BEFORE_ALL_S)
    return Mark(trip["id"], _BEFORE_ALL_S if trip["journal_key"] else trip["end_s"] + 1e-3)


def _utc_s(trip: Row, time_s: float) -> float | None:
    utc_s: float | None = trip["start_utc_s"]
    return None if utc_s is None else utc_s + time_s - trip["start_s"]


def _visits(scene: Scene, trip: Row) -> Iterator[tuple[float, Place, bool]]:
    """When the vehicle arrived (True) or left. To arrive it must stop, not merely pass through."""
    measured = [point for point in scene.track(trip) if not point.estimated]
    points = [point for point in measured if point.lat_deg is not None]
    if not points:
        return
    ((here, _),) = queries.places_at_ends(scene.db, [trip])
    for point in points:
        assert point.lat_deg is not None and point.lon_deg is not None
        for place in list(here):
            away_m = distance_m(point.lat_deg, point.lon_deg, place.lat_deg, place.lon_deg)
            if away_m > place.radius_m + _LEFT_BEYOND_M:
                here.remove(place)
                yield point.time_s, place, False
        has_stopped = point is measured[-1] and trip["state"] in ("standing", "parked")
        if has_stopped or (point.speed_mps or 0) < _STANDING_MPS:
            for place in scene.places.around(point.lat_deg, point.lon_deg):
                if place not in here:
                    here.append(place)
                    yield point.time_s, place, True


def _at_places(words: str, *, arriving: bool) -> Kind:
    def moments(scene: Scene, trip: Row) -> Iterator[_Moment]:
        wanted = [name_key(name) for name in scene.settings.places]
        for time_s, place, has_arrived in _visits(scene, trip):
            if has_arrived == arriving and (not wanted or name_key(place.name) in wanted):
                yield _Moment(time_s, f"{words} {place.name}")

    return _in_trips(moments)


def _speeding(scene: Scene, trip: Row) -> Iterator[_Moment]:
    for event in queries.events(scene.live, trip["id"]):
        has_lasted = event.duration_s >= scene.settings.speeding_s
        if event.kind == "overspeed" and (has_lasted or event.severity == FAR_OVER):
            yield _Moment(event.time_s, "speeding", scene.reason(event.reason, event.reason_parts))


def _curfew(scene: Scene, trip: Row) -> Iterator[_Moment]:
    curfew = WeeklyHours.parse(scene.settings.curfew_days, scene.settings.curfew)
    for point in scene.track(trip)[::10]:
        if (moment := scene.local(_utc_s(trip, point.time_s))) and curfew.contains(moment):
            yield _Moment(point.time_s, "driving in the curfew", key="once")
            return


def _unplugged(scene: Scene, trip: Row) -> Iterator[_Moment]:
    if count := trip["power_lost_count"]:
        details = (
            "" if trip["state"] == "power_lost" else "That was earlier in the trip, which went on."
        )
        yield _Moment(trip["end_s"], "lost power while moving", details, key=str(count))


def _moved(scene: Scene, trip: Row) -> Iterator[_Moment]:
    if trip["moved_unrecorded"] and trip["start_jump_m"]:
        away = scene.distance(trip["start_jump_m"])
        details = f"It set off {away} from where it was parked: towed, or driven with the box off."
        yield _Moment(trip["start_s"], "moved while the box was off", details)


def _lifted(scene: Scene) -> Iterator[Notice]:
    lift, status = saved_lift(scene.database), scene.status
    if status and status.tilt_uptime_s is not None and status.tilt_deg:  # needs no working disk
        utc_s = scene.now_utc_s - (status.uptime_s - status.tilt_uptime_s)
        lift = Lift(status.tilt_uptime_s, status.tilt_deg, utc_s)
    if lift:
        details = f"It tilted by {lift.angle_deg:.0f}°: being towed, or the box was moved."
        key, when = f"{lift.uptime_s} {lift.angle_deg}", scene.when(lift.utc_s)
        yield Notice(_AFTER_ALL_TRIPS, key, "lifted while parked", f"Time: {when}\n{details}")


def _tows() -> Kind:
    moves = _in_trips(_moved)
    return moves._replace(find=lambda scene, since: [*moves.find(scene, since), *_lifted(scene)])


def _trip_ends(destination: str) -> Kind:
    """Its receipt for a trip is the distance that was told."""

    def find(scene: Scene, since: Mark) -> Iterator[Notice]:
        for trip in sending.trips_from(scene.db, scene.box_id, since.number):
            key, so_far_m = Key(f"{destination} trip_end", trip["uuid"]), trip["distance_m"] or 0.0
            told_m = scene.receipt(key, float)
            is_new = told_m is None or so_far_m - told_m > _ANOTHER_LEG_M
            if is_new and Mark(trip["id"], trip["end_s"]) >= since and _seems_over(scene, trip):
                title = "trip ended" if told_m is None else "trip went on, and ended"
                moment = _Moment(trip["end_s"], title, _summary(scene, trip))
                yield _notice(scene, trip, moment)._replace(receipts={key: so_far_m})

    return Kind(find, _end_of_trips, at_once=True)


def _seems_over(scene: Scene, trip: Row) -> bool:
    """The power goes long before a parked trip closes, and a red light looks much the same.

    So a stop counts at once only where the vehicle is known to park.
    """
    if trip["state"] != "standing":
        return bool(trip["state"] != "moving")
    if not scene.status:  # the daemon has stopped
        return True
    end = trip["end_lat_deg"], trip["end_lon_deg"]
    if None in end or (trip["distance_m"] or 0) < _ANOTHER_LEG_M:
        return False
    return bool(scene.places.at(*end) or scene.trip_that_parked_here(trip))


def _summary(scene: Scene, trip: Row) -> str:
    queries.name_ends(scene.db, [trip])
    worst = max(queries.events(scene.db, trip["id"]), key=_badness, default=None)
    lines = [
        f"From: {_place(trip, 'start')}",
        f"To: {_place(trip, 'end')}",
        f"Distance: {_distance(scene, trip)} in {wording.duration(trip['duration_s'])}",
        f"Score: {_score(trip)}",
        f"Worst moment: {scene.reason(worst.reason, worst.reason_parts) if worst else 'none'}",
    ]
    return "\n".join(lines)


def _distance(scene: Scene, row: Row) -> str:
    return "unknown" if row["distance_m"] is None else scene.distance(row["distance_m"])


def _score(row: Row) -> str:
    return "unknown" if row["score"] is None else str(round(row["score"]))


def _place(trip: Row, end: str) -> str:
    is_hidden = trip["route_hidden"] or trip[f"{end}_hidden"]
    return trip[f"{end}_place"] or ("hidden" if is_hidden else "not named")


def _badness(event: Event) -> tuple[bool, bool, float, float]:
    """An impact, then whatever was graded, then the hardest, then the longest speeding."""
    peak_g = 0.0 if event.kind == "overspeed" else event.peak_g
    return event.kind == "impact", bool(event.severity), peak_g, event.duration_s


# The box itself, and the calendar


class _Faults:
    """A part that stays failed is told once a day."""

    def __init__(self) -> None:
        self._since_s: dict[str, float] = {}

    def find(self, scene: Scene, _: Mark) -> Iterator[Notice]:
        faults = scene.status.faults if scene.status else {"daemon": "it is not running"}
        now_s = time.monotonic()
        self._since_s = {part: self._since_s.get(part, now_s) for part in faults}
        for part, since_s in self._since_s.items():
            if now_s - since_s >= FAULT_LASTS_S:
                yield Notice(_today(scene), part, f"the {part} has failed", faults[part])


def _vehicle_faults() -> Kind:
    """Each is told once. The mark never moves, so the feed remembers all that it has told."""
    mark = Mark(0)

    def find(scene: Scene, _: Mark = mark) -> Iterator[Notice]:
        for fault in scene.vehicle_faults:
            yield Notice(mark, fault.key, fault.title, fault.advice)

    return Kind(find, lambda _: mark, inherited=find)


def _today(scene: Scene) -> Mark:
    moment = scene.local(scene.now_utc_s)
    return Mark(moment.toordinal() if moment else 1)


def _this_monday(scene: Scene) -> Mark:
    return Mark(monday_of(date.fromordinal(_today(scene).number)).toordinal())


def _weekly(scene: Scene, since: Mark) -> Iterator[Notice]:
    if (mark := _this_monday(scene)) <= since or not scene.knows_the_time:
        return
    monday = date.fromordinal(mark.number)
    since_s, until_s = (midnight_utc_s(day, scene.zone) for day in (monday - WEEK, monday))
    which = TripFilter(since_s, until_s, vehicle=None if scene.fleet else scene.box_id)
    week = totals.overall(scene.db, which)
    lines = [f"Trips: {week['trips']}"]
    if week["trips"]:
        lines += [
            f"Distance: {_distance(scene, week)} in {week['duration_s'] / 3600:.1f} h",
            f"Score: {_score(week)}",
            f"Events: {week['events']}, of which impacts: {week['impacts']}",
        ]
    if scene.fleet:
        for row in totals.by_vehicle(scene.db, which)[:_VEHICLES_LISTED]:
            lines.append(f"{row['name']}: {_distance(scene, row)}, score {_score(row)}")
    title = f"the week of {monday - WEEK:%d %b} to {monday - DAY:%d %b}"
    yield Notice(mark, "", title, "\n".join(lines))


def kinds(destination: str) -> dict[str, Kind]:
    """The most urgent first. By the names in config/services.py, but for those `ALWAYS` on."""
    return {
        **crashes.kinds(destination),
        "trip_end": _trip_ends(destination),
        "arriving": _at_places("arrived at", arriving=True),
        "leaving": _at_places("left", arriving=False),
        "speeding": _in_trips(_speeding),
        "curfew": _in_trips(_curfew),
        "unplugged": _in_trips(_unplugged),
        "tow": _tows(),
        "fault": Kind(_Faults().find, _today, by_calendar=True),
        "vehicle": _vehicle_faults(),
        "reminder": reminders.kind(destination),
        "weekly": Kind(_weekly, _this_monday, by_calendar=True),
    }
