"""ROC analysis of lesions, images, breasts and studies, extended with measurement uncertainty."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from processing.assessment.detection import Point, points
from processing.assessment.populations import (
    Level,
    Population,
    grouped,
    marks_population,
    outcome_population,
)
from processing.assessment.resampling import FEW_PATIENTS, Estimate, Resampler, patient_count
from processing.assessment.scoring import Case, tally
from processing.images import Floats
from processing.quantities import Quantity

MALIGNANT = "malignant"
"""The outcome that is no kind of lesion."""
CURVE_RATES = np.linspace(0, 1, 101)
_GROUP_LEVELS: tuple[Level, ...] = ("image", "breast", "study")

type Question = tuple[str, Level]
"""The outcome to tell apart, and the unit."""


@dataclass(frozen=True)
class Roc:
    """How well the score tells one outcome."""

    outcome: str
    level: Level
    positives: int
    negatives: int
    area: Estimate
    area_by_trial: tuple[float, ...]
    curve: tuple[Point, ...]


def roc_populations(
    resampler: Resampler, cases: Sequence[Case], kinds: Sequence[str]
) -> dict[Question, Population]:
    """Return the scores for every question that the truth has both answers to."""
    found: dict[Question, Population] = {}
    for kind in kinds:
        found |= _presence(resampler, cases, kind)
    for level in _GROUP_LEVELS:
        found[MALIGNANT, level] = outcome_population(
            resampler, grouped(cases, level), lambda case: case.truth.is_malignant, _image_score
        )
    return {question: scores for question, scores in found.items() if scores.has_both}


def threshold_populations(
    resampler: Resampler, cases: Sequence[Case], kind: str
) -> dict[Question, Population]:
    """Return the ROCs of a kind's certainty to choose its threshold on, the fittest first."""
    presence = _presence(resampler, cases, kind)
    by_outcome = outcome_population(
        resampler,
        grouped(cases, "image"),
        lambda case: case.truth.is_malignant,
        partial(_certainties, kind),
    )
    found: dict[Question, Population] = {
        (kind, "image"): presence[kind, "image"],
        (MALIGNANT, "image"): by_outcome,
        (kind, "lesion"): presence[kind, "lesion"],
    }
    return {question: scores for question, scores in found.items() if scores.has_both}


def roc(resampler: Resampler, question: Question, scores: Population) -> Roc:
    """Return the curve and the distribution of its area."""

    def area(weights: Floats, trial: int) -> float:
        return scores.curve(weights, trial).area

    [estimate] = resampler.estimate(area)
    fewest = min(map(patient_count, (scores.positive_patients, scores.negative_patients)))
    return Roc(
        *question,
        positives=len(scores.positives),
        negatives=len(scores.negatives),
        area=estimate if fewest >= FEW_PATIENTS else replace(estimate, sampling=None),
        area_by_trial=tuple(resampler.by_trial(area).round(4).tolist()),
        curve=points(resampler, scores, CURVE_RATES),
    )


def _presence(resampler: Resampler, cases: Sequence[Case], kind: str) -> dict[Question, Population]:
    def shows(case: Case) -> bool | None:
        # As with a failed image, one that was not searched must not pass for a true negative.
        shown = case.truth.shows(kind)
        return shown if shown or case.was_searched(kind) else None

    scores = partial(_certainties, kind)
    found: dict[Question, Population] = {
        (kind, "lesion"): marks_population(resampler, tally(cases, kind), per_image=False)
    }
    for level in _GROUP_LEVELS:
        found[kind, level] = outcome_population(resampler, grouped(cases, level), shows, scores)
    return found


def _certainties(kind: str, case: Case) -> list[Quantity]:
    return [finding.score for finding in case.result.findings if finding.kind == kind]


def _image_score(case: Case) -> list[Quantity]:
    return [case.result.score] if case.result.score else []
