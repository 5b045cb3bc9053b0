"""Adds a trip up as it goes. Stored seconds and events rebuild it after a power cut."""

import dataclasses
import json
from collections import Counter, deque
from collections.abc import Sequence
from math import inf, isnan, nan
from statistics import fmean

from edge import __version__
from edge.config.driving import DrivingSettings
from edge.core.calibration import Calibration
from edge.core.results import KNOCK, ROADS, SCORE_VERSION, UNKNOWN, Event, Second, Trip, latest
from edge.judging.drivers.propensity import PropensityJudge
from edge.judging.drivers.recognition import DriverTally, Roster
from edge.judging.levels import levels_for
from edge.judging.models import Models
from edge.judging.motion.gps import MOVING_MPS
from edge.judging.score import ScoreTally, agreeing_propensity, overall_score, trip_style
from edge.judging.style.baseline import NO_BASELINES, AmplitudeTally, Baselines
from edge.judging.trips import carried
from edge.judging.trips.carried import Carrier, Span
from edge.judging.trips.engine import EngineTally
from edge.judging.trips.hours import HoursTally
from edge.maps.addresses import TripEnds
from edge.maps.file import RoadMap

_BASELINE_EVERY_S = 60  # how often it is chosen again, as the driver may be recognised late
_STOPPED_MPS = 3.0  # generous, since a power cut loses the last moments of slowing down
_STOPPED_VIBRATION_MPS2 = 0.07
_ABOARD_M = 50.0  # a ship creeps the last of its way

# Top speed.
_MEAN_S = 5  # evens out timestamps that are early and late in turn
_LASTS_S = 8  # longer than a slipping clock keeps the mean raised
_LONG_GAP_S = 60  # across so long a gap, the errors of the positions hardly matter
_STALE_S = 3  # the positions at a gap's ends may be this much further apart in time


class TopSpeed:
    """The highest speed that the vehicle is known to have reached.

    A measured speed counts at once. A speed worked out from positions counts only once it has
    lasted, since a timestamp that is out by a fraction of a second makes one of any size. Dead
    reckoning never counts. Two estimates do, once the GPS is back: the top speed worked out for the
    outage, and the mean across a long gap, since the vehicle cannot have been slower throughout.
    """

    def __init__(self) -> None:
        self._measured_mps = self._estimated_mps = -inf
        self._speeds_mps: deque[float] = deque(maxlen=_MEAN_S)
        self._means_mps: deque[float] = deque(maxlen=_LASTS_S)
        self._measured_s = inf  # the time of the newest measured speed
        self._gap_m = 0.0  # covered since the newest measured speed

    def add(self, second: Second) -> None:
        if second.outage_top_mps > self._estimated_mps:
            self._estimated_mps = second.outage_top_mps
        if second.estimated or isnan(second.speed_mps):
            self._gap_m += 0.0 if isnan(second.distance_m) else second.distance_m
            return
        gap_s = second.time_s - self._measured_s
        if gap_s > _LONG_GAP_S:
            self._estimated_mps = max(self._estimated_mps, self._gap_m / (gap_s + _STALE_S))
        self._measured_s, self._gap_m = second.time_s, 0.0
        speed_mps = second.speed_mps
        if second.speed_from_positions:
            self._speeds_mps.append(speed_mps)
            self._means_mps.append(sum(self._speeds_mps) / _MEAN_S)
            speed_mps = min(self._means_mps)
        if speed_mps > self._measured_mps:
            self._measured_mps = speed_mps

    @property
    def is_estimated(self) -> bool:
        return self._estimated_mps > self._measured_mps >= 0

    def at_least(self, mean_mps: float) -> float | None:
        """For the whole trip, given its mean speed. None if no speed was ever measured."""
        top_mps = max(self._measured_mps, self._estimated_mps, mean_mps)
        return top_mps if self._measured_mps >= 0 else None


