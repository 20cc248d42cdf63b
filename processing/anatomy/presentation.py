"""Makes a raw image look like one processed for reading, which is what the models know."""

from dataclasses import replace

import cv2
import numpy as np

from processing.anatomy.breast import GRID_MM, find_breast
from processing.images import Mammogram, Mask, Pixels, local_mean

# Coarser than nearly every mass, so that equalising removes thickness and leaves lesions.
THICKNESS_SCALE_MM = 12.0
# Taking all of the thickness away would also flatten the fibroglandular disc.
EQUALISED_SHARE = 0.7
# Keeps the darkest tissue apart from the air.
DARKEST_TISSUE = 0.1


def presented(raw: Mammogram) -> Mammogram:
    """Equalise the thickness and set the window of an image of logarithmic attenuation."""
    breast = find_breast(raw)
    thickness = EQUALISED_SHARE * local_mean(
        breast.pixels, breast.mask, THICKNESS_SCALE_MM / GRID_MM
    )
    low, high = np.percentile((breast.pixels - thickness)[breast.mask], [5, 99.9]).tolist()
    size = raw.pixels.shape[::-1]
    grey = (raw.pixels - cv2.resize(thickness, size) - low) / max(high - low, 1e-6)
    grey = np.clip(grey * (1 - 2 * DARKEST_TISSUE) + 2 * DARKEST_TISSUE, DARKEST_TISSUE, 1)
    return replace(raw, pixels=_masked(grey, breast.mask))


def breast_only(mammogram: Mammogram) -> Mammogram:
    """Blacken everything outside the breast."""
    return replace(mammogram, pixels=_masked(mammogram.pixels, find_breast(mammogram).mask))


def _masked(pixels: Pixels, coarse_mask: Mask) -> Pixels:
    weight = cv2.resize(coarse_mask.astype(np.float32), pixels.shape[::-1])
    return np.asarray(pixels * weight, np.float32)
