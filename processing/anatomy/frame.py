"""A breast's own coordinates: along the posterior nipple line, and across it."""

from dataclasses import dataclass

import numpy as np

from processing.images import Complexes, Floats
from processing.records import Point


@dataclass(frozen=True)
class Frame:
    """The line from the chest wall, at a right angle to it, to the nipple."""

    origin_mm: Point
    nipple_mm: Point

    @property
    def depth_mm(self) -> float:
        """The length of the posterior nipple line."""
        return abs(self._axis)

    def located(self, points_mm: Floats) -> Complexes:
        """Return millimetres forward of the chest wall + 1j * millimetres away from the axilla."""
        offsets = (points_mm - self.origin_mm) @ np.array([1, 1j])
        return np.asarray(offsets * abs(self._axis) / self._axis, complex)

    def placed(self, located: Complexes) -> Floats:
        """Return the positions in the image; the inverse of `located`."""
        offsets = located * self._axis / abs(self._axis)
        return np.asarray(np.stack([offsets.real, offsets.imag], axis=-1) + self.origin_mm, float)

    @property
    def angle_deg(self) -> float:
        """How far the line slopes downwards."""
        return float(np.angle(self._axis, deg=True))

    @property
    def _axis(self) -> complex:
        return complex(*self.nipple_mm) - complex(*self.origin_mm)
