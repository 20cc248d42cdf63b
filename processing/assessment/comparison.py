"""Two configurations on the same images, with paired differences."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from processing.assessment.detection import REPORTED_RATES
from processing.assessment.discrimination import roc_populations
from processing.assessment.malignancy import suspicion_population
from processing.assessment.populations import Population, marks_population
from processing.assessment.resampling import Estimate, Indices, Resampler, known_means
from processing.assessment.scoring import Case, Target, tally
from processing.assessment.sizes import outline_dice
from processing.images import Floats

type Figures = Callable[[Floats], Sequence[float]]
"""Given a weight for each patient."""


@dataclass(frozen=True)
class Arm:
    """The images as one configuration analysed them."""

    cases: Sequence[Case]
    thresholds: Mapping[str, float]
    """By kind."""


@dataclass(frozen=True)
class Difference:
    """One figure under both configurations."""

    figure: str
    first: float | None
    second: float | None
    second_minus_first: Estimate


def compare(resampler: Resampler, first: Arm, second: Arm) -> tuple[Difference, ...]:
    """Both are scored on each resample of patients, so what they share cancels."""
    resampler, arms = resampler.without_trials, (first, second)
    differences: list[Difference] = []
    for kind in first.thresholds:
        names = [
            f"{kind}: false marks per image, as configured",
            f"{kind}: sensitivity, as configured",
        ]
        names += [
            f"{kind}: sensitivity at {rate:g} false marks per image" for rate in REPORTED_RATES
        ]
        tallies = [tally(arm.cases, kind) for arm in arms]
        sides = [
            partial(_froc_figures, marks_population(resampler, counted), arm.thresholds[kind])
            for arm, counted in zip(arms, tallies, strict=True)
        ]
        differences += _paired(resampler, names, sides)
        differences += _characterised(resampler, kind, [each.targets for each in tallies])
    ours, theirs = (roc_populations(resampler, arm.cases, list(arm.thresholds)) for arm in arms)
    for question in (each for each in ours if each in theirs):
        name = "{}: ROC area by {}".format(*question)
        differences += _paired(
            resampler, [name], [partial(_area, each[question]) for each in (ours, theirs)]
        )
    return tuple(each for each in differences if each.second_minus_first.value is not None)


def _characterised(
    resampler: Resampler, kind: str, arms: Sequence[Sequence[Target]]
) -> Iterator[Difference]:
    """Each configuration is scored on the lesions that it has found."""
    scores = [suspicion_population(resampler, targets) for targets in arms]
    if all(each.has_both for each in scores):
        name = f"{kind}: ROC area for malignancy"
        yield from _paired(resampler, [name], [partial(_area, each) for each in scores])
    patients = resampler.indices(each.case for each in arms[0])
    sides = [partial(_mean_dice, outline_dice(targets), patients) for targets in arms]
    yield from _paired(resampler, [f"{kind}: Dice of the outlines"], sides)


def _paired(
    resampler: Resampler, names: Sequence[str], sides: Sequence[Figures]
) -> Iterator[Difference]:
    def statistic(weights: Floats, _trial: int) -> Floats:
        first, second = (np.array(figures(weights)) for figures in sides)
        return np.stack([first, second, second - first], axis=1).ravel()

    estimates = resampler.estimate(statistic)
    for index, name in enumerate(names):
        first, second, difference = estimates[3 * index : 3 * index + 3]
        yield Difference(name, first.value, second.value, difference)


def _froc_figures(scores: Population, threshold: float, weights: Floats) -> list[float]:
    curve = scores.curve(weights)
    return [*curve.passing(threshold), *curve.sensitivity_at(np.array(REPORTED_RATES))]


def _area(scores: Population, weights: Floats) -> list[float]:
    return [scores.curve(weights).area]


def _mean_dice(rows: Floats, patients: Indices, weights: Floats) -> list[float]:
    return [known_means(rows, weights[patients])[0]]
