"""What a stage must offer so that the pipeline and the uncertainty engine can run it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from processing.anatomy.breast import Breast
from processing.images import Mammogram, Mask, Pixels
from processing.records import Algorithm, Finding, Point


@dataclass(frozen=True)
class Pose:
    """A way to show a window to a model; a perfect model would not care which."""

    angle_deg: float = 0.0
    is_mirrored: bool = False
    stretch: float = 1.0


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


@dataclass(frozen=True)
class Measurement:
    """A finding's quantities in one window, by name."""

    values: Mapping[str, float]
    is_found: bool
    """False if it has become too weak to report; then only its score is meaningful."""


class Stage(Protocol):
    """Finds one kind of lesion. It knows nothing of trials or intervals."""

    @property
    def algorithm(self) -> Algorithm:
        """Name and version, for the reports."""

    def detect(self, mammogram: Mammogram, breast: Breast) -> list[tuple[Finding, Window]]:
        """Return the findings, strongest first, each with the window it was measured in."""

    def measure(self, window: Window) -> Measurement:
        """Measure the finding in the middle of a window."""
