"""The IMU as the daemon sees it: timed samples in SI units, from a chip that is kept going."""

import errno
import math
from array import array
from bisect import bisect
from contextlib import suppress
from typing import Any

import numpy as np

from edge.config.devices import ImuSettings
from edge.hardware.host import DeviceFault, Host
from edge.hardware.mpu6050 import MPS2_PER_COUNT, PERIOD_S, RPS_PER_COUNT, FifoRead, Mpu6050
from edge.hardware.timing import SampleTimer
from edge.samples import NO_IMU, Array
from edge.status import Part
from edge.units import G_MPS2

_LONGEST_RETRY_S = 4.0
_FAILED_AFTER_S = 1.5
_FULL_SCALE = {-32_768, 32_767}
_Counts = tuple[float, ...]  # a frame, whose gyro may be NaN


class Imu:
    """`poll` never raises and never waits. Starting the chip takes time, and seconds on
    a wedged bus, so it runs in a thread of their own, which owns the bus until it succeeds."""

    def __init__(self, settings: ImuSettings, host: Host | None = None) -> None:
        self._settings, self._host = settings, host or Host()
        self._clock = self._host.clock
        self.until_s = -math.inf  # every sample from before this time has been fetched
        self.jolted_s = -math.inf  # when it last read a force beyond any driving
        self.samples = self.lost = self.restarts = 0
        self.accel_g: float | None = None
        self._bus: Any = None
        self._chip: Mpu6050 | None = None
        self._timer = SampleTimer(PERIOD_S)
        self._times_s: list[float] = []
        self._frames: list[_Counts] = []
        self._held: tuple[list[float], list[_Counts]] = [], []
        self._newest_s = math.nan
        self._fault = ""
        self._failures = 0  # since the last good read
        self._fault_s = -math.inf
        self._read_s = self._gyro_alive_s = self._clock.now()
        self._is_closed = False
        if settings.enabled:
            self._clock.start(lambda: self._recover(None))

    @property
    def longest_poll_s(self) -> float:
        """How long it may be left alone, with time to spare for a late wake-up."""
        chip = self._chip
        # A chip that had to be restarted may have a smaller FIFO than its name promises.
        return 0.5 if chip is not None and chip.is_genuine and not self.restarts else 0.2

    @property
    def health(self) -> Part:
        chip, now_s = self._chip, self._clock.now()
        if not self._settings.enabled:
            return Part("off", "turned off in the settings")
        if self._fault and (not self.samples or now_s - self._read_s > _FAILED_AFTER_S):
            return Part("failed", self._fault)
        if not self.samples:
            return Part("waiting", "starting")
        if chip is None:
            return Part("warning", f"restarting: {self._fault}")
        name = f"{chip.name} at {chip.address:#x} on bus {self._settings.bus}"
        if self._read_s - self._gyro_alive_s > _FAILED_AFTER_S:
            return Part("failed", f"{name}: a gyro axis is stuck; replace the board")
        if abs(self._timer.period_s / PERIOD_S - 1) > 0.08:
            return Part("warning", f"{name} samples too fast or too slowly; replace the board")
        if now_s - self._fault_s < 60:
            return Part("warning", f"{name} is back after: {self._fault}")
        if not chip.is_genuine:
            return Part("warning", f"{name} is no MPU-6050, but passed the rate and gravity checks")
        return Part("ok", name)

    def poll(self) -> Array:
        """The samples since the last call."""
        self.fetch()
        return self.take()

    def fetch(self) -> None:
        """Empty the FIFO. This alone has to be done often, so the arithmetic waits for `take`."""
        chip = self._chip
        if chip is not None:
            try:
                if self.until_s == -math.inf and chip.is_filling_up:  # the daemon was still loading
                    chip.restart_fifo()
                else:
                    return self._keep(chip.read())
            except (OSError, DeviceFault) as error:
                self._note(error)
                self.restarts += 1
                self._chip, self._held, self.accel_g = None, ([], []), None
                self._timer = SampleTimer(PERIOD_S)
                self._clock.start(lambda: self._recover(chip))
        self.until_s = max(self.until_s, self._clock.now() - PERIOD_S / 2)

    def take(self) -> Array:
        """The samples that have been fetched since the last call."""
        times_s, frames = self._times_s, self._frames
        if not frames:
            return NO_IMU
        self._times_s, self._frames = [], []
        a, g = MPS2_PER_COUNT, RPS_PER_COUNT
        values: list[float] = []
        for time_s, (ax, ay, az, _, gx, gy, gz) in zip(times_s, frames, strict=True):
            values += time_s, ax * a, ay * a, az * a, gx * g, gy * g, gz * g
        force_mps2 = math.hypot(sum(values[1::7]), sum(values[2::7]), sum(values[3::7]))
        self.accel_g = force_mps2 / len(frames) / G_MPS2 if self._chip else None
        return np.ndarray((len(frames), 7), buffer=array("d", values))

    def close(self) -> None:
        self._is_closed = True
        if self._chip is not None:  # else the recovery thread closes the bus
            self._close_bus()

    def _keep(self, read: FifoRead) -> None:
        if not read.frames:
            return
        now_s = self._read_s = self._clock.now()
        self._failures = 0
        if read.has_jolt:
            self.jolted_s = now_s
        held_times_s, held_frames = self._held
        times_s = held_times_s + self._timer.times_s(len(read.frames), read.counted_s, now_s)
        frames = [*held_frames, *read.frames]
        self._held = [], []
        if read.gyro_is_stuck:
            frames = [(*frame[:4], math.nan, math.nan, math.nan) for frame in frames]
        else:
            self._gyro_alive_s = now_s
            if not held_frames and not _FULL_SCALE.isdisjoint(frames[-1]):
                self._held = times_s, frames  # a crash, or an axis just stuck: the next read tells
                return
        if times_s[0] < self.until_s:  # the daemon went on without these while the chip started
            late = bisect(times_s, self.until_s)
            times_s, frames = times_s[late:], frames[late:]
            if not frames:
                return
        missing = (times_s[0] - self._newest_s) / self._timer.period_s - 1
        if missing > 0.6:
            self.lost += round(missing)
        self.samples += len(frames)
        self._times_s += times_s
        self._frames += frames
        self._newest_s = times_s[-1]
        self.until_s = self._newest_s + self._timer.period_s * 0.4

    def _recover(self, chip: Mpu6050 | None) -> None:
        while not self._is_closed:
            try:
                if chip is not None and self._failures == 1:
                    chip.restart_fifo()  # enough after a glitch, and it loses least
                else:
                    if self._failures > 2:
                        self._clock.sleep(min(self._failures / 4, _LONGEST_RETRY_S))
                    chip = self._find()
                    chip.start()
            except (OSError, DeviceFault) as error:
                self._note(error)
                chip = None
            else:
                self._chip = chip
                return
        self._close_bus()

    def _find(self) -> Mpu6050:
        self._close_bus()
        self._bus = self._host.open_i2c(self._settings.bus)
        errors: list[OSError | DeviceFault] = []
        for address in self._addresses():
            try:
                return Mpu6050(self._bus, address, self._clock)
            except DeviceFault as fault:
                errors.insert(0, fault)  # it says more than silence at the other address
            except OSError as error:
                errors.append(error)
        raise errors[0]

    def _addresses(self) -> list[int]:
        return [self._settings.address] if self._settings.address else [0x68, 0x69]

    def _close_bus(self) -> None:
        bus, self._bus = self._bus, None
        if bus is not None:
            with suppress(OSError):
                bus.close()

    def _note(self, error: OSError | DeviceFault) -> None:
        self._fault = self._explain(error) if isinstance(error, OSError) else str(error)
        self._fault_s = self._clock.now()
        self._failures += 1

    def _explain(self, error: OSError) -> str:
        bus = self._settings.bus
        if error.errno == errno.ENOENT:
            return f"there is no /dev/i2c-{bus}; run sudo edge setup, which enables I²C, and reboot"
        if error.errno in (errno.EACCES, errno.EPERM):
            return f"may not open /dev/i2c-{bus}; use sudo, or join the group i2c"
        if error.errno == errno.ETIMEDOUT:
            return f"I²C bus {bus} is wedged; look for a short on SDA or SCL, and cycle the power"
        addresses = " or ".join(map(hex, self._addresses()))
        return (
            f"no answer at {addresses} on I²C bus {bus} ({error.strerror}); "
            "check 3.3 V, ground, SDA on pin 3 and SCL on pin 5"
        )
