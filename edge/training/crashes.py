"""How many real near-crashes and crash-test pulses the pipeline logs, with default settings.

Each of the two folders holds a `labels.csv`, and recordings named `clips/ID.csv.gz` or
`pulses/FILE.csv.gz`. docs/accuracy.md says how they are scored.
"""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from edge import api
from edge.core.errors import EdgeError
from edge.core.results import IMPACT_SEVERITIES, NEAR_MISS, Event
from edge.core.units import KMH_PER_MPS
from edge.training.study import Study, those_that_can_run

_WITHIN_S = 1.5  # of the labelled span


class _NearCrash(NamedTuple):
    is_held_out: bool  # the rules were set on the odd-numbered drivers alone
    is_slow_stop: bool
    is_steering_alone: bool
    events: list[Event]


class _Pulse(NamedTuple):
    scale: float
    peak_g: float
    delta_v_kmh: float
    found: Event | None


def figures(study: Study) -> Iterator[str]:
    reports = (
        lambda: _report_near_crashes(study.folder("near-crashes")),
        lambda: _report_crash_tests(study.folder("crash-tests")),
    )
    return those_that_can_run(reports, "Not scored, ")


def _report_near_crashes(folder: Path) -> Iterator[str]:
    needed = "id driver severity sensors_ok start_s end_s kmh brake_g reaction"
    clips = [
        _near_crash(folder, label)
        for label in _labels(folder, needed)
        if label["sensors_ok"] == "True" and label["severity"] == "Near-Crash"
    ]
    groups = {
        "logged": clips,
        "logged, drivers held out": [clip for clip in clips if clip.is_held_out],
        "emergency stops from 10-25 km/h": [clip for clip in clips if clip.is_slow_stop],
        "steering alone": [clip for clip in clips if clip.is_steering_alone],
    }
    yield "Near-crashes"
    for name, group in groups.items():
        yield f"  {name}: {_share([bool(clip.events) for clip in group])}"
    marked = [any(event.severity == NEAR_MISS for event in clip.events) for clip in clips]
    yield f"  marked as near-misses: {_share(marked)}"
    impacts = [any(event.kind == "impact" for event in clip.events) for clip in clips]
    yield f"  taken for impacts: {_share(impacts)}"


def _near_crash(folder: Path, label: dict[str, str]) -> _NearCrash:
    from_s, to_s = float(label["start_s"]) - _WITHIN_S, float(label["end_s"]) + _WITHIN_S
    events = _events(folder / "clips" / f"{label['id']}.csv.gz")
    return _NearCrash(
        is_held_out=not label["driver"].endswith(tuple("13579")),
        is_slow_stop=10 <= float(label["kmh"]) <= 25 and float(label["brake_g"]) >= 0.5,
        is_steering_alone=label["reaction"].startswith("Steered"),
        events=[e for e in events if e.time_s <= to_s and e.time_s + e.duration_s >= from_s],
    )


def _report_crash_tests(folder: Path) -> Iterator[str]:
    pulses = []
    for label in _labels(folder, "file scale peak_g delta_v_kmh"):
        events = _events(folder / "pulses" / f"{label['file']}.csv.gz")
        found = next((event for event in events if event.kind == "impact"), None)
        pulses.append(
            _Pulse(
                float(label["scale"]), float(label["peak_g"]), float(label["delta_v_kmh"]), found
            )
        )
    yield "Crash tests"
    for scale in sorted({pulse.scale for pulse in pulses}, reverse=True):
        group = [pulse for pulse in pulses if pulse.scale == scale]
        severities = [pulse.found.severity for pulse in group if pulse.found]
        counts = ", ".join(f"{severities.count(name)} {name}" for name in IMPACT_SEVERITIES)
        yield f"  found at scale {scale:g}: {len(severities)} of {len(group)} ({counts})"
    full = [(pulse, pulse.found) for pulse in pulses if pulse.found and pulse.scale == 1]
    errors = {
        "peak, g": [abs(event.peak_g - pulse.peak_g) for pulse, event in full],
        "change of speed, km/h": [
            abs((event.delta_v_mps or 0) * KMH_PER_MPS - pulse.delta_v_kmh) for pulse, event in full
        ],
    }
    if not full:
        return
    for name, values in errors.items():
        yield f"  error at scale 1 in {name}: median {median(values):.1f}, worst {max(values):.1f}"


def _labels(folder: Path, needed: str) -> list[dict[str, str]]:
    path = folder / "labels.csv"
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file)
            missing = [name for name in needed.split() if name not in (reader.fieldnames or ())]
            if missing:
                raise EdgeError(f"{path} has no column {missing[0]}")
            return list(reader)
    except (OSError, UnicodeError) as error:
        raise EdgeError(f"cannot read {path}: {error}") from error


def _events(path: Path) -> list[Event]:
    """What a user would be shown: the trips' events, and the impacts outside any trip."""
    judgement = api.judge(api.read(path))
    return [event for trip in judgement.trips for event in trip.events] + judgement.parked_impacts


def _share(outcomes: Sequence[bool]) -> str:
    count, total = sum(outcomes), len(outcomes)
    return f"{count} of {total}" + (f" ({count / total:.0%})" if total else "")
