"""A private trip keeps its distance, and nothing that tells a place gets out."""

import re

import pyarrow.parquet as pq
import pytest

from edge.cli.main import main
from edge.simulation.vehicle import Stretch
from edge.store import queries, raw
from edge.store.database import reading
from edge.store.schema import TABLES
from edge.store.sql import select
from tests.store.drives import UTC_S, errand, live, record, recorder, samples, stored


def all_that_a_reader_sees(path, **options):
    """But for the journal's packed slots, which only the store can read."""
    with reading(path, **options) as db:
        tables = TABLES.keys() - {"journal", "places"}
        return {table: select(db, f"SELECT * FROM {table}") for table in tables}


def latitudes(tables):
    rows = [row for rows in tables.values() for row in rows]
    return [v for row in rows for name, v in row.items() if name.endswith("lat_deg") and v]


@pytest.fixture
def private(path, edge):
    """A trip with a crash, and then a knock where it parked. Give the latitude's first digits."""
    record(path, live(samples(blow_at_s=60)))
    record(path, live(samples([Stretch(30)], utc_s=UTC_S + 900, blow_at_s=15), "boot 2"), "boot 2")
    edge("places", "add", "The clinic", "--end-of", 1)
    seen = all_that_a_reader_sees(path)
    assert len(latitudes({"impacts": seen["impacts"]})) == 2
    edge("label", 1, "--purpose", "private")
    return str(latitudes(seen)[0])[:4]


def test_a_reader_gets_no_position_and_no_raw_samples(path, private):
    seen = all_that_a_reader_sees(path)
    assert latitudes(seen) == seen["raw_samples"] == []
    assert seen["trips"][0]["distance_m"] > 1000 and len(seen["seconds"]) > 100


def test_no_command_tells_its_places(path, edge, private, tmp_path):
    for words in ("trips", "trips 1", "trips --json", "logbook", "logbook -o -"):
        text = edge(*words.split())
        assert "clinic" not in text and not re.search(rf"\b{re.escape(private)}\d\d", text)
    for form in ("csv", "gpx", "geojson"):
        assert "private" in edge("export", 1, "--format", form, "-o", "-", fails=True)
    assert "private" in edge("places", "add", "X", "--end-of", 1, fails=True)
    for table in ("seconds", "events"):
        edge("export", "--table", table, "-o", tmp_path / "out.parquet")
        rows = pq.read_table(tmp_path / "out.parquet")
        assert rows["lat_deg"].null_count == len(rows) > 0
    edge("report", "--trip", 1, "-o", tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert "clinic" not in report and not re.search(rf"\b{re.escape(private)}\d\d", report)


def test_an_import_and_a_backup_keep_the_route_and_keep_it_hidden(path, edge, private, tmp_path):
    whole = latitudes(all_that_a_reader_sees(path, with_private=True))
    edge("backup", tmp_path / "backup.db")
    assert main(["import", str(path), "--db", str(tmp_path / "home.db")]) == 0
    for copy in (tmp_path / "backup.db", tmp_path / "home.db"):
        assert latitudes(all_that_a_reader_sees(copy)) == []
        assert sorted(latitudes(all_that_a_reader_sees(copy, with_private=True))) == sorted(whole)
        assert main(["label", "1", "--purpose", "business", "--db", str(copy)]) == 0
        with reading(copy) as db:
            assert list(raw.trip_blocks(db, queries.find_trip(db, 1)))


@pytest.mark.parametrize("with_journal", [True, False])
def test_a_rule_of_hours_hides_a_trip_from_its_first_second(path, edge, with_journal):
    edge("rules", "add", "private", "--days", "sun-tue")
    box = recorder(path)
    for second, result in enumerate(errand()[:45]):
        box.write(result)
        if second % 3 == 0:
            assert latitudes(all_that_a_reader_sees(path, with_journal=with_journal)) == []
    box.close()
    assert stored(path)[0]["purpose"] == "private"


def test_a_rule_of_places_hides_a_trip_that_ends_there_but_not_one_that_passes(path, edge):
    places = [(s.lat_deg, s.lon_deg) for result in errand() for s in result.seconds]
    for name, (lat_deg, lon_deg) in {"On the way": places[70], "The end": places[-1]}.items():
        edge("places", "add", name, "--at", f"{lat_deg},{lon_deg}", "--radius", 600)
    edge("rules", "add", "commute", "--place", "On the way")
    edge("rules", "add", "private", "--place", "The end")
    box, purposes = recorder(path), []
    for result in errand():
        box.write(result)
        purposes += [trip["purpose"] for trip in stored(path)] if result.trips else []
    box.close()
    assert set(purposes[:-5]) == {None} and stored(path)[0]["route_hidden"]
