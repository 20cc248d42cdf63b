"""Outlines a cluster's calcifications, and measures the paper's seven features.

The paper only names them; docs/methods.md defines each. None depends on the image's grey scale.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage
from scipy.special import entr

from processing.calcifications import symptoms
from processing.calcifications.encoding import GRID_MM, KNEE
from processing.calcifications.singles import Field
from processing.images import Floats, Mask, Pixels
from processing.polygons import area, hull, widened

# No microcalcification reaches farther from its peak, and no peak lies farther from where it
# was found.
REACH_MM, SEEK_MM = 0.8, 0.15
# The tissue this close to the hull counts as part of the cluster.
RIM_MM = 0.5
SURROUNDINGS_PX = 4
# Relief is cut into levels of this height for the entropies.
LEVEL_HEIGHT, LEVELS = 0.25, 32


_IN_PLANE = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))


@dataclass(frozen=True)
class Cluster:
    """Three or more calcifications in a field. Positions are (x, y) from its corner."""

    field: Field
    found_mm: Floats
    """Where they were found."""

    @property
    def centres_mm(self) -> Floats:
        """Their peaks in the enhanced image."""
        return np.asarray((self._peaks_px + 0.5) * self.field.fine_mm, float)

    @property
    def outlines_mm(self) -> list[Floats]:
        """Each one's convex outline."""
        corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
        return [
            hull(np.argwhere(body)[:, None, ::-1] + corners + peak - self._reach)
            * self.field.fine_mm
            for body, peak in zip(self._bodies, self._peaks_px, strict=True)
        ]

    @cached_property
    def hull_mm(self) -> Floats:
        """The convex hull of their centres, widened by the rim."""
        return widened(self.centres_mm, RIM_MM)

    @property
    def tallest_mm(self) -> Floats:
        """The centre of the one that enhancement raises most."""
        return np.asarray(self.centres_mm[np.argmax(self.heights)], float)

    @property
    def heights(self) -> Pixels:
        """Their peaks' detail, in grey levels."""
        return self._peak_squares[:, self._reach, self._reach]

    def counted(self) -> dict[str, float]:
        """Return S1 to S3."""
        areas_mm2 = self._bodies.sum(axis=(1, 2)) * self.field.fine_mm**2
        return {
            symptoms.COUNT.name: len(self.found_mm),
            symptoms.SMALLEST_AREA.name: float(areas_mm2.min()),
            symptoms.HULL_AREA.name: area(self.hull_mm),
        }

    def textures(self) -> dict[str, float]:
        """Return S4 to S7, from the relief, whose grid is the same for every device."""
        relief = self.field.relief
        levels = np.clip(relief / LEVEL_HEIGHT + LEVELS / 4, 0, LEVELS - 1).astype(np.intp)
        inside = np.zeros(relief.shape, np.uint8)
        cv2.fillConvexPoly(inside, (self.hull_mm / GRID_MM).astype(np.int32), (1,))
        cells = (self.centres_mm / GRID_MM).astype(int)
        heights = KNEE * np.sinh(_squares(relief, cells, SURROUNDINGS_PX))
        peaks = heights[:, *[slice(SURROUNDINGS_PX - 1, SURROUNDINGS_PX + 2)] * 2].max(axis=(1, 2))
        near = _squares(levels, cells, SURROUNDINGS_PX)
        return {
            symptoms.CLUSTER_ENTROPY.name: entropy_bits(levels[inside > 0]),
            symptoms.MEAN_CONTRAST.name: float(np.mean(peaks - np.median(heights, axis=(1, 2)))),
            symptoms.MEAN_ENTROPY.name: float(np.mean([entropy_bits(each) for each in near])),
            symptoms.SUM_ENTROPY.name: sum_entropy_bits(levels, inside > 0),
        }

    @property
    def _reach(self) -> int:
        return round(REACH_MM / self.field.fine_mm)

    @cached_property
    def _detail(self) -> Pixels:
        return self.field.on_fine_grid(self.field.wavelets.detail)

    @cached_property
    def _peaks_px(self) -> NDArray[np.intp]:
        found_px = (self.found_mm / self.field.fine_mm).astype(int)
        seek = round(SEEK_MM / self.field.fine_mm)
        offsets = np.argwhere(np.ones((2 * seek + 1,) * 2))[:, ::-1] - seek
        # Where denoising has left nothing, the place stays as it was found.
        heights = _squares(self._detail, found_px, seek).reshape(len(found_px), -1)
        best = np.argmax(heights - 1e-7 * np.hypot(*offsets.T), axis=1)
        return np.asarray(found_px + offsets[best], np.intp)

    @cached_property
    def _peak_squares(self) -> Pixels:
        return _squares(self._detail, self._peaks_px, self._reach)

    @cached_property
    def _bodies(self) -> Mask:
        """Around each peak, the connected pixels above half its height over the lower quartile."""
        half = (self.heights + np.quantile(self._peak_squares, 0.25, axis=(1, 2))) / 2
        is_high = self._peak_squares > half[:, None, None]
        is_high[:, self._reach, self._reach] = True
        labels, _ = ndimage.label(is_high, _IN_PLANE)
        return np.asarray(labels == labels[:, self._reach, self._reach, None, None])


def entropy_bits(levels: NDArray[np.intp]) -> float:
    """Return the Shannon entropy of a histogram of whole numbers."""
    return float(entr(np.bincount(levels.ravel()) / levels.size).sum() / np.log(2))


def sum_entropy_bits(levels: NDArray[np.intp], inside: Mask) -> float:
    """Return Haralick's f8: the entropy of the sum of two neighbours, in all four directions."""
    here, there = np.s_[:-1], np.s_[1:]
    pairs = [
        ((np.s_[:], here), (np.s_[:], there)),
        ((here, np.s_[:]), (there, np.s_[:])),
        ((here, here), (there, there)),
        ((here, there), (there, here)),
    ]
    return entropy_bits(
        np.concatenate([(levels[a] + levels[b])[inside[a] & inside[b]] for a, b in pairs])
    )


def _squares[Number: (np.float32, np.intp)](
    image: NDArray[Number], centres_px: NDArray[np.intp], reach: int
) -> NDArray[Number]:
    """Cut a square around each (x, y)."""
    windows = sliding_window_view(np.pad(image, reach, "edge"), (2 * reach + 1,) * 2)
    columns, rows = np.clip(centres_px, 0, np.subtract(image.shape[::-1], 1)).T
    return np.asarray(windows[rows, columns])
