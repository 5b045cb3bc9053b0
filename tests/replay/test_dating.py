"""`edge label --date` and `--zone`."""

import shutil
from datetime import UTC, datetime

import pytest

from edge import api


@pytest.fixture
def db(replay, recording, tmp_path):
    replay(recording, "--db", tmp_path / "trips.db")
    return tmp_path / "trips.db"


def utc_s(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def test_an_undated_trip_gets_a_date_that_its_seconds_and_its_night_follow(replay, db):
    replay("edge", "label", 1, "--db", db, "--date", "2024-05-14 23:30", "--zone", "Asia/Tokyo")
    for _ in ("as labelled", "after rejudging"):
        trip = api.stored_trip(db)
        assert trip.summary["start_utc_s"] == utc_s(2024, 5, 14, 14, 30)
        assert trip.seconds["utc_s"][0] == utc_s(2024, 5, 14, 14, 30, 1)
        assert trip.summary["time_zone"] == "Asia/Tokyo"
        assert trip.summary["night_s"] == trip.summary["driving_s"] > 60
        replay("edge", "rejudge", "--db", db)


def test_what_is_not_given_stays(replay, db):
    replay("edge", "label", 1, "--db", db, "--date", "2024-05-14T09:30", "--zone", "UTC")
    replay("edge", "label", 1, "--db", db, "--date", "2024-06-01")
    replay("edge", "label", 1, "--db", db, "--zone", "Europe/Berlin")
    assert api.stored_trip(db).summary["start_utc_s"] == utc_s(2024, 6, 1, 9, 30)


def test_a_date_survives_imports_either_way_and_another_replay(replay, recording, db, tmp_path):
    other = shutil.copy(db, tmp_path / "other.db")
    replay("edge", "label", 1, "--db", db, "--date", "2024-05-14", "--zone", "UTC")
    for style in ("normal", "aggressive"):  # so that the other copy has the higher revision
        replay("edge", "label", 1, "--db", other, "--style", style)
    replay("edge", "import", other, "--db", db)
    replay("edge", "import", db, "--db", other)
    replay(recording, "--db", db)
    for path in (db, other):
        (trip,) = api.stored_trips(path)
        assert (trip["start_utc_s"], len(trip["labels"])) == (utc_s(2024, 5, 14, 12), 1)
        assert api.stored_trip(path).seconds["utc_s"][0] == utc_s(2024, 5, 14, 12, 0, 1)


@pytest.mark.parametrize(
    ("words", "cause"),
    [(("--date", "14/05/2024"), "not a date such as"), (("--zone", "Mars"), "not a time zone")],
)
def test_a_bad_date_changes_nothing(replay, db, words, cause):
    before = api.stored_trips(db)
    replay("edge", "label", 1, "--db", db, "--style", "normal", *words, code=1)
    assert cause in replay.errors and api.stored_trips(db) == before
