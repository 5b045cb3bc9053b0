"""Drivers and vehicles side by side, and the naming of vehicles."""

import json
from collections import defaultdict
from typing import Any

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from edge.core.errors import EdgeError
from edge.core.local_time import local
from edge.core.text import name_key
from edge.store import listing, queries, totals
from edge.store.database import Row, transaction
from edge.store.edits import name_vehicle
from edge.web.pages import context
from edge.web.pages.summaries import propensities_of

pages = Blueprint("compare", __name__)


@pages.get("/compare")
def index(problem: str | None = None, names_clash: bool = False) -> str:
    which = context.trip_filter()
    with context.read_database() as db:
        boxes = queries.boxes(db)
        return render_template(
            "compare.html",
            drivers=totals.by_driver(db, which),
            vehicles=totals.by_vehicle(db, which),
            propensities=propensities_of(db, which),
            filters=context.given("from", "to", "driver", "vehicle"),
            undated=listing.undated(db, which),
            boxes=boxes,
            problem=problem,
            names_clash=names_clash,
            reports=[_health_report(box) for box in boxes if box["health"]],
            **context.filter_choices(db),
        )


class _NamesClash(EdgeError):
    """Boxes of one name count as one vehicle, which is right only after a box was replaced."""


@pages.post("/compare")
def name_vehicles() -> ResponseReturnValue:
    changes = context.changed_fields()
    try:
        with context.write_database() as db, transaction(db):
            before = queries.boxes(db)
            for box in before:
                if (name := changes.get(f"name:{box['id']}")) is not None:
                    name_vehicle(db, box["id"], name or None)
            shared_before = _shared_names(before)
            for box_ids, name in _shared_names(queries.boxes(db)).items():
                if "same-vehicle" in changes:
                    for box_id in box_ids:  # in one spelling
                        name_vehicle(db, box_id, name)
                elif box_ids not in shared_before:
                    raise _NamesClash(
                        f"More than one box would be named {name}, and their trips would count as "
                        "one vehicle's. Change a name, or say below that they are one vehicle."
                    )
    except EdgeError as error:
        return index(str(error), isinstance(error, _NamesClash)), 400
    filters: dict[str, Any] = context.given("from", "to", "driver", "vehicle")
    for box in before:  # a view of one vehicle follows it to its new name
        if filters.get("vehicle", "") == box["vehicle"] and f"name:{box['id']}" in changes:
            filters["vehicle"] = changes[f"name:{box['id']}"] or box["id"]
    return redirect(url_for(".index", saved=1, **filters), 303)


def _shared_names(boxes: list[Row]) -> dict[frozenset[str], str]:
    """Each set of boxes whose names are alike, and that name."""
    alike = defaultdict(list)
    for box in boxes:
        alike[name_key(box["vehicle"] or box["id"])].append(box)
    return {
        frozenset(box["id"] for box in (first, *others)): first["vehicle"] or first["id"]
        for first, *others in alike.values()
        if others
    }


def _health_report(box: Row) -> Row:
    seen = local(box["seen_utc_s"], context.vehicle_zone())
    return {**json.loads(box["health"]), "name": context.vehicle_title(box["id"]), "seen": seen}
