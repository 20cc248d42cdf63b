"""What the mass detector reads and writes; shared by training and inference.

The network gives each cell of `STRIDE_PX` pixels a logit for "in the core of a mass", and the
logarithm of the distance from the cell to that mass's edge along `RAY_COUNT` directions.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from processing.anatomy.breast import Breast
from processing.images import Floats, Mask, Pixels
from processing.polygons import directions

STRIDE_PX = 8
# Input sides are multiples of the coarsest feature map's stride.
SIDE_STEP_PX = 32
RAY_COUNT = 16
# The length that an output of 0 stands for: the radius of a typical mass.
RAY_UNIT_PX = 16.0
RAY_DIRECTIONS = directions(RAY_COUNT)
AIR = -3.0
FINE_MM = 0.2
"""The finest pixels that a mass is looked at in."""


def standard_grey(grey: ArrayLike, levels: tuple[float, float]) -> Pixels:
    """Put the tissue's range on a fixed scale, whatever the window."""
    dark, bright = levels
    return np.asarray((np.asarray(grey) - dark) * (3.5 / (bright - dark)) - 1.5, np.float32)


def standardised(pixels: Pixels, mask: Mask, levels: tuple[float, float]) -> Pixels:
    """Put an image on that scale, and blank all but the tissue."""
    return np.where(mask, np.clip(standard_grey(pixels, levels), AIR, 4), AIR).astype(np.float32)


def whole_breast(breast: Breast) -> tuple[Pixels, Floats]:
    """Return the network's input for a breast, and its corner's (x, y) on the breast's grid."""
    x, y, width, height = cv2.boundingRect(breast.mask.astype(np.uint8))
    image = standardised(breast.pixels, breast.mask, breast.tissue_levels)
    margin = SIDE_STEP_PX // 2
    padding = [(margin, margin + -side % SIDE_STEP_PX) for side in (height, width)]
    padded = np.pad(image[y : y + height, x : x + width], padding, constant_values=AIR)
    return padded, np.array([x - margin, y - margin], float)


def cell_centres(shape: tuple[int, ...]) -> Floats:
    """Return the (x, y) of each output cell in the input, whose corner is (0, 0)."""
    rows, columns = np.indices(shape)
    return np.asarray(np.stack([columns, rows], axis=-1) * STRIDE_PX + 0.5, float)
