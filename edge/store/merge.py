"""Bringing trips in from another database, or as summaries from a broker. Safe to repeat."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from typing import TYPE_CHECKING

from edge.store import amendments, columns, history, merge_logbook, merge_trip, rows
from edge.store.history import Editable, Version
from edge.store.merge_trip import Copy
from edge.store.sql import Database, Row, insert, scalar, select, transaction, update

if TYPE_CHECKING:
    from edge.store.same_drive import Finder, Match

_IMPACT_COLUMNS = ("revision", "box_id", "boot_id", *(field.name for field in columns.IMPACT))
_DRIVEN_S_PER_COMMIT = 3 * 3600  # short enough for a daemon that writes to the same file
_SAME_END_S = 3  # an export's trip begins and ends this close to the original

# Trips "added", "updated", "unchanged" and "deleted" (here, earlier, and so left out), and each
# "conflict" of edits, which is logged too.
Counts = Counter[str]


@dataclass
class Merged:
    counts: Counts = field(default_factory=Counter)
    stored_as: dict[str, str] = field(default_factory=dict)  # UUIDs of drives that had another here
    notes: list[str] = field(default_factory=list)


def merge(
    db: Database,
    source: Database,
    *,
    revive: bool = False,
    by_samples: bool = True,
    on_trip: Callable[[], object] = lambda: None,
) -> Merged:
    """Copy trips, impacts, and all that people have entered.

    With `revive`, also the trips that were deleted here. With `by_samples`, a drive that is here
    under another UUID is recognised.
    """
    merged = Merged()
    with transaction(db), merge_logbook.of_settings(db, source):
        for editable in history.EDITABLE:
            if editable.table != "trips":
                merged.counts += _merge_table(db, source, editable)
        if revive:
            uuids = source.execute("SELECT uuid FROM trips UNION SELECT uuid FROM impacts")
            tombstones = [(rows.tombstone(uuid),) for (uuid,) in uuids]
            db.executemany("DELETE FROM deleted WHERE uuid_sha256 = ?", tombstones)
    trips = select(source, "SELECT * FROM trips ORDER BY id")
    finder = _finder(db, trips) if by_samples else None
    uuid_of = {trip["id"]: trip["uuid"] for trip in trips}
    driven_s = accumulate(trip["duration_s"] for trip in trips)
    for _, group in groupby(trips, lambda _: next(driven_s) // _DRIVEN_S_PER_COMMIT):
        some = list(group)
        with transaction(db), merge_logbook.of_trips(db, [trip["uuid"] for trip in some]):
            for trip in some:
                copy = Copy(trip, history.histories(source, trip["uuid"]), source)
                _merge_trip(db, copy, uuid_of.get(trip["previous_trip_id"]), finder, merged)
                on_trip()
    with transaction(db):
        amendments.merge(db, source)
        for impact in select(source, "SELECT * FROM impacts ORDER BY id"):
            trip_uuid = merged.stored_as.get(impact["trip_uuid"], impact["trip_uuid"])
            if not (by_samples and _is_here_by_another_uuid(db, impact, trip_uuid)):
                merge_impact(db, impact | {"trip_uuid": trip_uuid})
                _copy_trace(db, source, impact)
    return merged


def merge_summary(db: Database, summary: Copy, vehicle: Version | None = None) -> Counts:
    """Store a trip that came without its seconds and samples.

    Its row holds checked columns of `trips`: at least uuid, revision, box_id, state, start_s and
    end_s.
    """
    merged, trip = Merged(), summary.row
    with transaction(db), merge_logbook.of_trips(db, [trip["uuid"]]):
        rows.add_box(db, trip["box_id"])
        if vehicle:
            merged.counts += _merge_row(db, history.VEHICLE_NAME, trip["box_id"], vehicle)
        _merge_trip(db, summary._replace(row=trip | {"summary_only": True}), None, None, merged)
    return merged.counts


def merge_impact(db: Database, impact: Row) -> None:
    """`impact` holds columns of `impacts`: at least uuid, revision, box_id and time_s."""
    values = {name: impact[name] for name in _IMPACT_COLUMNS if name in impact}
    with transaction(db):
        if rows.was_deleted(db, impact["uuid"]) or rows.was_deleted(db, impact.get("trip_uuid")):
            return
        stored = history.find_row(db, "impacts", impact["uuid"])
        if not stored:
            rows.add_box(db, impact["box_id"])
            insert(db, "impacts", values)
        elif impact["revision"] >= stored["revision"]:
            known = {name: value for name, value in values.items() if value is not None}
            update(db, "impacts", stored["id"], known | {"box_id": stored["box_id"]})


def _merge_table(db: Database, source: Database, editable: Editable) -> Counts:
    """Each row that the source has, or has deleted."""
    table, counts = editable.table, Counts()
    sql = (
        f"SELECT {history.key_column(table)} FROM {table}"
        " UNION SELECT item FROM edit_history WHERE field = ?"
    )
    for (key,) in source.execute(sql, (editable.name,)).fetchall():
        if table == "boxes":
            if not history.find_row(source, table, key):
                continue
            rows.add_box(db, key)
        counts += _merge_row(db, editable, key, history.version(source, editable, key))
    return counts


def _merge_row(db: Database, editable: Editable, key: str, theirs: Version) -> Counts:
    ours = history.version(db, editable, key)
    what = f"box {key}" if editable.table == "boxes" else editable.table
    verdict = history.merge_value(db, what, key, editable, ours, theirs, is_newer=not ours.value)
    if verdict.take_theirs:
        history.write_row(db, editable, key, theirs.value)
    return Counts(conflict=verdict.is_conflict)


def _finder(db: Database, trips: list[Row]) -> "Finder | None":
    """Only a replay can store a drive under a second UUID."""
    if not scalar(db, "SELECT 1 FROM trips") or not (
        any(trip["recording"] for trip in trips)
        or scalar(db, "SELECT 1 FROM trips WHERE recording NOTNULL")
    ):
        return None
    from edge.store.same_drive import Finder  # it needs numpy

    return Finder(db)


def _merge_trip(
    db: Database, copy: Copy, previous_uuid: str | None, finder: "Finder | None", merged: Merged
) -> None:
    if rows.was_deleted(db, copy.row["uuid"]):
        merged.counts["deleted"] += 1
        return
    local = {}
    if previous_uuid:
        previous_id = scalar(db, "SELECT id FROM trips WHERE uuid = ?", (previous_uuid,))
        local = {"previous_trip_id": previous_id}
        if rows.was_deleted(db, previous_uuid):  # the jump would tell where that trip ended
            local["start_jump_m"] = None
    change = None
    if stored := history.find_row(db, "trips", copy.row["uuid"]):
        change = merge_trip.Update(db, copy, stored)
    elif finder and copy.source and (matches := finder.matches(copy.source, copy.row)):
        change = _update_of_the_same_drive(db, copy, matches, merged)
    if change:
        merged.counts["updated" if change.apply(local) else "unchanged"] += 1
        merged.counts += Counts(conflict=change.conflicts)
    else:
        merge_trip.add(db, copy, local)
        merged.counts["added"] += 1


def _update_of_the_same_drive(
    db: Database, copy: Copy, matches: list["Match"], merged: Merged
) -> merge_trip.Update | None:
    """The longer of the two stays, with the stored trip's id and edits. None keeps both."""
    trip, (stored, shift_s) = copy.row, matches[0]
    starts_earlier_s = stored["start_s"] - (trip["start_s"] + shift_s)
    ends_later_s = trip["end_s"] + shift_s - stored["end_s"]
    shorter_s, longer_s = sorted((starts_earlier_s, ends_later_s))
    if shorter_s < -_SAME_END_S and longer_s > _SAME_END_S:
        merged.notes.append(f"a trip partly repeats trip {stored['id']}, and both are kept")
        return None
    is_same_log = trip["recording"] and abs(shift_s) < 0.5 and abs(starts_earlier_s) < 0.5
    has_more = longer_s > _SAME_END_S or (is_same_log and ends_later_s > 0)
    is_the_original = not trip["recording"] and shorter_s >= -_SAME_END_S
    if (has_more or is_the_original) and len(matches) == 1 and stored["recording"]:
        stored = _prepare_replacing(db, trip, stored, shift_s)
        change = merge_trip.Update(db, copy, stored)
        change.has_grown, change.is_newer, change.is_partial = True, True, False
    else:
        if longer_s > _SAME_END_S:
            ids = ", ".join(str(match.stored["id"]) for match in matches)
            merged.notes.append(f"part of this drive is stored: delete trip {ids} to store it all")
        change = merge_trip.Update(db, copy._replace(shift_s=shift_s), stored)
        change.has_grown, change.is_newer, change.is_partial = False, False, True
        change.completes = False
    merged.stored_as[trip["uuid"]] = stored["uuid"]
    return change


