"""How well the outlines of breast, muscle and dense tissue agree with true masks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from processing.assessment.resampling import Estimate, Resampler, known_means
from processing.assessment.scoring import Case
from processing.images import Floats, Mask
from processing.records import Anatomy, Outline

# Where a mask runs along the image's edge it says nothing of the anatomy.
EDGE_MM = 2.0
SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Overlap:
    """One part of one image. The distances are None unless both boundaries exist."""

    case: int
    dice: float
    mean_distance_mm: float | None
    distance_95_mm: float | None
    """The 95th percentile: Hausdorff's distance without its outliers."""


@dataclass(frozen=True)
class PartAgreement:
    """One part over many images; each figure is a mean of theirs."""

    part: str
    dice: Estimate
    mean_distance_mm: Estimate
    distance_95_mm: Estimate
    images: tuple[Overlap, ...]
    """The worst first."""


def overlaps(case: Case, truth: Mapping[str, Mask]) -> dict[str, Overlap]:
    """Compare each true mask with the analysis. An image without anatomy scores 0."""
    return {
        part: _overlap(case, drawn(_outlines(case.result.anatomy, part), mask.shape), mask)
        for part, mask in truth.items()
    }


def part_agreements(
    resampler: Resampler, compared: Sequence[tuple[Case, Mapping[str, Overlap]]]
) -> tuple[PartAgreement, ...]:
    """Summarise each part that some image has a mask of."""
    parts = sorted({part for _, by_part in compared for part in by_part})
    return tuple(
        _summary(resampler, part, [(case, each[part]) for case, each in compared if part in each])
        for part in parts
    )


def dice(first: Mask, second: Mask) -> float:
    """Return the Dice coefficient; two empty masks agree."""
    total = int(first.sum() + second.sum())
    return 2 * int((first & second).sum()) / total if total else 1.0


def drawn(outlines: Sequence[Outline], shape: tuple[int, ...]) -> Mask:
    """Return the pixels that an odd number of the outlines enclose."""
    canvas = np.zeros(shape, np.uint8)
    polygons = [np.rint((np.array(each) - 0.5) * 2**SUBPIXEL_BITS) for each in outlines if each]
    cv2.fillPoly(canvas, [each.astype(np.int32) for each in polygons], (1,), shift=SUBPIXEL_BITS)
    return canvas > 0


def boundary_distances_mm(first: Mask, second: Mask, spacing_mm: tuple[float, float]) -> Floats:
    """Return the distance from every point of either boundary to the other; none if one is none."""
    ours, theirs = (_boundary_mm(mask, spacing_mm) for mask in (first, second))
    if not len(ours) or not len(theirs):
        return np.zeros(0)
    return np.concatenate([KDTree(a).query(b)[0] for a, b in ((ours, theirs), (theirs, ours))])


def _outlines(anatomy: Anatomy | None, part: str) -> Sequence[Outline]:
    if not anatomy:
        return ()
    return {"breast": (anatomy.breast,), "pectoral": (anatomy.pectoral,), "dense": anatomy.dense}[
        part
    ]


def _overlap(case: Case, found: Mask, true: Mask) -> Overlap:
    distances = boundary_distances_mm(found, true, case.spacing_mm) if case.spacing_mm else ()
    mean_mm, far_mm = (
        np.round([np.mean(distances), np.percentile(distances, 95)], 2).tolist()
        if len(distances)
        else (None, None)
    )
    overlap = dice(found, true) if case.result.anatomy else 0
    return Overlap(case.number, round(overlap, 4), mean_mm, far_mm)


def _boundary_mm(mask: Mask, spacing_mm: tuple[float, float]) -> Floats:
    is_rim = mask & (cv2.erode(mask.astype(np.uint8), np.ones((3, 3), np.uint8)) == 0)
    points_mm = (np.argwhere(is_rim)[:, ::-1] + 0.5) * spacing_mm
    far_corner_mm = np.multiply(mask.shape[::-1], spacing_mm)
    is_inside = (np.minimum(points_mm, far_corner_mm - points_mm) > EDGE_MM).all(axis=1)
    return np.asarray(points_mm[is_inside], float)


def _summary(
    resampler: Resampler, part: str, compared: Sequence[tuple[Case, Overlap]]
) -> PartAgreement:
    patients = resampler.indices(case for case, _ in compared)
    images = [each for _, each in compared]
    figures = np.array([(x.dice, x.mean_distance_mm, x.distance_95_mm) for x in images], float)
    overlap, mean_mm, far_mm = resampler.without_trials.estimate(
        lambda weights, _: known_means(figures, weights[patients])
    )
    return PartAgreement(
        part, overlap, mean_mm, far_mm, tuple(sorted(images, key=lambda x: x.dice))
    )
