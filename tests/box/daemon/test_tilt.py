"""A parked vehicle that is lifted, through the registers to the status."""

import numpy as np
import pytest

from edge.box.lifts import saved_lift
from edge.core.samples import ACCEL, TIME, Block
from edge.simulation.vehicle import Stretch, drive
from tests.box.box import installed_box
from tests.box.helpers import SENSORS, START_UTC_S

AT_S = 80
PARKED = (Stretch(115),)


def tilted(angle_deg, *, script=PARKED, for_s=60, has_gps=True):
    """Turned over 8 s, about a level axis."""
    imu, fixes, until_s, *_ = drive(script, SENSORS, start_utc_s=START_UTC_S).samples
    share = np.interp(imu[:, TIME] - AT_S, [0, 8, for_s, for_s + 1], [0, 1, 1, 0])
    angle_rad = np.radians(angle_deg) * share[:, None]
    up = imu[:100, ACCEL].mean(axis=0)
    sideways = np.cross(up, [0.6, 0.8, 0])
    sideways *= np.linalg.norm(up) / np.linalg.norm(sideways)
    imu[:, ACCEL] += up * (np.cos(angle_rad) - 1) + sideways * np.sin(angle_rad)
    return Block(imu, fixes if has_gps else [], until_s)


UP_A_RAMP = (Stretch(AT_S), Stretch(2, long_mps2=0.8), Stretch(6), Stretch(2, -0.8), Stretch(25))


@pytest.mark.parametrize(
    ("drive_options", "told_deg"),
    [
        ({"angle_deg": 5.5}, pytest.approx(5.5, abs=0.3)),
        ({"angle_deg": 2.5}, None),
        ({"angle_deg": 9, "for_s": 12}, None),
        ({"angle_deg": 9, "script": UP_A_RAMP}, None),
        ({"angle_deg": 9, "has_gps": False}, None),
    ],
    ids=["an axle lifted", "loaded", "briefly", "driven up a ramp", "in a garage"],
)
def test_only_a_lasting_tilt_on_the_spot_is_a_lift(db, drive_options, told_deg):
    with installed_box([tilted(**drive_options)], db) as box:
        box.run_until(113)
        status = box.status
    assert status.tilt_deg == told_deg
    assert status.tilt_uptime_s == (None if told_deg is None else pytest.approx(AT_S + 6, abs=2))
    lift = saved_lift(db)
    assert (lift and lift.angle_deg) == told_deg
    assert lift is None or lift.utc_s == pytest.approx(START_UTC_S + AT_S + 6, abs=3)
