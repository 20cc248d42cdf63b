"""A candidate enlarged to a fixed size, as outlines and classifiers read it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import cv2
import numpy as np

from processing.images import Floats, Mask, Pixels, pixel_centres_mm
from processing.masses import close_up
from processing.masses.candidates import coarsened, standard_pixels
from processing.masses.encoding import AIR
from processing.masses.outline import traced
from processing.polygons import UNIT_CIRCLE
from processing.records import Point
from processing.windows import Pose, Window


@dataclass(frozen=True)
class Framing:
    """How a view differs from the one that its window was cut for."""

    growth: float = 1.0
    shift_mm: Point = (0, 0)


AS_CUT = Framing()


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
    def in_poses(
        cls, window: Window, side_px: int = close_up.SIDE_PX, framing: Framing = AS_CUT
    ) -> list[MassView]:
        """Return a view for each of a window's poses. All sides cover the same tissue."""
        window = coarsened(
            window, close_up.pixel_mm(window.finding_mm) * close_up.SIDE_PX / side_px
        )
        image, radius_px = standard_pixels(window), window.finding_mm / 2 / window.spacing_mm
        at_px = len(image) // 2 + np.divide(framing.shift_mm, window.spacing_mm)
        cut = partial(Pose.view, outside=AIR, at_px=at_px, step_px=framing.growth)
        x_mm, y_mm = np.add(window.centre_mm, framing.shift_mm).tolist()
        pixel_mm = window.spacing_mm * framing.growth
        return [
            cls(np.maximum(cut(pose, image, side_px), AIR), pixel_mm, radius_px, pose, (x_mm, y_mm))
            for pose in window.poses
        ]

    @classmethod
    def of(cls, window: Window, side_px: int = close_up.SIDE_PX) -> MassView:
        """Return the first pose alone, for the methods that average none."""
        return cls.in_poses(replace(window, poses=window.poses[:1]), side_px)[0]

    @property
    def tissue(self) -> Mask:
        """Where it shows no air."""
        return self.pixels > AIR + 0.5

    @property
    def offsets_px(self) -> Floats:
        """Every pixel's (x, y) from the middle."""
        return _from_middle_px(len(self.pixels))[0]

    @cached_property
    def radii(self) -> Floats:
        """Every pixel's distance from the middle, in the candidate's radii."""
        return _from_middle_px(len(self.pixels))[1] / self.radius_px

    def placed(self, offsets_px: Floats) -> Floats:
        """Return where offsets from the middle lie in the image, in millimetres."""
        return np.asarray(offsets_px @ self.pose.turn.T * self.pixel_mm + self.centre_mm, float)

    def outline_mm(self, mask: Mask) -> Floats:
        """Outline the part of a mask that covers most of the candidate or, if none does, that."""
        _, labels = cv2.connectedComponents(mask.astype(np.uint8))
        covered = np.bincount(labels[mask & (self.radii <= 1)].astype(int), minlength=1)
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
        return np.asarray(np.where(self.tissue, self.pixels - plane, 0), np.float32)


@cache
def _from_middle_px(side_px: int) -> tuple[Floats, Floats]:
    """Every pixel's (x, y), and its distance."""
    offsets_px = pixel_centres_mm((side_px, side_px), 1) - (side_px + 1) / 2
    return offsets_px, np.linalg.norm(offsets_px, axis=-1)
