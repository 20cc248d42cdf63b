"""Outlines: one from many votes, and one around a mask."""

import cv2
import numpy as np
from scipy import ndimage

from processing.images import Floats, Mask
from processing.outlines import corner_grid
from processing.polygons import (
    UNIT_CIRCLE,
)

TRACED_VERTICES = 48
# Von Mises concentration: a vote reaches about as far as the network's rays are apart.
VOTE_CONCENTRATION = 25.0


def merged_outline(edge_points: Floats, weights: Floats) -> Floats:
    """Return the star-shaped polygon through weighted votes (n, 2) for points on an edge."""
    centre = np.average(edge_points, axis=0, weights=weights)
    offsets = edge_points - centre
    radii = np.hypot(*offsets.T).clip(min=1e-6)
    reach = np.exp(VOTE_CONCENTRATION * (UNIT_CIRCLE @ (offsets.T / radii) - 1)) * weights
    return np.asarray(centre + UNIT_CIRCLE * (reach @ radii / reach.sum(axis=1))[:, None], float)


def traced(part: Mask) -> Floats:
    """Return evenly spaced vertices around a connected mask; pixel centres are whole numbers."""
    [contour, *_], _ = cv2.findContours(corner_grid(part), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    sigma = min(len(contour) / TRACED_VERTICES / 2, 1.5)
    points = ndimage.gaussian_filter1d(contour[:, 0] - 0.5, sigma, axis=0, mode="wrap")
    places = np.arange(TRACED_VERTICES) * len(points) / TRACED_VERTICES
    return np.column_stack(
        [np.interp(places, np.arange(len(points)), x, period=len(points)) for x in points.T]
    )
