"""Cuts that discard or tear unsynced writes, and kills, at any step of the disk's work."""

import bisect
import json
import os
import random
import re
import shutil
import signal

import numpy as np
import pytest

from edge.cli.main import main
from edge.simulation.vehicle import Stretch
from edge.store import database, queries, raw, sql
from edge.store.database import reading, writing
from edge.store.sql import scalar
from tests.store.disk import Disk
from tests.store.drives import (
    BRAKE,
    SET_OFF,
    STOP,
    add_trip,
    errand,
    later_format,
    live,
    made,
    record,
    recorder,
    samples,
)

BLOW_AT_S = 128.5


@pytest.fixture(scope="module")
def results():
    script = (*SET_OFF, *BRAKE, Stretch(70), *STOP, *SET_OFF, *BRAKE, Stretch(20), *STOP)
    return list(live(samples(script, blow_at_s=BLOW_AT_S)))


@pytest.fixture(autouse=True)
def short_log(monkeypatch):
    """So that many cuts fall in a checkpoint."""
    for module in (sql, database):
        monkeypatch.setattr(module, "LOG_LIMIT_BYTES", 120_000)


def play(path, results, after_each=lambda: None, **storage):
    box = recorder(path, **storage)
    for result in results:
        box.write(result)
        after_each()
    box.close()


def check_recovery(path, handed_over):
    """Everything in `handed_over` must be there, and the totals must agree with the rows."""
    box = recorder(path, "boot 2")
    assert (box.fault, box.warning) == (None, None)
    box.close()
    updates = [update for result in handed_over for update in result.trips]
    with reading(path) as db:
        assert scalar(db, "PRAGMA integrity_check") == "ok"
        trips = [trip for trip in queries.list_trips(db) if trip["boot_id"]]
        if not updates:
            return
        (trip,) = trips
        seconds, events = queries.seconds(db, trip["id"]), queries.events(db, trip["id"])
        sent = [second for update in updates for second in update.seconds]
        assert [s.time_s for s in seconds[: len(sent)]] == [s.time_s for s in sent]
        assert np.all(np.diff([second.time_s for second in seconds]) == 1)
        assert {e[:2] for update in updates for e in update.events} <= {e[:2] for e in events}
        assert trip["state"] in ("parked", "power_lost")
        assert trip["end_s"] == seconds[-1].time_s
        assert trip["distance_m"] == pytest.approx(np.nansum([s.distance_m for s in seconds]))
        assert trip["event_count"] == len(events)
        imu = np.concatenate([block.imu for block in raw.trip_blocks(db, trip)])
        assert len(imu) == pytest.approx(100 * len(seconds), abs=1)
        traced = sum(len(piece.imu) for result in handed_over for piece in result.impacts)
        impacts = queries.impacts(db, trip["uuid"])
        assert sum(len(raw.impact_imu(db, impact["id"])) for impact in impacts) >= traced


def cut_and_recover(tmp_path, results, cuts):
    finished_at = []  # the disk's step count when each second had been handed over
    with Disk().attached() as disk:
        play(tmp_path / "trips.db", results, lambda: finished_at.append(len(disk.steps)))
    rng = random.Random(1)
    for _ in range(cuts):
        folder = tmp_path / "card"
        folder.mkdir()
        steps = rng.randrange(len(disk.steps) + 1)
        disk.cut(steps, folder, rng)
        with Disk().attached():  # only to skip the real syncs
            # Only the second that was being written may be lost.
            check_recovery(folder / "trips.db", results[: bisect.bisect(finished_at, steps)])
        shutil.rmtree(folder)


@pytest.mark.parametrize("cuts", [40, pytest.param(1000, marks=pytest.mark.long)])
def test_a_power_cut_loses_only_the_second_being_written(tmp_path, results, cuts):
    assert any(result.impacts for result in results)
    cut_and_recover(tmp_path, results, cuts)


def test_the_simulated_card_catches_a_writer_that_does_not_sync(tmp_path, results, monkeypatch):
    real_open = database.open_to_write

    def careless_open(*args, **options):
        db = real_open(*args, **options)
        db.execute("PRAGMA synchronous = NORMAL")
        return db

    monkeypatch.setattr(database, "open_to_write", careless_open)
    with pytest.raises((AssertionError, ValueError)):
        cut_and_recover(tmp_path, results, 40)


