"""The one pipeline of the daemon, replay and training: samples in, results out.

Ten times a second, fusion gives the vehicle's motion, and the rules look in it for harsh events
and impacts. Once a second, the models judge style and road, and the tracker adds that second to a
trip.

It does no I/O and reads no clock. It is causal, and its results do not depend on block size.
"""

import uuid
from collections.abc import Iterable, Iterator
from itertools import chain
from math import floor, inf, nan

from edge.behaviour.alerts import AlertPolicy
from edge.behaviour.baseline import NO_BASELINES
from edge.behaviour.bends import warn_of_bends
from edge.behaviour.breaks import BreakReminder
from edge.behaviour.driver import Roster
from edge.behaviour.events import EventDetector
from edge.behaviour.features import LONGEST_BATCH, SPEED, Features, FeatureWindow
from edge.behaviour.impact import beep_reason
from edge.behaviour.levels import levels_for
from edge.behaviour.limits import Limits
from edge.behaviour.models import Models
from edge.behaviour.overspeed import OverspeedDetector
from edge.behaviour.road import RoadJudge
from edge.behaviour.score import speeding_share
from edge.behaviour.silence import is_silenced
from edge.behaviour.style import StyleJudge
from edge.calibration import Calibration
from edge.config.driving import DrivingSettings
from edge.maps.addresses import EventAddresses
from edge.maps.file import RoadMap
from edge.maps.follower import Follower
from edge.maps.match import Match
from edge.motion.fusion import FusedSecond, Fusion
from edge.motion.steps import STEP_S, STEPS_PER_S, step_of
from edge.results import UNKNOWN, Alert, Event, ImpactTrace, Motion, Results, Stint, Trip
from edge.samples import NO_IMU, TIME, Block
from edge.trips.estimates import Estimates
from edge.trips.impacts import BEFORE_S, ImpactRecorder, Piece
from edge.trips.raw import RawBuffer
from edge.trips.tally import Tally
from edge.trips.tracker import Moment, TripTracker

_LOOK_AHEAD_MOVING_S = 900
_LOOK_AHEAD_SAMPLES = 500_000  # bounds the memory, when a recording begins with hours of parking
_NO_MOTION = Motion(nan, nan, nan, nan, nan, nan, nan)


