"""The break reminder.

It counts the time at the wheel since the last real break. A wait in traffic counts as driving. A
longer stop that is still too short for a break adds nothing, but the count goes on after it. That
holds across a reboot too: the store tells of the earlier driving, and UTC says how long ago it was.
"""

from math import inf, isnan

from edge.behaviour.alerts import AlertPolicy
from edge.config.driving import Hours
from edge.results import TRIP_ENDS_AFTER_S, Second, Stint

_AGAIN_AFTER_S = 1800


class BreakReminder:
    def __init__(self, settings: Hours, policy: AlertPolicy) -> None:
        self.settings = settings
        self.earlier: Stint | None = None  # the driving before this boot
        self._policy = policy
        self._reminded_at_s = -inf  # on the count of `_driven_s`
        self._driven_s = 0.0
        self._set_off_s = self._moved_s = -inf

    def add_moving(self, second: Second) -> None:
        """Take each second in which the vehicle moved on a trip."""
        break_s, due_s = 60 * self.settings.break_min, 60 * self.settings.break_after_min or inf
        stopped_s, self._moved_s = second.time_s - self._moved_s, second.time_s
        if stopped_s >= break_s:
            self._driven_s, self._reminded_at_s, self._set_off_s = 0.0, -inf, second.time_s
        self._driven_s += stopped_s if stopped_s < TRIP_ENDS_AFTER_S else 1
        if self.earlier and not isnan(second.utc_s):
            set_off_utc_s = second.utc_s - (second.time_s - self._set_off_s)
            if abs(set_off_utc_s - self.earlier.end_utc_s) < break_s:
                self._driven_s += self.earlier.driven_s
            self.earlier = None
        if self._driven_s >= due_s and self._driven_s >= self._reminded_at_s + _AGAIN_AFTER_S:
            self._reminded_at_s = self._driven_s
            hours, minutes = divmod(int(self._driven_s // 60), 60)
            reason = f"{hours} h {minutes:02} min at the wheel without a break"
            self._policy.offer("break_due", second.time_s, reason)
