"""The fibroglandular disc by Gaussian mixture modelling (Mencattini and Salmeri, 6)."""

import numpy as np

from processing.images import Floats, Mask, Pixels, local_mean
from processing.records import CATEGORIES
from processing.settings import Tuning

BINS, ITERATIONS = 96, 25
# In pixels of the anatomy network's grid: single strands are no part of the disc.
SMOOTHING_PX = 2.0


def mixture_disc(grey: Pixels, tissue: Mask, category: str, tuning: Tuning) -> Mask:
    """Return the disc in tissue of even thickness, with the mixture that suits its density."""
    smooth, grade = local_mean(grey, tissue, SMOOTHING_PX), CATEGORIES.index(category)
    threshold = mixture_threshold(
        smooth[tissue], kernels=tuning.kernels[grade], dense_kernels=tuning.dense_kernels[grade]
    )
    return tissue & (smooth >= threshold)


def mixture_threshold(values: Pixels, *, kernels: int, dense_kernels: int) -> float:
    """Fit Gaussians to grey levels, and return the level that parts off the brightest ones."""
    low, high = np.quantile(values, [0.002, 0.998]).tolist()
    counts, edges = np.histogram(values, BINS, (low, max(high, low + 1e-3)))
    levels = (edges[1:] + edges[:-1]) / 2
    shares = _responsibilities(levels, counts / counts.sum(), kernels)
    # A wide kernel can be the likeliest at both ends of the scale, so go by their share.
    dense_share = (shares[-dense_kernels:].sum(axis=0) * counts).sum() / counts.sum()
    return float(np.quantile(values, np.clip(1 - dense_share, 0, 1)))


def _responsibilities(levels: Pixels, frequencies: Floats, kernels: int) -> Floats:
    """Expectation-maximisation on a histogram; the darkest kernel comes first."""
    step = levels[1] - levels[0]
    weights = np.full((kernels, 1), 1 / kernels)
    means = levels[0] + np.ptp(levels) * (np.arange(kernels)[:, None] + 0.5) / kernels
    variances = np.full((kernels, 1), (np.ptp(levels) / kernels / 2) ** 2)
    for _ in range(ITERATIONS):
        joint = weights / np.sqrt(variances) * np.exp(-((levels - means) ** 2) / (2 * variances))
        shares = joint / (joint.sum(axis=0) + 1e-300)
        mass = shares * frequencies
        weights = mass.sum(axis=1, keepdims=True) + 1e-12
        means = (mass @ levels)[:, None] / weights
        variances = (mass * (levels - means) ** 2).sum(axis=1, keepdims=True) / weights + step**2
    return np.asarray(shares[np.argsort(means[:, 0])], float)
