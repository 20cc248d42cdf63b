"""How the CAD's outlines compare with the truth's. Monte Carlo trials cannot see such a bias."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from processing.assessment.overlap import dice, drawn
from processing.assessment.resampling import Estimate, Resampler, known_means
from processing.assessment.scoring import Target
from processing.assessment.truth import fill
from processing.images import Floats
from processing.polygons import UNIT_CIRCLE, area
from processing.records import Finding


@dataclass(frozen=True)
class SizeAgreement:
    """The longer side of the box around a required mark, over that of its lesion's box."""

    lesions: int
    median_ratio: float
    ratio_percentile_5: float
    ratio_percentile_95: float


@dataclass(frozen=True)
class OutlineAgreement:
    """The strongest mark on each traced lesion, required or optional, against the tracing."""

    found: int
    missed: int
    dice: Estimate
    disc_dice: Estimate
    """Of a disc with the mark's centre and area."""


def size_agreement(targets: Sequence[Target]) -> SizeAgreement | None:
    """Compare each marked lesion with its strongest mark; None if no lesion has a size and one."""
    ratios = [
        (np.ptp(mark.geometry.outline, axis=0) * target.case.spacing_mm).max() / true_mm
        for target in targets
        if (mark := target.best)
        and mark.is_required
        and (true_mm := target.case.size_mm(target.lesion))
    ]
    if not ratios:
        return None
    return SizeAgreement(len(ratios), *np.percentile(ratios, [50, 5, 95]).round(3).tolist())


def outline_agreement(resampler: Resampler, targets: Sequence[Target]) -> OutlineAgreement | None:
    """Return the mean Dice coefficients; None if no traced lesion has a mark."""
    rows = outline_dice(targets)
    found = int(np.isfinite(rows[:, 0]).sum())
    if not found:
        return None
    patients = resampler.indices(each.case for each in targets)
    means = resampler.without_trials.estimate(lambda w, _: known_means(rows, w[patients]))
    traced = sum(bool(each.lesion.traced) for each in targets)
    return OutlineAgreement(found, traced - found, *means)


def outline_dice(targets: Sequence[Target]) -> Floats:
    """Return a row for each lesion, of mark and disc; NaN without a mark or a tracing."""
    rows = [_dice(x, x.best) if x.best and x.lesion.traced else [np.nan] * 2 for x in targets]
    return np.reshape(rows, (-1, 2))


def _dice(target: Target, mark: Finding) -> list[float]:
    assert target.case.spacing_mm, "an image that has a mark has a spacing"
    outline, spacing_mm = np.array(mark.geometry.outline), np.array(target.case.spacing_mm)
    radius_mm = np.sqrt(area(outline * spacing_mm) / np.pi)
    disc = mark.geometry.centre + UNIT_CIRCLE * radius_mm / spacing_mm
    truth = fill(target.lesion.outlines, target.case.shape)
    return [dice(drawn([tuple(map(tuple, x))], truth.shape), truth) for x in (outline, disc)]
