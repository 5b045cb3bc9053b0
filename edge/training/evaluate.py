"""Scores the style model with each driver held out in turn, through the real pipeline."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from edge.behaviour.models import Models
from edge.behaviour.style_model import StyleModel
from edge.errors import EdgeError
from edge.pipeline import look_ahead
from edge.results import UNKNOWN
from edge.training.dataset import Drive, run_pipeline
from edge.training.scoring import (
    RISKY,
    Trial,
    delays_to_notice_s,
    macro_f1,
    ranks_normal_first,
    rate_per_hour,
)
from edge.training.study import Study
from edge.training.style import Recipe, train_style
from edge.training.variations import joined, through_simulated_buses

HeldOut = dict[str, StyleModel]  # by the driver that each never saw


def figures(study: Study) -> Iterator[str]:
    from edge.training.ablation import report_ablation

    drives, recipe = style_labelled(study.drives), Recipe(study.steps)
    for seed in range(study.seed, study.seed + study.seeds):
        models = train_held_out(drives, seed, recipe)
        yield f"Style, {len(models)} drivers held out in turn, seed {seed}"
        yield from report(drives, models)
        if study.buses and seed == study.seed:
            yield from report_through_buses(drives, models, seed)
        if study.ablation and seed == study.seed:
            yield from report_ablation(drives, models, seed, recipe)


def style_labelled(drives: Sequence[Drive]) -> list[Drive]:
    return [drive for drive in drives if set(drive.labels("style")) - {UNKNOWN}]


def train_held_out(drives: Sequence[Drive], seed: int, recipe: Recipe) -> HeldOut:
    drivers = sorted({drive.driver for drive in drives})
    if len(drivers) < 2:
        raise EdgeError("holding a driver out needs style labels from two named drivers")
    models = {}
    for driver in tqdm(drivers, "drivers held out", leave=False, disable=None):
        with tempfile.TemporaryDirectory() as folder:
            rest = [drive for drive in drives if drive.driver != driver]
            try:
                models[driver] = train_style(rest, Path(folder), seed, recipe)
            except EdgeError as error:
                raise EdgeError(f"without {driver}, {error}") from None
    return models


def try_out(drives: Sequence[Drive], models: HeldOut) -> list[Trial]:
    return [
        Trial(d, run_pipeline(d.source.open()[1], d.calibration, Models(models[d.driver])))
        for d in drives
    ]


def report(drives: Sequence[Drive], models: HeldOut) -> Iterator[str]:
    trials = try_out(drives, models)
    by_driver = {name: [t for t in trials if t.drive.driver == name] for name in models}
    spread = ", ".join(f"{name} {macro_f1(own):.2f}" for name, own in by_driver.items())
    yield f"  live macro-F1: {macro_f1(trials):.3f} ({spread})"
    whole = [trial for trial in trials if trial.drive.label("style") != UNKNOWN]
    right = sum(trial.trip_style == trial.drive.label("style") for trial in whole)
    yield f"  trips right: {right} of {len(whole)}"
    if hours := sum((trial.truth == "normal").sum() for trial in trials) / 3600:
        beeps = [kind for trial in trials for kind in trial.alerts_during("normal")]
        of_style = sum(kind in RISKY for kind in beeps)
        yield f"  false style alerts an hour: {rate_per_hour(of_style, hours)}"
        yield f"  beeps of any kind an hour, when normal: {rate_per_hour(len(beeps), hours)}"
    alerted = [s in t.alerts_during(s) for t in trials for s in RISKY if s in t.truth]
    yield f"  risky trips with the right alert: {sum(alerted)} of {len(alerted)}"
    delays = [
        delays_to_notice_s(models[name], [t.drive for t in own]) for name, own in by_driver.items()
    ]
    to_risky, to_normal = (np.concatenate(way) for way in zip(*delays, strict=True))
    if len(to_risky):
        yield (
            f"  median time to notice: {np.median(to_risky):.0f} s to risky, "
            f"{np.median(to_normal):.0f} s back ({len(to_risky)} joins)"
        )
    ranked = [ranks_normal_first(own) for own in by_driver.values()]
    yield (
        "  drivers whose normal trips all outscore their risky ones: "
        f"{ranked.count(True)} of {len(ranked) - ranked.count(None)}"
    )


def report_through_buses(drives: Sequence[Drive], models: HeldOut, seed: int) -> Iterator[str]:
    rng, trials = np.random.default_rng(seed), []
    for drive in tqdm(drives, "simulated buses", leave=False, disable=None):
        samples = joined(through_simulated_buses(joined(drive.source.open()[1]), rng))
        calibration, blocks = look_ahead([samples])
        trials.append(Trial(drive, run_pipeline(blocks, calibration, Models(models[drive.driver]))))
    yield f"  live macro-F1 through the simulated buses, crooked and biased: {macro_f1(trials):.3f}"
