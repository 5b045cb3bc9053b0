"""Speeding: which limit holds, and whether it is broken. It is judged once a second.

The limit is the map's, the owner's, or unknown. The owner's limits only ever tighten the map's,
while a correction replaces it, and one for untagged roads stands in for it. A limit for one kind of
road needs the map to say what the road is. The road model will not do: it goes by speed, so it
would take a town driven fast enough for the open road.

A spell begins after five seconds beyond the limit and its margin. It is one event however long it
lasts: a brief dip, or a few seconds in which the limit or the speed is in doubt, do not end it. The
box beeps when it begins, and then at intervals that double. Where the limit falls, the driver is
given the time that coasting down to it takes. A dead-reckoned speed counts as unknown.

A spell's time, place and street are those of its start, and so are its first words. What was worse
or faster further on is told after them. A beep tells of its own second.
"""

from dataclasses import dataclass
from math import inf, isnan, nan

from msgspec import Struct

from edge.config.driving import UNSET_ZONE, DrivingSettings, SpeedLimits
from edge.core.geo import distance_m
from edge.core.local_time import local, own_zone_name, zone_named
from edge.core.reasons import THEN, Reason, ReasonPart, because, in_imperial, speed
from edge.core.results import FAR_OVER, ROADS, UNKNOWN, Event, Second
from edge.core.units import KMH_PER_MPS, whole_mph
from edge.judging.alerts import AlertPolicy
from edge.judging.score import far_over_kmh
from edge.maps.addresses import address
from edge.maps.conditional import minute_of_week
from edge.maps.match import UNTAGGED_KINDS, Match

_OWNERS_MARGIN_KMH = 3.0
_SIGN_MARGIN_KMH = 5.0
_SIGN_MARGIN_SHARE = 0.05  # if that is more
_LASTS_S = 5.0
_FAR_OVER_S = 3  # in all, so that one bad fix is not enough
_ENDS_AFTER_S = 10.0  # without being over the limit
_FIRST_REMINDER_S = 120.0
_REACTION_S = 2.0
_COASTING_KMH_PER_S = 2.5
_SIGN_REMEMBERED_S = 10.0  # through a doubt, so that the same limit does not count as a new sign


class Limit(Struct, frozen=True):
    kmh: float  # NaN if unknown, and infinite if there is none
    source: str  # "tagged", "owner", "assumed" or "none"
    # Only what is beyond doubt may beep. This is infinite if nothing is.
    sure_kmh: float
    is_sure_sign: bool = False  # `sure_kmh` is the road's own, not the owner's choice
    is_untagged: bool = False  # the owner said what such a road's own limit is


class Limits:
    def __init__(self, driving: DrivingSettings) -> None:
        settings = driving.speed_limit
        self._is_truck = driving.vehicle == "truck"
        zone_name = driving.time_zone or own_zone_name()
        is_unset = zone_name == UNSET_ZONE or (zone_name == "UTC" and not driving.time_zone)
        self._zone = None if is_unset else zone_named(zone_name)
        self._untagged_kmh = {kind: settings.kmh(f"untagged_{kind}") for kind in UNTAGGED_KINDS}
        self._untagged_kmh["street"] = self._untagged_kmh["street"] or self._untagged_kmh["urban"]
        self._corrections = settings.corrections
        self._chosen_kmh = {road: settings.kmh(road) for road in ROADS}
        any_road_kmh = settings.kmh("any_road") or inf
        self._owners_kmh = {road: kmh or any_road_kmh for road, kmh in self._chosen_kmh.items()}
        # On a road of unknown kind the owner's limit is known only if every kind has the same.
        # Still, a speed above the highest is too fast for any.
        self._highest_kmh = max(self._owners_kmh.values())
        is_uniform = min(self._owners_kmh.values()) == self._highest_kmh
        self._owners_kmh[UNKNOWN] = self._highest_kmh if is_uniform else inf

    def minute(self, utc_s: float) -> int | None:
        """Of the week, for limits that depend on it. None if the time or the zone is not known."""
        now = local(utc_s, self._zone) if self._zone else None
        return minute_of_week(now) if now else None

    def at(self, match: Match, lat_deg: float, lon_deg: float) -> Limit:
        sign_kmh, source = match.tagged_kmh, "tagged"
        if untagged_kmh := self._untagged_kmh.get(match.untagged_kind):
            sign_kmh, source = untagged_kmh, "owner"
        if self._is_truck and not (isnan(match.truck_kmh) or sign_kmh < match.truck_kmh):
            sign_kmh, source = match.truck_kmh, "tagged"
        if self._corrections and (corrected_kmh := self._corrected_kmh(match, lat_deg, lon_deg)):
            sign_kmh, source = corrected_kmh, "owner"
        owners_kmh = self._owners_kmh[match.road]
        sure_kmh = min(owners_kmh if match.is_sure else inf, self._highest_kmh)
        if sign_kmh <= owners_kmh:
            if match.is_sure and sign_kmh <= sure_kmh:
                return Limit(sign_kmh, source, sign_kmh, True, is_untagged=sign_kmh == untagged_kmh)
            return Limit(sign_kmh, source, sure_kmh)
        is_assumed = isnan(sign_kmh) and not self._chosen_kmh.get(match.road)
        if is_assumed and match.assumed_kmh <= owners_kmh:
            return Limit(match.assumed_kmh, "assumed", sure_kmh)
        if owners_kmh < inf:
            return Limit(owners_kmh, "owner", sure_kmh)
        return Limit(nan, "none", sure_kmh)

    def _corrected_kmh(self, match: Match, lat_deg: float, lon_deg: float) -> float | None:
        """By the last correction that fits."""
        if match.way_id is None:
            return None
        for fix in reversed(self._corrections):
            is_named = fix.name is not None and fix.name.casefold() == match.name.casefold()
            if (is_named or fix.way == match.way_id) and (
                fix.lat is None
                or fix.lon is None
                or distance_m(fix.lat, fix.lon, lat_deg, lon_deg) <= fix.within_m
            ):
                return fix.limit_kmh
        return None


