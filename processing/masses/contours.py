"""The papers' two ways to outline a mass (Mencattini and Salmeri, 5.3.2)."""

import cv2
import numpy as np

from processing.anatomy.breast import filled
from processing.images import Floats, Mask, Pixels, blurred
from processing.masses.view import MassView

SIDE_PX = 64
"""Of the view that both work on."""
SMOOTHING_PX = 1.0
GROWING_STEPS = 24
# Grey levels count for this share of the mass's contrast less at one candidate's radius, and for
# four times that at two. It keeps a region from running off into gland that touches the mass.
CONFINEMENT = 0.5
# The darkest pixels up to this share are levelled, or they would set the mean of the outside.
FLOOR_SHARE = 0.75
LENGTH_WEIGHT, MOST_ITERATIONS = 0.1, 40


def region_growing(view: MassView) -> Floats:
    """Grow from the brightest central pixel, and stop where the edge falls most steeply."""
    image, is_core = _confined(view), view.radii <= max(0.5, 1 / view.radius_px)
    row, column = np.unravel_index(np.where(is_core, image, -np.inf).argmax(), image.shape)
    down, across = np.gradient(blurred(view.levelled, SMOOTHING_PX))
    outwards = view.offsets_px / (np.linalg.norm(view.offsets_px, axis=-1, keepdims=True) + 1e-6)
    fall = -(np.dstack([across, down]) * outwards).sum(axis=-1)

    def grown(level: float) -> Mask:
        _, labels = cv2.connectedComponents((image >= level).view(np.uint8), connectivity=4)
        return filled(labels == labels[row, column])

    def steepness(region: Mask) -> float:
        # The root of the area: else any bright speck inside the mass would win.
        return float(fall[boundary(region)].mean() * region.sum() ** 0.25)

    lowest = min(np.quantile(image, 0.6), image[row, column])
    levels = np.linspace(image[row, column], lowest, GROWING_STEPS)
    return view.outline_mm(max(map(grown, levels.tolist()), key=steepness))


def chan_vese(view: MassView) -> Floats:
    """Evolve Chan and Vese's contour without edges from a circle inside the candidate."""
    from skimage import segmentation  # slow to load, and not the default

    image = _confined(view)
    image = np.maximum(image, np.quantile(image, FLOOR_SHARE))
    start = np.clip(0.8 - view.radii, -0.5, 0.5)
    inside = segmentation.chan_vese(
        image, mu=LENGTH_WEIGHT, max_num_iter=MOST_ITERATIONS, dt=2.0, init_level_set=start
    )
    return view.outline_mm(inside & view.tissue)


def boundary(mask: Mask) -> Mask:
    """Return a mask less its erosion by a rounded 3 x 3 element."""
    element = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))
    return np.asarray(mask & (cv2.erode(mask.view(np.uint8), element, borderValue=(0,)) == 0))


def _confined(view: MassView) -> Pixels:
    image = blurred(view.levelled, SMOOTHING_PX)
    contrast = max(float(np.quantile(image[view.radii <= 1], 0.9)), 0.01)
    return np.asarray(image - CONFINEMENT * contrast * view.radii**2, np.float32)
