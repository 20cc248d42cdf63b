"""Tells noise from tissue and from periodic patterns by the power spectrum.

Tissue's power falls as the cube of the frequency. Noise is white until a detector or a filter blurs
it over a pixel or two, so its power is level at the low frequencies where tissue hides it.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import scipy
from scipy import fft, ndimage

from processing.images import Floats, Pixels
from processing.records import NoiseModel, Pattern

TISSUE_EXPONENT = 3.0
# Widths of the noise's covariance. What is wider than the limit cannot be told from tissue.
WIDTHS_PX, WIDEST_MM = (0.0, 0.6, 0.9, 1.35), 0.25
# Hann's taper shares a frequency's power with its neighbours, and leaks a tile's slope into the
# rings below this one.
TAPER_LEAK, FIRST_RING = np.array([1, 4, 1]) / 6, 3
# A peak has this many times the power around it, and stands this many standard errors clear.
PEAK_RATIO, PEAK_ERRORS, MOST_PATTERNS = 1.6, 8.0, 3
PEAK_SURROUNDINGS = 7


@dataclass(frozen=True)
class Spectrum:
    """Of square tiles of one image."""

    tiles: Pixels
    spacing_mm: tuple[float, float]

    @cached_property
    def power(self) -> Floats:
        """Of the typical tile: a median, which vessels and calcifications in some do not move."""
        taper = np.outer(*[np.hanning(self._side + 2)[1:-1].astype(np.float32)] * 2)
        level = self.tiles - self.tiles.mean(axis=(1, 2), keepdims=True)
        periodograms = np.square(np.abs(fft.fft2(level * taper))) / np.square(taper).sum()
        # Sorting is vectorised, and twice as fast as `np.median` along this axis.
        middle = np.sort(periodograms, axis=0)[[(len(level) - 1) // 2, len(level) // 2]]
        return np.asarray(middle.mean(axis=0) / np.log(2) + 1e-12, float)

    @property
    def variance(self) -> float:
        """The noise's."""
        return float(self._weights[1:].sum()) + 1e-12

    @property
    def components(self) -> tuple[tuple[float, float], ...]:
        """The noise's, as in `NoiseModel`."""
        shares = np.round(self._weights[1:] / self.variance, 3).tolist()
        found = zip(self._widths_mm, shares, strict=True)
        return tuple((width_mm, share) for width_mm, share in found if share) or ((0, 1),)

    @property
    def crossover_per_mm(self) -> float:
        """Where tissue has the power that noise has at low frequencies."""
        plateau = self._weights[1:] @ [each[0, 0] for each in self._noise_terms] + 1e-12
        return round(float((self._weights[0] / plateau) ** (1 / TISSUE_EXPONENT)), 3)

    def patterns(self, grey_per_unit: float) -> tuple[Pattern, ...]:
        """Return the narrow peaks, the strongest first."""
        around = ndimage.median_filter(self.power, PEAK_SURROUNDINGS, mode="wrap")
        least = max(PEAK_RATIO, 1 + PEAK_ERRORS / np.log(2) / np.sqrt(len(self.tiles)))
        is_peak = (self.power == ndimage.maximum_filter(self.power, 5, mode="wrap")) & (
            self.power > least * around
        )
        is_peak &= self._rings > PEAK_SURROUNDINGS // 2 + FIRST_RING
        # Each peak has a twin at the opposite frequency.
        peaks = {
            tuple(min(at.tolist(), (-at % self._side).tolist())) for at in np.argwhere(is_peak)
        }
        found = [self._pattern(self.power - around, at, grey_per_unit) for at in sorted(peaks)]
        return tuple(sorted(found, key=lambda each: -each.amplitude)[:MOST_PATTERNS])

    def _pattern(self, excess: Floats, at: tuple[int, ...], grey_per_unit: float) -> Pattern:
        rows, columns = (np.arange(-1, 2) + each for each in at)
        peak = np.maximum(excess[np.ix_(rows % self._side, columns % self._side)], 0)
        bins = np.array([peak.sum(axis=0) @ columns, peak.sum(axis=1) @ rows]) / peak.sum()
        x, y = (((bins / self._side + 0.5) % 1 - 0.5) / self.spacing_mm).round(3).tolist()
        # A steady wave is the same in all tiles, so its median needed no correction.
        amplitude = 2 * np.sqrt(np.log(2) * peak.sum()) / self._side * grey_per_unit
        return Pattern((x, y), round(float(amplitude), 6))

    @property
    def _side(self) -> int:
        return int(self.tiles.shape[1])

    @cached_property
    def _per_mm(self) -> Floats:
        return radial_per_mm(self.power.shape, self.spacing_mm)

    @cached_property
    def _rings(self) -> Floats:
        return np.rint(self._per_mm * self._side * min(self.spacing_mm))

    @property
    def _widths_mm(self) -> list[float]:
        widths_mm = (round(min(each * min(self.spacing_mm), WIDEST_MM), 4) for each in WIDTHS_PX)
        return sorted(set(widths_mm))

    @cached_property
    def _noise_terms(self) -> list[Floats]:
        pixel_mm, shape = self.spacing_mm, self.power.shape
        return [_component(each, pixel_mm, 0, shape) for each in self._widths_mm]

    @cached_property
    def _weights(self) -> Floats:
        """Fit a term for tissue and then the noise's, so that relative errors are least."""
        tissue = np.maximum(self._per_mm, self._per_mm[0, 1]) ** -TISSUE_EXPONENT
        tapered = ndimage.convolve(tissue, np.outer(TAPER_LEAK, TAPER_LEAK), mode="wrap")
        terms = [tapered, *self._noise_terms]
        rings = np.unique(self._rings[self._rings >= FIRST_RING])
        measured = ndimage.median(self.power, self._rings, rings)
        design = np.array([ndimage.mean(each, self._rings, rings) for each in terms]).T
        weights, _ = scipy.optimize.nnls(design / measured[:, None], np.ones(len(rings)))
        return np.asarray(weights, float)


