"""Opening a trip database, to read or to write."""

import functools
import os
import sqlite3
import stat
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from edge.config.changes import zone_set_for
from edge.core.errors import EdgeError
from edge.core.files import Beside, state_mode
from edge.store import derived, migration, privacy, schema
from edge.store.damage import DamagedError, error_code, is_corrupt, is_damage
from edge.store.sql import (
    LOG_LIMIT_BYTES,
    PAGE_BYTES,
    Database,
    Row,
    column_names,
    connect,
    scalar,
    select,
    transaction,
)

# What code outside the store needs to hold a connection and the rows that it gives.
__all__ = ["Database", "Row", "reading", "transaction", "writing"]

_READ_CACHE_KB = 16_000  # holds the trips table, which a page reads several times


class NoDatabaseError(EdgeError):
    """How to name another is for the caller to say: a command has an option, the API has none."""


@contextmanager
def reading(
    path: Path,
    *,
    with_journal: bool = True,
    with_samples: bool = True,
    with_private: bool = False,
    also_hiding: int | None = None,
) -> Iterator[Database]:
    """One consistent view of the database, which is left as it was. Safe while the box writes.

    Keep it short: the write-ahead log grows, and deleting waits, for as long as it is open.
    Without the journal it is cheaper, and an open trip is as its revision left it.
    Without samples it is cheaper too: an open trip lacks the raw ones that are in the journal.
    `with_private` uncovers private trips. It is for what copies or judges, and shows nothing.
    `also_hiding` is the id of a trip whose route is to be hidden as if it were private.
    """
    _require_file(path)
    with explained(path):
        db = _connect_to_read(path)
    with closing(db), _noting_damage(path):
        with explained(path):
            db.execute("PRAGMA temp_store = MEMORY")
            db.execute(f"PRAGMA cache_size = -{_READ_CACHE_KB}")
            db.execute("BEGIN")
            selects = _up_to_date(db, path)
            if with_journal:
                selects |= _with_journal(db, selects, with_samples)
            if also_hiding is not None:
                selects |= privacy.hiding_route(db, selects, also_hiding)
            if not with_private:
                selects |= privacy.without_private(db, selects)
            _lay_over(db, selects)
        db.execute("PRAGMA query_only = ON")
        yield db


@contextmanager
def writing(path: Path, *, create: bool = False, durable: bool = True) -> Iterator[Database]:
    """`open_to_write`, closed afterwards."""
    with closing(open_to_write(path, create=create, durable=durable)) as db:
        yield db
        if scalar(db, "SELECT 1 FROM outdated"):  # by a write outside any transaction
            with transaction(db):
                db.catch_up()


def open_to_write(
    path: Path, *, create: bool = False, durable: bool = True, check: bool = False
) -> Database:
    """Open and migrate. Each commit is synced unless `durable` is off, as for a scratch file.

    With `check`, every page is read to look for damage.
    """
    if create and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            create_private(path)
    _require_file(path)
    if not os.access(path, os.W_OK):
        raise EdgeError(f"{path}: cannot write to it: the file or its disk is read-only")
    with explained(path):
        # Looked at as a reader first: on closing, a writer would empty the log into the file.
        with closing(_connect_to_read(path)) as reader:
            version = _format_version(reader, path)
            if check:
                require_sound(reader, path)
        db = connect(f"{path.resolve().as_uri()}?mode=rw")
        try:
            db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
            db.execute(f"PRAGMA page_size = {PAGE_BYTES}")
            _set_journal_mode(db, "WAL" if durable else "MEMORY")
            db.execute(f"PRAGMA journal_size_limit = {LOG_LIMIT_BYTES}")
            db.execute("PRAGMA wal_autocheckpoint = 0")  # see `sql.checkpoint`
            db.execute("PRAGMA secure_delete = ON")
            db.execute("PRAGMA temp_store = MEMORY")
            if version < schema.FORMAT:
                migration.migrate(db)
            else:
                derived.watch(db)
            db.derive = functools.partial(_derive, path)
            db.execute("PRAGMA foreign_keys = ON")
        except BaseException:
            db.close()
            raise
    return db


def require_sound(db: Database, path: Path) -> None:
    verdict = scalar(db, "PRAGMA quick_check(1)")
    if verdict != "ok":
        raise DamagedError(f"{path}: damaged: {verdict.splitlines()[-1]}")


