"""Two configurations on the same images, with paired differences."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from processing.assessment.curves import Curve
from processing.assessment.detection import REPORTED_RATES
from processing.assessment.discrimination import roc_populations
from processing.assessment.populations import Population, marks_population
from processing.assessment.resampling import Estimate, Resampler
from processing.assessment.scoring import Case, tally
from processing.images import Floats

Figures = Callable[[Curve], Sequence[float]]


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
    resampler, arms = replace(resampler, trials=0), (first, second)
    differences: list[Difference] = []
    for kind in first.thresholds:
        names = [
            f"{kind}: false marks per image, as configured",
            f"{kind}: sensitivity, as configured",
        ]
        names += [
            f"{kind}: sensitivity at {rate:g} false marks per image" for rate in REPORTED_RATES
        ]
        sides = [
            (
                marks_population(resampler, tally(arm.cases, kind)),
                partial(_froc_figures, arm.thresholds[kind]),
            )
            for arm in arms
        ]
        differences += _paired(resampler, names, sides)
    ours, theirs = (roc_populations(resampler, arm.cases, list(arm.thresholds)) for arm in arms)
    for question in (each for each in ours if each in theirs):
        name = "{}: ROC area by {}".format(*question)
        differences += _paired(
            resampler, [name], [(ours[question], _area), (theirs[question], _area)]
        )
    return tuple(each for each in differences if each.second_minus_first.value is not None)


def _paired(
    resampler: Resampler, names: Sequence[str], sides: Sequence[tuple[Population, Figures]]
) -> Iterator[Difference]:
    def statistic(weights: Floats, trial: int) -> Floats:
        first, second = (
            np.array(figures(scores.curve(weights, trial))) for scores, figures in sides
        )
        return np.stack([first, second, second - first], axis=1).ravel()

    estimates = resampler.estimate(statistic)
    for index, name in enumerate(names):
        first, second, difference = estimates[3 * index : 3 * index + 3]
        yield Difference(name, first.value, second.value, difference)


def _froc_figures(threshold: float, curve: Curve) -> list[float]:
    return [*curve.passing(threshold), *curve.sensitivity_at(np.array(REPORTED_RATES))]


def _area(curve: Curve) -> list[float]:
    return [curve.area]
