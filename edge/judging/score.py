"""A trip's score, from 0 to 100 with higher safer, and the verdicts that follow from it.

Each part starts at 100 and is halved for every so much of its fault. The score is the product of
the parts. So it is never above its worst part, nothing bad can raise it, and what it lost is
exactly what its parts lost. A part that is not known takes nothing off.

The beeps tell what the score will be. A fault that gave cause to beep counts in full. All the
quiet ones share a quarter of the score, and each takes a share of what the others left of it.
Whether there was cause is stored with the events and the seconds, so muting changes nothing, and
a trip that is added up again gets the same score.
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from math import exp, log2, prod

from edge.core.results import FAR_OVER, SCORE_PARTS, STYLES, UNKNOWN, Event, Second
from edge.core.units import KMH_PER_MPS
from edge.judging.levels import Level

PART_OF_KIND = {
    "harsh_brake": "braking",
    "harsh_acceleration": "acceleration",
    "harsh_corner": "cornering",
    "swerve": "cornering",
}
Parts = dict[str, float | None]

NORMAL_ABOVE = 70.0
_KNOWN_LIMITS = ("tagged", "owner")
# Where the limit is unknown, speed is held against one that hardly any road exceeds. It counts
# half, since the road may have no limit at all.
_LIMIT_IF_UNKNOWN_KMH = 140.0
_WEIGHT_IF_UNKNOWN = 0.5
_TOLERANCE_KMH = 3.0
_MOST_POINTS = 6.0  # one emergency stop may be another's fault
_HALVING_POINTS_PER_S = 2 / 60
_SHORTEST_S = 600  # so that one event does not sink a short trip
_HALVING_SPEEDING = 0.25  # the share over the limit, if held for the whole trip
_FAR_OVER_SHARE, _FAR_OVER_LEAST_KMH, _FAR_OVER_MOST_KMH = 0.4, 20.0, 40.0
_HALVING_FAR_OVER_S = 60  # however long the trip: more driving does not make up for it
_HALVING_RISKY_SHARE = 0.45  # of the time
_ATTENTION_FROM_S = 45
_QUIET_HALVINGS = -log2(0.755)  # what quiet faults share: it leaves 75, with room for rounding
_RISKY_STYLES = ("aggressive", "inattentive")
_VISIBLE_S = 10  # fewer seconds of a style do not show on a trip's route
_RISKY_TRIP_SHARE = 1 / 3  # of the time


def event_points(event: Event, levels: Mapping[str, Level]) -> float:
    """0.3 for an event that is only just logged, rising with the cube of its size."""
    return min(max(event.peak_g / levels[event.kind].log_g, 1) ** 3 - 0.7, _MOST_POINTS)


def speeding_share(second: Second, limit_kmh: float, limit_source: str) -> float:
    """The share by which the limit is exceeded. Neither an estimated speed nor a limit assumed
    from the kind of road is held against anyone."""
    weight = 1.0
    if limit_source not in _KNOWN_LIMITS:
        limit_kmh, weight = _LIMIT_IF_UNKNOWN_KMH, _WEIGHT_IF_UNKNOWN
    over_kmh = second.speed_mps * KMH_PER_MPS - limit_kmh - _TOLERANCE_KMH
    return weight * over_kmh / limit_kmh if over_kmh > 0 and not second.estimated else 0.0


def far_over_kmh(limit_kmh: float) -> float:
    """This much above a limit is far over it."""
    return min(max(_FAR_OVER_SHARE * limit_kmh, _FAR_OVER_LEAST_KMH), _FAR_OVER_MOST_KMH)


def _gave_cause_to_beep(report: Event | Second) -> bool:
    """A fault counts in full unless it is known to have been quiet."""
    return report.beep_due is None or report.beep_due


class _Timeline:
    """An amount that is summed over the seconds, and can be asked for any spell of them."""

    def __init__(self) -> None:
        self._times_s: list[float] = []
        self._sums = [0.0]

    @property
    def total(self) -> float:
        return self._sums[-1]

    def add(self, time_s: float, amount: float) -> None:
        self._times_s.append(time_s)
        self._sums.append(self.total + amount)

    def during(self, spell: Event) -> float:
        first = bisect_right(self._times_s, spell.time_s)
        last = bisect_right(self._times_s, spell.time_s + spell.duration_s)
        return self._sums[last] - self._sums[first]


class ScoreTally:
    def __init__(self, levels: Mapping[str, Level]) -> None:
        self.style_s = dict.fromkeys((*STYLES, UNKNOWN), 0)
        self._levels = levels
        self._modelled_s = self._limited_s = 0
        self._has_style_beep = False
        self._speeding = _Timeline()  # squared, so that far over costs much more than just over
        self._far_over_s = _Timeline()

    def add(self, second: Second) -> None:
        self.style_s[second.style] += 1
        if second.style_source == "model":
            self._modelled_s += 1
        if _gave_cause_to_beep(second):
            self._has_style_beep = True
        speeding = speeding_share(second, second.limit_kmh, second.limit_source)
        if speeding > 0:
            self._speeding.add(second.time_s, speeding**2)
        if speeding > 0 or second.limit_source in _KNOWN_LIMITS:
            self._limited_s += 1
        if speeding > 0 and second.limit_source in _KNOWN_LIMITS:
            over_kmh = second.speed_mps * KMH_PER_MPS - second.limit_kmh
            if (times_far := over_kmh / far_over_kmh(second.limit_kmh)) >= 1:
                self._far_over_s.add(second.time_s, times_far**2)

    def parts(self, events: Iterable[Event]) -> Parts:
        beeped, quiet = self._halvings(events)
        quiet_weight = _quiet_weight(sum(quiet.values()))
        is_known = dict.fromkeys(SCORE_PARTS, _judged_s(self.style_s) > 0) | {
            "speed": self._limited_s > 0,
            "attention": self._modelled_s >= _ATTENTION_FROM_S or self.style_s["inattentive"] > 0,
        }
        return {
            part: round(100 * 0.5 ** (beeped[part] + quiet_weight * quiet[part]), 1)
            if is_known[part]
            else None
            for part in SCORE_PARTS
        }

    def _halvings(self, events: Iterable[Event]) -> tuple[dict[str, float], dict[str, float]]:
        """Of each part: for the faults that gave cause to beep, and for the quiet ones."""
        beeped, quiet = dict.fromkeys(SCORE_PARTS, 0.0), dict.fromkeys(SCORE_PARTS, 0.0)
        judged_s = _judged_s(self.style_s)
        halving_points = _HALVING_POINTS_PER_S * max(judged_s, _SHORTEST_S)
        halving_speeding = max(sum(self.style_s.values()), 1) * _HALVING_SPEEDING**2
        in_spells = 0.0
        for event in events:
            if part := PART_OF_KIND.get(event.kind):
                halvings = beeped if _gave_cause_to_beep(event) else quiet
                halvings[part] += event_points(event, self._levels) / halving_points
            elif event.kind == "overspeed":  # every spell beeps
                in_spells += self._speeding.during(event)
                if event.severity == FAR_OVER:  # the road was sure, with time to slow down
                    beeped["speed"] += self._far_over_s.during(event) / _HALVING_FAR_OVER_S
        beeped["speed"] += in_spells / halving_speeding
        # Only a style's beep tells of risky time, and of speed where the limit is in doubt.
        halvings = beeped if self._has_style_beep else quiet
        halvings["speed"] += max(self._speeding.total - in_spells, 0) / halving_speeding
        # A little risky time is often the model's error, so up to one halving it costs its square.
        # The two styles split that cost: the score is the same whichever a second was given.
        aggressive, inattentive = (
            self.style_s[style] / max(judged_s, 1) / _HALVING_RISKY_SHARE for style in _RISKY_STYLES
        )
        weight = min(aggressive + inattentive, 1)
        halvings["attention"], halvings["calmness"] = weight * inattentive, weight * aggressive
        return beeped, quiet


def _judged_s(style_s: Mapping[str, int]) -> int:
    return sum(style_s[style] for style in STYLES)


def _quiet_weight(halvings: float) -> float:
    """The first quiet fault counts in full, and each further one for less."""
    shares = halvings / _QUIET_HALVINGS
    return (1 - exp(-shares)) / shares if shares else 1.0


def overall_score(parts: Parts) -> float | None:
    if parts["braking"] is None:  # speed alone would flatter
        return None
    return round(100 * prod(part / 100 for part in parts.values() if part is not None), 1)


def trip_style(parts: Parts, style_s: Mapping[str, int]) -> str:
    """A risky style is one that the trip's seconds show. It either failed the trip, or the trip
    was risky for much of its time."""
    score, attention = overall_score(parts), parts["attention"]
    if score is None:
        return UNKNOWN
    all_else = overall_score(parts | {"attention": None}) or 0.0
    costlier = "inattentive" if attention is not None and attention < all_else else "aggressive"
    if score <= NORMAL_ABOVE and style_s[costlier] >= _VISIBLE_S:
        return costlier
    if sum(style_s[style] for style in _RISKY_STYLES) >= _RISKY_TRIP_SHARE * _judged_s(style_s):
        return max(_RISKY_STYLES, key=style_s.__getitem__)
    return "normal"


def agreeing_propensity(propensity: str, style: str) -> str:
    """The propensity model sees only speed and pedals. Whether a trip was aggressive is the
    style's to say, which sees more."""
    if style == "aggressive" and propensity != UNKNOWN:
        return "aggressive"
    return "normal" if style == "normal" and propensity == "aggressive" else propensity
