"""Which limit holds, and how a spell over it is told."""

from datetime import UTC, datetime

import pytest

from edge.config.driving import DrivingSettings, SpeedLimits
from edge.core.incidents import pair_up
from edge.core.reasons import in_imperial, with_street
from edge.core.results import FAR_OVER
from edge.judging.events import speeding
from tests.judging.driving import judge
from tests.maps import towns
from tests.maps.towns import drive, way

ROAD = [(0, 0), (750, 0)]


@pytest.fixture
def follow(tmp_path):
    def run(ways, samples, **settings):
        return judge(samples, road_map=towns.road_map(tmp_path, ways), **settings)

    return run


def sentence(record):
    return with_street(record.reason, record.road_name, record.reason_parts)


def told(outcome):
    return [sentence(event).partition(" for ")[0] for event in outcome.events]


def test_a_spell_is_told_from_its_start_and_each_beep_from_its_own_place(follow):
    ways = [
        way([(0, 0), (800, 0)], "primary", name="First", maxspeed="50"),
        way([(800, 0), (1500, 0)], "primary", name="Second", maxspeed="40"),
        way([(1500, 0), (3200, 0)], "primary", name="Third", maxspeed="70"),
    ]
    outcome = follow(ways, drive([(0, 0), (3200, 0)], lambda m: 62 if m < 1560 else 81))
    (spell,) = outcome.events
    story = "62 in a 50 on First, then 62 in a 40, and up to 81 km/h"
    assert sentence(spell) == f"{story}, for {spell.duration_s:.0f} s in all"
    assert (spell.address, round(spell.speed_mps * 3.6)) == ("First", 81)
    assert spell.lon_deg < towns.degrees(800, 0)[1]
    in_mph = with_street(in_imperial(spell.reason, spell.reason_parts), "First", spell.reason_parts)
    assert in_mph.startswith("39 mph in a 31 mph zone on First, then 39 mph in a 25 mph zone")
    beeps = [each for each in pair_up([spell], outcome.results.alerts) if each.spell]
    assert [sentence(beep.report) for beep in beeps] == [
        "62 in a 50 on First for 5 s",
        "81 in a 70 on Third, for 125 s in all",
    ]


@pytest.mark.parametrize(
    ("limit", "kmh", "severity"),
    [
        (30, 48, None),
        (30, 52, FAR_OVER),
        (80, 108, None),
        (80, 114, FAR_OVER),
        (130, 172, FAR_OVER),
    ],
)
def test_a_spell_far_over_the_limit_is_marked(follow, limit, kmh, severity):
    (spell,) = follow([way(ROAD, "primary", maxspeed=str(limit))], drive(ROAD, kmh)).events
    assert spell.severity == severity


@pytest.mark.parametrize(
    ("tags", "limit_kmh"),
    [
        ({"highway": "residential"}, 30),
        ({"highway": "primary", "zone:traffic": "US:urban"}, 40),
        ({"highway": "primary"}, 50),
        ({"highway": "motorway"}, 55),
        ({"highway": "trunk", "oneway": "yes"}, 55),
        ({"highway": "residential", "maxspeed": "70"}, None),
        ({"highway": "primary", "maxspeed": "signals"}, None),
        ({"highway": "primary", "maxspeed:type": "FR:rural", "oneway": "yes"}, None),
    ],
)
def test_a_limit_for_untagged_roads_holds_only_where_the_map_has_none(follow, tags, limit_kmh):
    limits = SpeedLimits(
        untagged_street_kmh=30,
        untagged_urban_kmh=40,
        untagged_secondary_kmh=50,
        untagged_motorway_kmh=55,
    )
    outcome = follow([(ROAD, tags)], drive(ROAD, 66), speed_limit=limits)
    words = f"up to 66 km/h against an assumed limit of {limit_kmh} km/h"
    assert told(outcome) == ([words] if limit_kmh else [])


@pytest.mark.parametrize(
    ("zone", "utc_hour", "reasons"),
    [
        ("Europe/Zurich", 6, ["50 in a 30"]),
        ("Europe/Zurich", 15, []),
        ("Europe/London", 15, ["50 in a 30"]),
        ("Europe/Zurich", None, []),
        ("UTC", 10, ["50 in a 30"]),
        ("Etc/UTC", 10, []),  # as a trip stores it, if nobody chose a zone
    ],
)
def test_a_limit_by_the_hour_holds_in_the_vehicles_time(follow, zone, utc_hour, reasons):
    school = way(ROAD, maxspeed="50", maxspeed__conditional="30 @ (Mo-Fr 07:00-16:00)")
    samples = drive(ROAD, 50)
    if utc_hour:
        start_s = datetime(2026, 1, 13, utc_hour, 30, tzinfo=UTC).timestamp()
        dated = [fix._replace(utc_s=start_s + fix.time_s) for fix in samples.fixes]
        samples = type(samples)(samples.imu, dated, samples.until_s)
    assert told(follow([school], samples, time_zone=zone)) == reasons


@pytest.mark.parametrize("name", ["UTC", "Etc/UTC"])
def test_utc_is_the_vehicles_zone_only_if_chosen(monkeypatch, name):
    monkeypatch.setattr(speeding, "own_zone_name", lambda: name)
    monday_s = datetime(2026, 1, 12, 0, 30, tzinfo=UTC).timestamp()
    assert speeding.Limits(DrivingSettings()).minute(monday_s) is None
    assert speeding.Limits(DrivingSettings.from_table({"time_zone": name})).minute(monday_s) == 30


@pytest.mark.parametrize("is_joined", [False, True])
@pytest.mark.parametrize("error_m", [0, 6])
def test_with_fixes_the_vehicle_is_not_in_the_tunnel_below(follow, is_joined, error_m):
    portal = (0, 0) if is_joined else (0, 4)
    ways = [
        way([(-200, 0), (0, 0)], "primary", name="Approach", maxspeed="60"),
        way([(0, 0), (1500, 0)], name="Above", maxspeed="30"),
        way([portal, (30, 4), (1500, 4)], "primary", maxspeed="80", tunnel="yes", layer="-1"),
    ]
    samples = drive([(-200, 0), (1500, 0)], 55, lambda _: (0, error_m))
    assert told(follow(ways, samples)) == ["55 in a 30 on Above"]


def test_a_receiver_that_reckons_on_in_a_tunnel_is_not_held_to_the_street_above(follow):
    ways = [
        way([(-300, 0), (0, 0)], "trunk", name="Ring", maxspeed="80"),
        way([(0, 0), (1500, 0)], "trunk", name="Ring", maxspeed="80", tunnel="yes"),
        way([(50, 3), (1500, 3)], "tertiary", name="Above", maxspeed="30"),
    ]
    outcome = follow(ways, drive([(-300, 0), (1500, 0)], 78))
    assert (outcome.beeps, outcome.results.seconds[-1].road_name) == ([], "Ring")
