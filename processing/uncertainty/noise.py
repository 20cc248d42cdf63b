"""Estimates an image's noise: its curve over the grey levels, and its spectrum.

The curve follows Mencattini and Salmeri, "Metrological Assessment of a CAD System for the Early
Diagnosis of Breast Cancer in Digital Mammography", section 5.1. Their residual lacks the noise's
low frequencies and holds the finest tissue; the spectrum says how much of each.
"""

import cv2
import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from processing.anatomy.breast import Breast
from processing.images import Floats, Mammogram, Pixels, UnusableImageError, blurred
from processing.records import NoiseModel
from processing.uncertainty.spectrum import Spectrum, radial_per_mm

SMOOTHING_PX = 1.0
TILE_PX, TILE_MARGIN_PX = 64, 4
# Each bin's sigma is then known to about 1%, whatever the image's size.
MOST_TILES = 256
EDGE_SHARE = 0.2
BINS = 16
SPLINE_STIFFNESS = 1e-4
SIGMA_PER_MAD = 1.4826
# Dark and bright tissue each get a spectrum, if they have enough tiles; more groups fit unsteadily.
MOST_GROUPS, LEAST_GROUP_TILES = 2, 24
# An image with fewer grey levels than this gives is a drawing.
COARSEST_STEP = 1 / 64


def estimate_noise(mammogram: Mammogram, breast: Breast) -> NoiseModel:
    """Return the model of the noise in an image's tissue."""
    tiles, spacing_mm = _tiles(mammogram, breast), mammogram.spacing_mm
    levels, residual_sigmas = _residual_curve(tiles)
    tile_levels = tiles.mean(axis=(1, 2))
    units = np.maximum(np.interp(tile_levels, levels, residual_sigmas), 1e-6).astype(np.float32)
    alike = tiles / units[:, None, None]
    count = np.clip(len(tiles) // LEAST_GROUP_TILES, 1, MOST_GROUPS)
    groups = np.array_split(np.argsort(tile_levels, kind="stable"), count)
    gains = [_sigma_per_residual(Spectrum(alike[each], spacing_mm)) for each in groups]
    sigmas = residual_sigmas * np.interp(levels, [tile_levels[x].mean() for x in groups], gains)
    spectrum, grey_step = Spectrum(alike, spacing_mm), _grey_step(tiles)
    # Lossy compression may have left nothing else to measure.
    sigmas = np.maximum(sigmas, grey_step / np.sqrt(12))
    return NoiseModel(
        grey_levels=tuple(np.round(levels, 5).tolist()),
        sigmas=tuple(np.round(sigmas, 6).tolist()),
        spacing_mm=spacing_mm,
        components=spectrum.components,
        crossover_per_mm=spectrum.crossover_per_mm,
        grey_step=grey_step,
        patterns=spectrum.patterns(float(np.median(units))),
    )


def papers_noise(mammogram: Mammogram, breast: Breast) -> NoiseModel:
    """Return the model as the paper has it: white, and as strong as the residual."""
    levels, sigmas = _residual_curve(_tiles(mammogram, breast))
    return NoiseModel(tuple(levels.tolist()), tuple(sigmas.tolist()), mammogram.spacing_mm)


def sigma_map(model: NoiseModel, pixels: Pixels) -> Pixels:
    """Return the noise's sigma at each pixel's grey level."""
    table = np.interp(np.linspace(0, 1, 256), model.grey_levels, model.sigmas).astype(np.float32)
    return np.asarray(cv2.LUT(cv2.convertScaleAbs(pixels, alpha=255), table), np.float32)


def _tiles(mammogram: Mammogram, breast: Breast) -> Pixels:
    rows, columns = (side // TILE_PX for side in mammogram.pixels.shape)
    if not rows or not columns:
        raise UnusableImageError("the image is too small to estimate its noise")
    cover = cv2.resize(
        breast.mask.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA
    )
    inside = np.argwhere(cover >= 0.99 * cover.max())
    chosen = inside[np.unique(np.linspace(0, len(inside) - 1, MOST_TILES).astype(int))]
    top, left = (chosen * mammogram.pixels.shape // (rows, columns)).T
    windows = sliding_window_view(mammogram.pixels, (TILE_PX, TILE_PX))
    return np.asarray(windows[top, left], np.float32)


def _residual_curve(tiles: Pixels) -> tuple[Floats, Floats]:
    """Smooth, subtract, drop edges, bin by grey level, take the MAD and fit a spline."""
    smooth = blurred(np.concatenate(tiles), SMOOTHING_PX).reshape(tiles.shape)
    inner = (slice(None), *[slice(TILE_MARGIN_PX, -TILE_MARGIN_PX, 2)] * 2)
    slope = np.hypot(*(each[inner] for each in np.gradient(smooth, axis=(1, 2))))
    is_flat = slope <= np.quantile(slope, 1 - EDGE_SHARE)
    residual, level = (tiles - smooth)[inner][is_flat], smooth[inner][is_flat]
    bins = np.array_split(np.argsort(level, kind="stable"), BINS)
    # Rounding merges the bins of a saturated or noiseless area, which a spline cannot take.
    levels, first = np.unique([round(float(level[b].mean()), 3) for b in bins], return_index=True)
    sigmas = np.array([_robust_sigma(residual[bins[index]]) for index in first])
    if len(levels) >= 5:  # the fewest that a cubic smoothing spline accepts
        spline = scipy.interpolate.make_smoothing_spline(levels, sigmas, lam=SPLINE_STIFFNESS)
        sigmas = spline(levels)
    return levels, np.maximum(sigmas, 0)


def _robust_sigma(values: Pixels) -> float:
    return SIGMA_PER_MAD * float(np.median(np.abs(values - np.median(values))))


def _sigma_per_residual(spectrum: Spectrum) -> float:
    cycles_per_px = radial_per_mm(spectrum.power.shape, (1, 1))
    kept = 1 - np.exp(-2 * np.square(np.pi * SMOOTHING_PX * cycles_per_px))
    return float(np.sqrt(spectrum.variance / np.mean(np.square(kept) * spectrum.power)))


def _grey_step(tiles: Pixels) -> float:
    steps = np.diff(np.unique(tiles[:, ::4, ::4]))
    return round(min(float(np.median(steps)), COARSEST_STEP), 6) if len(steps) else 0
