"""The one pipeline of the daemon, replay and training: samples in, results out.

Ten times a second (`process`), fusion gives the vehicle's motion, and the rules look in it for
harsh events and impacts. Each whole second then goes through the stages of `_judge_second`.

It does no I/O and reads no clock. It is causal, and its results do not depend on block size.
Records that are made every second and stay inside it are Structs, which take a quarter of a named
tuple's time.
"""

import uuid
from collections.abc import Iterable, Iterator
from math import floor, inf, nan
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from edge.config.driving import DrivingSettings
from edge.core.calibration import Calibration
from edge.core.results import (
    FAR_OVER,
    STYLES,
    UNKNOWN,
    Alert,
    Event,
    ImpactTrace,
    Motion,
    Results,
    Second,
    Stint,
    Trip,
)
from edge.core.samples import NO_IMU, TIME, Block, Features
from edge.judging.alerts import AlertPolicy, is_silenced
from edge.judging.crashes.recorder import BEFORE_S, ImpactRecorder, TracePiece
from edge.judging.crashes.traces import ImpactTraces
from edge.judging.crashes.verdict import beep_reason
from edge.judging.drivers.recognition import Roster
from edge.judging.events.estimates import Estimates
from edge.judging.events.harsh import EventDetector
from edge.judging.events.speeding import Limit, Limits, OverspeedDetector
from edge.judging.events.warnings import BreakReminder, warn_of_bends
from edge.judging.levels import levels_for
from edge.judging.models import Models
from edge.judging.motion.fusion import FusedSecond, Fusion
from edge.judging.motion.steps import STEP_S, STEPS_PER_S
from edge.judging.raw import RawBuffer
from edge.judging.road import RoadJudge
from edge.judging.score import speeding_share
from edge.judging.style.baseline import NO_BASELINES, Baselines
from edge.judging.style.features import LONGEST_BATCH, SPEED, FeatureWindow
from edge.judging.style.judge import StyleJudge
from edge.judging.trips.tally import Tally
from edge.judging.trips.tracker import Moment, TripTracker
from edge.maps.addresses import EventAddresses
from edge.maps.file import RoadMap
from edge.maps.follower import Follower
from edge.maps.match import Match

_NO_MOTION = Motion(nan, nan, nan, nan, nan, nan, nan)


class Knowledge(NamedTuple):
    """All that the box has learnt or been given. A trip records what judged it."""

    calibration: Calibration | None = None  # to start from: the pipeline goes on learning it
    road_map: RoadMap | None = None
    drivers: Roster | None = None
    baselines: Baselines = NO_BASELINES
    last_trip: Tally | None = None  # from before the reboot; a short stop does not end it
    last_stint: Stint | None = None  # the driving that the break reminder counts on from


class _Unjudged(Struct, frozen=True):
    """A whole second, and what the 10 Hz rules found in it."""

    fused: FusedSecond
    events: list[Event]
    alerts: list[Alert]


