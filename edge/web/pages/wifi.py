"""The networks that an installed Pi joins, and its own. This is also a step of the set-up guide."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.box.admin import protocol
from edge.box.install import owner
from edge.box.install.network import HOTSPOT_ADDRESS
from edge.core.errors import EdgeError
from edge.web import countries, roles
from edge.web.pages import context

pages = Blueprint("wifi", __name__)


@pages.get("/setup/wifi", endpoint="in_guide")
@pages.get("/settings/wifi")
def index(problem: EdgeError | None = None) -> str:
    roles.require_owner()
    return render_template(
        "guide_wifi.html" if context.is_guide() else "settings_wifi.html",
        state=context.ask_admin(protocol.GetWifi()),
        countries=countries.names(),
        address=address_of(f"{owner.name(context.system_root())}.local"),
        hotspot_address=address_of(HOTSPOT_ADDRESS),
        problem=problem,
    )


@pages.post("/setup/wifi", endpoint="add_in_guide")
@pages.post("/settings/wifi")
@roles.changes_settings
def add() -> ResponseReturnValue:
    try:
        ssid = add_from_form()
    except EdgeError as error:
        return index(error), 400
    if context.is_guide():
        return redirect(url_for(".join_in_guide", ssid=ssid), 303)
    return redirect(url_for(".index", saved=1), 303)


def add_from_form() -> str:
    """Return the network's name."""
    ssid = request.form.get("typed_ssid") or request.form.get("ssid", "")
    is_hidden = bool(request.form.get("is_hidden"))
    context.ask_admin(protocol.AddWifi(ssid, request.form["password"], is_hidden))
    context.note_change("A Wi-Fi network was added")  # the driver may read the record
    return ssid


@pages.route("/setup/wifi/join", endpoint="join_in_guide", methods=["GET", "POST"])
@pages.route("/settings/wifi/join", methods=["GET", "POST"])
@roles.changes_settings
def join() -> str:
    """A phone closes its sign-in sheet as the hotspot goes, so this says beforehand what to do."""
    roles.require_owner()
    ssid, state = request.values["ssid"], context.ask_admin(protocol.GetState())
    host, last = f"{owner.name(context.system_root())}.local", state.attempt
    if last and last.address and (last.ssid, last.outcome) == (ssid, "not reached"):
        host = last.address
    if request.method == "POST":
        context.ask_admin(protocol.JoinWifi(ssid))
    page = "" if context.is_guide() else url_for(".index")
    return render_template(
        "wifi_join.html",
        ssid=ssid,
        hotspot=state.hotspot,
        address=address_of(host) + page,
        hotspot_address=address_of(HOTSPOT_ADDRESS) + page,
    )


@pages.post("/settings/wifi/forget")
@roles.changes_settings
def forget() -> ResponseReturnValue:
    context.ask_admin(protocol.ForgetWifi(request.form["ssid"]))
    context.note_change("A Wi-Fi network was forgotten")
    return redirect(url_for(".index", saved=1), 303)


@pages.post("/settings/wifi/own")
@roles.changes_settings
def change_hotspot() -> ResponseReturnValue:
    form = request.form
    try:
        context.ask_admin(protocol.SetCountry(form["country"]))
        context.ask_admin(protocol.SetHotspot(form["hotspot"], form["password"] or None))
    except EdgeError as error:
        return index(error), 400
    context.note_change("The box's own Wi-Fi was changed")
    return redirect(url_for(".index", saved=1), 303)


def address_of(host: str) -> str:
    return f"http://{host}:{context.config().web.port}"
