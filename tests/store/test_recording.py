import math
import os
import stat
import threading
from dataclasses import replace

import numpy as np
import pytest

from edge import api
from edge.config.driving import SpeedLimits
from edge.core import identity
from edge.judging.pipeline import Knowledge, Pipeline
from edge.replay.rejudge import rejudge
from edge.simulation.vehicle import Stretch
from edge.store import deletion, edits, queries, raw
from edge.store.database import reading, writing
from edge.store.sql import scalar
from edge.store.writer import RecordingWriter
from tests.judging.trips.test_journeys import crossing
from tests.store import drives
from tests.store.drives import (
    SENSORS,
    SET_OFF,
    STOP,
    UTC_S,
    errand,
    live,
    record,
    recorder,
    samples,
    stored,
)

SHORT = (*SET_OFF, Stretch(10), *STOP)  # 45 s and 400 m


def replayed(blocks, calibration=SENSORS.calibration):
    return list(
        Pipeline(drives.DRIVING, drives.MODELS, Knowledge(calibration), "replay").run(blocks)
    )


def second_boot(path, block):
    box = recorder(path, "boot 2")
    for result in live(block, "boot 2", box.last_trip):
        box.write(result)
    box.close()
    recorder(path, "boot 3").close()


def test_the_journal_and_the_bulk_writer_store_the_same_trip(path, tmp_path):
    record(path, errand())
    recorder(path, "boot 2").close()
    with writing(tmp_path / "bulk.db", create=True, durable=False) as bulk, reading(path) as db:
        for result in replayed([samples()]):
            RecordingWriter(bulk, "errand.csv").write(result)
        for key in ("state", "start_utc_s", "end_s", "distance_m", "score", "harsh_brake_count"):
            assert queries.find_trip(db, 1)[key] == pytest.approx(queries.find_trip(bulk, 1)[key])
        assert queries.find_trip(db, 1)["harsh_brake_count"] == 2
        assert [a[:2] for a in queries.alerts(db, 1)] == [a[:2] for a in queries.alerts(bulk, 1)]


def test_stored_samples_replay_to_the_same_trip(path):
    record(path, errand())
    recorder(path, "boot 2").close()
    with reading(path) as db:
        trip, events = queries.find_trip(db, 1), queries.events(db, 1)
        results = replayed(raw.trip_blocks(db, trip), raw.trip_calibration(trip))
    updates = [update for result in results for update in result.trips]
    assert updates[-1].trip.distance_m == pytest.approx(trip["distance_m"], rel=0.002)
    again = {event[:2]: event.peak_g for update in updates for event in update.events}
    assert again == pytest.approx({event[:2]: event.peak_g for event in events}, abs=0.011)


def test_a_cut_at_standstill_is_a_normal_end(path):
    record(path, errand())
    assert stored(path)[0]["state"] == "standing"
    recorder(path, "boot 2").close()
    assert [(trip["state"], trip["unplugged"]) for trip in stored(path)] == [("parked", False)]


def test_a_cut_while_moving_shows_as_unplugged(path):
    record(path, errand()[:90])
    revision = stored(path)[0]["revision"]
    recorder(path, "boot 2").close()
    recorder(path, "boot 3").close()
    (trip,) = stored(path)
    assert (trip["state"], trip["power_lost_count"], trip["unplugged"]) == ("power_lost", 1, True)
    assert trip["end_s"] >= 89
    assert trip["revision"] == revision + 1


def test_a_trip_resumes_after_a_short_stop_and_two_reboots(path):
    record(path, live(samples(SHORT)))
    recorder(path, "cranking").close()
    (before,) = stored(path)
    second_boot(path, samples(SHORT, utc_s=UTC_S + 100, from_s=20, north_m=400))
    (trip,) = stored(path)
    assert trip["uuid"] == before["uuid"]
    assert trip["revision"] > before["revision"]
    assert trip["distance_m"] == pytest.approx(2 * before["distance_m"], rel=0.03)
    assert trip["duration_s"] == pytest.approx(before["duration_s"] + 100, abs=2)
    with reading(path) as db:
        imu = np.concatenate([block.imu for block in raw.trip_blocks(db, trip)])
    assert np.all(np.diff(imu[:, 0]) > 0)


def test_judged_again_the_time_without_power_is_not_driving(path):
    record(path, live(samples(SHORT)))
    second_boot(path, samples(SHORT, utc_s=UTC_S + 200, from_s=20, north_m=400))
    (from_samples,) = api.judge(api.stored_trip(path).samples).trips
    ((before, after, _),) = rejudge(path, [1], drives.DRIVING, workers=1)
    assert from_samples.summary.driving_s == pytest.approx(before["driving_s"], abs=1)
    for total in ("driving_s", "standing_s", "unknown_s", "distance_m"):
        assert after[total] == pytest.approx(before[total], abs=3)  # a position is held so long


def test_judged_again_a_trip_that_began_aboard_is_still_carried(path):
    record(path, live(samples((*crossing(0.1, 6), *SHORT))))
    recorder(path, "boot 2").close()
    strict = replace(drives.DRIVING, speed_limit=SpeedLimits(any_road_kmh=15))
    ((before, after, _),) = rejudge(path, [1], strict, workers=1)
    assert before["carried_m"] > 750
    for total in ("carried_m", "distance_m", "driving_s"):
        assert after[total] == pytest.approx(before[total], rel=0.01)
    assert (before["overspeed_count"], after["overspeed_count"]) == (0, 1)  # on the road alone


@pytest.mark.parametrize(("north_m", "is_unplugged"), [(400, False), (9000, True)])
def test_the_distance_from_the_last_trip_is_recorded(path, north_m, is_unplugged):
    record(path, live(samples(SHORT)))
    second_boot(path, samples(SHORT, utc_s=UTC_S + 9000, north_m=north_m))
    first, second = stored(path)
    assert first["start_jump_m"] is None
    assert second["start_jump_m"] == pytest.approx(north_m - 400, abs=40)
    assert second["unplugged"] == is_unplugged


