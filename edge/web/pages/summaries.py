"""The pages that sum trips up: weekly trends, the comparison and the weekly report."""

import json
from datetime import date, timedelta
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.behaviour.usual_propensity import UsualPropensity, usual_propensity
from edge.store import listing, queries, totals
from edge.store.database import Database, Row
from edge.store.edits import name_vehicle
from edge.store.queries import ALL_TRIPS, TripFilter
from edge.web.local_time import EARLIEST_UTC_S, LATEST_UTC_S, WEEK, local, midnight_utc_s, monday_of
from edge.web.pages import context

pages = Blueprint("summaries", __name__)
_WEEK_CHOICES = (12, 26, 52)
_TRIPS_TO_LOOK_AT = 10


@pages.get("/trends")
def trends() -> str:
    count = request.args.get("weeks", type=int)
    count = count if count in _WEEK_CHOICES else _WEEK_CHOICES[0]
    with context.read_database() as db:
        end = monday_of(_last_day(db)) + WEEK
        edges = [end - back * WEEK for back in range(count, -1, -1)]
        which = _between(edges[0], end)
        drivers = totals.by_driver(db, which)
        weeks = totals.by_period(db, which, _midnights(edges), per_driver=True)
        panels = [row | _trend(edges, weeks[row["name"]]) for row in drivers]
        if len(drivers) > 1:
            everyone = _trend(edges, totals.by_period(db, which, _midnights(edges))[None])
            panels.insert(0, totals.overall(db, which) | everyone | {"is_everyone": True})
        return render_template(
            "trends.html",
            panels=panels,
            first_day=edges[0],
            last_day=end - timedelta(days=1),
            week_choices={str(choice): f"{choice} weeks" for choice in _WEEK_CHOICES},
            propensities=_propensities(db),
            **context.filter_choices(db),
        )


@pages.get("/compare")
def compare() -> str:
    which = context.trip_filter()
    with context.read_database() as db:
        boxes = queries.boxes(db)
        return render_template(
            "compare.html",
            drivers=totals.by_driver(db, which),
            vehicles=totals.by_vehicle(db, which),
            propensities=_propensities(db),
            filters=context.given("from", "to", "driver", "vehicle"),
            boxes=boxes,
            reports=[_health_report(box) for box in boxes if box["health"]],
            **context.filter_choices(db),
        )


@pages.post("/vehicles")
def rename_vehicle() -> ResponseReturnValue:
    with context.write_database() as db:
        if request.form["box"] in [box["id"] for box in queries.boxes(db)]:
            name_vehicle(db, request.form["box"], request.form["name"].strip() or None)
    return redirect(url_for(".compare"), 303)


@pages.get("/week")
def week() -> str:
    with context.read_database() as db:
        monday = monday_of(context.day_argument("of") or _last_day(db))
        days = [monday + timedelta(days=ahead) for ahead in range(8)]
        which, before = _between(monday, monday + WEEK), _between(monday - WEEK, monday)
        return render_template(
            "week.html",
            days=list(zip(days, totals.by_period(db, which, _midnights(days))[None], strict=False)),
            earlier=monday - WEEK,
            later=monday + WEEK,
            whole=totals.overall(db, which),
            whole_before=totals.overall(db, before),
            drivers=totals.by_driver(db, which),
            drivers_before={row["name"]: row for row in totals.by_driver(db, before)},
            vehicles=totals.by_vehicle(db, which),
            vehicles_before={row["name"]: row for row in totals.by_vehicle(db, before)},
            propensities=_propensities(db),
            filters=context.given("driver", "vehicle"),
            parked_impacts=len(queries.parked_impacts(db, which)),
            notable=context.dated(
                listing.trips(db, which, "flagged", "gravest", _TRIPS_TO_LOOK_AT)
            ),
            **context.filter_choices(db),
        )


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


def _health_report(box: Row) -> Row:
    seen = local(box["seen_utc_s"], context.reader_zone())
    return {**json.loads(box["health"]), "name": box["vehicle"] or box["id"], "seen": seen}


def _midnights(days: list[date]) -> list[float]:
    return [midnight_utc_s(day, context.reader_zone()) for day in days]


def _propensities(db: Database) -> dict[str, UsualPropensity]:
    distances = totals.distance_by_propensity(db, ALL_TRIPS)
    return {driver: usual_propensity(trips) for driver, trips in distances.items()}


def _last_day(db: Database) -> date:
    """The newest trip's day. It stands in for today, which an offline box does not know."""
    utc_s = totals.newest_start_utc_s(db, TripFilter(EARLIEST_UTC_S, LATEST_UTC_S))
    when = local(utc_s, context.reader_zone())
    return when.date() if when else date.today()
