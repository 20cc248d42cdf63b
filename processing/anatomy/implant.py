"""Recognises an implant, so that it can be kept out of the search."""

import cv2
import numpy as np

from processing.anatomy.breast import Breast, distance_mm, filled, largest_part, opened
from processing.images import Mask

# Silicone and saline are the brightest thing in the image, to within this share of its range.
BRIGHTNESS_TOLERANCE = 0.15
# No part of an implant is this narrow, and it is larger than all but the rarest mass.
NARROWEST_MM, SMALLEST_MM2 = 16.0, 2000.0
# Dense tissue can be as bright, but fades out; an implant ends in a step, and meets the chest wall.
LEAST_STEP = 0.3
# Masking hides tissue, so without the header's word the implant must also look like one: convex,
# broadly on the chest wall, and with a step all along its edge.
LEAST_SOLIDITY, LEAST_BASE_SHARE, LEAST_STEP_ALL_ROUND = 0.97, 0.6, 0.25
# The capsule and the halo that edge enhancement draws around it.
MARGIN_MM = 2.0


def find_implant(breast: Breast, *, is_declared: bool) -> Mask | None:
    """Return the implant with its margin; None if none is in view."""
    darkest, brightest = np.percentile(breast.pixels[breast.mask][::3], [1, 99])
    is_bright = breast.pixels >= brightest - BRIGHTNESS_TOLERANCE * (brightest - darkest)
    implant = filled(largest_part(opened(is_bright & breast.mask, NARROWEST_MM / 2)))
    if implant.sum() * breast.spacing_mm**2 < SMALLEST_MM2:
        return None
    away_mm = distance_mm(~implant)
    surround = breast.pixels[breast.mask & (away_mm > MARGIN_MM) & (away_mm <= 2 * MARGIN_MM)]
    steps = np.median(breast.pixels[implant]) - (surround if surround.size else darkest)
    step, weak_step = np.percentile(steps, [50, 20]) / (brightest - darkest + 1e-6)
    base = away_mm[:, breast.mask.any(axis=0).argmax()] <= 2 * MARGIN_MM
    if step < LEAST_STEP or not base.any():
        return None
    is_unmistakable = (
        weak_step >= LEAST_STEP_ALL_ROUND
        and base.sum() >= LEAST_BASE_SHARE * implant.any(axis=1).sum()
        and _solidity(implant) >= LEAST_SOLIDITY
        and not _is_wedge(implant)
    )
    return (away_mm <= MARGIN_MM) & breast.mask if is_declared or is_unmistakable else None


def _solidity(mask: Mask) -> float:
    [contour], _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.contourArea(contour) / cv2.contourArea(cv2.convexHull(contour))


def _is_wedge(region: Mask) -> bool:
    """The muscle is bright and sharp too, but widest at the top."""
    return bool(region.sum(axis=1).argmax() < np.percentile(np.flatnonzero(region.any(axis=1)), 30))
