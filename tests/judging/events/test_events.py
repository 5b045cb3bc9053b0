from dataclasses import replace

import numpy as np
import pytest

from edge.config.driving import Levels, SpeedLimits
from edge.core.results import NEAR_MISS, Event
from edge.judging.events.estimates import Estimates
from edge.simulation.vehicle import Stretch
from tests.judging.driving import (
    CROOKED,
    CRUISE,
    TOWN_LAP,
    judge_script,
    second_at,
    with_force,
    without_gps,
)

G = 9.80665
MANOEUVRES = {
    "harsh_brake": (Stretch(2, long_mps2=-0.6 * G), 0.6),
    "harsh_acceleration": (Stretch(2, long_mps2=0.5 * G), 0.5),
    "harsh_corner": (Stretch(3, lat_mps2=-0.6 * G), 0.6),
    "swerve": (Stretch(3, weave_mps2=0.65 * G, weave_period_s=3), 0.55),
}


@pytest.mark.parametrize("imu_hz", [100, 9, 4])
@pytest.mark.parametrize("kind", MANOEUVRES)
def test_each_manoeuvre_is_one_event_and_one_beep(kind, imu_hz):
    manoeuvre, peak_g = MANOEUVRES[kind]
    outcome = judge_script([CRUISE, manoeuvre, CRUISE], replace(CROOKED, imu_hz=imu_hz))
    assert outcome.kinds == outcome.beeps == [kind]
    assert outcome.events[0].peak_g == pytest.approx(peak_g, abs=0.08)
    assert outcome.events[0].time_s == pytest.approx(20, abs=0.5)


def test_hovering_about_the_threshold_is_one_event():
    wobble = [Stretch(0.7, long_mps2=-0.37 * G), Stretch(0.7, long_mps2=-0.28 * G)] * 3
    assert judge_script([CRUISE, *wobble, CRUISE], start_speed_mps=30).kinds == ["harsh_brake"]


def test_a_second_brake_within_the_cool_down_is_logged_but_silent():
    brake = Stretch(1.2, long_mps2=-0.6 * G)
    outcome = judge_script([CRUISE, brake, Stretch(3), brake, CRUISE], start_speed_mps=30)
    assert (outcome.kinds, outcome.beeps) == (["harsh_brake"] * 2, ["harsh_brake"])


@pytest.mark.parametrize(
    ("brake_g", "settings", "logged", "beeped"),
    [
        (0.28, {}, 0, 0),
        (0.39, {}, 1, 0),
        (0.39, {"vehicle": "truck"}, 1, 1),
        (0.28, {"sensitivity": 1.3}, 1, 0),
        (0.28, {"beep": Levels(brake_g=0.2)}, 1, 1),
        (0.55, {"log": Levels(brake_g=0.7)}, 0, 0),
    ],
)
def test_levels(brake_g, settings, logged, beeped):
    outcome = judge_script([CRUISE, Stretch(2, long_mps2=-brake_g * G), CRUISE], **settings)
    assert (len(outcome.kinds), len(outcome.beeps)) == (logged, beeped)


def test_a_corner_gives_its_radius_and_comfortable_speed():
    (event,) = judge_script([CRUISE, Stretch(4, lat_mps2=5), CRUISE]).events
    assert "80 m radius, comfortable at 45 km/h, taken at 72 km/h" in event.reason


def test_overspeed_needs_a_limit_and_some_seconds():
    burst = [Stretch(4, long_mps2=2), Stretch(4, long_mps2=-2)]
    script = [CRUISE, *burst, CRUISE, Stretch(4, long_mps2=2), CRUISE, burst[1], CRUISE]
    assert judge_script(script).kinds == []
    outcome = judge_script(script, speed_limit=SpeedLimits(any_road_kmh=90))
    assert outcome.kinds == outcome.beeps == ["overspeed"]
    assert outcome.events[0].duration_s == pytest.approx(22, abs=2)
    assert "101 km/h against a limit of 90 km/h" in outcome.events[0].reason
    assert outcome.trips[0].score_parts["speed"] == pytest.approx(98, abs=1)


def engine_vibration(samples):
    imu = samples.imu.copy()
    imu[:, 1:] += np.sin(2 * np.pi * 27.3 * imu[:, :1]) * (4, 4, 4, 0.2, 0.2, 0.2)
    return samples._replace(imu=imu)


