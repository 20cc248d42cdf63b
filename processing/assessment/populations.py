"""The scores behind a curve, in every trial and with their patients."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from processing.assessment.curves import Curve, curve
from processing.assessment.resampling import Indices, Resampler
from processing.assessment.scoring import Case, Tally, Target, highest_scores
from processing.images import Floats
from processing.quantities import Quantity

Level = Literal["lesion", "image", "breast", "pair", "study"]
type Unit = tuple[Case, Sequence[Quantity]]
"""A lesion, mark, image, breast or study: a case of its patient, and its scores."""


@dataclass(frozen=True)
class Population:
    """Scores have a row for each unit, and a column for the estimate and then each trial."""

    positives: Floats
    positive_patients: Indices
    negatives: Floats
    negative_patients: Indices
    image_patients: Indices | None = None
    """Given for an FROC: the images that false marks are averaged over."""

    def curve(self, weights: Floats, trial: int = 0) -> Curve:
        """Return the curve of one resample or trial."""
        return curve(
            self.positives[:, trial],
            self.negatives[:, trial],
            positive_weights=weights[self.positive_patients],
            negative_weights=weights[self.negative_patients],
            images=None if self.image_patients is None else weights[self.image_patients].sum(),
        )

    @property
    def has_both(self) -> bool:
        """Whether an ROC can be drawn."""
        return len(self.positives) > 0 and len(self.negatives) > 0


def population(
    resampler: Resampler,
    positives: Sequence[Unit],
    negatives: Sequence[Unit],
    images: Sequence[Case] | None = None,
) -> Population:
    """Give each unit its highest score, anew in each trial."""

    def scores(units: Sequence[Unit]) -> tuple[Floats, Indices]:
        rows = [highest_scores(quantities, resampler.trials) for _, quantities in units]
        return np.reshape(rows, (-1, 1 + resampler.trials)), resampler.indices(c for c, _ in units)

    return Population(
        *scores(positives),
        *scores(negatives),
        None if images is None else resampler.indices(images),
    )


def lesion_units(targets: Sequence[Target]) -> list[Unit]:
    """Return true lesions with the scores of the marks on them."""
    return [(target.case, [hit.score for hit in target.hits]) for target in targets]


def marks_population(resampler: Resampler, counted: Tally, *, per_image: bool = True) -> Population:
    """Return lesions against false marks: for an FROC, or else for an ROC of marks."""
    false_marks = [(mark.case, [mark.finding.score]) for mark in counted.false_marks]
    return population(
        resampler,
        lesion_units(counted.targets),
        false_marks,
        counted.searched if per_image else None,
    )


def grouped(cases: Sequence[Case], level: Level) -> list[list[Case]]:
    """Return the images of each image, breast or study. A breast needs a known side."""
    groups: dict[Hashable, list[Case]] = defaultdict(list)
    for case in cases:
        study = case.truth.patient, case.truth.study
        if level == "image":
            groups[case.number].append(case)
        elif level == "study":
            groups[study].append(case)
        elif case.truth.laterality:
            groups[study, case.truth.laterality].append(case)
    return list(groups.values())


def outcome_population(
    resampler: Resampler,
    groups: Sequence[Sequence[Case]],
    outcome: Callable[[Case], bool | None],
    scores: Callable[[Case], Sequence[Quantity]],
) -> Population:
    """A group is positive if any image is, and negative only if all are and none failed.

    A failed positive keeps what scores it has, if any; a failed negative would only flatter.
    """
    positives, negatives = [], []
    for group in groups:
        outcomes = [outcome(case) for case in group]
        unit = group[0], [score for case in group for score in scores(case)]
        if any(outcomes):
            positives.append(unit)
        elif None not in outcomes and not any(case.result.failures for case in group):
            negatives.append(unit)
    return population(resampler, positives, negatives)