class _Excess(Struct, frozen=True):
    """A speed, and the limit that it broke."""

    speed_mps: float
    limit: Limit

    @property
    def over_kmh(self) -> float:
        return self.speed_mps * KMH_PER_MPS - self.limit.sure_kmh


@dataclass
class _Spell:
    first: Second
    opening: _Excess  # the fastest on the first street, under the first limit
    worst: _Excess  # the furthest over its limit
    last_s: float  # over the limit
    has_moved_on: bool = False  # to another street or limit
    top_mps: float = 0.0
    newest_top_mps: float = 0.0  # also of a lull since `last_s`, which counts if the spell goes on
    far_over_s: int = 0
    next_beep_s: float = -inf
    reminder_s: float = _FIRST_REMINDER_S

    @property
    def duration_s(self) -> float:
        return self.last_s - self.first.time_s + 1

    @property
    def is_event(self) -> bool:
        return self.duration_s >= _LASTS_S

    def add(self, second: Second, now: _Excess) -> None:
        self.last_s, self.top_mps = second.time_s, max(self.newest_top_mps, now.speed_mps)
        self.newest_top_mps = self.top_mps
        is_same_limit = now.limit.sure_kmh == self.opening.limit.sure_kmh
        if second.road_name != self.first.road_name or not is_same_limit:
            self.has_moved_on = True
        if not self.has_moved_on and now.speed_mps > self.opening.speed_mps:
            self.opening = now
        if now.over_kmh > self.worst.over_kmh:
            self.worst = now

    def reason(self) -> Reason:
        told = [self.opening]
        if _is_more(self.worst.over_kmh, self.opening.over_kmh):
            told.append(self.worst)
        top_told_mps = max(excess.speed_mps for excess in told)
        is_faster = _is_more(self.top_mps * KMH_PER_MPS, top_told_mps * KMH_PER_MPS)
        return _reason(told, self.top_mps if is_faster else None, self.ending)

    @property
    def ending(self) -> str:
        lasting = f" for {self.duration_s:.0f} s"
        return f",{lasting} in all" if self.has_moved_on else lasting


