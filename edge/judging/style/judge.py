"""The live driving style: the model judges the open road, and a rule on harsh events everywhere.

A risky style needs a sign that the driver could act on: wandering steering, hard pedal work, speed
over the limit, or harsh events. That sign is the reason given with the beep.
"""

from collections.abc import Mapping
from math import nan, tanh

from msgspec import Struct
from msgspec.structs import replace

from edge.core import reasons
from edge.core.results import UNKNOWN, Event, latest
from edge.core.samples import Features
from edge.core.units import KMH_PER_MPS
from edge.judging.alerts import AlertPolicy
from edge.judging.levels import Level
from edge.judging.score import PART_OF_KIND, event_points
from edge.judging.style.baseline import Amplitudes, Baseline
from edge.judging.style.evidence import OPEN_ROAD_MPS, Evidence
from edge.judging.style.model import StyleModel

# The model takes over with this speed and this much evidence, and hands back below the second pair.
_TAKES_OVER_MPS, _TAKES_OVER_S = 50 / KMH_PER_MPS, 25.0
_HANDS_BACK_MPS, _HANDS_BACK_S = OPEN_ROAD_MPS, 20.0
_DOUBT = 0.2  # taken off the evidence: training has as much risky as normal driving, life has not
_STYLE_MARGIN = 0.05  # of evidence, either way, so that the style does not flicker
_LEAD_MARGIN = 1.0  # keeps the choice between the two risky styles from flickering
_STAGE_2_EVERY_S = 5  # its inputs are means over minutes
_EVIDENCE_PER_SPEEDING = 15.0  # 10 % over the limit then outweighs calm steering and pedals
_MOST_SPEEDING = 0.3  # so that a moment under a wrong limit soon fades
_SPEEDING_STANDS_OUT = 0.02
_SIGN_STANDS_OUT = 1.06  # times the top of the driver's range, or the typical amplitude if lower
_ALERT_AFTER_S = 30  # of open road in one risky style
_ALERT_FROM_MPS = 60 / KMH_PER_MPS  # slower roads have parked cars and side streets to steer round

_RULE_WINDOW_S = 180.0
_RULE_BEGINS_POINTS = 13.0  # more than any two events can have
_RULE_ENDS_POINTS = 6.0


class StyleVerdict(Struct, frozen=True):
    style: str
    source: str
    p_aggressive: float = nan
    p_inattentive: float = nan
    steering_mps2: float = nan  # this second's amplitudes, if it was open road
    pedals_mps2: float = nan


NO_VERDICT = StyleVerdict(UNKNOWN, "none")
_RULE_SAYS_NORMAL, _RULE_SAYS_AGGRESSIVE = (
    StyleVerdict("normal", "rule"),
    StyleVerdict("aggressive", "rule"),
)
_NO_AMPLITUDES = Amplitudes(nan, nan)


class _Sign(Struct, frozen=True):
    """The amplitude that goes with a risky style: steering for one, and pedals for the other."""

    stands_out: bool
    times: float  # its usual
    is_own: bool  # the usual is the driver's own, not a typical driver's


