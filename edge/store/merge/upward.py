"""What goes from a box to its home: how the box gathers it, and how the home takes it in.

The box gathers from `reading`, so through the privacy filter. Its places, rules and shifts stay
with it, and only the purposes that they give go up.
"""

import logging
from contextlib import closing, suppress

from edge.core.errors import EdgeError
from edge.core.fields import fields_of
from edge.core.results import Alert, Event, Second
from edge.core.text import checked_name
from edge.logbook.privacy import A_PART, NOTHING, THE_ROUTE, Derived, veiled_places
from edge.store import change_log, columns, deletion, history, privacy, queries, rows
from edge.store.edits import vehicle_spelling
from edge.store.merge import changesets
from edge.store.merge.changesets import THE_BOX, Changeset
from edge.store.merge.databases import merge
from edge.store.schema import TABLES_OF_A_VEHICLE
from edge.store.scrubbing import erase_rows
from edge.store.sql import Database, Row, scalar, select, transaction, update

log = logging.getLogger(__name__)

_PARTS = ("events", "alerts", "gaps", "labels", "amendments")
_OWNED = ("trips", "impacts", *TABLES_OF_A_VEHICLE)
_ALLOWED = (*_OWNED, *_PARTS, "raw_samples", "impact_samples", "boxes", "edit_history")
_ONLY_HERE = ("previous_trip_id", "journal_key", "merged_revision", *Derived._fields)
_TRIP_PLACES = ("start_jump_m", *(field.name for field in columns.SUMMARY if field.tells_place))
_IMPACT_PLACES = [field.name for field in columns.IMPACT if field.tells_place]

Track = tuple[int, str]  # how many of a trip's seconds the home has, and their digest


class LacksSecondsError(Exception):
    """The home does not have those that a changeset builds on."""


# On the box


def trip_changes(
    db: Database, uuid: str, sent: Track | None, *, with_samples: bool = False
) -> tuple[Changeset, Track]:
    """Without the seconds that were `sent`, unless those have changed."""
    changes, trip = Changeset(), queries.find_trip(db, uuid)
    withheld = A_PART if privacy.hides_positions(db, trip) else NOTHING
    has_samples = with_samples and not (withheld or trip["raw_pruned"])
    told: Row = {"withheld": THE_ROUTE if trip["route_hidden"] else withheld}
    told |= {"raw_pruned": not has_samples, "box_purpose": None, "box_later_purposes": None}
    if withheld or _has_own_rules(db):  # the home cannot work these out
        told["box_purpose"] = None if trip["user_purpose"] else trip["purpose"]
        told["box_later_purposes"] = trip["later_purposes"]
    changes.add("trips", [trip | told], but=_ONLY_HERE)
    for table in (*_PARTS, "raw_samples") if has_samples else _PARTS:
        changes.add(table, select(db, f"SELECT * FROM {table} WHERE trip_id = ?", [trip["id"]]))
    add_histories(changes, db, uuid)
    pairs = (
        "SELECT this.uuid, last.uuid FROM main.trips this JOIN main.trips last"
        " ON last.id = this.previous_trip_id WHERE this.id = ?1 OR this.previous_trip_id = ?1"
    )
    changes.follows = db.execute(pairs, [trip["id"]]).fetchall()
    seconds, (kept, digest) = changesets.seconds_of(db, trip["id"]), sent or (0, "")
    if changesets.seconds_digest(seconds[:kept]) != digest:
        kept, digest = 0, ""
    packed = changes.seconds[trip["id"]] = changesets.pack(seconds[kept:])
    packed.kept, packed.kept_digest = kept, digest
    return changes, (len(seconds), changesets.seconds_digest(seconds))


def impact_changes(db: Database, uuid: str) -> Changeset:
    changes = Changeset()
    changes.add("impacts", select(db, "SELECT * FROM impacts WHERE uuid = ?", [uuid]))
    trace = "SELECT s.* FROM impact_samples s JOIN main.impacts ON id = impact_id WHERE uuid = ?"
    changes.add("impact_samples", select(db, f"{trace} ORDER BY s.rowid", [uuid]))
    return changes


def vehicle_changes(db: Database, box_id: str, names: str = "vehicle, set_zone") -> Changeset:
    """These columns of the box, its odometer's readings and its reminders."""
    changes = Changeset()
    changes.add("boxes", select(db, f"SELECT {names} FROM boxes WHERE id = ?", [box_id]))
    if "boxes" in changes.tables:
        add_histories(changes, db, box_id, sent_as=THE_BOX)
    for table in TABLES_OF_A_VEHICLE:
        entries = select(db, f"SELECT * FROM {table} WHERE box_id = ? ORDER BY 1", [box_id])
        changes.add(table, entries)
        for entry in entries:
            add_histories(changes, db, entry["uuid"])
    return changes


