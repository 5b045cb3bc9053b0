"""A consistent copy of a database that may be in use.

The settings that were changed on the dashboard, and a home's key, live in files beside the
database. They travel in tables that only a backup has. The daemon or the home puts them back when
it first runs on that backup.
"""

import os
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from edge.config import Config, changes
from edge.core.errors import EdgeError
from edge.core.files import Beside, rename_durably, replace_database, sqlite_files, write_state
from edge.store import links, rows
from edge.store.damage import is_damage
from edge.store.database import create_private, reading, require_sound, writing
from edge.store.merge.databases import merge
from edge.store.queries import count_trips
from edge.store.sql import Database, scalar, transaction

_SETTINGS, _HOME_KEY = "backed_up_settings", "backed_up_home_key"
# A merge takes its source for another's database. For one's own, these go along too.
_NOT_IMPORTED = {
    "SELECT name, profile FROM drivers": "INSERT OR REPLACE INTO drivers VALUES (?, ?)",
    "SELECT item, field, ids FROM edit_history WHERE made_here": (
        "UPDATE edit_history SET made_here = 1 WHERE (item, field, ids) = (?, ?, ?)"
    ),
    "SELECT health, seen_utc_s, id FROM boxes WHERE seen_utc_s NOTNULL": (
        "UPDATE boxes SET health = ?, seen_utc_s = ? WHERE id = ?"
    ),
    **{
        f"SELECT uuid FROM {table} WHERE box_ids ISNULL": (
            f"UPDATE {table} SET box_ids = NULL WHERE uuid = ?"
        )
        for table in ("purpose_rules", "shifts")
    },
}


def back_up(config: Config, target: Path) -> int:
    """Write `target` whole or not at all. Return how many trips it holds."""
    path = config.storage.database
    if not target.parent.is_dir():
        raise EdgeError(f"{target.parent}: no such folder")
    own_files = sqlite_files(path.resolve())
    if target.resolve() in own_files or Beside.WAL.of(target).exists():
        raise EdgeError(f"{target} is a database in use; back up to another file")
    if target.exists() and not target.is_file():
        raise EdgeError(f"{target} is not a plain file")
    partial = target.with_name(f"{target.name}.{os.getpid()}.partial")
    create_private(partial)
    try:
        with closing(sqlite3.connect(partial, factory=Database)) as copy:
            with reading(path, with_journal=False) as db:
                db.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")  # one file, readable anywhere
            _carry(copy, _SETTINGS, changes.for_backup(config))
            if (key := Beside.HOME_KEY.of(path)).exists():
                _carry(copy, _HOME_KEY, [key.read_bytes()])
            require_sound(copy, path)
            trips = count_trips(copy)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
    return trips


def restore(config: Config, backup: Path) -> None:
    """Move a backup into the database's place, with all that the database has gained since.

    No second file stays, since deleting a trip would not reach it. Nothing may have either open.
    """
    require_backup(backup)
    path = config.storage.database
    try:
        if path.exists():
            _add_to_backup(config, backup)
    except (EdgeError, sqlite3.Error) as error:
        if not is_damage(error):
            raise
        replace_database(path, backup, "damaged")  # it may hold more than could be read
    else:
        for log_file in (Beside.WAL, Beside.SHM):
            log_file.of(path).unlink(missing_ok=True)
        rename_durably(backup, path)
    restore_files(config)


def _add_to_backup(config: Config, backup: Path) -> None:
    path = config.storage.database
    for file in (path, backup):
        _close_open_trip(config, file)
    with reading(path, with_private=True) as present, writing(backup) as db:
        require_sound(present, path)
        with transaction(db):  # first, or the backup's rules would not hold for a new box
            for (box_id,) in present.execute("SELECT id FROM boxes"):
                rows.add_box(db, box_id)
        merge(db, present)
        with transaction(db):
            for asked, statement in _NOT_IMPORTED.items():
                db.executemany(statement, present.execute(asked))
            key = Beside.HOME_KEY.of(path)
            if key.exists() and _carried(db, _HOME_KEY) in ([], [key.read_bytes()]):
                links.keep_pairings(db, present)  # with another key, its boxes would not trust it
            # What the backup holds comes back. No import may bring back the rest.
            uuids = db.execute("SELECT uuid FROM trips UNION SELECT uuid FROM impacts")
            back = {(rows.tombstone(uuid),) for (uuid,) in uuids}
            gone = set(present.execute("SELECT * FROM deleted")) - back
            db.executemany("INSERT OR IGNORE INTO deleted VALUES (?)", gone)


def _close_open_trip(config: Config, path: Path) -> None:
    """As the daemon does when it starts. Once merged, the trip would stay open for ever."""
    with writing(path) as db:  # closing it also empties the log into the file
        is_open = scalar(db, "SELECT 1 FROM trips WHERE journal_key NOTNULL")
    if is_open:
        from edge.judging.models import Models  # these need numpy
        from edge.store.recorder import Recorder

        Recorder(replace(config, storage=replace(config.storage, database=path)), Models()).close()


def require_backup(path: Path) -> None:
    """Raise EdgeError unless this release can use the file, and all of it is there."""
    with reading(path, with_journal=False) as db:
        if not scalar(db, "SELECT count(*) FROM main.sqlite_master"):
            raise EdgeError(f"{path}: it is empty")
        require_sound(db, path)


def restore_files(config: Config) -> None:
    """If the database is a restored backup, move what it carries to those files. Safe to repeat."""
    path = config.storage.database
    with reading(path, with_journal=False) as db:
        settings, keys = _carried(db, _SETTINGS), _carried(db, _HOME_KEY)
    if settings:
        changes.restore(config, settings)
    if keys:  # in place of any that a new home has made: the backup's boxes trust only this one
        write_state(Beside.HOME_KEY.of(path), keys[0])
    if settings or keys:
        with writing(path) as db:
            for table in (_SETTINGS, _HOME_KEY):
                db.execute(f"DROP TABLE IF EXISTS {table}")


def _carry(copy: Database, table: str, contents: list[bytes]) -> None:
    if contents:
        with copy:
            copy.execute(f"CREATE TABLE IF NOT EXISTS {table} (content BLOB NOT NULL)")
            copy.executemany(f"INSERT INTO {table} VALUES (?)", zip(contents))


def _carried(db: Database, table: str) -> list[bytes]:
    if not scalar(db, "SELECT 1 FROM sqlite_master WHERE name = ?", [table]):
        return []
    return [content for (content,) in db.execute(f"SELECT * FROM {table} ORDER BY rowid")]
