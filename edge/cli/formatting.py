"""Trips as text for a terminal. Each function takes trips as `queries.trips_json` gives them."""

import sys
from collections.abc import Sequence
from typing import Any

from edge.core.local_time import local, zone_named
from edge.core.reasons import with_street
from edge.core.results import CRASH, CRASHES, UNKNOWN
from edge.core.wording import elapsed
from edge.logbook.driver_names import marked_driver
from edge.logbook.places import from_to

Json = dict[str, Any]

_ENDINGS = {
    "moving": "still open: under way, or the power was cut and the box has not started since",
    "standing": "standing, and may go on",
    "power_lost": "the power was lost while moving",
}
_WITHHELD = "withheld, after a crash"
_DRIVER_WORDS = {"unrecognised": "unrecognised", "indistinct": "cannot tell"}


def plain(text: object) -> str:
    """A name from a file or a broker must not be able to steer the terminal."""
    words = str(text)
    if words.isprintable():
        return words
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in words)


def table(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> str:
    """Align the columns; those numbered in `right` to the right."""
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    line = "  ".join(f"{{:{'>' if i in right else '<'}{width}}}" for i, width in enumerate(widths))
    return "\n".join(line.format(*row).rstrip() for row in cells)


def without_column(rows: list[list[str]], head: str) -> list[list[str]]:
    """The first row holds the heads."""
    column = rows[0].index(head)
    return [row[:column] + row[column + 1 :] for row in rows]


def print_list(heads: list[str], lines: list[list[str]], if_empty: str) -> None:
    if lines:
        print(table([heads, *lines]))
    else:
        print(if_empty, file=sys.stderr)


def local_time(utc_s: float | None, zone: str | None = None) -> str:
    """In the zone of this name, or else this computer's."""
    when = local(utc_s, zone_named(zone))
    return f"{when:%Y-%m-%d %H:%M %Z}" if when else "no date"


def number(value: float | None, form: str, unit: str = "") -> str:
    return UNKNOWN if value is None else f"{value:{form}}{unit}"


def driver_text(trip: Json) -> str:
    return marked_driver(trip) or _DRIVER_WORDS.get(trip["driver_status"], UNKNOWN)


def crash_text(severity: str) -> str:
    """It stands in place of a trip's style, which may well have been normal up to the crash."""
    return "crash" if severity == CRASH else f"{severity} crash"


def impacts_table(impacts: Sequence[Json], *, with_vehicle: bool) -> str:
    """Those outside any trip."""
    rows = [["id", "time", "peak", "vehicle", "what happened"]]
    for impact in impacts:
        when = local_time(impact["utc_s"], impact["zone"])
        peak = number(impact["peak_g"], ".1f", " g")
        rows.append([str(impact["id"]), when, peak, impact["vehicle"], impact["reason"]])
    if not with_vehicle:
        rows = without_column(rows, "vehicle")
    return "Impacts while parked or outside a trip\n" + table(rows, right=[0, 2])


def trip_summary(trip: Json, title: str | None = None) -> str:
    """One trip in full. Times count from its start."""
    distance = (
        "unknown distance" if trip["distance_km"] is None else f"{trip['distance_km']:.2f} km"
    )
    began = local_time(trip["start_utc_s"], trip["zone"])
    heading = f"{title or 'Trip ' + str(trip['id'])}: {began}"
    heading += f", {distance} in {elapsed(trip['duration_s'])}"
    sections = [table(_facts(trip))]
    for name, lines in _timelines(trip).items():
        if lines:
            sections.append(f"{name}\n" + _indented(table(lines, right=[0])))
    return "\n".join([plain(heading), *map(_indented, sections)])


def name_streets(trips: Sequence[Json]) -> Sequence[Json]:
    """Put each street into its reason, for JSON that stays with its owner."""
    for trip in trips:
        for report in (*trip["events"], *trip["alerts"]):
            report["reason"] = _with_street(report)
    return trips


def label_lines(trip: Json) -> list[tuple[str, ...]]:
    def span(label: Json) -> str:
        if label["start_s"] is None:
            return "whole trip"
        return "-".join(elapsed(label[edge] - trip["start_s"]) for edge in ("start_s", "end_s"))

    return [(span(label), label["kind"], label["value"]) for label in trip["labels"]]


def _facts(trip: Json) -> list[tuple[str, str]]:
    scored = {part: score for part, score in trip["score_parts"].items() if score is not None}
    parts = [f"{part} {score:.0f}" for part, score in scored.items()]
    spells = [f"{style} {elapsed(s)}" for style, s in trip["style_seconds"].items() if s]
    crashes = [event["severity"] for event in trip["events"] if event["severity"] in CRASHES]
    score = _WITHHELD if crashes else number(trip["score"], ".0f")
    style = crash_text(max(crashes, key=CRASHES.index)) if crashes else trip["style"]
    top_speed = number(trip["max_speed_kmh"], ".0f", " km/h")
    facts = [
        ("Score", score + _bracketed(parts)),
        ("Style", style + _bracketed(spells)),
        ("Road", trip["road"]),
        ("Driver", _driver_in_full(trip)),
        ("Propensity", _WITHHELD if crashes else trip["propensity"]),
        ("Top speed", f"{top_speed} (estimated)" if trip["max_speed_estimated"] else top_speed),
    ]
    if trip["map"]:
        facts.append(("Map", trip["map"]["credit"]))
    if (estimated_km := trip["estimated_distance_km"] or 0) >= 0.005:
        facts.append(("Estimated", f"{estimated_km:.2f} km of the distance, without GPS"))
    if trip["carried"]:
        facts.append(("Carried", f"{trip['carried_m'] / 1e3:.2f} km more, on a ferry or a train"))
    if trip["idling_s"] is not None:
        facts.append(("Idling", elapsed(trip["idling_s"])))
    if trip["fuel_l"] is not None:
        how = " (estimated from air flow)" if trip["fuel_estimated"] else ""
        facts.append(("Fuel", f"{trip['fuel_l']:.2f} L{how}"))
    facts += _logbook_facts(trip)
    if trip["vehicle"] != trip["box_id"]:
        facts.append(("Vehicle", trip["vehicle"]))
    if trip["state"] in _ENDINGS:
        facts.append(("End", _ENDINGS[trip["state"]]))
    cuts_told = 1 if trip["state"] == "power_lost" else 0  # by its ending
    if trip["power_lost_count"] > cuts_told:
        facts.append(("Unplugged", f"power cuts while moving: {trip['power_lost_count']}"))
    if trip["moved_unrecorded"] and trip["start_jump_m"] is not None:
        facts.append(("Unplugged", f"began {trip['start_jump_m'] / 1e3:.1f} km from the last end"))
    if not trip["events"]:
        facts.append(("Events", "none recorded"))
    return facts


def _logbook_facts(trip: Json) -> list[tuple[str, str]]:
    spans = {"driving": "driving_s", "at night": "night_s", "standing": "standing_s"}
    spans["driven that day"] = "driven_that_day_s"
    facts = {
        "Hours": ", ".join(
            f"{name} {elapsed(trip[key])}" for name, key in spans.items() if trip.get(key)
        ),
        "Route": _route(trip),
        "Purpose": trip["purpose"],
        "Note": trip["note"],
    }
    return [(name, text) for name, text in facts.items() if text]


def _route(trip: Json) -> str:
    if trip["route_hidden"]:
        return "hidden"
    return f"from {from_to(trip)}" if trip["start_place"] and trip["end_place"] else from_to(trip)


def _driver_in_full(trip: Json) -> str:
    if trip["user_driver"]:
        return f"{trip['driver']} (set by you)"
    if trip["driver_status"] == "default":
        return f"{trip['driver']} (the box's default)"
    return driver_text(trip)


def _timelines(trip: Json) -> dict[str, list[tuple[str, ...]]]:
    def at(time_s: float) -> str:
        return elapsed(time_s - trip["start_s"])

    return {
        "Events": [(at(e["time_s"]), e["kind"], _reason(e)) for e in trip["events"]],
        "Alerts": [(at(a["time_s"]), a["kind"], _reason(a)) for a in trip["alerts"]],
        "Sensor gaps": [
            (at(gap["time_s"]), gap["device"], number(gap["duration_s"], ".1f", " s"))
            for gap in trip["gaps"]
        ],
        "Labels": label_lines(trip),
    }


def _reason(report: Json) -> str:
    """With its place: the street that it is about, or else its address."""
    if report["road_name"] or not report.get("address"):
        return _with_street(report)
    return f"{report['reason']} ({report['address']})"


def _with_street(report: Json) -> str:
    return with_street(report["reason"], report["road_name"], report["reason_parts"])


def _bracketed(notes: list[str]) -> str:
    return f" ({', '.join(notes)})" if notes else ""


def _indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")
