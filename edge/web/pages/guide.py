"""The guide that sets a new box up.

Its first steps are taken on the box's own Wi-Fi, perhaps in the phone's sign-in sheet, and the rest
on the home Wi-Fi in the phone's browser. The two share no cookies, so the box remembers the step.
"""

import secrets
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from flask import Blueprint, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.box.admin import protocol
from edge.box.hardware.beep_requests import request_pattern
from edge.box.install import network, owner
from edge.box.status import running_status
from edge.core.errors import EdgeError
from edge.core.files import Beside, write_state
from edge.core.identity import box_id
from edge.core.text import checked_name
from edge.send.notify import urls
from edge.send.receipts import is_service_running
from edge.store import queries, vehicles
from edge.store.database import writing
from edge.store.edits import name_vehicle
from edge.web import countries, roles
from edge.web.pages import context, login, notifications, passwords, settings_form, wifi

pages = Blueprint("guide", __name__, url_prefix="/setup")
STEPS = (
    "guide.claim",
    "guide.vehicle",
    "wifi.in_guide",
    "guide.road_map",
    "guide.message",
    "guide.phone",
    "guide.check",
)
NTFY_SERVER = "ntfys://ntfy.sh"
_HOME_NAME = "edge-home"


class GuideProgress(msgspec.Struct):
    step: str | None = "guide.vehicle"  # None for one who comes back to a finished guide
    # Whoever knows it can read along. It is kept, since the page may reload while the owner
    # subscribes to it in another app.
    topic: str = msgspec.field(default_factory=lambda: f"edge-{secrets.token_hex(12)}")


@pages.before_app_request
def _keep_the_place() -> ResponseReturnValue | None:
    if request.method != "GET" or roles.current() != roles.OWNER:
        return None
    if request.path == "/":  # or a box that has just joined a network takes its owner to be lost
        with suppress(EdgeError):
            context.ask_admin(protocol.GetState())
    if not (progress := _progress()) or progress.step is None:
        return None
    if request.path == "/":
        return redirect(url_for(progress.step), 303)
    if request.endpoint in STEPS[1:] and request.endpoint != progress.step:
        _keep(GuideProgress(request.endpoint, progress.topic))
    return None


@pages.app_context_processor
def _page_values() -> dict[str, Any]:
    return {"layout": "guide_page.html" if context.is_guide() else "settings_page.html"}


@pages.before_request
def _for_the_owner() -> None:
    if request.endpoint != "guide.claim":
        roles.require_owner()


@pages.route("/password", methods=["GET", "POST"])
@roles.anybody_may
def claim() -> ResponseReturnValue:
    if login.passwords().sessions():
        return redirect("/", 303)
    state = context.ask_admin(protocol.GetState())
    needs_card = not state.was_reset and _may_hold_trips()
    if needs_card or not state.is_open:
        closed = {"needs_card": needs_card or state.was_reset, "open_for_min": owner.OPEN_FOR_MIN}
        return render_template("guide_closed.html", **closed), 403
    if request.method != "POST":
        return render_template("guide_password.html", state=state)
    try:
        context.ask_admin(protocol.Claim(passwords.typed_twice()))
    except EdgeError as error:
        return render_template("guide_password.html", state=state, problem=error), 400
    # The guide sets the zone. A box that has been through it needs only to be sent back home.
    was_set_up = state.was_reset and context.config().driving.time_zone
    if not was_set_up:
        _keep(GuideProgress())
    with suppress(EdgeError):  # a full card must not keep its owner out
        context.note_change(f"The password was {'reset' if state.was_reset else 'set'}")
    next_page = url_for("wifi.index", saved=1) if was_set_up else url_for(".vehicle")
    return login.sign_in_alone(redirect(next_page, 303))


def _may_hold_trips() -> bool:
    """Those are shown only to somebody who can prove that they hold the card."""
    try:
        with context.read_database(with_journal=False) as db:
            return queries.count_trips(db) > 0
    except context.NoTripsYet:
        return False
    except (EdgeError, OSError, sqlite3.Error):
        return True


@pages.get("/vehicle")
def vehicle(refusal: EdgeError | None = None) -> ResponseReturnValue:
    if context.is_home():
        return redirect(url_for(".home"), 303)
    name = None
    with suppress(context.NoTripsYet), context.read_database(with_journal=False) as db:
        name = vehicles.name_of(db, box_id())
    return render_template("guide_vehicle.html", name=name, **_place_values(refusal))


@pages.post("/vehicle")
def save_vehicle() -> ResponseReturnValue:
    try:
        name = checked_name(request.form["name"])
        _save_place(network.name_from(name))
        with writing(context.config().storage.database, create=True) as db:
            name_vehicle(db, box_id(), name)
    except EdgeError as error:
        return current_app.make_response(vehicle(error)), 400
    return redirect(url_for("wifi.in_guide"), 303)


