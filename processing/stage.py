"""What a stage must offer so that the pipeline and the uncertainty engine can run it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import ArrayLike

from processing.anatomy.breast import Breast
from processing.fuzzy.rules import RuleSystem
from processing.images import Floats, Mammogram, Mask, Pixels
from processing.records import Algorithm, Finding, NoiseModel, Outcome, Point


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
        self, image: Pixels, side_px: int, *, outside: float, at_px: ArrayLike | None = None
    ) -> Pixels:
        """Cut a turned square around an (x, y), by default the middle pixel."""
        centre = len(image) // 2 if at_px is None else np.asarray(at_px)
        image_from_view = np.column_stack([self.turn, centre - self.turn @ np.full(2, side_px / 2)])
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(
            image, image_from_view, (side_px, side_px), flags=flags, borderValue=(outside,)
        )
        return np.asarray(view, np.float32)


# Spread around the circle and between the pixel axes, so that their mean lies amid all poses.
POSES = (Pose(0), Pose(112.5, is_mirrored=True), Pose(225), Pose(337.5, is_mirrored=True))


@dataclass(frozen=True)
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
    """The image's, for a stage whose thresholds follow it."""
    denoised: Pixels | None = None
    """The pixels as they would be without it, if the stage has an estimate."""
    prior_logit: float = 0.0
    """What the rest of the image says for or against a lesion here."""
    finding_mm: float = 0.0
    """How large the finding was taken to be, for a stage that scales its view to it."""
    threshold: float = 0.0
    """A grey level that the whole image has set, on the scale of the method that needs it."""
    nipple_mm: Point | None = None

    @property
    def middle_mm(self) -> Floats:
        """The centre of the middle pixel, from the window's own corner."""
        return np.full(2, len(self.pixels) * self.spacing_mm / 2)


@dataclass(frozen=True)
class Measurement:
    """A finding's quantities in one window, by name."""

    values: Mapping[str, float]
    is_found: bool
    """False if it has become too weak to report; then only its score is meaningful."""


@dataclass(frozen=True)
class Search:
    """What a stage made of an image."""

    outcome: Outcome
    found: Sequence[tuple[Finding, Window]] = ()
    """The findings, strongest first, each with the window that it was measured in."""
    notes: tuple[str, ...] = ()


class Stage(Protocol):
    """Finds one kind of lesion. It knows nothing of trials or intervals."""

    @property
    def algorithm(self) -> Algorithm:
        """Name and version, for the reports."""

    @property
    def rules(self) -> RuleSystem | None:
        """What judges its findings, if anything does."""

    def detect(self, mammogram: Mammogram, breast: Breast, noise: NoiseModel) -> Search:
        """Search an image."""

    def measure(self, window: Window) -> Measurement:
        """Measure the finding in the middle of a window."""
