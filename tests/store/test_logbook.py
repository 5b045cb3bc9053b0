"""Places, purposes, the odometer and the schedule, through the commands."""

import csv
import io
import json
import struct
import time

import pytest

from edge.cli.main import main
from edge.store import shifts
from edge.store.database import writing
from tests.send.boxes import BOX, UTC_S, store, trip
from tests.store.drives import SET_OFF, STOP, errand, live, record, recorder, samples, stored

HOME, DEPOT, CLINIC = (48.123456, 11.5), (48.2, 11.6), (48.3, 11.7)
MONDAY_10_00_IN_BERLIN = UTC_S


def drive(number, start, end, hours=0.0, box_id=BOX, **changes):
    """Ten minutes and 10 km, that many hours after 10:00 on a Monday."""
    changes = {"start_position": start, "end_position": end, "time_zone": "Europe/Berlin"} | changes
    changes.setdefault("driver_status", "default")  # a guess would not enter the logbook
    changes["track"] = [(101, *start), (700, *end)]
    return trip(number, box_id, start_utc_s=MONDAY_10_00_IN_BERLIN + hours * 3600, **changes)


@pytest.fixture
def week(path, edge, monkeypatch):
    """Three trips on Monday and one on Saturday. It is now Saturday evening."""
    store(
        path,
        drive(0, HOME, DEPOT),
        drive(1, DEPOT, CLINIC, 2),
        drive(2, CLINIC, HOME, 9),
        drive(3, HOME, DEPOT, 5 * 24),
        recording="made.csv",
    )
    monkeypatch.setattr(time, "time", lambda: UTC_S + 5.4 * 86400)
    edge("places", "add", "Home", "--start-of", 1)
    edge("places", "add", "Depot", "--at", "48.2005, 11.6", "--radius", 100)


@pytest.fixture
def book(edge):
    def read(*names, options=()):
        text = edge("logbook", "-o", "-", *options).removeprefix("\ufeff")
        rows = [[row[name] for name in names] for row in csv.DictReader(io.StringIO(text))]
        return rows if len(names) > 1 else [cell for (cell,) in rows]

    return read


def import_into(target, source):
    assert main(["import", str(source), "--db", str(target)]) == 0


def test_past_trips_read_from_and_to_in_the_vehicles_own_time(week, edge, book):
    assert book("date", "start", "end", "from", "to", "distance_km", "driver")[:2] == [
        ["2026-06-01", "10:00", "10:10", "Home", "Depot", "10.0", "driver A"],
        ["2026-06-01", "12:00", "12:10", "Depot", "48.3000 N 11.7000 E", "10.0", "driver A"],
    ]
    assert "Home to Depot" in edge("trips") and "Home to Depot" in edge("trips", 1)
    assert book("date", options=["--since", "2026-06-02"]) == ["2026-06-06"]
    assert book("distance_mi", options=["--units", "miles"]) == ["6.21"] * 4


def test_a_small_place_inside_a_large_one_names_the_trip(week, edge, book):
    edge("places", "add", "Town", "--at", "48.2,11.6", "--radius", 20_000)
    assert book("to") == ["Depot", "Town", "Home", "Depot"]


def test_a_southern_position_is_not_taken_for_an_option(edge):
    assert "-33.9000,-70.6000" in edge("places", "add", "Casa", "--at", "-33.9,-70.6")


def test_a_late_first_fix_still_starts_where_the_last_trip_ended(path, edge, book):
    store(
        path, drive(0, DEPOT, HOME), drive(1, (48.126, 11.5), DEPOT, 2), drive(2, CLINIC, HOME, 4)
    )
    edge("places", "add", "Home", "--end-of", 1)
    edge("places", "add", "Depot", "--end-of", 2)
    assert book("kind", "from")[1:] == [
        ["trip", "Home"],
        ["box off", ""],
        ["trip", "48.3000 N 11.7000 E"],
    ]


