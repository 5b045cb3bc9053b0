"""The pages that sum trips up: weekly trends, the comparison and the weekly report."""

import json
from datetime import date, timedelta
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.store import queries
from edge.store.database import Database, Row, select
from edge.store.edits import name_vehicle
from edge.store.queries import TRIPS, VEHICLE, TripFilter
from edge.web import totals
from edge.web.local_time import WEEK, local, midnight_utc_s, monday_of
from edge.web.pages import context

pages = Blueprint("summaries", __name__)
_WEEK_CHOICES = (12, 26, 52)
_TRIPS_TO_LOOK_AT = 10


@pages.get("/trends")
def trends() -> str:
    zone = context.reader_zone()
    count = request.args.get("weeks", type=int)
    count = count if count in _WEEK_CHOICES else _WEEK_CHOICES[0]
    with context.read_database() as db:
        end = monday_of(totals.last_day(db, zone) or date.today()) + WEEK
        edges = [end - back * WEEK for back in range(count, -1, -1)]
        which = _between(edges[0], end)
        drivers = totals.by_driver(db, which)
        weeks = totals.by_period(db, which, edges, zone, per_driver=True)
        panels = [row | _trend(edges, weeks[row["name"]]) for row in drivers]
        if len(drivers) > 1:
            everyone = _trend(edges, totals.by_period(db, which, edges, zone)[None])
            panels.insert(0, totals.overall(db, which) | everyone | {"is_everyone": True})
        return render_template(
            "trends.html",
            panels=panels,
            first_day=edges[0],
            last_day=end - timedelta(days=1),
            week_choices={str(choice): f"{choice} weeks" for choice in _WEEK_CHOICES},
            propensities=totals.propensities(db),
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
            propensities=totals.propensities(db),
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
    zone = context.reader_zone()
    with context.read_database() as db:
        monday = monday_of(context.day_argument("of") or totals.last_day(db, zone) or date.today())
        days = [monday + timedelta(days=ahead) for ahead in range(8)]
        which, before = _between(monday, monday + WEEK), _between(monday - WEEK, monday)
        return render_template(
            "week.html",
            days=list(zip(days[:-1], totals.by_period(db, which, days, zone)[None], strict=True)),
            earlier=monday - WEEK,
            later=monday + WEEK,
            whole=totals.overall(db, which),
            whole_before=totals.overall(db, before),
            drivers=totals.by_driver(db, which),
            drivers_before={row["name"]: row for row in totals.by_driver(db, before)},
            vehicles=totals.by_vehicle(db, which),
            vehicles_before={row["name"]: row for row in totals.by_vehicle(db, before)},
            propensities=totals.propensities(db),
            filters=context.given("driver", "vehicle"),
            parked_impacts=len(queries.parked_impacts(db, which)),
            notable=_trips_to_look_at(db, which),
            **context.filter_choices(db),
        )


def _between(first: date, end: date) -> TripFilter:
    """The request's driver and vehicle, from the start of one day to the start of another."""
    since, until = (midnight_utc_s(day, context.reader_zone()) for day in (first, end))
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


def _trips_to_look_at(db: Database, which: TripFilter) -> list[Row]:
    condition, values = totals.indexed_where(which)
    trips = select(
        db,
        f"SELECT trips.*, {VEHICLE} AS vehicle FROM {TRIPS} WHERE {condition}"
        " AND (impact_count OR unplugged OR alert_count)"
        " ORDER BY impact_count > 0 DESC, unplugged DESC, score NULLS LAST LIMIT ?",
        [*values, _TRIPS_TO_LOOK_AT],
    )
    return [trip | {"start": local(trip["start_utc_s"], context.reader_zone())} for trip in trips]
