"""A stored trip, its export and its arrays judge as they were stored."""

import json
import math
import random

import numpy as np
import pytest

from benchmarks.sample_fleet import add_summaries, store_drive
from edge import api
from edge.config import Config
from edge.config.services import StorageSettings
from edge.simulation.box import simulate
from edge.simulation.vehicle import Sensors, Stretch, drive
from tests.box.car import with_car

UTC_S = 1_780_300_800.0


def any_drive(seed):
    """Each of dated, with the car's readings and with a tunnel is a bit of the seed."""
    rng = random.Random(seed)
    is_dated, has_car, has_tunnel = (seed >> bit & 1 for bit in range(3))
    harsh = [
        Stretch(1.5, long_mps2=-rng.uniform(5, 6)),
        Stretch(3, lat_mps2=rng.choice([-5.5, 5.5])),
    ]
    script = [Stretch(rng.uniform(4, 9)), Stretch(12, long_mps2=rng.uniform(1.6, 2))]
    for stretch in rng.sample(harsh, 2):
        script += [Stretch(rng.uniform(8, 14), lat_mps2=rng.uniform(-1, 1)), stretch]
    script += [Stretch(14), Stretch(10, long_mps2=-1.8), Stretch(rng.uniform(3, 8))]
    sensors = Sensors(
        mount_deg=(rng.uniform(-180, 180), rng.uniform(-80, 80), rng.uniform(-180, 180)),
        gps_hz=rng.choice([1, 1, 5]),
        gyro_bias_dps=(rng.uniform(-1, 1), rng.uniform(-1, 1), rng.uniform(-1, 1)),
        seed=seed,
    )
    driven = drive(script, sensors, start_utc_s=UTC_S if is_dated else math.nan)
    samples = with_car(driven) if has_car else driven.samples
    dated_from_s, tunnel_s = rng.uniform(0, 25), samples.until_s - 28
    fixes = [
        fix._replace(utc_s=math.nan) if fix.time_s < dated_from_s else fix
        for fix in samples.fixes
        if not (has_tunnel and tunnel_s < fix.time_s < tunnel_s + 9)
    ]
    return samples._replace(fixes=fixes), sensors.calibration


def assert_as_stored(judgement, stored):
    (trip,) = judgement.trips
    was, now = stored.summary, trip.summary
    assert now.distance_m == pytest.approx(1000 * was["distance_km"], rel=0.003)
    assert now.estimated_distance_m == pytest.approx(1000 * was["estimated_distance_km"], abs=3)
    assert (now.style, now.score) == (was["style"], pytest.approx(was["score"], abs=1))
    assert (now.start_utc_s, now.end_s - now.start_s, now.idling_s) == pytest.approx(
        (was["start_utc_s"], was["duration_s"], was["idling_s"]), abs=3
    )
    assert now.fuel_l == (was["fuel_l"] and pytest.approx(was["fuel_l"], rel=0.04))
    assert now.car_odometer_m == pytest.approx(was["car_odometer_m"])
    assert [e.kind for e in trip.events] == stored.events["kind"].tolist()
    assert [e.peak_g for e in trip.events] == pytest.approx(stored.events["peak_g"], abs=0.02)
    assert [alert.kind for alert in trip.alerts] == stored.alerts["kind"].tolist()


@pytest.mark.parametrize(
    ("stored_by", "seed"),
    [*(("box", seed) for seed in (1, 7)), *(("replay", s) for s in (0, 2, 5))],
)
def test_any_stored_trip_judges_as_it_was_stored(stored_by, seed, replay, tmp_path):
    (samples, mount), database = any_drive(seed), tmp_path / "trips.db"
    if stored_by == "box":
        config, recording = Config(storage=StorageSettings(database)), api.Recording.from_block
        simulate(recording("drive", samples), config, mount, math.inf, "mpu6050", lambda _: None)
    else:
        store_drive(database, [samples], "drive", mount)
    stored = api.stored_trip(database, 1)
    assert len(stored.events) >= 2 and bool(len(stored.samples.others["car"])) == bool(samples.car)
    replay("edge", "export", "--db", database, "-o", tmp_path / "trip.csv")
    exported = api.read(tmp_path / "trip.csv")
    arrays = api.from_arrays(*stored.samples, *stored.samples.others.values())
    for given in (stored.samples, exported, api.samples(exported)):
        assert_as_stored(api.judge(given), stored)
    assert_as_stored(api.judge(arrays, mount=stored.samples.mount), stored)


