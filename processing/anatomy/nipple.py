"""The nipple: the point of the skin line on which three cues agree."""

import cv2
import numpy as np
from scipy import ndimage

from processing.anatomy.breast import GRID_MM, Breast, distance_mm
from processing.images import Floats, Mask, Pixels

# A nipple stands out from the skin line between these two scales.
NIPPLE_SCALE_MM, BREAST_SCALE_MM = 2.0, 8.0
SUBAREOLAR_DEPTHS_MM = (3.0, 5.0, 7.0, 9.0, 11.0)
# What counts as one unit of evidence, for each cue; set on INbreast's nipples in profile.
SETBACK_MM, BUMP_MM, BRIGHTNESS = 2.5, 0.2, 2.0


def find_nipple(breast: Breast, body: Mask, forward: Floats) -> Floats:
    """Return the nipple's base in millimetres; `forward` points away from the chest wall.

    It lies far from the chest wall, protrudes if it is in profile, and has dense tissue close
    under the skin.
    """
    skin_mm = _skin_line_mm(breast.mask & (distance_mm(~body) <= 3))
    smooth_mm = _along(skin_mm, BREAST_SCALE_MM)
    tangents = np.gradient(smooth_mm, axis=0)
    inward = tangents[:, ::-1] * [1, -1] / (np.hypot(*tangents.T)[:, None] + 1e-9)
    depth_mm = smooth_mm @ forward
    evidence = (
        (depth_mm - depth_mm.max()) / SETBACK_MM
        + _protrusion_mm(skin_mm, smooth_mm, inward) / BUMP_MM
        + _subareolar_brightness(breast.pixels, smooth_mm, inward) / BRIGHTNESS
    )
    return np.asarray(smooth_mm[np.argmax(evidence)], float)


def _skin_line_mm(mask: Mask) -> Floats:
    """Return the closed outline, anticlockwise, at steps of one pixel."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outline = max(contours, key=len)[:, 0] + 0.5
    length = np.concatenate([[0], np.hypot(*np.diff(outline, axis=0).T).cumsum()])
    steps = np.arange(length[-1] + 1)
    return np.column_stack([np.interp(steps, length, axis * GRID_MM) for axis in outline.T])


def _along(values: Floats, sigma_mm: float) -> Floats:
    return np.asarray(ndimage.gaussian_filter1d(values, sigma_mm / GRID_MM, 0, mode="wrap"), float)


def _protrusion_mm(skin_mm: Floats, smooth_mm: Floats, inward: Floats) -> Floats:
    offset_mm = ((smooth_mm - _along(skin_mm, NIPPLE_SCALE_MM)) * inward).sum(axis=1)
    return np.asarray(np.clip(offset_mm - _along(offset_mm, BREAST_SCALE_MM), -0.5, 1.5), float)


def _subareolar_brightness(pixels: Pixels, skin_mm: Floats, inward: Floats) -> Floats:
    """In robust standard deviations, against the skin line nearby."""
    places_px = (skin_mm + inward * np.reshape(SUBAREOLAR_DEPTHS_MM, (-1, 1, 1))) / GRID_MM - 0.5
    grey = ndimage.map_coordinates(pixels, places_px.T[::-1], order=1, mode="nearest").mean(axis=1)
    excess = _along(grey, 2 * NIPPLE_SCALE_MM) - _along(grey, 2 * BREAST_SCALE_MM)
    return np.asarray(np.clip(excess / (2 * np.median(np.abs(excess)) + 1e-6), -2, 2.5), float)