def test_the_most_specific_rule_decides_and_a_tap_outranks_it(week, edge, book):
    edge("rules", "add", "business", "--days", "mon-fri", "--hours", "08:00-17:00")
    edge("rules", "add", "commute", "--place", "depot", "--place", "Home")
    assert book("purpose") == ["commute", "business", "", "commute"]
    edge("label", 4, "--purpose", "business")
    rule_id = edge("rules").splitlines()[1].split()[0]
    edge("rules", "remove", rule_id)
    assert book("purpose") == ["business", "business", "", "business"]
    edge("label", 4, "--purpose", "none")
    assert book("purpose")[3] == ""
    totals = edge("logbook").split("\n\n")[1].splitlines()
    assert [" ".join(line.split()) for line in totals] == [
        "business 20.00 km",
        "commute 0.00 km",
        "private 0.00 km",
        "not set 20.00 km",
        "all 40.00 km",
    ]


def test_later_edits_are_marked_but_a_prompt_first_entry_is_not(week, edge, book, monkeypatch):
    edge("label", 1, 2, "--purpose", "business", "--note", "parts")
    edge("label", 2, "--purpose", "commute", "--driver", "driver B")
    monkeypatch.setattr(time, "time", lambda: UTC_S + 30 * 86400)
    edge("label", 3, "--note", "an afterthought")
    first, second, third, _ = book("edited")
    assert first == ""
    assert sorted(second.split("; ")) == [
        "driver changed on 2026-06-06",
        "purpose changed from business on 2026-06-06",
    ]
    assert third == "note added on 2026-07-01"


@pytest.mark.parametrize("units", ["km", "mi"])
def test_the_odometer_adds_up(week, edge, book, units):
    edge("odometer", "set", 1000, "--before", 2)
    edge("odometer", "set", 1075, "--after", 3)
    edge("odometer", "set", "1084,5")
    names = [f"{name}_{units}" for name in ("odometer_start", "distance", "odometer_end")]
    rows = [list(map(float, row)) for row in book(*names, options=["--units", units])]
    assert [start + distance for start, distance, _ in rows] == pytest.approx([r[2] for r in rows])
    assert [row[0] for row in rows[1:]] == [row[2] for row in rows[:-1]]
    assert book("kind", "distance_km", "odometer_end_km") == [
        ["trip", "10.0", "1000.0"],
        ["reading", "0.0", "1000.0"],
        ["trip", "10.0", "1010.0"],
        ["trip", "10.0", "1020.0"],
        ["box off", "55.0", "1075.0"],
        ["trip", "10.0", "1085.0"],
        ["correction", "-0.5", "1084.5"],
    ]
    assert book("odometer_start_km", options=["--since", "2026-06-06"])[0] == "1075.0"


def test_a_reading_can_be_corrected_but_not_run_backwards(week, edge, book):
    edge("odometer", "set", 1000, "--before", 1)
    reading_id = edge("odometer", "set", 10400).splitlines()[-1].split()[0]
    assert "backwards" in edge("odometer", "correct", reading_id, 900, fails=True)
    edge("odometer", "correct", reading_id, 1040)
    last = book("kind", "odometer_end_km", "edited")[-1]
    assert last == ["reading", "1040.0", "reading changed from 10400.0 km on 2026-06-06"]


def test_names_and_notes_stay_text_in_a_spreadsheet(week, edge, book, tmp_path):
    edge("places", "add", "=SUM(A1)", "--end-of", 2)
    edge("label", 2, '--note=-2+3, "quoted"\nSüd', "--driver", "@<b>")
    assert book("to", "note", "driver")[1] == ["'=SUM(A1)", '\'-2+3, "quoted" Süd', "'@<b>"]
    assert "'@<b>" in edge("hours", "-o", "-")
    edge("logbook", "-o", tmp_path / "book.html")
    page = (tmp_path / "book.html").read_text()
    assert "@&lt;b&gt;" in page and "40.00" in page and "<script" not in page


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("places add X", "--end-of"),
        ("places add X --at north", "not a position"),
        ("places add X --at 91,0", "not a latitude"),
        ("places add X --at nan,0", "not a latitude"),
        ("places add X --at 1,1 --radius 0", "radius"),
        ("places remove Nowhere", "no place"),
        ("rules add leisure", "one of business"),
        ("rules add private --place Nowhere", "no place"),
        ("rules add private --days someday", "not days"),
        ("rules add private --hours 25:00-03:00", "not hours"),
        ("rules add private --vehicle bus", "no vehicle"),
        ("rules remove 1", "no rule"),
        ("odometer set 48,2100", "not an odometer reading"),
        ("odometer set", "READING"),
        ("odometer set 5 --at yesterday", "not a date"),
        ("schedule add", "DRIVER"),
        ("logbook --since June", "not a date"),
        ("hours --since 2026-06-02 --until 2026-06-01", "after"),
        (f"label 1 --note {'x' * 501}", "500 characters"),
    ],
)
def test_bad_input_gets_one_line(week, edge, words, cause):
    assert cause in edge(*words.split(), fails=True)


