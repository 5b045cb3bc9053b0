"""A recognised name is marked as a guess, and stays out of records until it is confirmed."""

import json
import time

import pyarrow.parquet as pq
import pytest

from edge.cli.main import main
from edge.config.driving import DrivingSettings
from edge.judging.drivers.recognition import DriverTally
from edge.judging.models import Models
from edge.judging.trips.tally import Tally
from tests.web.trips import add_full_trip, add_impact, text_of, utc_s

NAME = "driver Q"


@pytest.fixture
def edge(database, capsys):
    def run(*words):
        main([*map(str, words), "--db", str(database)])
        return "".join(capsys.readouterr())

    return run


@pytest.fixture
def guessed(database):
    guess = {"recognised_driver": NAME, "driver_status": "recognised", "driver_confidence": 0.9}
    add_impact(database, add_full_trip(database, **guess))


@pytest.fixture
def records(edge, client):
    def naming_the_driver():
        texts = [
            *(edge(command) for command in ("logbook", "hours")),
            *(edge(command, "-o", "-", "--driver", NAME) for command in ("logbook", "hours")),
            *(client.get(f"/logbook/{name}.csv").text for name in ("logbook", "hours")),
            client.get("/impacts/1").text,
        ]
        return {NAME in text for text in texts}

    return naming_the_driver


@pytest.fixture
def views(edge, client):
    def marked_as_a_guess():
        pages = ("/", "/trips/1", "/trips/1/report", "/trends", "/compare", "/week")
        texts = [
            *(text_of(client.get(page)) for page in (*pages, "/logbook", "/settings/drivers")),
            *(edge(*words) for words in (["trips"], ["trips", 1], ["drivers"], ["label", 1])),
            client.get("/trips/1/export/gpx").text,
        ]
        assert all(NAME in text for text in texts)
        return {"guess" in text for text in texts}

    return marked_as_a_guess


def test_a_guess_is_marked_and_enters_no_record(guessed, records, views, edge, tmp_path):
    assert (records(), views()) == ({False}, {True})
    (trip,) = json.loads(edge("trips", "--json"))["trips"]
    assert (trip["driver"], trip["driver_guessed"]) == (NAME, True)
    edge("export", 1, "-o", tmp_path / "a.geojson")
    line = json.loads((tmp_path / "a.geojson").read_text())["features"][0]
    assert line["properties"]["driver_guessed"] is True
    edge("export", 1, "-o", tmp_path / "a.parquet")
    assert set(pq.read_table(tmp_path / "a.parquet")["driver_guessed"].to_pylist()) == {1}


@pytest.mark.parametrize(
    ("page", "action", "field"),
    [("/trips/1", "/trips/1", "guess"), ("/logbook", "/trips/1/logbook", "driver")],
)
def test_one_tap_confirms_it(guessed, records, views, client, page, action, field):
    assert f'<button name="{field}" value="{NAME}">Confirm' in client.get(page).text
    assert client.post(action, data={field: NAME}).status_code == 303
    assert (records(), views()) == ({True}, {False})


def test_one_option_confirms_it_and_a_late_entry_is_marked(guessed, records, edge, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: utc_s("2026-07-01 08:00"))
    edge("label", 1, "--confirm-driver")
    assert records() == {True}
    assert "driver added on" in edge("logbook")


def test_a_guess_shows_no_confidence(guessed, edge, client):
    for text in (edge("trips", 1), text_of(client.get("/trips/1"))):
        assert "a guess" in text and "90%" not in text
    assert json.loads(edge("trips", "--json"))["trips"][0]["driver_confidence"] == 0.9


def test_there_is_nothing_to_confirm_without_a_name(database, edge):
    add_full_trip(database)
    assert "no name to confirm" in edge("label", 1, "--confirm-driver")


def test_the_usual_driver_is_no_guess(database, records, views):
    add_impact(database, add_full_trip(database, recognised_driver=NAME, driver_status="default"))
    assert (records(), views()) == ({True}, {False})


@pytest.mark.parametrize(("recognised", "status"), [(NAME, "default"), ("driver R", "recognised")])
def test_nor_when_recognition_agrees(monkeypatch, recognised, status):
    monkeypatch.setattr(DriverTally, "identify", lambda _: (recognised, 0.9, "recognised"))
    trip = Tally("a", 0, DrivingSettings(default_driver=NAME), Models(), None).summary("parked")
    assert (trip.driver, trip.driver_status) == (recognised, status)
