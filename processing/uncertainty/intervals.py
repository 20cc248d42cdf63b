"""From trials to a standard uncertainty and a coverage interval."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from processing.records import COMBINED, Quantity, Uncertainty

DECIMALS = 5

Samples = Mapping[str, tuple[float | None, ...]]


def shortest_interval(values: Iterable[float], coverage: float) -> tuple[float, float]:
    """Return the shortest interval with that coverage probability (JCGM 101, 7.7.2)."""
    ordered = np.sort(np.fromiter(values, float))
    span = min(int(coverage * len(ordered) + 0.5), len(ordered) - 1)
    start = int(np.argmin(ordered[span:] - ordered[: len(ordered) - span]))
    return float(ordered[start]), float(ordered[start + span])


def with_samples(quantity: Quantity, samples: Samples, coverage: float) -> Quantity:
    """Attach trials and their summary. Fewer than two values give no uncertainty."""
    present = {source: [v for v in values if v is not None] for source, values in samples.items()}
    spreads = {
        source: round(float(np.std(values, ddof=1)), 3)
        for source, values in present.items()
        if len(values) > 1
    }
    if COMBINED not in spreads:
        return replace(quantity, samples=samples, uncertainty=None)
    low, high = shortest_interval(present[COMBINED], coverage)
    standard = spreads.pop(COMBINED)
    summary = Uncertainty(standard, low, high, coverage, len(present[COMBINED]), spreads)
    return replace(quantity, samples=samples, uncertainty=summary)


def derived(
    named: Quantity, function: Callable[..., float], inputs: Sequence[Quantity], coverage: float
) -> Quantity:
    """Return a function of some quantities, taken anew in each trial, under another's name.

    An input without a value in a trial counts with its estimate.
    """
    counts = {source: len(values) for each in inputs for source, values in each.samples.items()}
    samples = {
        source: tuple(
            round(function(*trial), DECIMALS)
            for trial in zip(*(each.trials(source, count) for each in inputs), strict=True)
        )
        for source, count in counts.items()
    }
    estimate = round(function(*(each.estimate for each in inputs)), DECIMALS)
    return with_samples(replace(named, estimate=estimate), samples, coverage)


def highest(quantities: Sequence[Quantity], coverage: float) -> Quantity:
    """Return the maximum of several quantities."""
    strongest = max(quantities, key=lambda quantity: quantity.estimate)
    return derived(strongest, lambda *values: max(values), quantities, coverage)


def mean(quantities: Sequence[Quantity], coverage: float) -> Quantity:
    """Return the mean of several quantities."""
    return derived(quantities[0], lambda *values: fmean(values), quantities, coverage)
