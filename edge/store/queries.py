"""Reading trips, and the boxes, drivers and places that they name.

Nothing here needs numpy, so that lists start quickly.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from edge.core.errors import EdgeError
from edge.core.fields import fields_of
from edge.core.results import CRASHES, SCORE_PARTS, STYLES, UNKNOWN, Alert, Event, Gap, Second, Trip
from edge.core.text import name_key
from edge.core.units import KMH_PER_MPS
from edge.logbook.driver_names import guessed_driver
from edge.logbook.journeys import splits_of
from edge.logbook.places import Ends, Place, Places
from edge.logbook.rules import Rule, ranked
from edge.store.rows import read_items
from edge.store.sql import Database, Row, scalar, select, storable

TRIPS = "trips JOIN boxes ON boxes.id = trips.box_id"
VEHICLE = "coalesce(boxes.vehicle, boxes.id)"
ZONE = "coalesce(trips.user_zone, boxes.set_zone, trips.time_zone)"  # a trip's times are in this
_WORST_CRASH = (  # its severity, or NULL
    "CASE WHEN impact_count THEN (SELECT severity FROM events WHERE trip_id = trips.id"
    f" AND severity IN {CRASHES} ORDER BY instr('{' '.join(CRASHES)}', severity) DESC LIMIT 1) END"
)
SELECT_TRIPS = (
    f"SELECT trips.*, {VEHICLE} AS vehicle, {ZONE} AS zone, {_WORST_CRASH} AS crash FROM {TRIPS}"
)
BOX_ZONE = (  # for a time that belongs to no trip
    "coalesce(boxes.set_zone, (SELECT time_zone FROM trips WHERE trips.box_id = boxes.id"
    " AND user_zone ISNULL ORDER BY sort_utc_s DESC LIMIT 1))"
)
SELECT_IMPACTS = (
    f"SELECT impacts.*, {VEHICLE} AS vehicle, coalesce("
    f"(SELECT {ZONE} FROM trips WHERE trips.uuid = trip_uuid), {BOX_ZONE}) AS zone"
    " FROM impacts JOIN boxes ON boxes.id = box_id"
)
_SHORTEST_UUID_PREFIX = 8
_TRIPS_IN_A_BATCH = 1000  # about 15 MB, with their events


class TripFilter(NamedTuple):
    since_utc_s: float | None = None
    until_utc_s: float | None = None  # not included
    driver: str | None = None
    vehicle: str | None = None  # a name or a box id

    def where(
        self, time_column: str = "start_utc_s", driver_column: str = "driver"
    ) -> tuple[str, list[Any]]:
        """A condition on `TRIPS`, and its parameters."""
        tests = (
            f"{time_column} >= ?",
            f"{time_column} < ?",
            f"name_key({driver_column}) = name_key(?)",
            "? IN (boxes.vehicle, boxes.id)",
        )
        given = {test: value for test, value in zip(tests, self, strict=True) if value is not None}
        return " AND ".join(given) or "1", list(given.values())


ALL_TRIPS = TripFilter()


def list_trips(
    db: Database, which: TripFilter = ALL_TRIPS, *, limit: int | None = None, offset: int = 0
) -> list[Row]:
    """Rows of `trips`, each with its `vehicle` and its worst `crash`, newest first."""
    condition, values = which.where()
    order = "ORDER BY sort_utc_s DESC, trips.id DESC LIMIT ? OFFSET ?"
    limits = [-1 if limit is None else limit, offset]
    return select(db, f"{SELECT_TRIPS} WHERE {condition} {order}", values + limits)


def trip_ids(db: Database, which: TripFilter = ALL_TRIPS, *, limit: int | None = None) -> list[int]:
    """Of the newest `limit`, oldest first. A fleet's whole rows would not fit in a box's memory."""
    condition, values = which.where()
    sql = f"SELECT trips.id FROM {TRIPS} WHERE {condition} ORDER BY sort_utc_s DESC, 1 DESC LIMIT ?"
    return [trip_id for (trip_id,) in db.execute(sql, [*values, limit or -1])][::-1]


def in_batches(ids: Sequence[int]) -> Iterator[Sequence[int]]:
    return (ids[at : at + _TRIPS_IN_A_BATCH] for at in range(0, len(ids), _TRIPS_IN_A_BATCH))


def each_trip(db: Database, ids: Sequence[int]) -> Iterator[Row]:
    """As `list_trips` gives them, in the order of `ids`, and without any that are gone."""
    for batch in in_batches(ids):
        sql = f"{SELECT_TRIPS} WHERE trips.id IN ({', '.join('?' * len(batch))})"
        found = {trip["id"]: trip for trip in select(db, sql, batch)}
        yield from (found[trip_id] for trip_id in batch if trip_id in found)


def count_trips(db: Database, which: TripFilter = ALL_TRIPS) -> int:
    condition, values = which.where()
    return int(scalar(db, f"SELECT count(*) FROM {TRIPS} WHERE {condition}", values))


def find_trip(db: Database, reference: int | str) -> Row:
    """The trip with this id, this UUID or start of one, or "last"."""
    text = storable(str(reference))
    if text == "last":
        found = list_trips(db, limit=1)
    else:
        found = select(db, f"{SELECT_TRIPS} WHERE trips.id = ?1 OR uuid = ?1", [text])
    if not found and len(text) >= _SHORTEST_UUID_PREFIX:
        found = select(db, f"{SELECT_TRIPS} WHERE instr(uuid, ?) = 1", [text.lower()])
    if len(found) != 1:
        lack = "no single trip" if found else "no trip"
        raise EdgeError(f"{lack} {text[:40]!r}; `edge trips` lists them")
    return found[0]


def open_trips(db: Database) -> list[Row]:
    """Those that this database's own box is recording, or was when its power went."""
    return select(db, f"{SELECT_TRIPS} WHERE journal_key NOTNULL")