def add_histories(changes: Changeset, db: Database, key: str, sent_as: str | None = None) -> None:
    sql = "SELECT coalesce(?, item) AS item, field, ids FROM edit_history WHERE item = ? ORDER BY 2"
    changes.add("edit_history", select(db, sql, (sent_as, key)))


def filter_version(db: Database, kind: str) -> str:
    """All that decides how a trip or an impact is sent, beside the rows that the log watches."""
    places = queries.all_places(db)
    veils = sorted({veil for _, veil in veiled_places(queries.all_rules(db), places)})
    if kind == change_log.TRIP:
        return repr((veils, _has_own_rules(db)))
    return repr((veils, places if any(place.no_secret for place in places) else []))


def _has_own_rules(db: Database) -> bool:
    sql = (
        "SELECT 1 FROM (SELECT uuid FROM places UNION ALL SELECT uuid FROM purpose_rules)"
        " CROSS JOIN edit_history ON item = uuid WHERE made_here"
    )
    return bool(scalar(db, sql))


# At the home


def take_from_box(db: Database, box_id: str, changes: Changeset) -> None:
    """Its rows are stored whole or not at all. Not for use in a transaction."""
    with closing(changesets.load(changes, box_id, _ALLOWED)) as source, transaction(db):
        _require_its_own(db, source, box_id)
        _drop_anothers_name(db, source, box_id)
        trips = select(source, "SELECT * FROM trips")
        _add_seconds(db, source, box_id, trips, changes)
        told_before = _positions_told(db, source)
        was_withheld = {trip["uuid"]: _mark_as_linked(db, trip) for trip in trips}
        merge(db, source, by_samples=False)
        for trip in trips:
            _follow_filter(db, source, trip, was_withheld=was_withheld[trip["uuid"]])
        for impact in select(source, "SELECT * FROM impacts"):
            if stored := history.find_row(db, "impacts", impact["uuid"]):
                update(db, "impacts", stored["id"], {n: impact[n] for n in _IMPACT_PLACES})
        # The newest comes first, so the trip before it may come later.
        db.executemany(
            "UPDATE trips SET previous_trip_id = last.id FROM trips last WHERE trips.uuid = ?1"
            " AND last.uuid = ?2 AND trips.box_id = ?3 AND last.box_id = ?3"
            " AND trips.previous_trip_id IS NOT last.id",
            [(*pair, box_id) for pair in changes.follows],
        )
        for (uuid,) in source.execute("SELECT uuid FROM trips UNION SELECT uuid FROM impacts"):
            if rows.was_deleted(db, uuid):
                change_log.note_deleted(db, box_id, uuid)
        has_withdrawn = _positions_told(db, source) < told_before
    if has_withdrawn:
        with suppress(EdgeError), deletion.erasing(db):  # a reader only delays the log's emptying
            pass
    delete_named(db, box_id, changes.deleted)


def delete_named(db: Database, box_id: str, tombstones: list[str]) -> None:
    """Those of this box's trips and parked impacts. Any other tombstone is passed over."""
    if not (named := set(tombstones)):
        return
    own = "SELECT id, uuid FROM {} box_id = ?"
    trip_ids, impact_ids = (
        [n for n, uuid in db.execute(own.format(among), [box_id]) if rows.tombstone(uuid) in named]
        for among in ("trips WHERE", "impacts WHERE trip_uuid ISNULL AND")
    )
    if trip_ids or impact_ids:
        deletion.delete(db, trip_ids, impact_ids)


def _require_its_own(db: Database, source: Database, box_id: str) -> None:
    owned = [("boxes", box_id)] if scalar(source, "SELECT 1 FROM boxes") else []
    owned += [(t, uuid) for t in _OWNED for (uuid,) in source.execute(f"SELECT uuid FROM {t}")]
    fields = (*history.EDITABLE, history.SET_ZONE)
    editable = {(key, f.name) for table, key in owned for f in fields if f.table == table}
    if not editable.issuperset(source.execute("SELECT item, field FROM edit_history")):
        raise EdgeError("an edit is of something that is not this box's")
    of_impacts = source.execute("SELECT 'trips', trip_uuid FROM impacts WHERE trip_uuid NOTNULL")
    anywhere = " UNION ALL ".join(
        [
            *(f"SELECT '{table}', box_id FROM {table} WHERE uuid = ?1" for table in _OWNED),
            "SELECT 'boxes', id FROM boxes WHERE id = ?1",
        ]
    )
    for table, key in [*owned, *of_impacts]:
        holders = set(db.execute(anywhere, [key]))
        # A place, rule or shift is known by its history, even once it is removed.
        if not key or holders - {(table, box_id)} or (not holders and history.histories(db, key)):
            raise EdgeError(f"{str(key)[:40]} is stored here, and is not this box's")


