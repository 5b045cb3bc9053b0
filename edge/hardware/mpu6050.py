"""The MPU-6050 and its look-alikes, at the level of registers."""

import errno
import functools
import math
import struct
from typing import Any, NamedTuple

from smbus2 import i2c_msg

from edge.hardware.host import Clock, DeviceFault
from edge.units import G_MPS2, LEAST_RESTING_G, MOST_RESTING_G, RAD_PER_DEG

SMPLRT_DIV = 0x19  # followed by CONFIG, GYRO_CONFIG and ACCEL_CONFIG
ACCEL_CONFIG_2 = 0x1D
FIFO_EN = 0x23
TEMP_OUT = 0x41
USER_CTRL = 0x6A
PWR_MGMT_1 = 0x6B
FIFO_COUNT = 0x72
FIFO_R_W = 0x74
WHO_AM_I = 0x75

RESET, SLEEP, GYRO_CLOCK = 0x80, 0x40, 0x01  # PWR_MGMT_1
FIFO_ON, FIFO_RESET = 0x40, 0x04  # USER_CTRL
ALL_SENSORS = 0xF8  # FIFO_EN
FILTER_44_HZ = 3
SETTINGS = [9, FILTER_44_HZ, 0x08, 0x18]  # 1 kHz / 10, ±500 °/s, and ±16 g for crashes

PERIOD_S = 0.01
MPS2_PER_COUNT = G_MPS2 / 2048
RPS_PER_COUNT = RAD_PER_DEG / 65.5
FRAME = struct.Struct(">7h")  # ax, ay, az, temperature, gx, gy, gz
Frame = tuple[int, ...]

_NAMES = {
    0x68: "MPU-6050", 0x70: "MPU-6500", 0x71: "MPU-9250", 0x73: "MPU-9255", 0x74: "MPU-6515",
    0x78: "MPU-6880", 0x98: "ICM-20689", 0xAF: "ICM-20608", 0x12: "ICM-20602",
}  # fmt: skip
_TEMPERATURE_LEAP = 800  # counts, over 2 °C: more than a die can change between two reads
_JOLT_COUNTS = 1.7 * G_MPS2 / MPS2_PER_COUNT
_STUCK_FRAMES = 9  # a live sensor's noise spans several counts
_MOVE_TO_0X69 = "tie the IMU's AD0 pin to 3.3 V, which moves it to 0x69"


class FifoRead(NamedTuple):
    frames: list[Frame]
    counted_s: float  # when the newest was already in the FIFO; NaN if that cannot be pinned down
    has_jolt: bool = False
    gyro_is_stuck: bool = False


