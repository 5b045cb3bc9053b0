"""How a score changed on the week before, driver for driver.

A week's mean also moves with who drove, and how far. So each driver is held against their own week
before, and both weeks are weighted by this week's distances.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

Row = dict[str, Any]

LEAST_DRIVEN_M = 20_000  # by a driver, in each week; less tells of the route, and not of a habit
_LEAST_SHARE = 0.5  # of this week's distance, or the change is not that of the whole


class Change(NamedTuple):
    before: float
    now: float

    @property
    def points(self) -> int:
        """Between the scores as they are shown."""
        return round(self.now) - round(self.before)


class _Mean(NamedTuple):
    score: float
    distance_m: float


class TwoWeeks:
    """Each week is given as the rows of `totals.by_driver_and_vehicle`."""

    def __init__(self, now: Sequence[Row], before: Sequence[Row]) -> None:
        self._now, self._before = now, before
        self._with_named_drivers = {row["vehicle"] for row in (*now, *before) if row["driver"]}

    @property
    def has_several_drivers(self) -> bool:
        """The scores that are compared may then differ from the weeks' plain means."""
        return len({self._who(row) for row in (*self._now, *self._before)}) > 1

    def change(self, score: str = "score", **only: str | None) -> Change | None:
        """None if it cannot be told. `only` narrows it to the key of a `driver` or a `vehicle`."""
        weeks = [
            [row for row in week if only.items() <= row.items()]
            for week in (self._now, self._before)
        ]
        if any(row["other_scores"] for week in weeks for row in week):  # not by one formula
            return None
        now, before = (self._means(week, score) for week in weeks)
        weights_m = {who: now[who].distance_m for who in now if who in before}
        total_m = sum(weights_m.values())
        scored_m = sum(row[f"{score}_distance_m"] for row in weeks[0])
        if not total_m or total_m < _LEAST_SHARE * scored_m:
            return None

        def mean(week: dict[tuple[str, str], _Mean]) -> float:
            return sum(week[who].score * (m / total_m) for who, m in weights_m.items())

        return Change(mean(before), mean(now))

    def _means(self, week: Sequence[Row], score: str) -> dict[tuple[str, str], _Mean]:
        """Of each driver who drove far enough."""
        driven: dict[tuple[str, str], list[_Mean]] = {}
        for row in week:
            if (who := self._who(row)) and row[score] is not None:
                driven.setdefault(who, []).append(_Mean(row[score], row[f"{score}_distance_m"]))
        return {
            who: _Mean(sum(each.score * (each.distance_m / total_m) for each in means), total_m)
            for who, means in driven.items()
            if (total_m := sum(each.distance_m for each in means)) >= LEAST_DRIVEN_M
        }

    def _who(self, row: Row) -> tuple[str, str] | None:
        """A vehicle stands for its driver if none is ever named. Else it might be any of them."""
        if row["driver"]:
            return "driver", row["driver"]
        return None if row["vehicle"] in self._with_named_drivers else ("vehicle", row["vehicle"])
