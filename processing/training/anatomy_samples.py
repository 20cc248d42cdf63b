"""Augmented views and their targets for the anatomy network.

The outlined images are all oblique films. Users send digital images of any view, with a crisp
skin line, an even thickness, and a muscle that may be narrow, faint or absent.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from scipy import ndimage

from processing.anatomy import encoding
from processing.anatomy.encoding import FAINTEST_SKIN, PIXEL_MM
from processing.images import Floats, Mask, Pixels, local_mean

SHAPE_PX = 192, 128
# On film the skin line lies up to this far inside the last trace of exposure.
DOUBTFUL_RIM_MM = 8.0
FILM_BORDER_MM = 5.0
# The breast is as thick as the paddle allows from this far inside the skin.
THINNING_MM = 36.0
# On digital images the muscle's edge fades out visibly, and readers draw it at the foot.
HALO_MM = 0.8


@dataclass
class Example:
    """A training image on the network's grid. Masks hold the share of each pixel."""

    pixels: Pixels
    cover: Pixels
    grade: float
    """0 for density a to 3 for d; NaN if unknown."""
    is_oblique: bool
    breast: Pixels | None = None
    muscle: Pixels | None = None
    """Outlined with the breast, or else model-labelled once the network is sure enough."""
    dense: Pixels | None = None


@dataclass(frozen=True)
class Sample:
    """An input with its targets. Weights are 0 where a target is unknown."""

    image: Pixels
    parts: Pixels
    weights: Pixels
    grade: Pixels


def draw_sample(example: Example, rng: np.random.Generator) -> Sample:
    """Position the breast anew, and show it as another device might."""
    is_digital = rng.random() < 0.55
    # A film's bright border would teach that a strip along the chest wall is never muscle.
    place = _random_positioning(example, FILM_BORDER_MM * is_digital, rng)
    pixels, cover = place(example.pixels), place(example.cover)
    parts, weights = np.zeros((2, len(encoding.PARTS), *SHAPE_PX), np.float32)
    for index, known in enumerate((example.breast, example.muscle, example.dense)):
        if known is not None:
            parts[index], weights[index] = place(known), 1
    if example.breast is None:
        parts[0] = _inset(cover, DOUBTFUL_RIM_MM * rng.uniform(0.2, 0.6))
        weights[0] = (cover == 0) | (_inset(cover, DOUBTFUL_RIM_MM) == 1)
    if not example.is_oblique:
        weights[1] = 1
        if rng.random() < (0.8 if is_digital else 0.3):
            pixels, parts[1] = _with_drawn_muscle(pixels, parts[0], rng)
    else:
        pixels = _with_other_muscle(pixels, parts[1], rng)
    if is_digital:
        parts[1] = _outset(parts[1], HALO_MM)
        parts[0], weights[0] = _with_nipple(parts[0] * cover, rng), 1
        pixels, cover = _equalised(pixels, parts[0], rng), _outset(parts[0], rng.uniform(0, 0.9))
    if rng.random() < 0.3:
        pixels, parts[2] = _with_mass(pixels, parts, rng)
    image = encoding.rendered(_retoned(pixels, cover, rng), cover)
    return Sample(image, parts, weights, np.array(example.grade, np.float32))


