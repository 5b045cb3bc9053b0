"""A home's own page: where each vehicle was last seen, its health, and pairing."""

import socket
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.core.errors import EdgeError
from edge.core.geo import distance_m
from edge.core.units import DAY_S
from edge.logbook.book import position_text
from edge.send.box_report import BoxReport, reports_at_home
from edge.store import links, queries
from edge.store.database import Database, Row
from edge.store.links import FleetBox
from edge.web.pages import context

pages = Blueprint("fleet", __name__, url_prefix="/fleet")
SILENT_AFTER_S = 3 * DAY_S  # a weekend in the yard is no cause for worry
_ONE_PIN_WITHIN_M = 100.0  # or the names of vans in one yard would cover each other


@pages.get("")
def index(code: str | None = None) -> str:
    now_utc_s = time.time()
    with context.read_database() as db:
        reports = reports_at_home(db)
        vehicles = [
            _vehicle(db, box, reports.get(box.box_id, BoxReport()), now_utc_s)
            for box in links.fleet(db)
        ]
    return render_template(
        "fleet.html",
        vehicles=vehicles,
        pins=_pins(vehicles),
        now_utc_s=now_utc_s,
        silent_after_s=SILENT_AFTER_S,
        address=request.form.get("address") or _likely_address(),
        code=code,
        code_lasts_s=links.OFFER_HOLDS_S,
    )


@pages.post("")
def offer() -> str:
    from edge.home import pairing

    return index(pairing.offer(context.config().storage.database, request.form["address"].strip()))


@pages.post("/<box_id>/revoke")
def revoke(box_id: str) -> ResponseReturnValue:
    with context.write_database() as db:
        links.revoke(db, box_id)
    context.note_change(f"Box {box_id} was revoked")
    return redirect(url_for(".index"), 303)


@pages.post("/trips/<int:trip_id>/samples")
def ask_for_samples(trip_id: int) -> ResponseReturnValue:
    with context.write_database() as db:
        links.ask_for_samples(db, trip_id)
    return redirect(url_for("trips.show", trip_id=trip_id, _anchor="download"), 303)


def _likely_address() -> str:
    """The name by which the browser came, unless only this computer knows it."""
    host = urlsplit(f"//{request.host}").hostname or "localhost"
    if host in ("localhost", "127.0.0.1", "::1"):
        host = f"{socket.gethostname().partition('.')[0]}.local"
    port = current_app.config["EDGE_LINK_PORT"]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _vehicle(db: Database, box: FleetBox, report: BoxReport, now_utc_s: float) -> Row:
    silence_s = now_utc_s - (box.seen_utc_s or now_utc_s)
    vehicle = box._asdict() | {"is_silent": box.is_paired and silence_s > SILENT_AFTER_S}
    if not (last := box.whereabouts):
        return vehicle | {"place": "No trip yet", "position": None}
    trip = queries.find_trip(db, last.trip_id)
    if last.state == "standing" and report.stands_as_after:
        with suppress(EdgeError):  # it has not come yet
            trip = queries.find_trip(db, report.stands_as_after)
    position = trip["end_lat_deg"], trip["end_lon_deg"]
    if None in position or trip["box_id"] != box.box_id:
        return vehicle | {"place": "Its place is hidden or unknown", "position": None}
    queries.name_ends(db, [trip])
    moving = "Under way at" if box.is_recording else "Last seen moving at"
    doing = moving if last.state == "moving" else "At"
    place = f"{doing} {trip['end_place'] or position_text(*position)}"
    return vehicle | {"place": place, "position": position}


def _pins(vehicles: list[Row]) -> list[dict[str, Any]]:
    names_at: dict[tuple[float, float], list[str]] = {}
    for vehicle in vehicles:
        if here := vehicle["position"]:
            near = (pin for pin in names_at if distance_m(*pin, *here) < _ONE_PIN_WITHIN_M)
            names_at.setdefault(next(near, here), []).append(
                context.vehicle_title(vehicle["vehicle"])
            )
    return [{"names": names, "position": position} for position, names in names_at.items()]
