"""What is known about an image. Positions are (column, row) in its stored matrix."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from processing.images import Floats, Mask
from processing.polygons import UNIT_CIRCLE
from processing.records import Point

KINDS = ("mass", "cluster", "calcification", "asymmetry", "distortion")

type Polygon = tuple[Point, ...]


@dataclass(frozen=True)
class Box:
    """A rectangle along the matrix's axes."""

    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def centre(self) -> Point:
        """The middle."""
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    @property
    def size(self) -> Point:
        """Width and height."""
        return self.x1 - self.x0, self.y1 - self.y0

    def contains(self, point: Point) -> bool:
        """Whether a point is inside or on the edge."""
        return self.x0 <= point[0] <= self.x1 and self.y0 <= point[1] <= self.y1


@dataclass(frozen=True)
class Lesion:
    """A true lesion."""

    kind: str
    box: Box
    is_malignant: bool | None = None
    traced: tuple[Polygon, ...] = ()
    """The outer boundary, one polygon for each separate part; empty if only the box is known."""
    core: Box | None = None
    description: str = ""
    """The reader's words, such as its shape and margin."""
    readers: frozenset[str] = frozenset()
    """Who marked it."""
    origin: str = field(default="", compare=False)
    """Where it was written down, for error messages."""

    @property
    def outlines(self) -> list[Floats]:
        """The traced boundary or, for want of one, the ellipse in the box."""
        ellipse = self.box.centre + UNIT_CIRCLE * self.box.size / 2
        return [np.array(polygon) for polygon in self.traced] or [ellipse]


@dataclass(frozen=True)
class Truth:
    """The reference for one image. None and empty text mean unknown."""

    patient: str
    study: str
    laterality: str = ""
    density: str = ""
    is_malignant: bool | None = None
    kinds: frozenset[str] | None = None
    """All that the image shows; empty for a normal one."""
    lesions: tuple[Lesion, ...] = ()
    unlocated: frozenset[str] = frozenset()
    """The kinds of which it has a lesion without a box."""
    outvoted_marks: int = 0
    readers: frozenset[str] = frozenset()
    assessment: str = ""
    """The BI-RADS category's digit."""

    @property
    def is_normal(self) -> bool:
        """Whether it shows nothing but, at most, single calcifications, which most breasts have."""
        return self.kinds is not None and self.kinds <= {"calcification"} and not self.is_malignant

    @property
    def is_benign(self) -> bool:
        """Whether a reader has assessed it as BI-RADS 1 or 2."""
        return self.assessment in ("1", "2")

    def shows(self, kind: str) -> bool | None:
        """Whether it has a lesion of that kind."""
        if kind in self.unlocated or any(lesion.kind == kind for lesion in self.lesions):
            return True
        return None if self.kinds is None else kind in self.kinds

    def is_located(self, kind: str) -> bool:
        """Whether it is known where all lesions of that kind are, or that there is none."""
        has_box = any(lesion.kind == kind for lesion in self.lesions)
        return kind not in self.unlocated and (has_box or self.shows(kind) is False)


def trace(mask: Mask) -> tuple[Polygon, ...]:
    """Return the polygons through the centres of a mask's outermost pixels."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return tuple(tuple((x + 0.5, y + 0.5) for x, y in c[:, 0].tolist()) for c in contours)


def fill(outlines: list[Floats], shape: tuple[int, int]) -> Mask:
    """Return the pixels that any of the polygons covers; the inverse of `trace`."""
    canvas = np.zeros(shape, np.uint8)
    for outline in outlines:
        cv2.fillPoly(canvas, [np.floor(outline).astype(np.int32)], (1,))
    return canvas > 0
