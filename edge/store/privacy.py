"""The one filter through which everything is shown or sent.

`database.reading` lays these views over the tables, so pages, exports and senders never see what
tells a hidden place: each field that results.py declares as `Located`, and the raw samples. The
file keeps everything, so that a trip can be judged again, imported, or shown after all.
logbook/privacy.py says what is hidden.
"""

import functools

from edge.core.errors import EdgeError
from edge.core.fields import Field, fields_of
from edge.core.units import M_PER_DEG
from edge.logbook.places import Places
from edge.logbook.privacy import EVERYWHERE, Veil, is_no_secret, veil_over, veiled_places
from edge.logbook.rules import covers
from edge.store import columns, queries
from edge.store.sql import Database, Row, column_names, first_row, scalar

# As the index `trips_with_secrets` has it.
_HAS_SECRET = "route_hidden OR start_hidden OR end_hidden"


def without_private(db: Database, sources: dict[str, str]) -> dict[str, str]:
    """A SELECT for each table that has something to hide.

    `sources` has the SELECT to read in place of a table, where there is one already.
    """
    secrets = _Secrets(db, sources)
    if not secrets.exist():
        return {}
    for function in (secrets.hides, secrets.hides_some, secrets.hides_impact):
        db.create_function(function.__name__, -1, function)
    raw_samples = f"SELECT * FROM {secrets.source('raw_samples')} WHERE NOT hides_some(trip_id)"
    selects = {"raw_samples": raw_samples}
    for table, blanked in _conditions(secrets).items():
        shown = {
            field.name: f"iif({is_hidden}, {_blank(field)}, {field.name}) AS {field.name}"
            for field, is_hidden in blanked.items()
        }
        if shown:
            every = column_names(db, secrets.source(table))
            listed = ", ".join(shown.get(name, name) for name in every)
            selects[table] = f"SELECT {listed} FROM {secrets.source(table)}"
    return selects


def hiding_route(db: Database, sources: dict[str, str], trip_id: int) -> dict[str, str]:
    """A SELECT for `trips`, in which this one's route counts as hidden."""
    trips = f"({sources['trips']})" if "trips" in sources else "main.trips"
    others = ", ".join(name for name in column_names(db, trips) if name != "route_hidden")
    is_hidden = f"route_hidden OR id = {trip_id:d}"
    return {"trips": f"SELECT {others}, {is_hidden} AS route_hidden FROM {trips}"}


def _conditions(secrets: "_Secrets") -> dict[str, dict[Field, str]]:
    """By table, when each field that tells a place is hidden."""
    impact = "hides_impact(trip_uuid, box_id, utc_s, lat_deg, lon_deg)"
    found = {"impacts": {field: impact for field in columns.IMPACT if field.tells_place}}
    for kind, table in columns.TABLE_OF.items():
        has_position = any(field.name == "lat_deg" for field in fields_of(kind))
        position = "lat_deg, lon_deg" if has_position else "NULL, NULL"
        found[table] = {
            field: f"{field.name} NOTNULL AND hides(trip_id, {position})"
            for field in fields_of(kind)
            if field.tells_place
        }
    # How far a trip began from the last one's end says where that end was.
    jump = Field("start_jump_m", float, is_optional=True)
    found["trips"] = {jump: "start_hidden AND NOT route_hidden"}
    for field in columns.SUMMARY:
        if field.tells_place:
            end = "start" if field.name.startswith("start") else "end"
            # Long lists stay quick, as SQL alone settles most trips.
            in_doubt = " OR ".join([_HAS_SECRET, *secrets.near_a_place(f"{end}_lat_deg")])
            found["trips"][field] = (
                f"route_hidden OR {end}_hidden"
                f" OR ({in_doubt}) AND hides(id, {end}_lat_deg, {end}_lon_deg)"
            )
    return found


