"""Each impact's own page, and the list of those that belong to no trip."""

from flask import Blueprint, abort, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from edge.core.local_time import local
from edge.store import listing, queries
from edge.store.database import Database, Row
from edge.store.deletion import delete_impact
from edge.web.impact_view import ImpactView
from edge.web.pages.context import (
    one_deletion_at_a_time,
    read_database,
    write_database,
    zone_of,
)

pages = Blueprint("impacts", __name__)


@pages.get("/impacts")
def index() -> str:
    with read_database() as db:
        return render_template("impacts.html", impacts=_newest_first(db))


@pages.get("/impacts/<int:impact_id>")
def show(impact_id: int) -> str:
    with read_database() as db:
        if impact := listing.impact(db, impact_id):
            zone = zone_of(impact)
            return render_template("impact.html", view=ImpactView(db, impact, zone), zone=zone)
    abort(404, "There is no such impact. It may have been deleted.")


@pages.post("/impacts/<int:impact_id>/delete")
def delete(impact_id: int) -> ResponseReturnValue:
    with one_deletion_at_a_time, write_database() as db:
        if listing.impact(db, impact_id):  # a double tap asks twice
            delete_impact(db, impact_id)
    return redirect(url_for(".index"), 303)


def _newest_first(db: Database) -> list[Row]:
    parked = queries.parked_impacts(db)
    impacts = [row | {"when": local(row["utc_s"], zone_of(row))} for row in parked]
    return sorted(impacts, key=lambda row: (row["utc_s"] or 0, row["id"]), reverse=True)
