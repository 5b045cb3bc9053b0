"""Files: those beside the database, who may read them, and writing so that nothing is lost."""

import fcntl
import itertools
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import BinaryIO

from edge.core.errors import EdgeError

_LONGEST_PASSWORD_BYTES = 0xFFFF  # MQTT's limit


class Beside(Enum):
    """Every file that is kept beside the database. `{}` stands for the database's name."""

    WAL = "{}-wal"  # these two are SQLite's
    SHM = "{}-shm"
    SETTINGS = "{}.settings.json"
    FAULTS = "{}.faults.json"
    VEHICLE_FAULTS = "{}.vehicle-faults.json"
    LIFT = "{}.lift.json"  # the last time that the parked vehicle was lifted
    DAMAGE_SEEN = "{}.damage-seen"  # by a reader, so the daemon checks every page as it starts
    ERASING = "{}.erasing"  # while traces of something deleted may remain
    PRIVATE_PRESS = "{}.private-press"
    NOTIFY_URLS = "{}.notify"
    SENDING_LOCK = "{}.sending"
    OWNER_SESSIONS = "{}.owner-sessions"
    DRIVER_SESSIONS = "{}.driver-sessions"
    SIMULATED_BOX = "{}.box"
    PAIRING = "{}.pairing"  # on a box: its home, and its secret
    FROM_HOME = "{}.from-home"  # a folder, for a file that is on its way
    HOME_KEY = "{}.home-key"  # at a home: its certificate and key
    FROM_BOXES = "{}.from-boxes"  # a folder, for what is on its way
    GUIDE = "{}.guide"  # how far the set-up guide has come, and the topic that it offers
    BACKUP_UPLOAD = ".backup-upload"
    MAP = "roads.map"
    MAP_UPLOAD = ".map-upload"
    MAP_FETCH = ".map-fetch-"  # how the name starts of a folder for a map that is on its way

    def of(self, database: Path) -> Path:
        return database.parent / self.value.format(database.name)


def sqlite_files(database: Path) -> list[Path]:
    """All that make up a database. The log is first: a new database must never meet an old log."""
    return [Beside.WAL.of(database), Beside.SHM.of(database), database]


def replace_database(path: Path, new: Path, why: str) -> Path:
    """The old one is kept with its log, under a name such as trips.WHY-1.db, which is returned."""
    names = (path.with_name(f"{path.stem}.{why}-{n}{path.suffix}") for n in itertools.count(1))
    aside = next(name for name in names if not name.exists())
    for file, new_name in zip(sqlite_files(path), sqlite_files(aside), strict=True):
        if file.exists():
            file.replace(new_name)
    rename_durably(new, path)
    return aside


def file_version(path: Path) -> tuple[int, ...] | None:
    """It differs once the file has been changed or replaced. None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def state_mode(path: Path) -> int:
    """For its owner alone; and for the group too in a setgid folder, which services share."""
    return 0o660 if path.parent.stat().st_mode & stat.S_ISGID else 0o600


def write_state(path: Path, content: bytes) -> None:
    """Replace a file that all the box's services must be able to read and write."""
    with written_whole(path) as file:
        file.write(content)
        with suppress(PermissionError):  # FAT has no modes
            os.fchmod(file.fileno(), state_mode(path))


@contextmanager
def written_whole(path: Path) -> Iterator[BinaryIO]:
    """The file takes its name only once it is complete. It is private: it shows movements."""
    if path.exists() and not path.is_file():  # renaming would replace /dev/stdout or a pipe
        with path.open("wb") as file:
            yield file
        return
    require_no_database(path)
    target = path.resolve()
    try:
        handle, draft = tempfile.mkstemp(dir=target.parent, prefix=".edge-")
    except OSError as error:
        raise EdgeError(f"{path}: {error.strerror}") from None
    try:
        with open(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        rename_durably(Path(draft), target)
    finally:
        Path(draft).unlink(missing_ok=True)


def rename_durably(draft: Path, target: Path) -> None:
    os.replace(draft, target)
    sync_folder(target.parent)


def sync_folder(folder: Path) -> None:
    """Or a power cut could bring back a file that was replaced or removed."""
    with suppress(OSError), _opened(folder) as handle:  # some file systems cannot
        os.fsync(handle)


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private temporary folder. It also clears away those that killed runs left behind.

    A folder is in use for as long as some process holds a lock on it.
    """
    for left in Path(parent or tempfile.gettempdir()).glob("edge-scratch-*"):
        with suppress(OSError), _locked(left):  # in use, or another user's
            if any(left.iterdir()):  # an empty one may be new, and about to be locked
                shutil.rmtree(left)
    with (
        tempfile.TemporaryDirectory(prefix="edge-scratch-", dir=parent) as folder,
        _locked(Path(folder), wait=True),
    ):
        yield Path(folder)


@contextmanager
def _locked(folder: Path, *, wait: bool = False) -> Iterator[None]:
    with _opened(folder) as handle:
        fcntl.flock(handle, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield handle
    finally:
        os.close(handle)


def require_not_settings(settings: Path | None, *outputs: Path | str | None) -> None:
    for output in filter(None, outputs):
        if settings and os.path.isfile(output) and settings.samefile(output):
            raise EdgeError(f"{output}: writing this would overwrite the settings")


def require_no_database(path: Path) -> None:
    """No output is meant to replace a database, or the log that holds its newest trips."""
    target = path.resolve()
    for file in (target, Path(re.sub("-(wal|shm|journal)$", "", str(target)))):
        with suppress(OSError):
            if file.is_file() and _starts_like_sqlite(file):
                raise EdgeError(f"{path}: writing this would overwrite a database")


def _starts_like_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def read_password(path: Path) -> bytes:
    """Passwords come from protected files: anyone can read a command line or the settings."""
    require_private(path)
    lines = path.read_bytes().splitlines()
    if len(lines) != 1 or not 0 < len(lines[0]) <= _LONGEST_PASSWORD_BYTES:
        raise EdgeError(f"{path} must hold the password alone, on one line")
    return lines[0]


def require_private(path: Path) -> None:
    if path.stat().st_mode & (stat.S_IROTH | stat.S_IWOTH):
        raise EdgeError(f"{path} is open to other users: run chmod o-rw on it")
