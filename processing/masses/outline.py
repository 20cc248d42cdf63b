"""Outlines: one from many votes, and its size."""

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist

from processing.images import Floats

VERTICES = 32
# Von Mises concentration: a vote reaches about as far as the network's rays are apart.
VOTE_CONCENTRATION = 25.0
_ANGLES = np.arange(VERTICES) * 2 * np.pi / VERTICES
UNIT_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


def merged_outline(edge_points: Floats, weights: Floats) -> Floats:
    """Return the star-shaped polygon through weighted votes (n, 2) for points on an edge."""
    centre = np.average(edge_points, axis=0, weights=weights)
    offsets = edge_points - centre
    radii = np.maximum(np.hypot(*offsets.T), 1e-6)
    reach = np.exp(VOTE_CONCENTRATION * (UNIT_CIRCLE @ (offsets.T / radii) - 1)) * weights
    return np.asarray(centre + UNIT_CIRCLE * (reach @ radii / reach.sum(axis=1))[:, None], float)


def encloses(outline: ArrayLike, point: ArrayLike) -> bool:
    """Whether a point is inside a polygon or on its edge."""
    x, y = np.asarray(point, float).tolist()
    return cv2.pointPolygonTest(np.array(outline, np.float32), (x, y), False) >= 0


def longest_chord(outline: Floats) -> float:
    """Return the largest distance across a polygon."""
    return float(pdist(outline).max())
