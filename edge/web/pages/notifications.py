"""Where notifications go, and what they tell of. A URL holds a secret, so no page shows one."""

from typing import NamedTuple

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.core.errors import EdgeError, blaming
from edge.core.text import checked_name
from edge.send.notify import notices, notifier, urls
from edge.send.outbox import last_outcome
from edge.send.receipts import is_service_running
from edge.web import roles
from edge.web.pages import context, settings_form, undo

pages = Blueprint("notifications", __name__, url_prefix="/settings/notifications")


class TrialMessage(NamedTuple):
    """How a test message fared."""

    has_passed: bool
    words: str


@pages.get("")
def index(refusal: EdgeError | None = None, trials: list[TrialMessage] | None = None) -> str:
    config = context.config()
    return render_template(
        "settings_notifications.html",
        destinations=[
            (urls.describe(url), name, last_outcome(config, notifier.name_of(url)))
            for url, name in urls.load_named(config).items()
        ],
        is_sending=is_service_running(config.storage.database),
        trials=trials,
        told_at_home=notices.TOLD_AT_HOME,
        **settings_form.page_values(config, ["notifications"], refusal),
    )


@pages.post("")
@roles.changes_settings
def save() -> ResponseReturnValue:
    """Every button saves the whole form, so that nothing typed is lost by pressing another."""
    try:
        save_form()
    except EdgeError as error:
        return index(error), 400
    if "test" in request.form:
        return index(trials=send_tests(request.form["test"]))
    if address := request.form.get("remove"):
        return undo.remove(address, url_for(".index"), lambda: _remove(address))
    return redirect(url_for(".index", saved=1), 303)


def save_form() -> None:
    config, added = context.config(), request.form.get("url", "").strip()
    before, changed = urls.load_named(config), context.changed_fields()
    after = {url: _name(f"name:{urls.describe(url)}", changed, before[url]) for url in before}
    if added:
        with blaming("url"):
            urls.service(added)  # refuses a bad one before anything is saved
        after[added] = _name("name", changed, "") or after.get(added, "")
    settings_form.save()
    _save_urls(after)


def _name(field: str, changed: dict[str, str], saved: str) -> str:
    name = changed.get(field, saved)
    with blaming(field):
        return checked_name(name) if name and name != saved else name


def _save_urls(after: dict[str, str]) -> None:
    before = urls.load_named(context.config())
    if after != before:
        urls.save(context.config(), list(after), after)
    for url in before.keys() ^ after.keys():
        verb = "now" if url in after else "no longer"
        context.note_change(f"Notifications {verb} go to {urls.describe(url)}")


def _remove(address: str) -> undo.Removal:
    before = urls.load_named(context.config())
    url = next((url for url in before if urls.describe(url) == address), None)
    if url is None:
        raise EdgeError(f"{address[:40]} was removed already")
    name = before.pop(url)
    _save_urls(before)
    return undo.Removal(
        f"Nothing is sent to {name or address} any more.",
        lambda: _save_urls({url: name} | urls.load_named(context.config())),
    )


def send_tests(address: str = "") -> list[TrialMessage]:
    """To the one that the page calls so, or to all."""
    named = urls.load_named(context.config())
    chosen = [url for url in named if address in ("", urls.describe(url))]
    none = TrialMessage(False, "There is nowhere to send it: add a URL first.")
    return [_trial(url, named[url]) for url in chosen] or [none]


def _trial(url: str, name: str) -> TrialMessage:
    try:
        notifier.send_test(context.config(), [url])
    except EdgeError as error:
        return TrialMessage(False, f"{name}: {error}." if name else f"{error}.")
    return TrialMessage(True, f"Sent a test to {name or urls.describe(url)}.")
