"""Turning a stored image upright, and positions back."""

from dataclasses import dataclass

import cv2
import numpy as np

from processing.images import Floats, Pixels


@dataclass(frozen=True)
class Turn:
    """One of the eight ways to lay a matrix down: transposed first, then flipped."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    def apply(self, pixels: Pixels) -> Pixels:
        """Return the turned matrix."""
        turned = cv2.transpose(pixels) if self.transpose else pixels
        flipped = turned[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]
        return np.ascontiguousarray(flipped, np.float32)

    def source_from_turned(self, turned_shape: tuple[int, ...]) -> Floats:
        """Return the 2 x 3 map back to (column, row); a matrix's corner is (0, 0)."""
        height, width = turned_shape
        unflip = np.array(
            [
                [-1, 0, width] if self.flip_x else [1, 0, 0],
                [0, -1, height] if self.flip_y else [0, 1, 0],
            ],
            float,
        )
        return unflip[::-1] if self.transpose else unflip


def upright_turn(patient_orientation: tuple[str, ...], laterality: str, pixels: Pixels) -> Turn:
    """Return the turn that puts the chest wall on the left and the axilla at the top."""
    return turn_from_header(patient_orientation, laterality) or _from_pixels(pixels)


def turn_from_header(patient_orientation: tuple[str, ...], laterality: str) -> Turn | None:
    """Patient Orientation names where rows and columns run to (PS3.3 C.7.6.1.1.1)."""
    if len(patient_orientation) != 2:
        return None
    transpose = patient_orientation[1].startswith(("A", "P"))
    across, down = patient_orientation[::-1] if transpose else patient_orientation
    if not across.startswith(("A", "P")):
        return None
    if "H" in down or "F" in down:
        return Turn(transpose, across.startswith("P"), "H" in down)
    if laterality and down in ("L", "R"):
        return Turn(transpose, across.startswith("P"), down == laterality)
    return None


def _from_pixels(pixels: Pixels) -> Turn:
    """The chest wall is the edge most unlike its opposite; the brighter half is the top."""
    profiles = pixels.mean(axis=0, dtype=float), pixels.mean(axis=1, dtype=float)
    tilt_x, tilt_y = (float(np.mean(p * np.linspace(-1, 1, len(p)))) for p in profiles)
    transpose = abs(tilt_y) > abs(tilt_x)
    if transpose:
        tilt_x, tilt_y = tilt_y, tilt_x
    return Turn(transpose, tilt_x > 0, tilt_y > 0)
