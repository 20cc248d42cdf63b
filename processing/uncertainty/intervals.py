"""From trials to a standard uncertainty and a coverage interval."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from processing.records import COMBINED, Quantity, Uncertainty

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


def highest(quantities: Sequence[Quantity], coverage: float) -> Quantity:
    """Return the maximum of several quantities, taken anew in each trial."""
    strongest = max(quantities, key=lambda quantity: quantity.estimate)
    sampled = [quantity.samples for quantity in quantities if quantity.samples]
    samples = {
        source: tuple(
            max((value for value in trial if value is not None), default=None)
            for trial in zip(*(each[source] for each in sampled), strict=True)
        )
        for source in strongest.samples
    }
    return with_samples(strongest, samples, coverage)


def mean(quantities: Sequence[Quantity], coverage: float) -> Quantity:
    """Return the mean of several quantities that never vanish, taken anew in each trial."""
    first = quantities[0]
    samples = {
        source: tuple(
            np.array([each.samples[source] for each in quantities]).mean(axis=0).round(3).tolist()
        )
        for source in first.samples
    }
    estimate = round(sum(each.estimate for each in quantities) / len(quantities), 3)
    return with_samples(replace(first, estimate=estimate), samples, coverage)
