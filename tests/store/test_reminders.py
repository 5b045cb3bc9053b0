"""Service reminders, through the command."""

import csv
import io
import time

import pytest

from edge.store import logbook
from edge.store.database import reading
from tests.send.boxes import BOX, UTC_S, store
from tests.store.test_logbook import CLINIC, DEPOT, HOME, drive

OTHER = "00000000000b"


@pytest.fixture(autouse=True)
def set_day(path, monkeypatch):
    """Days after 1 June 2026, on which it drove 10 km."""

    def later(days):
        monkeypatch.setattr(time, "time", lambda: UTC_S + 3600 + days * 86400)

    store(path, drive(0, HOME, DEPOT))
    later(0)
    return later


def first_id(listing):
    return listing.splitlines()[1].split()[0]


@pytest.mark.parametrize("has_reading", [True, False])
def test_a_distance_runs_down_and_starts_afresh_when_done(path, edge, set_day, has_reading):
    if has_reading:
        edge("odometer", "set", 5000)
    assert "later  due in 100 km" in edge("reminders", "set", "Chain", "--every", 100)
    store(path, drive(1, DEPOT, DEPOT, 24, distance_m=95_000))
    store(path, drive(9, HOME, HOME, 25, OTHER), box_id=OTHER)
    assert "soon   due in 5 km" in edge("reminders")
    store(path, drive(2, DEPOT, HOME, 48))
    set_day(3)
    assert "overdue by 5 km" in (listing := edge("reminders"))
    assert "due in 100 km" in edge("reminders", "done", first_id(listing))


def test_a_first_reading_does_not_move_one_that_counts_trips(edge):
    edge("reminders", "set", "Oil", "--in", "9,000", "--units", "mi")
    edge("odometer", "set", 80_000)
    assert "due in 9,000 mi" in edge("reminders", "--units", "mi")
    assert "due in 14,484 km" in edge("reminders")


def test_the_odometer_is_the_logbooks(path, edge):
    edge("odometer", "set", 5000, "--before", 1)
    store(path, drive(1, CLINIC, HOME, 2), drive(2, DEPOT, HOME, 3), drive(3, CLINIC, HOME, 4))
    edge("journey", 3, "--came-carried")
    *_, last = csv.DictReader(io.StringIO(edge("logbook", "-o", "-")))
    with reading(path) as db:
        at_km = logbook.last_odometer_m(db, BOX) / 1000
    assert at_km == pytest.approx(float(last["odometer_end_km"]), abs=0.01) and at_km > 5050


def test_it_does_not_tell_how_far_away_a_private_trip_ended(path, edge, set_day):
    edge("odometer", "set", 5000, "--before", 1)
    store(path, drive(1, CLINIC, HOME, 2))
    edge("label", 1, "--purpose", "private")
    set_day(1)
    assert "due in 100 km  at 5,120 km" in edge("reminders", "set", "Oil", "--in", 100)


def test_a_date_comes_near_and_a_single_reminder_goes_when_done(edge, set_day):
    listing = edge("reminders", "set", "Inspection", "--on", "2026-06-20", "--in", 9000)
    assert "later  due in 9,000 km or 19 days" in listing
    for days, words in [(5, "soon"), (19, "due now"), (20, "overdue by 1 day")]:
        set_day(days)
        assert words in edge("reminders")
    assert edge("reminders", "done", first_id(listing)) == ""
    assert "already done" in edge("reminders", "done", first_id(listing), fails=True)


def test_an_unset_clock_gives_way_to_the_last_trip(edge, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 60.0)
    assert "on 2027-06-01" in edge("reminders", "set", "Oil", "--every-months", 12)


def test_the_same_name_replaces_it(edge):
    edge("reminders", "set", "Oil", "--every", 100)
    (line,) = edge("reminders", "set", "oil", "--on", "2027-01-01").splitlines()[1:]
    assert line.endswith("on 2027-01-01, once")


def test_it_says_so_when_its_reading_is_removed(edge):
    reading_id = first_id(edge("odometer", "set", 5000))
    assert "due in 1,000 km" in edge("reminders", "set", "Belt", "--at", 6000)
    edge("odometer", "remove", reading_id)
    assert "needs an odometer reading" in edge("reminders")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "say when"),
        ("--at 6000", "no reading yet"),
        ("--at 6000 --in 5", "not both"),
        ("--every 0", "not a distance"),
        ("--in 1.5000", "not a distance"),
        ("--every-months 999", "months from 1"),
        ("--on 2026-02-30", "not a date"),
        ("--in 5 --vehicle bus", "no vehicle"),
    ],
)
def test_bad_input_is_refused(edge, options, cause):
    assert cause in edge("reminders", "set", "Oil", *options.split(), fails=True)
    assert edge("reminders") == ""
