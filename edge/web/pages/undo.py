"""Removing something in one tap, with a way back.

The tap leads to a page of its own, so a second one cannot hit the next thing in the list. What was
removed is held in memory alone: an erased place must leave no trace, and a URL is a secret.
"""

import threading
from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

from flask import Blueprint, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.core.errors import EdgeError
from edge.store import logbook_edits
from edge.store.database import Row
from edge.web import roles
from edge.web.pages import context

pages = Blueprint("undo", __name__)

_KEPT_S = 3600
_SAME_TAP_S = 5
_one_at_a_time = threading.Lock()


class Removal(NamedTuple):
    words: str  # what has happened
    bring_back: Callable[[], object]


class _Held(NamedTuple):
    removal: Removal
    list_page: str
    since_s: float


def of_row(table: str, row: Row, words: str) -> Removal:
    def bring_back() -> None:
        with context.write_database() as db:
            logbook_edits.bring_back(db, table, row)

    return Removal(words, bring_back)


def remove(key: str, list_page: str, do: Callable[[], Removal]) -> ResponseReturnValue:
    """`key` names the thing. A double tap may send the form twice, and `do` then runs once."""
    with _one_at_a_time:
        held = _held().get(key)
        if not held or monotonic() - held.since_s > _SAME_TAP_S:
            _held()[key] = _Held(do(), list_page, monotonic())
    return redirect(url_for("undo.offer", key=key), 303)


@pages.get("/removed/<key>")
def offer(key: str, problem: EdgeError | None = None) -> str:
    roles.require_owner()
    with _one_at_a_time:
        held = _held().get(key)
    return render_template("removed.html", held=held, problem=problem)


@pages.post("/removed/<key>")
def bring_back(key: str) -> ResponseReturnValue:
    try:
        with _one_at_a_time:
            if held := _held().get(key):
                held.removal.bring_back()
                del _held()[key]
    except EdgeError as error:
        return offer(key, error), 400
    return redirect(held.list_page if held else request.path, 303)


def _held() -> dict[str, _Held]:
    held: dict[str, _Held] = current_app.extensions.setdefault("removed", {})
    for key in [key for key in held if monotonic() - held[key].since_s > _KEPT_S]:
        del held[key]
    return held
