"""Scores driver recognition. There is nothing to train: a box learns its drivers at enrolment."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from edge.behaviour.driver import Roster
from edge.behaviour.habits import Signature, signature_of
from edge.errors import EdgeError
from edge.results import UNKNOWN
from edge.training.study import Study


def figures(study: Study) -> list[str]:
    named = [drive for drive in study.drives if drive.driver != UNKNOWN]
    trips = [(d.driver, signature_of(d.seconds), str(number)) for number, d in enumerate(named)]
    return ["Driver, each trip held out in turn", *score_drivers(trips)]


def score_drivers(trips: Sequence[tuple[str, Signature, str]]) -> list[str]:
    """Each trip is a driver, a signature and a group, and is judged by the other groups' trips."""
    answers: Counter[str] = Counter()
    owners: list[float] = []
    impostors: list[float] = []
    nearest = caught = 0
    for driver, signature, group in trips:
        enrolled = defaultdict(list)
        for other_driver, other_signature, other_group in trips:
            if other_group != group:
                enrolled[other_driver].append(other_signature)
        roster = Roster(enrolled)
        name, _, status = roster.identify(signature)
        answers[status if name is None else "right" if name == driver else "wrong"] += 1
        if likelihoods := roster.log_likelihoods(signature):
            nearest += roster.names[likelihoods[0].argmax()] == driver
            for claimed, score in zip(roster.names, np.subtract(*likelihoods), strict=True):
                (owners if claimed == driver else impostors).append(score)
        enrolled.pop(driver, None)
        caught += Roster(enrolled).identify(signature)[2] == "unrecognised"
    if not owners or not impostors:
        raise EdgeError("scoring driver recognition needs two trips each from two drivers")
    return [
        f"  nearest driver is the right one: {nearest} of {len(trips)} trips",
        "  the box's answers: " + ", ".join(f"{word} {n}" for word, n in answers.most_common()),
        f"  owner or impostor, equal-error rate: {equal_error_rate(owners, impostors):.2f}",
        f"  marked unrecognised when the driver is not enrolled: {caught} of {len(trips)} trips",
    ]


def equal_error_rate(owners: Sequence[float], impostors: Sequence[float]) -> float:
    thresholds = np.unique([*owners, *impostors])
    refused = np.searchsorted(np.sort(owners), thresholds) / len(owners)
    admitted = 1 - np.searchsorted(np.sort(impostors), thresholds) / len(impostors)
    crossing = np.abs(refused - admitted).argmin()
    return float(refused[crossing] + admitted[crossing]) / 2