def _random_positioning(
    example: Example, trim_mm: float, rng: np.random.Generator
) -> Callable[[Pixels], Pixels]:
    """Return a warp that stretches, tilts and cuts off, but never looks behind the chest wall."""
    scale_x, scale_y = np.exp(rng.uniform(-0.2, 0.25) + rng.uniform(-0.15, 0.15, 2))
    rows = np.flatnonzero(example.cover.any(axis=1))
    spare_px = max(rows[-1] - rows[0] - SHAPE_PX[0] * scale_y, 0) + 12 / PIXEL_MM
    top_px = rows[0] + rng.uniform(0, spare_px)
    if not example.is_oblique:  # often cut off at the top, so that there is room for a muscle
        top_px += rng.uniform(-0.25, 0.3) * (rows[-1] - rows[0])
    y, x = np.indices(SHAPE_PX, np.float32)
    from_y = top_px + scale_y * y + rng.uniform(-0.15, 0.15) * x
    lost_px = np.maximum(_lost_at_chest_wall_px(example, rng), trim_mm / PIXEL_MM)
    from_x = scale_x * x + np.interp(from_y[:, :1], np.arange(len(lost_px)), lost_px)
    maps = from_x.astype(np.float32), from_y.astype(np.float32)
    return lambda image: np.asarray(
        cv2.remap(image, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.float32
    )


def _lost_at_chest_wall_px(example: Example, rng: np.random.Generator) -> Floats:
    """Return how much of each row a poorer positioning leaves out: the muscle goes first."""
    depth_px = example.cover.sum(axis=1)
    lost_px = np.full(len(depth_px), rng.uniform(0, 0.04) * depth_px.max())
    if example.muscle is None or rng.random() < 0.45:
        return lost_px
    muscle_px = example.muscle.sum(axis=1)
    # What is left is a strip of the muscle's edge, which may be steep, bulging or short.
    down = np.arange(len(muscle_px)) / (max((muscle_px > 1).sum(), 1) * rng.uniform(0.6, 1.3))
    strip_px = rng.uniform(-3, 28) / PIXEL_MM * _taper(down, rng)
    lost_px = np.clip(muscle_px - strip_px, lost_px, 0.45 * depth_px.max())
    return np.asarray(ndimage.gaussian_filter1d(lost_px, 10 / PIXEL_MM, mode="nearest"), float)


def _taper(down: Pixels | Floats, rng: np.random.Generator) -> Floats:
    """Return a muscle's width as a share of that at its top; `down` is 1 at its lower end."""
    wedge, tail = np.clip(1 - down / rng.uniform(0.3, 1), 0, 1), 1 - down ** rng.uniform(1, 8)
    wave = 1 + rng.uniform(0, 0.25) * np.sin(rng.uniform(0, 7) + rng.uniform(2, 7) * down)
    share = rng.uniform(0.3, 1)
    blend = np.asarray(share * tail + (1 - share) * wedge, float)
    return np.asarray(wave * blend.clip(min=-0.5), float)


def _inset(cover: Pixels, by_mm: float) -> Pixels:
    depth_px = cv2.distanceTransform((cover > 0.5).astype(np.uint8), cv2.DIST_L2, 5)
    return np.asarray(np.clip(cv2.blur(depth_px, (3, 3)) - by_mm / PIXEL_MM, 0, 1), np.float32)


def _outset(cover: Pixels, by_mm: float) -> Pixels:
    """A threshold takes in some of the blur around a crisp skin line."""
    wider = cv2.dilate(cover, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    return np.asarray(cover + (wider - cover) * np.float32(by_mm / PIXEL_MM), np.float32)


def _with_nipple(breast: Pixels, rng: np.random.Generator) -> Pixels:
    """Film hides the nipple that a digital image shows in profile."""
    depth_px = breast.sum(axis=1)
    row = int(np.clip(depth_px.argmax() + rng.normal(5, 12) / PIXEL_MM, 0, len(breast) - 1))
    y, x = np.indices(SHAPE_PX)
    radius_px = rng.uniform(-3, 6) / PIXEL_MM
    nipple = np.clip(radius_px - np.hypot(x - depth_px[row], y - row), 0, 1)
    return breast.clip(min=np.asarray(nipple * (depth_px[row] > 0), np.float32))


def _with_drawn_muscle(
    pixels: Pixels, breast: Pixels, rng: np.random.Generator
) -> tuple[Pixels, Pixels]:
    """Lay a wedge over a view that has none, in shapes and strengths that the films lack."""
    y, x = np.indices(SHAPE_PX, np.float32)
    length_px, width_px = rng.uniform(50, 180) / PIXEL_MM, rng.uniform(2.3, 6) ** 2 / PIXEL_MM
    down = np.minimum(y[:, :1] / length_px, 1.3)
    behind_px = width_px * _taper(down, rng) - x
    muscle = np.clip(behind_px, 0, 1) * breast
    if muscle.sum() < 20 or breast[0, 0] < 1:
        return pixels, np.zeros_like(pixels)
    fibres = np.interp(behind_px, np.arange(60), rng.normal(0, rng.uniform(0, 0.2), 60))
    thickness = 1 + fibres + rng.uniform(0, 0.1) * behind_px - rng.uniform(0, 0.6) * down
    step = np.exp(rng.uniform(-1.4, 0.5)) * pixels[breast > 0.5].std()
    added = cv2.GaussianBlur(step * muscle * thickness, (0, 0), rng.uniform(0.3, 1))
    return (pixels + added).astype(np.float32), muscle.astype(np.float32)


def _with_mass(pixels: Pixels, parts: Pixels, rng: np.random.Generator) -> tuple[Pixels, Pixels]:
    """A bright mass is dense itself, and must not make the rest look fatty beside it."""
    breast, muscle, dense = parts
    places = np.argwhere(_inset(breast * (1 - muscle), 12) == 1)
    if not len(places):
        return pixels, dense
    (row, column), (y, x) = places[rng.integers(len(places))], np.indices(SHAPE_PX)
    radii_px = np.exp(rng.uniform(1.6, 2.9) + rng.uniform(-0.2, 0.2, 2)) / PIXEL_MM
    inside = 1 - ((y - row) / radii_px[0]) ** 2 - ((x - column) / radii_px[1]) ** 2
    mass = np.clip(inside, 0, 1) ** rng.uniform(0.2, 1) * breast
    added = rng.uniform(1, 7) * pixels[breast > 0.9].std() * mass
    return (pixels + added).astype(np.float32), np.maximum(dense, mass > 0.3)


def _with_other_muscle(pixels: Pixels, muscle: Pixels, rng: np.random.Generator) -> Pixels:
    """Take away some of the step at the muscle's edge."""
    beside = cv2.dilate(muscle, np.ones((7, 7))) - muscle
    rim = muscle - cv2.erode(muscle, np.ones((7, 7)))
    if min(beside.sum(), rim.sum()) < 5 or rng.random() < 0.5:
        return pixels
    step = np.average(pixels, weights=rim + 1e-9) - np.average(pixels, weights=beside + 1e-9)
    fading = np.float32(rng.uniform(-0.3, 0.6) * step)
    return np.asarray(pixels - fading * cv2.GaussianBlur(muscle, (0, 0), 1.2), np.float32)


def _equalised(pixels: Pixels, cover: Pixels, rng: np.random.Generator) -> Pixels:
    """Make up for the thinning towards the skin, flatten what is left, and blacken the air."""
    inside = cover > 0.5
    depth_px = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 5)
    rings = range(round(THINNING_MM / PIXEL_MM))
    ring = np.minimum(depth_px, rings[-1]).astype(int)
    fat = [np.quantile(pixels[ring == n], 0.2) if (ring == n).any() else 0 for n in rings]
    thinning = np.interp(depth_px, rings, np.maximum.accumulate(fat))
    even = (pixels - rng.uniform(0.6, 1.0) * thinning).astype(np.float32)
    even = _with_even_contrast(even, inside, rng)
    even += rng.uniform(-1, 2) * even[inside].std() * np.exp(-depth_px)
    low, high = np.quantile(even[inside], [0.02, 0.995])
    grey = (even - low) / (high - low + 1e-6) * rng.uniform(0.15, 0.55) + rng.uniform(0.15, 0.45)
    return np.asarray(grey * cover, np.float32)


def _with_even_contrast(pixels: Pixels, inside: Mask, rng: np.random.Generator) -> Pixels:
    """Multiscale equalisation: in each band, raise faint detail more than strong."""
    levels = [pixels, *(local_mean(pixels, inside, mm / PIXEL_MM) for mm in (2, 6, 20))]
    power, result = rng.uniform(0.65, 1), rng.uniform(0.3, 1) * levels[-1]
    for finer, coarser in pairwise(levels):
        band = finer - coarser
        size = np.abs(band) / (np.abs(band[inside]).mean() + 1e-9) + 0.3
        result += rng.uniform(0.8, 1.4) * band * size ** (power - 1)
    return np.asarray(result, np.float32)


def _retoned(pixels: Pixels, cover: Pixels, rng: np.random.Generator) -> Pixels:
    """Another characteristic curve with the same skin line, edge enhancement and noise."""
    gamma = np.float32(np.exp(rng.uniform(-0.5, 0.6)))
    toned = np.asarray(FAINTEST_SKIN * (pixels.clip(0) / FAINTEST_SKIN) ** gamma, np.float32)
    detail = toned - local_mean(toned, cover > 0.5, rng.uniform(1, 3))
    noise = rng.standard_normal(toned.shape, np.float32) * rng.uniform(0, 0.02)
    spread = toned[cover > 0.5].std()
    return np.asarray(toned + rng.uniform(-0.1, 1.2) * detail + spread * noise, np.float32)