def test_driving_on_before_the_first_fix_is_not_unplugging(path):
    record(path, live(samples(SHORT)))
    block = samples((*SET_OFF, Stretch(70), *STOP), utc_s=UTC_S + 9000, north_m=400)
    second_boot(path, block._replace(fixes=block.fixes[60:]))
    assert stored(path)[1]["estimated_distance_m"] > 800
    assert not stored(path)[1]["unplugged"]


def test_trips_without_a_date_stay_distinct_and_in_order(path):
    for boot, utc_s in enumerate([UTC_S, math.nan, math.nan, UTC_S + 9000]):
        record(path, live(samples(SHORT, utc_s=utc_s), f"boot {boot}"), f"boot {boot}")
    trips = stored(path)
    assert [trip["id"] for trip in trips] == [1, 2, 3, 4]
    assert [trip["start_utc_s"] is None for trip in trips] == [False, True, True, False]


def test_utc_is_filled_in_backwards_through_the_boot(path):
    block = samples(
        (Stretch(215), *SHORT, Stretch(200, door=True), *SET_OFF, Stretch(90)), blow_at_s=12
    )
    fixes = [f if f.time_s > 500 else f._replace(utc_s=math.nan) for f in block.fixes]
    record(path, live(block._replace(fixes=fixes)))
    recorder(path, "boot 2").close()
    assert [t["start_utc_s"] - t["start_s"] for t in stored(path)] == [
        pytest.approx(UTC_S, abs=2)
    ] * 2
    with reading(path) as db:
        assert scalar(db, "SELECT count(*) FROM seconds WHERE utc_s IS NULL") == 0
        assert queries.parked_impacts(db)[0]["utc_s"] == pytest.approx(UTC_S + 12, abs=2)


def test_nothing_is_written_while_parked(path, disk):
    box = recorder(path)
    disk.steps.clear()
    for result in live(samples([Stretch(120)])):
        box.write(result, SENSORS.calibration)
    assert disk.steps == []
    box.close()


def test_an_impact_while_parked_is_synced_at_once_and_kept_without_a_trip(path, disk):
    box = recorder(path)
    for result in live(samples([Stretch(30)], blow_at_s=15.2)):
        disk.steps.clear()
        box.write(result)
        assert bool(result.impacts) == any(step.action == "sync" for step in disk.steps)
    box.close()
    with reading(path) as db:
        (impact,) = queries.parked_impacts(db)
        assert raw.impact_imu(db, impact["id"])[[0, -1], 0] == pytest.approx((5.2, 20.3), abs=0.02)
        assert impact["peak_g"] == pytest.approx(6, abs=0.2)
    assert stored(path) == []


def test_a_second_of_driving_costs_one_page(path, disk):
    box = recorder(path)
    written = []
    for result in errand()[:100]:
        disk.steps.clear()
        box.write(result)
        written.append(sum(len(step.data) for step in disk.steps))
    box.close()
    assert np.median(written[90:]) == 2048 + 24  # once the journal has all its slots


def test_calibration_is_kept_for_this_box_only(path, monkeypatch):
    box = recorder(path)
    for result in errand():
        box.write(result, SENSORS.calibration)
    box._disconnect()
    assert record(path, []).mount.calibration == SENSORS.calibration
    monkeypatch.setattr(identity, "box_id", lambda: "a cloned card")
    clone = record(path, [])
    assert (clone.mount, clone.last_trip) == (None, None)


def test_a_driver_enrolled_or_forgotten_meanwhile_is_noticed(path, monkeypatch):
    monkeypatch.setattr("edge.store.recorder.Roster.from_profiles", list)
    box = recorder(path)
    with writing(path) as db:
        edits.save_driver(db, "driver A", '{"a trip": 1}')
        box.refresh_drivers()
        assert box.drivers == ["driver A"]
        deletion.forget_driver(db, "driver A")
        box.refresh_drivers()
        assert box.drivers is None
    box.close()


def test_the_box_id_follows_the_board_and_not_the_card(tmp_path, monkeypatch):
    serial, machine = tmp_path / "serial-number", tmp_path / "machine-id"
    monkeypatch.setattr(identity, "ID_FILES", (serial, machine))
    machine.write_text("the same on both cards\n")
    ids = {identity.box_id.__wrapped__()}
    for number in ("10000000aaaaaaaa\0", "10000000bbbbbbbb\0"):
        serial.write_text(number)
        ids.add(identity.box_id.__wrapped__())
    assert len(ids) == 3


def test_reading_and_editing_while_the_box_writes(path):
    box = recorder(path)
    for result in errand()[:20]:
        box.write(result)
    driving = threading.Thread(target=lambda: [box.write(result) for result in errand()[20:]])
    driving.start()
    with writing(path) as db:
        edits.set_driver(db, 1, "driver A")
    while driving.is_alive():
        with reading(path) as db:
            assert queries.find_trip(db, 1)["event_count"] == len(queries.events(db, 1))
        driving.join(0.005)
    box.close()
    assert box.fault is None
    assert [(t["driver"], t["event_count"]) for t in stored(path)] == [("driver A", 2)]


@pytest.mark.parametrize(("folder_mode", "mode"), [(0o755, 0o600), (0o2770, 0o660)])
def test_new_files_are_private(path, folder_mode, mode):
    path.parent.chmod(folder_mode)
    umask = os.umask(0o022)
    try:
        box = recorder(path)
    finally:
        os.umask(umask)
    assert [stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()] == [mode] * 3
    box.close()
