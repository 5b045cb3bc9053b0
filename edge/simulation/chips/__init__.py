"""The IMU chips as register maps and FIFOs.

Register numbers and scales are written out again here, from the makers' figures, so that a mistake
in a driver is not repeated by its test bench.
"""

from edge.simulation.chips.chip import FakeChip
from edge.simulation.chips.invensense import FakeIcm20948, FakeMpu6050
from edge.simulation.chips.st import FakeLsm6ds3, FakeLsm6dsl, FakeLsm6dso, FakeLsm9ds1

CHIPS: dict[str, type[FakeChip]] = {
    "mpu6050": FakeMpu6050,
    "icm20948": FakeIcm20948,
    "lsm6ds3": FakeLsm6ds3,
    "lsm6dsl": FakeLsm6dsl,
    "lsm6dso": FakeLsm6dso,
    "lsm9ds1": FakeLsm9ds1,
}
