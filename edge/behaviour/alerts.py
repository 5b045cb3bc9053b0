"""The alert policy: what is worth a beep, and how soon again.

Detectors offer a beep whenever they see cause. It sounds unless one of the same kind sounded a
short while ago, so that one bad moment is one beep.
"""

from collections import defaultdict
from math import inf

from edge.reasons import Reason, because
from edge.results import Alert

_COOL_DOWN_S = {"overspeed": 60.0, "aggressive": 600.0, "inattentive": 600.0}
_EVENT_COOL_DOWN_S = 10.0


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