def _drop_anothers_name(db: Database, source: Database, box_id: str) -> None:
    """Boxes of one name are one vehicle, with one odometer. Only the home may say that."""
    name = scalar(source, "SELECT vehicle FROM boxes")
    sql = "SELECT max(id = ?1) FROM boxes WHERE ?2 IN (id, vehicle)"
    if (
        name is not None
        and scalar(db, sql, (box_id, vehicle_spelling(db, checked_name(name)))) == 0
    ):
        log.warning("box %s calls itself %r, which is another vehicle's name here", box_id, name)
        source.execute("UPDATE boxes SET vehicle = NULL")
        source.execute("DELETE FROM edit_history WHERE field = ?", [history.VEHICLE_NAME.name])


def _add_seconds(
    db: Database, source: Database, box_id: str, trips: list[Row], changes: Changeset
) -> None:
    for trip in trips:
        packed = changes.seconds.get(trip["id"])
        if packed is None or None in (trip["start_s"], trip["end_s"], trip["withheld"]):
            raise EdgeError("a trip has come without its times or its seconds")
        sql = "SELECT id FROM trips WHERE uuid = ? AND box_id = ?"
        kept = changesets.seconds_of(db, scalar(db, sql, (trip["uuid"], box_id)), packed.kept)
        if packed.kept and changesets.seconds_digest(kept) != packed.kept_digest:
            raise LacksSecondsError
        changesets.load_seconds(source, trip["id"], kept, packed)


def _mark_as_linked(db: Database, trip: Row) -> bool:
    """Return whether anything of it had been withheld."""
    sql = "UPDATE trips SET withheld = coalesce(withheld, 0) WHERE uuid = ? RETURNING withheld"
    return any(withheld for (withheld,) in db.execute(sql, [trip["uuid"]]).fetchall())


def _follow_filter(db: Database, source: Database, trip: Row, *, was_withheld: bool) -> None:
    """The home holds the positions that the box shows now, whichever copy the merge has kept."""
    if not (stored := history.find_row(db, "trips", trip["uuid"])):
        return
    names = ["withheld", "box_purpose", "box_later_purposes"]
    if stored["start_utc_s"] is None:
        names.append("sort_utc_s")
    if trip["withheld"] or was_withheld:
        names += _TRIP_PLACES
        for kind in (Second, Event, Alert):
            places = ", ".join(field.name for field in fields_of(kind) if field.tells_place)
            sql = f"SELECT {places} FROM {columns.TABLE_OF[kind]} WHERE trip_id = ? ORDER BY time_s"
            if select(db, sql, [stored["id"]]) != select(source, sql, [trip["id"]]):
                items = zip(*rows.item_columns(source, trip["id"], kind).values(), strict=True)
                rows.replace_items(db, stored["id"], kind, items)  # type: ignore[type-var]
        rows.count_items(db, stored["id"])
    if trip["withheld"]:
        erase_rows(db, "raw_samples", stored["id"])
        names.append("raw_pruned")
    if news := {name: trip[name] for name in names if trip[name] != stored[name]}:
        update(db, "trips", stored["id"], news)


def _positions_told(db: Database, source: Database) -> int:
    """How many `db` holds, of those of the source's trips and impacts that hide some."""
    of_trip = (
        "SELECT (start_lat_deg NOTNULL) + (end_lat_deg NOTNULL) + (SELECT count(lat_deg)"
        " FROM seconds WHERE trip_id = trips.id) FROM trips WHERE uuid = ?"
    )
    of_impact = "SELECT lat_deg NOTNULL FROM impacts WHERE uuid = ?"
    hiding = {of_trip: "trips WHERE withheld", of_impact: "impacts WHERE lat_deg ISNULL"}
    return sum(
        scalar(db, sql, uuid) or 0
        for sql, among in hiding.items()
        for uuid in source.execute(f"SELECT uuid FROM {among}")
    )
