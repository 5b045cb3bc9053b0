"""The beeps that the owner does not want: some kinds, and some hours of the day."""

from edge.config.driving import MUTABLE_KINDS, DrivingSettings
from edge.local_time import WeeklyHours, local, zone_named


def is_silenced(kind: str, utc_s: float, settings: DrivingSettings) -> bool:
    """Never an impact. While the time is not known, it is no quiet hour."""
    if kind in settings.muted:
        return True
    if not settings.quiet_hours or kind not in MUTABLE_KINDS:
        return False
    now = local(utc_s, zone_named(settings.time_zone))
    return now is not None and WeeklyHours.parse(hours=settings.quiet_hours).contains(now)
