"""Augmented patches and their targets for the mass detector."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from processing.images import Floats, Pixels, transform
from processing.masses import encoding
from processing.masses.encoding import RAY_COUNT, RAY_DIRECTIONS, RAY_UNIT_PX, STRIDE_PX
from processing.training.mass_views import Example, Framing, KnownMass, overlaid, retextured, shown

PATCH_PX = 160
CELLS = PATCH_PX // STRIDE_PX
# Cells within this share of a mass's radius are positive; from there to the edge, either will do.
CORE = 0.5
# An ellipse in the truth box is a poorer outline than a traced one.
ELLIPSE_WEIGHT = 0.4
OVERLAID_SHARE = 0.5


@dataclass(frozen=True)
class Patch:
    """An input with its targets. Weights are 0 where a target does not apply."""

    image: Pixels
    positive_weight: Pixels
    negative_weight: Pixels
    log_rays: Pixels
    ray_weight: Pixels


def draw_patch(examples: Sequence[Example], rng: np.random.Generator) -> Patch:
    """Cut a patch around a mass, an earlier false mark or any tissue."""
    example = examples[int(rng.integers(len(examples)))]
    # Masses on digital images are often larger than the screen-detected ones on film.
    zoom = np.exp(rng.uniform(-0.3, 0.4))
    framing = Framing.random(_random_centre(example, rng), zoom, PATCH_PX, rng)
    patch = shown(example, framing, rng)
    if rng.random() < OVERLAID_SHARE:
        patch = overlaid(patch, zoom, examples, rng)
    masses = [
        replace(mass, outline_px=transform(framing.view_from_grid, mass.outline_px))
        for mass in example.masses
    ]
    return _with_targets(retextured(patch, 1, rng), masses)


def _random_centre(example: Example, rng: np.random.Generator) -> Floats:
    choice = rng.random()
    if choice < 0.45 and example.masses:
        centre = example.masses[rng.integers(len(example.masses))].outline_px.mean(axis=0)
    elif choice < 0.75 and example.false_marks_px:
        centre = example.false_marks_px[rng.integers(len(example.false_marks_px))]
    else:
        centre = example.random_place(rng)
    return np.asarray(centre + rng.uniform(-0.25, 0.25, 2) * PATCH_PX, float)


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
