"""What the anatomy network reads and writes; shared by training and inference.

It reads three renderings of the breast, with the chest wall in the first column. For each pixel
it gives a logit for each of `PARTS`, and then a vote for the density grade (0 for a, 3 for d).
"""

import cv2
import numpy as np

from processing.anatomy.breast import GRID_MM
from processing.images import Mask, Pixels, local_mean

PARTS = ("breast", "pectoral", "dense")
SHRINK = 3
PIXEL_MM = SHRINK * GRID_MM
# Input sides are multiples of the coarsest feature map's stride.
SIDE_STEP_PX = 16
# On film, readers draw the skin line where the displayed grey level fades below about this.
FAINTEST_SKIN = 0.1
# The tissue between these shares spans one unit; a bright mass is too small to move them.
RANGE_SHARES = (0.2, 0.8)
# Wider than the muscle's edge, and narrower than the muscle.
CONTRAST_SCALE_MM = 8.0
MARGIN_MM = 3.0


def extent(mask: Mask) -> tuple[slice, slice]:
    """Return the rows and columns to show: from the chest wall to a little past the skin."""
    margin = round(MARGIN_MM / GRID_MM)
    rows = np.flatnonzero(mask.any(axis=1))
    columns = np.flatnonzero(mask.sum(axis=0) >= 0.1 * mask.sum(axis=0).max())
    front = np.flatnonzero(mask.any(axis=0))[-1]
    return slice(int(rows[0]), int(rows[-1]) + margin), slice(int(columns[0]), int(front) + margin)


def shrunk(image: Pixels | Mask) -> Pixels:
    """Average from the breast's grid onto the network's, keeping the origin."""
    padding = [(0, -side % SHRINK) for side in image.shape]
    whole = np.pad(image.astype(np.float32), padding, mode="edge")
    small = cv2.resize(whole, None, fx=1 / SHRINK, fy=1 / SHRINK, interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.float32)


def padded(image: Pixels) -> Pixels:
    """Extend renderings at the bottom and the front to a size that the network takes."""
    return np.pad(image, [(0, 0), *((0, -side % SIDE_STEP_PX) for side in image.shape[1:])], "edge")


def rendered(pixels: Pixels, cover: Pixels) -> Pixels:
    """Return the skin's, the tissue's and the edges' rendering.

    `cover` is the share of each pixel that is not air.
    """
    # The outermost pixels are part air, which on a digital image is far darker than any tissue.
    core = cv2.erode((cover > 0.5).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    inside = core if core.any() else cover > 0
    dark, bright = np.quantile(pixels[inside], RANGE_SHARES).astype(np.float32)
    span = max(bright - dark, np.float32(0.005))
    skin = np.clip(pixels / (2.5 * FAINTEST_SKIN), 0, 1)
    tissue = np.arcsinh(np.clip((pixels - dark) / span, -1.5, 5))
    detail = pixels - local_mean(pixels, inside, CONTRAST_SCALE_MM / PIXEL_MM)
    edges = np.tanh(detail / (4 * np.median(np.abs(detail[inside])) + 1e-4))
    layers = np.stack([4 * skin, 2 * tissue, 2 * edges * inside])
    return np.asarray(layers * cover, np.float32)
