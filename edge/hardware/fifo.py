"""The one reader of every chip's FIFO: it dates the frames, vets them and gives them in SI units.

I²C has no checksum, and a failing chip seldom says so. Since bad samples look like a crash, the
reader watches for an overflow, lost settings and stuck axes. It raises DeviceFault or OSError
rather than give a sample that it doubts, and must then be restarted.
"""

import math
import operator

from edge.hardware.chips.chip import CHECK_WIRES, GARBLED, OVERFLOWED, Chip, Frame
from edge.hardware.host import Clock, DeviceFault
from edge.hardware.timing import SampleTimer
from edge.units import G_MPS2, LEAST_RESTING_G, MOST_RESTING_G, RAD_PER_DEG

Sample = tuple[float, ...]  # a row of an IMU array: see edge.samples

_SETTLING_S = 0.09
_TRIAL_S = 0.13  # its frames are thrown away, which also covers the slowest gyro's start
_LEAST_RATE_SHARE = 0.7
_FILLED_SHARE = 0.7  # of the FIFO between two reads; the rest is for a late wake-up
_SILENT_PERIODS = 5
_CHECK_SETTINGS_S = 1.0
_JOLT_MPS2 = 1.7 * G_MPS2
_FULL_SCALE_MPS2, _FULL_SCALE_RPS = 15.9 * G_MPS2, 495 * RAD_PER_DEG
# A quiet chip at rest repeats a value a few times by chance, and a severe crash holds an axis at
# full scale for a tenth of a second. So frames that look stuck are held back until more can tell.
_LOOKS_STUCK_FRAMES, _STUCK_FRAMES = 9, 30
_LONGEST_HOLD_S = 0.4


