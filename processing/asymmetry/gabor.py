"""Real Gabor filters and the rose diagram of what they find (Mencattini and Salmeri, 6)."""

from functools import lru_cache

import numpy as np
from scipy import fft

from processing.images import Floats, Mask, Pixels

STEP_DEG = 18
ANGLES_RAD = np.radians(np.arange(0, 180, STEP_DEG))
# A filter's length over its thickness. Its passband then meets its neighbours'.
ELONGATION = 3.0
SIGMA_PER_FWHM = 1 / (2 * np.sqrt(2 * np.log(2)))


def responses(image: Pixels, thickness_px: float, turn_deg: float) -> Pixels:
    """Return the response to bright strands at each of `ANGLES_RAD` past `turn_deg`."""
    margin = round(2 * ELONGATION * SIGMA_PER_FWHM * thickness_px)
    rows, columns = (fft.next_fast_len(side + margin, real=True) for side in image.shape)
    spectra = fft.rfft2(image, (rows, columns)) * _bank(rows, columns, thickness_px, turn_deg)
    return np.asarray(fft.irfft2(spectra, (rows, columns))[:, : len(image), : image.shape[1]])


def rose(image: Pixels, region: Mask, thickness_px: float, turn_deg: float) -> Floats:
    """Return the share of a region's strands, weighted by their strength, at each angle."""
    inside = responses(image, thickness_px, turn_deg)[:, region]
    strength = np.maximum(inside.max(axis=0), 0) ** 2
    petals = np.bincount(inside.argmax(axis=0), strength, len(ANGLES_RAD)) + 1e-12
    return np.asarray(petals / petals.sum(), float)


@lru_cache(maxsize=8)
def _bank(rows: int, columns: int, thickness_px: float, turn_deg: float) -> Pixels:
    """The spectra of Gaussians, `thickness_px` wide at half height, times a cosine across."""
    angles = ANGLES_RAD[:, None, None] + np.radians(turn_deg)
    fy, fx = fft.fftfreq(rows)[:, None], fft.rfftfreq(columns)
    along = fx * np.cos(angles) + fy * np.sin(angles)
    across = np.abs(fy * np.cos(angles) - fx * np.sin(angles))
    detuning = (across - 1 / thickness_px) ** 2 + (ELONGATION * along) ** 2
    bank = np.exp(-2 * (np.pi * SIGMA_PER_FWHM * thickness_px) ** 2 * detuning)
    # A narrow filter still passes a little of the far stronger low frequencies.
    return np.asarray(bank * np.tanh((2 * thickness_px * np.hypot(fx, fy)) ** 2), np.float32)