def test_all_of_it_merges_and_rules_keep_to_their_own_vehicles(week, path, tmp_path, edge, capsys):
    edge("rules", "add", "private", "--days", "sat")
    edge("schedule", "add", "driver S", "--days", "sat", "--past")
    edge("odometer", "set", 1000, "--after", 1)
    edge("label", 1, "--purpose", "commute", "--note", "rain")
    edge("label", 1, "--purpose", "business")
    home, other = tmp_path / "home.db", "00000000000b"
    import_into(home, path)
    capsys.readouterr()
    on_the_box = edge("logbook", "-o", "-")
    assert main(["logbook", "-o", "-", "--db", str(home)]) == 0
    assert capsys.readouterr().out == on_the_box

    import_into(home, store(tmp_path / "van.db", drive(0, HOME, DEPOT, 120, other), box_id=other))
    of_other = next(trip for trip in stored(home) if trip["box_id"] == other)
    assert (of_other["purpose"], of_other["driver"]) == (None, "driver A")

    assert main(["label", "2", "--purpose", "private", "--db", str(home)]) == 0
    edge("label", 2, "--note", "from the box")
    edge("label", 4, "--route", "shown")
    edge("places", "remove", "Depot")
    for _ in range(2):
        import_into(home, path)
        trips = {trip["id"]: trip for trip in stored(home)}
        assert (trips[2]["route_hidden"], trips[2]["note"]) == (True, "from the box")
        assert (trips[4]["purpose"], trips[4]["end_lat_deg"]) == ("private", DEPOT[0])
    assert main(["places", "--db", str(home)]) == 0
    assert "Depot" not in capsys.readouterr().out


def test_deleting_erases_notes_places_and_shifts_from_the_file(week, path, edge):
    edge("label", 2, "--note", "a secret errand", "--purpose", "business")
    edge("label", 2, "--purpose", "private")
    edge("places", "add", "A secret place", "--at", "1.2345,2")
    edge("schedule", "add", "A secret driver")
    traces = [b"a secret errand", b"A secret place", struct.pack(">d", 1.2345), b"A secret driver"]
    assert all(trace in path.read_bytes() for trace in traces)
    edge("delete", 2, "--place", "A secret place")
    edge("drivers", "forget", "A secret driver")
    assert [trace for trace in traces if trace in path.read_bytes()] == []
    with writing(path) as db:
        assert db.execute("SELECT * FROM amendments").fetchall() == []


def test_the_schedule_outranks_recognition_and_a_shorter_shift_a_longer(path, edge, tmp_path):
    edge("schedule", "add", "driver B", "--days", "mon-fri")
    edge("schedule", "add", "driver C", "--days", "sun", "--hours", "22:00-11:00")
    drives = [drive(number, HOME, DEPOT, hours) for number, hours in enumerate((0, 2, 120))]
    store(path, *drives[:1])
    import_into(path, store(tmp_path / "card.db", *drives[1:]))
    assert [trip["driver"] for trip in stored(path)] == ["driver C", "driver B", "driver A"]
    edge("label", 1, "--driver", "")
    edge("schedule", "--past")
    assert stored(path)[0]["driver"] == "driver A"


@pytest.mark.parametrize("tapped_at_s", [0, 40])
def test_a_tap_names_the_trip_that_begins_or_is_under_way(path, edge, tapped_at_s):
    box = recorder(path)
    edge("schedule", "add", "driver B")
    for second, result in enumerate(errand()):
        if second == tapped_at_s:
            edge("schedule", "now", "driver C")
        box.write(result)
    box.close()
    record(path, live(samples((*SET_OFF, *STOP), utc_s=UTC_S + 9000), "boot 2"), "boot 2")
    assert [trip["driver"] for trip in stored(path)] == ["driver C", "driver B"]