def offsets_and_warming(samples):
    imu = samples.imu.copy()
    share = imu[:, :1] / imu[-1, 0]
    imu[:, 1:4] += G * (np.array((0.05, -0.05, 0.08)) + share * (0.035, -0.035, 0.06))
    imu[:, 4:] += share * np.radians((5, -5, 5))
    return samples._replace(imu=imu)


def gps_jumps(samples):
    fixes = list(samples.fixes)
    for at, speed_mps in ((15, 60), (22, 0), (23, 0), (46, 25), (70, 0), (71, 45)):
        fixes[at] = fixes[at]._replace(speed_mps=speed_mps, lat_deg=fixes[at].lat_deg + 0.1)
    return samples._replace(fixes=fixes)


def imu_gaps(samples):
    return samples._replace(imu=samples.imu[samples.imu[:, 0] % 17 < 14])


@pytest.mark.parametrize("imu_hz", [100, 5])
@pytest.mark.parametrize(
    "spoil",
    [
        offsets_and_warming,
        gps_jumps,
        imu_gaps,
        without_gps(to_s=70),
        with_force(12, 0.1, (-1.5, 1, 2)),
        with_force(35, 0.2, (-0.8, 0, 1)),
    ],
)
def test_faults_make_no_events(spoil, imu_hz):
    outcome = judge_script(TOWN_LAP * 3, replace(CROOKED, imu_hz=imu_hz), 3, spoil)
    assert (outcome.kinds, outcome.beeps, len(outcome.trips)) == ([], [], 1)


def test_engine_vibration_makes_no_events():
    assert judge_script(TOWN_LAP * 2, spoil=engine_vibration, start_speed_mps=0).kinds == []


def test_gps_jumps_add_no_distance():
    clean, jumpy = (judge_script(TOWN_LAP * 2, CROOKED, 0, s).trips[0] for s in (None, gps_jumps))
    assert jumpy.distance_m == pytest.approx(clean.distance_m, rel=0.01)
    assert jumpy.max_speed_mps == pytest.approx(clean.max_speed_mps, abs=0.3)


def test_events_fire_after_a_boot_with_no_gps():
    script = [*TOWN_LAP, Stretch(9, long_mps2=1.5), Stretch(2, long_mps2=-6), Stretch(5)]
    outcome = judge_script(script, start_speed_mps=0, spoil=without_gps())
    assert outcome.kinds == outcome.beeps == ["harsh_brake"]
    assert outcome.trips[0].distance_m is None


@pytest.mark.parametrize("lost_s", [0, 30])
def test_a_brake_counts_after_a_long_steady_cruise_with_no_gps(lost_s):
    script = [Stretch(120), Stretch(2, long_mps2=-6), Stretch(10)]
    outcome = judge_script(script, spoil=without_gps(lost_s))
    assert outcome.kinds == outcome.beeps == ["harsh_brake"]


def test_a_push_on_a_parked_box_with_no_gps_is_no_brake():
    pushed = with_force(60, 1, (-0.6, 0, 0))
    outcome = judge_script(
        [Stretch(90)], start_speed_mps=0, spoil=lambda s: pushed(without_gps()(s))
    )
    assert outcome.beeps == outcome.trips == []


@pytest.mark.parametrize("speed_kmh", [13, 18, 25])
def test_an_emergency_stop_from_a_crawl_is_logged(speed_kmh):
    script = [Stretch(40), Stretch(2, long_mps2=-0.6 * G), Stretch(5)]
    assert judge_script(script, start_speed_mps=speed_kmh / 3.6).kinds == ["harsh_brake"]


@pytest.mark.parametrize(
    ("action", "kind", "words"),
    [
        (Stretch(0.6, lat_mps2=0.45 * G), "swerve", "steered left suddenly"),
        (Stretch(0.4, long_mps2=-0.55 * G), "harsh_brake", "braked suddenly"),
        (Stretch(1, long_mps2=-0.28 * G, lat_mps2=-0.25 * G), "harsh_brake", "and steered right"),
    ],
)
def test_evasive_action_is_logged_without_a_beep(action, kind, words):
    outcome = judge_script([CRUISE, action, CRUISE])
    assert (outcome.kinds, outcome.beeps) == ([kind], [])
    assert words in outcome.events[0].reason


