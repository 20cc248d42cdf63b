"""Every figure that one analysis of a labelled folder gives."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from processing.assessment import detection, reference
from processing.assessment.blocks import BlockMeasure, block_measures
from processing.assessment.detection import Burden, Froc, Marking, OperatingPoint
from processing.assessment.discrimination import (
    Question,
    Roc,
    roc,
    roc_populations,
    threshold_populations,
)
from processing.assessment.failures import Failures, failures
from processing.assessment.firmness import Firmness, firmness
from processing.assessment.malignancy import Malignancy, TermAgreement, malignancy, term_agreements
from processing.assessment.populations import Population, marks_population
from processing.assessment.reference import ReaderAid, TruthEffect
from processing.assessment.resampling import Resampler
from processing.assessment.scoring import Case, Tally, tally
from processing.assessment.sizes import (
    OutlineAgreement,
    SizeAgreement,
    outline_agreement,
    size_agreement,
)
from processing.assessment.truth import KINDS
from processing.asymmetry.pair import KIND as ASYMMETRY
from processing.calcifications.stage import SINGLE


@dataclass(frozen=True)
class Choices:
    """What the user picks."""

    false_marks_per_image: float = 0.5
    block_px: int = 32
    folds: int | None = None
    """For the small fitted models; by default one for each patient, unless there are many."""


@dataclass(frozen=True)
class KindPerformance:
    """The search for one kind of lesion."""

    images_left_out: int
    """Their truth does not say where lesions of this kind are."""
    froc: Froc
    malignant_froc: Froc | None
    operating_points: tuple[OperatingPoint, ...]
    burden: Burden
    marking: Marking
    breakdowns: Mapping[str, tuple[OperatingPoint, ...]]
    blocks: tuple[BlockMeasure, ...]
    sizes: SizeAgreement | None
    outlines: OutlineAgreement | None
    malignancy: Malignancy | None
    terms: tuple[TermAgreement, ...]
    failures: Failures
    firmness: Firmness | None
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
    shown = Counter(kind for case in cases for kind in KINDS if case.truth.shows(kind))
    return Performance(
        kinds={k: _kind(resampler, cases, k, t, choices) for k, t in thresholds.items()},
        rocs=tuple(roc(resampler, question, scores) for question, scores in populations.items()),
        images_with_unsearched_kinds={
            k: count for k, count in shown.items() if k not in (*thresholds, ASYMMETRY, SINGLE)
        },
    )


def _kind(
    resampler: Resampler,
    cases: Sequence[Case],
    kind: str,
    threshold: float,
    choices: Choices,
) -> KindPerformance:
    counted = tally(cases, kind)
    malignant = detection.malignant_only(counted)
    return KindPerformance(
        images_left_out=sum(not case.truth.is_located(kind) for case in cases),
        froc=detection.froc(resampler, counted, threshold),
        malignant_froc=detection.froc(resampler, malignant, threshold)
        if malignant.targets
        else None,
        operating_points=(
            *_roc_points(
                resampler,
                counted,
                threshold_populations(resampler, cases, kind),
                _weakest_mark(cases, kind),
            ),
            *_rate_point(resampler, counted, choices.false_marks_per_image),
        ),
        burden=detection.burden(resampler, cases, kind, threshold),
        marking=detection.marking(resampler, cases, kind, threshold),
        breakdowns=detection.breakdowns(resampler, cases, kind, threshold),
        blocks=block_measures(cases, kind, choices.block_px),
        sizes=size_agreement(counted.targets),
        outlines=outline_agreement(resampler, counted.targets),
        malignancy=malignancy(resampler, counted.targets),
        terms=tuple(term_agreements(counted.targets)),
        failures=failures(counted, threshold, resampler.coverage),
        firmness=firmness(resampler, counted, threshold),
        truth_effects=reference.truth_effects(resampler, cases, kind, threshold),
        readers=reference.reader_aid(counted.targets, threshold),
    )


def _weakest_mark(cases: Sequence[Case], kind: str) -> float:
    """Nothing is known of a threshold below this score."""
    return min(
        (m.score.estimate for c in cases for m in c.result.marks if m.kind == kind), default=0
    )


def _roc_points(
    resampler: Resampler, counted: Tally, populations: Mapping[Question, Population], lowest: float
) -> Iterator[OperatingPoint]:
    """Choose on the most fitting ROC that the truth allows."""
    question = next(iter(populations), None)
    curve = populations[question].curve(resampler.everyone) if question else None
    if not question or not curve or len(curve.thresholds) == 1:
        return
    rules = {
        "Youden's index": curve.youden_threshold,
        "nearest the ideal corner": curve.corner_threshold,
    }
    for rule, best in rules.items():
        name, threshold = "{} ({} by {})".format(rule, *question), max(best, lowest)
        false_rate, sensitivity = curve.passing(threshold)
        point = detection.operating_point(resampler, counted, name, threshold)
        yield replace(point, on_roc=(round(sensitivity, 4), round(1 - false_rate, 4)))


def _rate_point(resampler: Resampler, counted: Tally, rate: float) -> Iterator[OperatingPoint]:
    if counted.searched:
        curve = marks_population(resampler, counted).curve(resampler.everyone)
        threshold = float(curve.thresholds[curve.index_at(rate)])
        if np.isfinite(threshold):
            name = f"at most {rate:g} false marks per image"
            yield detection.operating_point(resampler, counted, name, threshold)
