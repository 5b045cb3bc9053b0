"""The sampling loop. One thread polls the sensors and judges."""

import logging
import math
import uuid
from collections.abc import Callable

from edge.box.daemon.devices import Devices
from edge.box.daemon.in_use import UseWatch
from edge.box.daemon.monitor import Monitor
from edge.box.daemon.private_trips import PrivateTrips
from edge.box.daemon.service import Watchdog, notify
from edge.box.daemon.storage import Storage
from edge.box.daemon.watch import MapWatch, SettingsWatch
from edge.box.hardware.chips.chip import Chip
from edge.box.hardware.chips.mpu6050 import Mpu6050
from edge.box.hardware.speaker import phrase_for
from edge.config import Config
from edge.core.calibration import Calibration
from edge.core.results import Motion, Results
from edge.core.samples import Block
from edge.core.streams import Record
from edge.judging.models import load_models
from edge.judging.motion.steps import STEP_S, step_of
from edge.judging.pipeline import Knowledge, Pipeline

_PHASE_S = 0.01  # past a step's end, when the sample that closes it is in the FIFO
_CALM_STEPS = 5  # from a manoeuvre's beginning, it takes at least this many to earn a beep
_WARY_S = 1.2  # after a jolt, until it is known whether that was an impact
_STANDING_MPS = 0.3
_WAIT_FOR_RECOVERY_S = 1.0  # judging waits this long for the disk to give the last trip
_WAIT_FOR_CALIBRATION_S = 10.0  # judging waits this long for the disk to give the mount
_WAIT_AT_EXIT_S = 15.0

log = logging.getLogger(__name__)


class Pace:
    """When to read the sensors, and when to judge what they gave.

    Live, most of the cost is waking up cold, so the pipeline runs only as often as a prompt beep
    needs. Its results do not depend on how the samples are cut into blocks.
    """

    def __init__(self) -> None:
        self.is_parked = False
        self._may_beep_soon = False
        self._jolted_s = self._due_step = -math.inf

    def next_poll_s(self, now_s: float, longest_poll_s: float) -> float:
        is_resting = self.is_parked and not self._is_wary(now_s)
        steps = int(longest_poll_s / STEP_S) if is_resting else 1
        return _next_multiple(step_of(now_s - _PHASE_S / 2), steps) * STEP_S + _PHASE_S

    def is_due(self, until_s: float, jolted_s: float) -> bool:
        """Whether to judge now. An impact has no build-up, so the IMU has to say if it was hit."""
        self._jolted_s = max(self._jolted_s, jolted_s)
        step = step_of(until_s)
        if step < self._due_step and not self._is_wary(until_s):
            return False
        self._due_step = _next_multiple(step, _CALM_STEPS)  # so whole seconds are on time
        return True

    def note(self, steps: list[Motion], in_trip: bool, may_beep_soon: bool) -> None:
        self._may_beep_soon = may_beep_soon
        if steps:
            self.is_parked = not in_trip and abs(steps[-1].speed_mps) < _STANDING_MPS

    def _is_wary(self, now_s: float) -> bool:
        return self._may_beep_soon or now_s - self._jolted_s <= _WARY_S


