"""What both mass networks learn from: films, shown as other devices and breasts might show them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from processing.anatomy.breast import Breast
from processing.images import Floats, Mammogram, Mask, Pixels, blurred, local_mean, transform
from processing.masses.encoding import AIR, FINE_MM, standardised
from processing.polygons import encloses
from processing.records import Point

# A style needs only every so many pixels of the breast.
THUMBNAIL_STEP = 4
# Views with pixels larger than this are cut from the breast's own grid.
COARSE_ENOUGH_MM = 0.33


@dataclass(frozen=True)
class KnownMass:
    """A true mass, as a polygon on the breast's grid."""

    outline_px: Floats
    is_traced: bool
    is_malignant: bool | None = None
    description: str = ""


@dataclass(frozen=True)
class Film:
    """A surveyed image with its true masses."""

    mammogram: Mammogram
    breast: Breast
    masses: Sequence[KnownMass]

    def mass_at(self, point_mm: Point) -> int | None:
        """Return the number of the mass that a point lies in, if any."""
        point_px = np.divide(point_mm, self.breast.spacing_mm)
        return next(
            (n for n, x in enumerate(self.masses) if encloses(x.outline_px, point_px)), None
        )


@dataclass
class Example:
    """A training image."""

    breast: Breast
    masses: list[KnownMass]
    assessment: str = ""
    fine: Pixels | None = None
    """The image at `FINE_MM`, for the network that needs it."""
    false_marks_px: list[Floats] = field(default_factory=list)
    """Where the detector went wrong when it last looked."""

    def random_place(self, rng: np.random.Generator) -> Floats:
        """Return an (x, y) in the tissue."""
        tissue = np.argwhere(self.breast.mask[::THUMBNAIL_STEP, ::THUMBNAIL_STEP])
        return np.asarray(tissue[rng.integers(len(tissue))][::-1] * THUMBNAIL_STEP, float)


@dataclass(frozen=True)
class Framing:
    """Where a square view lies on the breast's grid."""

    view_from_grid: Floats
    side_px: int

    @classmethod
    def random(
        cls, centre_px: Floats, zoom: float, side_px: int, rng: np.random.Generator
    ) -> Framing:
        """Turn to any angle, mirror half of the time, and squeeze a little."""
        angle = rng.uniform(0, 2 * np.pi)
        rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        scales = zoom * np.exp(rng.uniform(-0.1, 0.1, 2)) * [rng.choice([-1, 1]), 1]
        linear = scales[:, None] * rotation
        return cls(np.column_stack([linear, side_px / 2 - linear @ centre_px]), side_px)

    @property
    def zoom(self) -> float:
        """View pixels to each of the grid's."""
        return float(np.sqrt(abs(np.linalg.det(self.view_from_grid[:, :2]))))

    def cut(self, image: Pixels, step: float = 1, flags: int = cv2.INTER_CUBIC) -> Pixels:
        """Cut the view from an image whose pixels each span `step` of the grid's."""
        linear = self.view_from_grid[:, :2] * step
        # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
        warp = np.column_stack([linear, self.view_from_grid[:, 2] + linear.sum(axis=1) / 2 - 0.5])
        return np.asarray(cv2.warpAffine(image, warp, (self.side_px,) * 2, flags=flags), np.float32)


def shown(example: Example, framing: Framing, rng: np.random.Generator) -> Pixels:
    """Return a view with another characteristic curve, thickness equalisation and window."""
    breast, every = example.breast, np.s_[::THUMBNAIL_STEP, ::THUMBNAIL_STEP]
    gamma = np.float32(np.exp(rng.uniform(-0.6, 0.8)))
    thumbnail, mask = breast.pixels[every] ** gamma, breast.mask[every]
    equalised_share = np.float32(rng.uniform(0.3, 0.85) * rng.integers(2))
    thickness = equalised_share * local_mean(thumbnail, mask, rng.uniform(5, 12))
    levels = np.array(Breast(thumbnail - thickness, mask).tissue_levels)
    dark, bright = levels + np.ptp(levels) * rng.uniform(-0.2, 0.2, 2)
    if example.fine is None or breast.spacing_mm / framing.zoom > COARSE_ENOUGH_MM:
        pixels = framing.cut(breast.pixels)
    else:
        pixels = framing.cut(example.fine, FINE_MM / breast.spacing_mm)
    pixels = np.maximum(pixels, 0) ** gamma
    pixels -= framing.cut(thickness, THUMBNAIL_STEP, cv2.INTER_LINEAR)
    is_tissue = framing.cut(breast.mask.view(np.uint8), flags=cv2.INTER_NEAREST) > 0
    return standardised(pixels, is_tissue, (dark, bright))


def overlaid(
    view: Pixels, zoom: float, pool: Sequence[Example], rng: np.random.Generator
) -> Pixels:
    """Lay another breast's normal tissue over a view: attenuations add, and hide masses anew."""
    other = pool[int(rng.integers(len(pool)))]
    framing = Framing.random(other.random_place(rng), zoom, len(view), rng)
    for mass in other.masses:
        outline = transform(framing.view_from_grid, mass.outline_px)
        if (outline.max(axis=0) > 0).all() and (outline.min(axis=0) < len(view)).all():
            return view
    layer, share = shown(other, framing, rng), rng.uniform(0.3, 0.7)
    is_tissue = _is_tissue(layer)
    taper = blurred(is_tissue, 3) ** 4 * is_tissue * np.clip((view - AIR - 1) / 2, 0, 1)
    strands = layer - local_mean(layer, is_tissue, 14 * zoom)
    return _changed(view, share * taper * strands)


def retextured(view: Pixels, zoom: float, rng: np.random.Generator) -> Pixels:
    """Add vendors' edge enhancement, or blur; then noise."""
    detail = view - blurred(view, np.exp(rng.uniform(-0.3, 1.5)))
    gain = rng.uniform(-0.3, 0.2) if rng.random() < 0.4 else rng.uniform(0, 1.5)
    noise = rng.standard_normal(view.shape, np.float32) * rng.uniform(0, 0.08) * zoom
    return _changed(view, gain * detail + noise)


def _is_tissue(view: Pixels) -> Mask:
    return view > AIR + 0.01


def _changed(view: Pixels, change: Pixels) -> Pixels:
    return np.where(_is_tissue(view), np.maximum(view + change, AIR), AIR).astype(np.float32)
