"""Which of two copies of an edited value is the later one, without a clock.

A box cannot be trusted to know the time, and one restored from a backup counts revisions that it
has counted before. So each edit gets a random id, and each value keeps the ids of the edits that
led to it, as commits do in git. A copy whose last id we know is old news. One that knows our last
id was edited after ours, and replaces it. Otherwise both were edited apart: that is a conflict.
An edit made in this database then stays, and the user is told both values.

A value that nobody has edited has no history. Its digest stands in for an id, as it does for the
edits of format 1, which had none.
"""

import json
import logging
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC
from typing import Any, NamedTuple

from edge.core.local_time import local
from edge.core.units import M_PER_DISTANCE_UNIT
from edge.logbook.reminders import Reminder
from edge.store.sql import Database, Row, first_row, insert, transaction

log = logging.getLogger(__name__)


class Editable(NamedTuple):
    """Something that a person can change, and that an import must therefore merge."""

    name: str  # stored, and shown in a conflict
    table: str  # "trips", "boxes", or a table with a `uuid`, whose rows come and go whole
    columns: tuple[str, ...] = ()
    recorded: bool = False  # the box writes it too, for as long as the trip goes on
    label_kind: str | None = None  # in place of columns: the trip's labels of this kind


_WHEN = ("days", "hours")
JUDGEMENT = Editable("judgement", "trips", ("score", "style"), recorded=True)
RECOGNITION = Editable("recognised driver", "trips", ("recognised_driver",), recorded=True)
DATE = Editable("date", "trips", ("start_utc_s", "time_zone"), recorded=True)
DRIVER = Editable("driver", "trips", ("user_driver",))
PURPOSE = Editable("purpose", "trips", ("user_purpose",))
VEHICLE_NAME = Editable("name", "boxes", ("vehicle",))
# Only its own box edits this, by its setting. So it has a history, and is not among those below.
SET_ZONE = Editable("time zone", "boxes", ("set_zone",))
EDITABLE = (
    JUDGEMENT,
    RECOGNITION,
    VEHICLE_NAME,
    DRIVER,
    Editable("style label", "trips", label_kind="style"),
    Editable("road label", "trips", label_kind="road"),
    Editable("propensity label", "trips", label_kind="propensity"),
    DATE,
    PURPOSE,
    Editable("note", "trips", ("note",)),
    Editable("showing of the route", "trips", ("route_shown",)),
    Editable("joining", "trips", ("joined_to",)),
    Editable("splitting", "trips", ("splits",)),
    Editable("carried stretch", "trips", ("corrections",)),
    Editable("move with the box off", "trips", ("came_carried",)),
    Editable("place", "places", ("name", "lat_deg", "lon_deg", "radius_m", "no_secret")),
    Editable("rule", "purpose_rules", ("purpose", "place", "other_place", *_WHEN)),
    Editable("shift", "shifts", ("driver", *_WHEN)),
    Editable(
        "reading",
        "odometer_readings",
        ("box_id", "utc_s", "reading_m", "was_m", "edited_utc_s", "removed_utc_s"),
    ),
    Editable("reminder", "reminders", Reminder._fields[1:]),
)

_DIGEST_MARK = "="
_NOT_SHOWN = ("box_id", "was_m", "edited_utc_s", "counted_from_utc_s")  # in a conflict


class History(NamedTuple):
    ids: Sequence[str] = ()  # of every edit that is known here; the last one made the value
    made_here: bool = False  # the last one


class Version(NamedTuple):
    """One copy of an editable value."""

    value: Sequence[Any]  # its columns, or its labels; empty if there is no such row
    history: History | None  # None if it was never edited

    @property
    def ids(self) -> Sequence[str]:
        if self.history and self.history.ids:
            return self.history.ids
        rounded = [round(part, 4) if isinstance(part, float) else part for part in self.value]
        text = json.dumps([float(part) if isinstance(part, int) else part for part in rounded])
        return [f"{_DIGEST_MARK}{zlib.crc32(text.encode()):08x}"]

    @property
    def made_here(self) -> bool:
        return bool(self.history and self.history.made_here)


