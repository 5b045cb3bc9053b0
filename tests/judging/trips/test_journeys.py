"""Waits in the road, ferries, and receivers whose speeds cannot be taken as they come."""

from dataclasses import replace

import numpy as np
import pytest

from edge.config.driving import DrivingSettings, SpeedLimits
from edge.core.samples import NO_IMU
from edge.judging.models import load_models
from edge.judging.trips.tally import credible_speeds_mps
from edge.simulation.vehicle import Sensors, Stretch, drive
from tests.judging.driving import cut, judge

BOX = Sensors(imu_hz=50)
SET_OFF, STOP = Stretch(10, 1.4), Stretch(10, -1.5)
ROAD = [SET_OFF, Stretch(30), STOP]
ROAD_M = 555
PULL_OVER = [
    Stretch(7, -1.5),
    Stretch(2, lat_mps2=-0.5),
    Stretch(2, lat_mps2=0.5),
    Stretch(3, -1.5),
]
BACK_UP = [Stretch(2, -0.8, reverse=True), Stretch(3, reverse=True), Stretch(2, 0.8, reverse=True)]
STEER_OUT = [Stretch(2, 1.4), Stretch(2, lat_mps2=0.6), Stretch(2, lat_mps2=-0.6)]


def trips_of(script, sensors=BOX, spoil=lambda samples: samples, **settings):
    return judge(spoil(drive(script, sensors).samples), sensors.calibration, **settings).trips


def engine_off(duration_s):
    return [Stretch(8), Stretch(duration_s, shaking=0.4)]


@pytest.mark.parametrize(
    "wait",
    [
        [Stretch(600)],
        engine_off(270),
        engine_off(700),  # a bridge opens
        [Stretch(100), Stretch(40, shaking=10), Stretch(100)],  # a train goes by
    ],
)
def test_a_wait_in_the_lane_is_part_of_the_trip(wait):
    (trip,) = trips_of([*ROAD, *wait, *ROAD])
    assert trip.distance_m == pytest.approx(2 * ROAD_M, rel=0.03)
    assert trip.driving_s < 110 and trip.standing_s > 235


@pytest.mark.parametrize(
    "parking",
    [
        [STOP, Stretch(200, door=True)],
        [*PULL_OVER, Stretch(200)],
        [STOP, Stretch(4), *BACK_UP, Stretch(200)],
        [STOP, Stretch(200), *BACK_UP, Stretch(1)],
        [STOP, Stretch(200), *STEER_OUT],
        [STOP, Stretch(920)],
    ],
)
def test_any_sign_of_parking_ends_the_trip(parking):
    script = [SET_OFF, Stretch(30), *parking, *ROAD]
    first, second = trips_of(script)
    assert first.state == "parked" and first.end_s < 70
    assert first.distance_m + second.distance_m == pytest.approx(drive(script).distance_m, rel=0.03)


def test_without_an_imu_nothing_tells_a_wait_from_parking():
    assert len(trips_of([*ROAD, Stretch(250), *ROAD], spoil=lambda s: s._replace(imu=NO_IMU))) == 2


def crossing(push_mps2, speed_mps, shaking=0.12):
    gathers_s = speed_mps / push_mps2
    parts = ((40, 0), (gathers_s, push_mps2), (100, 0), (gathers_s, -push_mps2), (40, 0))
    return [Stretch(*part, shaking=shaking) for part in parts]


@pytest.mark.parametrize("carrier", [crossing(0.1, 6), crossing(0.45, 30)], ids=["ship", "train"])
def test_a_crossing_is_carried_and_not_driven(carrier):
    limit = SpeedLimits(any_road_kmh=60)
    samples = drive([*ROAD, *carrier, *ROAD], BOX).samples
    outcome = judge(samples, BOX.calibration, speed_limit=limit)
    (trip,) = outcome.trips
    assert trip.distance_m == pytest.approx(2 * ROAD_M, rel=0.03)
    # The first 150 m of a start that nobody could feel pass for a parked receiver's drift.
    assert trip.carried_m == pytest.approx(drive(carrier).distance_m, abs=170)
    assert trip.max_speed_mps < 15 and trip.driving_s < 115
    assert outcome.beeps == outcome.kinds == [] and trip.score > 99
    in_pieces = cut(samples, np.arange(0.7, 400, 7.3))
    again = judge(in_pieces, BOX.calibration, speed_limit=limit)
    assert again.trips == outcome.trips


