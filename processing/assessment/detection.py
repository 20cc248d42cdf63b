"""FROC analysis of one kind of lesion, extended with measurement uncertainty."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from processing.assessment.curves import Curve
from processing.assessment.populations import Population, grouped, marks_population
from processing.assessment.resampling import (
    Estimate,
    Resampler,
    patient_count,
    widened_rate,
    widened_share,
)
from processing.assessment.scoring import Case, Tally, Target, highest_scores, tally
from processing.images import Floats

REPORTED_RATES = (0.25, 0.5, 1.0, 2.0, 3.0)
CURVE_RATES = np.linspace(0, 3, 61)
SIZE_BINS_MM = {"under 10 mm": 10, "10 to 20 mm": 20, "20 to 30 mm": 30, "30 mm and over": np.inf}
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Point:
    """A curve's sensitivity at one false rate."""

    false_rate: float
    sensitivity: Estimate


@dataclass(frozen=True)
class OperatingPoint:
    """What one threshold gives."""

    name: str
    threshold: float
    lesions: int
    images: int
    sensitivity: Estimate
    false_marks_per_image: Estimate
    on_roc: tuple[float, float] | None = None
    """Sensitivity and specificity on the ROC that it was chosen from."""


@dataclass(frozen=True)
class Froc:
    """Sensitivity against false marks per image."""

    points: tuple[Point, ...]
    curve: tuple[Point, ...]
    highest_false_rate: float | None
    """Where the reported marks run out; beyond it the curve is flat."""
    configured: OperatingPoint


@dataclass(frozen=True)
class Burden:
    """What the required marks cost a reader, in studies whose every image was searched."""

    studies: int
    false_marks_per_study: Estimate
    normal_studies: int
    normal_studies_without_mark: Estimate


@dataclass(frozen=True)
class Marking:
    """Required marks by image, which needs no boxes."""

    images_with_lesion: int
    share_marked: Estimate
    """Anywhere in the image."""
    images_without_lesion: int
    marks_per_image_without: Estimate
    benign_images: int
    """Those of BI-RADS 1 or 2 without such a lesion."""
    marks_per_benign_image: Estimate


def points(resampler: Resampler, scores: Population, rates: Floats) -> tuple[Point, ...]:
    """Return an FROC's or an ROC's sensitivity at each false rate."""
    read = Curve.roc_sensitivity_at if scores.image_patients is None else Curve.sensitivity_at
    estimates = resampler.estimate(lambda weights, trial: read(scores.curve(weights, trial), rates))
    patients = patient_count(scores.positive_patients)
    return tuple(
        Point(round(float(rate), 4), widened_share(each, patients))
        for rate, each in zip(rates, estimates, strict=True)
    )


def operating_point(
    resampler: Resampler, counted: Tally, name: str, threshold: float
) -> OperatingPoint:
    """Return the sensitivity and false marks of the scores at or above a threshold."""
    scores = marks_population(resampler, counted)
    rate, sensitivity = resampler.estimate(
        lambda weights, trial: scores.curve(weights, trial).passing(threshold)
    )
    sensitivity = widened_share(sensitivity, patient_count(scores.positive_patients))
    rate = widened_rate(rate, patient_count(resampler.indices(counted.searched)))
    return OperatingPoint(
        name, threshold, len(counted.targets), len(counted.searched), sensitivity, rate
    )


def froc(resampler: Resampler, counted: Tally, threshold: float) -> Froc:
    """Return the curve, its usual points and the configured one."""
    curve = points(resampler, marks_population(resampler, counted), CURVE_RATES)
    images = len(counted.searched)
    return Froc(
        points=tuple(point for point in curve if point.false_rate in REPORTED_RATES),
        curve=curve,
        highest_false_rate=round(len(counted.false_marks) / images, 4) if images else None,
        configured=operating_point(resampler, counted, "configured", threshold),
    )


def malignant_only(counted: Tally) -> Tally:
    """Marks on benign lesions then count neither as hits nor as false."""
    return replace(counted, targets=[each for each in counted.targets if each.lesion.is_malignant])