class FifoReader:
    def __init__(self, chip: Chip, clock: Clock) -> None:
        """Start the chip, and see that it measures. This takes a third of a second."""
        self.chip, self._clock = chip, clock
        self.longest_wait_s = _FILLED_SHARE * chip.fifo_frames * chip.period_s
        self.jolted_s = -math.inf  # when it last read a force beyond any driving
        self.gyro_is_stuck = False  # which the box can work without
        self._full_scale_counts = int(
            min(_FULL_SCALE_MPS2 / chip.mps2_per_count, _FULL_SCALE_RPS / chip.rps_per_count)
        )
        force_g = self._start()
        if force_g < LEAST_RESTING_G and (twin := chip.half_scale_twin()):
            self.chip = twin
            force_g = self._start()
        if not LEAST_RESTING_G < force_g < MOST_RESTING_G:
            raise DeviceFault(f"the {chip.name} reads {force_g:.2f} g, not 1 g; replace the board")

    @property
    def period_s(self) -> float:
        """As measured by the host's clock."""
        return self._timer.period_s

    @property
    def is_filling_up(self) -> bool:
        return self._clock.now() - self._emptied_s > self.longest_wait_s

    def restart(self) -> None:
        """Empty the FIFO: the only way back to whole frames, once bytes have been lost."""
        self.chip.check_settings()
        self.chip.restart_fifo()
        self._emptied_s = self._checked_s = self._clock.now()
        self._timer = SampleTimer(self.chip.period_s)
        self._recent: list[Frame] = []
        self._held: list[Frame] = []
        self._before_held_s = math.nan  # the time of the frame before them
        self._hold_until_s = math.inf

    def read(self) -> list[Sample]:
        frames, counted_s = self._drain()
        if not frames:
            return []
        chip, now_s = self.chip, self._clock.now()
        peak_counts = max([math.hypot(ax, ay, az) for ax, ay, az, _, _, _ in frames])
        has_jolt = peak_counts * chip.mps2_per_count > _JOLT_MPS2
        # A range that changed by itself would pass for a violent force.
        if has_jolt or now_s - self._checked_s > _CHECK_SETTINGS_S:
            chip.check_settings()
            self._checked_s = now_s
        if has_jolt:
            self.jolted_s = now_s
        previous_s, newest_s = self._timer.span_s(len(frames), counted_s, now_s)
        if not self._held:
            self._before_held_s = previous_s
        self._held += frames
        self._recent += frames
        del self._recent[:-_STUCK_FRAMES]
        gyro_was_stuck = self.gyro_is_stuck
        if gyro_was_stuck or self._hold_until_s < math.inf:
            self._find_stuck_axes()
        if not self._looks_stuck():
            self._hold_until_s = math.inf
        else:
            self._hold_until_s = min(self._hold_until_s, now_s + _LONGEST_HOLD_S)
            if now_s < self._hold_until_s:
                return []
        return self._release(newest_s, has_gyro=not (gyro_was_stuck or self.gyro_is_stuck))

    def _start(self) -> float:
        """Give the force that the chip then reads, in g."""
        chip = self.chip
        chip.reset(self._clock)  # a restart of the Pi leaves the chip as it was
        chip.write_settings()
        self._clock.sleep(_SETTLING_S)
        self.restart()
        self._clock.sleep(_TRIAL_S)
        frames, _ = self._drain()
        if len(frames) < _LEAST_RATE_SHARE * _TRIAL_S / chip.period_s:
            raise DeviceFault(f"the {chip.name} samples too slowly; replace the board")
        ax, ay, az, *_ = (sum(axis) / len(frames) for axis in zip(*frames, strict=True))
        return math.hypot(ax, ay, az) * chip.mps2_per_count / G_MPS2

    def _drain(self) -> tuple[list[Frame], float]:
        """The whole frames, and when they were counted: NaN if that took too long to tell."""
        chip, before_s = self.chip, self._clock.now()
        count = chip.count_frames()
        after_s = self._clock.now()
        if not count:
            if before_s - self._emptied_s > _SILENT_PERIODS * chip.period_s:
                chip.check_settings()
                raise DeviceFault(f"the chip stopped sampling; check its supply: {CHECK_WIRES}")
            return [], math.nan
        if count > chip.fifo_frames:
            raise DeviceFault(OVERFLOWED)
        frames = chip.read_frames(count)
        # It may also have filled up between the count and the read.
        if self._clock.now() - self._emptied_s > chip.fifo_frames * chip.period_s:
            raise DeviceFault(OVERFLOWED)
        if frames and len(set(frames[-1])) == 1:  # an empty FIFO or a loose wire repeats one byte
            raise DeviceFault(GARBLED)
        self._emptied_s = before_s
        is_prompt = after_s - before_s < 2 * chip.period_s
        return frames, (before_s + after_s) / 2 if is_prompt else math.nan

    def _looks_stuck(self) -> bool:
        """Whether an axis that is in use has just reached full scale, or ceased to vary."""
        frames = self._recent[-_LOOKS_STUCK_FRAMES:]
        if self.gyro_is_stuck:
            frames = [(ax, ay, az) for ax, ay, az, *_ in frames]
        oldest, newest = frames[0], frames[-1]
        if max(newest) > self._full_scale_counts or min(newest) < -self._full_scale_counts:
            return True
        # Mostly the two ends tell that every axis varies.
        return any(map(operator.eq, oldest, newest)) and any(_are_flat(frames))

    def _find_stuck_axes(self) -> None:
        if len(self._recent) < _STUCK_FRAMES:
            return
        x_is_flat, y_is_flat, z_is_flat, *gyro_is_flat = _are_flat(self._recent)
        for name, is_flat in (("x", x_is_flat), ("y", y_is_flat), ("z", z_is_flat)):
            if is_flat:
                raise DeviceFault(f"the accelerometer's {name} axis is stuck; replace the board")
        self.gyro_is_stuck = any(gyro_is_flat)

    def _release(self, newest_s: float, has_gyro: bool) -> list[Sample]:
        held, self._held = self._held, []
        time_s, step_s = self._before_held_s, (newest_s - self._before_held_s) / len(held)
        mps2, rps = self.chip.mps2_per_count, self.chip.rps_per_count if has_gyro else math.nan
        z_mps2, z_rps = self.chip.z_sign * mps2, self.chip.z_sign * rps
        return [
            (
                time_s := time_s + step_s,
                ax * mps2,
                ay * mps2,
                az * z_mps2,
                gx * rps,
                gy * rps,
                gz * z_rps,
            )
            for ax, ay, az, gx, gy, gz in held
        ]


def _are_flat(frames: list[Frame]) -> list[bool]:
    """For each axis, whether it has one value throughout."""
    return [len(set(values)) == 1 for values in zip(*frames, strict=True)]
