"""The dashboard: put together, and served by waitress."""

import logging
import os
import secrets
import signal
import socket
import sqlite3
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import waitress
from flask import Flask, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from edge.config import Config
from edge.config.changes import SettingsFollower
from edge.config.services import WebSettings, ip_address_of
from edge.core.errors import EdgeError
from edge.core.local_time import local
from edge.maps.file import map_path
from edge.store.damage import DamagedError, damage_text, is_corrupt
from edge.web import roles, templating
from edge.web.guards import guard
from edge.web.pages import (
    compare,
    fleet,
    fleet_settings,
    guide,
    impacts,
    journeys,
    live,
    logbook,
    logbook_setup,
    notifications,
    pairing,
    passwords,
    reminders,
    restore,
    road_map,
    settings,
    summaries,
    trips,
    undo,
    upkeep,
    uploads,
    wifi,
)
from edge.web.pages.context import (
    NoTripsYet,
    put_dates_in_order,
    referring_page,
    vehicle_title,
    vehicle_zone,
)
from edge.web.pages.login import require_sign_in
from edge.web.wording import sentence

MAX_FORM_BYTES = 100_000


def create_app(
    config: Config,
    file_table: Mapping[str, Any] | None = None,
    link_port: int | None = None,
    system_root: Path | None = None,
) -> Flask:
    """`file_table` is the settings file from which `config` was made.

    `link_port` is where boxes report, if this is a home's dashboard. `system_root` is given on a
    Pi that `edge setup` has installed, where the dashboard sets passwords and Wi-Fi too.
    """
    app = Flask(__name__)
    app.config.update(
        EDGE=SettingsFollower(config),
        EDGE_FILE=file_table or {},
        EDGE_LINK_PORT=link_port,
        EDGE_SYSTEM_ROOT=system_root,
        EDGE_RUN=secrets.token_hex(4),  # by which a page can tell that the dashboard has restarted
        MAX_CONTENT_LENGTH=MAX_FORM_BYTES,
    )
    templating.prepare(app.jinja_env, config.web, map_path(config))
    app.jinja_env.globals["is_home"] = link_port is not None
    app.jinja_env.globals["is_installed"] = system_root is not None
    app.jinja_env.filters["vehicle_title"] = vehicle_title
    guard(app, config.web, system_root)
    require_sign_in(app, config, may_be_unclaimed=system_root is not None)
    app.before_request(put_dates_in_order)
    for module in (
        *((live, settings, pairing) if link_port is None else (fleet, fleet_settings)),
        *((guide, passwords, restore, wifi) if system_root else ()),
        trips,
        impacts,
        summaries,
        compare,
        upkeep,
        road_map,
        notifications,
        logbook,
        logbook_setup,
        reminders,
        journeys,
        undo,
    ):
        app.register_blueprint(module.pages)

    @app.context_processor
    def page_values() -> dict[str, Any]:
        # The live view is fetched every second, shows no time, and needs no database.
        zone = None if request.endpoint == "live.now" else vehicle_zone()
        web = app.config["EDGE"].current().web
        return {"zone": zone, "local": local, "role": roles.current(), "settings": web}

    @app.errorhandler(NoTripsYet)
    def no_trips_yet(_: NoTripsYet) -> ResponseReturnValue:
        return render_template("no_trips.html", database=config.storage.database)

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> ResponseReturnValue:
        return _problem(error.name, error.description), error.code or 500

    @app.errorhandler(EdgeError)
    def cannot(error: EdgeError) -> ResponseReturnValue:
        return _problem("There is a problem", str(error)), 400

    @app.errorhandler(DamagedError)
    @app.errorhandler(sqlite3.DatabaseError)
    def database_failed(error: Exception) -> ResponseReturnValue:
        cause = sentence(damage_text(error)) if is_corrupt(error) else str(error)
        return _problem("The database cannot be used", cause), 503

    return app


def serve(
    config: Config,
    file_table: Mapping[str, Any],
    announce: Callable[[str], None],
    link_port: int | None = None,
    system_root: Path | None = None,
) -> None:
    """Serve until interrupted. `announce` is given the dashboard's address once it listens."""
    address = address_to_listen_on(config.web)
    app = create_app(config, file_table, link_port, system_root)
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        listener = socket.create_server((address, config.web.port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise EdgeError(f"cannot listen on {address} port {config.web.port}: {cause}") from None
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page's files always queue
    host = f"[{address}]" if family == socket.AF_INET6 else address
    announce(f"http://{host}:{listener.getsockname()[1]}/")
    waitress.serve(
        app, sockets=[listener], max_request_body_size=uploads.PIECE_BYTES + 1, ident="edge"
    )


def address_to_listen_on(settings: WebSettings) -> str:
    if not (address := ip_address_of(settings.host)):
        raise EdgeError(
            f"the host must be an address such as 127.0.0.1 or 0.0.0.0, not {settings.host!r}"
        )
    if not address.is_loopback and settings.password_file is None:
        raise EdgeError(
            f"listening on {address} would show your trips to the network: "
            "give a password with --password-file or web.password_file"
        )
    return str(address)


def _problem(title: str, cause: str | None) -> str:
    return render_template("problem.html", title=title, cause=cause, back=referring_page())