def seconds(db: Database, trip_id: int) -> list[Second]:
    return read_items(db, trip_id, Second)


def positions(db: Database, trip_id: int, limit: int = -1) -> list[tuple[float, float, float]]:
    """The time, latitude and longitude of each second that has them."""
    sql = "SELECT time_s, lat_deg, lon_deg FROM seconds WHERE trip_id = ? AND lat_deg NOTNULL"
    return db.execute(f"{sql} ORDER BY time_s LIMIT ?", (trip_id, limit)).fetchall()


def events(db: Database, trip_id: int) -> list[Event]:
    return read_items(db, trip_id, Event)


def alerts(db: Database, trip_id: int) -> list[Alert]:
    return read_items(db, trip_id, Alert)


def gaps(db: Database, trip_id: int) -> list[Gap]:
    return read_items(db, trip_id, Gap)


def impacts(db: Database, trip_uuid: str) -> list[Row]:
    return select(db, f"{SELECT_IMPACTS} WHERE trip_uuid = ? ORDER BY time_s", [trip_uuid])


def parked_impacts(
    db: Database, which: TripFilter = ALL_TRIPS, *, limit: int | None = None
) -> list[Row]:
    """The newest `limit` of them, oldest first. They have no driver."""
    condition, values = which.where(time_column="utc_s", driver_column="NULL")
    sql = f"{SELECT_IMPACTS} WHERE trip_uuid IS NULL AND {condition} ORDER BY impacts.id DESC"
    return select(db, f"{sql} LIMIT ?", [*values, limit or -1])[::-1]


def boxes(db: Database) -> list[Row]:
    """Each box's `id`, `vehicle` (None until named), and the last `health` that it sent."""
    return select(db, "SELECT id, vehicle, health, seen_utc_s FROM boxes ORDER BY vehicle, id")


def vehicle_by_box(db: Database) -> dict[str, str]:
    """The name of each box's vehicle. Until it has one, the box's id stands in."""
    return dict(db.execute(f"SELECT id, {VEHICLE} FROM boxes ORDER BY vehicle, id").fetchall())


def driver_names(db: Database, except_trip_id: int | None = None) -> list[str]:
    """Everyone who is enrolled or is on a trip or a shift, in one spelling: the enrolled one."""
    on_trips = "SELECT DISTINCT driver FROM trips WHERE driver NOTNULL AND id IS NOT ?"
    spellings = sorted((name for (name,) in db.execute(on_trips, [except_trip_id])), reverse=True)
    for sql in ("SELECT driver FROM shifts", "SELECT name FROM drivers"):
        spellings += [name for (name,) in db.execute(sql)]
    return sorted({name_key(name): name for name in spellings}.values())


