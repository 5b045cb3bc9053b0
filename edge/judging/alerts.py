"""The alert policy: what is worth a beep, and how soon again.

Detectors offer a beep whenever they see cause. It sounds unless one of the same kind sounded a
short while ago, so that one bad moment is one beep. The owner may silence some kinds, and some
hours of the day.
"""

from collections import defaultdict
from math import inf

from edge.config.driving import DrivingSettings
from edge.core.local_time import WeeklyHours, local, zone_named
from edge.core.reasons import Reason, because
from edge.core.results import Alert

_COOL_DOWN_S = {"overspeed": 60.0, "aggressive": 600.0, "inattentive": 600.0}
_EVENT_COOL_DOWN_S = 10.0
_SOUND_IN_QUIET_HOURS = ("impact", "inattentive", "break_due")  # drivers tire most at night


class AlertPolicy:
    def __init__(self) -> None:
        self.alerts: list[Alert] = []  # the caller empties it
        self._quiet_until_s: defaultdict[str, float] = defaultdict(lambda: -inf)

    def is_due(self, kind: str, now_s: float) -> bool:
        return now_s >= self._quiet_until_s[kind]

    def offer(
        self, kind: str, now_s: float, reason: Reason | str, road_name: str | None = None
    ) -> None:
        if self.is_due(kind, now_s):
            self._quiet_until_s[kind] = now_s + _COOL_DOWN_S.get(kind, _EVENT_COOL_DOWN_S)
            reason = because(reason) if isinstance(reason, str) else reason
            self.alerts.append(Alert(now_s, kind, reason.text, reason.parts, road_name))


def is_silenced(kind: str, utc_s: float, settings: DrivingSettings) -> bool:
    """Impacts are never silenced. Quiet hours apply only once the time is known."""
    if kind in settings.muted:
        return True
    if not settings.quiet_hours or kind in _SOUND_IN_QUIET_HOURS:
        return False
    now = local(utc_s, zone_named(settings.time_zone))
    return now is not None and WeeklyHours.parse(hours=settings.quiet_hours).contains(now)
