"""Connections, transactions and checkpoints, and the few helpers that all the store shares."""

import functools
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from edge.core.files import Beside
from edge.core.text import name_key

if TYPE_CHECKING:
    import sqlite_utils


class Database(sqlite3.Connection):
    derive: Callable[["Database"], int] | None = None  # a writer's: see derived.py

    @functools.cached_property
    def file(self) -> Path:
        _, _, file = self.execute("PRAGMA database_list").fetchone()
        return Path(file)

    @functools.cached_property
    def log_file(self) -> Path:
        """It is looked at after every commit."""
        return Beside.WAL.of(self.file)

    def catch_up(self) -> int:
        """Bring what is derived up to date, as every `transaction` does before it commits.

        Return how many trips got another purpose.
        """
        return self.derive(self) if self.derive else 0


Row = dict[str, Any]  # keyed by column

PAGE_BYTES = 2048  # a commit writes whole pages, and a second of samples fits in one of these
BUSY_TIMEOUT_S = 10.0
LOG_LIMIT_BYTES = 4_000_000  # the write-ahead log is moved into the file when it passes this
_TURN_S = 0.5
_BETWEEN_TURNS_S = 0.12  # a writer that waits looks at the lock every 0.1 s

T = TypeVar("T")


def connect(uri: str, timeout_s: float = BUSY_TIMEOUT_S) -> Database:
    # The daemon opens it on one thread and then hands it to another.
    db = sqlite3.connect(
        uri,
        uri=True,
        factory=Database,
        timeout=timeout_s,
        isolation_level=None,
        check_same_thread=False,
    )
    db.create_function("name_key", 1, name_key, deterministic=True)
    return db


def tables(db: Database) -> "sqlite_utils.Database":
    """The same connection through sqlite-utils, for ordinary reads and edits.

    Importing it loads numpy, and pandas where that is installed. So the daemon, replay and the
    lists that must start quickly use the plain helpers below instead.
    """
    import sqlite_utils

    return sqlite_utils.Database(db, recursive_triggers=False, execute_plugins=False)


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    """All or nothing. Inside another transaction, it is part of that one."""
    if db.in_transaction:
        yield
        return
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.catch_up()
        db.execute("COMMIT")
    finally:
        db.rollback()
    if log_bytes(db) > LOG_LIMIT_BYTES:
        with suppress(sqlite3.OperationalError):  # the commit stands, and the next one tries again
            checkpoint(db, timeout_s=0)


def in_turns(db: Database, items: Iterable[T], work: Callable[[T], object]) -> None:
    """Do a long job in short transactions, so that other writers are not locked out.

    Each item is done whole or not at all.
    """
    left = list(items)[::-1]
    while left:
        with transaction(db):
            turn_ends_s = time.monotonic() + _TURN_S
            work(left.pop())
            while left and time.monotonic() < turn_ends_s:
                work(left.pop())
        if left:
            time.sleep(_BETWEEN_TURNS_S)


def checkpoint(db: Database, timeout_s: float = BUSY_TIMEOUT_S) -> None:
    """Copy the write-ahead log into the file, as far as readers allow.

    Up to SQLite 3.51.2, a checkpoint can skip pages for good if another connection restarts the
    log at that very moment (sqlite.org/wal.html, "WAL-reset bug"). Only a writer restarts it. So
    SQLite's automatic checkpoints are off, and ours run while a second connection holds the write
    lock. The FULL, RESTART and TRUNCATE kinds are no help: they go ahead if they miss that lock.
    """
    with closing(connect(f"{db.file.as_uri()}?mode=rw", timeout_s)) as lock_holder:
        lock_holder.execute("BEGIN IMMEDIATE")
        db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


def log_bytes(db: Database) -> int:
    try:
        return db.log_file.stat().st_size
    except FileNotFoundError:
        return 0


def select(db: Database, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
    cursor = db.execute(sql, parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, values, strict=True)) for values in cursor]


def first_row(db: Database, sql: str, parameters: Sequence[Any] = ()) -> Row | None:
    return next(iter(select(db, sql, parameters)), None)


def column_names(db: Database, source: str) -> list[str]:
    """Of a table, or of a SELECT in brackets."""
    return [name for name, *_ in db.execute(f"SELECT * FROM {source} LIMIT 0").description]


def scalar(db: Database, sql: str, parameters: Sequence[Any] = ()) -> Any:
    """The first column of the first row, or None without a row."""
    row = db.execute(sql, parameters).fetchone()
    return None if row is None else row[0]


def insert(db: Database, table: str, values: Mapping[str, Any]) -> int:
    """Return the new row's id. The table and the keys must come from code, never from input."""
    sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
    return db.execute(sql, tuple(values.values())).lastrowid or 0


def update(db: Database, table: str, row_id: int, values: Mapping[str, Any]) -> None:
    assignments = ", ".join(f"{name} = ?" for name in values)
    db.execute(f"UPDATE {table} SET {assignments} WHERE id = ?", (*values.values(), row_id))


def storable(text: str) -> str:
    """File names and arguments may hold bytes that are not UTF-8, which SQLite refuses."""
    return text.encode(errors="replace").decode()
