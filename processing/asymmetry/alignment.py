"""Matching places in the two breasts, by nipple, chest wall and skin line."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from processing.anatomy.encoding import PIXEL_MM
from processing.anatomy.tissue import TissueMap
from processing.images import Floats, Pixels, pixel_centres_mm

RAYS_RAD = np.radians(np.arange(-90, 91, 5))
SMOOTHING_RAYS = 3.0


@dataclass(frozen=True)
class Alignment:
    """Rays leave the foot of each nipple line; places match by angle and share of the ray."""

    own: TissueMap
    other: TissueMap

    def matching(self, points_mm: Floats) -> Floats:
        """Return the places in the other breast that match these of its own."""
        located = self.own.frame.located(points_mm)
        return self.other.frame.placed(
            located * np.interp(np.angle(located), RAYS_RAD, self._scale)
        )

    def fetched(self, image: Pixels) -> Pixels:
        """Lay a map of the other breast over its own; 0 where nothing matches."""
        return np.asarray(cv2.remap(image, *self._places_px, cv2.INTER_LINEAR), np.float32)

    @cached_property
    def _places_px(self) -> tuple[Pixels, Pixels]:
        places_px = self.matching(pixel_centres_mm(self.own.body.shape, PIXEL_MM)) / PIXEL_MM - 0.5
        return places_px[..., 0].astype(np.float32), places_px[..., 1].astype(np.float32)

    @cached_property
    def _scale(self) -> Floats:
        ratios = np.log(_reach_mm(self.other) / _reach_mm(self.own))
        known = np.isfinite(ratios)
        if not known.any():
            return np.full(len(RAYS_RAD), self.other.frame.depth_mm / self.own.frame.depth_mm)
        everywhere = np.interp(RAYS_RAD, RAYS_RAD[known], ratios[known])
        smooth = ndimage.gaussian_filter1d(everywhere, SMOOTHING_RAYS, mode="nearest")
        return np.asarray(np.exp(smooth), float)


def _reach_mm(tissue: TissueMap) -> Floats:
    """Return each ray's length to the skin; NaN if it leaves by the detector's edge instead."""
    radii_mm = np.arange(1, np.hypot(*tissue.body.shape)) * PIXEL_MM
    places_px = tissue.frame.placed(radii_mm * np.exp(1j * RAYS_RAD)[:, None]) / PIXEL_MM - 0.5
    inside = ndimage.map_coordinates(tissue.body.view(np.uint8), places_px.T[::-1].mT, order=0)
    last = len(radii_mm) - 1 - inside[:, ::-1].argmax(axis=1)
    x_px, y_px = places_px[np.arange(len(RAYS_RAD)), last].T
    is_skin = inside.any(axis=1) & (x_px > 2) & (y_px > 2) & (y_px < len(tissue.body) - 2)
    reach_mm = np.where(is_skin, radii_mm[last], np.nan)
    return np.asarray(reach_mm, float)
