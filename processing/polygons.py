"""Sizes of polygons, and how they lie to each other."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from processing.images import Floats
from processing.records import Outline

# Two masses that merely touch share less of the smaller one than this.
MOST_SHARED = 0.25


def directions(count: int) -> Floats:
    """Return evenly spaced points on the unit circle."""
    angles = np.arange(count) * 2 * np.pi / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


UNIT_CIRCLE = directions(32)


def as_outline(points: ArrayLike) -> Outline:
    """Return a polygon as records keep it."""
    return tuple((x, y) for x, y in np.asarray(points).tolist())


def encloses(outline: ArrayLike, point: ArrayLike) -> bool:
    """Whether a point is inside a polygon or on its edge."""
    x, y = np.asarray(point, float).tolist()
    return cv2.pointPolygonTest(np.array(outline, np.float32), (x, y), False) >= 0


def longest_chord(outline: Floats) -> float:
    """Return the largest distance across a polygon."""
    return float(np.linalg.norm(outline[:, None] - outline, axis=-1).max())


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


def hull(points: ArrayLike) -> Floats:
    """Return the convex hull of points of shape (..., 2)."""
    return np.asarray(cv2.convexHull(np.reshape(points, (-1, 2)).astype(np.float32))[:, 0], float)


def widened(points: ArrayLike, margin: ArrayLike) -> Floats:
    """Return the convex outline that keeps a margin, or one for each axis, around some points."""
    return hull(hull(points)[:, None] + directions(16) * np.asarray(margin))
