"""From masks to outlines, and from millimetres to the stored matrix."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from processing.images import Floats, Mammogram, Mask, transform
from processing.polygons import as_outline
from processing.records import Geometry, Outline, Point

type Affine = tuple[tuple[float, float, float], tuple[float, float, float]]


@dataclass(frozen=True)
class Patch:
    """A rectangle of an upright image, with positions in millimetres from its own corner."""

    source_from_mm: Affine
    size_mm: Point

    @classmethod
    def of(cls, mammogram: Mammogram, corner_mm: Point = (0, 0)) -> Patch:
        """Return all of an image that lies to the right of and below a corner."""
        origin = transform(mammogram.source_from_mm, np.array(corner_mm))
        (a, b, c), (d, e, f) = np.column_stack([mammogram.source_from_mm[:, :2], origin]).tolist()
        width_mm, height_mm = np.subtract(mammogram.size_mm, corner_mm).tolist()
        return cls(((a, b, c), (d, e, f)), (width_mm, height_mm))

    def in_source(self, points_mm: ArrayLike) -> Outline:
        """Move points into the stored matrix, and keep them inside it."""
        inside_mm = np.clip(np.reshape(points_mm, (-1, 2)), 0, self.size_mm)
        points = np.abs(transform(np.array(self.source_from_mm), inside_mm).round(1))
        return as_outline(points)

    def geometry_in_source(self, geometry: Geometry) -> Geometry:
        """The same for a centre with its outlines."""
        [centre] = self.in_source(geometry.centre)
        outlines = geometry.outline, geometry.inner, geometry.outer
        return Geometry(centre, *map(self.in_source, outlines))

    def in_mm(self, points: ArrayLike) -> Floats:
        """The inverse of `in_source`."""
        inverse = cv2.invertAffineTransform(np.array(self.source_from_mm))
        return transform(np.asarray(inverse, float), np.asarray(points, float))


def outlines_mm(mask: Mask, pixel_mm: float, smallest_mm2: float = 0) -> list[Floats]:
    """Return the polygons around a mask's parts and holes, the largest first."""
    contours, _ = cv2.findContours(corner_grid(mask), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    simplified = (cv2.approxPolyDP(contour, 1.0, closed=True) for contour in contours)
    kept = [each for each in simplified if cv2.contourArea(each) * pixel_mm**2 > smallest_mm2]
    return [
        each[:, 0].astype(float) * pixel_mm
        for each in sorted(kept, key=cv2.contourArea, reverse=True)
    ]


def corner_grid(mask: Mask) -> NDArray[np.uint8]:
    """Return the corners of a mask's pixels, as the pixels of a grid that is shifted by a half."""
    return np.asarray(cv2.dilate(np.pad(mask, (0, 1)).view(np.uint8), np.ones((2, 2), np.uint8)))
