"""How well the density categories agree with readers': confusion and weighted kappa."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from processing.anatomy.density import DensityScale, fit_scale
from processing.assessment.folds import cross_predicted, fold_count, held_out
from processing.assessment.resampling import Estimate, Resampler
from processing.assessment.scoring import Case, StudyCase, highest_scores
from processing.images import Floats, Mask
from processing.records import BOTH, CATEGORIES, Density

LEVELS = ("image", "breast", "study")
FITTED_LEVEL = "breast"
FEWEST_PATIENTS_TO_FIT = 10
# The order of the table's rows; the last three are mini-MIAS's words.
_TRUTHS = (*CATEGORIES, "fatty", "glandular", "dense")


@dataclass(frozen=True)
class Graded:
    """An image, a breast or a study with a true density."""

    level: str
    case: Case
    truth: str
    density: Density | None


@dataclass(frozen=True)
class Grading:
    """The agreement at one level."""

    level: str
    not_graded: int
    confusion: Mapping[str, Mapping[str, int]]
    """Counts by truth, then by the CAD's category."""
    kappa: Estimate
    """Linearly weighted; only truths from a to d count."""
    refitted_kappa: Estimate
    """With the scale fitted to this folder's other patients."""
    folds: int


def weighted_kappa(first: Floats, second: Floats, weights: Floats) -> float:
    """Return Cohen's kappa with linear weights for two raters' category numbers."""
    size = len(CATEGORIES)
    table = np.bincount((first * size + second).astype(int), weights, size**2).reshape(size, size)
    distance = np.abs(np.arange(size) - np.arange(size)[:, None])
    by_chance = table.sum(axis=1) @ distance @ table.sum(axis=0)
    return float(1 - (table * distance).sum() * table.sum() / by_chance) if by_chance else np.nan


def graded_units(studies: Sequence[StudyCase]) -> Iterator[Graded]:
    """Yield all that has a true density; that of a breast or study is its images' densest."""
    for study in studies:
        known = [case for case in study.cases.values() if case.truth.density]
        yield from (Graded("image", c, c.truth.density, c.result.density) for c in known)
        for each in study.result.compositions:
            if cases := [c for c in known if each.side in (BOTH, c.side)]:
                truth = max((case.truth.density for case in cases), key=_TRUTHS.index)
                yield Graded(
                    "study" if each.side == BOTH else "breast", cases[0], truth, each.density
                )


def fitted_scale(units: Sequence[Graded]) -> DensityScale:
    """Fit the scale to the breasts among these."""
    rows = [
        (each.density.grade.estimate, each.truth)
        for each in units
        if each.level == FITTED_LEVEL and each.density and each.truth in CATEGORIES
    ]
    return fit_scale(np.array([grade for grade, _ in rows]), [truth for _, truth in rows])


def gradings(
    resampler: Resampler, studies: Sequence[StudyCase], scale: DensityScale, folds: int | None
) -> tuple[Grading, ...]:
    """Measure the agreement at each level that has any truth."""
    units = list(graded_units(studies))
    rated = [(u, u.density) for u in units if u.density and u.truth in CATEGORIES]
    grades = np.reshape(
        [highest_scores([density.grade], resampler.trials) for _, density in rated],
        (len(rated), 1 + resampler.trials),
    )
    scored = [unit for unit, _ in rated]
    refitted, count = _refitted(scored, grades, folds)
    return tuple(
        Grading(
            level=level,
            not_graded=sum(not unit.density for unit in listed),
            confusion=_confusion(listed),
            kappa=_kappa(resampler, level, scored, scale.categories(grades)),
            refitted_kappa=_kappa(resampler, level, scored, refitted) if count else Estimate(None),
            folds=count,
        )
        for level in LEVELS
        if (listed := [unit for unit in units if unit.level == level])
    )


def _refitted(units: Sequence[Graded], grades: Floats, folds: int | None) -> tuple[Floats, int]:
    patients = [unit.case.truth.patient for unit in units]
    if len(set(patients)) < FEWEST_PATIENTS_TO_FIT:
        return grades, 0

    def predict(is_seen: Mask) -> Floats:
        scale = fitted_scale([unit for unit, seen in zip(units, is_seen, strict=True) if seen])
        return scale.categories(grades[~is_seen])

    count = fold_count(patients, folds)
    return cross_predicted(held_out(patients, count), predict), count


def _kappa(resampler: Resampler, level: str, units: Sequence[Graded], chosen: Floats) -> Estimate:
    rows = [row for row, unit in enumerate(units) if unit.level == level]
    patients = resampler.indices(units[row].case for row in rows)
    truths = np.array([CATEGORIES.index(units[row].truth) for row in rows], float)
    return resampler.estimate(
        lambda weights, trial: weighted_kappa(truths, chosen[rows, trial], weights[patients])
    )[0]


def _confusion(units: Sequence[Graded]) -> dict[str, dict[str, int]]:
    counts = Counter((unit.truth, unit.density.category) for unit in units if unit.density)
    truths = [truth for truth in _TRUTHS if any(unit.truth == truth for unit in units)]
    return {truth: {each: counts[truth, each] for each in CATEGORIES} for truth in truths}
