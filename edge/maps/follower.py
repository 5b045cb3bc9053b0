"""Following a drive on the map: each second, what is known of the road."""

from math import cos, inf, isnan, nan, sin

from msgspec.structs import replace

from edge.core.geo import bearing_deg, distance_m
from edge.core.results import UNKNOWN
from edge.core.samples import Fix
from edge.core.units import KMH_PER_MPS, RAD_PER_DEG
from edge.maps.ahead import RoadAhead
from edge.maps.area import M_PER_UNIT, Area, Piece, east_m_per_unit, point_of
from edge.maps.defaults import default_kmh
from edge.maps.file import RoadMap
from edge.maps.match import NO_MATCH, Bend, Match
from edge.maps.matcher import Hypothesis, Matcher, Pose
from edge.maps.tags import HIGHWAYS, STREETS, Way

_MOVING_MPS = 1.0
_COURSE_FROM_MPS = 2.0  # slower than this, the course is mostly noise
_COURSE_FROM_M = 4.0  # between two fixes, to stand in for a course
_TRUSTED_LINE_M = 10.0
_FRESH_S = 3.0  # an older fix no longer tells where a moving vehicle is
_FORGET_AFTER_S = 15.0
_AHEAD_S = 1.0  # the furthest that a fix is carried forward
_BENDS_FROM_MPS = 60 / KMH_PER_MPS  # street corners are taken by sight
_LIKELY = 0.5
_STILL_POSSIBLE = 0.25
_SURE = 0.95
_STRAY_M = 22.0  # a fix this far from the best road shows that the GPS or the map is off
_STRAY_DOUBT_S = 15.0  # no match is sure for this long after a stray fix
_TOWN_REACHES_M = 300.0  # past the last side street
_ROAD_OF_ZONE = {"motorway": "motorway", "rural": "secondary", "urban": "urban", "": UNKNOWN}