def test_the_trip_on_which_a_box_learnt_its_mount_judges_as_it_was_stored(tmp_path):
    brake = [Stretch(12, 2), Stretch(8), Stretch(1.5, -6), Stretch(10, -1.5), Stretch(5)]
    bends = [Stretch(8, 2), Stretch(6, 0, 2), Stretch(6, 0, -2), Stretch(8, -2), Stretch(3)]
    samples = drive([Stretch(6), *brake, *bends * 4, *brake], Sensors((40, 20, -100))).samples
    config = Config(storage=StorageSettings(tmp_path / "trips.db"))
    recording = api.Recording.from_block("drive", samples)
    simulate(recording, config, None, math.inf, "mpu6050", lambda _: None)
    stored = api.stored_trip(tmp_path / "trips.db")
    assert stored.events["kind"].tolist() == ["harsh_brake"]  # the first came too early
    assert_as_stored(api.judge(stored.samples), stored)
    (with_hindsight,) = api.judge(api.from_arrays(*stored.samples)).trips
    assert [event.kind for event in with_hindsight.events] == ["harsh_brake"] * 2


def test_a_stored_trip_keeps_the_settings_that_judged_it(replay, recording, tmp_path):
    (tmp_path / "edge.toml").write_text('[driving]\nsensitivity = 2\nmuted = ["harsh_brake"]')
    replay(
        recording,
        "--db",
        tmp_path / "trips.db",
        "--config",
        tmp_path / "edge.toml",
        "--map",
        "demo",
    )
    stored = api.stored_trip(tmp_path / "trips.db")
    assert_as_stored(api.judge(stored.samples, map="demo"), stored)
    assert "harsh_brake" not in stored.alerts["kind"]
    by_default = api.judge(stored.samples, {})
    assert "harsh_brake" in [alert.kind for alert in by_default.trips[0].alerts]
    assert "the stored trip was judged with a map that was not given here" in by_default.notes


@pytest.mark.parametrize("mount_deg", [(0, 0, 0), (170, 20, -100)])
def test_a_known_mount_judges_an_imu_that_has_no_gps_to_learn_it_from(mount_deg):
    script = [Stretch(6), Stretch(12, 2), Stretch(20, 0, 1), Stretch(20, 0, -1)]
    script += [Stretch(2, -6), Stretch(15, -1)]
    sensors = Sensors(mount_deg)
    imu = drive(script, sensors).samples.imu
    mount = sensors.calibration if any(mount_deg) else api.VEHICLE_AXES
    assert np.isnan(api.judge(imu).motion["forward_force_mps2"]).all()
    (event,) = api.judge(imu, mount=mount).trips[0].events
    assert (event.kind, event.peak_g) == ("harsh_brake", pytest.approx(0.61, abs=0.03))


@pytest.mark.parametrize(
    ("mount", "cause"),
    [
        ("vehicle", "mount must be"),
        (api.Calibration((1, 0), (0, 0, 1)), "three numbers"),
        (api.Calibration((1, 0, 0), (1, 0, 0)), "right angles"),
    ],
)
def test_a_bad_mount_is_refused(recording, mount, cause):
    with pytest.raises(api.EdgeError, match=cause):
        api.judge(recording, mount=mount)


def test_a_history_gives_the_baseline_that_replay_would_take(replay, recording, tmp_path):
    def baseline(*given, **options):
        return api.judge(*given, **options).trips[0].summary.judged_by.get("baseline")

    database = tmp_path / "trips.db"
    replay("--demo", "--db", database)
    replay(recording, "--db", database)
    demo, later = (api.stored_trip(database, trip) for trip in (1, 2))
    expected = baseline(recording, history=database)
    assert json.loads(expected)["steering_mps2"] == demo.summary["steering_mps2"]
    assert (baseline(recording), baseline(later.samples)) == (None, expected)
    assert baseline(demo.samples, history=database) is None  # no trip is its own history

    add_summaries(database, trips=1, drivers=1, vehicles=1, weeks=1)
    assert baseline(recording, history=database, history_of=demo.summary["vehicle"]) == expected
    assert baseline(recording, history=database, history_of="van 1") is None
    for vehicle, cause in ((None, "several vehicles"), ("van 9", "no trips of")):
        with pytest.raises(api.EdgeError, match=cause):
            api.judge(recording, history=database, history_of=vehicle)
