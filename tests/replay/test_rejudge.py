import tracemalloc

import pytest

from edge.store import queries
from edge.store.database import writing
from edge.store.sql import insert, select, transaction


@pytest.fixture
def database(replay, recording, tmp_path):
    replay(recording, "--db", tmp_path / "trips.db")
    return tmp_path / "trips.db"


def stored(replay, database):
    return replay("edge", "trips", "--db", database, "--json")["trips"][0]


def test_the_same_settings_give_the_same_trip(replay, database):
    before = stored(replay, database)
    assert "Judged 1 of 1" in replay("edge", "rejudge", "--db", database)
    after = stored(replay, database)
    assert after["revision"] > before["revision"]
    assert after["distance_km"] == pytest.approx(before["distance_km"], rel=0.005)
    assert after["duration_s"] == before["duration_s"]
    assert after["events"][0]["time_s"] == pytest.approx(before["events"][0]["time_s"], abs=0.11)


def test_new_settings_change_the_verdict_and_keep_the_labels(replay, database, tmp_path):
    replay("edge", "label", "--db", database, "1", "--style", "aggressive", "--driver", "driver A")
    before = stored(replay, database)
    settings = tmp_path / "edge.toml"
    settings.write_text("[driving.speed_limit]\nany_road_kmh = 40\n")
    assert "events 1 -> " in replay("edge", "rejudge", "1", "--db", database, "--config", settings)
    after = stored(replay, database)
    assert "overspeed" in [event["kind"] for event in after["events"]]
    assert after["labels"] == before["labels"] != []
    assert (after["uuid"], after["driver"]) == (before["uuid"], "driver A")


def test_a_trip_without_its_samples_stays_as_it_was(replay, database):
    with writing(database) as db:
        db.execute("UPDATE trips SET raw_pruned = 1")
    before = stored(replay, database)
    replay("edge", "rejudge", "--db", database, code=1)
    assert "lost raw samples" in replay.errors
    assert stored(replay, database) == before


def test_memory_does_not_grow_with_the_rows_of_many_trips(replay, database, monkeypatch):
    monkeypatch.setattr("edge.store.queries._TRIPS_IN_A_BATCH", 10)

    def peak_bytes(trips):
        with writing(database) as db:
            (first,) = select(db, "SELECT * FROM trips LIMIT 1")
            kept = [column["name"] for column in select(db, "PRAGMA table_info(trips)")]
            with transaction(db):
                for n in range(queries.count_trips(db) + 1, trips + 1):
                    own = {"id": n, "uuid": str(n), "raw_pruned": 1, "recording": "x" * 50_000}
                    insert(db, "trips", {name: first[name] for name in kept} | own)
        tracemalloc.start()
        try:
            assert f"1 of {trips}" in replay("edge", "rejudge", "--db", database, "--jobs", 1)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_bytes(80) + 2_000_000 > peak_bytes(240)  # the further rows hold 8 MB
