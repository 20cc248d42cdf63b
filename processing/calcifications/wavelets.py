"""Denoising and enhancement by the isotropic undecimated ("à trous") wavelet transform.

Mencattini and Salmeri, section 5.3.1. A coefficient is shrunk by a multiple of the noise that the
image's own curve gives for its grey level and scale.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np
from scipy import fft

from processing.images import Floats, Pixels
from processing.records import NoiseModel
from processing.uncertainty.noise import sigma_map
from processing.uncertainty.spectrum import noise_spectrum

B3_SPLINE = np.array([1, 4, 6, 4, 1], np.float32) / 16
# Levels are added until they reach this scale; what is wider is not a microcalcification.
WIDEST_MM = 0.8
# The finest level is nearly all noise; faint calcifications must survive in the others.
FINEST_SHRINK_SIGMAS, SHRINK_SIGMAS = 2.0, 1.0
GAIN = 3.0


@dataclass(frozen=True)
class Decomposition:
    """An image as a smooth rest and the levels of detail that add up to it."""

    pixels: Pixels
    pixel_mm: float
    noise: NoiseModel

    @cached_property
    def detail(self) -> Pixels:
        """The sum of the denoised levels: what enhancement amplifies."""
        return self._shrunk_sum(np.zeros(len(self._filters)))

    @property
    def denoised(self) -> Pixels:
        """The image without its noise."""
        return self._smoothings[-1] + self.detail

    @property
    def enhanced(self) -> Pixels:
        """The denoised image with its detail amplified."""
        return self.denoised + np.float32(GAIN - 1) * self.detail

    @cached_property
    def sigma(self) -> Pixels:
        """The noise of each pixel, by the noise curve."""
        return sigma_map(self.noise, self._smoothings[-1])

    def detail_cut(self, bias_sigmas: float, random_sigmas: float = 0) -> tuple[Pixels, Pixels]:
        """Return an alpha-cut of `detail` when every pixel is a random-fuzzy variable.

        Each pixel may be off by `bias_sigmas` of its noise in either direction, whatever its
        neighbours do, so a filter adds those up by its absolute weights. The random part goes
        through as a variance, and is cut at `random_sigmas`. Shrinking is monotonic, so a cut's
        ends map to ends.
        """
        worst = np.array([np.abs(kernel).sum() for kernel in self._filters])
        reach = bias_sigmas * worst + random_sigmas * self._noise_gains
        return self._shrunk_sum(-reach), self._shrunk_sum(reach)

    def _shrunk_sum(self, shifts: Floats) -> Pixels:
        total = np.zeros_like(self.pixels)
        for level, (gain, shift) in enumerate(zip(self._noise_gains, shifts, strict=True)):
            coefficients = self._smoothings[level] - self._smoothings[level + 1]
            if shift:
                coefficients += np.float32(shift) * self.sigma
            sigmas = gain * (SHRINK_SIGMAS if level else FINEST_SHRINK_SIGMAS)
            total += _garrote(coefficients, np.float32(sigmas) * self.sigma)
        return total

    @cached_property
    def _smoothings(self) -> list[Pixels]:
        return _smoothings(self.pixels, len(self._filters))

    @property
    def _filters(self) -> list[Pixels]:
        return _filters(max(2, round(math.log2(WIDEST_MM / self.pixel_mm))))

    @cached_property
    def _noise_gains(self) -> Floats:
        """Each level's standard deviation under noise of unit sigma."""
        shape = self._filters[0].shape
        power = noise_spectrum(self.noise, self.pixel_mm, shape)
        variances = [np.mean(power * np.abs(fft.fft2(each)) ** 2) for each in self._filters]
        return np.asarray(np.sqrt(variances), float)


def _smoothings(pixels: Pixels, levels: int) -> list[Pixels]:
    smoothings = [pixels]
    for level in range(levels):
        taps = np.zeros(4 * 2**level + 1, np.float32)
        taps[:: 2**level] = B3_SPLINE
        smoothings.append(np.asarray(cv2.sepFilter2D(smoothings[-1], -1, taps, taps), np.float32))
    return smoothings


@lru_cache
def _filters(levels: int) -> list[Pixels]:
    """The impulse response of each level."""
    impulse = np.pad(np.ones((1, 1), np.float32), (2 ** (levels + 1), 2 ** (levels + 1) - 1))
    return list(-np.diff(_smoothings(impulse, levels), axis=0))


def _garrote(values: Pixels, threshold: Pixels) -> Pixels:
    """The non-negative garrote: continuous like soft thresholding, yet it spares tall peaks."""
    kept = 1 - np.square(threshold) / np.maximum(np.square(values), np.float32(1e-20))
    return np.asarray(values * np.maximum(kept, 0), np.float32)
