"""A synthetic breast, for the demo and for tests. It is no measure of accuracy."""

import numpy as np
from scipy import fft
from scipy.special import expit

from processing.images import Floats, Pixels
from processing.records import Point

WIDTH_MM, HEIGHT_MM = 150.0, 200.0
MASS_DIAMETER_MM = 16.0
CLUSTER_COUNT = 12
# The power of breast texture falls about as the cube of the frequency.
TEXTURE_EXPONENT = 2.8
NOISE_SIGMA = 0.012


def phantom(
    *, is_oblique: bool, mass_mm: Point | None, seed: int, spacing_mm: float = 0.2
) -> Pixels:
    """Return an upright view with grey levels from 0 to 1, and a spiculated mass if asked."""
    rng = np.random.default_rng(seed)
    y, x = (
        np.indices((round(HEIGHT_MM / spacing_mm), round(WIDTH_MM / spacing_mm))) + 0.5
    ) * spacing_mm
    radius = np.hypot(x / 110, (y - 110) / 78)
    inside = 1 - radius
    grey = (
        0.36
        + _texture(x.shape, rng) * (0.015 + 0.03 * expit(8 * (0.6 - radius)))
        + 0.1 * expit(8 * (0.6 - radius))
    )
    if is_oblique:
        inside = np.maximum(inside, np.where(y < 110, (40 + 0.35 * y - x) / 110, -1))
        grey += 0.16 * expit((38 - 0.36 * y - x) / 1.5)
    if mass_mm:
        grey += _mass(x - mass_mm[0], y - mass_mm[1], rng)
    grey *= 0.6 + 0.4 * np.tanh(12 * np.maximum(inside, 0))
    grey += NOISE_SIGMA * np.sqrt(np.maximum(grey, 0) / 0.5) * rng.standard_normal(x.shape)
    return np.asarray(np.where(inside > 0, np.clip(grey, 0, 1), 0), np.float32)


def with_cluster(pixels: Pixels, spacing_mm: float, centre_mm: Point, seed: int = 0) -> Pixels:
    """Add `CLUSTER_COUNT` microcalcifications of mixed size, in a spiral that keeps them apart."""
    rng, order = np.random.default_rng(seed), np.arange(CLUSTER_COUNT)
    places = np.sqrt(order + 0.5) * np.exp(2.4j * order) + rng.normal(0, 0.12, CLUSTER_COUNT)
    y_mm, x_mm = ((np.arange(side) + 0.5) * spacing_mm for side in pixels.shape)
    sigmas_mm, heights = rng.uniform([0.1, 0.15], [0.16, 0.28], (CLUSTER_COUNT, 2)).T
    down, across = (
        np.exp(-0.5 * np.square((axis_mm[:, None] - middle_mm - offsets_mm) / sigmas_mm))
        for axis_mm, middle_mm, offsets_mm in zip(
            (y_mm, x_mm), centre_mm[::-1], (places.imag, places.real), strict=True
        )
    )
    return np.asarray(np.clip(pixels + down * heights @ across.T, 0, 1), np.float32)


def _texture(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    frequency = np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1]))
    amplitude = (frequency + 8 / max(shape)) ** (-TEXTURE_EXPONENT / 2)
    field = fft.irfft2(fft.rfft2(rng.standard_normal(shape)) * amplitude, shape)
    return np.asarray(field / field.std(), float)


def _mass(x_mm: Floats, y_mm: Floats, rng: np.random.Generator) -> Floats:
    distance_mm, angle = np.hypot(x_mm, y_mm), np.arctan2(y_mm, x_mm)

    def ripple(*orders: int) -> Floats:
        return np.asarray(
            np.mean([np.cos(n * angle + rng.uniform(0, 7)) for n in orders], axis=0), float
        )

    edge_mm = MASS_DIAMETER_MM / 2 * (1 + 0.12 * ripple(3, 5, 7))
    spicules = np.maximum(ripple(13, 17, 23), 0) * np.exp(-np.abs(distance_mm - edge_mm) / 3)
    return np.asarray(0.3 * expit((edge_mm - distance_mm) / 0.7) + 0.08 * spicules, float)
