"""Outlines: one from many votes, one around a mask, and their sizes."""

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial.distance import pdist

from processing.images import Floats, Mask
from processing.outlines import corner_grid, hull

VERTICES, TRACED_VERTICES = 32, 48
# Von Mises concentration: a vote reaches about as far as the network's rays are apart.
VOTE_CONCENTRATION = 25.0
# Two masses that merely touch share less of the smaller one than this.
MOST_SHARED = 0.25
_ANGLES = np.arange(VERTICES) * 2 * np.pi / VERTICES
UNIT_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


def merged_outline(edge_points: Floats, weights: Floats) -> Floats:
    """Return the star-shaped polygon through weighted votes (n, 2) for points on an edge."""
    centre = np.average(edge_points, axis=0, weights=weights)
    offsets = edge_points - centre
    radii = np.maximum(np.hypot(*offsets.T), 1e-6)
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


def encloses(outline: ArrayLike, point: ArrayLike) -> bool:
    """Whether a point is inside a polygon or on its edge."""
    x, y = np.asarray(point, float).tolist()
    return cv2.pointPolygonTest(np.array(outline, np.float32), (x, y), False) >= 0


def longest_chord(outline: Floats) -> float:
    """Return the largest distance across a polygon."""
    return float(pdist(outline).max())


def middle(outline: Floats) -> Floats:
    """Return the middle of a polygon's box, which is the same however its vertices are spread."""
    return np.asarray((outline.min(axis=0) + outline.max(axis=0)) / 2, float)


def axes(outline: Floats) -> tuple[float, float]:
    """Return the longest chord, and the width at a right angle to it."""
    chords = outline[:, None] - outline
    x, y = chords[np.unravel_index(np.linalg.norm(chords, axis=-1).argmax(), chords.shape[:2])]
    length = float(np.hypot(x, y))
    return length, float(np.ptp(outline @ [-y, x])) / length


def area(outline: Floats) -> float:
    """Return the area of a polygon."""
    return cv2.contourArea(outline.astype(np.float32))


def circularity(outline: Floats) -> float:
    """Return 1 for a disc, and less for any other shape."""
    return 4 * np.pi * area(outline) / cv2.arcLength(outline.astype(np.float32), closed=True) ** 2


def overlap(first: Floats, second: Floats) -> bool:
    """Whether two outlines are of one mass: one holds the other's middle, or much of it."""
    if encloses(first, middle(second)) or encloses(second, middle(first)):
        return True
    one, other = hull(first), hull(second)
    shared, _ = cv2.intersectConvexConvex(one.astype(np.float32), other.astype(np.float32))
    return shared > MOST_SHARED * min(area(one), area(other))
