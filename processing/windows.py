"""What a trial perturbs, and what it measures there."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from processing.images import Floats, Mask, Pixels
from processing.quantities import Interval
from processing.records import NoiseModel, Point


@dataclass(frozen=True)
class Pose:
    """A way to show a window to a model; a perfect model would not care which."""

    angle_deg: float = 0.0
    is_mirrored: bool = False
    stretch: float = 1.0

    @property
    def turn(self) -> Floats:
        """The 2 x 2 map from offsets in a view to offsets in the image."""
        cos, sin = np.cos(np.radians(self.angle_deg)), np.sin(np.radians(self.angle_deg))
        sense = -1 if self.is_mirrored else 1
        return np.array([[sense * cos, -sin], [sense * sin, cos]])

    def view(
        self,
        image: Pixels,
        side_px: int,
        *,
        outside: float,
        at_px: ArrayLike | None = None,
        step_px: float = 1,
    ) -> Pixels:
        """Cut a turned square around an (x, y), by default the middle pixel."""
        centre, turn = len(image) // 2 if at_px is None else np.asarray(at_px), step_px * self.turn
        image_from_view = np.column_stack([turn, centre - turn @ np.full(2, side_px / 2)])
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(
            image, image_from_view, (side_px, side_px), flags=flags, borderValue=(outside,)
        )
        return np.asarray(view, np.float32)


# Spread around the circle and between the pixel axes, so that their mean lies amid all poses.
POSES = (Pose(0), Pose(112.5, is_mirrored=True), Pose(225), Pose(337.5, is_mirrored=True))


@dataclass(frozen=True, eq=False)
class Window:
    """A square of tissue around a finding: all that a source of uncertainty may perturb."""

    pixels: Pixels
    mask: Mask
    spacing_mm: float
    centre_mm: Point
    """The centre of the middle pixel; the side is odd."""
    tissue_levels: tuple[float, float]
    poses: tuple[Pose, ...]
    """A model's answers for these are averaged."""
    noise: NoiseModel | None = None
    """The image's."""
    fat: Pixels | None = None
    """The grey level that fat alone would give in each place, for a stage that knows it."""
    prior_logit: float = 0.0
    """What the rest of the image says for or against a lesion here."""
    finding_mm: float = 0.0
    """How large the finding was taken to be, for a stage that scales its view to it."""
    detected_mm: Floats | None = None
    """The detector's outline in it before any trial, for a stage whose views follow that."""
    threshold: float = 0.0
    """A grey level that the whole image has set, on the scale of the method that needs it."""
    link_mm: float = 0.0
    """Calcifications this close belong together."""
    nipple_mm: Point | None = None
    strain: Floats = field(default_factory=lambda: np.eye(2))
    """How a trial has deformed the tissue about the middle."""
    scale: float = 1.0
    """What a trial takes a millimetre in the image to be in the breast, within `scale_range`."""
    scale_range: Interval = (1.0, 1.0)

    @property
    def middle_mm(self) -> Floats:
        """The centre of the middle pixel, from the window's own corner."""
        return np.full(2, len(self.pixels) * self.spacing_mm / 2)

    @property
    def above_fat(self) -> Pixels:
        """The pixels less the fat's level."""
        return self.pixels if self.fat is None else self.pixels - self.fat

    def strained(self, points_mm: ArrayLike) -> Floats:
        """Return where points of the image have moved to."""
        offsets_mm = np.asarray(points_mm, float) - self.centre_mm
        return np.asarray(offsets_mm @ self.strain.T + self.centre_mm, float)

    def unstrained(self, points_mm: ArrayLike) -> Floats:
        """The inverse of `strained`."""
        inverse = np.asarray(np.linalg.inv(self.strain), float)
        return replace(self, strain=inverse).strained(points_mm)


@dataclass(frozen=True)
class Measurement:
    """A finding's quantities in one window, by name."""

    values: Mapping[str, float]
    outline_mm: Floats | None = None
    is_found: bool = True
    """False if it has fallen apart, or once the engine has found it too weak to report."""
    scale: float = 1.0
    """What its lengths are yet to be multiplied by."""

    def within(self, window: Window) -> Measurement:
        """Return it with a trial's scale, and its outline where it would be without the strain."""
        outline_mm = None if self.outline_mm is None else window.unstrained(self.outline_mm)
        return replace(self, outline_mm=outline_mm, scale=window.scale)
