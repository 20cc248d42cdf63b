"""The block measure of Abdel-Dayem and El-Sakka, section III.C.

Both masks are cut into n x n blocks, and a block with one marked pixel is marked. A block of one
pixel gives a pixel-wise measure; a block of the whole image, the screening mode.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from processing.assessment.scoring import Case
from processing.assessment.truth import fill
from processing.images import Mask
from processing.quantities import Interval

WHOLE_IMAGE = 1 << 16
"""A block size above DICOM's largest Rows and Columns."""
CURVE_SIZES_PX = (*(2**power for power in range(11)), WHOLE_IMAGE)


class Counts(NamedTuple):
    """Blocks, in the order of the paper's tables."""

    true_positive: int
    false_positive: int
    true_negative: int
    false_negative: int

    def fractions(self) -> dict[str, float | None]:
        """Equations 10 and 12 to 14; None where the paper prints N/A."""
        tp, fp, tn, fn = self
        parts = {
            "true_positive_fraction": (tp, tp + fn),
            "false_positive_fraction": (fp, fp + tn),
            "precision": (tp, tp + fp),
            "overlap_ratio": (tp, tp + fp + fn),
        }
        return {name: part / whole if whole else None for name, (part, whole) in parts.items()}


@dataclass(frozen=True)
class Average:
    """A fraction's mean over the images that define it, with normal intervals clipped to 0..1."""

    images: int
    mean: float | None
    standard_deviation: float | None = None
    interval_95: Interval | None = None
    interval_99: Interval | None = None


@dataclass(frozen=True)
class BlockMeasure:
    """The measure at one block size."""

    block_px: int | None
    """None for the whole image."""
    averages: Mapping[str, Mapping[str, Average]]
    """By group of images, then by fraction."""
    pooled: Mapping[str, float | None]
    """All images as one mosaic, as in the paper's curve over block sizes."""


def count_blocks(marked: Mask, truth: Mask, sizes_px: Sequence[int]) -> list[Counts]:
    """Compare two masks at each block size. A part of a block at the border is a block."""
    pixels = [np.divmod(np.flatnonzero(mask), mask.shape[1]) for mask in (marked, truth)]
    counts = []
    for size in sizes_px:
        ours, theirs = blocks = np.zeros((2, *(-(-side // size) for side in marked.shape)), bool)
        for grid, (rows, columns) in zip(blocks, pixels, strict=True):
            grid[rows // size, columns // size] = True
        tp = int(np.count_nonzero(ours & theirs))
        fp, fn = (int(np.count_nonzero(grid)) - tp for grid in blocks)
        counts.append(Counts(tp, fp, ours.size - tp - fp - fn, fn))
    return counts


def averages(counts: Sequence[Counts]) -> dict[str, Average]:
    """Average each fraction over the images."""
    rows = [each.fractions() for each in counts]
    names = Counts(0, 0, 0, 0).fractions()
    return {name: _average([v for row in rows if (v := row[name]) is not None]) for name in names}


def block_measures(cases: Sequence[Case], kind: str, chosen_px: int) -> tuple[BlockMeasure, ...]:
    """Compare the required marks' outlines with the truth, at the curve's sizes and one more."""
    sizes_px = sorted({*CURVE_SIZES_PX, min(chosen_px, WHOLE_IMAGE)})
    groups: dict[str, list[list[Counts]]] = {"with a lesion": [], "without": []}
    for case in cases:
        truth = [o for each in case.truth.lesions if each.kind == kind for o in each.outlines]
        if case.truth.is_located(kind) and (truth or case.was_searched(kind)):
            marks = [
                np.array(m.geometry.outline) for m in case.result.required_marks if m.kind == kind
            ]
            # An unreadable file has no size, but its lesions are missed all the same.
            width, height = np.concatenate([[[0, 0]], *truth]).max(axis=0).astype(int) + 1
            shape = case.shape if all(case.shape) else (height, width)
            counts = count_blocks(fill(marks, shape), fill(truth, shape), sizes_px)
            groups["with a lesion" if truth else "without"].append(counts)
    groups["all"] = groups["with a lesion"] + groups["without"]
    return tuple(
        _measure(size, {name: [image[index] for image in group] for name, group in groups.items()})
        for index, size in enumerate(sizes_px)
    )


def _measure(size_px: int, groups: Mapping[str, Sequence[Counts]]) -> BlockMeasure:
    total = Counts(*np.reshape(groups["all"], (-1, 4)).sum(axis=0, dtype=int).tolist())
    return BlockMeasure(
        block_px=None if size_px == WHOLE_IMAGE else size_px,
        averages={name: averages(counts) for name, counts in groups.items()},
        pooled={name: value and round(value, 4) for name, value in total.fractions().items()},
    )


def _average(values: Sequence[float]) -> Average:
    if len(values) < 2:
        return Average(len(values), round(values[0], 4) if values else None)
    mean, deviation = float(np.mean(values)), float(np.std(values, ddof=1))

    def interval(confidence: float) -> Interval:
        half_width = float(ndtri((1 + confidence) / 2) * deviation / np.sqrt(len(values)))
        return round(max(mean - half_width, 0.0), 4), round(min(mean + half_width, 1.0), 4)

    return Average(len(values), round(mean, 4), round(deviation, 4), interval(0.95), interval(0.99))