class OverspeedDetector:
    def __init__(self, settings: SpeedLimits, policy: AlertPolicy) -> None:
        self._margin_kmh = settings.kmh("margin")
        self._policy = policy
        self._spell: _Spell | None = None
        self._limit_kmh, self._limit_s = inf, -inf  # the last sure limit, and when it was
        self._fell_s, self._fell_from_kmh = -inf, 0.0

    def second(self, second: Second, limit: Limit) -> Event | None:
        now_s, spell = second.time_s, self._spell
        if limit.sure_kmh == inf and spell is None:
            return None
        speed_kmh = nan if second.estimated else second.speed_mps * KMH_PER_MPS
        if spell and now_s - spell.last_s > (_ENDS_AFTER_S if spell.is_event else 1):
            spell = self._spell = None
        over_kmh = speed_kmh - self._allowed_kmh(now_s, speed_kmh, limit)
        is_well_over = over_kmh > self._margin_for(limit)
        goes_on = over_kmh > 0 and spell is not None and spell.is_event
        if not (is_well_over or goes_on):
            if spell and not isnan(speed_kmh):
                spell.newest_top_mps = max(spell.newest_top_mps, second.speed_mps)
            return None
        now = _Excess(second.speed_mps, limit)
        if spell is None:
            spell = self._spell = _Spell(second, now, now, now_s)
        spell.add(second, now)
        if is_well_over and now.over_kmh >= far_over_kmh(limit.sure_kmh):
            spell.far_over_s += 1
        if not spell.is_event:
            return None
        if is_well_over and now_s >= spell.next_beep_s and self._policy.is_due("overspeed", now_s):
            beep_reason = _reason([now], None, spell.ending)
            self._policy.offer("overspeed", now_s, beep_reason, second.road_name)
            spell.next_beep_s, spell.reminder_s = now_s + spell.reminder_s, 2 * spell.reminder_s
        reason = spell.reason()
        return Event(
            time_s=spell.first.time_s - 1,
            kind="overspeed",
            peak_g=nan,
            duration_s=spell.duration_s,
            speed_mps=spell.top_mps,
            lat_deg=spell.first.lat_deg,
            lon_deg=spell.first.lon_deg,
            reason=reason.text,
            reason_parts=reason.parts,
            severity=FAR_OVER if spell.far_over_s >= _FAR_OVER_S else None,
            address=address(spell.first),
            road_name=spell.first.road_name,
        )

    def _allowed_kmh(self, now_s: float, speed_kmh: float, limit: Limit) -> float:
        """The limit, or more while there has not been time to slow to it."""
        if limit.sure_kmh == inf or isnan(speed_kmh):
            return inf
        before_kmh = self._limit_kmh if now_s - self._limit_s < _SIGN_REMEMBERED_S else inf
        if limit.sure_kmh < before_kmh and (before_kmh < inf or limit.is_sure_sign):
            # With signs in quick succession, the slowing that is under way goes on.
            from_kmh = min(speed_kmh, max(before_kmh, self._slowed_kmh(now_s)))
            self._fell_s, self._fell_from_kmh = now_s, from_kmh
        self._limit_kmh, self._limit_s = limit.sure_kmh, now_s
        return max(limit.sure_kmh, self._slowed_kmh(now_s))

    def _slowed_kmh(self, now_s: float) -> float:
        coasting_s = max(now_s - self._fell_s - _REACTION_S, 0)
        return self._fell_from_kmh - _COASTING_KMH_PER_S * coasting_s

    def _margin_for(self, limit: Limit) -> float:
        if self._margin_kmh is not None:
            return self._margin_kmh
        if limit.is_sure_sign:
            return max(_SIGN_MARGIN_KMH, _SIGN_MARGIN_SHARE * limit.sure_kmh)
        return _OWNERS_MARGIN_KMH


def _is_more(kmh: float, than_kmh: float) -> bool:
    """As written, in whole numbers."""
    return round(kmh) > round(than_kmh)


def _reason(told: list[_Excess], top_mps: float | None, ending: str) -> Reason:
    """Such as "62 in a 50, then 68 in a 30, and up to 81 km/h, for 140 s in all"."""
    clauses = [_clause(excess) for excess in told]
    if top_mps is not None:
        top = ("up to ", speed(top_mps))
        clauses.append((top, because(*top).text))
    parts: list[ReasonPart] = []
    text = ""
    for joint, (words, short) in zip(("", THEN, ", and "), clauses, strict=False):
        parts += [joint, *words] if joint else words
        text += joint + short
    reason = because(*parts, ending)
    # A limit of 30 mph would read as 48, which matches no sign that the driver saw.
    is_mph = whole_mph(told[0].limit.sure_kmh)
    return reason._replace(text=in_imperial(*reason) if is_mph else text + ending)


def _clause(excess: _Excess) -> tuple[tuple[ReasonPart, ...], str]:
    """Its parts, and its metric text."""
    limit = excess.limit
    driven, allowed = speed(excess.speed_mps), speed(limit.sure_kmh / KMH_PER_MPS)
    if limit.is_sure_sign and not limit.is_untagged:
        text = f"{excess.speed_mps * KMH_PER_MPS:.0f} in a {limit.sure_kmh:.0f}"
        return (driven, " in a ", allowed, " zone"), text
    against = " against an assumed limit of " if limit.is_untagged else " against a limit of "
    parts = ("up to ", driven, against, allowed)
    return parts, because(*parts).text
