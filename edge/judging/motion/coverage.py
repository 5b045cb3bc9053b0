"""Keeps track of the IMU's rate, and of the stretches in which a sensor was silent.

The IMU's period is a running mean, since recordings come at any rate. A silence is a gap once it
is long for that period. A gap is reported again each second while it grows.
"""

from math import inf

from edge.core.results import Gap

SLOWEST_PERIOD_S = 0.3  # 4 Hz, with room for jitter
FAST_PERIOD_S = 0.03  # three samples a step
_SHORTEST_PERIOD_S = 1e-3  # samples that share a timestamp still have a rate
_PERIOD_GAIN = 0.05  # the mean is over 2 s
_LONGEST_JITTER_PERIODS = 3  # a longer wait is a gap, not a slower rate
_GAP_PERIODS = 6  # loggers often drop a few samples
_SHORTEST_GAP_S = 0.08  # a shorter one leaves no step empty
_SHORTEST_OPEN_GAP_S = 0.5  # samples may still be on their way
_FIRST_SAMPLE_S = 3.0  # how long a sensor may take to start


class Coverage:
    def __init__(self) -> None:
        self.imu_last_s = -inf
        self.imu_period_s = 0.0
        self.imu_usable = False  # often enough to see a manoeuvre
        self.imu_fast = False  # often enough for vibration to average out
        self._gaps: list[Gap] = []
        self._began_s = inf

    def imu_step(self, count: int, first_s: float, last_s: float) -> None:
        since_s = first_s - self.imu_last_s
        if since_s > _SHORTEST_GAP_S and since_s > self._imu_patience_s:
            self._report("imu", self.imu_last_s, first_s)
        period_s = self.imu_period_s
        if period_s:
            seen_s, most_s = (last_s - self.imu_last_s) / count, _LONGEST_JITTER_PERIODS * period_s
            period_s += _PERIOD_GAIN * ((seen_s if seen_s < most_s else most_s) - period_s)
        elif count > 1 or since_s < inf:
            seen_s = (last_s - first_s) / (count - 1) if count > 1 else since_s
            period_s = max(seen_s, _SHORTEST_PERIOD_S)
        self.imu_last_s, self.imu_period_s = last_s, period_s
        self.imu_usable = 0.0 < period_s < SLOWEST_PERIOD_S
        self.imu_fast = 0.0 < period_s < FAST_PERIOD_S

    def gps_fix(self, time_s: float, last_s: float, patience_s: float) -> None:
        """A gap's last seconds may have been skipped, so its whole length is reported here."""
        if last_s > -inf and time_s - last_s > patience_s + 1:
            self._report("gps", last_s, time_s)

    def second(self, now_s: float, gps_last_s: float, gps_patience_s: float) -> list[Gap]:
        """The gaps that began, grew or ended since the last call."""
        self._began_s = min(self._began_s, now_s - 1)
        imu_silent_s = now_s - max(self.imu_last_s, self._began_s)
        if imu_silent_s > max(self._imu_patience_s, _SHORTEST_OPEN_GAP_S):
            self._report("imu", self.imu_last_s, now_s)
        if now_s - max(gps_last_s, self._began_s) > gps_patience_s:
            self._report("gps", gps_last_s, now_s)
        gaps, self._gaps = self._gaps, []
        return gaps

    @property
    def _imu_patience_s(self) -> float:
        return _GAP_PERIODS * self.imu_period_s if self.imu_period_s else _FIRST_SAMPLE_S

    def _report(self, device: str, start_s: float, end_s: float) -> None:
        if start_s == -inf:  # the sensor has never been heard
            start_s = self._began_s
        if end_s - start_s > _SHORTEST_GAP_S:
            self._gaps.append(Gap(start_s, device, end_s - start_s))
