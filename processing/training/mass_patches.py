"""Augmented patches and their targets for the mass network."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from processing.anatomy.breast import Breast
from processing.anatomy.presentation import local_mean
from processing.images import Floats, Mask, Pixels, transform
from processing.masses import encoding
from processing.masses.encoding import RAY_COUNT, RAY_DIRECTIONS, RAY_UNIT_PX, STRIDE_PX

PATCH_PX = 160
CELLS = PATCH_PX // STRIDE_PX
# Cells within this share of a mass's radius are positive; from there to the edge, either will do.
CORE = 0.5
# An ellipse in the truth box is a poorer outline than a traced one.
ELLIPSE_WEIGHT = 0.4


@dataclass(frozen=True)
class KnownMass:
    """A true mass, as a polygon on the breast's grid."""

    outline_px: Floats
    is_traced: bool


@dataclass
class Example:
    """A training image."""

    breast: Breast
    masses: list[KnownMass]
    false_marks_px: list[Floats] = field(default_factory=list)
    """Where the network went wrong when it last looked."""


@dataclass(frozen=True)
class Patch:
    """An input with its targets. Weights are 0 where a target does not apply."""

    image: Pixels
    positive_weight: Pixels
    negative_weight: Pixels
    log_rays: Pixels
    ray_weight: Pixels


def draw_patch(example: Example, rng: np.random.Generator) -> Patch:
    """Cut a patch around a mass, an earlier false mark or any tissue."""
    patch_from_grid = _random_pose(_random_centre(example, rng), rng)
    pixels, mask = _restyled(example.breast, rng), example.breast.mask
    image = encoding.standardised(pixels, mask, _jittered_levels(pixels, mask, rng))
    # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
    warp = patch_from_grid.copy()
    warp[:, 2] += patch_from_grid[:, :2].sum(axis=1) / 2 - 0.5
    patch = cv2.warpAffine(
        image, warp, (PATCH_PX, PATCH_PX), flags=cv2.INTER_CUBIC, borderValue=(encoding.AIR,)
    )
    masses = [
        KnownMass(transform(patch_from_grid, m.outline_px), m.is_traced) for m in example.masses
    ]
    return _with_targets(_retextured(np.asarray(patch, np.float32), rng), masses)


def _random_centre(example: Example, rng: np.random.Generator) -> Floats:
    choice = rng.random()
    if choice < 0.5 and example.masses:
        centre = example.masses[rng.integers(len(example.masses))].outline_px.mean(axis=0)
    elif choice < 0.75 and example.false_marks_px:
        centre = example.false_marks_px[rng.integers(len(example.false_marks_px))]
    else:
        tissue = np.argwhere(example.breast.mask[::4, ::4])
        centre = tissue[rng.integers(len(tissue))][::-1] * 4.0
    return np.asarray(centre + rng.uniform(-0.25, 0.25, 2) * PATCH_PX, float)


def _random_pose(centre_px: Floats, rng: np.random.Generator) -> Floats:
    angle = rng.uniform(0, 2 * np.pi)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    # Masses on digital images are often larger than the screen-detected ones on film.
    scales = np.exp(rng.uniform(-0.3, 0.45) + rng.uniform(-0.1, 0.1, 2)) * [rng.choice([-1, 1]), 1]
    linear = scales[:, None] * rotation
    return np.column_stack([linear, PATCH_PX / 2 - linear @ centre_px])


def _restyled(breast: Breast, rng: np.random.Generator) -> Pixels:
    """Another characteristic curve and, often, the thickness equalisation of digital units."""
    pixels = np.asarray(cv2.pow(breast.pixels, np.exp(rng.uniform(-0.6, 0.8))), np.float32)
    if rng.random() < 0.5:
        share = np.float32(rng.uniform(0.3, 0.85))
        return pixels - share * local_mean(pixels, breast.mask, rng.uniform(20, 50))
    return pixels


def _jittered_levels(pixels: Pixels, mask: Mask, rng: np.random.Generator) -> tuple[float, float]:
    dark, bright = Breast(pixels[::3, ::3], mask[::3, ::3]).tissue_levels
    shifts = (bright - dark) * rng.uniform(-0.2, 0.2, 2)
    return dark + shifts[0], bright + shifts[1]


def _retextured(patch: Pixels, rng: np.random.Generator) -> Pixels:
    """Vendors' edge enhancement, or blur; then noise."""
    detail = patch - cv2.GaussianBlur(patch, (0, 0), np.exp(rng.uniform(-0.3, 1.5)))
    gain = rng.uniform(-0.3, 0.2) if rng.random() < 0.4 else rng.uniform(0, 1.5)
    noise = rng.standard_normal(patch.shape, np.float32) * rng.uniform(0, 0.08)
    is_tissue = patch > encoding.AIR + 0.01
    changed = np.maximum(patch + gain * detail + noise, encoding.AIR)
    return np.where(is_tissue, changed, encoding.AIR).astype(np.float32)


def _with_targets(image: Pixels, masses: list[KnownMass]) -> Patch:
    positive, ray_weight = np.zeros((2, CELLS, CELLS), np.float32)
    negative = np.ones((CELLS, CELLS), np.float32)
    log_rays = np.zeros((RAY_COUNT, CELLS, CELLS), np.float32)
    cells = encoding.cell_centres((CELLS, CELLS))
    for mass in masses:
        radius = _relative_radius(cells, mass.outline_px)
        negative[radius < 1] = 0
        if radius.min() >= 1:
            continue
        core = radius <= max(CORE, radius.min())
        # Each mass counts once, whatever its size; less if only its rim is in the patch.
        weight = min(1.0, 2 * (1 - radius.min())) / core.sum()
        positive[core] = weight
        ray_weight[core] = weight * (1 if mass.is_traced else ELLIPSE_WEIGHT)
        log_rays[:, core] = np.log(ray_lengths(cells[core], mass.outline_px) / RAY_UNIT_PX).T
    return Patch(image, positive, negative, log_rays, ray_weight)


def _relative_radius(points: Floats, outline: Floats) -> Floats:
    """0 at the centre of the outline's ellipse, 1 on it; no ellipse is smaller than a cell."""
    covariance = 2 * np.cov(outline.T) + np.eye(2) * (STRIDE_PX / 2) ** 2
    offsets = points - outline.mean(axis=0)
    return np.asarray(np.sqrt((offsets @ np.linalg.inv(covariance) * offsets).sum(axis=-1)), float)


def ray_lengths(origins: Floats, outline: Floats) -> Floats:
    """Return the distance from each origin to an outline's farthest crossing on each ray."""

    def cross(a: Floats, b: Floats) -> Floats:
        return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]

    edges = np.roll(outline, -1, axis=0) - outline
    to_edges = (outline - origins[:, None])[:, None]
    directions = RAY_DIRECTIONS[:, None]
    slant = cross(directions, edges) + 1e-12
    along_ray, along_edge = cross(to_edges, edges) / slant, cross(to_edges, directions) / slant
    crosses = (along_edge >= -1e-9) & (along_edge <= 1 + 1e-9)
    return np.asarray(np.maximum(np.where(crosses, along_ray, 0).max(axis=-1), 2.0), float)
