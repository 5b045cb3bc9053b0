"""Service reminders: their page, and the notice on other pages of those that are near."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.core.errors import EdgeError
from edge.logbook.reminders import LATER, Outlook
from edge.store import amendments, logbook_edits, reminder_edits, reminders
from edge.store.database import Database
from edge.web.pages import context, undo
from edge.web.pages.logbook import distance_unit, typed_unit

pages = Blueprint("reminders", __name__)


@pages.get("/logbook/reminders")
def index(problem: EdgeError | None = None) -> str:
    with context.read_database() as db:
        return render_template(
            "reminders.html",
            outlooks=_outlooks(db),
            unit=typed_unit() if problem else distance_unit(),
            problem=problem,
            **context.filter_choices(db),
        )


@pages.post("/logbook/reminders")
def edit() -> ResponseReturnValue:
    try:
        if key := request.form.get("done") or request.form.get("remove"):
            return undo.remove(key, url_for(".index"), lambda: _tick_off(key))
        with context.write_database() as db:
            _set(db)
    except EdgeError as error:
        return index(error), 400
    return redirect(url_for(".index", saved=1), 303)


@pages.app_template_global()
def reminders_near() -> list[tuple[Outlook, str]]:
    """For reminders_near.html. The live page must show even while the database cannot be read."""
    try:
        with context.read_database(with_journal=False) as db:
            near = [each for each in _outlooks(db) if each.state != LATER]
    except (context.NoTripsYet, EdgeError):
        return []
    return [(each, each.left_text(distance_unit())) for each in near]


def _tick_off(uuid: str) -> undo.Removal:
    """As done, or removed."""
    with context.write_database() as db:
        row = logbook_edits.find(db, "reminders", uuid, "reminder")
        if request.form.get("done"):
            reminder_edits.mark_done(db, context.config().driving, uuid, _now_utc_s(db))
            words = f"Marked {row['name']} as done today."
        else:
            reminder_edits.remove(db, uuid, _now_utc_s(db))
            words = f"Removed the reminder {row['name']}."
    return undo.of_row("reminders", row, words)


def _set(db: Database) -> None:
    form, settings, now_utc_s = request.form, context.config().driving, _now_utc_s(db)
    typed = (form.get(name, "").strip() for name in reminder_edits.Plan._fields[1:])
    plan, name = reminder_edits.Plan(typed_unit(), *typed), form.get("name", "")
    reminder_edits.set_reminder(db, settings, form.get("vehicle"), name, plan, now_utc_s)


def _outlooks(db: Database) -> list[Outlook]:
    return reminders.outlooks(db, context.config().driving, _now_utc_s(db))


def _now_utc_s(db: Database) -> float:
    """A phone knows the date, which a box that has stood for weeks does not."""
    return context.now_utc_s() if "edge_now" in request.cookies else amendments.now_utc_s(db)
