"""Reports the box's health. Without that, a broken box would be as silent as a good drive."""

import logging
import math
from collections.abc import Callable
from contextlib import suppress

from edge.hardware.host import Host
from edge.status import Part

LASTING_S = 10.0  # a shorter fault is a glitch, or a device that is still starting
_CHIRP_APART_S = 600.0  # a loose wire must not nag
_LOG_APART_S = 60.0  # nor fill the journal
_LEVELS = {"failed": logging.ERROR, "warning": logging.WARNING}

log = logging.getLogger(__name__)


class HealthReporter:
    """Logs each change in a part's health. Chirps once when the box is ready, and plays the fault
    pattern when a part stays failed."""

    def __init__(self, play: Callable[[str], None]) -> None:
        self._play = play
        self._logged: dict[str, Part] = {}
        self._logged_s: dict[tuple[str, str], float] = {}
        self._failed_since_s: dict[str, float] = {}
        self._chirped: set[str] = set()
        self._chirped_s: dict[str, float] = {}
        self._was_ready = self._was_in_trip = False

    def update(self, parts: dict[str, Part], now_s: float, is_judging: bool, in_trip: bool) -> None:
        if parts != self._logged:
            self._log(parts, now_s)
        since_s = self._failed_since_s = {
            name: self._failed_since_s.get(name, now_s)
            for name, part in parts.items()
            if part.state == "failed"
        }
        if is_judging and not since_s and not self._was_ready:
            self._was_ready = True
            self._play("ready")
        if in_trip and not self._was_in_trip:  # whoever drives now may not have heard it
            self._chirped.clear()
        self._was_in_trip = in_trip
        self._chirped &= since_s.keys()
        unannounced = [
            name
            for name in since_s.keys() - self._chirped
            if now_s - since_s[name] >= LASTING_S
            and now_s - self._chirped_s.get(name, -math.inf) >= _CHIRP_APART_S
        ]
        if unannounced:
            self._chirped.update(unannounced)
            self._chirped_s.update(dict.fromkeys(unannounced, now_s))
            self._play("fault")

    def _log(self, parts: dict[str, Part], now_s: float) -> None:
        for name, part in parts.items():
            if part == self._logged.get(name) or part.state == "waiting":
                continue
            if now_s - self._logged_s.get((name, part.state), -math.inf) >= _LOG_APART_S:
                self._logged[name], self._logged_s[name, part.state] = part, now_s
                level = _LEVELS.get(part.state, logging.INFO)
                log.log(level, "%s %s: %s", name, part.state, part.detail)


class Supply:
    """The Pi's under-voltage flag. It is remembered, since a dip is over before anyone looks."""

    def __init__(self, host: Host) -> None:
        self._flag = host.under_voltage_flag()
        self.was_low: bool | None = None

    def check(self) -> Part:
        if self._flag is not None and not self.was_low:
            with suppress(OSError), open(self._flag, "rb", buffering=0) as flag:
                self.was_low = flag.read(1) == b"1"
        if self.was_low is None:
            return Part("off", "this computer reports no supply voltage")
        if self.was_low:
            return Part("warning", "under-voltage seen; use a stronger adapter and a short cable")
        return Part("ok", "no under-voltage seen")
