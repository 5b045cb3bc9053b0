import json
import shutil
import tracemalloc
from collections import Counter

import pytest

from edge.core.results import Event
from edge.simulation.vehicle import Stretch
from edge.store import deletion, edits, labels, queries, raw, rows
from edge.store.columns import SUMMARY
from edge.store.database import reading, writing
from edge.store.merge import impacts
from edge.store.merge.databases import merge
from edge.store.sql import scalar, update
from tests.send import boxes
from tests.store.drives import (
    SET_OFF,
    add_trip,
    errand,
    live,
    made,
    record,
    recorder,
    samples,
    stored,
)


@pytest.fixture
def home(tmp_path):
    with writing(tmp_path / "home.db", create=True, durable=False) as db:
        yield db


def bring(home, path, **options):
    with reading(path) as source:
        return merge(home, source, **options).counts


def summary(path, events=(), **changes):
    """A database with the first trip as 0.2.0 stored it from a broker: no track and no places."""
    copy = shutil.copy(path, path.with_name("summary.db"))
    left_out = {f.name: None for f in SUMMARY if f.tells_place or f.name == "calibration"}
    with writing(copy) as db:
        db.execute("DELETE FROM seconds")
        db.execute("DELETE FROM raw_samples")
        rows.replace_items(db, 1, Event, events)
        update(db, "trips", 1, left_out | {"summary_only": True} | changes)
    return copy


def test_everything_is_copied_once_and_the_source_is_untouched(path, home):
    record(path, live(samples((*SET_OFF, Stretch(30)), blow_at_s=30)))
    recorder(path, "boot 2").close()
    with writing(path) as db:
        labels.set_label(db, 1, "road", "urban")
        edits.name_vehicle(db, stored(path)[0]["box_id"], "van 1")
    before = path.read_bytes()
    assert (bring(home, path), bring(home, path)) == (Counter(added=1), Counter(unchanged=1))
    assert path.read_bytes() == before
    with reading(path) as db:
        assert queries.trips_json(home, queries.list_trips(home)) == queries.trips_json(
            db, queries.list_trips(db)
        )
        home.execute("UPDATE impacts SET merged_revision = NULL")  # it marks them as imported
        for table in ("seconds", "raw_samples", "impacts", "impact_samples"):
            rows = db.execute(f"SELECT * FROM {table}").fetchall()
            assert rows and home.execute(f"SELECT * FROM {table}").fetchall() == rows


def test_the_boxs_corrections_arrive_and_edits_made_at_home_survive(path, home):
    record(path, errand()[:90])
    bring(home, path)
    for number in range(20):  # far more revisions than the box will reach
        edits.set_driver(home, 1, f"driver {number}")
    labels.set_label(home, 1, "style", "aggressive")
    edited = queries.find_trip(home, 1)
    recorder(path, "boot 2").close()
    assert bring(home, path) == Counter(updated=1)
    trip = queries.find_trip(home, 1)
    assert (trip["state"], trip["driver"]) == ("power_lost", "driver 19")
    assert trip["revision"] > edited["revision"]
    assert queries.seconds(home, 1)[-1].time_s == trip["end_s"] == edited["end_s"]
    assert labels.trip_labels(home, 1) == [labels.Label("style", "aggressive")]


def test_an_early_copy_never_replaces_the_finished_trip(path, home, tmp_path):
    record(path, errand()[:90])
    early = shutil.copy(path, tmp_path / "early.db")
    with writing(early) as db:
        for number in range(20):
            edits.set_driver(db, 1, f"driver {number}")
    recorder(path, "boot 2").close()
    bring(home, path)
    finished = queries.find_trip(home, 1)
    bring(home, early)
    trip = queries.find_trip(home, 1)
    assert (trip["state"], trip["end_s"]) == (finished["state"], finished["end_s"])
    assert trip["driver"] == "driver 19"


def test_an_edit_on_the_box_arrives_without_costing_the_samples_it_has_pruned(path, home):
    record(path, errand())
    recorder(path, "boot 2").close()
    bring(home, path)
    with writing(path) as db:
        raw.prune(db, 1)
        edits.set_driver(db, 1, "driver A")
    assert bring(home, path) == Counter(updated=1)
    trip = queries.find_trip(home, 1)
    assert trip["driver"] == "driver A"
    assert next(raw.trip_blocks(home, trip)).imu[0, 0] == trip["start_s"]


def test_a_deleted_trip_stays_deleted_unless_revived(path, home):
    bring(home, made(path))
    deletion.delete_trip(home, 1)
    assert bring(home, path) == Counter(unchanged=2, deleted=1)
    assert bring(home, summary(path, revision=9))["deleted"] == 1
    assert bring(home, path, revive=True) == Counter(added=1, unchanged=2)
    assert [trip["id"] for trip in queries.list_trips(home)] == [
        3,
        2,
        4,
    ]  # by date; ids are not reused


