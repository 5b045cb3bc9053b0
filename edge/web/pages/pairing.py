"""On a box: pairing it with a home, and how the link is doing."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.core.errors import EdgeError
from edge.send.home import client
from edge.send.outbox import last_outcome
from edge.send.receipts import is_service_running
from edge.web import roles
from edge.web.pages import context

pages = Blueprint("pairing", __name__, url_prefix="/settings/home")


@pages.get("")
def index(problem: str | None = None) -> str:
    config, pairing = context.config(), None
    try:
        pairing = client.own_pairing(config.storage.database)
    except EdgeError as error:  # the form must still show, since pairing again mends it
        problem = problem or str(error)
    return render_template(
        "settings_home.html",
        problem=problem,
        home=pairing and pairing.address,
        failure=pairing and last_outcome(config, pairing.name),
        is_sending=is_service_running(config.storage.database),
    )


@pages.post("")
@roles.changes_settings
def pair() -> ResponseReturnValue:
    try:
        pairing = client.pair(context.config().storage.database, request.form["code"])
    except EdgeError as error:
        return index(str(error)), 400
    context.note_change(f"The box was paired with {pairing.address}")
    return redirect(url_for(".index", saved=1), 303)


@pages.post("/unpair")
@roles.changes_settings
def unpair() -> ResponseReturnValue:
    client.unpair(context.config().storage.database)
    context.note_change("The box stopped reporting to its home")
    return redirect(url_for(".index", saved=1), 303)
