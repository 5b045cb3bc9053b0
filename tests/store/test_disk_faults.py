import shutil
import sqlite3

import pytest

from edge.core import identity
from edge.core.files import Beside
from edge.simulation.vehicle import Stretch
from edge.store import edits, queries, raw, writer
from edge.store.database import reading, writing
from edge.store.recorder import RETRY_AFTER_S
from edge.store.sql import PAGE_BYTES, scalar
from tests.store.drives import (
    SENSORS,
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


def overwrite_page(path, table):
    with reading(path) as db:
        page = scalar(db, "SELECT rootpage FROM sqlite_master WHERE name = ?", [table]) or 1
    with path.open("r+b") as file:
        file.seek((page - 1) * PAGE_BYTES)
        file.write(b"\xa5" * PAGE_BYTES)


def seconds_stored(path):
    with reading(path) as db:
        newest_id = scalar(db, "SELECT max(id) FROM trips")
        return [second.time_s for second in queries.seconds(db, newest_id)]


def seconds_sent():
    return [s.time_s for result in errand() for update in result.trips for s in update.seconds]


@pytest.mark.parametrize("table", ["the header", "trips", "labels"])
def test_a_damaged_database_is_set_aside_with_its_log(path, table):
    overwrite_page(made(path), table)
    Beside.WAL.of(path).write_bytes(b"the newest commits")
    damaged = path.read_bytes()
    box = record(path, errand())
    aside = path.with_name("trips.damaged-1.db")
    assert aside.read_bytes() == damaged
    assert Beside.WAL.of(aside).read_bytes() == b"the newest commits"
    assert aside.name in box.warning
    assert seconds_stored(path) == seconds_sent()


def test_damage_found_by_a_write_costs_no_part_of_the_trip(path, monkeypatch):
    monkeypatch.setattr("edge.store.recorder._CHECKED_UP_TO_BYTES", 0)
    path.with_name("trips.damaged-1.db").write_bytes(b"from an earlier time")
    with writing(made(path)) as db:
        edits.save_calibration(db, identity.box_id(), SENSORS.calibration.to_text())
    overwrite_page(path, "seconds")
    record(path, errand())
    assert path.with_name("trips.damaged-1.db").read_bytes() == b"from an earlier time"
    assert path.with_name("trips.damaged-2.db").exists()
    assert seconds_stored(path) == seconds_sent()
    assert record(path, []).mount.calibration == SENSORS.calibration


@pytest.mark.parametrize("table", ["trips", "places", "sqlite_autoindex_trips_1"])
def test_a_command_that_meets_damage_says_what_to_do_and_the_next_start_does_it(
    path, edge, monkeypatch, table
):
    monkeypatch.setattr("edge.store.recorder._CHECKED_UP_TO_BYTES", 0)  # as after some weeks
    trip_uuid = stored(made(path))[0]["uuid"]
    overwrite_page(path, table)
    said = edge("trips", trip_uuid, fails=True)
    assert "is damaged" in said and "next start" in said and "backup" in said
    assert "damaged" in record(path, []).warning
    edge("trips")
    assert not Beside.DAMAGE_SEEN.of(path).exists()


def test_a_damaged_journal_slot_loses_only_the_seconds_from_it_on(path):
    record(path, errand()[:70])
    with writing(path) as db:
        (filed,) = db.execute("SELECT count(*) FROM seconds").fetchone()
        db.execute("UPDATE journal SET data = zeroblob(length(data)) WHERE slot = 5")
    assert len(seconds_stored(path)) == filed + 5
    assert record(path, []).warning is None
    assert len(seconds_stored(path)) == filed + 5


def test_nonsense_in_the_open_trip_does_not_stop_the_box(path):
    record(path, errand()[:70])
    with writing(path) as db:
        db.execute("UPDATE seconds SET road = 'mot0rway'")
    record(path, live(samples(), "boot 2"), "boot 2")
    assert [trip["state"] for trip in stored(path)] == ["power_lost", "standing"]


@pytest.mark.parametrize(
    ("failing", "code"),
    [
        ("write", sqlite3.SQLITE_FULL),
        ("write", sqlite3.SQLITE_IOERR),
        ("sync", sqlite3.SQLITE_IOERR),
    ],
)
def test_a_failing_disk_is_not_taken_for_damage_and_nothing_is_lost(path, disk, failing, code):
    box = recorder(path)
    for second, result in enumerate(errand()):
        is_broken = 40 <= second < 90
        disk.before_step = lambda step: code * (is_broken and step.action == failing)  # noqa: B023
        box.write(result)
        if not 90 <= second <= 90 + RETRY_AFTER_S:
            assert bool(box.fault) == is_broken
    box.close()
    assert [file.name for file in path.parent.iterdir()] == ["trips.db"]
    assert seconds_stored(path) == seconds_sent()
    with reading(path) as db:
        blocks = raw.trip_blocks(db, queries.find_trip(db, 1))
        assert sum(len(block.imu) for block in blocks) == 100 * len(seconds_sent())


def test_a_read_only_disk_still_gives_the_calibration_and_is_used_once_it_mends(path, monkeypatch):
    with writing(path, create=True) as db:
        edits.save_calibration(db, identity.box_id(), SENSORS.calibration.to_text())
    with monkeypatch.context() as patch:
        patch.setattr("os.access", lambda _, mode: mode != 2)  # root could write to any mode
        box = recorder(path)
        for result in errand()[:60]:
            box.write(result)
        assert "read-only" in box.fault
        assert box.mount.calibration == SENSORS.calibration
    for result in errand()[60:]:
        box.write(result)
    box.close()
    assert seconds_stored(path) == seconds_sent()


def test_what_is_held_during_a_long_fault_is_bounded_and_counted(path, disk, monkeypatch):
    monkeypatch.setattr(writer, "_MOST_IMU_SAMPLES", 3000)
    box = recorder(path)
    disk.before_step = lambda step: sqlite3.SQLITE_FULL
    for result in errand():
        box.write(result)
    disk.before_step = lambda step: 0
    box.close()
    assert 0 <= 100 * len(seconds_sent()) - box.dropped_imu_samples <= 3500
    assert [(t["raw_pruned"], t["event_count"]) for t in stored(path)] == [(True, 2)]


def test_a_folder_that_cannot_be_made_is_a_fault_and_no_crash(path):
    path.write_text("a file where the folder should be")
    box = recorder(path / "trips.db")
    for result in errand():
        box.write(result)
    box.close()
    assert "not being stored" in box.fault


@pytest.fixture
def filled(path):
    """Twelve trips, with 90 kB of samples each, after one with an impact."""
    record(path, live(samples((*SET_OFF, Stretch(30)), blow_at_s=30), "boot 0"), "boot 0")
    with writing(path) as db:
        for day in range(1, 13):
            add_trip(db, f"trip {day}", day=day, imu=samples().imu)
    return path


def check_only_the_oldest_samples_went(path):
    trips = sorted(stored(path), key=lambda trip: trip["id"])
    pruned = [trip["raw_pruned"] for trip in trips]
    assert pruned == sorted(pruned, reverse=True)
    assert pruned[0] and not pruned[-1]
    with reading(path) as db:
        assert all(queries.events(db, t["id"]) and queries.seconds(db, t["id"]) for t in trips)
        assert len(raw.impact_imu(db, 1)) == 1510


def test_the_oldest_samples_go_when_the_database_outgrows_its_limit(filled):
    record(filled, errand(), max_size_mb=1)
    check_only_the_oldest_samples_went(filled)
    with reading(filled) as db:
        pages = scalar(db, "PRAGMA page_count") - scalar(db, "PRAGMA freelist_count")
    assert 0.8e6 < pages * PAGE_BYTES <= 1e6


def test_the_oldest_samples_go_when_the_disk_runs_low(filled, monkeypatch):
    nearly_full = shutil.disk_usage(filled)._replace(total=32e9, free=499.7e6)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    record(filled, errand())
    check_only_the_oldest_samples_went(filled)


def test_the_oldest_samples_go_when_sqlite_says_full(filled):
    box = recorder(filled)
    box._db.execute("PRAGMA max_page_count = 1")  # no more pages than it has
    for result in errand():
        box.write(result)
        assert box.fault is None
    box.close()
    check_only_the_oldest_samples_went(filled)
