"""Notes the faults that last, and saves them without holding up the loop."""

import math
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edge.daemon.health import LASTING_S
from edge.errors import EdgeError
from edge.faults import MOST_FAULTS, Fault, add_faults
from edge.status import Part

_LAST_EXIT_FILE = "last-exit"  # the unit writes systemd's $SERVICE_RESULT here after each exit
_EXITS = {"watchdog": "it hung", "oom-kill": "memory ran out", "timeout": "it hung"}
_SAVE_APART_S = 10.0  # spares the card, and one that refuses
_WAIT_AT_EXIT_S = 2.0


class _Noted(NamedTuple):
    name: str
    part: Part
    since_s: float


class FaultRecorder:
    def __init__(self, database: Path, runtime_folder: Path, now_s: float) -> None:
        self._database = database
        self._since_s: dict[tuple[str, str], float] = {}  # by part and state, while it goes on
        self._noted: set[tuple[str, str]] = set()
        self._unsaved: deque[_Noted] = deque(maxlen=MOST_FAULTS)
        self._saver: threading.Thread | None = None
        self._save_due_s = now_s + LASTING_S  # by when the GPS may have given the time
        self._now_s, self._utc_offset_s = now_s, math.nan
        with suppress(OSError):
            if (result := (runtime_folder / _LAST_EXIT_FILE).read_text().strip()) != "success":
                detail = f"restarted by systemd: {_EXITS.get(result, f'it crashed ({result})')}"
                self._unsaved.append(_Noted("daemon", Part("failed", detail), now_s))

    def update(self, parts: dict[str, Part], now_s: float, utc_offset_s: float) -> None:
        """`utc_offset_s` turns `now_s` into UTC, and is NaN until the GPS has given the time."""
        self._now_s, self._utc_offset_s = now_s, utc_offset_s
        self._since_s = {
            (name, part.state): self._since_s.get((name, part.state), now_s)
            for name, part in parts.items()
            if part.state in ("failed", "warning")
        }
        self._noted &= self._since_s.keys()
        for (name, state), since_s in self._since_s.items():
            if now_s - since_s >= LASTING_S and (name, state) not in self._noted:
                self._noted.add((name, state))
                self._unsaved.append(_Noted(name, parts[name], since_s))
        if now_s >= self._save_due_s:
            self._start_saving()

    def close(self) -> None:
        self._wait_for_saver()
        self._start_saving()
        self._wait_for_saver()

    def _wait_for_saver(self) -> None:
        if self._saver:
            self._saver.join(_WAIT_AT_EXIT_S)

    def _start_saving(self) -> None:
        if self._unsaved and not (self._saver and self._saver.is_alive()):
            self._save_due_s = self._now_s + _SAVE_APART_S
            is_gps_time = not math.isnan(self._utc_offset_s)
            offset_s = self._utc_offset_s if is_gps_time else time.time() - self._now_s
            faults = [
                Fault(name, part.state, part.detail, since_s + offset_s, is_gps_time)
                for name, part, since_s in self._unsaved
            ]
            self._saver = threading.Thread(target=self._save, args=(faults,), daemon=True)
            self._saver.start()

    def _save(self, faults: list[Fault]) -> None:
        with suppress(OSError, EdgeError):  # the disk may be the fault: they wait for the next try
            add_faults(self._database, faults)
            for _ in faults:
                self._unsaved.popleft()
