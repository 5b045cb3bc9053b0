"""What the daemon does once a second: check each part, publish the status, time the parking."""

import logging
import math
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from edge.box.daemon.devices import Devices
from edge.box.daemon.display import Display, sign_for
from edge.box.daemon.health import FaultRecorder, HealthReporter, Supply
from edge.box.daemon.storage import Storage
from edge.box.daemon.tilt import TiltWatch
from edge.box.hardware.beep_requests import take_request
from edge.box.lifts import Lift, save_lift
from edge.box.status import Part, Status, write_status
from edge.config import Config
from edge.core.results import UNKNOWN, Alert, Motion, Results, Second
from edge.core.samples import Block
from edge.core.units import G_MPS2
from edge.judging.models import Models
from edge.judging.pipeline import Pipeline

POWEROFF_FILE = "poweroff"  # the daemon may not shut the Pi down; a unit that watches for this may
_DRIVING_PERIOD_S, _PARKED_PERIOD_S = 0.95, 1.95  # just under whole polls
_RATE_WINDOW = 6  # sampling rates are averaged over this many status updates

log = logging.getLogger(__name__)


class _Totals(NamedTuple):
    time_s: float
    imu_samples: int
    gps_fixes: int


class Monitor:
    def __init__(self, config: Config, devices: Devices, storage: Storage, models: Models) -> None:
        host, self._is_simulated = devices.host, devices.is_simulated
        self._devices = devices
        self._imu, self._gps, self._sounds = devices.imu, devices.gps, devices.sounds
        self._storage, self._folder = storage, devices.folder.path
        self._database = config.storage.database
        self._full_path = str(self._database.resolve())
        self._shutdown_after_s = (config.power.shutdown_after_parked_min or math.inf) * 60
        self._models_health = _models_health(config, models)
        self._supply, self._reporter = Supply(host), HealthReporter(self._sounds)
        self._started_s = self._parked_since_s = host.clock.now()
        self.faults = FaultRecorder(config.storage.database, self._folder, self._started_s)
        self._due_s = -math.inf
        self._totals: deque[_Totals] = deque(maxlen=_RATE_WINDOW)
        self._motion: Motion | None = None
        self._second: Second | None = None
        self._alert: Alert | None = None
        self._alerts = 0
        self.tilt = TiltWatch()
        self._display = Display(devices.lights, self._started_s)
        self._sign = "no_fix"

    def feel_tilt(self, block: Block, in_trip: bool) -> None:
        before = self.tilt.last
        self.tilt.add(block, block.until_s - self._started_s, in_trip)
        if (tilt := self.tilt.last) and tilt != before:
            lift = Lift(*tilt, _known(self._started_s + tilt.uptime_s + self._gps.utc_offset_s))
            self._storage.hurry(lambda _: save_lift(self._database, lift))

    def watch(
        self, now_s: float, pipeline: Pipeline | None, results: Results, is_parked: bool
    ) -> None:
        if results.motion:
            self._motion = results.motion[-1]
        if results.seconds:
            self._second = results.seconds[-1]
        if results.alerts:
            self._alert, self._alerts = results.alerts[-1], self._alerts + len(results.alerts)
        if now_s < self._due_s:
            return
        self._due_s = now_s + (_PARKED_PERIOD_S if is_parked else _DRIVING_PERIOD_S)
        self._devices.look(now_s)
        if pattern := take_request(self._folder):
            self._sounds.play(pattern)
        parts = {
            **self._devices.parts,
            "models": self._models_health,
            "storage": self._storage.health,
            "power": self._supply.check(),
        }
        self._sign = sign_for(parts)
        has_imu = parts["imu"].state in ("ok", "warning")
        is_sensing = has_imu or (parts["imu"].state == "off" and self._gps.is_talking)
        in_trip = pipeline is not None and pipeline.trip is not None
        self._reporter.update(parts, now_s, is_sensing and pipeline is not None, in_trip)
        if not self._is_simulated:
            self.faults.update(parts, now_s, self._gps.utc_offset_s)
        with suppress(OSError):  # a full tmpfs must not stop the box
            write_status(self._folder, self._status(now_s, pipeline, parts))
            self._time_parking(now_s, pipeline, in_trip)

    def light(self, now_s: float, pipeline: Pipeline | None, is_private: bool) -> None:
        """Oftener than the rest, so that the lights go out as the vehicle sets off."""
        is_moving = pipeline.is_moving if pipeline else None
        speed_mps = self._motion.speed_mps if self._motion else math.nan
        self._display.update(now_s, self._sign, is_private, is_moving, speed_mps)

    def _time_parking(self, now_s: float, pipeline: Pipeline | None, in_trip: bool) -> None:
        # Without a fix, and with an IMU that is dead or feels motion, it may well be driving.
        is_at_rest = pipeline is not None and pipeline.is_moving is False
        if in_trip or not (is_at_rest or self._gps.has_fix):
            self._parked_since_s = now_s
        elif now_s - self._parked_since_s > self._shutdown_after_s:
            log.info("parked for %.0f min: shutting down", self._shutdown_after_s / 60)
            self._parked_since_s = now_s
            (self._folder / POWEROFF_FILE).touch()

    def _status(self, now_s: float, pipeline: Pipeline | None, parts: dict[str, Part]) -> Status:
        imu, gps, motion, second = self._imu, self._gps, self._motion, self._second
        if imu.samples or parts["imu"].state != "waiting":
            self._totals.append(_Totals(now_s, imu.samples, gps.fixes))
        oldest = self._totals[0] if self._totals else _Totals(now_s, 0, 0)
        span_s = now_s - oldest.time_s if now_s > oldest.time_s else math.nan
        trip, tilt = pipeline.trip if pipeline else None, self.tilt.last
        return Status(
            database=self._full_path,
            simulated=self._is_simulated,
            uptime_s=round(now_s - self._started_s, 1),
            parts=parts,
            imu_hz=_known((imu.samples - oldest.imu_samples) / span_s),
            accel_g=imu.accel_g,
            imu_sample=imu.newest_sample,
            gps_hz=_known((gps.fixes - oldest.gps_fixes) / span_s),
            has_fix=gps.has_fix,
            satellites=gps.satellites,
            utc_s=_known(now_s + gps.utc_offset_s),
            mount_ready=pipeline is not None and pipeline.mount_ready,
            trip_state=trip.state if trip else "parked",
            speed_mps=_known(abs(motion.speed_mps)) if motion else None,
            long_g=_known(motion.long_mps2 / G_MPS2) if motion else None,
            lat_g=_known(motion.lat_mps2 / G_MPS2) if motion else None,
            style=second.style if second else UNKNOWN,
            road=second.road if second else UNKNOWN,
            last_alert=self._alert.kind if self._alert else None,
            last_alert_age_s=max(now_s - self._alert.time_s, 0) if self._alert else None,
            tilt_deg=tilt.angle_deg if tilt else None,
            tilt_uptime_s=tilt.uptime_s if tilt else None,
            under_voltage=self._supply.was_low,
            counts={
                "imu_samples": imu.samples,
                "imu_lost": imu.lost,
                "imu_restarts": imu.restarts,
                "imu_unstored": self._storage.dropped_imu_samples,
                "gps_fixes": gps.fixes,
                "gps_damaged": gps.damaged,
                "obd_readings": self._devices.obd.readings,
                "alerts": self._alerts,
                "beeps_dropped": self._sounds.buzzer.dropped,
                "phrases_dropped": self._sounds.speaker.dropped,
                "presses": self._devices.button.presses,
                "writes_dropped": self._storage.dropped_writes,
            },
        )


def _models_health(config: Config, models: Models) -> Part:
    if not config.driving.use_models:
        return Part("off", "turned off in the settings, so rules alone judge")
    if models.problems:
        return Part("failed", "; ".join(models.problems))
    return Part("ok", models.digest)


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None