def test_a_trains_speed_is_not_the_drivers_style():
    samples = drive([*ROAD, *crossing(0.45, 30), *ROAD], BOX).samples
    models, limit = load_models(DrivingSettings()), SpeedLimits(any_road_kmh=60)
    outcome = judge(samples, BOX.calibration, models, speed_limit=limit)
    assert outcome.beeps == [] and outcome.trips[0].score > 99
    assert {second.style for second in outcome.results.seconds} == {"normal"}


def test_a_trip_that_is_all_ferry_has_no_score():
    (trip,) = trips_of(crossing(0.1, 6))
    assert trip.distance_m < 20 and trip.carried_m > 750 and trip.score is None


def level(samples):
    imu = samples.imu.copy()
    imu[:, 3] = 9.8
    return samples._replace(imu=imu)


def test_driving_is_not_carried_however_smooth_or_gentle():
    smooth = [Stretch(40), Stretch(20, 1.2, shaking=0.1), Stretch(150, shaking=0.1)]
    lorry = [*ROAD, *crossing(0.25, 20, shaking=1)]
    trips = trips_of(smooth) + trips_of(lorry) + trips_of(crossing(0.2, 12), spoil=level)
    assert [trip.carried_m for trip in trips] == [0, 0, 0]


TOWN = [Stretch(5), Stretch(20, 1), Stretch(90), Stretch(20, -1), Stretch(30)]  # 2,200 m
DRIVE = [*TOWN, Stretch(20, 1), Stretch(98), Stretch(20, -1), Stretch(5)]  # 4,560 m


@pytest.mark.parametrize("imu_hz", [0, 10])
@pytest.mark.parametrize("zero_share", [0.5, 0.75, 0.9])
def test_false_zeros_among_true_speeds(zero_share, imu_hz):
    rng = np.random.default_rng(1)

    def spoil(samples):
        fixes = [
            f._replace(speed_mps=0.0) if rng.random() < zero_share else f for f in samples.fixes
        ]
        return samples._replace(fixes=fixes, imu=samples.imu if imu_hz else NO_IMU)

    (trip,) = trips_of(DRIVE, replace(BOX, imu_hz=10), spoil)
    assert trip.distance_m == pytest.approx(4560, rel=0.02)
    assert trip.max_speed_mps == pytest.approx(20, abs=1)


@pytest.mark.parametrize("every", [3, 5, 10])
def test_lone_false_zeros_cost_no_distance(every):
    def spoil(samples):
        fixes = [f if i % every else f._replace(speed_mps=0.0) for i, f in enumerate(samples.fixes)]
        return samples._replace(fixes=fixes, imu=NO_IMU)

    (trip,) = trips_of(DRIVE, replace(BOX, imu_hz=10), spoil)
    assert trip.distance_m == pytest.approx(4560, rel=0.02)


def test_the_chart_of_uneven_positions_peaks_at_the_top_speed():
    fixes = drive(DRIVE).samples.fixes
    slips_s = np.random.default_rng(2).choice([0, 0, 0, 0.3], len(fixes))
    fixes = [
        fix._replace(time_s=fix.time_s + slip_s, speed_mps=np.nan, course_deg=np.nan)
        for fix, slip_s in zip(fixes, slips_s, strict=True)
    ]
    outcome = judge(drive(DRIVE).samples._replace(imu=NO_IMU, fixes=fixes))
    seconds = [second for update in outcome.results.trips for second in update.seconds]
    top_mps = outcome.trips[0].max_speed_mps
    assert np.nanmax([second.speed_mps for second in seconds]) > top_mps + 1
    assert np.nanmax(credible_speeds_mps(seconds)) == pytest.approx(top_mps, abs=0.1)
