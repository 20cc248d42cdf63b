"""A quantity's budget from its trials, and the trials of what is computed from quantities."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from processing.quantities import COMBINED, NOISE, Cause, Interval, Quantity, Share, Uncertainty
from processing.uncertainty.axes import axis_of
from processing.uncertainty.intervals import (
    standard_error,
    standard_uncertainty,
    stated_interval,
    straddles,
)

DECIMALS = 5

type Samples = Mapping[str, tuple[float | None, ...]]


def with_samples(
    quantity: Quantity, samples: Samples, causes: Iterable[Cause], coverage: float
) -> Quantity:
    """Attach trials and their summary. Fewer than two values give no uncertainty."""
    quantity = replace(quantity, samples=samples, uncertainty=None)
    values, estimate = quantity.values(COMBINED), quantity.estimate
    if len(values) < 2:
        return quantity
    shares = tuple(_share(quantity, cause) for cause in causes if quantity.values(cause.name))
    low, high = interval(quantity, COMBINED, coverage)
    summary = Uncertainty(
        standard=_rounded(standard_uncertainty(values, estimate)),
        standard_error=_rounded(standard_error(values, estimate)),
        low=low,
        high=high,
        coverage=coverage,
        trials=len(values),
        is_borderline=straddles((low, high), quantity.threshold),
        random=_in_quadrature(each for each in shares if each.nature == "random"),
        systematic=_in_quadrature(each for each in shares if each.nature == "systematic"),
        under_noise=interval(quantity, NOISE, coverage)
        if len(quantity.values(NOISE)) > 1
        else None,
        budget=shares,
    )
    return replace(quantity, uncertainty=summary)


def restated(quantity: Quantity, coverage: float) -> Quantity:
    """Summarise its kept trials anew, for another coverage or threshold."""
    return with_samples(quantity, quantity.samples, _causes([quantity]), coverage)


def interval(quantity: Quantity, source: str, coverage: float) -> Interval:
    """Return the interval under one source, within what the quantity can be."""
    ends = stated_interval(quantity.values(source), quantity.estimate, coverage, axis_of(quantity))
    low, high = (_rounded(quantity.bounded(end)) for end in ends)
    return low, high


def derived(
    named: Quantity, function: Callable[..., float], inputs: Sequence[Quantity], coverage: float
) -> Quantity:
    """Return a function of some quantities, taken anew in each trial, under another's name.

    It has as many trials as the first input that has any.
    """
    counts = {source: len(x) for each in inputs[::-1] for source, x in each.samples.items()}
    samples = {
        source: tuple(
            _rounded(function(*trial))
            for trial in zip(*(each.trials(source, count) for each in inputs), strict=True)
        )
        for source, count in counts.items()
    }
    estimate = _rounded(function(*(each.estimate for each in inputs)))
    return with_samples(replace(named, estimate=estimate), samples, _causes(inputs), coverage)


def highest(quantities: Sequence[Quantity], coverage: float) -> Quantity:
    """Return the maximum of several quantities."""
    ranked = sorted(quantities, key=lambda quantity: -quantity.estimate)
    return derived(ranked[0], lambda *values: max(values), ranked, coverage)


def mean(quantities: Sequence[Quantity], coverage: float) -> Quantity:
    """Return the mean of several quantities."""
    ranked = sorted(quantities, key=lambda quantity: len(quantity.samples.get(COMBINED, ())))
    return derived(ranked[0], lambda *values: fmean(values), ranked, coverage)


def _share(quantity: Quantity, cause: Cause) -> Share:
    values = quantity.values(cause.name)
    standard = _rounded(standard_uncertainty(values, quantity.estimate))
    tags = cause.name, cause.group, cause.nature, cause.part_of
    return Share(*tags, standard=standard, trials=len(values))


def _in_quadrature(shares: Iterable[Share]) -> float:
    return _rounded(math.hypot(*(each.standard for each in shares if not each.part_of)))


def _causes(quantities: Sequence[Quantity]) -> Iterable[Cause]:
    budgets = (each.uncertainty.budget for each in quantities if each.uncertainty)
    return {share.name: share for budget in budgets for share in budget}.values()


def _rounded(value: float) -> float:
    return round(value, DECIMALS)
