"""What the accelerometer alone says, in any mount: which way is up, and whether anything moves.

Gravity is the mean force of the last seconds. A vehicle that drives keeps pulling the force away
from that mean, gently and for seconds on end, which neither a knock nor a hand does.
"""

import math
from collections.abc import Sequence

from edge.calibration import Vector
from edge.motion.axes import plus

_GRAVITY_S = 10  # longer than most manoeuvres
_STILL_MPS2 = 0.07  # scatter of 10 Hz means; an idling engine averages out within a step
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
        self._previous: Sequence[float] = self.gravity_mps2

    def restart(self) -> None:
        """The box was tipped over, so someone has it in their hands."""
        self._seconds, self._in_hand_s = 0, _IN_HAND_S

    def second(self, force_mps2: Sequence[float], scatter_mps2: float, handled: bool) -> None:
        """Take in a second's mean force, in sensor axes, and the scatter about it."""
        self._seconds += 1
        offset = plus(force_mps2, self.gravity_mps2, -1)
        self.gravity_mps2 = plus(self.gravity_mps2, offset, 1 / min(self._seconds, _GRAVITY_S))
        steady = math.dist(force_mps2, self._previous) < _STILL_MPS2
        self._previous = force_mps2
        self.still = steady and scatter_mps2 < _STILL_MPS2
        pull_mps2 = min(math.hypot(*offset), _TOP_PULL_MPS2)
        if self.still or self._seconds == 1:
            pull_mps2 = 0.0
        self._in_hand_s -= 1
        if handled or self._in_hand_s > 0 or (scatter_mps2 > _WALKING_MPS2 and not self.driving):
            pull_mps2 = self._pull_mps2 = 0.0
        self._pull_mps2 += (pull_mps2 - self._pull_mps2) / _PULL_S
        self.driving = self._pull_mps2 > (_STOPS_MPS2 if self.driving else _STARTS_MPS2)