def create_private(path: Path) -> None:
    """Make an empty file. SQLite gives the -wal and -shm files the same mode."""
    mode = state_mode(path)
    os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, mode))
    with suppress(PermissionError):  # FAT has no modes
        path.chmod(mode)  # whatever the umask


@contextmanager
def _noting_damage(path: Path) -> Iterator[None]:
    """The daemon seldom reads old pages, so it might never meet their damage itself."""
    try:
        yield
    except (sqlite3.DatabaseError, DamagedError) as error:
        if is_corrupt(error) and Beside.WAL.of(path).exists():  # a backup has no log, nor a daemon
            with suppress(OSError):
                create_private(Beside.DAMAGE_SEEN.of(path))
        raise


def _derive(path: Path, db: Database) -> int:
    derived.follow_zone(db, zone_set_for(path))
    return derived.refresh(db)


def _up_to_date(db: Database, path: Path) -> dict[str, str]:
    """A SELECT for each table that the next writer would change: it is old, or the zone is new."""
    version = _format_version(db, path)
    is_old = version < schema.FORMAT
    selects = migration.stand_in(db) if is_old else {}
    if not version:  # an empty file
        return selects
    zone = zone_set_for(path)
    if not (is_old or (zone and scalar(db, "SELECT 1 FROM boxes WHERE set_zone IS NOT ?", [zone]))):
        return {}
    boxes = selects.pop("boxes", "SELECT * FROM main.boxes")
    own = ", ".join(name for name in column_names(db, f"({boxes})") if name != "set_zone")
    set_zone = f"coalesce(?, set_zone, {derived.ZONE_OF_RULES}) AS set_zone"
    db.execute(f"CREATE TEMP TABLE boxes AS SELECT {own}, {set_zone} FROM ({boxes})", [zone])
    if "places" in selects:
        _lay_over(db, {"places": selects.pop("places")})
    return selects | derived.stand_in(db, selects, is_old=is_old)


def _lay_over(db: Database, selects: dict[str, str]) -> None:
    for table, sql in selects.items():  # SQLite prefers these to tables of the same name
        db.execute(f"CREATE TEMP VIEW {table} AS {sql}")


def _with_journal(db: Database, sources: dict[str, str], with_samples: bool) -> dict[str, str]:
    sql = (
        "SELECT id, start_s, journal_key FROM trips WHERE journal_key IN (SELECT key FROM journal)"
    )
    if trips := select(db, sql):
        from edge.store import unfiled  # it needs numpy

        return unfiled.complete(db, trips, sources, with_samples=with_samples)
    return {}


def _connect_to_read(path: Path) -> Database:
    path = path.resolve()
    uri = path.as_uri()
    may_write = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    if not Beside.WAL.of(path).exists():
        # Only a connection that may write removes the -wal and -shm files that it makes.
        return connect(f"{uri}?mode=rw" if may_write else f"{uri}?immutable=1")
    if may_write or Beside.SHM.of(path).exists():
        return connect(f"{uri}?mode=ro")
    # A copy with its log, where no index file can be made: keep the index in memory.
    db = connect(f"{uri}?mode=ro&vfs=unix-none")
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    return db


def _set_journal_mode(db: Database, mode: str) -> None:
    """Unlike other statements, this one does not wait when two programs make the file at once."""
    for tries_left in reversed(range(5)):
        try:
            db.execute(f"PRAGMA journal_mode = {mode}")
            return
        except sqlite3.OperationalError as error:
            if error_code(error) != sqlite3.SQLITE_BUSY or not tries_left:
                raise
            time.sleep(0.05)


def _require_file(path: Path) -> None:
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        raise NoDatabaseError(f"{path}: no such database") from None
    except PermissionError:
        mode = None
    if mode is None or not os.access(path, os.R_OK):
        raise EdgeError(f"{path}: permission denied; on the box, join the edge group or use sudo")
    if not stat.S_ISREG(mode):
        raise EdgeError(f"{path}: not a database file")


def _format_version(db: Database, path: Path) -> int:
    """0 for an empty file. Anything that is not ours to change is refused."""
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != schema.APPLICATION_ID and (application or version or tables):
        raise EdgeError(f"{path}: this is another program's database, not one of trips")
    if version > schema.FORMAT:
        raise EdgeError(f"{path}: made by a newer edge (format {version}); upgrade to open it")
    return int(version)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """SQLite's errors do not say which file they are about."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        kind = DamagedError if is_damage(error) else EdgeError
        raise kind(f"{path}: {error}") from error