def burden(resampler: Resampler, cases: Sequence[Case], kind: str, threshold: float) -> Burden:
    """Count false marks by study."""
    studies = [
        group
        for group in grouped(cases, "study")
        if all(case.truth.is_located(kind) and case.was_searched(kind) for case in group)
    ]
    counts = np.zeros((len(studies), 1 + resampler.trials))
    for row, group in zip(counts, studies, strict=True):
        row += (marks_population(resampler, tally(group, kind)).negatives >= threshold).sum(axis=0)
    patients = resampler.indices(group[0] for group in studies)
    is_normal = np.array([all(case.truth.is_normal for case in group) for group in studies], bool)

    def statistic(weights: Floats, trial: int) -> Floats:
        each, normal = weights[patients], weights[patients] * is_normal
        return np.array(
            [
                each @ counts[:, trial] / (each.sum() or np.nan),
                normal @ (counts[:, trial] == 0) / (normal.sum() or np.nan),
            ]
        )

    per_study, unmarked = resampler.estimate(statistic)
    per_study = widened_rate(per_study, patient_count(patients))
    unmarked = widened_share(unmarked, patient_count(patients[is_normal]))
    return Burden(len(studies), per_study, int(is_normal.sum()), unmarked)


def marking(resampler: Resampler, cases: Sequence[Case], kind: str, threshold: float) -> Marking:
    """Count the marks on images that show a lesion of this kind, and on those that do not."""

    def mean(group: Sequence[Case], most: float) -> tuple[Estimate, int]:
        counts = np.zeros((len(group), 1 + resampler.trials))
        for row, case in zip(counts, group, strict=True):
            for mark in (each for each in case.result.marks if each.kind == kind):
                row += highest_scores([mark.score], resampler.trials) >= threshold
        patients, capped = resampler.indices(group), np.minimum(counts, most)
        [estimate] = resampler.estimate(
            lambda w, trial: w[patients] @ capped[:, trial] / (w[patients].sum() or np.nan)
        )
        return estimate, patient_count(patients)

    showing = [case for case in cases if case.truth.shows(kind)]
    without = [x for x in cases if x.truth.shows(kind) is False and x.was_searched(kind)]
    benign = [case for case in without if case.truth.is_benign]
    return Marking(
        images_with_lesion=len(showing),
        share_marked=widened_share(*mean(showing, 1)),
        images_without_lesion=len(without),
        marks_per_image_without=widened_rate(*mean(without, np.inf)),
        benign_images=len(benign),
        marks_per_benign_image=widened_rate(*mean(benign, np.inf)),
    )


def breakdowns(
    resampler: Resampler, cases: Sequence[Case], kind: str, threshold: float
) -> Mapping[str, tuple[OperatingPoint, ...]]:
    """Return the configured point by density, lesion size and device."""
    parts = {
        "density": _by_label(cases, kind, [case.truth.density for case in cases]),
        "lesion size": _by_size(tally(cases, kind).targets),
        "device": _by_label(cases, kind, [case.device for case in cases]),
    }
    return {
        factor: tuple(
            operating_point(resampler, counted, name, threshold) for name, counted in groups
        )
        for factor, groups in parts.items()
    }


def _by_label(
    cases: Sequence[Case], kind: str, labels: Sequence[str]
) -> Iterator[tuple[str, Tally]]:
    groups = defaultdict(list)
    for case, label in zip(cases, labels, strict=True):
        groups[label or UNKNOWN].append(case)
    for label in sorted(groups):
        yield label, tally(groups[label], kind)


def _by_size(targets: Sequence[Target]) -> Iterator[tuple[str, Tally]]:
    groups: dict[str, list[Target]] = {name: [] for name in (*SIZE_BINS_MM, UNKNOWN)}
    for target in targets:
        size_mm = target.case.size_mm(target.lesion)
        fitting = (
            name for name, limit in SIZE_BINS_MM.items() if size_mm is not None and size_mm < limit
        )
        groups[next(fitting, UNKNOWN)].append(target)
    return ((name, Tally([], members, [])) for name, members in groups.items() if members)
