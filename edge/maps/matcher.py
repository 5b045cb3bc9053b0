"""Which road the vehicle is on, from the fixes so far.

The nearest road is often the wrong one: a cross street, a bridge, a service road. So the matcher
keeps a few hypotheses, each a piece of road and a direction, and weighs them once a second as a
hidden Markov model does. A hypothesis pays for pointing another way than the vehicle, for lying
away from the fix, and for a move that the road network does not allow. Costs are negative log
probabilities. One hypothesis is always that the vehicle is on no road of the map.

GPS error wanders slowly, so ten fixes that lie 10 m to the left are one piece of evidence and not
ten. Each hypothesis therefore carries a small Kalman filter for the error that it implies, and pays
only for what that filter did not expect.
"""

from collections.abc import Callable, Iterator
from math import cos, exp, inf, log, sin, sqrt
from operator import attrgetter, itemgetter

from msgspec import Struct

from edge.maps.area import REACH_M, Area, Piece, Point

_DRIFT_M2 = 8.0**2  # the variance of the wandering GPS error
_DRIFT_LASTS_S = 30.0
_REACH_M2 = REACH_M**2
_SCATTER_M2 = 4.0**2  # the variance from fix to fix: lanes, cut corners, noise
_OVERSHOOT_M2 = 4.0**2  # past the end of a piece
_HEADING_COST = 6.0  # at right angles
_WORST_HEADING = 1.3  # 1 - cos: no road that points further away than 107° is considered
_DETOUR_M = 10.0  # a gap this large between the road's distance and the vehicle's costs 1
_BACKWARDS_M = 10.0  # noise in the fixes can explain a move backwards of this much
_TURN_OFF_COST = 1.5  # most junctions are driven straight through
_JUMP_COST = 9.0  # to a road that is not joined to the last one
# A fix shows that the sky is in view, so a road above a tunnel wins. This is paid once, on the way
# in, so that a receiver that reckons on underground does not end up on the street above.
_TUNNEL_COST = 5.0
_WRONG_WAY_COST = 3.0  # per second; maps are sometimes wrong about one-way streets
_SERVICE_COST = 0.5  # per second, on driveways and in car parks
_FASTEST_MPS = {"service": 11.0, "living_street": 11.0, "residential": 20.0}
_TOO_FAST_MPS = 4.0  # exceeding a road's _FASTEST_MPS by this much costs 1 per second
_OFF_ROAD_COST = 4.5  # per second
_LEAVE_ROAD_COST = 5.0
_REJOIN_COST = 2.5
_ALONGSIDE_M = 12.0  # a road alongside is at most this much further from the fix than the best
_ALONGSIDE_COST = 0.4  # about 20° of heading
_KEPT_COST = 12.0  # a hypothesis that costs this much more than the best is dropped
_KEPT = 6  # the most hypotheses that are kept


class Pose(Struct, frozen=True):
    """Where the GPS puts the vehicle, and how it moves."""

    point: Point
    speed_mps: float
    course_rad: float = 0.0  # clockwise from north
    course_trust: float = 0.0  # from 0, if it is not known, to 1


class Drift(Struct, frozen=True):
    """The estimated GPS error, with its covariance."""

    east_m: float = 0.0
    north_m: float = 0.0
    east_m2: float = _DRIFT_M2
    north_m2: float = _DRIFT_M2
    cross_m2: float = 0.0


_UNKNOWN_DRIFT = Drift()


class Hypothesis(Struct, frozen=True):
    cost: float
    piece: Piece
    direction: int  # 1 along the piece's points, -1 against them
    along_m: float
    away_m: float  # of the fix, to the side
    drift: Drift


class _Candidate(Struct, frozen=True):
    """Where on a piece the vehicle would be."""

    rank: float  # among the piece's segments
    cost: float  # of all but the distance to the side
    piece: Piece
    direction: int
    along_m: float
    left_m: float  # of the fix from the road
    left_east: float  # the road's left, as a unit vector
    left_north: float


