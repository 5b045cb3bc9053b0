"""The settings page: how driving is judged, what beeps, and the record of changes."""

from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.config import changes
from edge.config.driving import MUTABLE_KINDS, DrivingSettings
from edge.errors import EdgeError
from edge.hardware.beep_requests import request_pattern
from edge.hardware.patterns import PATTERNS, beats
from edge.local_time import local
from edge.web import roles
from edge.web.pages import context

pages = Blueprint("settings", __name__, url_prefix="/settings")
_LIMIT_WORDS = {
    "any_road": "Any road",
    "motorway": "Motorway",
    "secondary": "Secondary road",
    "urban": "In town",
    "margin": "Margin before a beep",
}
_WORDS = {
    "driving.vehicle": "Vehicle",
    "driving.sensitivity": "Sensitivity",
    "driving.default_driver": "Usual driver",
    **{
        f"driving.speed_limit.{name}_{unit}": f"{words}, {unit_words}"
        for name, words in _LIMIT_WORDS.items()
        for unit, unit_words in (("kmh", "km/h"), ("mph", "mph"))
    },
    "driving.muted": "Kinds that do not beep",
    "driving.quiet_hours": "Quiet hours",
}
_TEXTS = ("driving.default_driver",)  # these stay text even if they look like numbers


@pages.get("")
def index(problem: str | None = None) -> str:
    config = context.config()
    return render_template(
        "settings.html",
        values={key: changes.value_of(config, key) for key in changes.CHANGEABLE},
        words=_WORDS,
        limit_words=_LIMIT_WORDS,
        driving=config.driving,
        buzzer=config.buzzer,
        mutable_kinds=MUTABLE_KINDS,
        beats={name: beats(name) for name in PATTERNS},
        problem=problem,
    )


@pages.post("")
@roles.changes_settings
def save() -> ResponseReturnValue:
    config, fields = context.config(), context.changed_fields()
    values = _plain_values(fields) | _beep_values(fields, config.driving)
    try:
        changes.save(config, context.settings_file(), values, request.remote_addr or "")
    except EdgeError as error:
        return index(_in_the_pages_words(str(error))), 400
    return redirect(url_for(".index", saved=1), 303)


@pages.post("/beep")
def beep() -> ResponseReturnValue:
    try:
        request_pattern(context.config().storage.database, request.form["pattern"])
    except EdgeError as error:
        return {"problem": str(error)}, 409
    return {}


@pages.get("/changes")
def record() -> str:
    zone = context.reader_zone()
    recorded = reversed(changes.recorded_changes(context.config()))
    return render_template(
        "settings_changes.html",
        changes=[(local(change.utc_s, zone), change) for change in recorded],
        words=_WORDS,
    )


@pages.app_template_filter()
def typed(value: Any) -> Any:
    """A setting as one would type it: 50, not 50.0."""
    return f"{value:g}" if isinstance(value, float) else value


def _plain_values(fields: dict[str, str]) -> dict[str, Any]:
    """A field is named after its setting."""
    values: dict[str, Any] = {}
    for key in sorted(fields.keys() & _WORDS.keys() & set(changes.CHANGEABLE)):
        stem, _, unit = key.rpartition("_")
        if unit in ("kmh", "mph"):  # the lower of the two would hold, so the other one goes
            values = dict.fromkeys((f"{stem}_kmh", f"{stem}_mph")) | values
        values[key] = (fields[key] or None) if key in _TEXTS else _value(fields[key])
    return values


def _value(text: str) -> float | str | None:
    """As TOML would give it. What is no number stays text, for the settings to refuse."""
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return text or None
    return int(number) if number.is_integer() else number


def _beep_values(fields: dict[str, str], driving: DrivingSettings) -> dict[str, Any]:
    """These two settings are spread over several fields."""
    muted = set(driving.muted)
    for kind in MUTABLE_KINDS:
        if (beeps := fields.get(f"beeps:{kind}")) is not None:
            muted = muted - {kind} if beeps else muted | {kind}
    values: dict[str, Any] = {}
    if muted != set(driving.muted):
        values["driving.muted"] = [kind for kind in MUTABLE_KINDS if kind in muted]
    return values


def _in_the_pages_words(problem: str) -> str:
    name, _, rest = problem.partition(" ")
    for key, words in _WORDS.items():
        if key.endswith("." + name.removesuffix(":")):
            return f"{words} {rest}"
    return problem