class _Secrets:
    """What the views ask about a row. It lasts for one reading, in which nothing changes."""

    def __init__(self, db: Database, sources: dict[str, str]) -> None:
        self._db, self._sources = db, dict(sources)
        places = queries.all_places(db)
        self._places, self._veiled = Places(places), veiled_places(queries.all_rules(db), places)
        self._veils = functools.cache(self._veils_of_trip)
        self._crosses = functools.cache(self._crosses_a_veil)

    def source(self, table: str) -> str:
        if table in self._sources:
            return f"({self._sources[table]})"
        return f"main.{table}"

    def exist(self) -> bool:
        sql = f"SELECT 1 FROM {self.source('trips')} WHERE {_HAS_SECRET}"
        return bool(
            self._veiled or scalar(self._db, f"{sql} UNION ALL SELECT 1 FROM deleted_private")
        )

    def near_a_place(self, latitude: str) -> list[str]:
        return [
            f"abs({latitude} - {veil.lat_deg}) <= {veil.radius_m / M_PER_DEG}"
            for veil in {veil for _, veil in self._veiled}
        ]

    def hides(self, trip_id: int, lat_deg: float | None, lon_deg: float | None) -> bool:
        if lat_deg is None:  # such as a beep, which has only a street's name
            return self.hides_some(trip_id)
        return any(veil.holds(lat_deg, lon_deg) for veil in self._veils(trip_id))

    def hides_some(self, trip_id: int) -> bool:
        return bool(self._veils(trip_id)) and self._crosses(trip_id)

    def hides_impact(
        self,
        trip_uuid: str | None,
        box_id: str,
        utc_s: float | None,
        lat_deg: float | None,
        lon_deg: float | None,
    ) -> bool:
        trips = self.source("trips")
        if trip_id := scalar(self._db, f"SELECT id FROM {trips} WHERE uuid = ?", [trip_uuid]):
            return self.hides(trip_id, lat_deg, lon_deg)
        if any(veil.holds(lat_deg, lon_deg) for veil in self._veils_of_box(box_id)):
            return True
        if is_no_secret(self._places.around(lat_deg, lon_deg)):
            return False
        # It stood where the trip before it ended and the next began. Undated, that may be any.
        sql = (
            f"SELECT {{}}, sort_utc_s FROM {trips} WHERE box_id = ?1 AND {{when}}"
            " UNION ALL SELECT 1, sort_utc_s FROM deleted_private WHERE box_id = ?1 AND {when}"
            " ORDER BY {} LIMIT 1"
        )
        ended = "route_hidden OR end_hidden"
        if utc_s is None:
            return bool(scalar(self._db, sql.format(ended, "1 DESC", when="1"), [box_id]))
        before = sql.format(ended, "2 DESC", when="sort_utc_s <= ?2")
        after = sql.format("start_hidden", "2", when="sort_utc_s > ?2")
        sides = (scalar(self._db, side, [box_id, utc_s]) for side in (before, after))
        return bool(next((is_hidden for is_hidden in sides if is_hidden is not None), False))

    def _veils_of_box(self, box_id: str) -> list[Veil]:
        return [veil for rule, veil in self._veiled if covers(rule, box_id)]

    def _veils_of_trip(self, trip_id: int) -> list[Veil]:
        sql = (
            "SELECT box_id, route_shown, route_hidden, start_hidden, end_hidden, start_lat_deg,"
            f" start_lon_deg, end_lat_deg, end_lon_deg, withheld"
            f" FROM {self.source('trips')} WHERE id = ?"
        )
        trip = first_row(self._db, sql, [trip_id])
        if trip is None or trip["route_hidden"]:
            return [EVERYWHERE]
        ends = [
            veil_over(trip[f"{end}_lat_deg"], trip[f"{end}_lon_deg"])
            for end in ("start", "end")
            if trip[f"{end}_hidden"]
            if trip[f"{end}_lat_deg"] is not None or not trip["withheld"]  # or its box has cut it
        ]
        return [] if trip["route_shown"] else ends + self._veils_of_box(trip["box_id"])

    def _crosses_a_veil(self, trip_id: int) -> bool:
        if EVERYWHERE in self._veils(trip_id):
            return True
        sql = (
            f"SELECT start_lat_deg, start_lon_deg FROM {self.source('trips')} WHERE id = ?1"
            f" UNION ALL SELECT end_lat_deg, end_lon_deg FROM {self.source('trips')} WHERE id = ?1"
            f" UNION ALL SELECT lat_deg, lon_deg FROM {self.source('seconds')} WHERE trip_id = ?1"
        )
        route = self._db.execute(sql, [trip_id]).fetchall()
        return any(self.hides(trip_id, *position) for position in route if None not in position)


def _blank(field: Field) -> str:
    return "''" if field.type is str and not field.is_optional else "NULL"


def require_shown(trip: Row) -> None:
    """For what would otherwise only find that the trip has no positions."""
    if trip["route_hidden"]:
        raise EdgeError(f"trip {trip['id']} is private, and its route is hidden")


def hides_samples(db: Database, trip: Row) -> bool:
    """Whether the trip's raw samples are held back, as they are if any of its route is hidden."""
    sql = "SELECT 1 FROM {} WHERE trip_id = ?"
    stored, seen = (
        scalar(db, sql.format(t), [trip["id"]]) for t in ("main.raw_samples", "raw_samples")
    )
    return bool(stored and not seen)


def hides_positions(db: Database, trip: Row) -> bool:
    """Whether any of the trip's route is hidden, so that a page can say so."""
    if trip["route_hidden"] or trip["start_hidden"] or trip["end_hidden"]:
        return True
    sql = "SELECT count(lat_deg) FROM {} WHERE trip_id = ?"
    stored, seen = (scalar(db, sql.format(t), [trip["id"]]) for t in ("main.seconds", "seconds"))
    return bool(seen < stored)
