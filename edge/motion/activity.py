"""What the accelerometer alone says, in any mount: which way is up, and whether anything moves.

Gravity is the mean force of the last seconds. A vehicle that drives keeps pulling the force away
from that mean, gently and for seconds on end, which neither a knock nor a hand does.
"""

import math

from edge.calibration import Vector
from edge.motion.axes import plus
from edge.units import G_MPS2

_GRAVITY_S = 10  # longer than most manoeuvres
STILL_MPS2 = 0.07  # scatter of 10 Hz means; an idling engine averages out within a step
_QUIETEST_MPS2 = 1e-6  # no real sensor is
_RESTING_S = 300  # manoeuvres add little to the force's size over this time
_WALKING_MPS2 = 1.0  # scatter: footsteps shake more than roads do
_IN_HAND_S = 10  # for gravity to settle after the box is tipped over
_TOP_PULL_MPS2 = 0.6  # so that one knock or a tilt of the box cannot pass for driving
_PULL_S = 6  # and it takes three seconds of that
_STARTS_MPS2 = 0.2  # more than people getting in give
_STOPS_MPS2 = 0.06  # less than steady cruising gives


class Activity:
    def __init__(self) -> None:
        self.gravity_mps2: Vector = (0.0, 0.0, 0.0)  # the force of about the last 10 s
        self.still = False
        self.driving = False
        self._seconds = self._in_hand_s = 0
        self._pull_mps2 = 0.0
        self.force_mps2 = self.gravity_mps2  # of the newest second
        self.resting_mps2 = G_MPS2  # what this board reads at rest: offsets can make it 30 % off
        self.is_live_and_still = False  # and not merely filled with a constant by a logger
        self._resting_s = 0

    def restart(self) -> None:
        """The box was tipped over, so someone has it in their hands."""
        self._seconds, self._in_hand_s = 0, _IN_HAND_S

    def second(self, force_mps2: Vector, scatter_mps2: float, handled: bool) -> None:
        """Take in a second's mean force, in sensor axes, and the scatter about it."""
        self._seconds += 1
        offset = plus(force_mps2, self.gravity_mps2, -1)
        self.gravity_mps2 = plus(self.gravity_mps2, offset, 1 / min(self._seconds, _GRAVITY_S))
        steady = math.dist(force_mps2, self.force_mps2) < STILL_MPS2
        self.force_mps2 = force_mps2
        self.still = steady and scatter_mps2 < STILL_MPS2
        self.is_live_and_still = self.still and scatter_mps2 > _QUIETEST_MPS2
        self._resting_s = min(self._resting_s + 1, _RESTING_S)
        self.resting_mps2 += (math.hypot(*force_mps2) - self.resting_mps2) / self._resting_s
        pull_mps2 = min(math.hypot(*offset), _TOP_PULL_MPS2)
        if self.still or self._seconds == 1:
            pull_mps2 = 0.0
        self._in_hand_s -= 1
        if handled or self._in_hand_s > 0 or (scatter_mps2 > _WALKING_MPS2 and not self.driving):
            pull_mps2 = self._pull_mps2 = 0.0
        self._pull_mps2 += (pull_mps2 - self._pull_mps2) / _PULL_S
        self.driving = self._pull_mps2 > (_STOPS_MPS2 if self.driving else _STARTS_MPS2)
