"""Signal-dependent, spatially correlated image noise.

The curve follows Mencattini and Salmeri, "Metrological Assessment of a CAD System for the Early
Diagnosis of Breast Cancer in Digital Mammography", section 5.1. The correlation is modelled as
first-order autoregressive along each axis: white noise would understate what survives averaging.
"""

from functools import lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage
from scipy.interpolate import make_smoothing_spline
from scipy.optimize import least_squares

from processing.anatomy.breast import Breast
from processing.images import Floats, Mammogram, Mask, Pixels, UnusableImageError
from processing.records import NoiseModel

SMOOTHING_PX = 1.0
TILE_PX, TILE_MARGIN_PX = 32, 4
# About 300,000 pixels: each bin's sigma is then known to 1%, whatever the image's size.
MOST_TILES = 512
EDGE_SHARE = 0.2
BINS = 16
SPLINE_STIFFNESS = 1e-4
SIGMA_PER_MAD = 1.4826
# Digital images' noise correlates at 0.3 to 0.4 over about 0.1 mm. What reaches farther than this
# is tissue, which is most of the residual where pixels are coarse.
LONGEST_CORRELATION_MM = 0.15


def estimate_noise(mammogram: Mammogram, breast: Breast) -> NoiseModel:
    """Smooth, subtract, drop edges, bin by grey level, take the MAD and fit a spline."""
    tiles = _tiles(mammogram, breast)
    smooth = ndimage.gaussian_filter(tiles, (0, SMOOTHING_PX, SMOOTHING_PX))
    slope = np.hypot(*np.gradient(smooth, axis=(1, 2)))
    inner = (slice(None), *[slice(TILE_MARGIN_PX, -TILE_MARGIN_PX)] * 2)
    residual, level, slope = (tiles - smooth)[inner], smooth[inner], slope[inner]
    is_flat = slope <= np.quantile(slope, 1 - EDGE_SHARE)
    levels, residual_sigmas = _curve(level[is_flat], residual[is_flat])
    scale = np.maximum(np.interp(level, levels, residual_sigmas), 1e-6)
    measured = _neighbour_correlation(residual / scale, is_flat)
    correlation, gain = _undo_smoothing(measured, mammogram.spacing_mm)
    return NoiseModel(
        grey_levels=tuple(np.round(levels, 5).tolist()),
        sigmas=tuple(np.round(residual_sigmas / gain, 6).tolist()),
        correlation=(round(correlation[0], 3), round(correlation[1], 3)),
        spacing_mm=mammogram.spacing_mm,
    )


