"""Replays the reference drives, and boils each down to lines that a person can compare.

The real recordings may not be redistributed, so an output holds totals and findings, never a track.
"""

import math
import re
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from edge import api

OUTPUTS = Path(__file__).parent / "outputs"
REAL_DRIVES = {
    "town": "drives/town.csv",
    "highway": "drives/highway.csv",
    "uah-normal": "uah-driveset/D2/20151120160904-16km-D2-NORMAL1-SECONDARY",
    "uah-aggressive": "uah-driveset/D3/20151126134736-26km-D3-AGGRESSIVE-MOTORWAY",
    "uah-drowsy": "uah-driveset/D4/20151203175637-17km-D4-DROWSY-SECONDARY",
    "kitti": "ordinary/kitti/2011_09_30_drive_0018.csv.gz",
    "pittsburgh": "ordinary/pittsburgh/trip3.csv.gz",
    "comma": "ordinary/comma/003.csv.gz",
}
_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?)")
_STEPS_ALLOWED = 2  # in a number's last digit, for runtimes and processors round differently


def replayed(path=None):
    """The lines for a recording, or for the demo."""
    judgement = api.judge(api.read(path) if path else api.demo())
    lines = [f"note: {note}" for note in judgement.notes]
    for name in ("speed_mps", "long_mps2", "lat_mps2", "yaw_rps"):
        values = judgement.motion[name]
        lines.append(f"{name}: RMS {_rms(values):.3f}, step to step {_rms(np.diff(values)):.3f}")
    if path and (truth := path.with_name(f"{path.stem}-truth.csv")).exists():
        time_s, true_mps = np.loadtxt(truth, delimiter=",", skiprows=1, unpack=True)
        motion = judgement.motion
        error_mps = motion["speed_mps"] - np.interp(motion["time_s"], time_s, true_mps)
        lines.append(f"speed against the truth: RMSE {_rms(error_mps):.3f} m/s")
    for name in ("style", "road"):
        counts = Counter(judgement.seconds[name].tolist())
        lines += [f"{name} {word}: {seconds} s" for word, seconds in sorted(counts.items())]
    return lines + [line for trip in judgement.trips for line in _trip_lines(trip)]


def stored(name):
    path = OUTPUTS / f"{name}.txt"
    return path.read_text(encoding="utf-8").splitlines() if path.exists() else []


def what_moved(before, after):
    """Lines that went (-) and came (+). Rounding in a last digit does not count."""
    words = [[_NUMBER.sub("#", line) for line in lines] for lines in (before, after)]
    moved = []
    for tag, i1, i2, j1, j2 in SequenceMatcher(None, *words, autojunk=False).get_opcodes():
        old, new = before[i1:i2], after[j1:j2]
        if tag != "equal":
            moved += [f"- {line}" for line in old] + [f"+ {line}" for line in new]
            continue
        for was, now in zip(old, new, strict=True):
            if not all(map(_is_close, _NUMBER.findall(was), _NUMBER.findall(now))):
                moved += [f"- {was}", f"+ {now}"]
    return moved


def _trip_lines(trip):
    summary = trip.summary
    yield f"trip: {summary.start_s:.1f} to {summary.end_s:.1f} s, {summary.state}"
    yield f"  {summary.distance_m:.0f} m, top {summary.max_speed_mps:.2f} m/s"
    yield f"  style {summary.style}, road {summary.road}, propensity {summary.propensity}"
    for part, score in {"overall": summary.score, **summary.score_parts}.items():
        yield f"  score {part}: {'unknown' if score is None else f'{score:.1f}'}"
    for event in trip.events:
        yield f"  event at {event.time_s:.1f} s: {event.kind}, {event.reason}"
    for alert in trip.alerts:
        yield f"  beep at {alert.time_s:.0f} s: {alert.kind}, {alert.reason}"
    for gap in trip.gaps:
        yield f"  gap at {gap.time_s:.1f} s: {gap.device}, {gap.duration_s:.1f} s"


def _rms(values):
    return math.sqrt(np.nanmean(np.square(values)))


def _is_close(was, now):
    last_digit = 10.0 ** -len(was.partition(".")[2])
    return round(abs(float(was) - float(now)) / last_digit) <= _STEPS_ALLOWED