class Matcher:
    def __init__(self) -> None:
        self.hypotheses: list[Hypothesis] = []  # the best first
        self._off_road_cost, self._total_weight = 0.0, 1.0
        self._candidates: list[_Candidate] = []

    def forget(self) -> None:
        self.hypotheses, self._off_road_cost, self._total_weight = [], 0.0, 1.0

    def chance(self, holds: Callable[[Hypothesis], bool]) -> float:
        """The chance that the vehicle is on a road of which this is true."""
        weight = 0.0
        for hypothesis in self.hypotheses:
            if holds(hypothesis):
                weight += exp(-hypothesis.cost)
        return weight / self._total_weight

    @property
    def on_road_chance(self) -> float:
        return 1 - exp(-self._off_road_cost) / self._total_weight

    def alongside(self) -> Iterator[tuple[Piece, int]]:
        """The roads, with their directions, that fit the last fix nearly as well as the best one.

        After a wrong guess at a fork, the history favours the wrong road for as long as both run
        side by side. This looks at the present alone. A tunnel below is not alongside.
        """
        best = self.hypotheses[0]
        own = next(c for c in self._candidates if c.piece is best.piece)
        for other in self._candidates:
            if other.cost < own.cost + _ALONGSIDE_COST:
                is_near = abs(other.left_m) < best.away_m + _ALONGSIDE_M
                is_below = other.piece.way.is_tunnel and not best.piece.way.is_tunnel
                if is_near and not is_below:
                    yield other.piece, other.direction

    def update(self, area: Area, pose: Pose, elapsed_s: float) -> None:
        kept, moved_m = exp(-elapsed_s / _DRIFT_LASTS_S), pose.speed_mps * elapsed_s
        earlier = [(h, _aged(h.drift, kept)) for h in self.hypotheses]
        best_cost = self.hypotheses[0].cost if self.hypotheses else inf
        afresh_cost = min(best_cost + _JUMP_COST, self._off_road_cost + _REJOIN_COST)
        if not self.hypotheses:
            afresh_cost = self._off_road_cost
        off_road_cost = min(self._off_road_cost, best_cost + _LEAVE_ROAD_COST) + _OFF_ROAD_COST
        least, found = off_road_cost, []
        self._candidates = _candidates(area, pose)
        for candidate in self._candidates:
            # Costs only add up, so a way here is given up once it is too dear to be kept.
            cost, drift = least + _KEPT_COST - candidate.cost, None
            for hypothesis, aged in earlier:
                if hypothesis.cost < cost:
                    so_far = hypothesis.cost + _move_cost(area, hypothesis, candidate, moved_m)
                    if so_far < cost and (total := so_far + _surprise(aged, candidate)) < cost:
                        cost, drift = total, aged
            so_far = afresh_cost + (_TUNNEL_COST if candidate.piece.way.is_tunnel else 0.0)
            if so_far < cost and (total := so_far + _surprise(_UNKNOWN_DRIFT, candidate)) <= cost:
                cost, drift = total, _UNKNOWN_DRIFT
            if drift is not None:
                found.append((cost + candidate.cost, candidate, drift))
                least = min(least, cost + candidate.cost)
        found.sort(key=itemgetter(0))
        self._off_road_cost = off_road_cost - least
        self.hypotheses, self._total_weight = [], exp(-self._off_road_cost)
        for cost, c, drift in found[:_KEPT]:
            if cost - least < _KEPT_COST:
                self.hypotheses.append(
                    Hypothesis(
                        cost - least,
                        c.piece,
                        c.direction,
                        c.along_m,
                        abs(c.left_m),
                        _corrected(drift, c),
                    )
                )
                self._total_weight += exp(least - cost)


