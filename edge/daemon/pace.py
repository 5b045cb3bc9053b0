"""When to read the sensors, and when to judge what they gave.

Live, most of the cost is waking up cold, so the pipeline runs only as often as a prompt beep
needs. Its results do not depend on how the samples are cut into blocks.
"""

import math

from edge.behaviour.levels import levels_for
from edge.config.driving import DrivingSettings
from edge.motion.steps import STEP_S, step_of
from edge.results import Motion
from edge.units import G_MPS2

_PHASE_S = 0.01  # past a step's end, when the sample that closes it is in the FIFO
_CALM_STEPS = 5  # a harsh event takes at least this many to build up from calm
_CALM_SHARE = 0.6  # of the lowest threshold: less than it takes for an event to begin
_WARY_S = 1.2  # after the last lively step, an event may still be ending
_STANDING_MPS = 0.3


class Pace:
    def __init__(self, settings: DrivingSettings) -> None:
        self.is_parked = False
        lowest_g = min(level.log_g for level in levels_for(settings).values())
        self._calm_mps2 = _CALM_SHARE * lowest_g * G_MPS2
        self._lively_s = -math.inf
        self._due_step = -math.inf

    def next_poll_s(self, now_s: float, longest_poll_s: float) -> float:
        is_resting = self.is_parked and now_s - self._lively_s > _WARY_S
        steps = int(longest_poll_s / STEP_S) if is_resting else 1
        return (step_of(now_s - _PHASE_S / 2) // steps + 1) * steps * STEP_S + _PHASE_S

    def is_due(self, until_s: float, jolted_s: float) -> bool:
        """Whether to judge now. An impact has no build-up, so the IMU has to say if it was hit."""
        self._lively_s = max(self._lively_s, jolted_s)
        step = step_of(until_s)
        if step < self._due_step and until_s - self._lively_s > _WARY_S:
            return False
        self._due_step = (step // _CALM_STEPS + 1) * _CALM_STEPS  # so whole seconds are on time
        return True

    def note(self, steps: list[Motion], in_trip: bool) -> None:
        for motion in steps:
            if abs(motion.long_mps2) > self._calm_mps2 or abs(motion.lat_mps2) > self._calm_mps2:
                self._lively_s = max(self._lively_s, motion.time_s)
        if steps:
            self.is_parked = not in_trip and abs(steps[-1].speed_mps) < _STANDING_MPS
