"""Real tissue with modelled deposits, as some other detector would have shown it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from processing.calcifications import encoding
from processing.images import Floats, Mask, Pixels, blurred
from processing.training.deposits import Deposits, log_uniform

# A little more than the networks are shown, so that the relief has its surroundings.
SIDE_PX = 160
# Ranges of pixel size in mm, and how often each is drawn.
DETECTORS = {(0.05, 0.09): 0.3, (0.09, 0.1): 0.25, (0.11, 0.15): 0.25, (0.16, 0.22): 0.2}


@dataclass(frozen=True)
class Tissue:
    """A crop, or a whole film."""

    pixels: Pixels
    mask: Mask
    pixel_mm: float | None
    """None for a coarse film. Tissue looks alike over a range of scales, so such a film is taken
    to have the detector's pixels: that makes its strands as sharp as a digital image's."""
    is_crop: bool = False

    def any_place(self, rng: np.random.Generator) -> Floats:
        """Draw an (x, y) in pixels: anywhere in a breast, but near the middle of a crop."""
        if self.is_crop:
            return np.asarray(rng.uniform(0.3, 0.7, 2) * self.mask.shape[::-1], float)
        return np.asarray(self._places[rng.integers(len(self._places))], float)

    @cached_property
    def _places(self) -> Floats:
        return np.asarray(8 * np.argwhere(self.mask[::8, ::8])[:, ::-1], float)


@dataclass(frozen=True)
class Scene:
    """A square of relief."""

    relief: Pixels
    mask: Mask
    centres_px: Floats
    """Of the modelled microcalcifications."""
    heights: Floats
    """How far each stands out of the texture."""


@dataclass(frozen=True)
class Detector:
    """An imaging chain drawn at random."""

    pixel_mm: float
    grid_mm: float
    """The pixel that the network is given."""
    blur_mm: float
    sharpening: float
    noise: float
    """What it adds, as a share of the tissue's own texture."""

    @classmethod
    def drawn(cls, rng: np.random.Generator, *, finest_mm: float, most_noise: float) -> Detector:
        """Draw one. Pixels finer than `finest_mm` are averaged."""
        low, high = list(DETECTORS)[rng.choice(len(DETECTORS), p=list(DETECTORS.values()))]
        pixel_mm = max(rng.uniform(low, high), finest_mm)
        needed = 0.5 if pixel_mm < 0.09 else 0.0  # no crop has detail that fine
        return cls(
            pixel_mm=pixel_mm,
            grid_mm=min(pixel_mm, encoding.GRID_MM),
            blur_mm=rng.uniform(0.03, 0.075),
            sharpening=rng.choice([0, rng.uniform(0, 2.5)]),
            noise=max(needed, rng.choice([0, rng.uniform(0, most_noise)])),
        )

    def sampled(self, pixels: Pixels) -> Pixels:
        """Average onto its own pixels."""
        side = round(SIDE_PX * self.grid_mm / self.pixel_mm)
        return np.asarray(cv2.resize(pixels, (side, side), None, 0, 0, cv2.INTER_AREA), np.float32)

    def shown(self, pixels: Pixels, sigma_px: float) -> Pixels:
        """Sharpen, and interpolate onto the network's grid."""
        sharp = pixels + np.float32(self.sharpening) * (pixels - blurred(pixels, sigma_px))
        enlarged = cv2.resize(sharp, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC)
        return np.asarray(enlarged, np.float32)


def any_of[T](items: Sequence[T], rng: np.random.Generator) -> T:
    """Draw one."""
    return items[int(rng.integers(len(items)))]


def scene(
    tissue: Tissue, place_px: Floats, detector: Detector, deposits: Deposits, *, has_defects: bool
) -> Scene:
    """Image the tissue around a place with the deposits in it."""
    rng, grid_mm = deposits.rng, detector.grid_mm
    pixels, mask = _cut(tissue, place_px, detector, rng)
    weights = mask.astype(np.float32)
    texture = float(np.median(encoding.texture(pixels, mask, grid_mm)[::8, ::8][mask[::8, ::8]]))
    # From film, where a 0.3 mm speck barely shows, to digital, where it is unmistakable.
    grey_per_mm = np.float32(texture * log_uniform(rng, 35, 300))
    specks, mimics = (
        detector.sampled(blurred(layer * grey_per_mm, detector.blur_mm / grid_mm))
        for layer in (deposits.specks_mm, deposits.mimics_mm)
    )
    exposed = detector.sampled(pixels) + specks + mimics
    grain = blurred(rng.standard_normal(exposed.shape, np.float32), rng.uniform(0.2, 0.7))
    exposed += grain * np.float32(
        1.5 * detector.noise * texture / encoding.band(grain, grid_mm).std()
    )
    if has_defects:
        exposed += _defects(len(exposed), detector, rng) * np.float32(texture)
    sigma_px = log_uniform(rng, 0.7, 4)
    shown = detector.shown(exposed, sigma_px)
    heights = encoding.band(detector.shown(specks, sigma_px), grid_mm) * weights
    heights /= encoding.texture(shown, mask, grid_mm)
    centres_px = np.reshape(deposits.centres_mm, (-1, 2)) / grid_mm
    columns, rows = centres_px.astype(int).T
    relief = encoding.relief(shown, mask, grid_mm)
    return Scene(relief, mask, centres_px, heights[rows, columns].astype(float))


