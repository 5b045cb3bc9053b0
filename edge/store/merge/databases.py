"""Bringing trips in from another database. Safe to repeat."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from edge.store import amendments, history, rows, shifts
from edge.store.merge import entries, impacts
from edge.store.merge.trip import LONGER, PARTIAL, Copy, Update, add, compare
from edge.store.sql import Database, Row, scalar, select, transaction, update

if TYPE_CHECKING:
    from edge.store.merge.same_drive import Finder, SameDrive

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
    with transaction(db):
        merged.counts += Counts(conflict=entries.merge_all(db, source))
        if revive:
            uuids = source.execute("SELECT uuid FROM trips UNION SELECT uuid FROM impacts")
            tombstones = [(rows.tombstone(uuid),) for (uuid,) in uuids]
            db.executemany("DELETE FROM deleted WHERE uuid_sha256 = ?", tombstones)
    finder = _finder(db, source) if by_samples else None
    uuid_of = dict(source.execute("SELECT id, uuid FROM trips"))
    # The source's own shifts have had their turn, and those added since are not for past trips.
    new_shifts = [s for s in shifts.all_shifts(db) if not history.histories(source, s.uuid)]
    for batch in _batches(source):
        with transaction(db):
            undecided = [trip["uuid"] for trip in batch if not _is_dated_here(db, trip["uuid"])]
            for trip in batch:
                copy = Copy(trip, history.histories(source, trip["uuid"]), source)
                _merge_trip(db, copy, uuid_of.get(trip["previous_trip_id"]), finder, merged)
                on_trip()
            shifts.apply_schedule(db, undecided, new_shifts)
    with transaction(db):
        amendments.merge(db, source)
        impacts.merge_all(db, source, merged.stored_as, by_samples=by_samples)
    return merged


def _batches(source: Database) -> Iterator[list[Row]]:
    """The trips of each commit. A year of a fleet's would not fit in a small Pi's memory."""
    ids, driven_s = defaultdict(list), 0.0
    for trip_id, duration_s in source.execute("SELECT id, duration_s FROM trips ORDER BY id"):
        driven_s += duration_s
        ids[driven_s // _DRIVEN_S_PER_COMMIT].append(trip_id)
    sql = "SELECT * FROM trips WHERE id BETWEEN ? AND ? ORDER BY id"
    return (select(source, sql, [batch[0], batch[-1]]) for batch in ids.values())


def _is_dated_here(db: Database, uuid: str) -> bool:
    """If so, the schedule has had its say."""
    return bool(scalar(db, "SELECT 1 FROM trips WHERE uuid = ? AND start_utc_s NOTNULL", [uuid]))


def _uuids_of(db: Database, trip: Row) -> list[str]:
    """Its own, and those under which the same drive has come in."""
    sql = "SELECT uuid FROM other_uuids WHERE trip_id = ?"
    others = db.execute(sql, [trip["id"]]).fetchall()
    return [trip["uuid"], *(uuid for (uuid,) in others)]


def _remember_uuids(db: Database, uuid: str, others: list[str]) -> None:
    """So that deleting the trip keeps it out under each of them."""
    sql = "INSERT OR IGNORE INTO other_uuids SELECT id, ?1 FROM trips WHERE uuid = ?2 AND ?1 != ?2"
    db.executemany(sql, [(other, uuid) for other in others])


def _finder(db: Database, source: Database) -> "Finder | None":
    """Only a replay can store a drive under a second UUID."""
    theirs_has_replays = scalar(source, "SELECT 1 FROM trips WHERE recording NOTNULL")
    if not scalar(db, "SELECT 1 FROM trips WHERE ? OR recording NOTNULL", [theirs_has_replays]):
        return None
    from edge.store.merge.same_drive import Finder  # it needs numpy

    return Finder(db)


def _merge_trip(
    db: Database, copy: Copy, previous_uuid: str | None, finder: "Finder | None", merged: Merged
) -> None:
    uuids = _uuids_of(copy.source, copy.row)
    if any(rows.was_deleted(db, uuid) for uuid in uuids):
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
        change = Update(db, copy, stored, compare(copy, stored))
    elif finder and (matches := finder.matches(copy.source, copy.row)):
        change = _update_of_the_same_drive(db, copy, matches, merged)
        uuids += [matches[0].stored["uuid"]] if change else []
    if change:
        merged.counts["updated" if change.apply(local) else "unchanged"] += 1
        merged.counts += Counts(conflict=change.conflicts)
    else:
        add(db, copy, local)
        merged.counts["added"] += 1
    _remember_uuids(db, merged.stored_as.get(uuids[0], uuids[0]), uuids)


def _update_of_the_same_drive(
    db: Database, copy: Copy, matches: list["SameDrive"], merged: Merged
) -> Update | None:
    """The longer of the two stays, with the stored trip's id and edits. None keeps both."""
    trip, (stored, shift_s) = copy.row, matches[0]
    starts_earlier_s = stored["start_s"] - (trip["start_s"] + shift_s)
    ends_later_s = trip["end_s"] + shift_s - stored["end_s"]
    # At its worse end and at its better end, by how much the copy outreaches the stored trip.
    shorter_s, longer_s = sorted((starts_earlier_s, ends_later_s))
    if shorter_s < -_SAME_END_S and longer_s > _SAME_END_S:
        merged.notes.append(f"a trip partly repeats trip {stored['id']}, and both are kept")
        return None
    is_same_log = trip["recording"] and abs(shift_s) < 0.5 and abs(starts_earlier_s) < 0.5
    has_more = longer_s > _SAME_END_S or (is_same_log and ends_later_s > 0)
    is_the_original = not trip["recording"] and shorter_s >= -_SAME_END_S
    if (has_more or is_the_original) and len(matches) == 1 and stored["recording"]:
        stored = _prepare_replacing(db, trip, stored, shift_s)
        change = Update(db, copy, stored, LONGER)
    else:
        if longer_s > _SAME_END_S:
            ids = ", ".join(str(match.stored["id"]) for match in matches)
            merged.notes.append(f"part of this drive is stored: delete trip {ids} to store it all")
        change = Update(db, copy._replace(shift_s=shift_s), stored, PARTIAL)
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
