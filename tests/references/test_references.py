"""Judging changes only on purpose. After such a change, run `make references` and read the diff."""

import pytest

from tests.references.replays import REAL_DRIVES, replayed, stored, what_moved


def test_the_demo_is_judged_as_stored():
    assert what_moved(stored("demo"), replayed()) == []


@pytest.mark.parametrize("name", REAL_DRIVES)
def test_a_real_drive_is_judged_as_stored(real_data, name):
    assert what_moved(stored(name), replayed(real_data / REAL_DRIVES[name])) == []


def test_drift_shows_and_rounding_does_not():
    before = ["RMSE 0.140 m/s", "style normal"]
    assert what_moved(before, ["RMSE 0.141 m/s", "style normal"]) == []
    assert what_moved(before, ["RMSE 0.150 m/s"]) == [
        "- RMSE 0.140 m/s",
        "+ RMSE 0.150 m/s",
        "- style normal",
    ]