class Mpu6050:
    """Methods raise OSError from the bus and DeviceFault from the chip."""

    def __init__(self, bus: Any, address: int, clock: Clock) -> None:
        """Identify the chip by reading alone: a write could harm whatever else is there."""
        self._bus, self.address, self._clock = bus, address, clock
        self._select_fifo = i2c_msg.write(address, [FIFO_R_W])
        self._buffer = functools.cache(lambda count: i2c_msg.read(address, count * FRAME.size))
        self._temperature = 0
        self._recent: list[Frame] = []
        self._emptied_s = self._checked_s = 0.0
        try:
            self.identity = self._read(WHO_AM_I, 1)[0]
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            raise DeviceFault(
                f"a kernel driver, probably a real-time clock's, owns {address:#x}; {_MOVE_TO_0X69}"
            ) from None
        plausible = self.identity in _NAMES or (
            self.identity not in (0x00, 0xFF)
            and self._read(PWR_MGMT_1, 1)[0] in (SLEEP, SLEEP | GYRO_CLOCK, GYRO_CLOCK)
        )
        if not plausible or _is_time_of_day(self._read(0x00, 6)):
            raise DeviceFault(
                f"the device at {address:#x} is no MPU-6050 (WHO_AM_I {self.identity:#04x}); "
                f"if it is a real-time clock, {_MOVE_TO_0X69}"
            )
        self.is_genuine = self.identity == 0x68
        self.name = f"{_NAMES.get(self.identity, 'unknown chip')} (WHO_AM_I {self.identity:#04x})"
        self.fifo_frames = (1024 if self.is_genuine else 512) // FRAME.size - 1

    @property
    def is_filling_up(self) -> bool:
        return self._clock.now() - self._emptied_s > 0.7 * self.fifo_frames * PERIOD_S

    def start(self) -> None:
        """Reset and configure it, and see that it measures. This takes a third of a second."""
        self._write(PWR_MGMT_1, RESET)  # a restart of the Pi leaves the chip as it was
        self._clock.sleep(0.1)
        self._write(PWR_MGMT_1, GYRO_CLOCK)
        self._clock.sleep(0.01)  # its registers take that long to come up
        for register, value in enumerate(SETTINGS, SMPLRT_DIV):
            self._write(register, value)
        if not self.is_genuine:  # later chips filter the accelerometer separately
            self._write(ACCEL_CONFIG_2, FILTER_44_HZ)
        self._clock.sleep(0.09)
        self.restart_fifo()
        self._clock.sleep(0.12)
        frames = self.read().frames
        if len(frames) < _STUCK_FRAMES:
            raise DeviceFault(f"the {self.name} samples too slowly; replace the board")
        mean = [sum(axis) / len(frames) for axis in zip(*frames, strict=True)]
        force_g = math.hypot(*mean[:3]) * MPS2_PER_COUNT / G_MPS2
        if not LEAST_RESTING_G < force_g < MOST_RESTING_G:
            raise DeviceFault(f"the {self.name} reads {force_g:.2f} g, not 1 g; replace the board")

    def restart_fifo(self) -> None:
        """The only way back to whole frames, once bytes have been lost."""
        self._check_settings()
        self._temperature = int.from_bytes(self._read(TEMP_OUT, 2), signed=True)
        self._write(FIFO_EN, 0)
        self._write(USER_CTRL, 0)  # the reset works only while the FIFO is off
        self._write(USER_CTRL, FIFO_RESET)
        self._write(USER_CTRL, FIFO_ON)
        self._write(FIFO_EN, ALL_SENSORS)
        self._emptied_s = self._clock.now()

    def read(self) -> FifoRead:
        """Take the whole frames. After an error, the FIFO has to be restarted."""
        before_s = self._clock.now()
        high, low = self._read(FIFO_COUNT, 2)
        after_s = self._clock.now()
        count = (high << 8 | low) // FRAME.size
        if not count:
            if before_s - self._emptied_s > 5 * PERIOD_S:
                self._check_settings()
                raise DeviceFault("the chip stopped sampling; check its 3.3 V supply")
            return FifoRead([], math.nan)
        if count <= self.fifo_frames:
            data = self._buffer(count)
            self._bus.i2c_rdwr(self._select_fifo, data)
        # It may also have filled up between the count and the read.
        if max(count, (self._clock.now() - self._emptied_s) / PERIOD_S) > self.fifo_frames:
            raise DeviceFault("the FIFO overflowed before it was read; is the Pi overloaded?")
        self._emptied_s = before_s
        frames = list(FRAME.iter_unpack(bytes(data)))
        # Too few frames cannot show a stuck axis, so the ones before them are looked at again.
        window = frames if count >= _STUCK_FRAMES else (self._recent + frames)[-_STUCK_FRAMES:]
        words = tuple(zip(*window, strict=True))
        has_jolt = max(map(math.hypot, *words[:3])) > _JOLT_COUNTS
        # A range that changed by itself would pass for a violent force.
        if has_jolt or before_s - self._checked_s > 1:
            self._check_settings()
        counted_s = (before_s + after_s) / 2 if after_s - before_s < 2 * PERIOD_S else math.nan
        return FifoRead(frames, counted_s, has_jolt, self._check(window, words))

    def _check(self, frames: list[Frame], words: tuple[Frame, ...]) -> bool:
        """Return whether the gyro is stuck, which the box can work without."""
        ax, ay, az, temperatures, gx, gy, gz = words
        # I²C has no checksum. Shifted bytes put another value where the temperature belongs, and
        # an empty FIFO or a loose wire repeats one byte.
        leap = max(max(temperatures) - self._temperature, self._temperature - min(temperatures))
        if leap > _TEMPERATURE_LEAP or frames[-1].count(ax[-1]) == 7:
            raise DeviceFault("garbled data from the chip; shorten or reseat the I²C wires")
        self._temperature, self._recent = temperatures[-1], frames
        count = len(ax)
        if count < _STUCK_FRAMES:
            return False
        for name, axis in (("x", ax), ("y", ay), ("z", az)):
            if axis.count(axis[0]) == count:
                raise DeviceFault(f"the accelerometer's {name} axis is stuck; replace the board")
        return count in (gx.count(gx[0]), gy.count(gy[0]), gz.count(gz[0]))

    def _check_settings(self) -> None:
        """A dip in the supply resets the chip without any error on the bus."""
        if self._read(SMPLRT_DIV, len(SETTINGS)) != SETTINGS:
            raise DeviceFault("the chip lost its settings; check its 3.3 V supply and ground")
        self._checked_s = self._clock.now()

    def _read(self, register: int, length: int) -> list[int]:
        values: list[int] = self._bus.read_i2c_block_data(self.address, register, length)
        return values

    def _write(self, register: int, value: int) -> None:
        self._bus.write_byte_data(self.address, register, value)


def _is_time_of_day(registers: list[int]) -> bool:
    """A DS3231 or DS1307 begins with second, minute, hour, weekday, day and month, in BCD."""
    ranges = ((0, 0x59), (0, 0x59), (0, 0x72), (1, 7), (1, 0x31), (1, 0x12))
    return all(
        lowest <= value & 0x7F <= highest and value & 0x0F <= 9
        for value, (lowest, highest) in zip(registers, ranges, strict=True)
    )
