"""Reminders take the odometer from a few trips. It must be where the whole logbook ends."""

import random

import pytest

from benchmarks.sample_fleet import LAST_UTC_S, add_summaries
from edge.config.driving import DrivingSettings
from edge.logbook.hours import Period
from edge.store import logbook, queries
from edge.store.database import transaction, writing
from edge.store.sql import insert, update


def test_it_is_the_logbooks_last_figure_for_any_mix_of_cars_and_owners_figures(tmp_path):
    add_summaries(tmp_path / "trips.db", trips=30, drivers=1, vehicles=3, weeks=1)
    with writing(tmp_path / "trips.db", durable=False) as db:
        db.execute("UPDATE boxes SET vehicle = 'van 1' WHERE vehicle = 'van 2'")  # a replaced box
        box_id, trip_ids = min(queries.vehicle_by_box(db)), queries.trip_ids(db)
        for seed in range(60):
            rng = random.Random(seed)
            times_s = [LAST_UTC_S + 3600 * rng.randrange(25) for _ in range(40)]  # some are equal
            share = rng.choice([0, 0.05, 0.3, 0.9])
            with transaction(db):
                for trip_id in trip_ids:
                    car_m = rng.uniform(1e6, 2e6) if rng.random() < share else None
                    values = {"sort_utc_s": times_s.pop(), "car_odometer_m": car_m}
                    update(db, "trips", trip_id, values)
                db.execute("DELETE FROM odometer_readings")
                for number in range(rng.randrange(5)):
                    reading = {"utc_s": times_s.pop(), "reading_m": rng.uniform(1e6, 2e6)}
                    insert(db, "odometer_readings", {"uuid": number, "box_id": box_id} | reading)
            *_, last = logbook.entries(db, DrivingSettings(), Period(vehicle="van 1"), "km")
            expected_m = last.odometer_end and pytest.approx(1e3 * last.odometer_end, abs=5)
            assert logbook.last_odometer_m(db, box_id) == expected_m, seed
