"""Reading service reminders, with the odometer and the date that they are measured against.

`now_utc_s` comes from the caller, since a browser or the GPS may know better than the clock.
"""

import functools
from datetime import date

from edge.config.driving import DrivingSettings
from edge.core.local_time import local
from edge.logbook.reminders import STATES, Outlook, Reminder, outlook
from edge.store import logbook, queries
from edge.store.queries import VEHICLE
from edge.store.sql import Database

_BOXES_OF_ITS_VEHICLE = (
    f"SELECT id FROM boxes WHERE {VEHICLE} = (SELECT {VEHICLE} FROM boxes WHERE id = ?)"
)


def all_reminders(db: Database) -> list[Reminder]:
    sql = f"SELECT {', '.join(Reminder._fields)} FROM reminders WHERE removed_utc_s ISNULL"
    return [Reminder(*row) for row in db.execute(f"{sql} ORDER BY name COLLATE NOCASE, uuid")]


def outlooks(db: Database, settings: DrivingSettings, now_utc_s: float) -> list[Outlook]:
    """The most urgent first."""
    vehicle_of, found = queries.vehicle_by_box(db), []
    odometer_of = functools.cache(functools.partial(logbook.last_odometer_m, db))
    for reminder in all_reminders(db):
        box_id, at_m = reminder.box_id, None
        if reminder.counted_from_utc_s is not None:
            at_m = logbook.driven_since_m(db, box_id, reminder.counted_from_utc_s)
        elif reminder.due_m is not None:
            at_m = odometer_of(box_id)
        day = today(db, settings, box_id, now_utc_s)
        found.append(outlook(reminder, vehicle_of.get(box_id, box_id), at_m, day))
    return sorted(found, key=lambda each: (STATES.index(each.state), each.vehicle))


def today(db: Database, settings: DrivingSettings, box_id: str, now_utc_s: float) -> date | None:
    now = local(now_utc_s, logbook.zone_now(db, settings, box_id))
    return now.date() if now else None


def last_trip(db: Database, box_id: str, now_utc_s: float) -> tuple[str, float]:
    """Which of the vehicle's boxes drove last, and when it set off. Without a trip: this, now."""
    sql = (
        f"SELECT box_id, sort_utc_s FROM trips WHERE box_id IN ({_BOXES_OF_ITS_VEHICLE})"
        " AND sort_utc_s <= ? ORDER BY 2 DESC LIMIT 1"
    )
    return db.execute(sql, [box_id, now_utc_s]).fetchone() or (box_id, now_utc_s)
