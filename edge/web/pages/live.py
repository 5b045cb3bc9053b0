"""The live view, from the status that the daemon leaves in memory, and who drives."""

import math

from flask import Blueprint, render_template

from edge.box.status import NotRunning, read_status
from edge.box.vehicle_faults import VehicleFault, vehicle_faults
from edge.web.pages.context import config

pages = Blueprint("live", __name__)
_G_METER_RIM_G = 0.6


@pages.get("/live")
def index() -> str:
    return _render("live.html")


@pages.get("/live/now")
def now() -> str:
    return _render("live_now.html")


@pages.get("/live/driver")
def driver() -> str:
    """Apart from the readings, which are fetched too often to open the database."""
    return render_template("who_drives.html")


@pages.app_template_global()
def faults_of_vehicle() -> list[VehicleFault]:
    return vehicle_faults(config())


def _render(template: str) -> str:
    try:
        status = read_status(config().storage.database)
    except NotRunning as absence:
        return render_template(template, absence=absence)
    if status.long_g is None or status.lat_g is None:
        return render_template(template, status=status)
    g = math.hypot(status.long_g, status.lat_g)
    rim_g = max(g, _G_METER_RIM_G)
    ball = {"right": -status.lat_g / rim_g, "down": -status.long_g / rim_g}  # parts of the radius
    return render_template(template, status=status, g=g, ball=ball)