def _next_multiple(step: int, every: int) -> int:
    return (step // every + 1) * every


class Daemon:
    def __init__(self, config: Config, devices: Devices, mount: Calibration | None) -> None:
        """A simulated drive starts from `mount`, and a real one from the one that is saved."""
        self._config, self._clock, self._devices = config, devices.host.clock, devices
        self._mount = mount
        self._mount_chip: str | None = None  # the name of the chip whose mount the pipeline has
        self._settings = SettingsWatch(config)
        self.imu, self.gps = devices.imu, devices.gps
        self._run_id = uuid.uuid4().hex  # a restart within one boot must not repeat trips' ids
        self._models = load_models(config.driving)
        boot_id = self._run_id if devices.is_simulated else None
        self.storage = Storage(config, self._models, boot_id)
        self._private = PrivateTrips(self.storage, devices.sounds)
        self.monitor = Monitor(config, devices, self.storage, self._models)
        self._watchdog = Watchdog()
        self._maps = MapWatch()
        self._pipeline: Pipeline | None = None
        self._records: list[Record] = []
        self._polled_until_s = -math.inf
        self._use = UseWatch()
        self.prepare_block: Callable[[Block], Block] = lambda block: block  # for simulations
        self._pace = Pace()
        self._started_s = self._clock.now()
        notify("READY=1")  # waits for no fix, disk or network: any may never come

    def step(self) -> Results | None:
        """Sleep until the next poll and do it. Gives results if it was also time to judge."""
        imu, clock = self.imu, self._clock
        now_s = clock.now()
        clock.sleep(self._pace.next_poll_s(now_s, imu.longest_poll_s) - now_s)
        since_s = imu.until_s
        imu.fetch()
        self.gps.fetch(since_s)
        now_s = clock.now()
        self._watchdog.feed(now_s)
        if not self._pace.is_due(imu.until_s, imu.jolted_s):
            return None
        self._poll_sources()
        self._take_from_disk(now_s)
        results = self._judge(self._pipeline) if self._pipeline else Results()
        self.monitor.watch(now_s, self._pipeline, results, self._pace.is_parked)
        self.monitor.light(now_s, self._pipeline, self._private.is_private)
        return results

    def close(self) -> list[Results]:
        """End the open trip, store it and fall silent."""
        notify("STOPPING=1")
        self._poll_sources()
        pipeline = self._pipeline or self._start_judging()
        results = [self._judge(pipeline), self._act_on(pipeline, pipeline.finish())]
        self.release()
        return results

    def release(self) -> None:
        """Let go of everything. After a crash, the next start finishes the trip."""
        self._devices.close()
        self.storage.close(_WAIT_AT_EXIT_S)
        self._settings.close()
        self.monitor.faults.close()
        self._devices.folder.close()

    def _poll_sources(self) -> None:
        for source in self._devices.sources.values():
            self._records += source.poll(self._polled_until_s)
        self._polled_until_s = self.imu.until_s

    def _judge(self, pipeline: Pipeline) -> Results:
        if (chip := self.imu.chip) and chip.name != self._mount_chip:
            self._change_chip(pipeline, chip)
        block = Block.from_records(self.imu.take(), self._records, self.imu.until_s)
        self._records = []
        self.monitor.feel_tilt(block, pipeline.trip is not None)
        results = self._act_on(pipeline, pipeline.process(self.prepare_block(block)))
        now_s, tilt = self._clock.now(), self.monitor.tilt.last
        use = self._use.update(now_s, block.fixes, results.seconds, pipeline, tilt)
        self._devices.obd.allow(use)
        return results

    def _change_chip(self, pipeline: Pipeline, chip: Chip) -> None:
        """Another board's axes may point anywhere, and gravity shows only a change of up: with the
        old mount, braking could pass for a corner."""
        # A mount that names no chip is a simulation's, or was saved when only MPUs were driven.
        fits = self._mount_chip is None and (
            self._devices.is_simulated or isinstance(chip, Mpu6050)
        )
        if not fits:
            if pipeline.calibration:
                log.info("mount dropped, as it was not learnt on this %s", chip.name)
            pipeline.forget_mount()
        self._mount_chip = chip.name

    def _act_on(self, pipeline: Pipeline, results: Results) -> Results:
        for alert in results.alerts:
            self._devices.sounds.play(alert.kind, phrase_for(alert))
        is_pressed = self._devices.button.was_pressed()
        self._private.update(is_pressed, pipeline.trip, self._clock.now(), self.gps.utc_offset_s)
        self.storage.write(results, pipeline.calibration, self._mount_chip)
        self._pace.note(results.motion, pipeline.trip is not None, pipeline.may_beep_soon)
        return results

    def _take_from_disk(self, now_s: float) -> None:
        recorder, pipeline = self.storage.recorder, self._pipeline
        if pipeline is None:
            has_mount = self.storage.has_read_calibration
            patience_s = _WAIT_FOR_RECOVERY_S if has_mount else _WAIT_FOR_CALIBRATION_S
            if recorder is None and now_s - self._started_s < patience_s:
                return
            pipeline = self._start_judging()
        if (config := self._settings.config) is not self._config:
            self._config = config
            pipeline.change_settings(config.driving)
            self._devices.follow(config)
        known = Knowledge(road_map=self._maps.current(self._config, now_s))
        if recorder is not None:
            known = known._replace(
                drivers=recorder.drivers,
                baselines=recorder.baselines,
                last_trip=recorder.last_trip,
                last_stint=recorder.last_stint,
            )
        pipeline.learn(known)

    def _start_judging(self) -> Pipeline:
        calibration = self._mount
        if self.storage.mount and not self._devices.is_simulated:
            calibration, self._mount_chip = self.storage.mount
        known = Knowledge(calibration)
        self._pipeline = Pipeline(self._config.driving, self._models, known, self._run_id)
        return self._pipeline
