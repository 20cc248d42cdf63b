"""What the two calcification networks read; shared by training and inference.

Both read the *relief*: fine detail in units of the texture around it. It is the same whatever the
window or the vendor's grey scale, and the same in a crop as in the whole image. The singles
network gives each cell of `STRIDE_PX` pixels a logit for "a microcalcification is centred here".
The cluster network gives a view two logits: "a cluster to be looked at", and "malignant".
"""

import cv2
import numpy as np

from processing.images import Mask, Pixels, blurred

STRIDE_PX = 2
SIDE_STEP_PX = 8
GRID_MM = 0.1
"""The cluster network's pixel. The singles network takes any finer one as it comes."""
VIEW_PX = 128
# Microcalcifications are 0.1 to 1 mm across, and stand out most between these two blurs.
BAND_MM = (0.07, 0.18)
BACKGROUND_MM = 1.0
TEXTURE_MM = 2.5
# A twentieth of an 8-bit step: less is a clipped or painted area, not tissue.
SMOOTHEST_TEXTURE = 2e-4
# Relief is about linear up to this many times the texture, and logarithmic beyond.
KNEE = 8.0


def relief(pixels: Pixels, mask: Mask, pixel_mm: float) -> Pixels:
    """Return the networks' input; it is 0 outside the mask."""
    # In place, here and below: a whole breast's array has 50 MB.
    detail = pixels - _background(pixels, mask, BACKGROUND_MM / pixel_mm)
    detail *= mask
    detail /= texture(detail, mask, pixel_mm)
    detail /= KNEE
    return np.asarray(np.arcsinh(detail, out=detail), np.float32)


def band(pixels: Pixels, pixel_mm: float) -> Pixels:
    """Keep the sizes at which microcalcifications stand out."""
    fine, coarse = (blurred(pixels, width_mm / pixel_mm) for width_mm in BAND_MM)
    return np.subtract(fine, coarse, out=fine)


def texture(pixels: Pixels, mask: Mask, pixel_mm: float) -> Pixels:
    """Return the band's usual height nearby. Roots are averaged, so that specks count little."""
    roots = band(pixels, pixel_mm)
    np.sqrt(np.abs(roots, out=roots), out=roots)
    usual = _background(roots, mask, TEXTURE_MM / pixel_mm)
    return np.maximum(np.square(usual, out=roots), np.float32(SMOOTHEST_TEXTURE), out=roots)


def _background(values: Pixels, mask: Mask, sigma_px: float) -> Pixels:
    """Return a Gaussian mean within a mask. It is smooth, so it is made on a coarser grid."""
    step = max(1, int(sigma_px / 2.5))
    rows, columns = values.shape

    padded = np.zeros((rows + -rows % step, columns + -columns % step), np.float32)

    def coarse(layer: Pixels | float) -> Pixels:
        np.copyto(padded[:rows, :columns], layer, where=mask)
        cells = cv2.resize(padded, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        return blurred(cells, sigma_px / step)

    mean = coarse(values) / np.maximum(coarse(1.0), np.float32(1e-6))
    return np.asarray(cv2.resize(mean, None, fx=step, fy=step)[:rows, :columns], np.float32)


def regridded(pixels: Pixels, from_mm: float, to_mm: float) -> Pixels:
    """Average onto a coarser grid, or interpolate onto a finer one, with the same origin."""
    if (zoom := from_mm / to_mm) == 1:
        return pixels
    method = cv2.INTER_AREA if zoom <= 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=method), np.float32)
