"""The JSON of each message. Only the fields in its shape are sent, and only they are taken in.

A receiver keeps what it understands: a field or a list's item that fails its check is left out
and named, and the rest is stored. The first release's receiver instead refuses a whole trip for
one word that it does not know. So words added since then travel under `newer`, which it ignores.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import quote

import msgspec
from msgspec import Meta, Raw

from edge.errors import EdgeError
from edge.fields import Field, fields_of
from edge.names import checked_name, one_line
from edge.results import (
    ALERT_KINDS,
    EVENT_KINDS,
    PROPENSITIES,
    ROADS,
    SCORE_PARTS,
    STYLES,
    UNKNOWN,
    Alert,
    Event,
    Gap,
    Trip,
)
from edge.store import columns
from edge.store.purposes import PURPOSES

VERSION = 1

Json = dict[str, Any]
# The decoder of one value; or a dict of shapes, for an object; or a list of one, for an array.
Shape = msgspec.json.Decoder[Any] | dict[str, "Shape"] | list["Shape"]

_DIGITS = 6  # a tenth of a metre, in degrees
_YEAR_S = 366 * 86_400
_LONGEST_LINE = 1000
_NAMES = ("driver", "vehicle")
# Without these, a message or an item of a list means nothing.
_REQUIRED = {
    "trip": ("box_id", "uuid", "revision", "start_s", "duration_s"),
    "impact": ("box_id", "uuid", "revision", "time_s"),
    "health": ("box_id", "state", "parts"),
    "events": ("time_s", "kind"),
    "alerts": ("time_s", "kind"),
    "gaps": ("time_s", "device"),
    "parts": ("name", "state"),
}
_FIRST_EVENT_KINDS = ("harsh_brake", "harsh_acceleration", "harsh_corner", "swerve", "overspeed")
_FIRST_WORDS = {
    "events": (*_FIRST_EVENT_KINDS, "impact"),
    "alerts": (*_FIRST_EVENT_KINDS, "impact", "aggressive", "inattentive"),
    "style": ("normal", "aggressive", "inattentive"),
    "road": ("motorway", "secondary", "urban"),
    "propensity": ("aggressive", "normal", "conservative"),
    "driver_status": ("set", "recognised", "unrecognised", "indistinct", "default"),
}


class NewerVersionError(EdgeError):
    """The message may be sound, for a later release."""


class Topic(NamedTuple):
    box_id: str
    kind: str


class Decoded(NamedTuple):
    values: Json
    left_out: list[str]  # what was not understood, and why


def _number(lowest: float, highest: float, kind: type = float) -> Any:
    return Annotated[kind, Meta(ge=lowest, le=highest)]


def _matching(pattern: str) -> Any:
    return Annotated[str, Meta(pattern=rf"\A(?:{pattern})\Z")]


def _one_of(*words: str) -> Any:
    return Literal[words]


_LINE = _matching(rf"[^\x00-\x1f\x7f-\x9f]{{0,{_LONGEST_LINE}}}")
_UUID = _matching("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_UTC_S = _number(0, 1e10) | None
_SCORE = _number(0, 100) | None
_COUNT = _number(0, _YEAR_S, int)
_HEALTH = _one_of("ok", "waiting", "warning", "failed", "off", "stopped")
_ANY_OF_TYPE = {float: _number(-1e8, 1e8), int: _number(-(10**9), 10**9, int), str: _LINE}
# Where a field's name says more than its type.
_RULES = {
    "box_id": _matching("[A-Za-z0-9_-]{1,64}"),
    "uuid": _UUID,
    "trip_uuid": _UUID | None,
    "revision": _number(1, 10**9, int),
    **dict.fromkeys(("time_s", "start_s"), _number(-1e11, 1e11)),
    **dict.fromkeys(("utc_s", "start_utc_s"), _UTC_S),
    **dict.fromkeys(("lat_deg", "start_lat_deg", "end_lat_deg"), _number(-90, 90) | None),
    **dict.fromkeys(("lon_deg", "start_lon_deg", "end_lon_deg"), _number(-180, 180) | None),
    **dict.fromkeys(_NAMES, str | None),
    "duration_s": _number(0, _YEAR_S) | None,
    "distance_km": _number(0, 1e6) | None,
    "score": _SCORE,
    "state": _one_of("standing", "parked", "power_lost", "input_ended"),
    "style": _one_of(*STYLES, UNKNOWN),
    "road": _one_of(*ROADS, UNKNOWN),
    "propensity": _one_of(*PROPENSITIES, UNKNOWN),
    "driver_status": _one_of(*_FIRST_WORDS["driver_status"], UNKNOWN),
    "driver_confidence": _number(0, 1) | None,
    "device": _one_of("imu", "gps"),
}


def _declared(fields: Iterable[Field], but: Iterable[str] = ()) -> Json:
    def of_type(field: Field) -> Any:
        rule = _ANY_OF_TYPE.get(field.type, field.type)
        return rule | None if field.is_optional or field.type is float else rule

    return {f.name: _RULES.get(f.name) or of_type(f) for f in fields if f.name not in but}


def _named(*names: str) -> Json:
    return {name: _RULES[name] for name in names}


def _compiled(rule: Any) -> Any:
    if isinstance(rule, dict):
        return {key: _compiled(inner) for key, inner in rule.items()}
    return [_compiled(rule[0])] if isinstance(rule, list) else msgspec.json.Decoder(rule)


_IN_OTHER_FORM = ("end_s", "distance_m", "max_speed_mps")
# Only judging reads these, and that takes the box's database.
_FOR_BASELINES = ("open_road_s", "steering_mps2", "pedals_mps2")
_TRIP = {
    **_named("box_id", "revision", "vehicle", "distance_km"),
    **_declared(fields_of(Trip), but=(*_IN_OTHER_FORM, *_FOR_BASELINES)),
    **_declared(field for field in columns.SUMMARY if field.tells_place),
    "provisional": bool,
    **dict.fromkeys(("purpose", "user_purpose"), _one_of(*PURPOSES) | None),
    **dict.fromkeys(("route_hidden", "route_shown"), bool),
    "duration_s": _number(0, _YEAR_S),
    "max_speed_kmh": _ANY_OF_TYPE[float] | None,
    "score_parts": dict.fromkeys(SCORE_PARTS, _SCORE),
    "style_seconds": dict.fromkeys((*STYLES, UNKNOWN), _COUNT | None),
    "power_lost_count": _COUNT,
    "moved_unrecorded": bool,
    "start_jump_m": _ANY_OF_TYPE[float] | None,
    "events": [_declared(fields_of(Event)) | {"kind": _one_of(*EVENT_KINDS)}],
    "alerts": [_declared(fields_of(Alert)) | {"kind": _one_of(*ALERT_KINDS)}],
    "gaps": [_declared(fields_of(Gap))],
    "edits": dict[str, list[_matching("=?[0-9a-f]{8,12}")]],  # type: ignore[misc]
}
SHAPES: dict[str, dict[str, Shape]] = _compiled(
    {
        "trip": _TRIP | {"newer": {key: _TRIP[key] for key in _FIRST_WORDS}},
        "impact": _named("box_id", "revision") | _declared(columns.IMPACT),
        "crash": {
            **_named("box_id"),
            "event_type": _LINE,
            **_declared(columns.IMPACT, but=("reason_parts", "sure", "time_s")),
        },
        "driver": _named("box_id", "uuid", "revision", "start_utc_s", "driver_status"),
        "health": {
            **_named("box_id", "utc_s"),
            "state": _HEALTH,
            "software": _LINE,
            "uptime_s": _number(0, 1e10) | None,
            "messages_sent": _number(0, 10**9, int) | None,
            "parts": [{"name": _LINE, "state": _HEALTH, "detail": _LINE}],
        },
        "held": _named("box_id") | {"revisions": dict[str, int] | None},
        "last_trip": _named("box_id", "uuid", "score", "distance_km", "driver"),
    }
)
_FIELDS = (*columns.SUMMARY, *columns.IMPACT, *fields_of(Alert))
_PLACE_FIELDS = {field.name for field in _FIELDS if field.tells_place}
_FLAGS = {"route_hidden", "route_shown", *(field.name for field in _FIELDS if field.type is bool)}
_OBJECT = msgspec.json.Decoder(dict[str, Raw])
_ARRAY = msgspec.json.Decoder(list[Raw])


def topic(prefix: str, box_id: str, kind: str) -> str:
    return f"{prefix}/{quote(box_id, safe='')}/{kind}"


def parse_topic(topic: str) -> Topic:
    before, _, kind = topic.rpartition("/")
    return Topic(before.rpartition("/")[2], kind)


def compact(values: Json) -> bytes:
    return json.dumps(values, separators=(",", ":")).encode()


def encode(kind: str, values: Json, *, with_positions: bool = False) -> bytes:
    def picked(shape: Shape, value: Any, name: str) -> Any:
        if isinstance(shape, dict):
            keys = [k for k in shape if k in value and (with_positions or k not in _PLACE_FIELDS)]
            return {key: picked(shape[key], value[key], key) for key in keys}
        if isinstance(shape, list):
            return [picked(shape[0], item, name) for item in value]
        if isinstance(value, str):
            return _as_name(value) if name in _NAMES else one_line(value, _LONGEST_LINE)
        if name in _FLAGS and value is not None:  # SQLite has no booleans
            return bool(value)
        return round(value, _DIGITS) if isinstance(value, float) else value

    if kind == "trip":
        values = _with_newer_words_apart(values)
    return compact({"version": VERSION, "type": kind, **picked(SHAPES[kind], values, kind)})


def decode(kind: str, payload: bytes | bytearray) -> Decoded:
    """The known fields, checked. Raises EdgeError. What the sender left out stays out."""
    try:
        header = msgspec.json.decode(payload)
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise EdgeError("not JSON") from None
    if not isinstance(header, dict) or header.get("type") != kind:
        raise EdgeError(f"not a message of type {kind}")
    if (version := header.get("version")) != VERSION:
        if type(version) is int and version > VERSION:
            raise NewerVersionError(f"it is of version {version}: upgrade edge to read it")
        raise EdgeError(f"not version {VERSION}")
    left_out: list[str] = []
    values = _checked(SHAPES[kind], payload, kind, left_out)
    for key, newer in values.pop("newer", {}).items():
        values[key] = values.get(key, []) + newer if isinstance(newer, list) else newer
    return Decoded(values, left_out)


def _with_newer_words_apart(trip: Json) -> Json:
    first: Json = {}
    newer: Json = {}
    for key, words in _FIRST_WORDS.items():
        if isinstance(trip[key], list):
            first[key] = [item for item in trip[key] if item["kind"] in words]
            if later := [item for item in trip[key] if item["kind"] not in words]:
                newer[key] = later
        elif trip[key] not in (*words, UNKNOWN):
            first[key], newer[key] = UNKNOWN, trip[key]
    return trip | first | ({"newer": newer} if newer else {})


def _checked(shape: Shape, raw: Any, name: str, left_out: list[str]) -> Any:
    """Raises EdgeError if nothing can be made of `raw`."""
    try:
        if isinstance(shape, dict):
            return _checked_object(shape, _OBJECT.decode(raw), name, left_out)
        if isinstance(shape, list):
            items = []
            for item in _ARRAY.decode(raw):
                try:
                    items.append(_checked(shape[0], item, name, left_out))
                except EdgeError as error:
                    left_out.append(f"one of {name}, as {error}")
            return items
        value = shape.decode(raw)
    except msgspec.ValidationError:
        raise EdgeError(
            f"{name} cannot be {ascii(bytes(raw)[:40].decode('latin-1'))[1:-1]}"
        ) from None
    return _as_name(value) if name in _NAMES and value is not None else value


def _checked_object(shape: Json, fields: dict[str, Raw], name: str, left_out: list[str]) -> Json:
    required, values = _REQUIRED.get(name, ()), {}
    for key in required:
        if key not in fields:
            raise EdgeError(f"{key} is missing")
    for key in (key for key in shape if key in fields):
        try:
            values[key] = _checked(shape[key], fields[key], key, left_out)
        except EdgeError as error:
            if key in required:
                raise
            left_out.append(str(error))
    return values


def _as_name(text: str) -> str | None:
    """The first release stored and sent `default_driver` as it was typed."""
    with suppress(EdgeError):
        return checked_name(text)
    return one_line(text) or None