def trips_json(db: Database, trips: Sequence[Row]) -> list[Row]:
    """The `trips` of `edge trips --json` and `edge-replay --json`."""
    name_ends(db, trips)
    ids = json.dumps([trip["id"] for trip in trips])
    lists: dict[str, defaultdict[int, list[Row]]] = {}
    for table, order in _LISTS.items():
        lists[table] = defaultdict(list)
        sql = f"SELECT * FROM {table} WHERE trip_id IN (SELECT value FROM json_each(?))"
        for row in select(db, f"{sql} ORDER BY trip_id, {order}", [ids]):
            lists[table][row.pop("trip_id")].append(row)
    return [
        _summary_json(trip) | {table: items[trip["id"]] for table, items in lists.items()}
        for trip in trips
    ]


_LISTS = {"events": "time_s", "alerts": "time_s", "gaps": "time_s", "labels": "start_s"}
_IN_OTHER_UNITS = ("distance_m", "max_speed_mps")
_AS_STORED = (
    *("id", "revision", "box_id", "vehicle", "recording"),
    *(field.name for field in fields_of(Trip) if field.name not in _IN_OTHER_UNITS),
    *("duration_s", "user_driver", "recognised_driver", "power_lost_count", "start_jump_m"),
    *("start_place", "end_place", "purpose", "note"),
)
_FLAGS = (
    *("moved_unrecorded", "unplugged", "came_carried", "route_hidden"),
    *(f.name for f in fields_of(Trip) if f.type is bool),
)


def _summary_json(trip: Row) -> Row:
    return {key: trip[key] for key in _AS_STORED} | {
        "distance_km": _scaled(trip["distance_m"], 1e-3),
        "estimated_distance_km": _scaled(trip["estimated_distance_m"], 1e-3),
        "max_speed_kmh": _scaled(trip["max_speed_mps"], KMH_PER_MPS),
        "score_parts": {part: trip[f"score_{part}"] for part in SCORE_PARTS},
        "style_seconds": {style: trip[f"{style}_s"] for style in (*STYLES, UNKNOWN)},
        "driver_guessed": bool(guessed_driver(trip)),
        "zone": trip.get("zone") or trip["time_zone"],
        "map": map_of(trip),
        "joined": bool(trip["joined_to"]),
        "split_at_s": [split.after_s for split in splits_of(trip)],
        **{flag: bool(trip[flag]) for flag in _FLAGS},
    }


def map_of(trip: Row) -> Row | None:
    """Which map judged a trip, and whom to credit for its names."""
    if '"map"' not in trip["judged_by"]:  # parsing is the slow part of a long list
        return None
    judges = json.loads(trip["judged_by"])
    return {"id": judges.get("map"), "credit": judges.get("map_credit")}


def _scaled(value: float | None, factor: float) -> float | None:
    return None if value is None or not math.isfinite(value) else round(value * factor, 4)


def all_rules(db: Database) -> list[Rule]:
    found = db.execute(f"SELECT {', '.join(Rule._fields)} FROM purpose_rules ORDER BY uuid")
    return ranked(Rule(*row) for row in found)


def all_places(db: Database) -> list[Place]:
    sql = f"SELECT {', '.join(Place._fields)} FROM places ORDER BY name COLLATE NOCASE"
    return [Place(*row) for row in db.execute(sql)]


def places_at_ends(db: Database, trips: Sequence[Row]) -> list[Ends]:
    if not (named := all_places(db)):
        return [Ends([], []) for _ in trips]
    ids = json.dumps([trip["previous_trip_id"] for trip in trips])
    sql = (
        "SELECT id, end_lat_deg, end_lon_deg FROM trips"
        " WHERE id IN (SELECT value FROM json_each(?))"
    )
    end_of = {trip_id: (lat_deg, lon_deg) for trip_id, lat_deg, lon_deg in db.execute(sql, [ids])}
    places = Places(named)
    return [places.at_ends(trip, end_of.get(trip["previous_trip_id"])) for trip in trips]


def name_ends(db: Database, trips: Sequence[Row]) -> None:
    """Give each trip a `start_place` and an `end_place`: a name, else the map's words, or None."""
    for trip, (start, end) in zip(trips, places_at_ends(db, trips), strict=True):
        trip["start_place"] = start[0].name if start else trip.get("start_address")
        trip["end_place"] = end[0].name if end else trip.get("end_address")
