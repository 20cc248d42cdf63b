"""Keeps an implant out of the search."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from processing.anatomy.breast import Breast, distance_mm, largest_part, opened

# Silicone and saline are the brightest thing in the image, to within this share of its range.
BRIGHTNESS_TOLERANCE = 0.15
# No part of an implant is this narrow, and it is larger than all but the rarest mass.
NARROWEST_MM, SMALLEST_MM2 = 16.0, 2000.0
# Dense tissue can be as bright, but fades out; an implant ends in a step, and meets the chest wall.
LEAST_STEP = 0.3
# The capsule and the halo that edge enhancement draws around it.
MARGIN_MM = 2.0


def without_implant(breast: Breast) -> Breast | None:
    """Take the implant out of the mask of a breast known to have one; None if none is in view."""
    darkest, brightest = np.percentile(breast.pixels[breast.mask], [1, 99])
    is_bright = breast.pixels >= brightest - BRIGHTNESS_TOLERANCE * (brightest - darkest)
    implant = ndimage.binary_fill_holes(
        largest_part(opened(is_bright & breast.mask, NARROWEST_MM / 2))
    )
    if implant.sum() * breast.spacing_mm**2 < SMALLEST_MM2:
        return None
    away_mm = distance_mm(~implant)
    surround = breast.pixels[breast.mask & (away_mm > MARGIN_MM) & (away_mm <= 2 * MARGIN_MM)]
    step = np.median(breast.pixels[implant]) - (np.median(surround) if surround.size else darkest)
    chest_wall = breast.mask.any(axis=0).argmax()
    if step < LEAST_STEP * (brightest - darkest) or away_mm[:, chest_wall].min() > 2 * MARGIN_MM:
        return None
    return replace(breast, mask=breast.mask & (away_mm > MARGIN_MM))
