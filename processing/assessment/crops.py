"""The cluster stage's figures on crops of single findings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from processing.assessment.curves import curve
from processing.assessment.resampling import Estimate, Indices, Resampler
from processing.assessment.scoring import MISSED
from processing.calcifications.crops import CropResult
from processing.fuzzy.rules import RuleSystem, margin
from processing.fuzzy.sensitivity import RuleInfluence, rule_influences
from processing.quantities import SUSPICION


@dataclass(frozen=True)
class CropCase:
    """A crop's truth beside its analysis."""

    patient: str
    is_malignant: bool
    was_recalled: bool
    result: CropResult


@dataclass(frozen=True)
class Marked:
    """The required marks in one group of crops."""

    name: str
    crops: int
    share_marked: Estimate
    marks_per_cm2: Estimate


@dataclass(frozen=True)
class Separating:
    """How well one score tells malignant from benign. A crop without a cluster ranks lowest."""

    name: str
    area: Estimate
    area_among_recalled: Estimate


@dataclass(frozen=True)
class CropPerformance:
    """All figures."""

    groups: tuple[Marked, ...]
    scores: tuple[Separating, ...]
    rule_influences: tuple[RuleInfluence, ...]


def crop_performance(
    cases: Sequence[CropCase], controls: Sequence[CropCase], rules: RuleSystem
) -> CropPerformance:
    """Measure on crops of calcifications, beside `controls` that were cut for something else."""
    groups = {
        "malignant": [each for each in cases if each.is_malignant],
        "benign, recalled": [each for each in cases if not each.is_malignant and each.was_recalled],
        "benign, not recalled": [x for x in cases if not x.is_malignant and not x.was_recalled],
        "control": controls,
    }
    scores: dict[str, Callable[[CropResult], float]] = {
        "suspicion": lambda each: each.values[SUSPICION] if each.values else MISSED,
        "malignant less benign degree": lambda x: margin(rules, x.values) if x.values else MISSED,
        "crop size alone": lambda each: each.area_cm2,
    }
    recalled = [each for each in cases if each.was_recalled]
    return CropPerformance(
        groups=tuple(_marked(name, group) for name, group in groups.items() if group),
        scores=tuple(Separating(n, _area(cases, f), _area(recalled, f)) for n, f in scores.items()),
        rule_influences=rule_influences(rules, [x.result.values for x in cases if x.result.values]),
    )


def _marked(name: str, cases: Sequence[CropCase]) -> Marked:
    resampler, patients = _resampler(cases)
    marks, areas = np.transpose([(x.result.required_marks, x.result.area_cm2) for x in cases])
    share, rate = resampler.estimate(
        lambda w, _: [
            np.average(marks > 0, None, w[patients]),
            w[patients] @ marks / (w[patients] @ areas),
        ]
    )
    return Marked(name, len(cases), share, rate)


def _area(cases: Sequence[CropCase], score: Callable[[CropResult], float]) -> Estimate:
    is_malignant = np.array([each.is_malignant for each in cases], bool)
    if is_malignant.all() or not is_malignant.any():
        return Estimate(None)
    resampler, patients = _resampler(cases)
    scores = np.array([score(each.result) for each in cases])
    [area] = resampler.estimate(
        lambda weights, _: (
            curve(
                scores[is_malignant],
                scores[~is_malignant],
                positive_weights=weights[patients[is_malignant]],
                negative_weights=weights[patients[~is_malignant]],
            ).area
        )
    )
    return area


def _resampler(cases: Sequence[CropCase]) -> tuple[Resampler, Indices]:
    names, patients = np.unique([each.patient for each in cases], return_inverse=True)
    return Resampler({name: n for n, name in enumerate(names.tolist())}, 0, 0), patients