def test_easing_into_a_brisk_bend_is_not_evasive():
    bend = [Stretch(0.5, lat_mps2=share * 0.35 * G) for share in (0.25, 0.5, 0.75, 1, 1, 1, 0.5)]
    assert judge_script([CRUISE, *bend, CRUISE]).kinds == []


@pytest.mark.parametrize(
    ("push_g", "settings", "beeps"),
    [(0.45, {}, 0), (0.56, {}, 1), (0.45, {"beep": Levels(acceleration_g=0.4)}, 1)],
)
def test_pulling_away_briskly_is_logged_but_takes_more_to_beep(push_g, settings, beeps):
    script = [CRUISE, Stretch(3, long_mps2=push_g * G), CRUISE]
    outcome = judge_script(script, start_speed_mps=3, **settings)
    assert (outcome.kinds, len(outcome.beeps)) == (["harsh_acceleration"], beeps)


def two_jerks(first_g, second_g, pause_s=0.6, speed_mps=20):
    """Of the wheel. Each is too brief to be a corner."""
    first, second = (Stretch(0.9, lat_mps2=size_g * G) for size_g in (first_g, second_g))
    script = [CRUISE, first, Stretch(pause_s), second, CRUISE]
    return judge_script(script, start_speed_mps=speed_mps)


def is_paired(outcome):
    return any(event.reason.startswith("swerved") for event in outcome.events)


def test_a_swerve_needs_opposite_directions():
    assert is_paired(two_jerks(0.5, -0.5))
    same_way = two_jerks(0.5, 0.5)
    assert not is_paired(same_way)
    assert same_way.beeps == []


def test_the_halves_of_a_swerve_follow_each_other_closely():
    assert not is_paired(two_jerks(0.5, -0.5, pause_s=2))


def test_steering_round_things_slowly_is_no_swerve():
    assert is_paired(two_jerks(0.36, -0.36, speed_mps=9))
    assert not is_paired(two_jerks(0.36, -0.36, speed_mps=7.5))


def test_a_swerve_beeps_only_if_both_halves_are_hard():
    assert two_jerks(0.5, -0.5).beeps == ["swerve"]
    lopsided = two_jerks(0.5, -0.35)
    assert is_paired(lopsided)
    assert lopsided.beeps == []


@pytest.mark.parametrize(("brake_g", "severity"), [(0.5, None), (0.7, NEAR_MISS)])
def test_only_the_hardest_braking_is_a_near_miss(brake_g, severity):
    (event,) = judge_script([CRUISE, Stretch(2, long_mps2=-brake_g * G), CRUISE]).events
    assert event.severity == severity


def test_a_sharp_start_to_a_crawl_is_not_judged():
    script = [CRUISE, Stretch(8, long_mps2=-2), Stretch(5), Stretch(0.65, long_mps2=0.38 * G)]
    assert judge_script([*script, CRUISE], start_speed_mps=15).kinds == []


def test_a_side_force_with_no_turn_is_only_rocking():
    assert judge_script([CRUISE, CRUISE], spoil=with_force(20, 2.5, (0, 0.5, 0))).kinds == []


def test_a_stab_of_the_brake_at_a_crawl_is_not_evasive():
    script = [Stretch(40), Stretch(0.35, long_mps2=-0.5 * G), CRUISE]
    assert judge_script(script, start_speed_mps=8).kinds == ["harsh_brake"]
    assert judge_script(script, start_speed_mps=3.9).kinds == []


def test_speeding_is_not_logged_while_speed_is_estimated():
    script = [CRUISE, Stretch(4, long_mps2=2), Stretch(15)]
    limit = SpeedLimits(any_road_kmh=80)
    assert judge_script(script, speed_limit=limit).kinds == ["overspeed"]
    assert judge_script(script, speed_limit=limit, spoil=without_gps(16)).kinds == []


def test_speeding_that_begins_as_the_gps_returns_is_not_marked_as_estimated():
    estimates = Estimates()
    estimates.add(second_at(10, estimated=True))
    brake = Event(10.0, "harsh_brake", 0.5, 1, 30, 0, 0, "")
    assert estimates.event(brake).speed_estimated
    assert not estimates.event(brake._replace(kind="overspeed")).speed_estimated
