"""Random-fuzzy variables (Ferrero and Salicone), held as their alpha-cuts.

The inner membership is the systematic part: the interval that the value lies in, wherever in it.
The outer one adds the random part, so that its cut at alpha has a confidence of 1 - alpha.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from processing.quantities import Interval, RandomFuzzy

ALPHAS = (0.01, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)
NORMAL_CUTS = tuple(ndtri(1 - np.array(ALPHAS) / 2).tolist())
"""The probability-possibility transform of a normal distribution, in standard deviations."""


def from_cuts(inner: Interval, outer: Sequence[Interval]) -> RandomFuzzy:
    """Return the variable with these cuts, the outer ones at `ALPHAS`."""
    rounded = [(round(low, 4), round(high, 4)) for low, high in (inner, *outer)]
    return RandomFuzzy(ALPHAS, rounded[0], tuple(rounded[1:]))


def systematic(low: float, high: float) -> RandomFuzzy:
    """Return a variable without a random part."""
    return from_cuts((low, high), [(low, high)] * len(ALPHAS))


def from_samples(estimate: float, samples: Sequence[float]) -> RandomFuzzy:
    """Return a variable without a systematic part, by the probability-possibility transform.

    The cut at alpha holds the central 1 - alpha of the samples. They give the spread only, so
    their median is moved to the estimate.
    """
    tails = np.array(ALPHAS) / 2
    ends = np.quantile(samples, [tails, 1 - tails]).T - np.median(samples) + estimate
    return from_cuts((estimate, estimate), ends.tolist())


def propagated(
    function: Callable[[Mapping[str, Interval]], Interval], inputs: Mapping[str, RandomFuzzy]
) -> RandomFuzzy:
    """Apply a function of intervals cut by cut.

    Random parts are not let to offset one another: a lesion's features come from the same pixels.
    """
    outer = [
        function({name: each.outer[level] for name, each in inputs.items()})
        for level in range(len(ALPHAS))
    ]
    return from_cuts(function({name: each.inner for name, each in inputs.items()}), outer)
