"""Draws noise, and with it the same tissue as another exposure might have shown it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import fft

from processing.images import Floats, Pixels, blurred
from processing.records import NoiseModel
from processing.uncertainty.noise import sigma_map
from processing.uncertainty.spectrum import TISSUE_EXPONENT, noise_spectrum, radial_per_mm

# Detail with more than this many times the noise's energy is an edge or a calcification.
SPARED_ENERGY, ENERGY_SCALE_PX = 1.5, 1.5


@dataclass(frozen=True)
class Redrawing:
    """Changes an image by as much as its noise, and leaves it no noisier than it was.

    Adding noise would lower a network's scores, and smoothing first would raise them. So where
    noise has the share w of the power at some frequency, w / 2 of the image gives way to
    sqrt(1 - w / 4) of a draw.
    """

    pixels: Pixels
    spacing_mm: float
    model: NoiseModel

    def drawn(self, rng: np.random.Generator) -> Pixels:
        """Return another exposure."""
        return self._kept + self._sigmas * _field(self._amplitude, self.pixels.shape, rng)

    @cached_property
    def _sigmas(self) -> Pixels:
        return _sigmas(self.model, self.pixels)

    @cached_property
    def _power(self) -> Floats:
        return _half_spectrum(self.model, self.spacing_mm, self.pixels.shape)

    @cached_property
    def _noise_share(self) -> Floats:
        grid_mm = np.maximum(self.model.spacing_mm, self.spacing_mm).tolist()
        per_mm = radial_per_mm(_padded(self.pixels.shape), grid_mm)[:, : self._power.shape[1]]
        tissue = (self.model.crossover_per_mm / (per_mm + 1e-6)) ** TISSUE_EXPONENT
        return np.asarray(self._power / (self._power + self._power[0, 0] * tissue + 1e-12), float)

    @cached_property
    def _amplitude(self) -> Pixels:
        return np.sqrt(self._power * (1 - self._noise_share / 4), dtype=np.float32)

    @cached_property
    def _kept(self) -> Pixels:
        (height, width), shape = self.pixels.shape, _padded(self.pixels.shape)
        whole = np.pad(self.pixels, ((0, shape[0] - height), (0, shape[1] - width)), "edge")
        filtered = fft.rfft2(whole - whole.mean()) * self._noise_share.astype(np.float32)
        noise = fft.irfft2(filtered, shape)[:height, :width]
        usual = np.square(self._sigmas) * float(np.mean(self._power * self._noise_share))
        energy = blurred(np.square(noise), ENERGY_SCALE_PX) + np.float32(1e-20)
        noise *= np.minimum(SPARED_ENERGY * usual / energy, 1)
        return np.asarray(self.pixels - noise / 2, np.float32)


def draw_noise(
    model: NoiseModel, pixels: Pixels, spacing_mm: float, rng: np.random.Generator
) -> Pixels:
    """Draw the noise that is left once the image has been averaged onto a grid of `spacing_mm`."""
    amplitude = np.sqrt(_half_spectrum(model, spacing_mm, pixels.shape), dtype=np.float32)
    return _sigmas(model, pixels) * _field(amplitude, pixels.shape, rng)


def _sigmas(model: NoiseModel, pixels: Pixels) -> Pixels:
    """What is clipped to black or white has no noise."""
    return np.asarray(sigma_map(model, pixels) * ((pixels > 0) & (pixels < 1)), np.float32)


def _padded(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(fft.next_fast_len(side, real=True) for side in shape)


@lru_cache(maxsize=4)
def _half_spectrum(model: NoiseModel, spacing_mm: float, shape: tuple[int, ...]) -> Floats:
    shape = _padded(shape)
    return noise_spectrum(model, spacing_mm, shape)[:, : shape[1] // 2 + 1]


def _field(amplitude: Pixels, shape: tuple[int, ...], rng: np.random.Generator) -> Pixels:
    """Draw the waves, which saves a transform. So many add up to normal noise, even if uniform."""
    rows, columns = amplitude.shape
    uniform = rng.random((rows, 2 * columns), np.float32) - np.float32(0.5)
    waves = uniform.view(np.complex64) * (amplitude * np.float32(6**0.5))
    waves[:, 0] *= 2**0.5  # the first column has no twin, and loses half of its power
    field = fft.irfft2(waves, _padded(shape), norm="ortho", overwrite_x=True)
    return np.asarray(field[: shape[0], : shape[1]], np.float32)