def radial_per_mm(shape: tuple[int, ...], spacing_mm: tuple[float, float]) -> Floats:
    """Return the frequency of each element of a spectrum."""
    along_y, along_x = map(fft.fftfreq, shape, spacing_mm[::-1], strict=True)
    return np.asarray(np.hypot(along_y[:, None], along_x), float)


def noise_spectrum(model: NoiseModel, spacing_mm: float, shape: tuple[int, ...]) -> Floats:
    """Return the power that is left of a sigma of 1 once it is averaged onto a coarser grid."""
    parts = (
        share * _component(width_mm, model.spacing_mm, spacing_mm, shape)
        for width_mm, share in model.components
    )
    return np.asarray(sum(parts), float)


def _component(
    width_mm: float, pixel_mm: tuple[float, float], cell_mm: float, shape: tuple[int, ...]
) -> Floats:
    along_y, along_x = (
        _averaged_spectrum(width_mm / size_mm, max(cell_mm / size_mm, 1), length)
        for size_mm, length in zip(pixel_mm[::-1], shape, strict=True)
    )
    return np.outer(along_y, along_x)


@lru_cache(maxsize=256)
def _averaged_spectrum(width_px: float, cell_px: float, length: int) -> Floats:
    """Power spectrum along one axis of unit noise averaged over cells of `cell_px` pixels."""
    cell_lags = np.minimum(np.arange(length), length - np.arange(length))
    reach = np.ceil(cell_px + 5 * width_px)
    pixel_lags = np.arange(-reach, reach + 1)
    overlap = np.maximum(1 - np.abs(pixel_lags / cell_px - cell_lags[:, None]), 0)
    correlation = np.exp(-0.5 * np.square(pixel_lags / max(width_px, 1e-3)))
    covariance = overlap @ correlation / overlap[0].sum()
    return np.asarray(fft.fft(covariance).real.clip(min=0), float)