@pytest.mark.parametrize("summary_revision", [1, 2])
def test_a_summary_is_completed_by_the_database(path, home, summary_revision):
    sent = summary(made(path, 1), revision=summary_revision)
    assert [bring(home, sent) for _ in range(2)] == [Counter(added=1), Counter(unchanged=1)]
    assert not raw.has_samples(queries.find_trip(home, 1))
    assert (bring(home, path), bring(home, path)) == (Counter(updated=1), Counter(unchanged=1))
    trip = queries.find_trip(home, 1)
    assert raw.has_samples(trip) and trip["calibration"] and trip["start_lat_deg"] == 50
    assert len(queries.seconds(home, 1)) == 10


def test_a_newer_summary_keeps_the_track_and_the_positions(path, home):
    bring(home, made(path, 1))
    without_place = Event(104.0, "harsh_brake", 0.6, 1.0, 12.0, float("nan"), float("nan"), "")
    assert bring(home, summary(path, [without_place], revision=2, score=50))["updated"]
    trip = queries.find_trip(home, 1)
    assert (trip["score"], trip["start_lat_deg"], trip["summary_only"]) == (50, 50, False)
    assert [(event.peak_g, event.lat_deg) for event in queries.events(home, 1)] == [(0.6, 50)]
    assert scalar(home, "SELECT count(*) FROM seconds") == 10


@pytest.mark.parametrize("copied_s", [60, 120], ids=["finished", "longer"])
def test_an_import_never_overwrites_the_trip_that_the_box_has_open(path, tmp_path, copied_s):
    def recorded(db):
        trip = queries.find_trip(db, 1)
        return trip["state"], trip["end_s"], trip["distance_m"], len(queries.seconds(db, 1))

    copy = tmp_path / "copy.db"
    record(copy, errand()[:copied_s])
    recorder(copy, "boot 2").close()
    with writing(copy) as db:
        edits.set_driver(db, 1, "driver A")
    record(path, errand()[:60])
    with writing(path) as db:
        before = recorded(db)
        assert bring(db, copy)["updated"] == 1
        assert recorded(db) == before
        assert queries.find_trip(db, 1)["driver"] == "driver A"


@pytest.mark.parametrize("where", ["at home", "on the box"])
def test_a_trip_whose_driver_is_changed_leaves_the_old_drivers_profile(path, home, where):
    with writing(made(path, 2)) as db:
        edits.set_driver(db, 1, "driver A")
    bring(home, path)
    first, second = (trip["uuid"] for trip in stored(path))
    edits.save_driver(home, "driver A", json.dumps({first: {}, second: {}}))
    if where == "at home":
        edits.set_driver(home, 1, "driver B")
    else:
        with writing(path) as db:
            edits.set_driver(db, 1, "driver B")
        bring(home, path)
    assert queries.find_trip(home, 1)["driver"] == "driver B"
    assert list(json.loads(edits.driver_profiles(home)["driver A"])) == [second]


@pytest.mark.parametrize("next_trip", ["new", "here", "here, and corrected on the box"])
def test_the_next_trip_does_not_tell_where_a_deleted_one_ended(path, home, next_trip):
    bring(home, made(path, 1))
    with writing(path) as db:
        add_trip(db, "0001-made-trip", day=1)
        db.execute("UPDATE trips SET previous_trip_id = 1, start_jump_m = 900 WHERE id = 2")
    if next_trip != "new":
        bring(home, path)
        assert queries.find_trip(home, 2)["start_jump_m"] == 900
    deletion.delete_trip(home, 1)
    if "corrected" in next_trip:
        with writing(path) as db:
            edits.set_driver(db, 2, "driver A")
    bring(home, path)
    (trip,) = queries.list_trips(home)
    assert (trip["start_jump_m"], trip["previous_trip_id"]) == (None, None)


@pytest.mark.parametrize("revisions", [(1, 2), (2, 1)])
def test_an_older_impact_never_overwrites_a_newer_one(path, home, revisions):
    with reading(boxes.store(path, boxes.impact(0))) as db:
        (impact,) = queries.parked_impacts(db)
    peak_g = {1: 4.0, 2: 9.0}
    for revision in revisions:
        impacts.merge_one(home, impact | {"revision": revision, "peak_g": peak_g[revision]})
    assert [(row["revision"], row["peak_g"]) for row in queries.parked_impacts(home)] == [(2, 9.0)]


def test_the_database_gives_a_newer_summarys_events_their_positions(path, home):
    without_place = Event(104.0, "harsh_brake", 0.6, 1.0, 12.0, float("nan"), float("nan"), "")
    bring(home, summary(made(path, 1), [without_place], revision=2, score=50))
    bring(home, path)
    assert [(event.peak_g, event.lat_deg) for event in queries.events(home, 1)] == [(0.6, 50)]


def test_memory_does_not_grow_with_the_rows_of_many_trips(path, home):
    long_word = "x" * 50_000
    boxes.store(path, *(boxes.trip(number) for number in range(100)))
    with writing(path) as db:
        db.execute("UPDATE trips SET start_address = ?, end_s = start_s + 3600", [long_word])
    tracemalloc.start()
    try:
        assert bring(home, path) == Counter(added=100)
        assert tracemalloc.get_traced_memory()[1] < 2_500_000  # the rows hold 5 MB
    finally:
        tracemalloc.stop()
