"""Every figure that one analysis of a labelled folder gives."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from processing.assessment import detection, reference
from processing.assessment.blocks import BlockMeasure, block_measures
from processing.assessment.detection import Burden, Froc, OperatingPoint
from processing.assessment.discrimination import MALIGNANT, Question, Roc, roc, roc_populations
from processing.assessment.failures import Failures, failures
from processing.assessment.populations import Population, marks_population
from processing.assessment.reference import ReaderAid, TruthEffect
from processing.assessment.resampling import Resampler
from processing.assessment.scoring import Case, Tally, tally
from processing.assessment.sizes import SizeAgreement, size_agreement


@dataclass(frozen=True)
class Choices:
    """What the user picks."""

    false_marks_per_image: float = 0.5
    block_px: int = 32


@dataclass(frozen=True)
class KindPerformance:
    """The search for one kind of lesion."""

    images_left_out: int
    """Their truth does not say where lesions of this kind are."""
    froc: Froc
    malignant_froc: Froc | None
    operating_points: tuple[OperatingPoint, ...]
    burden: Burden
    breakdowns: Mapping[str, tuple[OperatingPoint, ...]]
    blocks: tuple[BlockMeasure, ...]
    sizes: SizeAgreement | None
    failures: Failures
    truth_effects: tuple[TruthEffect, ...]
    readers: tuple[ReaderAid, ...]


@dataclass(frozen=True)
class Performance:
    """The CAD's figures."""

    kinds: Mapping[str, KindPerformance]
    rocs: tuple[Roc, ...]
    images_with_unsearched_kinds: Mapping[str, int]
    """What the truth shows and no stage searches for."""


def measure(
    resampler: Resampler, cases: Sequence[Case], thresholds: Mapping[str, float], choices: Choices
) -> Performance:
    """Measure the CAD; `thresholds` gives each searched kind's configured one."""
    populations = roc_populations(resampler, cases, list(thresholds))
    shown = Counter(kind for case in cases for kind in sorted(case.truth.kinds or ()))
    return Performance(
        kinds={
            k: _kind(resampler, cases, k, t, populations, choices) for k, t in thresholds.items()
        },
        rocs=tuple(roc(resampler, question, scores) for question, scores in populations.items()),
        images_with_unsearched_kinds={
            k: count for k, count in shown.items() if k not in thresholds
        },
    )


def _kind(
    resampler: Resampler,
    cases: Sequence[Case],
    kind: str,
    threshold: float,
    populations: Mapping[Question, Population],
    choices: Choices,
) -> KindPerformance:
    counted = tally(cases, kind)
    malignant = detection.malignant_only(counted)
    lowest = min(
        (m.score.estimate for c in cases for m in c.result.marks if m.kind == kind), default=0
    )
    candidates = {
        **dict(_roc_thresholds(resampler, kind, populations)),
        **dict(_rate_threshold(resampler, counted, choices.false_marks_per_image)),
    }
    return KindPerformance(
        images_left_out=sum(not case.truth.is_located(kind) for case in cases),
        froc=detection.froc(resampler, counted, threshold),
        malignant_froc=detection.froc(resampler, malignant, threshold)
        if malignant.targets
        else None,
        # Nothing is known of the marks below the weakest one reported.
        operating_points=tuple(
            detection.operating_point(resampler, counted, name, max(value, lowest))
            for name, value in candidates.items()
        ),
        burden=detection.burden(resampler, cases, kind, threshold),
        breakdowns=detection.breakdowns(resampler, cases, kind, threshold),
        blocks=block_measures(cases, kind, choices.block_px),
        sizes=size_agreement(counted.targets),
        failures=failures(counted, threshold, resampler.coverage),
        truth_effects=reference.truth_effects(resampler, cases, kind, threshold),
        readers=reference.reader_aid(counted.targets, threshold),
    )


def _roc_thresholds(
    resampler: Resampler, kind: str, populations: Mapping[Question, Population]
) -> Iterator[tuple[str, float]]:
    """From the most fitting ROC that the truth allows."""
    preferred: list[Question] = [(kind, "image"), (MALIGNANT, "image"), (kind, "lesion")]
    for outcome, level in [question for question in preferred if question in populations][:1]:
        curve = populations[outcome, level].curve(resampler.everyone)
        if len(curve.thresholds) > 1:
            yield f"Youden's index ({outcome} by {level})", curve.youden_threshold
            yield f"nearest the ideal corner ({outcome} by {level})", curve.corner_threshold


def _rate_threshold(
    resampler: Resampler, counted: Tally, rate: float
) -> Iterator[tuple[str, float]]:
    if counted.searched:
        curve = marks_population(resampler, counted).curve(resampler.everyone)
        threshold = float(curve.thresholds[curve.index_at(rate)])
        if np.isfinite(threshold):
            yield f"at most {rate:g} false marks per image", threshold
