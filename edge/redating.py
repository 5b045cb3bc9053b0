"""Works out a trip's new date from what its owner typed."""

import re
from datetime import time

from edge.config.driving import DrivingSettings
from edge.errors import EdgeError
from edge.local_time import local, parse_utc_s, zone_named
from edge.store import dating, queries
from edge.store.database import Database, Row
from edge.trips.hours import HoursTally

_NOON = time(12)  # for a day with no time, so that it invents no night driving


def redate(
    db: Database, trip: Row, start: str | None, zone_name: str | None, settings: DrivingSettings
) -> None:
    """`start` is a local date, perhaps with a time. What is not given stays as it was."""
    if zone_name is not None and not zone_named(zone_name):
        raise EdgeError(f"not a time zone such as Europe/Berlin: {zone_name[:60]!r}")
    zone_name = zone_name or trip["time_zone"] or settings.time_zone
    start_utc_s, zone = trip["start_utc_s"], zone_named(zone_name)
    if start is not None:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", start):
            before = local(start_utc_s, zone)
            start = f"{start}T{before.time() if before else _NOON}"
        start_utc_s = parse_utc_s(start, zone)
    night_s = trip["night_s"]  # a trip that came as a summary has no seconds to count
    if start_utc_s is not None and (seconds := queries.seconds(db, trip["id"])):
        hours = HoursTally(settings, trip["start_s"])
        hours.time_zone = zone_name
        for second in seconds:
            hours.add(second)
        night_s = hours.night_s(trip["start_s"], trip["end_s"], start_utc_s - trip["start_s"])
    dating.set_date(db, trip["id"], start_utc_s, zone_name, night_s)