class Pipeline:
    def __init__(
        self, settings: DrivingSettings, models: Models, known: Knowledge, source_id: str
    ) -> None:
        """`source_id` names the boot or the recording; trips' and impacts' UUIDs follow from it."""
        self._settings, self._models, self._source_id = settings, models, source_id
        self._fusion = Fusion(known.calibration)
        self._policy = AlertPolicy()
        self._events = EventDetector(settings, self._policy)
        self._follower = Follower(known.road_map)
        self._addresses = EventAddresses()
        self._estimates = Estimates()
        self._limits = Limits(settings)
        self._overspeed = OverspeedDetector(settings.speed_limit, self._policy)
        self._breaks = BreakReminder(settings.hours, self._policy)
        self._window = FeatureWindow()
        self._style = StyleJudge(models.style, levels_for(settings), self._policy)
        self._road = RoadJudge(models.road)
        self._raw = RawBuffer()
        self._impacts = ImpactRecorder(self._raw)
        self._trips = TripTracker(self._raw, self._new_tally)
        self._traces = ImpactTraces(self._impacts.pieces, self._impact_trace)
        self._trip_count = 0
        self._departure_calibration = known.calibration
        self._steps: list[Motion] = []  # of the whole seconds in `_unjudged`
        self._unjudged: list[_Unjudged] = []
        self._alerts: list[Alert] = []  # sounded in the second under way
        self._beeped_impact_s = -inf
        self._newest_s = -inf
        self._known = Knowledge()
        self.learn(known)

    @property
    def calibration(self) -> Calibration | None:
        return self._fusion.calibration

    @property
    def mount_ready(self) -> bool:
        return self._fusion.inertial.mount_ready

    @property
    def is_moving(self) -> bool | None:
        """None while no sensor can tell."""
        return self._fusion.moving

    @property
    def feels_driving(self) -> bool:
        """By the accelerometer alone."""
        return self._fusion.inertial.activity.driving

    @property
    def may_be_carried(self) -> bool:
        return self._trips.may_be_carried

    @property
    def trip(self) -> Trip | None:
        return self._trips.trip

    @property
    def may_beep_soon(self) -> bool:
        """If not, nothing but a blow or the end of a second can beep within the next four steps."""
        return self._events.has_manoeuvre or self._impacts.is_watching

    @property
    def notes(self) -> list[str]:
        """What could not be known, and why."""
        return self._fusion.shortcomings()

    def forget_mount(self) -> None:
        """The samples will come from another sensor."""
        self._fusion.forget_mount()
        self._departure_calibration = None

    def learn(self, known: Knowledge) -> None:
        """Take newer knowledge, but for its calibration. An open trip keeps what it began with."""
        before, self._known = self._known, known
        if known.last_stint != before.last_stint:
            self._breaks.earlier = known.last_stint
        if known.last_trip and known.last_trip is not before.last_trip and not self._trip_count:
            known.last_trip.note_map(known.road_map)
            self._trips.resumable = known.last_trip

    def change_settings(self, settings: DrivingSettings) -> None:
        """They hold from the next block on. An event ends here if its own rule has changed."""
        before, self._settings = self._settings, settings
        if (settings.vehicle, settings.sensitivity) != (before.vehicle, before.sensitivity):
            self._events.finish(self._newest_s)
            ended, self._events = self._events.events, EventDetector(settings, self._policy)
            self._events.events = ended
            self._style.rule.levels = levels_for(settings)
        self._limits = Limits(settings)
        if (settings.speed_limit, settings.vehicle) != (before.speed_limit, before.vehicle):
            self._overspeed = OverspeedDetector(settings.speed_limit, self._policy)
        self._breaks.settings = settings.hours
        for tally in filter(None, (self._trips.tally, self._trips.resumable)):
            tally.note_settings(settings)

    def run(self, blocks: Iterable[Block]) -> Iterator[Results]:
        """Process a whole recording, and finish."""
        yield from map(self.process, blocks)
        yield self.finish()

    def process(self, block: Block) -> Results:
        results, fusion, impacts, policy = Results(), self._fusion, self._impacts, self._policy
        imu = fusion.accept(block)
        self._raw.add(imu, block.records)
        if len(imu):
            self._newest_s = max(self._newest_s, imu.item(-1, TIME))
        if block.fixes:
            self._newest_s = max(self._newest_s, block.fixes[-1].time_s)
        if block.car:
            self._newest_s = max(self._newest_s, block.car[-1].time_s)
        detect, remember, inertial = self._events.step, impacts.recent.append, fusion.inertial
        for motion in fusion.run(block.until_s):
            results.motion.append(motion)
            detect(motion, fusion)
            remember(motion)
            if inertial.jolted or impacts.is_watching:
                self._note_impacts(impacts.step(motion.time_s, fusion), motion.time_s)
            if policy.alerts:
                self._alerts += self._take_alerts(results, fusion.gps.utc_offset_s)
            if fusion.second:
                self._queue(fusion.second)
                if len(self._steps) >= LONGEST_BATCH:
                    self._judge(results)
        if self._unjudged or impacts.pieces:
            self._judge(results)
        if results.seconds:
            results.trips = self._trips.drain()
            results.impacts += self._traces.adopted_by(results.trips)
            results.alerts.sort()
            oldest_s = results.motion[-1].time_s - BEFORE_S - 1
            self._raw.forget_before(
                min(oldest_s, self._trips.needs_raw_from_s, impacts.needs_raw_from_s)
            )
        return results

    def finish(self) -> Results:
        """The input is over: judge what is left, and close an open trip."""
        if self._newest_s == -inf:
            return Results()
        end_s = self._newest_s + STEP_S
        if not self._fusion.coverage.imu_usable:  # a slow log's last fix ends a long leg
            end_s = floor(end_s) + 1
        results = self.process(Block(NO_IMU, (), end_s))
        self._events.finish(end_s)
        self._note_impacts(self._impacts.step(end_s, self._fusion, is_last=True), end_s)
        self._trace_impacts(results, inf)
        self._alerts += self._take_alerts(results, self._fusion.gps.utc_offset_s)
        self._trips.finish(list(map(self._completed, self._events.events)), self._alerts)
        results.trips += self._trips.drain()
        return results

    def _take_alerts(self, results: Results, utc_offset_s: float) -> list[Alert]:
        alerts = [
            self._estimates.alert(alert)
            for alert in self._policy.alerts
            if not is_silenced(alert.kind, alert.time_s + utc_offset_s, self._settings)
        ]
        self._policy.alerts = []
        results.alerts += alerts
        return alerts

    def _note_impacts(self, events: list[Event], now_s: float) -> None:
        for event in events:
            self._events.events.append(event)
            if event.time_s > self._beeped_impact_s:
                self._beeped_impact_s = event.time_s
                self._policy.offer("impact", now_s, beep_reason(event.speed_mps))

    def _queue(self, fused: FusedSecond) -> None:
        """Features cost less for many seconds at once, so seconds wait for the block's end."""
        self._steps += [_NO_MOTION] * (STEPS_PER_S - len(fused.steps)) + fused.steps
        self._estimates.add(fused.measured)
        self._unjudged.append(_Unjudged(fused, self._events.events, self._alerts))
        self._events.events, self._alerts = [], []

    def _judge(self, results: Results) -> None:
        rows = self._window.extend(self._steps) if self._steps else ()
        for unjudged, row in zip(self._unjudged, rows, strict=True):
            self._trace_impacts(results, unjudged.fused.measured.time_s)
            self._judge_second(unjudged, row, results)
        self._steps, self._unjudged = [], []
        self._trace_impacts(results, results.motion[-1].time_s)

    def _judge_second(self, unjudged: _Unjudged, row: Features, results: Results) -> None:
        fused, events, alerts = unjudged.fused, unjudged.events, unjudged.alerts
        measured = fused.measured
        # 1. Which road is this, and what is its limit?
        match = self._follow(fused)
        limit = self._limits.at(match, measured.lat_deg, measured.lon_deg)
        # 2. What do the models say of the driving and of the road?
        is_known = fused.inertial and fused.has_gyro and measured.speed_mps > 0.5
        features = row if is_known and row.item(SPEED) >= 0 else None
        # A train's speed is not the driver's, and like an estimate is held against nobody.
        # Nor is the car's own, until the GPS has shown how far off that is.
        is_unsure = self._trips.may_be_carried or fused.is_unscaled
        over_limit = 0.0 if is_unsure else speeding_share(measured, limit.kmh, limit.source)
        second = self._classify(unjudged, features, match, limit, over_limit)
        # 3. Is there speeding, a bend or a break to warn of?
        driven = second._replace(estimated=True) if is_unsure else second
        if speeding := self._overspeed.second(driven, limit):
            events.append(speeding)
            if speeding.severity == FAR_OVER and second.style == "normal":
                second = second._replace(
                    style="aggressive", style_source="rule", p_aggressive=nan, p_inattentive=nan
                )
        results.seconds.append(second)
        results.features.append(features)
        if match.bends and self._settings.bend_warning and not self._trips.may_be_carried:
            warn_of_bends(second, match.bends, self._policy)
        if self._trips.is_driving:
            self._breaks.add_moving(second)
        if self._policy.alerts:
            alerts += self._take_alerts(results, second.utc_s - second.time_s)
        # 4. Does it open a trip, belong to one or end one?
        self._addresses.second = second
        self._track(fused, Moment(second, list(map(self._completed, events)), alerts, fused.gaps))

    def _follow(self, fused: FusedSecond) -> Match:
        if self._known.road_map is not self._follower.map and not self._trips.tally:
            self._follower = Follower(self._known.road_map)
        now = fused.measured
        minute = self._limits.minute(now.utc_s) if self._follower.map else None
        return self._follower.second(now.time_s, fused.fix, now.speed_mps, now.yaw_rps, minute)

    def _classify(
        self,
        unjudged: _Unjudged,
        features: Features | None,
        match: Match,
        limit: Limit,
        over_limit: float,
    ) -> Second:
        fused, now = unjudged.fused, unjudged.fused.measured
        for event in unjudged.events:
            self._style.rule.note(event)
        baseline = self._trips.tally.baseline if self._trips.tally else None
        verdict = self._style.second(
            now.time_s, now.speed_mps, over_limit, features, baseline, fused.inertial
        )
        road = self._road.step(features, now.speed_mps, now.yaw_rps)
        if road == "motorway" and match.way_id:  # the map would have said so
            road = UNKNOWN
        return now._replace(
            style=verdict.style,
            style_source=verdict.source,
            p_aggressive=verdict.p_aggressive,
            p_inattentive=verdict.p_inattentive,
            steering_mps2=verdict.steering_mps2,
            pedals_mps2=verdict.pedals_mps2,
            road=road if match.road == UNKNOWN else match.road,
            road_name=match.name or None,
            locality=match.locality or None,
            limit_kmh=limit.kmh,
            limit_source=limit.source,
            beep_due=any(alert.kind in STYLES for alert in self._policy.alerts),
        )

    def _track(self, fused: FusedSecond, moment: Moment) -> None:
        if self._trips.is_idle:
            self._departure_calibration = fused.calibration
        movement = fused.movement
        if moment.events:
            # The last word on an impact while parked may come as the next trip begins.
            begins_s = self._trips.begins_s
            events = [e for e in moment.events if not (e.drove_on and e.time_s < begins_s)]
            moment = replace(moment, events=events)
        # A vehicle that is hit at a red light may never move again.
        if moment.events and self._trips.tally and any(e.kind == "impact" for e in moment.events):
            movement = replace(movement, moving=True, felt=True)
        self._trips.add(moment, movement)

    def _completed(self, event: Event) -> Event:
        return self._addresses.placed(self._estimates.event(event))

    def _trace_impacts(self, results: Results, until_s: float) -> None:
        if self._impacts.pieces:
            results.impacts += self._traces.until(until_s, self._trips)

    def _impact_trace(
        self, piece: TracePiece, trip_uuid: str | None, offset_s: float
    ) -> ImpactTrace:
        event = self._completed(piece.event)
        piece.imu[:, TIME] += offset_s
        return ImpactTrace(
            uuid=self._uuid(f"impact {event.time_s}"),
            trip_uuid=trip_uuid,
            event=event._replace(time_s=event.time_s + offset_s),
            utc_s=event.time_s + self._fusion.gps.utc_offset_s,
            imu=piece.imu,
            sure=piece.is_sure,
        )

    def _new_tally(self, start_s: float) -> Tally:
        self._trip_count += 1
        name, calibration = self._uuid(f"trip {self._trip_count}"), self._departure_calibration
        drivers, baselines = self._known.drivers, self._known.baselines
        tally = Tally(name, start_s, self._settings, self._models, calibration, drivers, baselines)
        tally.note_map(self._follower.map)
        return tally

    def _uuid(self, name: str) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_OID, f"edge {self._source_id} {name}"))
