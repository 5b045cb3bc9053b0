"""What every way out of the box offers."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from threading import Event
from typing import Protocol

from edge.upload.retry import keep_connected

LOOK_EVERY_S = 0.5
_LOOK_ANYWAY_S = 2.0  # the daemon's status and the calendar change without the database

Report = Callable[[str], None]  # is told what was sent


class Queue(Protocol):
    name: str  # of its bookmark

    def turn_on(self) -> None: ...


class Outlet:
    """`watch` sends whenever the database changes. One with a lasting connection overrides it."""

    def __init__(self, database: Path, queues: Sequence[Queue]) -> None:
        self._database, self.queues = database, queues

    def requeue_all(self) -> None:
        """Have what was sent, or passed over, wait again, where that makes sense."""

    def send_once(self, report: Report) -> None:
        raise NotImplementedError

    def watch(self, stop: Event, report: Report) -> None:
        last_look: object = None

        def step(_: None) -> None:
            nonlocal last_look
            look = (file_versions(self._database), time.monotonic() // _LOOK_ANYWAY_S)
            if look != last_look:
                self.send_once(report)
                last_look = look
            stop.wait(LOOK_EVERY_S)

        keep_connected(nullcontext, step, stop)


def file_versions(path: Path) -> list[tuple[int, ...]]:
    """Of a file, and of its write-ahead log if it has one."""
    versions: list[tuple[int, ...]] = []
    for suffix in ("", "-wal"):
        with suppress(OSError):
            status = os.stat(f"{path}{suffix}")
            versions.append((status.st_ino, status.st_size, status.st_ctime_ns))
    return versions
