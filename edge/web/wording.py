"""How the pages write numbers and words.

Speeds and distances are written in both units and the style sheet hides one, so that the switch
works in a saved report as it does in the dashboard.
"""

import math
from datetime import date, datetime
from pathlib import PurePath
from typing import Any, TypeGuard

from markupsafe import Markup, escape

from edge.core import reasons, wording
from edge.core.results import ALERT_KINDS, CRASH, KNOCK, POSSIBLE, SERIOUS, UNKNOWN
from edge.core.units import DAY_S, KMH_PER_MPH, KMH_PER_MPS, M_PER_FOOT, MPS_PER_MPH

_KM_PER_MILE = KMH_PER_MPH
LOW_UP_TO, GOOD_FROM = 70, 85
# On the map a kind goes by its initial, unless another sign is given here.
_LETTERS = {kind: kind[0].upper() for kind in ALERT_KINDS} | {
    "harsh_brake": "B",
    "harsh_acceleration": "A",
    "harsh_corner": "C",
    "bend": "W",
    "impact": "!",
    "aggressive": "▲",
    "inattentive": "◆",
    "break_due": "R",
}
_DASH = Markup('<span aria-hidden="true">–</span><span class="unseen">unknown</span>')


def is_known(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


def both(metric: str, imperial: str) -> Markup:
    html = f'<span class="kmh">{escape(metric)}</span><span class="mph">{escape(imperial)}</span>'
    return Markup(html)


def number(value: float | None, decimals: int = 0) -> str:
    return f"{value:z,.{decimals}f}" if is_known(value) else _DASH


def grade(score: float | None) -> str:
    """How a score looks. Low ends exactly where a trip's style becomes normal."""
    if not is_known(score):
        return ""
    if score <= LOW_UP_TO:
        return "low"
    return "fair" if round(score) < GOOD_FROM else "good"


def distance(metres: float | None) -> str:
    if not is_known(metres):
        return _DASH
    km = metres / 1000
    decimals = 1 if km < 100 else 0
    return both(f"{km:,.{decimals}f}\xa0km", f"{km / _KM_PER_MILE:,.{decimals}f}\xa0mi")


def short_distance(metres: float) -> str:
    return both(f"{metres:,.0f}\xa0m", f"{metres / M_PER_FOOT:,.0f}\xa0ft")


def speed(mps: float | None, with_unit: bool = True) -> str:
    if not is_known(mps):
        return _DASH
    metric, imperial = ("\xa0km/h", "\xa0mph") if with_unit else ("", "")
    return both(f"{mps * KMH_PER_MPS:.0f}{metric}", f"{mps / MPS_PER_MPH:.0f}{imperial}")


def rate(per_100_km: float | None) -> str:
    """Per 100 km, or per 100 miles."""
    if not is_known(per_100_km):
        return _DASH
    return both(f"{per_100_km:.1f}", f"{per_100_km * _KM_PER_MILE:.1f}")


def duration(seconds: float | None) -> str:
    return _unbroken(wording.duration(seconds)) if is_known(seconds) else _DASH


def age(seconds: float) -> str:
    return count(int(seconds // DAY_S), "day") if seconds >= 2 * DAY_S else duration(seconds)


def day(when: date | datetime | None) -> str:
    return "Date unknown" if when is None else f"{when:%a} {when.day} {when:%b %Y}"


def day_and_time(when: datetime | None) -> str:
    return f"{day(when)}, {when:%H:%M}" if when else day(None)


def count(how_many: int, noun: str) -> str:
    return _unbroken(wording.count(how_many, noun))


def _unbroken(text: str) -> str:
    return text.replace(" ", "\xa0")


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def reason(report: Any) -> Markup:
    """An event's, a beep's or an impact's reason in both units, from a record or a row."""
    values = report if isinstance(report, dict) else report._asdict()
    text, parts = values["reason"], values.get("reason_parts")
    metric, imperial = (
        sentence(reasons.with_street(each, values.get("road_name"), parts))
        for each in (text, reasons.in_imperial(text, parts))
    )
    return escape(metric) if imperial == metric else both(metric, imperial)


def file_name(path: str) -> str:
    """Without its folders, which may name the user in a report that is passed on."""
    return PurePath(path).name


def part_name(part: str) -> str:
    names = {
        "imu": "Motion sensor",
        "gps": "GPS",
        "obd": "OBD-II adapter",
        "uart": "Serial port",
        "wifi": "Wi-Fi",
    }
    return names.get(part, part.capitalize())


def letter(kind: str) -> str:
    return _LETTERS.get(kind, "?")


def kind_name(kind: str) -> str:
    return wording.KIND_NAMES.get(kind, UNKNOWN)


def impact_name(impact: Any) -> str:
    return {
        KNOCK: "Knock",
        POSSIBLE: "Possible crash",
        CRASH: "Crash",
        SERIOUS: "Serious crash",
    }.get(impact["severity"], "Impact")


def vehicle_titles(boxes: list[dict[str, Any]]) -> dict[str, str]:
    """What to print for a box's id, which would mean nothing to the reader."""
    unnamed = [box["id"] for box in boxes if not box["vehicle"]]
    return {box["id"]: box["vehicle"] for box in boxes} | {
        box_id: "Unnamed vehicle" + (f" {number}" if len(unnamed) > 1 else "")
        for number, box_id in enumerate(unnamed, start=1)
    }


FILTERS = (
    *(number, grade, count, distance, short_distance, speed, rate, duration, day, day_and_time),
    *(age, sentence, reason, file_name, part_name, letter, kind_name, impact_name),
)
