"""A candidate enlarged to a fixed size, as outlines and classifiers read it."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from processing.images import Floats, Mask, Pixels, pixel_centres_mm
from processing.masses import close_up
from processing.masses.candidates import coarsened, standard_pixels
from processing.masses.encoding import AIR
from processing.masses.outline import UNIT_CIRCLE, traced
from processing.records import Point
from processing.stage import Pose, Window


@dataclass(frozen=True)
class MassView:
    """A square of standardised pixels, with the candidate at (side / 2, side / 2)."""

    pixels: Pixels
    pixel_mm: float
    radius_px: float
    """The candidate's."""
    pose: Pose
    centre_mm: Point

    @classmethod
    def in_poses(cls, window: Window, side_px: int = close_up.SIDE_PX) -> list["MassView"]:
        """Return a view for each of a window's poses. All sides cover the same tissue."""
        window = coarsened(
            window, close_up.pixel_mm(window.finding_mm) * close_up.SIDE_PX / side_px
        )
        image, radius_px = standard_pixels(window), window.finding_mm / 2 / window.spacing_mm
        views = (np.maximum(p.view(image, side_px, outside=AIR), AIR) for p in window.poses)
        return [
            cls(view, window.spacing_mm, radius_px, pose, window.centre_mm)
            for view, pose in zip(views, window.poses, strict=True)
        ]

    @classmethod
    def of(cls, window: Window, side_px: int = close_up.SIDE_PX) -> "MassView":
        """Return the first pose alone, for the methods that average none."""
        return cls.in_poses(replace(window, poses=window.poses[:1]), side_px)[0]

    @property
    def tissue(self) -> Mask:
        """Where it shows no air."""
        return self.pixels > AIR + 0.5

    @cached_property
    def offsets_px(self) -> Floats:
        """Every pixel's (x, y) from the middle."""
        return pixel_centres_mm(self.pixels.shape, 1) - (len(self.pixels) + 1) / 2

    @cached_property
    def radii(self) -> Floats:
        """Every pixel's distance from the middle, in the candidate's radii."""
        return np.asarray(np.linalg.norm(self.offsets_px, axis=-1) / self.radius_px, float)

    def placed(self, offsets_px: Floats) -> Floats:
        """Return where offsets from the middle lie in the image, in millimetres."""
        return np.asarray(offsets_px @ self.pose.turn.T * self.pixel_mm + self.centre_mm, float)

    def outline_mm(self, mask: Mask) -> Floats:
        """Outline the part of a mask that covers most of the candidate or, if none does, that."""
        _, labels = cv2.connectedComponents(mask.astype(np.uint8))
        covered = np.bincount(labels[mask & (self.radii <= 1)], minlength=1)
        if not covered.any():
            return self.placed(UNIT_CIRCLE * self.radius_px)
        return self.placed(traced(labels == covered.argmax()) - len(mask) / 2)

    def mask(self, outline_mm: Floats) -> Mask:
        """Return the pixels inside an outline; the inverse of `outline_mm`."""
        offsets_px = (outline_mm - self.centre_mm) @ self.pose.turn / self.pixel_mm
        corners = np.rint(16 * (offsets_px + len(self.pixels) / 2)).astype(np.int32)
        return cv2.fillPoly(np.zeros(self.pixels.shape, np.uint8), [corners], (1,), shift=4) > 0

    @cached_property
    def levelled(self) -> Pixels:
        """The pixels less the plane through the surroundings: the breast thins towards the skin."""
        terms = np.dstack([self.offsets_px, np.ones(self.pixels.shape)])
        around = self.tissue & (self.radii > 1)
        plane = terms @ np.linalg.lstsq(terms[around], self.pixels[around])[0]
        return np.where(self.tissue, self.pixels - plane, 0).astype(np.float32)