class Decision(NamedTuple):
    """Which of two versions stays."""

    take_theirs: bool
    is_conflict: bool = False


def key_column(table: str) -> str:
    return "id" if table == "boxes" else "uuid"


def fields_of(table: str) -> list[Editable]:
    return [field for field in EDITABLE if field.table == table]


def find_row(db: Database, table: str, key: str) -> Row | None:
    return first_row(db, f"SELECT * FROM {table} WHERE {key_column(table)} = ?", [key])


def read_value(
    db: Database, field: Editable, row: Row | None, shift_s: float = 0.0
) -> Sequence[Any]:
    if row is None:
        return []
    if field.label_kind:
        sql = "SELECT value, start_s + ?1, end_s + ?1 FROM labels WHERE trip_id = ?2 AND kind = ?3"
        return db.execute(f"{sql} ORDER BY 2", (shift_s, row["id"], field.label_kind)).fetchall()
    return [row[column] for column in field.columns]


def version(db: Database, field: Editable, key: str) -> Version:
    value = read_value(db, field, find_row(db, field.table, key))
    return Version(value, histories(db, key).get(field.name))


def write_labels(db: Database, field: Editable, trip: Row, labels: Sequence[Any]) -> None:
    own = (trip["id"], field.label_kind)
    db.execute("DELETE FROM labels WHERE trip_id = ? AND kind = ?", own)
    sql = "INSERT INTO labels (trip_id, kind, value, start_s, end_s) VALUES (?, ?, ?, ?, ?)"
    db.executemany(sql, [(*own, *label) for label in labels])


def write_row(db: Database, field: Editable, key: str, value: Sequence[Any]) -> None:
    """Add or change a row of a table other than `trips`, or delete it if `value` is empty."""
    table, column = field.table, key_column(field.table)
    if not value:
        db.execute(f"DELETE FROM {table} WHERE {column} = ?", (key,))
    elif find_row(db, table, key):
        assignments = ", ".join(f"{name} = ?" for name in field.columns)
        db.execute(f"UPDATE {table} SET {assignments} WHERE {column} = ?", (*value, key))
    else:
        insert(db, table, {column: key, **dict(zip(field.columns, value, strict=True))})


def histories(db: Database, key: str) -> dict[str, History]:
    """Those of one trip, box or other row, by the field's name."""
    found = db.execute("SELECT field, ids, made_here FROM edit_history WHERE item = ?", (key,))
    return {name: History(ids.split(), bool(made_here)) for name, ids, made_here in found}


def save(db: Database, key: str, name: str, history: History) -> None:
    sql = "INSERT OR REPLACE INTO edit_history (item, field, ids, made_here) VALUES (?, ?, ?, ?)"
    db.execute(sql, (key, name, " ".join(history.ids), history.made_here))


@contextmanager
def editing(
    db: Database, table: str, key: str, *, always: Editable | None = None
) -> Iterator[None]:
    """A transaction in which a person changes a row. Each value that changes gets a new edit.

    `always` gets one even if it looks the same afterwards.
    """
    with transaction(db):
        row, known = find_row(db, table, key), histories(db, key)
        before = {f: Version(read_value(db, f, row), known.get(f.name)) for f in fields_of(table)}
        yield
        row = find_row(db, table, key)
        for field, old in before.items():
            if field == always or read_value(db, field, row) != old.value:
                add_edit(db, key, field, old)


def was_edited_here(db: Database, key: str) -> bool:
    return any(edit.made_here for edit in histories(db, key).values())


def add_edit(db: Database, key: str, field: Editable, old: Version) -> None:
    save(db, key, field.name, History([*old.ids, os.urandom(6).hex()], made_here=True))


