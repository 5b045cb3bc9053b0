"""Weighs the evidence of a crash, and grades it.

To an accelerometer, a car that leaves the road looks like a box that falls off its mount: it goes
light, tips, and is hit. So four measures each give points, and one point makes a crash:

- the change of speed that the blows prove, beyond what a box could do alone;
- going over as a vehicle does;
- a change in the vehicle's speed beyond its brakes and engine;
- whether it is now at rest, or drives on.

It calls a crash serious sooner than the simulated scenes do, on purpose.
"""

from math import isnan
from typing import NamedTuple

import numpy as np

from edge.core.reasons import Reason, ReasonPart, because, speed
from edge.core.results import CRASH, KNOCK, POSSIBLE, SERIOUS, Event
from edge.core.units import KMH_PER_MPS
from edge.judging.crashes.aftermath import Aftermath
from edge.judging.crashes.blows import Blow
from edge.judging.crashes.shock import QUIET_SHARE, Shock

WATCHED_S = 5.0  # after the last blow: enough for a GPS that is 2.6 s late to give two fixes
STANDING_MPS = 1.0

# Points.
_DOUBTFUL, _CRASH, _CLEAR = 0.55, 1.0, 2.0
_TURNED_OVER, _ROLLED = 0.3, 0.8  # a hand can turn a box over, but a vehicle comes down hard
_AT_REST, _STOPPED_BY_CONTACT = 0.4, 0.55
_DRIVES_ON = -0.8
_ABRUPT, _UNCONFIRMED = 1.6, 0.5  # the latter by a late fix, or by the end of the shaking

_CRASH_MPS = 8 / KMH_PER_MPS  # from here a car's own event data recorder keeps a record
_HEAVY_MPS = 16 / KMH_PER_MPS
_SERIOUS_MPS = 25 / KMH_PER_MPS  # about where airbags fire
_VIOLENT_G = 10.0
_ROLLS_FROM_MPS = 4.0  # slower than this, a box that turns over is in someone's hand
_ENGINE_MPS2 = 4.0
_BRAKES_MPS2 = 9.5
_USUAL_BRAKES_MPS2 = 6.5
_BEYOND_DOUBT_MPS2 = 3.0  # more than any of those three
_VERTICAL_SHARE = 0.75  # of a blow's change of speed: then it came from above or below


class CrashEvidence(NamedTuple):
    shock: Shock
    aftermath: Aftermath
    before_mps: float
    is_quiet: bool  # the road's shaking has ended

    @property
    def is_clear(self) -> bool:
        return self.points >= _CLEAR

    @property
    def is_crash(self) -> bool:
        return self.points >= _CRASH

    @property
    def is_doubtful(self) -> bool:
        """Being at rest is no sign by itself, since vehicles park."""
        return min(self.points, self._signs) >= _DOUBTFUL

    @property
    def awaits_a_stop(self) -> bool:
        """A driver who was hit may roll on to the verge."""
        return self.points < _CRASH <= self._signs + self._at_rest

    @property
    def points(self) -> float:
        aftermath = self.aftermath
        if aftermath.has_stopped or self.is_quiet or self.before_mps < STANDING_MPS:
            return self._signs + self._at_rest
        return self._signs + (_DRIVES_ON if aftermath.holds_speed else 0)

    @property
    def change_mps(self) -> float:
        """The best guess. Where the IMU missed a part of the blows, the speeds fill that in."""
        shock, aftermath = self.shock, self.aftermath
        guesses = [shock.proven_mps, *(blow.delta_v_mps for blow in shock.vehicle_blows)]
        is_partial = any(blow.is_coarse or blow.is_clipped for blow in shock.blows)
        if is_partial or shock.is_loose or not shock.collided:
            guesses += [blow.jolt_mps for blow in shock.blows]
            guesses += [aftermath.lost_mps2, aftermath.gained_mps2, aftermath.lost_late_mps2]
            guesses.append(self._quieted_mps2)  # like those, as the change in a second
        return max(guesses)

    @property
    def _at_rest(self) -> float:
        is_contact = self.shock.is_contact and self.before_mps > STANDING_MPS
        return _STOPPED_BY_CONTACT if is_contact else _AT_REST

    @property
    def _quieted_mps2(self) -> float:
        """How fast it must have slowed, if the shaking goes with the speed."""
        lost_mps = (1 - QUIET_SHARE) * self.before_mps if self.before_mps > 0 else 0
        return lost_mps / max(self.shock.quiet_after_s, 0.5)

    @property
    def _signs(self) -> float:
        shock, aftermath = self.shock, self.aftermath
        blows = np.interp(shock.proven_mps, (0, _CRASH_MPS, _HEAVY_MPS), (0, 0.6, _CLEAR))
        roll = 0.0
        if shock.overturned and not self.before_mps < _ROLLS_FROM_MPS:
            roll = _ROLLED if shock.collided else _TURNED_OVER
        speeds = max(
            _ABRUPT * _beyond(aftermath.lost_mps2, _BRAKES_MPS2),
            _ABRUPT * _beyond(aftermath.gained_mps2, _ENGINE_MPS2),
            _UNCONFIRMED * _beyond(aftermath.lost_late_mps2, _BRAKES_MPS2),
            _UNCONFIRMED * _beyond(self._quieted_mps2, _USUAL_BRAKES_MPS2),
        )
        return float(blows) + roll + speeds