def test_a_tap_after_arriving_is_for_the_next_trip_and_lapses(path, edge, monkeypatch):
    record(path, errand())
    assert "next" in edge("schedule", "now", "driver C")
    monkeypatch.setattr(shifts, "TAP_HOLDS_S", 0)
    record(path, live(samples((*SET_OFF, *STOP), utc_s=UTC_S + 9000), "boot 2"), "boot 2")
    assert [trip["driver"] for trip in stored(path)] == [None, None]


def test_it_all_survives_judging_again(path, edge, book):
    record(path, errand())
    recorder(path, "boot 2").close()
    edge("places", "add", "Depot", "--end-of", 1)
    edge("schedule", "add", "driver B", "--past")
    edge("label", 1, "--purpose", "private", "--note", "rain")
    names = ("purpose", "note", "driver", "edited", "driving_h", "standing_h", "to")
    before = book(*names)
    edge("rejudge", 1)
    assert book(*names) == before
    edge("label", 1, "--route", "shown")
    assert book("to") == ["Depot"]
    assert json.loads(edge("trips", "--json"))["trips"][0]["events"][0]["lat_deg"]


def test_rules_and_shifts_go_by_the_zone_that_the_logbook_shows(week, edge, book, tmp_path):
    (tmp_path / "tokyo.toml").write_text("[driving]\ntime_zone = 'Asia/Tokyo'")
    in_tokyo = ("--config", tmp_path / "tokyo.toml")
    when = ("--days", "mon", "--hours", "16:30-17:30", *in_tokyo)
    assert "16:30-17:30 Asia/Tokyo" in edge("rules", "add", "commute", *when)
    edge("schedule", "add", "driver B", "--past", *when)
    first, second, *_ = book("start", "purpose", "driver", options=in_tokyo)
    assert (first, second) == (["17:00", "commute", "driver B"], ["19:00", "", "driver A"])


@pytest.mark.parametrize("at_home", ["1101", "1102"])
def test_a_reading_corrected_on_both_sides_is_told_in_its_units(
    week, path, edge, tmp_path, caplog, monkeypatch, at_home
):
    home = tmp_path / "home.db"
    short_id = edge("odometer", "set", "1100", "--after", 1).splitlines()[-1].split()[0]
    import_into(home, path)
    edge("odometer", "correct", short_id, "1101")
    monkeypatch.setattr(time, "time", lambda: UTC_S + 6 * 86400)
    assert main(["odometer", "correct", short_id, at_home, "--db", str(home)]) == 0
    import_into(home, path)
    told = "the reading was '2026-06-01 08:10:00 UTC, 1102.0 km or 684.8 mi' here and"
    assert [told in message for message in caplog.messages] == [True] * (at_home == "1102")


def test_deleting_a_trip_does_not_uncover_the_next_whose_first_fix_came_late(path, edge, book):
    down_the_road = (CLINIC[0] + 0.004, CLINIC[1])
    store(path, drive(0, HOME, CLINIC), drive(1, down_the_road, DEPOT, 2))
    edge("places", "add", "Clinic", "--end-of", 1)
    edge("rules", "add", "private", "--place", "Clinic")
    assert book("purpose", "to") == [["private", ""]] * 2
    edge("delete", 1)
    assert book("to") == [""] and stored(path)[0]["route_hidden"]


def test_a_reading_made_now_follows_the_last_drive_though_a_shunt_had_no_date(
    path, edge, book, monkeypatch
):
    store(path, drive(0, HOME, DEPOT), trip(1, BOX, start_utc_s=None))
    monkeypatch.setattr(time, "time", lambda: UTC_S - 30 * 86400)  # the box has no network
    edge("odometer", "set", 1000)
    assert book("odometer_end_km")[-1] == "1000.0"


def test_one_trip_dated_years_ahead_does_not_date_what_is_entered_later(
    path, edge, book, monkeypatch
):
    store(path, drive(0, HOME, DEPOT, 19 * 365 * 24), drive(1, DEPOT, HOME))
    monkeypatch.setattr(time, "time", lambda: UTC_S + 3600)
    edge("label", 2, "--purpose", "business")
    assert book("edited") == ["", ""]
    assert "2026-06-01" in edge("odometer", "set", 1000)
    assert "due in 30 days" in edge("reminders", "set", "Test", "--on", "2026-07-01")