def credible_speeds_mps(seconds: Sequence[Second]) -> list[float]:
    """Each second's speed, for a chart. One from positions is evened out as for the top speed,
    and is never above it. An estimate is NaN: drawn, it would look measured."""
    top = TopSpeed()
    for second in seconds:
        top.add(second)
    top_mps = top.at_least(0.0) or 0.0
    speeds_mps = [nan if second.estimated else second.speed_mps for second in seconds]
    credible_mps = speeds_mps.copy()
    for i, second in enumerate(seconds):
        if second.speed_from_positions and not isnan(speeds_mps[i]):
            around = speeds_mps[max(i - _MEAN_S // 2, 0) : i + _MEAN_S // 2 + 1]
            credible_mps[i] = min(fmean(mps for mps in around if not isnan(mps)), top_mps)
    return credible_mps


class Tally:
    def __init__(
        self,
        uuid: str,
        start_s: float,
        settings: DrivingSettings,
        models: Models,
        calibration: Calibration | None,
        drivers: Roster | None = None,
        baselines: Baselines = NO_BASELINES,
    ) -> None:
        self.uuid = uuid
        self.start_s = start_s
        self.last: Second | None = None
        self.utc_offset_s = nan
        self.end_position: tuple[float, float] | None = None
        self.hours = HoursTally(settings, start_s)
        self._corrections: Sequence[Span] = ()  # the owner's word on what was carried
        self._carrier = Carrier()
        self._carried: list[Span] = []
        self._carried_m, self._counted_s = 0.0, start_s
        self._driven_since_m = inf  # since it was last carried
        self._start_position: tuple[float, float] | None = None
        self._settings, self._calibration = settings, calibration
        self._ends = TripEnds()
        self._top_speed = TopSpeed()
        self._engine = EngineTally()
        self._estimated_m, self._start_estimated = 0.0, False
        self._distance_m: float | None = None
        self._road_s: Counter[str] = Counter()
        self._score = ScoreTally(levels_for(settings))
        self._amplitudes = AmplitudeTally()
        self._baselines = (
            baselines if models.style and models.style.takes_baseline else NO_BASELINES
        )
        self.baseline = self._baselines.of(settings.default_driver)  # to judge the next second
        self._events: list[Event] = []
        self._crashed_at_s: set[float] = set()
        self._propensity = PropensityJudge(models.propensity)
        self._driver = DriverTally(drivers)
        self._judged_by = {
            "version": __version__,
            "models": models.digest,
            "settings": json.dumps(_judging_settings(settings)),
        }

    @property
    def end_s(self) -> float:
        return self.last.time_s if self.last else self.start_s

    @property
    def has_crash(self) -> bool:
        return bool(self._crashed_at_s)

    @property
    def may_be_carried(self) -> bool:
        return self._carrier.is_carried or bool(self._carrier.undecided)

    @property
    def is_aboard(self) -> bool:
        """It was carried, and has not driven off yet."""
        return self._driven_since_m < _ABOARD_M

    def start_from(self, lat_deg: float, lon_deg: float, early_s: float = 0.0) -> None:
        """The trip began there, before its first fix and `early_s` before its first second."""
        self._start_position, self._start_estimated = (lat_deg, lon_deg), True
        self.start_s -= early_s

    def correct(self, corrections: str | None) -> None:
        """Before any second. Their times count from the trip's start."""
        self._corrections = carried.from_text(corrections)

    def note_settings(self, settings: DrivingSettings) -> None:
        """Record settings that were changed during the trip."""
        if _judging_settings(settings) != _judging_settings(self._settings):
            later = json.dumps(_judging_settings(settings))
            self._judged_by = self._judged_by | {"later_settings": later}
        self._settings = settings

    def note_map(self, road_map: RoadMap | None) -> None:
        if road_map:
            self._judged_by |= {"map": road_map.about.digest, "map_credit": road_map.about.credit}

    def add_second(self, second: Second) -> None:
        self.last = second
        if not isnan(second.utc_s):
            self.utc_offset_s = second.utc_s - second.time_s
        if not isnan(second.lat_deg):
            self.end_position = (second.lat_deg, second.lon_deg)
            self._start_position = self._start_position or self.end_position
        self._ends.add(second)
        known = self._carrier.add(second)
        self._count(known.seconds, known.are_carried)

    def _count(self, seconds: Sequence[Second], are_carried: bool) -> None:
        for second in seconds:
            since_s = second.time_s - self.start_s
            said = carried.said_of(self._corrections, since_s) if self._corrections else None
            if are_carried if said is None else said:
                self._count_carried(second)
            else:
                self._count_driven(second)
            self._counted_s = second.time_s

    def _count_carried(self, second: Second) -> None:
        from_s = self._counted_s
        if self._carried and self._carried[-1].to_s == from_s:
            from_s = self._carried.pop().from_s
        self._carried.append(Span(from_s, second.time_s))
        self._driven_since_m = 0.0
        self.hours.skip(second)
        if not isnan(second.distance_m):
            self._carried_m += second.distance_m
            self._distance_m = self._distance_m or 0.0

    def _count_driven(self, second: Second) -> None:
        speed_mps, distance_m = second.speed_mps, second.distance_m
        self._top_speed.add(second)
        self.hours.add(second)
        self._engine.add(second)
        self._score.add(second)
        if speed_mps > MOVING_MPS:
            self._road_s[second.road] += 1
        if not isnan(distance_m):
            self._distance_m = (self._distance_m or 0.0) + distance_m
            self._driven_since_m += distance_m
            if second.estimated:
                self._estimated_m += distance_m
        if second.steering_mps2 > 0 and second.pedals_mps2 > 0:
            self._amplitudes.add(second.time_s, second.steering_mps2, second.pedals_mps2)
        self._propensity.add(second)
        self._driver.add(second)
        if self._baselines.by_driver and int(second.time_s - self.start_s) % _BASELINE_EVERY_S == 0:
            driver, _, _ = self._identify()
            self.baseline = self._baselines.of(driver)

    def add_event(self, event: Event) -> None:
        if event.kind == "impact" and event.severity == KNOCK:
            self._crashed_at_s.discard(event.time_s)  # an earlier report may have looked worse
        elif event.kind == "impact":
            self._crashed_at_s.add(event.time_s)
        self._events.append(event)

    def summary(self, state: str) -> Trip:
        if state != "moving":
            self._count(self._carrier.give_up(), are_carried=False)
        self._events = latest(self._events)
        driven = [e for e in self._events if not carried.said_of(self._carried, e.time_s)]
        parts = self._score.parts(driven)
        score, style = overall_score(parts), trip_style(parts, self._score.style_s)
        distance_m = self._distance_m or 0.0
        # After a crash no score is fair, as the box cannot tell who was to blame. With no
        # distance there was no GPS, and the events alone would flatter.
        is_all_carried = bool(self._carried) and distance_m < _ABOARD_M
        if self.has_crash or not distance_m or is_all_carried:
            score, parts = None, dict.fromkeys(parts)
        driver, confidence, status = self._identify()
        propensity = self._propensity.propensity()
        amplitudes = self._amplitudes.summary(driver)
        baseline = {"baseline": json.dumps(self.baseline._asdict())} if self.baseline else {}
        fuel_l, fuel_estimated = self._engine.fuel(self.hours.driving_s, self._settings.fuel)
        return Trip(
            uuid=self.uuid,
            state=state,
            start_s=self.start_s,
            end_s=self.end_s,
            start_utc_s=None if isnan(self.utc_offset_s) else self.start_s + self.utc_offset_s,
            start_position=self._start_position,
            end_position=self.end_position,
            distance_m=self._distance_m,
            max_speed_mps=self._top_speed.at_least(distance_m / max(self.end_s - self.start_s, 1)),
            max_speed_estimated=self._top_speed.is_estimated,
            estimated_distance_m=None if self._distance_m is None else self._estimated_m,
            start_estimated=self._start_estimated,
            score=score,
            score_parts=parts,
            style=style,
            style_seconds=dict(self._score.style_s),
            road=self._main_road(),
            driver=driver,
            driver_confidence=confidence,
            driver_status=status,
            propensity=agreeing_propensity(propensity, style),
            calibration=self._calibration,
            judged_by=self._judged_by | baseline,
            time_zone=self.hours.time_zone,
            driving_s=self.hours.driving_s,
            night_s=self.hours.night_s(self.start_s, self.end_s, self.utc_offset_s),
            standing_s=self.hours.standing_s,
            waited_s=self.hours.waited_s,
            start_address=self._ends.start,
            end_address=self._ends.end,
            carried_m=self._carried_m,
            carried_s=round(sum(span.to_s - span.from_s for span in self._carried)),
            carried=carried.to_text(self._carried),
            score_version=SCORE_VERSION,
            open_road_s=amplitudes.open_road_s if amplitudes else 0,
            steering_mps2=round(amplitudes.steering_mps2, 4) if amplitudes else None,
            pedals_mps2=round(amplitudes.pedals_mps2, 4) if amplitudes else None,
            steering_top_mps2=round(amplitudes.steering_top_mps2, 4) if amplitudes else None,
            idling_s=self._engine.idling_s(self.hours.driving_s),
            fuel_l=fuel_l,
            fuel_estimated=fuel_estimated,
            car_odometer_m=self._engine.odometer_m,
        )

    def _identify(self) -> tuple[str | None, float | None, str]:
        """The driver, the confidence and the status."""
        driver, confidence, status = self._driver.identify()
        usual = self._settings.default_driver
        # The owner's word does not turn into a guess because recognition agrees with it.
        if usual and (status in (UNKNOWN, "indistinct") or driver == usual):
            return usual, None, "default"
        return driver, confidence, status

    def _main_road(self) -> str:
        """Unknown unless a fair share of the driving was recognised."""
        road = max(ROADS, key=self._road_s.__getitem__)
        return road if 2 * self._road_s[road] > self._road_s[UNKNOWN] else UNKNOWN


def state_after_cut(tally: Tally) -> str:
    """How a trip ended whose power was cut: at standstill that is just the ignition."""
    last = tally.last
    if last is None or last.speed_mps < _STOPPED_MPS:
        return "parked"
    at_rest = isnan(last.speed_mps) and last.vibration_mps2 < _STOPPED_VIBRATION_MPS2
    return "parked" if at_rest else "power_lost"


def _judging_settings(settings: DrivingSettings) -> dict[str, object]:
    """Without names or paths, since this travels with every export and upload."""
    values = dataclasses.asdict(settings)
    del values["models"], values["map"], values["default_driver"], values["time_zone"]
    values["speed_limit"]["corrections"] = len(settings.speed_limit.corrections)
    return values
