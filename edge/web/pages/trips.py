"""The list of trips, and one trip: showing, downloading, changing and deleting it."""

import dataclasses
import itertools
import math
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from datetime import date
from importlib.util import find_spec

from flask import Blueprint, Response, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from edge.core.errors import EdgeError
from edge.exports import FORMATS, export_trips
from edge.maps.file import map_path
from edge.store import links, listing, logbook, queries
from edge.store.database import Database, Row
from edge.store.deletion import delete_trip
from edge.store.labels import LABEL_VALUES
from edge.store.raw import can_show_samples
from edge.web import roles
from edge.web.pages import context
from edge.web.pages.trip_edits import hides_note, save_trip_edits
from edge.web.report import render_report
from edge.web.trip_view import TripView

pages = Blueprint("trips", __name__)
TRIPS_A_PAGE = 50
_INSTALLED_FORMATS = {
    name: kind for name, kind in FORMATS.items() if name != "parquet" or find_spec("pyarrow")
}
_ONLY = {  # what the list can be narrowed to
    "beeps": "With beeps",
    "aggressive": "Aggressive",
    "inattentive": "Inattentive",
    "impacts": "With an impact",
    "unplugged": "Unplugged",
    "flagged": "To look at",
    "no-driver": "Without a driver",
    "undated": "Without a date",
}
_ORDERS = {
    "newest": "Newest first",
    "lowest": "Lowest score first",
    "highest": "Highest score first",
    "gravest": "Impacts and unplugging first",
}


@pages.get("/")
def index() -> str:
    which = context.trip_filter()
    only = request.args.get("only") if request.args.get("only") in _ONLY else None
    order = request.args["sort"] if request.args.get("sort") in _ORDERS else "newest"
    with context.read_database() as db:
        size = listing.size(db, which, only)
        last_page = max(math.ceil(size["trips"] / TRIPS_A_PAGE), 1)
        page = min(max(request.args.get("page", 1, int), 1), last_page)
        skipped = (page - 1) * TRIPS_A_PAGE
        trips = context.dated(listing.trips(db, which, only, order, TRIPS_A_PAGE, skipped))
        queries.name_ends(db, trips)
        under_way = context.trips_under_way(db)
        return render_template(
            "trips.html",
            days=_groups(trips, order),
            under_way=under_way,
            asks_who_drives=any(
                trip["id"] in under_way and trip["journal_key"] and not trip["user_driver"]
                for trip in trips
            ),
            order=order,
            order_choices=_ORDERS,
            undated=listing.undated(db, which, only),
            total=size["trips"],
            distance_m=size["distance_m"],
            page=page,
            last_page=last_page,
            filters=context.given("from", "to", "driver", "vehicle", "only"),
            only_choices=_ONLY,
            parked_impacts=len(queries.parked_impacts(db, which)),
            **context.filter_choices(db),
        )


@pages.get("/trips/", strict_slashes=False)
def above_a_trip() -> ResponseReturnValue:
    """Where one gets to by cutting a trip's number off its address."""
    return redirect(context.with_arguments(url_for(".index")))


@pages.get("/trips/<int:trip_id>")
def show(trip_id: int, problem: str | None = None) -> str:
    with context.read_database() as db:
        view = TripView(db, _trip(db, trip_id), context.vehicle_zone())
        return render_template(
            "trip.html",
            view=view,
            zone=context.zone_of(view.trip),
            hides_note=hides_note(view.trip),
            problem=problem,
            formats=_formats(db, view),
            samples_request=context.is_home() and links.samples_request(db, trip_id),
            driven_that_day_s=logbook.driven_that_day_s(db, context.config().driving, view.trip),
            label_values=LABEL_VALUES,
            driver_names=queries.driver_names(db),
        )


@pages.get("/trips/<int:trip_id>/report")
def report(trip_id: int) -> Response:
    with context.read_database() as db:
        uuid = _trip(db, trip_id)["uuid"]
        settings = dataclasses.replace(context.config().web, units=context.reader_units())
        html = render_report(
            db, [uuid], settings, context.vehicle_zone(), road_map=map_path(context.config())
        )
    return Response(
        html, headers={"Content-Disposition": f"attachment; filename=trip-{trip_id}.html"}
    )


@pages.get("/trips/<int:trip_id>/export/<format_name>")
def export(trip_id: int, format_name: str) -> Response:
    if format_name not in _INSTALLED_FORMATS:
        abort(404)
    kind = _INSTALLED_FORMATS[format_name]
    with ExitStack() as unless_sent, context.read_database() as db:
        # Written out first, so that a slow phone does not hold the database open.
        file = unless_sent.enter_context(tempfile.TemporaryFile())
        export_trips(db, [_trip(db, trip_id)], format_name, file)
        unless_sent.pop_all()
    file.seek(0)
    name = f"trip-{trip_id}{kind.suffix}"
    return send_file(file, kind.media_type, as_attachment=True, download_name=name)


@pages.post("/trips/<int:trip_id>")
@roles.driver_may
def edit(trip_id: int) -> ResponseReturnValue:
    try:
        save_trip_edits(trip_id)
    except EdgeError as error:
        return show(trip_id, problem=str(error)), 400
    return redirect(url_for(".show", trip_id=trip_id, saved=1), 303)


@pages.post("/trips/<int:trip_id>/delete")
def delete(trip_id: int) -> ResponseReturnValue:
    with context.one_deletion_at_a_time, context.write_database() as db:
        if listing.has_trip(db, trip_id):  # a double tap asks twice
            delete_trip(db, trip_id)
    # dashboard.js has added the list's filter to this request.
    return redirect(context.with_arguments(url_for(".index"), deleted=1), 303)


def _groups(trips: list[Row], order: str) -> Iterable[tuple[date | None, Iterable[Row]]]:
    """A group for each day if the trips are in order of time, and else one for all."""

    def day_of(trip: Row) -> date | None:
        return trip["start"].date() if trip["start"] and order == "newest" else None

    return itertools.groupby(trips, day_of)


def _trip(db: Database, trip_id: int) -> Row:
    try:
        return queries.find_trip(db, trip_id)
    except EdgeError:
        abort(404, "There is no such trip. It may have been deleted.")


def _formats(db: Database, view: TripView) -> list[str]:
    """The exports that this trip can give."""
    needs = {
        "csv": can_show_samples(db, view.trip) and not view.trip["route_hidden"],
        "parquet": view.series is not None,
    }
    return [name for name in _INSTALLED_FORMATS if needs.get(name, view.has("lat"))]