def merge_value(
    db: Database,
    what: str,
    key: str,
    field: Editable,
    ours: Version,
    theirs: Version,
    *,
    is_newer: bool,
) -> Decision:
    """Decide, record and tell. If theirs is to be taken, the caller then writes it."""
    decision = _choose(ours, theirs, is_newer)
    reconcile(db, key, field, ours, theirs, take_theirs=decision.take_theirs)
    if not decision.is_conflict:
        return decision
    here, there = _in_words(field, ours.value), _in_words(field, theirs.value)
    if here == there and not field.label_kind:  # the same correction, made twice
        return decision._replace(is_conflict=False)
    outcome = f"it is now {there}" if decision.take_theirs else f"it stays {here}"
    log.warning("%s: the %s was %s here and %s there; %s", what, field.name, here, there, outcome)
    return decision


def _choose(ours: Version, theirs: Version, is_newer: bool) -> Decision:
    """`is_newer` says that their row has the higher revision, which counts where ids are silent."""
    if not (ours.history or theirs.history):  # nobody has edited either
        return Decision(take_theirs=is_newer)
    if theirs.ids[-1] == ours.ids[-1]:  # the same edit
        return Decision(take_theirs=is_newer)
    has_ids = any(not edit.startswith(_DIGEST_MARK) for edit in (*ours.ids, *theirs.ids))
    if is_newer and not has_ids and not ours.made_here:  # format 1, where revisions alone tell
        return Decision(take_theirs=True)
    if theirs.ids[-1] in ours.ids:  # old news
        return Decision(take_theirs=False)
    if ours.ids[-1] in theirs.ids:  # it builds on ours
        return Decision(take_theirs=True)
    # Where only one side was edited, the other has nothing to lose if it is empty or outdated.
    if not ours.history and (is_newer or not any(ours.value)):
        return Decision(take_theirs=True)
    if not theirs.history and not any(theirs.value):
        return Decision(take_theirs=False)
    # They were edited apart. Ours gives way only to an edit, and never if it was made here.
    return Decision(
        take_theirs=bool(theirs.history) and not ours.made_here,
        is_conflict=list(ours.value) != list(theirs.value),
    )


def reconcile(
    db: Database, key: str, field: Editable, ours: Version, theirs: Version, *, take_theirs: bool
) -> None:
    """Record that the value which stays knows the other's edits too, so a conflict is told once."""
    kept, other = (theirs, ours) if take_theirs else (ours, theirs)
    ids = [*(edit for edit in other.ids if edit not in kept.ids), *kept.ids]
    joined = History(ids, ours.made_here and ids[-1] == ours.ids[-1])
    if (ours.history or theirs.history) and joined != ours.history:
        save(db, key, field.name, joined)


def start_afresh(db: Database, key: str, field: Editable, theirs: History | None) -> None:
    """For a value that is replaced whatever its edits were."""
    db.execute("DELETE FROM edit_history WHERE item = ? AND field = ?", (key, field.name))
    if theirs:
        save(db, key, field.name, History(theirs.ids))


def _in_words(field: Editable, value: Sequence[Any]) -> str:
    if field.label_kind:
        parts = [
            word if start_s is None else f"{word} for {end_s - start_s:.0f} s"
            for word, start_s, end_s in value
        ]
    else:
        parts = [
            _column_in_words(column, part)
            for column, part in zip(field.columns, value, strict=False)
            if part is not None and column not in _NOT_SHOWN
        ]
    return repr(", ".join(parts)) if parts else "none"


def _column_in_words(column: str, value: Any) -> str:
    if column == "joined_to":
        return "joined"
    if column == "came_carried":
        return "carried" if value else "driven"
    if column == "no_secret":
        return "no secret" if value else "secret"
    if column == "removed_utc_s":
        return "removed"
    if column.endswith("utc_s") and (moment := local(value, UTC)):
        return f"{moment:%Y-%m-%d %H:%M:%S} UTC"
    if column in ("reading_m", "due_m", "every_m"):
        return " or ".join(f"{value / m:.1f} {unit}" for unit, m in M_PER_DISTANCE_UNIT.items())
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    return f"{text} m" if column.endswith("_m") else text
