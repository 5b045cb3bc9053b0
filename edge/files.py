"""Writing a file so that a failure loses nothing."""

import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from edge.errors import EdgeError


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
    with suppress(OSError), _opened(target.parent) as folder:  # some file systems cannot
        os.fsync(folder)  # or a power cut could bring the old file back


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
