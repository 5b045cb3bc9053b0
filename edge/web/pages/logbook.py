"""The logbook, and the taps that a driver makes: a trip's purpose, and who drives or drove."""

from datetime import date, timedelta
from typing import Any

from flask import Blueprint, Response, redirect, render_template, request
from flask.typing import ResponseReturnValue

from edge.core.errors import EdgeError
from edge.core.local_time import DAY, local
from edge.exports.logbook import hours_csv, logbook_csv, place_totals_csv, stops_csv
from edge.logbook.book import Totals
from edge.logbook.hours import Period, zone_of
from edge.logbook.stops import by_place
from edge.store import logbook, queries, shifts, stops
from edge.store.database import Database
from edge.web import roles
from edge.web.logbook_file import by_vehicle
from edge.web.pages import context
from edge.web.pages.trip_edits import save_trip_edits
from edge.web.wording import vehicle_titles

pages = Blueprint("logbook", __name__)


@pages.get("/logbook")
def index() -> str:
    settings, unit = context.config().driving, distance_unit()
    with context.read_database() as db:
        period = _period(db)
        totals = Totals()
        book = list(totals.counting(logbook.entries(db, settings, period, unit)))
        return render_template(
            "logbook.html",
            books=by_vehicle(book),
            totals=totals,
            days=logbook.hours_by_day(db, settings, period),
            unit=unit,
            csv_name="logbook",
            **_page_values(db, period),
        )


@pages.get("/logbook/stops")
def time_on_site() -> str:
    with context.read_database() as db:
        period = _period(db)
        found = list(stops.in_period(db, context.config().driving, period))
        values = _page_values(db, period)
    return render_template(
        "stops.html", stops=found, totals=by_place(found), csv_name="stops", **values
    )


@pages.get("/logbook/<any(logbook, hours, stops, places):name>.csv")
def download(name: str) -> Response:
    settings, unit = context.config().driving, distance_unit()
    with context.read_database() as db:
        period = _period(db)
        if name == "hours":
            content = hours_csv(logbook.hours_by_day(db, settings, period))
        elif name == "stops":
            content = stops_csv(stops.in_period(db, settings, period))
        elif name == "places":
            content = place_totals_csv(by_place(stops.in_period(db, settings, period)))
        else:
            content = logbook_csv(logbook.entries(db, settings, period, unit), unit)
    file = "-".join(map(str, filter(None, (name, period.first, period.last))))
    headers = {"Content-Disposition": f"attachment; filename={file}.csv"}
    return Response(content, mimetype="text/csv", headers=headers)


@pages.post("/trips/<int:trip_id>/logbook")
@roles.driver_may
def edit_trip(trip_id: int) -> ResponseReturnValue:
    save_trip_edits(trip_id)
    return redirect(context.referring_page(), 303)


@pages.post("/who-drives")
@roles.driver_may
def tap_driver() -> ResponseReturnValue:
    with context.write_database() as db:
        shifts.tap(db, request.form.get("driver", "").strip() or None)
    return redirect(context.referring_page(), 303)


@pages.app_template_global()
def who_drives() -> dict[str, Any] | None:
    """For who_drives.html. The live page must show even while the database cannot be read."""
    try:
        with context.read_database(with_journal=False) as db:
            return {"now": shifts.driving_now(db), "names": queries.driver_names(db)}
    except (context.NoTripsYet, EdgeError):
        return None


def distance_unit() -> str:
    return "mi" if context.reader_units() == "mph" else "km"


def typed_unit() -> str:
    """The form's own: the switch at the top may have moved since the page was made."""
    return "mi" if request.form.get("unit") == "mi" else "km"


def _page_values(db: Database, period: Period) -> dict[str, Any]:
    """For logbook_page.html."""
    days = {"from": period.first or "", "to": period.last or ""}
    return {
        "period": period,
        "titles": vehicle_titles(queries.boxes(db)),
        "future": None if request.args.keys() & days else context.future_trips(db),
        "earlier": _month_of(period.first - DAY) if period.first else None,
        "later": _month_of(period.last + DAY) if period.last else None,
        "filters": context.given("driver", "vehicle") | days,
        **context.filter_choices(db),
    }


def _period(db: Database) -> Period:
    """At first, the month of the newest trip not in the future. With both dates emptied, all."""
    first, last = context.day_argument("from"), context.day_argument("to")
    whose = context.given("driver", "vehicle")
    if not ("from" in request.args or last):
        past = queries.TripFilter(until_utc_s=context.future_from_utc_s())
        for trip in queries.list_trips(db, past, limit=1):
            if start := local(trip["sort_utc_s"], zone_of(trip, context.config().driving)):
                first, last = _month_of(start.date()).values()
    return Period(first, last, **whose)


def _month_of(day: date) -> dict[str, date]:
    first = day.replace(day=1)
    return {"from": first, "to": (first + timedelta(days=31)).replace(day=1) - DAY}