@pages.get("/home")
def home(refusal: EdgeError | None = None) -> str:
    return render_template("guide_home.html", **_place_values(refusal))


@pages.post("/home")
def change_role() -> ResponseReturnValue:
    is_home = "box" not in request.form
    try:
        if is_home:
            _save_place(_HOME_NAME)
        context.ask_admin(protocol.SetRole(is_home))
    except EdgeError as error:
        return home(error), 400
    after = url_for("wifi.in_guide" if is_home else ".vehicle")
    return render_template("guide_restarting.html", after=after)


def _place_values(refusal: EdgeError | None) -> dict[str, Any]:
    """What the box has been told stays. The rest is taken from the phone."""
    config, phone_zone = context.config(), context.reader_zone()
    zone = config.driving.time_zone or (str(phone_zone) if phone_zone else "")
    country = context.ask_admin(protocol.GetState()).country or countries.guess(
        zone, list(request.accept_languages.values())
    )
    is_in_mph = not config.driving.time_zone and country in countries.IN_MPH
    return {
        "fields": settings_form.form_fields(config),
        "offered": {
            "driving.time_zone": zone,
            "web.units": "mph" if is_in_mph else config.web.units,
            "country": country,
            **request.form,
        },
        "countries": countries.names(),
        **settings_form.page_values(config, [], refusal),
    }


def _save_place(name: str) -> None:
    settings_form.save()
    if "country" in request.form:
        context.ask_admin(protocol.SetCountry(request.form["country"]))
    # On another network, the owner found the box by the name that it has, and must not lose it.
    if name and _is_on_hotspot():
        context.ask_admin(protocol.SetName(name))
        context.ask_admin(protocol.SetHotspot(name))


@pages.get("/map")
def road_map() -> str:
    return render_template("guide_map.html")


@pages.get("/message")
def message(
    problem: EdgeError | None = None, trials: list[notifications.TrialMessage] | None = None
) -> str:
    topic = request.form.get("topic") or _topic()
    return render_template(
        "guide_message.html",
        topic=topic,
        url=f"{NTFY_SERVER}/{topic}",
        saved_urls=urls.load(context.config()),
        problem=problem,
        trials=trials,
    )


@pages.post("/message")
def save_message() -> ResponseReturnValue:
    try:
        notifications.save_form()
    except EdgeError as error:
        return message(error), 400
    return message(trials=notifications.send_tests())


@pages.get("/phone")
def phone(problem: EdgeError | None = None) -> str:
    state = context.ask_admin(protocol.GetWifi())
    return render_template("guide_phone.html", state=state, problem=problem)


@pages.post("/phone")
def save_phone() -> ResponseReturnValue:
    """It is tried at once: a slip would otherwise show only as silence after a crash."""
    try:
        ssid = wifi.add_from_form()
        if not _is_on_hotspot():  # which the trial would take from under the owner
            context.ask_admin(protocol.TryWifi(ssid))
    except EdgeError as error:
        return phone(error), 400
    return redirect(url_for(".check"), 303)


def _is_on_hotspot() -> bool:
    return request.host.partition(":")[0] == network.HOTSPOT_ADDRESS


@pages.get("/check/now", endpoint="check_now")
@pages.get("/check")
def check(problem: EdgeError | None = None) -> str:
    config, state = context.config(), context.ask_admin(protocol.GetState())
    return render_template(
        "guide_check_now.html" if request.endpoint == "guide.check_now" else "guide_check.html",
        status=running_status(config.storage.database),
        is_told=bool(urls.load(config)),
        is_sending=is_service_running(config.storage.database),
        trial=state.trial,
        hotspot=state.hotspot,
        hotspot_address=wifi.address_of(network.HOTSPOT_ADDRESS),
        problem=problem,
    )


@pages.post("/check")
def sound() -> ResponseReturnValue:
    try:
        request_pattern(context.config().storage.database, "ready")
    except EdgeError as error:
        return check(error), 409
    return redirect(url_for(".check"), 303)


@pages.post("/finish")
def finish() -> ResponseReturnValue:
    _progress_file().unlink(missing_ok=True)
    return redirect(url_for("fleet.index" if context.is_home() else "live.index"), 303)


@pages.get("/run")
def run() -> str:
    token: str = current_app.config["EDGE_RUN"]
    return token


def _progress_file() -> Path:
    return Beside.GUIDE.of(context.config().storage.database)


def _progress() -> GuideProgress | None:
    try:
        progress = msgspec.json.decode(_progress_file().read_bytes(), type=GuideProgress)
    except (OSError, msgspec.DecodeError):
        return None
    return progress if progress.step in (None, *STEPS[1:]) else None


def _topic() -> str:
    if not (progress := _progress()):
        _keep(progress := GuideProgress(step=None))
    return progress.topic


def _keep(progress: GuideProgress) -> None:
    with suppress(EdgeError, OSError):  # the guide works without it
        write_state(_progress_file(), msgspec.json.encode(progress))
