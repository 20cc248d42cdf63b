"""From the network's maps to a breast's parts: skin line, muscle, nipple and dense tissue."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from processing.anatomy.breast import GRID_MM, Breast, distance_mm, filled, largest_part
from processing.anatomy.encoding import PIXEL_MM, SHRINK, shrunk
from processing.anatomy.frame import Frame
from processing.anatomy.nipple import find_nipple
from processing.anatomy.pectoral import muscle_shares, muscle_widths_mm
from processing.images import Floats, Mask, Pixels, UnusableImageError

# Anything smaller is a film's edge or a fold of skin.
SMALLEST_MUSCLE_MM2 = 100.0
# The muscle's edge is rarely flatter than this, in millimetres back for each one down.
STEEPEST_SLOPE = 0.7
# The nipple lies between where the breast is deepest from the detector's edge and from the muscle.
NIPPLE_SLOPE_SHARE = 0.6
SMALLEST_TISSUE_MM2 = 400.0


@dataclass(frozen=True)
class Layout:
    """A breast, cut to the network's extent, with what the network makes of it."""

    breast: Breast
    maps: Pixels
    may_show_muscle: bool

    @cached_property
    def body(self) -> Mask:
        """All within the skin line, on the breast's grid."""
        body = filled(largest_part((self.enlarged(self.maps[0]) > 0) & self.breast.mask))
        if body.sum() * GRID_MM**2 < SMALLEST_TISSUE_MM2:
            raise UnusableImageError("no skin line was found")
        return body

    @cached_property
    def muscle_widths_mm(self) -> Floats:
        """For each row of the network's grid."""
        widths_mm = muscle_widths_mm(self.maps[1], PIXEL_MM) * self.may_show_muscle
        widths_mm = np.minimum(widths_mm, shrunk(self.body).sum(axis=1) * PIXEL_MM)
        return np.asarray(widths_mm * (widths_mm.sum() * PIXEL_MM >= SMALLEST_MUSCLE_MM2), float)

    @property
    def muscle_outline_mm(self) -> Floats:
        """Empty if there is no muscle."""
        widths_mm = self.muscle_widths_mm[self._muscle_rows]
        if not len(widths_mm):
            return np.zeros((0, 2))
        edge = np.column_stack([widths_mm, (self._muscle_rows + 0.5) * PIXEL_MM])
        top_mm, bottom_mm = edge[0, 1] - PIXEL_MM / 2, edge[-1, 1] + PIXEL_MM / 2
        corners = [[0, top_mm], [widths_mm[0], top_mm]]
        return np.vstack([corners, edge[1::2], [[0, bottom_mm]]])

    @property
    def muscle(self) -> Pixels:
        """Its share of each pixel of the network's grid."""
        return muscle_shares(self.muscle_widths_mm, self.maps.shape[2], PIXEL_MM)

    @cached_property
    def tissue(self) -> Mask:
        """The breast without the muscle, on the network's grid."""
        return np.asarray(shrunk(self.body) - self.muscle > 0.5)

    @cached_property
    def skin_depth_mm(self) -> Pixels:
        """How far each pixel of the network's grid lies under the skin."""
        return shrunk(distance_mm(self.body | (np.arange(self.body.shape[1]) < 2 * SHRINK)))

    @cached_property
    def frame(self) -> Frame:
        """The chest wall is the muscle's edge or, without one, the detector's."""
        slope, offset_mm = self._chest_wall()
        nipple_mm = find_nipple(self.breast, self.body, _normal(NIPPLE_SLOPE_SHARE * slope))
        forward = _normal(slope)
        depth_mm = max(float((nipple_mm - [offset_mm, 0]) @ forward), 1)
        x, y, nipple_x, nipple_y = np.round([*nipple_mm - depth_mm * forward, *nipple_mm], 2)
        return Frame((float(x), float(y)), (float(nipple_x), float(nipple_y)))

    def enlarged(self, image: Pixels) -> Pixels:
        """Interpolate from the network's grid to the breast's."""
        rows, columns = self.breast.mask.shape
        return np.asarray(cv2.resize(image, None, fx=SHRINK, fy=SHRINK)[:rows, :columns], "f4")

    @property
    def _muscle_rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.muscle_widths_mm > 0.1)

    def _chest_wall(self) -> tuple[float, float]:
        """Return the line x = offset - slope * y."""
        if len(self._muscle_rows) < 2:
            return 0.0, 0.0
        x_mm, y_mm = self.muscle_widths_mm[self._muscle_rows], (self._muscle_rows + 0.5) * PIXEL_MM
        slope = float(np.clip(-np.polyfit(y_mm, x_mm, 1)[0], 0, STEEPEST_SLOPE))
        return slope, float(np.mean(x_mm + slope * y_mm))


def _normal(slope: float) -> Floats:
    return np.asarray(np.array([1, slope]) / np.hypot(1, slope), float)
