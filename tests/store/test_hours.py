"""Night driving, standing, hours a day and the break reminder."""

import csv
import io
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from math import nan
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.config.driving import DrivingSettings, Hours
from edge.core.errors import EdgeError
from edge.core.local_time import DAYS, WeeklyHours, local
from edge.core.results import Second, Stint
from edge.judging.alerts import AlertPolicy
from edge.judging.events.warnings import BreakReminder
from edge.judging.trips.hours import HoursTally
from edge.simulation.vehicle import Stretch, drive
from tests.box.box import RULES_ONLY, installed_box
from tests.box.helpers import SENSORS, START_UTC_S
from tests.send.boxes import store, trip
from tests.store.drives import SET_OFF, STOP, live, record, recorder, samples, stored

BERLIN = ZoneInfo("Europe/Berlin")
HOUR_S = 3600


def utc_s(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp()


def second(time_s, speed_mps=20.0, utc_offset_s=nan):
    return Second(time_s, time_s + utc_offset_s, nan, nan, speed_mps, speed_mps, *[nan] * 6)


def reminders_min(*spells_min, earlier=None, **settings):
    """Drive and stop by turns. Give the minute of each reminder."""
    policy, now_s = AlertPolicy(), 0
    reminder = BreakReminder(Hours(**settings), policy)
    reminder.earlier = earlier
    for number, minutes in enumerate(spells_min):
        for time_s in range(now_s + 1, now_s + minutes * 60 + 1) if number % 2 == 0 else ():
            reminder.add_moving(second(time_s, utc_offset_s=nan if time_s < 40 else 1e9))
        now_s += minutes * 60
    return [round(alert.time_s / 60) for alert in policy.alerts]


@pytest.mark.parametrize(
    ("spells_min", "expected"),
    [
        ((200,), [120, 150, 180]),
        ((60, 2, 65), [120]),  # a wait in traffic counts
        ((60, 10, 65), [130]),  # a short stop adds nothing, and ends nothing
        ((110, 16, 110), []),
        ((125, 16, 125), [120, 261]),
    ],
)
def test_the_reminder_counts_the_time_since_a_real_break(spells_min, expected):
    assert reminders_min(*spells_min) == expected
    assert reminders_min(*spells_min, break_after_min=0) == []


@pytest.mark.parametrize(("stopped_min", "expected"), [(10, [20]), (20, [])])
def test_the_reminder_counts_on_from_before_a_reboot(stopped_min, expected):
    assert reminders_min(30, earlier=Stint(100 * 60, 1e9 - stopped_min * 60)) == expected


def test_the_box_beeps_for_a_break_across_a_reboot_and_rejudging_keeps_it(path, edge, tmp_path):
    settings = tmp_path / "edge.toml"
    settings.write_text("[driving.hours]\nbreak_after_min = 1.5\n")
    config = replace(RULES_ONLY, driving=replace(RULES_ONLY.driving, hours=Hours(1.5)))
    beeps = []
    for later_s in (0, 600):
        script = (*SET_OFF, Stretch(40), *STOP)
        block = drive(script, SENSORS, start_utc_s=START_UTC_S + later_s).samples
        with installed_box([block], path, config) as box:
            box.finish()
            beeps.append(box.beeps.count("break_due"))
    assert beeps == [0, 1]
    edge("rejudge", 2, "--config", settings)
    assert "at the wheel without a break" in edge("trips", 2)


@pytest.mark.parametrize(
    ("start", "night_h"),
    [
        ("2026-06-01T23:30", 5),
        ("2026-06-01T19:00", 2),
        ("2026-06-01T04:30", 1.5),
        ("2026-06-01T10:00", 0),
        ("2026-03-29T01:00", 4),  # the clocks go forward
    ],
)
def test_night_is_in_the_vehicles_own_time(start, night_h):
    tally = HoursTally(DrivingSettings(time_zone="Europe/Berlin"), 0)
    for time_s in range(1, 5 * HOUR_S + 1):
        tally.add(second(time_s))
    assert tally.night_s(0, 5 * HOUR_S, utc_s(start)) == night_h * HOUR_S
    assert tally.night_s(0, 5 * HOUR_S, nan) is None


def test_standing_counts_stops_and_the_wait_before_a_trip_even_after_a_power_cut(path):
    script = (Stretch(100), *SET_OFF, *STOP, Stretch(50), *SET_OFF, Stretch(10), *STOP)
    record(path, live(samples(script)))
    recorder(path, "boot 2").close()
    (row,) = stored(path)
    assert row["waited_s"] == pytest.approx(102, abs=4)
    assert row["standing_s"] == pytest.approx(105 + 65, abs=6)
    assert row["driving_s"] == pytest.approx(20 + 30, abs=4)


@pytest.mark.parametrize(("wait_s", "standing_s"), [(40 * 60, 40 * 60), (9 * HOUR_S, 0)])
def test_a_night_on_permanent_power_is_not_standing(wait_s, standing_s):
    tally = HoursTally(DrivingSettings(), 0)
    tally.add_wait(wait_s)
    tally.add(second(1))
    assert tally.standing_s == standing_s


def test_a_night_drive_is_split_at_the_vehicles_midnight(path, edge):
    hours = {"driving_s": 5 * HOUR_S, "night_s": 4 * HOUR_S, "standing_s": 900, "waited_s": 900}
    place = {"time_zone": "Europe/Berlin"}
    late = trip(0, start_utc_s=utc_s("2026-06-01T21:00"), end_s=100 + 5 * HOUR_S, **hours, **place)
    hours = {"driving_s": 360, "night_s": 0, "standing_s": 1800}
    store(path, late, trip(1, start_utc_s=utc_s("2026-06-02T12:00"), **hours, **place))
    store(path, trip(2, start_utc_s=None))
    rows = list(csv.reader(io.StringIO(edge("hours", "-o", "-"))))[1:]
    assert [[row[0], *row[3:]] for row in rows] == [
        ["2026-06-01", "3.0", "2.0", "0.25"],
        ["2026-06-02", "2.1", "2.0", "0.5"],
    ]
    assert "driven that day 2:06:00" in edge("trips", 2)


@given(
    st.sets(st.sampled_from(DAYS), min_size=1),
    st.tuples(st.integers(0, 24), st.integers(0, 24)),
    st.integers(0, 60 * 86400),
)
def test_weekly_hours_hold_just_the_moments_in_their_spans(days, hours, later_s):
    weekly = WeeklyHours.parse(",".join(days), "{}:00-{}:00".format(*hours))
    moment = local(utc_s("2026-05-01") + later_s, BERLIN)
    spans = weekly.spans(moment.date(), moment.date(), BERLIN)
    assert weekly.contains(moment) == any(a <= moment.timestamp() < b for a, b in spans)


@given(st.text("monfriS-,:0123459 ", max_size=12))
def test_any_text_is_read_as_days_or_hours_or_is_refused(text):
    for words in ((text, None), (None, text)):
        with suppress(EdgeError):
            assert 0 < WeeklyHours.parse(*words).minutes <= 24 * 60


def test_days_may_wrap_round_the_week():
    assert WeeklyHours.parse("Fri-mon, wednesday").days == {4, 5, 6, 0, 2}