def _beyond(value_mps2: float, usual_mps2: float) -> float:
    """From 0, within what is usual, to 1."""
    return min(max((value_mps2 - usual_mps2) / _BEYOND_DOUBT_MPS2, 0), 1)


def severity_of(evidence: CrashEvidence, *, is_open: bool) -> str | None:
    """None if only the box was hit. While it `is_open`, more evidence was still to come."""
    shock = evidence.shock
    if evidence.is_crash:
        # Where the sensor's range hid the worst of it, the graver answer is the safer one.
        is_clipped = any(blow.is_clipped for blow in shock.blows)
        serious_mps = _HEAVY_MPS if is_clipped or shock.peak_g >= _VIOLENT_G else _SERIOUS_MPS
        is_serious = (
            evidence.change_mps >= serious_mps
            or shock.overturned
            or shock.leant
            or (shock.is_loose and is_clipped)
        )
        return SERIOUS if is_serious else CRASH
    if is_open and evidence.is_doubtful:
        return POSSIBLE
    return KNOCK if shock.is_contact else None


def described(event: Event, shock: Shock, severity: str | None, knows_forward: bool) -> Event:
    """The event with its verdict, and the figures that are the vehicle's."""
    worst = max(shock.vehicle_blows, key=lambda blow: blow.delta_v_mps, default=None)
    if severity is None or (shock.is_loose and not shock.overturned):
        worst = None
    event = event._replace(
        peak_g=round(shock.peak_g, 2),
        duration_s=max(round(shock.end_s - event.time_s, 2), 0.1),
        severity=severity or KNOCK,
        delta_v_mps=round(worst.delta_v_mps, 2) if worst and not worst.is_coarse else None,
        direction=_direction(worst, knows_forward) if worst else None,
        overturned=shock.overturned if severity in (POSSIBLE, CRASH, SERIOUS) else False,
    )
    dismissal = because("the box fell or was struck; the vehicle shows no sign of a crash")
    reason = _reason(event, shock) if severity else dismissal
    return event._replace(reason=reason.text, reason_parts=reason.parts)


def _direction(blow: Blow, knows_forward: bool) -> str | None:
    """Where the blow came from, which is opposite to where it sent the vehicle."""
    forward_mps, left_mps, up_mps = blow.change_mps.tolist()
    if abs(up_mps) > _VERTICAL_SHARE * blow.delta_v_mps:
        return "below" if up_mps > 0 else "above"
    if blow.rings or not knows_forward:
        return None
    if abs(forward_mps) >= abs(left_mps):
        return "rear" if forward_mps > 0 else "front"
    return "right side" if left_mps > 0 else "left side"


def beep_reason(before_mps: float) -> Reason:
    """Without the blow's figures, since it may beep before the blow is over."""
    return because("an impact", *_at_speed(before_mps))


def _at_speed(before_mps: float) -> list[ReasonPart]:
    if before_mps < STANDING_MPS:
        return [" while standing"]
    return [] if isnan(before_mps) else [" at ", speed(before_mps)]


def _reason(event: Event, shock: Shock) -> Reason:
    blows = shock.blows
    name = f"{event.severity} crash" if event.severity in (POSSIBLE, SERIOUS) else event.severity
    parts: list[ReasonPart] = [str(name), *_at_speed(event.speed_mps)]
    if blows:
        at_least = "at least " if any(blow.is_clipped or blow.is_coarse for blow in blows) else ""
        what = "a blow" if len(blows) == 1 else f"{len(blows)} blows, the worst"
        parts.append(f": {what} of {at_least}{event.peak_g:.1f} g")
        if event.direction:
            article = "" if event.direction in ("above", "below") else "the "
            parts.append(f" from {article}{event.direction}")
        if event.delta_v_mps is not None:
            parts += [f", speed changed by {at_least}", speed(event.delta_v_mps)]
    if shock.is_loose:
        parts.append("; the box came off its mount")
    if event.overturned:
        parts.append("; the vehicle overturned")
    if event.drove_on and event.severity != KNOCK:
        parts.append("; it then drove on")
    return because(*parts)