class ModelJudge:
    def __init__(self, model: StyleModel, policy: AlertPolicy) -> None:
        self.evidence = Evidence(model)
        self.alert_evidence = 0.0  # the highest alert level that would let this second beep
        self._model, self._policy = model, policy
        self._speaks = False
        self._style, self._style_s = "normal", 0
        self._lead, self._risky = 0.0, UNKNOWN
        self._stage_2_due_s = 0

    def second(
        self,
        now_s: float,
        speed_mps: float,
        speeding: float,
        features: Features | None,
        baseline: Baseline | None,
    ) -> StyleVerdict | None:
        """None where the model has nothing to say. `speeding` is a share of the limit."""
        evidence = self.evidence
        amplitudes = evidence.add(speed_mps, min(speeding, _MOST_SPEEDING), features, baseline)
        self.alert_evidence = 0.0
        if self._speaks:
            self._speaks = speed_mps >= _HANDS_BACK_MPS and evidence.weight_s >= _HANDS_BACK_S
        else:
            self._speaks = speed_mps >= _TAKES_OVER_MPS and evidence.weight_s >= _TAKES_OVER_S
        if not self._speaks:
            self._stage_2_due_s, self._style = 0, "normal"
            return None
        self._run_stage_2()
        before = self._style
        needed = _STYLE_MARGIN if before == "normal" else -_STYLE_MARGIN
        abnormal = max(evidence.aggressive, evidence.inattentive) - _DOUBT
        if abnormal > needed and not self._sign(self._risky, baseline).stands_out:
            abnormal = -_STYLE_MARGIN
        self._style = self._risky if abnormal > needed else "normal"
        aggressive_share = _logistic(self._lead / 2)
        # Speed never outranks inattention, or a known limit could make a trip look attentive.
        if self._style != "inattentive" and self._speed_stands_out:
            with_speed = evidence.aggressive + _EVIDENCE_PER_SPEEDING * evidence.speeding - _DOUBT
            if with_speed > max(abnormal, needed):
                self._style, abnormal, aggressive_share = "aggressive", with_speed, 1.0
        if self._style != before:
            self._style_s = 0
        if amplitudes and self._style != "normal":
            self._style_s += 1
            self._consider_alert(now_s, baseline)
        p_abnormal = _logistic(abnormal)
        p_aggressive = p_abnormal * aggressive_share
        return StyleVerdict(
            self._style,
            "model",
            p_aggressive,
            p_abnormal - p_aggressive,
            *(amplitudes or _NO_AMPLITUDES),
        )

    def _run_stage_2(self) -> None:
        if self._stage_2_due_s <= 0:
            self._lead = self._model.aggressive_lead(self.evidence.mean_inputs)
            if abs(self._lead) > _LEAD_MARGIN or self._style == "normal":
                self._risky = "aggressive" if self._lead > 0 else "inattentive"
            self._stage_2_due_s = _STAGE_2_EVERY_S
        self._stage_2_due_s -= 1

    @property
    def _speed_stands_out(self) -> bool:
        return self.evidence.speeding >= _SPEEDING_STANDS_OUT

    def _sign(self, style: str, baseline: Baseline | None) -> _Sign:
        now, typical = self.evidence.amplitudes, self._model.typical
        if style == "aggressive":
            times = now.pedals_mps2 / typical.pedals_mps2
        elif baseline and self._model.is_steadier(baseline):
            stands_out = now.steering_mps2 > _SIGN_STANDS_OUT * baseline.steering_top_mps2
            return _Sign(stands_out, now.steering_mps2 / baseline.steering_mps2, is_own=True)
        else:
            times = now.steering_mps2 / typical.steering_mps2
        return _Sign(times > _SIGN_STANDS_OUT, times, is_own=False)

    def _consider_alert(self, now_s: float, baseline: Baseline | None) -> None:
        """It goes by the LSTM's score for this very style, so both stages must agree."""
        if self._style_s < _ALERT_AFTER_S or self.evidence.speed_mps < _ALERT_FROM_MPS:
            return
        evidence, style = self.evidence, self._style
        score = evidence.inattentive
        if style == "aggressive":  # calm pedals no longer excuse a speed that has lasted
            score = max(evidence.aggressive, 0) + _EVIDENCE_PER_SPEEDING * evidence.speeding
        self.alert_evidence = score - _DOUBT
        if self.alert_evidence > self._model.alert_level and self._policy.is_due(style, now_s):
            self._policy.offer(style, now_s, self._reason(self._sign(style, baseline)))

    def _reason(self, sign: _Sign) -> reasons.Reason:
        pace = reasons.speed(self.evidence.speed_mps)
        if not sign.stands_out:
            return reasons.because("too fast for this road lately, at about ", pace, ": slow down")
        if self._style == "inattentive":
            did, advice = "steering wandered", "watch the road, or take a break"
        else:
            first = "slow down" if self._speed_stands_out else "leave more room"
            did, advice = "sped up and braked", f"{first}, and keep a steadier pace"
        than = "you usually do" if sign.is_own else "a typical driver"
        words = f"{did} {sign.times:.1f}× as much as {than}, at about "
        return reasons.because(words, pace, f": {advice}")


class HarshEventRule:
    """Aggressive while the harsh events of the last three minutes are many or severe."""

    def __init__(self, levels: Mapping[str, Level], policy: AlertPolicy) -> None:
        self.levels, self._policy = levels, policy
        self._events: list[Event] = []
        self._is_aggressive = False

    def note(self, event: Event) -> None:
        if event.kind in PART_OF_KIND:
            self._events = latest([*self._events, event])

    def is_aggressive(self, now_s: float) -> bool:
        events = self._events
        while events and events[0].time_s < now_s - _RULE_WINDOW_S:
            del events[0]
        points = sum(event_points(event, self.levels) for event in events) if events else 0
        if points >= _RULE_BEGINS_POINTS:
            self._is_aggressive = True
            self._policy.offer(
                "aggressive",
                now_s,
                f"{len(events)} harsh events of up to {max(e.peak_g for e in events):.2f} g in "
                f"{now_s - events[0].time_s:.0f} s: slow down, and brake earlier",
            )
        elif points <= _RULE_ENDS_POINTS:
            self._is_aggressive = False
        return self._is_aggressive


class StyleJudge:
    def __init__(
        self, model: StyleModel | None, levels: Mapping[str, Level], policy: AlertPolicy
    ) -> None:
        self.rule = HarshEventRule(levels, policy)
        self._model = ModelJudge(model, policy) if model else None

    def second(
        self,
        now_s: float,
        speed_mps: float,
        speeding: float,
        features: Features | None,
        baseline: Baseline | None,
        inertial: bool,
    ) -> StyleVerdict:
        """`inertial` says whether harsh events could be seen."""
        model = self._model
        verdict = model.second(now_s, speed_mps, speeding, features, baseline) if model else None
        if not inertial:
            return NO_VERDICT
        is_harsh = self.rule.is_aggressive(now_s)
        if verdict is None:
            return _RULE_SAYS_AGGRESSIVE if is_harsh else _RULE_SAYS_NORMAL
        if is_harsh and verdict.style == "normal":
            return replace(
                verdict, style="aggressive", source="rule", p_aggressive=nan, p_inattentive=nan
            )
        return verdict


def _logistic(score: float) -> float:
    return 0.5 + 0.5 * tanh(score / 2)
