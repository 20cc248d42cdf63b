"""The breast region, without air, labels and film borders."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from processing.images import Mammogram, Mask, Pixels, UnusableImageError
from processing.records import Point
from processing.settings import BreastSettings

GRID_MM = 0.4
DEFAULTS = BreastSettings()
# Over 6 mm the grey level of air varies by less than this, and that of the darkest fat by more.
FLAT_RELIEF = 0.008
# As a share of the tissue's grey level; fogged film comes closest.
BRIGHTEST_AIR = 0.5
# Film borders, and the bridges that join labels to the breast, are narrower than this.
NARROWEST_BREAST_MM = 14.0
# Opening shaves the nipple; this much is given back.
NIPPLE_HEIGHT_MM = 4.0
# The smallest breast in CBIS-DDSM `train` covers 1,700 mm2.
SMALLEST_BREAST_MM2 = 1000.0


@dataclass(frozen=True)
class Breast:
    """A mammogram on a coarse square grid, and the tissue to search in it."""

    pixels: Pixels
    mask: Mask
    settings: BreastSettings = DEFAULTS
    spacing_mm: float = GRID_MM
    muscle: Mask | None = None
    nipple_mm: Point | None = None
    """These two are known once the breast has been surveyed, unless it is cut off."""

    @property
    def gland(self) -> Mask:
        """The tissue in front of the muscle."""
        return self.mask if self.muscle is None else self.mask & ~self.muscle

    @cached_property
    def tissue_levels(self) -> tuple[float, float]:
        """The grey levels of dark and of bright tissue."""
        shares = [self.settings.dark_share, 1 - self.settings.bright_share]
        dark, bright = np.quantile(self.pixels[self.mask][::3], shares).tolist()
        return dark, max(bright, dark + 1e-3)


def find_breast(mammogram: Mammogram, settings: BreastSettings = DEFAULTS) -> Breast:
    """Segment the breast, pectoral muscle included."""
    if min(mammogram.size_mm) < NARROWEST_BREAST_MM:
        raise UnusableImageError("the image is too small to hold a breast")
    pixels = mammogram.resampled(GRID_MM)
    return Breast(pixels, breast_mask(pixels, settings), settings)


def breast_mask(pixels: Pixels, settings: BreastSettings = DEFAULTS) -> Mask:
    """Return the breast in an image on the `GRID_MM` grid."""
    smooth = np.asarray(cv2.GaussianBlur(pixels, (0, 0), 1.5), np.float32)
    bright = smooth > _skin_level(smooth, settings.skin_level)
    body = largest_part(opened(bright & ~_film_border(smooth), NARROWEST_BREAST_MM / 2))
    if body.sum() * GRID_MM**2 < SMALLEST_BREAST_MM2:
        raise UnusableImageError("no breast was found in the image")
    near_body = distance_mm(~body) <= NIPPLE_HEIGHT_MM
    return filled(largest_part(bright & near_body))


def _skin_level(smooth: Pixels, share: float) -> float:
    sample = smooth[::2, ::2]
    split, _ = cv2.threshold((sample * 255).astype(np.uint8), 0, 255, cv2.THRESH_OTSU)
    is_dark = sample * 255 < split + 1
    if is_dark.all() or not is_dark.any():
        raise UnusableImageError("the image is blank")
    is_flat = ndimage.morphological_gradient(sample, size=7) <= FLAT_RELIEF
    if _is_background(is_flat & ~is_dark):
        raise UnusableImageError("the image is a negative, although its header does not say so")
    # Black columns are padding, and darker than the air on a film.
    is_exposed = (sample > 0).mean(axis=0) > 0.1
    air = _air_level(
        sample[is_flat & is_dark & is_exposed], sample.size, float(np.median(sample[~is_dark]))
    )
    # Fat counts as tissue here: under a hard window it is nearly as dark as the air.
    tissue = float(np.median(sample[~is_dark | (sample > air + 4 * FLAT_RELIEF)]))
    return air + share * (tissue - air)


def _is_background(region: Mask) -> bool:
    """A film border is too thin for this, and an implant touches too little of the edge."""
    edge = np.concatenate([region[0], region[-1], region[:, 0], region[:, -1]])
    return bool(region.mean() > 0.15 and edge.mean() > 0.4)


def _air_level(flat_and_dark: Pixels, pixel_count: int, bright_tissue: float) -> float:
    """Err on the dark side: air in the mask costs little, but fat outside it is never searched."""
    air = flat_and_dark[flat_and_dark < BRIGHTEST_AIR * bright_tissue]
    # With next to none, the breast fills the detector.
    return float(np.percentile(air, 60)) if len(air) > 0.01 * pixel_count else 0.0


def _film_border(smooth: Pixels) -> Mask:
    """Rows at the top and bottom that are bright from end to end: unexposed film."""
    is_bright_row = np.percentile(smooth, 10, axis=1) > np.percentile(smooth, 75)
    border = np.logical_and.accumulate(is_bright_row)
    border |= np.logical_and.accumulate(is_bright_row[::-1])[::-1]
    return np.broadcast_to(border[:, None], smooth.shape)


def distance_mm(mask: Mask) -> Pixels:
    """Distance to the nearest pixel outside the mask."""
    distance_px = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.asarray(distance_px * np.float32(GRID_MM), np.float32)


def opened(mask: Mask, radius_mm: float) -> Mask:
    """Keep what a disc of that radius can cover without leaving the mask."""
    # The frame of air makes a strip along the image's edge as narrow as it looks.
    core = distance_mm(np.pad(mask, 1))[1:-1, 1:-1] > radius_mm
    return mask & (distance_mm(~core) <= radius_mm) if core.any() else core


def largest_part(mask: Mask) -> Mask:
    """Keep the largest connected component."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    if count == 1:
        return mask
    return np.asarray(labels == 1 + np.argmax(stats[1:, cv2.CC_STAT_AREA]))


def filled(mask: Mask) -> Mask:
    """Close the holes."""
    contours, _ = cv2.findContours(
        mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), contours, -1, (1,), cv2.FILLED) > 0
