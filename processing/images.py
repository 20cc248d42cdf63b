"""The images that the stages work on.

Positions are (x, y) in millimetres in the breast, from the top left corner of the upright image.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

type Pixels = NDArray[np.float32]
type Mask = NDArray[np.bool_]
type Floats = NDArray[np.float64]
type Complexes = NDArray[np.complex128]


class UnusableImageError(Exception):
    """An image cannot be analysed. The message is the reason shown to users."""


@dataclass(frozen=True)
class Mammogram:
    """One view, upright: chest wall on the left, axilla at the top, dense tissue bright."""

    pixels: Pixels
    """Displayed grey levels from 0 to 1."""
    spacing_mm: tuple[float, float]
    """Width and height of a pixel."""
    source_from_mm: Floats
    """2 x 3 affine map from a position to (column, row) in the matrix as it was stored."""
    view: str
    """Side and view, such as "L MLO"."""
    has_implant: bool = False
    """What the header says."""
    notes: tuple[str, ...] = ()
    """What a reader should know about how it was read."""
    device: str = ""
    """Its detector and kind of processing."""
    scale_range: tuple[float, float] = (1.0, 1.0)
    """Of a lesion's true size over its size here: its height in the breast is unknown."""

    @property
    def size_mm(self) -> tuple[float, float]:
        """Width and height."""
        rows, columns = self.pixels.shape
        return columns * self.spacing_mm[0], rows * self.spacing_mm[1]

    def resampled(self, spacing_mm: float) -> Pixels:
        """Return the pixels averaged onto a square grid with the same origin."""
        if self.spacing_mm == (spacing_mm, spacing_mm):
            return self.pixels
        scale_x, scale_y = (size_mm / spacing_mm for size_mm in self.spacing_mm)
        resized = cv2.resize(
            self.pixels, None, fx=scale_x, fy=scale_y, interpolation=cv2.INTER_AREA
        )
        return np.asarray(resized, np.float32)


def blurred(pixels: ArrayLike, sigma_px: float) -> Pixels:
    """Apply a Gaussian filter."""
    side = 2 * math.ceil(3 * sigma_px) + 1
    smooth = cv2.GaussianBlur(np.asarray(pixels, np.float32), (side, side), sigma_px)
    return np.asarray(smooth, np.float32)


def pixel_centres_mm(shape: tuple[int, ...], pixel_mm: float) -> Floats:
    """Return the (x, y) of every pixel of a square grid."""
    return np.asarray((np.moveaxis(np.indices(shape)[::-1], 0, -1) + 0.5) * pixel_mm, float)


def pixel_at(point_mm: ArrayLike, shape: tuple[int, ...], pixel_mm: float) -> tuple[int, int]:
    """Return the row and column of a square grid that hold an (x, y), or are nearest to it."""
    place = np.clip(np.divide(point_mm, pixel_mm)[::-1], 0, np.subtract(shape, 1))
    return int(place[0]), int(place[1])


def transform(affine: Floats, points: Floats) -> Floats:
    """Apply a 2 x 3 affine map to points of shape (..., 2)."""
    return np.asarray(points @ affine[:, :2].T + affine[:, 2], float)


def local_mean(pixels: Pixels, mask: Mask, sigma_px: float) -> Pixels:
    """Smooth what is inside the mask without drawing in what is outside."""
    weight = mask.astype(np.float32)
    box = (2 * round(sigma_px * 1.22) + 1,) * 2  # two passes of this box have that sigma

    def smooth(image: Pixels) -> Pixels:
        return np.asarray(cv2.blur(cv2.blur(image, box), box), np.float32)

    return np.asarray(smooth(pixels * weight) / np.maximum(smooth(weight), 1e-3), np.float32)