def _prepare_replacing(db: Database, trip: Row, stored: Row, shift_s: float) -> Row:
    """Put the stored trip's labels on the other's clock. A box's own trip brings its identity."""
    sql = "UPDATE labels SET start_s = start_s - ?1, end_s = end_s - ?1 WHERE trip_id = ?2"
    db.execute(sql, (shift_s, stored["id"]))
    its_impacts = "SELECT id FROM impacts WHERE trip_uuid = ?"  # the other brings them again
    db.execute(f"DELETE FROM impact_samples WHERE impact_id IN ({its_impacts})", [stored["uuid"]])
    db.execute(f"DELETE FROM impacts WHERE id IN ({its_impacts})", [stored["uuid"]])
    if trip["recording"]:
        return stored
    identity = {"uuid": trip["uuid"], "box_id": trip["box_id"]}
    update(db, "trips", stored["id"], identity)
    uuids = (stored["uuid"], trip["uuid"])
    db.execute("UPDATE edit_history SET item = ?2 WHERE item = ?1", uuids)
    db.execute("UPDATE drivers SET profile = replace(profile, ?1, ?2)", uuids)
    return stored | identity


def _is_here_by_another_uuid(db: Database, impact: Row, trip_uuid: str | None) -> bool:
    sql = (
        "SELECT 1 FROM impacts WHERE trip_uuid IS :trip AND uuid != :uuid"
        " AND (boot_id IS NULL OR :boot_id IS NULL) AND abs(peak_g - :peak_g) < 0.05"
        " AND coalesce(abs(utc_s - :utc_s) < 1.5, abs(time_s - :time_s) < 0.05)"
        " AND (:trip NOTNULL OR coalesce(abs(lat_deg - :lat_deg) < 1e-4, 1))"
    )
    if trip_uuid == impact["trip_uuid"] is not None:
        return False
    return db.execute(sql, impact | {"trip": trip_uuid}).fetchone() is not None


def _copy_trace(db: Database, source: Database, impact: Row) -> None:
    """A trace only ever grows, so copy the pieces that are not here yet."""
    impact_id = scalar(db, "SELECT id FROM impacts WHERE uuid = ?", (impact["uuid"],))
    if impact_id is not None:
        have = scalar(db, "SELECT count(*) FROM impact_samples WHERE impact_id = ?", (impact_id,))
        sql = (
            "SELECT ?, imu FROM impact_samples WHERE impact_id = ? ORDER BY rowid LIMIT -1 OFFSET ?"
        )
        pieces = source.execute(sql, (impact_id, impact["id"], have))
        db.executemany("INSERT INTO impact_samples (impact_id, imu) VALUES (?, ?)", pieces)
