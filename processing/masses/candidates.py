"""A place that may be a mass, and the window in which it is looked at."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from processing.anatomy.breast import Breast
from processing.images import Floats, Mammogram, Pixels, pixel_at
from processing.masses import close_up
from processing.masses.encoding import FINE_MM, standardised
from processing.polygons import longest_chord, middle, overlap
from processing.windows import POSES, Window

WIDEST_VIEW_MM = 102.4
# The nipple itself, and lymph nodes in front of the muscle, look like masses. A plain mass in
# either place outweighs these logits.
NIPPLE_LOGIT, MUSCLE_LOGIT = -1.2, -0.5
NIPPLE_REACH_MM, LARGEST_NIPPLE_MM = 8.0, 22.0


@dataclass(frozen=True)
class Candidate:
    """How strongly a method takes a place for a mass, and how it would outline it."""

    logit: float
    outline_mm: Floats

    @property
    def centre_mm(self) -> Floats:
        """Where its mark would be."""
        return middle(self.outline_mm)

    @property
    def diameter_mm(self) -> float:
        """The longest distance across."""
        return longest_chord(self.outline_mm)

    def overlaps(self, other: Candidate) -> bool:
        """Whether both are one mass."""
        return overlap(self.outline_mm, other.outline_mm)


@dataclass(frozen=True)
class Scene:
    """An image from which windows are cut."""

    mammogram: Mammogram
    breast: Breast
    least_view_mm: float

    def window(self, candidate: Candidate) -> Window:
        """Cut enough to turn each network's view to any angle, in the finer one's pixels."""
        size_mm, pixel_mm = candidate.diameter_mm, close_up.pixel_mm(candidate.diameter_mm)
        widest_mm = max(view_mm(size_mm, self.least_view_mm), close_up.SIDE_PX * pixel_mm)
        reach = math.ceil(widest_mm / math.sqrt(2) / FINE_MM)
        y, x = pixel_at(candidate.centre_mm, self._fine.shape, FINE_MM)

        def cut(image: Pixels) -> Pixels:
            shift = np.array([[1, 0, reach - x], [0, 1, reach - y]], float)
            side = (2 * reach + 1,) * 2
            return np.asarray(cv2.warpAffine(image, shift, side, flags=cv2.INTER_NEAREST))

        window = Window(
            pixels=cut(self._fine),
            mask=cut(self._fine_mask) > 0,
            spacing_mm=FINE_MM,
            centre_mm=((x + 0.5) * FINE_MM, (y + 0.5) * FINE_MM),
            tissue_levels=self.breast.tissue_levels,
            poses=POSES,
            prior_logit=self._prior_logit(candidate),
            finding_mm=size_mm,
            nipple_mm=self.breast.nipple_mm,
        )
        return coarsened(window, min(pixel_mm, self.breast.spacing_mm))

    def _prior_logit(self, candidate: Candidate) -> float:
        breast, centre_mm = self.breast, candidate.centre_mm
        is_at_nipple = breast.nipple_mm and math.dist(centre_mm, breast.nipple_mm) < NIPPLE_REACH_MM
        if is_at_nipple and candidate.diameter_mm < LARGEST_NIPPLE_MM:
            return NIPPLE_LOGIT
        pixel = pixel_at(centre_mm, breast.mask.shape, breast.spacing_mm)
        return MUSCLE_LOGIT if breast.muscle is not None and breast.muscle[pixel] else 0.0

    @cached_property
    def _fine(self) -> Pixels:
        return self.mammogram.resampled(FINE_MM)

    @cached_property
    def _fine_mask(self) -> Pixels:
        zoom = self.breast.spacing_mm / FINE_MM
        return np.asarray(cv2.resize(self.breast.mask.view(np.uint8), None, fx=zoom, fy=zoom))


def view_mm(diameter_mm: float, least_mm: float) -> float:
    """Return the side of a square that a mass fills no more than half of, if it can."""
    return max(least_mm, min(2 * diameter_mm, WIDEST_VIEW_MM))


def coarsened(window: Window, spacing_mm: float) -> Window:
    """Average onto pixels of about that size, with the same middle."""
    width_mm = len(window.pixels) * window.spacing_mm
    side = 2 * round((width_mm / spacing_mm - 1) / 2) + 1
    if side >= len(window.pixels):
        return window
    pixels = cv2.resize(window.pixels, (side, side), interpolation=cv2.INTER_AREA)
    mask = cv2.resize(window.mask.view(np.uint8), (side, side))
    return replace(window, pixels=np.asarray(pixels), mask=mask > 0, spacing_mm=width_mm / side)


def standard_pixels(window: Window) -> Pixels:
    """Return a window on the scale that all methods read, with the air blanked."""
    return standardised(window.pixels, window.mask, window.tissue_levels)