def as_digital(film: Tissue, rng: np.random.Generator) -> Tissue:
    """Give a whole film a digital image's web of fine strands and its quantum noise.

    Over a whole breast, the two conspire here and there to look like a few faint calcifications.
    """
    pixel_mm, shape = rng.uniform(0.1, 0.14), film.pixels.shape

    def smooth(along_mm: float, across_mm: float) -> Pixels:
        white = rng.standard_normal(shape, np.float32)
        drawn = cv2.GaussianBlur(white, (0, 0), along_mm / pixel_mm, None, across_mm / pixel_mm)
        return np.asarray(drawn / drawn.std(), np.float32)

    added = smooth(*[rng.uniform(0.3, 0.6) * pixel_mm] * 2) * log_uniform(rng, 1.5, 5)
    for _ in range(3):
        # The lines on which a smooth field is zero wander and branch as ligaments do.
        field = smooth(log_uniform(rng, 0.5, 3), log_uniform(rng, 0.5, 3))
        distance_mm = pixel_mm * field / (np.hypot(*np.gradient(field)) + 1e-6)
        ridge = np.exp(-0.5 * np.square(distance_mm / log_uniform(rng, 0.07, 0.2)))
        added += ridge * np.maximum(smooth(1.2, 1.2) + 0.3, 0) * rng.uniform(1, 5)
    # Films differ in sharpness, so their structure is gauged at three times the usual scale.
    texture = encoding.texture(film.pixels, film.mask, pixel_mm / 3)
    return Tissue((film.pixels + added * texture).astype(np.float32), film.mask, pixel_mm)


def _cut(
    tissue: Tissue, place_px: Floats, detector: Detector, rng: np.random.Generator
) -> tuple[Pixels, Mask]:
    own_mm = tissue.pixel_mm or detector.pixel_mm
    if tissue.pixel_mm and not tissue.is_crop:  # a finer detector shows finer strands
        own_mm *= detector.grid_mm / encoding.GRID_MM
    step = detector.grid_mm / own_mm * rng.uniform(0.88, 1.18)
    angle = rng.uniform(0, 2 * np.pi)
    cos, sin, sense = step * np.cos(angle), step * np.sin(angle), rng.choice([-1, 1])
    turn = np.array([[sense * cos, -sin], [sense * sin, cos]])
    affine = np.column_stack([turn, place_px - turn @ [SIDE_PX / 2, SIDE_PX / 2]])
    size, inverse = (SIDE_PX, SIDE_PX), cv2.WARP_INVERSE_MAP
    pixels = cv2.warpAffine(
        tissue.pixels, affine, size, None, cv2.INTER_CUBIC | inverse, cv2.BORDER_REFLECT
    )
    mask = cv2.warpAffine(tissue.mask.view(np.uint8), affine, size, None, inverse) > 0
    mask[SIDE_PX // 2, SIDE_PX // 2] = True
    return np.asarray(pixels, np.float32), mask


def _defects(side: int, detector: Detector, rng: np.random.Generator) -> Pixels:
    """Dead pixels, dust and scratches, which lie past the blur and are sharper than calcium.

    Among coarse pixels, only their brightness tells them apart.
    """
    canvas = np.zeros((side, side), np.float32)
    faintest = 35 if detector.pixel_mm <= 0.1 else 130
    spread_px, is_dust = side * rng.uniform(0.05, 0.3), rng.random() < 0.4
    for x, y in rng.normal(side / 2, spread_px, (rng.integers(1, 14), 2)).astype(int).tolist():
        height = log_uniform(rng, faintest, 500) * rng.choice([1, 1, 1, -1])
        dx, dy = (rng.integers(-1, 2, 2) * rng.choice([1, 1, 1, 4]) * is_dust).tolist()
        cv2.line(canvas, (x, y), (x + dx, y + dy), (height * (2 if is_dust else 1),))
    if rng.random() < 0.2:
        line = canvas if rng.random() < 0.5 else canvas.T
        line[side // 2] += rng.uniform(10, 100) * (rng.random(side) < rng.uniform(0.5, 1.5))
    return canvas
