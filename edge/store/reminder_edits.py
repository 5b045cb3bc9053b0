"""Setting a service reminder, marking it done and removing it. They merge as readings do."""

import re
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from edge.config.driving import DrivingSettings
from edge.core.errors import EdgeError, blaming
from edge.core.local_time import parse_day
from edge.core.text import checked_name, name_key
from edge.logbook.odometer import parse_distance_m
from edge.logbook.reminders import MOST_MONTHS, Reminder
from edge.store import logbook, logbook_edits, queries, reminders, rows
from edge.store.sql import Database, transaction


class Plan(NamedTuple):
    """As typed. Without a first distance or date, the interval counts from now."""

    unit: str
    at: str | None = None  # on the odometer
    after: str | None = None  # a distance from now
    on: str | None = None
    every: str | None = None
    months: str | None = None


def set_reminder(
    db: Database,
    settings: DrivingSettings,
    vehicle: str | None,
    name: str,
    plan: Plan,
    now_utc_s: float,
) -> None:
    """It replaces the vehicle's reminder of that name."""
    with blaming("name"):
        name = checked_name(name)
    with blaming("months"):
        months = _months(plan.months)
    with blaming("on"):
        due_day = parse_day(plan.on).isoformat() if plan.on else None
    at_m, after_m, every_m = (_distance_m(plan, field) for field in ("at", "after", "every"))
    if not (at_m or after_m or every_m or months or plan.on):
        with blaming("on"):
            raise EdgeError("say when it is due: give a distance, a date or how often")
    if at_m and after_m:
        with blaming("at"):
            raise EdgeError("give the odometer when it is due or the distance from now, not both")
    with transaction(db):
        # A box that was replaced keeps the vehicle's name, but would never tell of it.
        box_id, _ = reminders.last_trip(db, logbook_edits.box_of(db, vehicle), now_utc_s)
        rows.add_box(db, box_id)
        if at_m and logbook.last_odometer_m(db, box_id) is None:
            with blaming("at"):
                raise EdgeError(
                    "the odometer has no reading yet: add one first, or give the distance from now"
                )
        old = _named(db, box_id, name)
        new = Reminder(old.uuid, old.box_id, name, at_m, every_m=every_m, every_months=months)
        if not at_m:
            new = _due_after(db, new, after_m or every_m, now_utc_s)
        _save(db, new._replace(due_day=due_day or _next_day(db, settings, new, now_utc_s)))


def mark_done(db: Database, settings: DrivingSettings, short_id: str, now_utc_s: float) -> None:
    """One that repeats counts afresh from here and now. Any other goes."""
    with transaction(db):
        old = _find(db, short_id)
        if not old.repeats:
            remove(db, short_id, now_utc_s)
            return
        new = _due_after(db, old, old.every_m, now_utc_s)
        _save(db, new._replace(due_day=_next_day(db, settings, old, now_utc_s)))


def remove(db: Database, short_id: str, now_utc_s: float) -> None:
    with transaction(db):
        _save(db, _find(db, short_id)._replace(removed_utc_s=now_utc_s))


def _due_after(
    db: Database, reminder: Reminder, distance_m: float | None, now_utc_s: float
) -> Reminder:
    if distance_m is None:
        return reminder._replace(due_m=None, counted_from_utc_s=None)
    at_m, from_utc_s = logbook.last_odometer_m(db, reminder.box_id), None
    if at_m is None:
        # With the last trip in the count, as that may go on, or be followed by some with no date.
        from_utc_s = reminders.last_trip(db, reminder.box_id, now_utc_s)[1] - 1
        at_m = logbook.driven_since_m(db, reminder.box_id, from_utc_s)
    return reminder._replace(due_m=at_m + distance_m, counted_from_utc_s=from_utc_s)


def _next_day(
    db: Database, settings: DrivingSettings, reminder: Reminder, now_utc_s: float
) -> str | None:
    if not reminder.every_months:
        return None
    today = reminders.today(db, settings, reminder.box_id, now_utc_s)
    if today is None:
        raise EdgeError("the clock is not set: set the reminder with the date on which it is due")
    return (today + relativedelta(months=reminder.every_months)).isoformat()


def _named(db: Database, box_id: str, name: str) -> Reminder:
    """The vehicle's reminder of that name, or else a new one."""
    vehicle_of = queries.vehicle_by_box(db)
    for old in reminders.all_reminders(db):
        is_its_own = vehicle_of.get(old.box_id) == vehicle_of[box_id]
        if is_its_own and name_key(old.name) == name_key(name):
            return old
    return Reminder(logbook_edits.new_uuid(), box_id, name)


def _find(db: Database, short_id: str) -> Reminder:
    reminder = Reminder(**logbook_edits.find(db, "reminders", short_id, "reminder"))
    if reminder.removed_utc_s is not None:
        raise EdgeError(f"the reminder {reminder.name!r} is already done or removed")
    return reminder


def _save(db: Database, reminder: Reminder) -> None:
    logbook_edits.save(db, "reminders", reminder._asdict())


def _distance_m(plan: Plan, field: str) -> float | None:
    if not (text := getattr(plan, field)):
        return None
    with blaming(field):
        if distance_m := parse_distance_m(text, plan.unit, f"a distance in {plan.unit}"):
            return distance_m
        raise EdgeError(f"not a distance above 0 {plan.unit}: {text[:40]!r}")


def _months(text: str | None) -> int | None:
    if not text:
        return None
    if not (re.fullmatch(r"[0-9]{1,3}", text.strip()) and 1 <= int(text) <= MOST_MONTHS):
        raise EdgeError(f"not a number of months from 1 to {MOST_MONTHS}: {text[:40]!r}")
    return int(text)