class Follower:
    def __init__(self, road_map: RoadMap | None) -> None:
        self.map = road_map
        self._ahead = RoadAhead(road_map) if road_map else None
        self._matcher = Matcher()
        self._match = NO_MATCH
        self._matched_s = -inf  # the time of the last fix that was looked at
        self._earlier: Fix | None = None
        self._since_town_m = inf
        self._strayed_s = -inf
        self._fresh_s = _FRESH_S  # longer for a logger that writes few fixes
        self._elapsed_s = 0.0  # between the last two fixes
        self._minute: int | None = None

    def second(
        self,
        time_s: float,
        fix: Fix | None,
        speed_mps: float,
        yaw_rps: float,
        minute: int | None = None,
    ) -> Match:
        """`fix` is the newest one, and the speed and yaw rate are this second's.

        `minute` is of the week, in the vehicle's time, if that is known.
        """
        self._minute = minute
        if self.map is None or fix is None or isnan(fix.lat_deg + fix.lon_deg):
            return NO_MATCH
        is_standing = speed_mps < _MOVING_MPS
        if fix.time_s == self._matched_s:
            if time_s - fix.time_s > self._fresh_s and not is_standing:
                self._match = NO_MATCH
            return replace(self._match, bends=())
        elapsed_s, self._matched_s = fix.time_s - self._matched_s, fix.time_s
        usual_s, self._elapsed_s = min(elapsed_s, self._elapsed_s, _FORGET_AFTER_S), elapsed_s
        self._fresh_s = max(_FRESH_S, usual_s + 1)
        if elapsed_s > _FORGET_AFTER_S:
            self._matcher.forget()
            self._earlier, self._since_town_m = None, inf
        elif is_standing and self._match is not NO_MATCH:  # the fixes only drift
            return self._match
        speed_mps = 0.0 if isnan(speed_mps) else abs(speed_mps)
        elapsed_s = min(elapsed_s, _FORGET_AFTER_S)
        pose = self._pose(time_s, fix, speed_mps, yaw_rps)
        area = self.map.area_at(pose.point)
        self._matcher.update(area, pose, elapsed_s)
        self._since_town_m += speed_mps * elapsed_s
        self._match = self._conclude(area, speed_mps)
        return self._match

    def _pose(self, time_s: float, fix: Fix, speed_mps: float, yaw_rps: float) -> Pose:
        """The fix, carried forward to now."""
        yaw_rps = 0.0 if isnan(yaw_rps) else yaw_rps
        course_rad, trust = self._course(fix, speed_mps, yaw_rps)
        x, y = point_of(fix.lat_deg, fix.lon_deg)
        if not trust:
            return Pose((x, y), speed_mps)
        age_s = min(time_s - fix.time_s, _AHEAD_S)
        turn_rad, ahead_m = -yaw_rps * age_s, speed_mps * age_s
        x += round(ahead_m * sin(course_rad + turn_rad / 2) / east_m_per_unit(y))
        y += round(ahead_m * cos(course_rad + turn_rad / 2) / M_PER_UNIT)
        return Pose((x, y), speed_mps, course_rad + turn_rad, trust)

    def _course(self, fix: Fix, speed_mps: float, yaw_rps: float) -> tuple[float, float]:
        """The course and its trust. Without the receiver's, the line from an earlier fix does."""
        earlier = self._earlier = self._earlier or fix
        if speed_mps > _COURSE_FROM_MPS and not isnan(fix.course_deg):
            self._earlier = fix
            return fix.course_deg * RAD_PER_DEG, 1.0
        ends = earlier.lat_deg, earlier.lon_deg, fix.lat_deg, fix.lon_deg
        if distance_m(*ends) < _COURSE_FROM_M:
            return 0.0, 0.0
        self._earlier, span_s = fix, min(fix.time_s - earlier.time_s, _FRESH_S)
        # The line gives the course of halfway between them.
        course_rad = bearing_deg(*ends) * RAD_PER_DEG - yaw_rps * span_s / 2
        return course_rad, min(speed_mps * span_s / _TRUSTED_LINE_M, 1.0)

    def _conclude(self, area: Area, speed_mps: float) -> Match:
        chance = self._matcher.chance
        if self._matcher.on_road_chance < _LIKELY:  # it is probably on no road of the map
            return Match(locality=area.locality)
        best = self._matcher.hypotheses[0]
        if best.away_m > _STRAY_M:
            self._strayed_s = self._matched_s
        is_gps_good = self._matched_s - self._strayed_s > _STRAY_DOUBT_S
        way, limit_kmh = best.piece.way, best.piece.limit_kmh(best.direction, self._minute)
        name = self._match.name
        # The name changes only once the old one is unlikely, so that it does not flicker.
        if name != way.name and chance(lambda h: h.piece.way.name == name) < _STILL_POSSIBLE:
            name = way.name
        zone = self._follow_zone(area, best.piece)
        is_zone_likely = chance(lambda h: h.piece.way.zone == way.zone) > _LIKELY
        road = _ROAD_OF_ZONE.get(zone, UNKNOWN) if is_zone_likely else UNKNOWN
        agreement = chance(lambda h: _same(h.piece.limit_kmh(h.direction, self._minute), limit_kmh))
        if agreement < _LIKELY:
            return Match(name, road, locality=area.locality)
        is_sure = is_gps_good and agreement > _SURE and not self._has_faster_rival(way, limit_kmh)
        return Match(
            name=name,
            road=road,
            tagged_kmh=limit_kmh,
            assumed_kmh=_assumed_kmh(way, zone, area.country) if isnan(limit_kmh) else nan,
            is_sure=is_sure,
            locality=area.locality,
            way_id=best.piece.way_id,
            bends=self._bends(best) if is_gps_good and speed_mps > _BENDS_FROM_MPS else (),
            truck_kmh=self._sure_truck_kmh(best.piece),
            untagged_kind=self._untagged_kind(way, zone) if isnan(limit_kmh) else "",
        )

    def _sure_truck_kmh(self, piece: Piece) -> float:
        kmh, chance = piece.truck_kmh(self._minute), self._matcher.chance
        is_sure = kmh > 0 and chance(lambda h: h.piece.truck_kmh(self._minute) == kmh) > _SURE
        return kmh if is_sure else nan

    def _untagged_kind(self, way: Way, zone: str) -> str:
        kind = _class_of(way)
        if self._matcher.chance(lambda h: _class_of(h.piece.way) == kind) < _SURE:
            return ""
        if kind == "other":
            return zone if zone in ("urban", "motorway") else "secondary"
        return kind

    def _follow_zone(self, area: Area, piece: Piece) -> str:
        """The zone as tagged. Failing that, a road with side streets is in town."""
        zone = piece.way.zone
        if self._match.road == "motorway" and piece.way.highway.endswith("_link"):
            zone = "motorway"  # its slip roads belong to it, whatever they lead to
        if zone == "urban" or (not zone and area.is_built_up(piece)):
            self._since_town_m = 0.0
        elif zone:
            self._since_town_m = inf
        return zone or ("urban" if self._since_town_m < _TOWN_REACHES_M else "")

    def _has_faster_rival(self, way: Way, limit_kmh: float) -> bool:
        for piece, direction in self._matcher.alongside():
            other_kmh = piece.limit_kmh(direction, self._minute)
            if isnan(other_kmh) or isnan(limit_kmh):  # then go by the kind of road
                if _rank(piece.way) < _rank(way):
                    return True
            elif other_kmh > limit_kmh:
                return True
        return False

    def _bends(self, best: Hypothesis) -> tuple[Bend, ...]:
        def road(hypothesis: Hypothesis) -> tuple[str, str]:
            return hypothesis.piece.way.name, hypothesis.piece.way.highway

        is_sure = self._matcher.chance(lambda other: road(other) == road(best)) > _SURE
        return self._ahead.bends(best) if self._ahead and is_sure else ()


def _assumed_kmh(way: Way, zone: str, country: str) -> float:
    if way.has_sign or way.highway == "service":
        return nan
    return default_kmh(country, way.highway if way.highway == "living_street" else zone)


def _class_of(way: Way) -> str:
    """What the way itself says of its kind. It is empty for one that no general limit fits."""
    if way.has_sign or way.highway == "service":
        return ""
    if way.zone == "motorway" or (way.highway.startswith("trunk") and way.oneway):
        return "motorway"
    return "street" if way.highway in STREETS else "other"


def _rank(way: Way) -> int:
    return HIGHWAYS.index(way.highway) if way.highway in HIGHWAYS else len(HIGHWAYS)


def _same(a_kmh: float, b_kmh: float) -> bool:
    return a_kmh == b_kmh or (isnan(a_kmh) and isnan(b_kmh))
