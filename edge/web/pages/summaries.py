"""The pages that sum trips up: the trends and the weekly report."""

from datetime import date, timedelta
from typing import Any

from flask import Blueprint, render_template, request

from edge.core import wording
from edge.core.local_time import EARLIEST_UTC_S, WEEK, local, midnight_utc_s, monday_of
from edge.judging.drivers.usual_propensity import UsualPropensity, usual_propensity
from edge.logbook.places import Places
from edge.store import listing, queries, totals
from edge.store.database import Database, Row
from edge.store.queries import TripFilter
from edge.web.coaching import PartAdvice, coach, worst_moment_s
from edge.web.pages import context
from edge.web.week_change import LEAST_DRIVEN_M, TwoWeeks

pages = Blueprint("summaries", __name__)
_WEEK_CHOICES = (12, 26, 52)
_TRIPS_TO_LOOK_AT = 10
_PLACE_WEEKS = 4  # one week seldom has enough trips to show a habit


@pages.get("/trends")
def trends() -> str:
    count = request.args.get("weeks", type=int)
    count = count if count in _WEEK_CHOICES else _WEEK_CHOICES[0]
    with context.read_database() as db:
        end = monday_of(context.day_argument("of") or _last_day(db)) + WEEK
        edges = [end - back * WEEK for back in range(count, -1, -1)]
        which = _between(edges[0], end)
        drivers = totals.by_driver(db, which, totals.TREND_SUMS)
        weeks = totals.by_period(db, which, _midnights(edges), per_driver=True)
        panels = [row | _trend(edges, weeks[row["key"]]) for row in drivers]
        if len(drivers) > 1:
            everyone = _trend(edges, totals.by_period(db, which, _midnights(edges))[None])
            whole = totals.overall(db, which, totals.TREND_SUMS)
            panels.insert(0, whole | everyone | {"is_everyone": True})
        return render_template(
            "trends.html",
            panels=panels,
            first_day=edges[0],
            last_day=end - timedelta(days=1),
            earlier=end - (count + 1) * WEEK,
            later=end + (count - 1) * WEEK,
            scale=_shared_scale(panels),
            filters=context.given("weeks", "driver", "vehicle"),
            undated=listing.undated(db, which),
            future=None if "of" in request.args else context.future_trips(db),
            week_choices={str(choice): wording.count(choice, "week") for choice in _WEEK_CHOICES},
            propensities=propensities_of(db, which),
            **context.filter_choices(db),
        )


@pages.get("/week")
def week() -> str:
    with context.read_database() as db:
        monday = monday_of(context.day_argument("of") or _last_day(db))
        days = [monday + timedelta(days=ahead) for ahead in range(8)]
        which, before = _between(monday, monday + WEEK), _between(monday - WEEK, monday)
        whole, whole_before = totals.overall(db, which), totals.overall(db, before)
        recent = listing.incidents(db, _between(monday - (_PLACE_WEEKS - 1) * WEEK, monday + WEEK))
        weeks = TwoWeeks(*(totals.by_driver_and_vehicle(db, each) for each in (which, before)))
        coaching = coach(whole, weeks, recent, which.since_utc_s or 0.0)
        return render_template(
            "week.html",
            coaching=coaching,
            worst_now=_at_its_worst(db, which, coaching.work_on, recent),
            worst_before=_at_its_worst(db, before, coaching.improved, recent),
            weeks=weeks,
            least_driven_m=LEAST_DRIVEN_M,
            named_places=Places(queries.all_places(db)),
            place_weeks=_PLACE_WEEKS,
            days=list(zip(days, totals.by_period(db, which, _midnights(days))[None], strict=False)),
            earlier=monday - WEEK,
            later=monday + WEEK,
            whole=whole,
            whole_before=whole_before,
            drivers=totals.by_driver(db, which),
            vehicles=totals.by_vehicle(db, which),
            propensities=propensities_of(db, which),
            filters=context.given("driver", "vehicle"),
            parked_impacts=len(queries.parked_impacts(db, which)),
            flagged=listing.size(db, which, "flagged")["trips"],
            undated=listing.undated(db, which),
            future=None if "of" in request.args else context.future_trips(db),
            notable=context.dated(
                listing.trips(db, which, "flagged", "gravest", _TRIPS_TO_LOOK_AT)
            ),
            **context.filter_choices(db),
        )


def _at_its_worst(
    db: Database, which: TripFilter, advice: PartAdvice | None, incidents: list[Row]
) -> Row | None:
    """The worst moment of the trip on which that part scored lowest, in the form of an incident.

    `into_trip_s` is None if only the trip's summary is here.
    """
    if advice is None:
        return None
    (trip,) = listing.trips(db, which, None, advice.part, limit=1)
    of_trip = [each for each in incidents if each["trip_id"] == trip["id"]]
    time_s = worst_moment_s(advice.part, of_trip, queries.seconds(db, trip["id"]))
    return {
        "trip_id": trip["id"],
        "trip_utc_s": trip["start_utc_s"],
        "into_trip_s": None if time_s is None else time_s - trip["start_s"],
        "vehicle": trip["vehicle"],
    }


def _between(first: date, end: date) -> TripFilter:
    """The request's driver and vehicle, from the start of one day to the start of another."""
    since, until = _midnights([first, end])
    return context.trip_filter()._replace(since_utc_s=since, until_utc_s=until)


def _trend(edges: list[date], weeks: list[Row | None]) -> dict[str, Any]:
    """`weeks` is for the table and `series` for the charts."""
    series: dict[str, list[Any]] = {
        figure: [
            None if not week or week[figure] is None else round(week[figure], 1) for week in weeks
        ]
        for figure in ("score", "event_per_100_km")
    }
    series["week"] = [f"{monday.day} {monday:%b}" for monday in edges[:-1]]
    return {
        "weeks": [(monday, week) for monday, week in zip(edges[:-1], weeks, strict=True) if week],
        "series": series,
    }


def _shared_scale(panels: list[Row]) -> dict[str, float]:
    """The ends of the charts' axes: drivers can be compared only on one scale."""

    def known(figure: str) -> list[float]:
        return [value for panel in panels for value in panel["series"][figure] if value is not None]

    return {
        "lowest_score": min(known("score"), default=100),
        "most_events": max(known("event_per_100_km"), default=0),
    }


def _midnights(days: list[date]) -> list[float]:
    return [midnight_utc_s(day, context.vehicle_zone()) for day in days]


def propensities_of(db: Database, which: TripFilter) -> dict[str, UsualPropensity]:
    distances = totals.distance_by_propensity(db, which)
    return {driver: usual_propensity(trips) for driver, trips in distances.items()}


def _last_day(db: Database) -> date:
    """The day of the newest trip that is not dated in the future."""
    utc_s = totals.newest_start_utc_s(db, TripFilter(EARLIEST_UTC_S, context.future_from_utc_s()))
    when = local(utc_s, context.vehicle_zone())
    return when.date() if when else date.today()
