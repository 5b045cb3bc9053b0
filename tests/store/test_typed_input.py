"""What people type for the logbook, on the command line."""

import random

import pytest

from edge.core.errors import EdgeError
from edge.core.local_time import days_of, days_text
from edge.logbook.odometer import parse_distance_m, reading_text
from edge.store import edits, queries
from edge.store.database import reading, writing
from tests.store.test_logbook import book, week  # noqa: F401

pytestmark = pytest.mark.usefixtures("week")


def test_any_printed_reading_is_read_back():
    rng = random.Random(0)
    for _ in range(300):
        km = round(rng.uniform(0, 10 ** rng.randint(1, 7) - 1), rng.randint(0, 2))
        printed = f"{km:,.2f}"
        continental = printed.translate(str.maketrans(",.", ".,"))
        spaced = printed.replace(",", "\xa0")
        for text in (printed, continental, spaced, f"{km} km", reading_text(km * 1000, "km")):
            assert parse_distance_m(text, "km") == pytest.approx(km * 1000), text
    assert parse_distance_m("10 mi", "km") == pytest.approx(16_093.44)
    for text in ("", "-5", "4,82,10", "48,210,5", "48210.123", "0.500", "1,000.000", "12345678"):
        with pytest.raises(EdgeError):
            parse_distance_m(text, "km")


def test_days_are_taken_in_words_and_stored_as_every_release_reads_them(edge):
    for typed, meant in {
        "weekdays": "mon-fri",
        "Week days and Sunday": "mon-fri,sun",
        "weekends": "sat,sun",
        "every day": "mon-sun",
        "Monday to Wednesday, Fridays": "mon-wed,fri",
        "sat sun": "sat,sun",
        "fri - mon": "mon,fri-sun",
    }.items():
        assert days_text(days_of(typed)) == meant
    for bits in range(1, 128):
        days = frozenset(day for day in range(7) if bits >> day & 1)
        assert days_of(days_text(days)) == days
    assert "mon-fri" in edge("rules", "add", "business", "--days", "weekdays")
    assert "48210.0 km" in edge("odometer", "set", "48,210")


@pytest.mark.parametrize(
    "command", ["stops", "logbook", "hours", "trips", "rejudge", "reminders", "odometer"]
)
def test_a_mistyped_vehicle_is_named_with_those_that_there_are(edge, command):
    edge("label", 1, "--vehicle", "Blue van")
    assert "'Blue vna': choose from Blue van" in edge(command, "--vehicle", "Blue vna", fails=True)


def test_a_mistyped_driver_is_too(edge):
    assert "choose from driver A" in edge("stops", "--driver", "driver Z", fails=True)


def test_a_file_holds_what_its_name_says(edge, tmp_path):
    edge("stops", "-o", tmp_path / "stops.html")
    page = (tmp_path / "stops.html").read_text()
    assert "<h1>Time on site" in page and ">Depot</td>" in page
    for command, name in (("hours", "x.html"), ("logbook", "x.pdf"), ("stops", "x.xlsx")):
        assert "would be CSV" in edge(command, "-o", tmp_path / name, fails=True)
        assert not (tmp_path / name).exists()


def test_a_private_trips_note_is_in_no_logbook(edge, book):  # noqa: F811
    edge("label", 1, "--purpose", "business", "--note", "parts")
    edge("label", 2, "--purpose", "private", "--note", "the dentist")
    assert book("note") == ["parts", "", "", ""]
    assert "the dentist" in edge("trips", 2)


def test_names_that_were_stored_with_two_spaces_are_still_found(edge, book, path):  # noqa: F811
    edge("label", 1, "--driver", "Mary Ann", "--vehicle", "Blue van")
    with writing(path) as db:
        db.execute("UPDATE trips SET user_driver = 'Mary  Ann' WHERE id = 1")
        db.execute("UPDATE boxes SET vehicle = 'Blue  van'")
        db.execute("UPDATE places SET name = 'The  depot' WHERE name = 'Depot'")
        edits.name_vehicle(db, "00000000000b", "Blue van")
    edge("label", 2, "--driver", "Mary Ann")
    edge("places", "add", "The depot", "--at", "48.2,11.6")
    edge("places", "add", "New   yard", "--at", "40,11")
    filters = ["--driver", "Mary Ann", "--vehicle", "blue van"]
    assert book("driver", options=filters) == ["Mary  Ann"] * 2
    with reading(path) as db:
        assert [place.name for place in queries.all_places(db)] == [
            "Home",
            "New yard",
            "The  depot",
        ]
        assert set(queries.vehicle_by_box(db).values()) == {"Blue  van"}
    edge("drivers", "forget", "Mary Ann")
    assert "Mary" not in edge("trips")