class Pipeline:
    def __init__(
        self,
        settings: DrivingSettings,
        models: Models,
        calibration: Calibration | None,
        source_id: str,
        drivers: Roster | None = None,
        road_map: RoadMap | None = None,
    ) -> None:
        """`source_id` names the boot or the recording; trips' and impacts' UUIDs follow from it."""
        self.drivers = drivers  # may be replaced; it holds from the next trip on
        self.road_map = road_map  # likewise
        self.baselines = NO_BASELINES  # likewise
        self.feature_log: list[Features | None] | None = None  # training sets it to a list
        self._settings, self._models, self._source_id = settings, models, source_id
        self._fusion = Fusion(calibration)
        self._policy = AlertPolicy()
        self._events = EventDetector(settings, self._policy)
        self._follower = Follower(road_map)
        self._addresses = EventAddresses()
        self._estimates = Estimates()
        self._limits = Limits(settings.speed_limit, settings.vehicle)
        self._overspeed = OverspeedDetector(settings.speed_limit, self._policy)
        self._breaks = BreakReminder(settings.hours, self._policy)
        self._window = FeatureWindow()
        self._style = StyleJudge(models.style, levels_for(settings), self._policy)
        self._road = RoadJudge(models.road)
        self._raw = RawBuffer()
        self._impacts = ImpactRecorder(self._raw)
        self._trips = TripTracker(self._raw, self._new_tally)
        self._trip_count = 0
        self._departure_calibration = calibration
        self._steps: list[Motion] = []  # of the whole seconds in `_unjudged`
        self._unjudged: list[tuple[FusedSecond, list[Event], list[Alert]]] = []
        self._alerts: list[Alert] = []  # sounded in the second under way
        self._beeped_impact_s = nan
        self._without_trip: dict[float, Piece] = {}  # by time: each impact's newest piece
        self._newest_s = -inf

    @property
    def calibration(self) -> Calibration | None:
        return self._fusion.inertial.calibration

    @property
    def mount_ready(self) -> bool:
        return self._fusion.inertial.mount_ready

    @property
    def is_moving(self) -> bool | None:
        """None while no sensor can tell."""
        return self._fusion.moving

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

    def offer_resume(self, tally: Tally) -> None:
        """The trip before the reboot: the next one continues it, if the stop was short."""
        if not self._trip_count:
            tally.note_map(self.road_map)
            self._trips.resumable = tally

    def change_settings(self, settings: DrivingSettings) -> None:
        """They hold from the next block on. An event ends here if its own rule has changed."""
        before, self._settings = self._settings, settings
        if (settings.vehicle, settings.sensitivity) != (before.vehicle, before.sensitivity):
            self._events.finish(self._newest_s)
            ended, self._events = self._events.events, EventDetector(settings, self._policy)
            self._events.events = ended
            self._style.rule.levels = levels_for(settings)
        if (settings.speed_limit, settings.vehicle) != (before.speed_limit, before.vehicle):
            self._limits = Limits(settings.speed_limit, settings.vehicle)
            self._overspeed = OverspeedDetector(settings.speed_limit, self._policy)
        self._breaks.settings = settings.hours
        for tally in filter(None, (self._trips.tally, self._trips.resumable)):
            tally.note_settings(settings)

    def offer_earlier_driving(self, stint: Stint | None) -> None:
        """The driving before this boot, which the break reminder counts on from."""
        self._breaks.earlier = stint

    def run(self, blocks: Iterable[Block]) -> Iterator[Results]:
        """Process a whole recording, and finish."""
        yield from map(self.process, blocks)
        yield self.finish()

    def process(self, block: Block) -> Results:
        results, fusion, impacts, policy = Results(), self._fusion, self._impacts, self._policy
        imu = fusion.accept(block)
        self._raw.add(imu, block.fixes)
        if len(imu):
            self._newest_s = max(self._newest_s, imu.item(-1, TIME))
        if block.fixes:
            self._newest_s = max(self._newest_s, block.fixes[-1].time_s)
        detect, remember, inertial = self._events.step, impacts.recent.append, fusion.inertial
        for motion in fusion.run(block.until_s):
            results.motion.append(motion)
            detect(motion, fusion)
            remember(motion)
            if inertial.jolted or impacts.is_watching:
                self._note_impact(impacts.step(motion.time_s, fusion), motion.time_s)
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
            if self._without_trip:
                self._adopt_impacts(results)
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
        self._note_impact(self._impacts.finish(end_s, self._fusion), end_s)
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

    def _note_impact(self, event: Event | None, now_s: float) -> None:
        if event:
            self._events.events.append(event)
            if event.time_s != self._beeped_impact_s:
                self._beeped_impact_s = event.time_s
                self._policy.offer("impact", now_s, beep_reason(event.speed_mps))

    def _queue(self, fused: FusedSecond) -> None:
        """Features cost less for many seconds at once, so seconds wait for the block's end."""
        self._steps += [_NO_MOTION] * (STEPS_PER_S - len(fused.steps)) + fused.steps
        self._estimates.add(fused.measured)
        self._unjudged.append((fused, self._events.events, self._alerts))
        self._events.events, self._alerts = [], []

    def _judge(self, results: Results) -> None:
        rows = self._window.extend(self._steps) if self._steps else ()
        for (fused, events, alerts), row in zip(self._unjudged, rows, strict=True):
            time_s, speed_mps = fused.measured.time_s, fused.measured.speed_mps
            self._trace_impacts(results, time_s)
            for event in events:
                self._style.rule.note(event)
            is_known = fused.inertial and fused.has_gyro and speed_mps > 0.5 and row[SPEED] >= 0
            features = row if is_known else None
            if self.feature_log is not None:
                self.feature_log.append(features)
            match = self._follow(fused)
            limit = self._limits.at(match, fused.measured.lat_deg, fused.measured.lon_deg)
            over_limit = speeding_share(fused.measured, limit.kmh, limit.source)
            baseline = self._trips.tally.baseline if self._trips.tally else None
            verdict = self._style.second(
                time_s, speed_mps, over_limit, features, baseline, fused.inertial
            )
            road = self._road.step(features, speed_mps)
            second = fused.measured._replace(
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
            )
            results.seconds.append(second)
            if speeding := self._overspeed.second(second, limit):
                events.append(speeding)
            if match.bends and self._settings.bend_warning:
                warn_of_bends(second, match.bends, self._policy)
            self._addresses.second = second
            events[:] = map(self._completed, events)
            if self._trips.is_driving:
                self._breaks.add_moving(second)
            if self._policy.alerts:
                alerts += self._take_alerts(results, second.utc_s - second.time_s)
            if self._trips.is_idle:
                self._departure_calibration = fused.calibration
            # A vehicle that is hit at a red light may never move again.
            hit = bool(events and self._trips.tally) and any(e.kind == "impact" for e in events)
            movement = fused.movement._replace(moving=True, felt=True) if hit else fused.movement
            self._trips.add(Moment(second, events, alerts, fused.gaps), movement)
        self._steps, self._unjudged = [], []
        self._trace_impacts(results, results.motion[-1].time_s)

    def _completed(self, event: Event) -> Event:
        return self._addresses.placed(self._estimates.event(event))

    def _follow(self, fused: FusedSecond) -> Match:
        if self.road_map is not self._follower.map and not self._trips.tally:
            self._follower = Follower(self.road_map)
        now = fused.measured
        return self._follower.second(now.time_s, fused.fix, now.speed_mps, now.yaw_rps)

    def _trace_impacts(self, results: Results, until_s: float) -> None:
        pieces, tally = self._impacts.pieces, self._trips.tally
        while pieces and pieces[0].cut_s <= until_s:
            piece = pieces.pop(0)
            trip_uuid, offset_s = tally.uuid if tally else None, self._trips.clock_offset_s
            results.impacts.append(self._impact_trace(piece, trip_uuid, offset_s))
            if tally:
                self._without_trip.pop(piece.event.time_s, None)
            else:
                self._without_trip[piece.event.time_s] = piece._replace(imu=NO_IMU.copy())

    def _adopt_impacts(self, results: Results) -> None:
        """A trip is backdated when it opens, and so takes in an impact from its first 100 m."""
        for update in results.trips:
            times_s = {event.time_s for event in update.events if event.kind == "impact"}
            offset_s = update.clock_offset_s
            for time_s in [t for t in self._without_trip if t + offset_s in times_s]:
                piece = self._without_trip.pop(time_s)
                results.impacts.append(self._impact_trace(piece, update.trip.uuid, offset_s))

    def _impact_trace(self, piece: Piece, trip_uuid: str | None, offset_s: float) -> ImpactTrace:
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
        tally = Tally(
            name, start_s, self._settings, self._models, calibration, self.drivers, self.baselines
        )
        tally.note_map(self._follower.map)
        return tally

    def _uuid(self, name: str) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_OID, f"edge {self._source_id} {name}"))


def look_ahead(blocks: Iterable[Block]) -> tuple[Calibration | None, Iterator[Block]]:
    """Learn the mount from a recording's beginning, so that all of it can then be judged.

    Gives the calibration, if the first 15 minutes of driving show it, and all the blocks again.
    """
    rest, seen, fusion = iter(blocks), [], Fusion(None)
    mount = fusion.inertial.mount
    now_s, moving_s, samples = 0.0, 0, 0
    for block in rest:
        seen.append(block)
        fusion.accept(block)
        for motion in fusion.run(block.until_s):
            now_s = motion.time_s
            if fusion.second:
                moving_s += bool(fusion.moving)
                samples += max(round(1 / (fusion.coverage.imu_period_s or 1)), 10)
                enough = moving_s > _LOOK_AHEAD_MOVING_S or samples > _LOOK_AHEAD_SAMPLES
                if enough or mount.settled:
                    return mount.good_enough(step_of(now_s) - 1), chain(seen, rest)
    return mount.good_enough(step_of(now_s) - 1), iter(seen)