def _candidates(area: Area, pose: Pose) -> list[_Candidate]:
    """The best spot on each piece within reach, for each direction that is possible."""
    speed_mps, course_trust = pose.speed_mps, pose.course_trust
    x_m, y_m = area.flat_m(pose.point)
    course_east, course_north = sin(pose.course_rad), cos(pose.course_rad)
    best: dict[tuple[int, int], _Candidate] = {}
    for segment in area.segments:
        dx_m, dy_m = x_m - segment.x_m, y_m - segment.y_m
        east, north = segment.east, segment.north
        left_m = dy_m * east - dx_m * north
        if left_m * left_m > _REACH_M2:
            continue
        ahead_m, length_m = dx_m * east + dy_m * north, segment.length_m
        on_m = 0.0 if ahead_m < 0.0 else length_m if ahead_m > length_m else ahead_m
        overshoot_m2 = (ahead_m - on_m) * (ahead_m - on_m)
        if left_m * left_m + overshoot_m2 > _REACH_M2:
            continue
        agreement, piece = course_east * east + course_north * north, segment.piece
        overshoot_cost, way = _robust(overshoot_m2 / _OVERSHOOT_M2), piece.way
        for direction in (1, -1):
            turn = (1.0 - agreement * direction) * course_trust
            if turn > _WORST_HEADING:
                continue
            cost = _HEADING_COST * turn + overshoot_cost
            rank, key = cost + left_m * left_m / (2.0 * _DRIFT_M2), (piece.id, direction)
            if key in best and best[key].rank <= rank:
                continue
            if way.oneway == -direction:
                cost += _WRONG_WAY_COST
            if way.highway == "service":
                cost += _SERVICE_COST
            if (excess_mps := speed_mps - _FASTEST_MPS.get(way.highway, inf)) > 0.0:
                cost += excess_mps / _TOO_FAST_MPS
            best[key] = _Candidate(
                rank, cost, piece, direction, segment.along_m + on_m, left_m, -north, east
            )
    return sorted(best.values(), key=attrgetter("rank"))[: 2 * _KEPT]


def _move_cost(area: Area, start: Hypothesis, end: _Candidate, moved_m: float) -> float:
    """The cost of the best drive from one to the other; infinite if the roads allow none."""
    if start.piece.id == end.piece.id:
        if start.direction != end.direction:
            return inf
        return abs((end.along_m - start.along_m) * end.direction - moved_m) / _DETOUR_M
    cost = inf
    for leave_m, between_m, enter_m in area.links_from(start.piece).get(end.piece.id, ()):
        before_m = (leave_m - start.along_m) * start.direction
        after_m = (end.along_m - enter_m) * end.direction
        if before_m > -_BACKWARDS_M - moved_m and after_m > -_BACKWARDS_M:
            cost = min(cost, abs(before_m + between_m + after_m - moved_m) / _DETOUR_M)
    old, new = start.piece.way, end.piece.way
    if new.is_tunnel and not old.is_tunnel:
        cost += _TUNNEL_COST
    return cost if (old.name, old.highway) == (new.name, new.highway) else cost + _TURN_OFF_COST


def _aged(drift: Drift, kept: float) -> Drift:
    """The filter's prediction: the error fades, and new error comes."""
    kept2 = kept * kept
    new_m2 = (1 - kept2) * _DRIFT_M2
    return Drift(
        kept * drift.east_m,
        kept * drift.north_m,
        kept2 * drift.east_m2 + new_m2,
        kept2 * drift.north_m2 + new_m2,
        kept2 * drift.cross_m2,
    )


def _innovation(drift: Drift, candidate: _Candidate) -> tuple[float, float, float, float]:
    """The unexpected distance to the side, its variance, and its covariance with the drift."""
    east, north = candidate.left_east, candidate.left_north
    with_east_m2 = drift.east_m2 * east + drift.cross_m2 * north
    with_north_m2 = drift.cross_m2 * east + drift.north_m2 * north
    variance_m2 = with_east_m2 * east + with_north_m2 * north + _SCATTER_M2
    miss_m = candidate.left_m - drift.east_m * east - drift.north_m * north
    return miss_m, variance_m2, with_east_m2, with_north_m2


def _surprise(drift: Drift, candidate: _Candidate) -> float:
    miss_m, variance_m2, _, _ = _innovation(drift, candidate)
    return _robust(miss_m * miss_m / variance_m2) + log(variance_m2 / _SCATTER_M2) / 2


def _corrected(drift: Drift, candidate: _Candidate) -> Drift:
    miss_m, variance_m2, with_east_m2, with_north_m2 = _innovation(drift, candidate)
    east_gain, north_gain = with_east_m2 / variance_m2, with_north_m2 / variance_m2
    return Drift(
        drift.east_m + east_gain * miss_m,
        drift.north_m + north_gain * miss_m,
        drift.east_m2 - east_gain * with_east_m2,
        drift.north_m2 - north_gain * with_north_m2,
        drift.cross_m2 - east_gain * with_north_m2,
    )


def _robust(squared_sigmas: float) -> float:
    """Half the square up to two sigmas, and linear beyond, since GPS errors have long tails."""
    return squared_sigmas / 2.0 if squared_sigmas < 4.0 else 2 * sqrt(squared_sigmas) - 2
