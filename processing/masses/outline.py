"""Outlines: one from many votes, drawn to the margin, and its size."""

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial.distance import pdist
from scipy.special import softmax

from processing.images import Floats, Mask, Pixels

VERTICES = 32
# Von Mises concentration: a vote reaches about as far as the network's rays are apart.
VOTE_CONCENTRATION = 25.0
# The radii at which a margin is looked for, as multiples of the outline's, and the prior's width.
# A stronger pull towards edges lowered the Dice coefficient on CBIS-DDSM's validation fifth.
_STRETCHES, STRETCH_LOG_SIGMA = np.linspace(0.5, 1.6, 34), 0.2
_ANGLES = np.arange(VERTICES) * 2 * np.pi / VERTICES
UNIT_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


def merged_outline(edge_points: Floats, weights: Floats) -> Floats:
    """Return the star-shaped polygon through weighted votes (n, 2) for points on an edge."""
    centre = np.average(edge_points, axis=0, weights=weights)
    offsets = edge_points - centre
    radii = np.maximum(np.hypot(*offsets.T), 1e-6)
    reach = np.exp(VOTE_CONCENTRATION * (UNIT_CIRCLE @ (offsets.T / radii) - 1)) * weights
    return np.asarray(centre + UNIT_CIRCLE * (reach @ radii / reach.sum(axis=1))[:, None], float)


def drawn_to_margin(outline_px: Floats, image: Pixels, tissue: Mask) -> Floats:
    """Move each vertex along its radius towards where the image falls off most steeply.

    The network knows roughly how large a mass is, but draws it too round. Pixel centres are at
    whole coordinates.
    """
    centre = outline_px.mean(axis=0)
    rows_and_columns = (centre + (outline_px - centre) * _STRETCHES[:, None, None]).T[::-1].mT
    profiles = ndimage.map_coordinates(
        cv2.GaussianBlur(image, (0, 0), 1.2), rows_and_columns, order=1
    )
    # The step down to the air is no margin.
    is_tissue = ndimage.map_coordinates(
        cv2.erode(tissue.view(np.uint8), np.ones((13, 13), np.uint8)), rows_and_columns, order=0
    )
    fall = ndimage.gaussian_filter(
        -np.gradient(profiles, axis=0) * is_tissue, (1.5, 1), mode=("nearest", "wrap")
    )
    prior = -((np.log(_STRETCHES)[:, None] / STRETCH_LOG_SIGMA) ** 2) / 2
    stretches = _STRETCHES @ softmax(fall / (np.abs(fall).mean() + 1e-6) + prior, axis=0)
    smooth = ndimage.gaussian_filter1d(stretches, 0.7, mode="wrap")
    return np.asarray(centre + (outline_px - centre) * smooth[:, None], float)


def encloses(outline: ArrayLike, point: ArrayLike) -> bool:
    """Whether a point is inside a polygon or on its edge."""
    x, y = np.asarray(point, float).tolist()
    return cv2.pointPolygonTest(np.array(outline, np.float32), (x, y), False) >= 0


def longest_chord(outline: Floats) -> float:
    """Return the largest distance across a polygon."""
    return float(pdist(outline).max())
