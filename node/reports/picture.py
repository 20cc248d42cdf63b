"""A mammogram reduced for display, and marks on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from processing.images import Floats, Mammogram, Pixels, transform
from processing.outlines import Affine
from processing.polygons import widened
from processing.records import Finding, Point

type Grey = NDArray[np.uint8]

PICTURE_HEIGHT_PX = 1640
# A mark stands this far off the lesion, whose margin is what a reader looks at.
STAND_OFF_MM = 3.0


@dataclass(frozen=True)
class Placement:
    """How a picture relates to the image's stored matrix."""

    from_source: Affine
    spacing_mm: float
    size_px: tuple[int, int]
    """Width and height."""

    def place(self, points: Sequence[Point] | Floats) -> Floats:
        """Move source (column, row) positions into the picture."""
        return transform(np.array(self.from_source), np.array(points, float))


@dataclass(frozen=True)
class Picture:
    """Square pixels, hung as in a reading room: a right breast's chest wall on the right."""

    png: bytes
    placement: Placement

    @property
    def pixels(self) -> Grey:
        """The decoded picture."""
        return np.asarray(
            cv2.imdecode(np.frombuffer(self.png, np.uint8), cv2.IMREAD_GRAYSCALE), np.uint8
        )


def make_picture(mammogram: Mammogram, laterality: str) -> Picture:
    """Reduce a mammogram so that its longer side has `PICTURE_HEIGHT_PX` pixels."""
    spacing_mm = max(mammogram.size_mm) / PICTURE_HEIGHT_PX
    pixels, placement = hung(mammogram, laterality, spacing_mm)
    return Picture(as_png(np.asarray(cv2.convertScaleAbs(pixels, alpha=255), np.uint8)), placement)


def hung(mammogram: Mammogram, laterality: str, spacing_mm: float) -> tuple[Pixels, Placement]:
    """Return a mammogram in square pixels, the way round that a reader expects."""
    grey = mammogram.resampled(spacing_mm)
    from_source = cv2.invertAffineTransform(mammogram.source_from_mm) / spacing_mm
    if laterality == "R":
        grey = np.asarray(cv2.flip(grey, 1), np.float32)
        from_source[0] = [0, 0, grey.shape[1]] - from_source[0]
    (a, b, c), (d, e, f) = from_source.tolist()
    return grey, Placement(((a, b, c), (d, e, f)), spacing_mm, (grey.shape[1], grey.shape[0]))


def as_png(pixels: Grey) -> bytes:
    """Encode a picture."""
    return cv2.imencode(".png", pixels)[1].tobytes()


def stand_off(finding: Finding, pixel_mm: tuple[float, float]) -> Floats:
    """Return a ring around a finding, in source pixels, wide enough to hide nothing."""
    return widened(finding.geometry.outline, np.divide(STAND_OFF_MM, pixel_mm))