def killed_at(step, work):
    """Run `work` in a child that is killed just before that step of the disk. True if it was."""
    child = os.fork()
    if not child:
        try:
            with Disk().attached() as disk:
                disk.before_step = lambda _: (
                    len(disk.steps) == step and os.kill(os.getpid(), signal.SIGKILL)
                )
                work()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def steps_of(work):
    with Disk().attached() as disk:
        work()
    return len(disk.steps)


def kill_points(work, kills):
    return np.linspace(0, steps_of(work) - 1, kills).astype(int).tolist()


@pytest.mark.parametrize("kills", [6, pytest.param(60, marks=pytest.mark.long)])
def test_kills_while_recording(tmp_path, results, kills):
    for step in kill_points(lambda: play(tmp_path / "whole.db", results), kills):
        path, progress = tmp_path / f"{step}.db", tmp_path / f"{step}.txt"
        with progress.open("wb", buffering=0) as file:
            assert killed_at(step, lambda: play(path, results, lambda: file.write(b".")))  # noqa: B023
        check_recovery(path, results[: progress.stat().st_size])


@pytest.mark.parametrize("kills", [4, pytest.param(20, marks=pytest.mark.long)])
def test_kills_while_migrating(tmp_path, monkeypatch, kills):
    old = tmp_path / "old.db"
    with writing(old, create=True) as db:
        add_trip(db, "an old trip", seconds=600)
    later_format(monkeypatch, "seconds", "grade REAL", in_old_rows="time_s / 7")

    def start(name):
        recorder(shutil.copy(old, tmp_path / name)).close()

    for step in kill_points(lambda: start("whole.db"), kills):
        assert killed_at(step, lambda: start(f"{step}.db"))  # noqa: B023
        check_recovery(tmp_path / f"{step}.db", [])
        with reading(tmp_path / f"{step}.db") as db:
            assert scalar(db, "SELECT count(grade) FROM seconds") == 600


@pytest.mark.parametrize("kills", [4, pytest.param(20, marks=pytest.mark.long)])
def test_kills_while_pruning(tmp_path, kills):
    full, imu = tmp_path / "full.db", samples().imu
    with writing(full, create=True) as db:
        for day in range(14):
            add_trip(db, f"trip {day}", day=day, imu=imu)

    def start(name):
        recorder(shutil.copy(full, tmp_path / name), max_size_mb=1).close()

    for step in kill_points(lambda: start("whole.db"), kills):
        assert killed_at(step, lambda: start(f"{step}.db"))  # noqa: B023
        check_recovery(tmp_path / f"{step}.db", [])
        with reading(tmp_path / f"{step}.db") as db:
            trips = queries.list_trips(db)
            assert [trip["event_count"] for trip in trips] == [1] * 14
            with_samples = {i for (i,) in db.execute("SELECT trip_id FROM raw_samples")}
            assert with_samples == {trip["id"] for trip in trips if not trip["raw_pruned"]}
    with reading(tmp_path / "whole.db") as db:
        assert scalar(db, "SELECT sum(raw_pruned) FROM trips") > 0


def test_a_card_read_after_a_crash_shows_the_whole_trip(path, tmp_path, edge):
    made(path, 1)
    record(path, errand()[:80])
    card, home = path.read_bytes(), tmp_path / "home.db"

    def seen():
        exports = [edge("export", "2", "--format", form, "-o", "-") for form in ("csv", "gpx")]
        exports = [re.sub(r"score \d+, ", "", text) for text in exports]  # as last filed
        trips = json.loads(edge("trips", "--json"))["trips"]
        same = ("uuid", "end_s", "distance_km", "style_seconds", "events", "alerts")
        return exports, [[trip[key] for key in same] for trip in trips]

    on_the_card = seen()
    assert main(["import", str(path), "--db", str(home)]) == 0
    assert path.read_bytes() == card
    with reading(path, with_journal=False) as db:
        assert queries.find_trip(db, 2)["end_s"] < 40
    with reading(home) as db:
        assert queries.seconds(db, 2)[-1].time_s == queries.find_trip(db, 2)["end_s"] == 80
    recorder(path, "boot 2").close()
    edge("trips")  # past what the import printed
    assert seen() == on_the_card
