"""Idling, fuel and the odometer, from the car's own readings."""

from math import nan

import pytest

from edge.config.driving import DrivingSettings
from edge.judging.models import Models
from edge.judging.trips.engine import EngineTally
from edge.judging.trips.tally import Tally
from tests.judging.driving import second_at

PETROL_IDLE, DIESEL_IDLE = 2.5, 7.0  # g/s of air, at 800 rpm


def tally_of(standing, moving, silent_s=0):
    """100 s at rest and 900 s on the move, the last of them without readings."""
    tally = EngineTally()
    for time_s in range(1000 - silent_s):
        speed_mps, fields = (0.0, standing) if time_s < 100 else (20.0, moving)
        tally.add(second_at(time_s, speed_mps, **fields))
    return tally


def breathing(idle_gps, **more):
    return {"rpm": 800, "air_flow_gps": idle_gps, **more}, {"rpm": 2000, "air_flow_gps": 15, **more}


@pytest.mark.parametrize(
    ("readings", "fuel"),
    [
        (breathing(PETROL_IDLE), (1.256, True)),
        (breathing(DIESEL_IDLE), (None, False)),
        (breathing(DIESEL_IDLE, fuel_type=1), (1.297, True)),  # a large petrol engine
        (breathing(PETROL_IDLE, fuel_type=4), (None, False)),
        (breathing(DIESEL_IDLE, fuel_rate_lph=3.6), (1.0, False)),
        (breathing(PETROL_IDLE, fuel_rate_lph=0.0), (1.256, True)),
        (({}, {}), (None, False)),
    ],
)
def test_fuel_is_the_cars_own_figure_or_a_marked_estimate_for_petrol(readings, fuel):
    assert tally_of(*readings).fuel(900) == fuel


@pytest.mark.parametrize(
    ("fuel", "readings", "fuel_l"),
    [
        ("unknown", breathing(DIESEL_IDLE), None),
        ("petrol", breathing(DIESEL_IDLE), 1.297),  # a large engine
        ("diesel", breathing(PETROL_IDLE), None),
        ("petrol", breathing(DIESEL_IDLE, fuel_type=4), None),  # the car knows best
    ],
)
def test_the_owner_names_the_fuel_if_the_car_does_not(fuel, readings, fuel_l):
    tally = Tally("a", 0, DrivingSettings(fuel=fuel), Models(), None)
    for time_s in range(1000):
        is_moving = time_s >= 100
        tally.add_second(second_at(time_s + 1, 20.0 * is_moving, **readings[is_moving]))
    assert tally.summary("parked").fuel_l == fuel_l


@pytest.mark.parametrize(("silent_s", "fuel_l", "idling_s"), [(50, 1.0, 100), (200, None, None)])
def test_a_short_silence_is_filled_and_a_long_one_is_unknown(silent_s, fuel_l, idling_s):
    tally = tally_of(*breathing(PETROL_IDLE, fuel_rate_lph=3.6), silent_s)
    assert (tally.fuel(900)[0], tally.idling_s(900)) == (fuel_l, idling_s)


def test_an_engine_that_stops_at_the_lights_does_not_idle():
    assert tally_of({"rpm": 0}, {"rpm": 2000}).idling_s(900) == 0


def test_an_engine_speed_that_is_always_zero_tells_nothing():
    assert tally_of({"rpm": 0}, {"rpm": 0}).idling_s(900) is None


@pytest.mark.parametrize(
    ("read_km", "end_m"),
    [([500, 500.2, nan], 500_220), ([500, 500.2, 9e5], 500_220), ([500], None), ([0, 0], None)],
)
def test_an_odometer_reading_counts_once_it_follows_from_another(read_km, end_m):
    tally = EngineTally()
    for at, km in enumerate(read_km):
        tally.add(second_at(10 * at, odometer_km=km))
    assert tally.odometer_m == end_m