def draw_noise(
    model: NoiseModel, pixels: Pixels, spacing_mm: float, rng: np.random.Generator
) -> Pixels:
    """Draw the noise that is left once the image has been averaged onto a grid of `spacing_mm`."""
    height, width = pixels.shape
    shape = fft.next_fast_len(height), fft.next_fast_len(width)
    power = noise_spectrum(model, spacing_mm, shape)[:, : shape[1] // 2 + 1]
    amplitude = np.sqrt(power, dtype=np.float32)
    field = fft.irfft2(fft.rfft2(rng.standard_normal(shape, np.float32)) * amplitude, shape)
    sigma = np.interp(pixels, model.grey_levels, model.sigmas)
    return np.asarray(sigma * field[:height, :width], np.float32)


def noise_spectrum(model: NoiseModel, spacing_mm: float, shape: tuple[int, ...]) -> Floats:
    """Return the power at each frequency of a grid of `spacing_mm`, for a sigma of 1."""
    along_x, along_y = (
        _averaged_spectrum(model.correlation[axis], spacing_mm / model.spacing_mm[axis], length)
        for axis, length in enumerate(shape[::-1])
    )
    return np.outer(along_y, along_x)


def _tiles(mammogram: Mammogram, breast: Breast) -> Pixels:
    rows, columns = (side // TILE_PX for side in mammogram.pixels.shape)
    if not rows or not columns:
        raise UnusableImageError("the image is too small to estimate its noise")
    cover = cv2.resize(
        breast.mask.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA
    )
    inside = np.argwhere(cover >= 0.99 * cover.max())
    chosen = inside[np.unique(np.linspace(0, len(inside) - 1, MOST_TILES).astype(int))] * TILE_PX
    windows = sliding_window_view(mammogram.pixels, (TILE_PX, TILE_PX))
    return np.asarray(windows[chosen[:, 0], chosen[:, 1]], np.float32)


def _robust_sigma(values: Floats) -> float:
    return SIGMA_PER_MAD * float(np.median(np.abs(values - np.median(values))))


def _curve(level: Floats, residual: Floats) -> tuple[Floats, Floats]:
    bins = np.array_split(np.argsort(level, kind="stable"), BINS)
    # Rounding merges the bins of a saturated or noiseless area, which a spline cannot take.
    levels, first = np.unique([round(float(level[b].mean()), 3) for b in bins], return_index=True)
    sigmas = np.array([_robust_sigma(residual[bins[index]]) for index in first])
    if len(levels) >= 5:  # the fewest that a cubic smoothing spline accepts
        sigmas = make_smoothing_spline(levels, sigmas, lam=SPLINE_STIFFNESS)(levels)
    return levels, np.maximum(sigmas, 0)


def _neighbour_correlation(residual: Floats, is_flat: Mask) -> tuple[float, float]:
    """Gnanadesikan and Kettenring's robust correlation, along x and along y."""

    def along_last_axis(values: Floats, usable: Mask) -> float:
        both = usable[..., 1:] & usable[..., :-1]
        here, beside = values[..., 1:][both], values[..., :-1][both]
        together, apart = _robust_sigma(here + beside) ** 2, _robust_sigma(here - beside) ** 2
        return (together - apart) / max(together + apart, 1e-12)

    return along_last_axis(residual, is_flat), along_last_axis(residual.mT, is_flat.mT)


def _undo_smoothing(
    measured: tuple[float, float], spacing_mm: tuple[float, float]
) -> tuple[list[float], float]:
    """Return the noise's own correlation, and the share of its sigma that the residual keeps.

    Subtracting the smoothed image removes the noise's low frequencies along with the tissue.
    """
    frequency = 2 * np.pi * fft.fftfreq(64)
    impulse = np.eye(len(frequency))[0]
    low_pass = fft.fft(ndimage.gaussian_filter1d(impulse, SMOOTHING_PX, mode="wrap")).real
    kept = (1 - np.outer(low_pass, low_pass)) ** 2

    def residual_spectrum(correlation: Floats) -> Floats:
        along_x, along_y = (_averaged_spectrum(rho, 1.0, len(frequency)) for rho in correlation)
        return np.asarray(np.outer(along_y, along_x) * kept, float)

    def mismatch(correlation: Floats) -> Floats:
        spectrum = residual_spectrum(correlation)
        lag_one = [spectrum.sum(axis=axis) @ np.cos(frequency) for axis in (0, 1)]
        return np.asarray(np.array(lag_one) / spectrum.sum() - measured, float)

    highest = np.exp(-np.array(spacing_mm) / LONGEST_CORRELATION_MM)
    correlation = least_squares(mismatch, highest / 2, bounds=(0, highest)).x
    return correlation.tolist(), float(np.sqrt(residual_spectrum(correlation).mean()))


@lru_cache(maxsize=64)
def _averaged_spectrum(correlation: float, cell_px: float, length: int) -> Floats:
    """Power spectrum along one axis of unit noise averaged over cells of `cell_px` pixels."""
    cell_px = max(cell_px, 1.0)
    cell_lags = np.minimum(np.arange(length), length - np.arange(length))
    pixel_lags = np.arange(-np.ceil(cell_px), np.ceil(cell_px * (length // 2 + 1)) + 1)
    overlap = np.maximum(1 - np.abs(pixel_lags / cell_px - cell_lags[:, None]), 0)
    covariance = overlap @ correlation ** np.abs(pixel_lags) / overlap.sum(axis=1)
    return np.asarray(np.maximum(fft.fft(covariance).real, 0), float)
