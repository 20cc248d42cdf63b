"""The two uncertainties of a performance figure, kept apart.

Sampling: other patients would have given another figure; a bootstrap over patients.
Measurement: the same images would, under the sources of uncertainty; the Monte Carlo trials.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

from processing.assessment.scoring import Case
from processing.images import Floats
from processing.quantities import Interval
from processing.uncertainty.intervals import shortest_interval

RESAMPLES = 1000
CONFIDENCE = 0.95
# With fewer patients than this on one side of an outcome, a bootstrap is overconfident.
FEW_PATIENTS = 5

type Indices = NDArray[np.intp]
type Statistic = Callable[[Floats, int], ArrayLike]
"""Some figures, given a weight for each patient and a trial; trial 0 is the unperturbed one."""


@dataclass(frozen=True)
class Estimate:
    """A figure. None means that the cases do not determine it."""

    value: float | None
    sampling: Interval | None = None
    measurement: Interval | None = None


@dataclass(frozen=True)
class Resampler:
    """Draws the same patients for every figure, so that differences are paired."""

    patients: dict[str, int]
    trials: int
    coverage: float
    seed: int = 0

    @classmethod
    def of(cls, cases: Sequence[Case], trials: int, coverage: float, seed: int = 0) -> Resampler:
        """Return the resampler for the patients of these cases."""
        names = sorted({case.truth.patient for case in cases})
        return cls({name: index for index, name in enumerate(names)}, trials, coverage, seed)

    def indices(self, cases: Iterable[Case]) -> Indices:
        """Return where each case's patient is in an array of weights."""
        return np.fromiter((self.patients[case.truth.patient] for case in cases), np.intp)

    @property
    def everyone(self) -> Floats:
        """The weights of the sample as it is."""
        return np.ones(len(self.patients))

    @property
    def without_trials(self) -> Resampler:
        """The same for a figure that trials do not measure again."""
        return replace(self, trials=0)

    def by_trial(self, statistic: Statistic) -> Floats:
        """Return the figures in each trial."""
        return np.array([statistic(self.everyone, 1 + k) for k in range(self.trials)], float)

    def estimate(self, statistic: Statistic) -> list[Estimate]:
        """Return each figure with both of its intervals."""
        values = np.atleast_1d(statistic(self.everyone, 0)).astype(float)
        resampled = np.reshape(
            [statistic(weights, 0) for weights in self._weights()], (-1, len(values))
        )
        tried = self.by_trial(statistic).reshape(-1, len(values))
        return [
            Estimate(_rounded(value), _percentile_interval(samples), self.interval(trials))
            if np.isfinite(value)
            else Estimate(None)
            for value, samples, trials in zip(values, resampled.T, tried.T, strict=True)
        ]

    def interval(self, trials: Floats) -> Interval | None:
        """Return the shortest coverage interval of a figure's trials."""
        if len(trials) < 2 or not np.isfinite(trials).all():
            return None
        low, high = shortest_interval(trials, self.coverage)
        return _rounded(low), _rounded(high)

    def _weights(self) -> Iterator[Floats]:
        rng, count = np.random.default_rng(self.seed), len(self.patients)
        for _ in range(RESAMPLES):
            yield np.bincount(rng.integers(count, size=count), minlength=count).astype(float)


def known_means(rows: Floats, weights: Floats) -> Floats:
    """Return each column's weighted mean over the rows that are not NaN in it."""
    totals = weights @ np.isfinite(rows)
    return np.asarray(weights @ np.nan_to_num(rows) / np.where(totals, totals, np.nan), float)


def patient_count(indices: Indices) -> int:
    """Return how many different patients there are."""
    return len(np.unique(indices))


def widened_share(share: Estimate, patients: int) -> Estimate:
    """Where few patients succeed or few fail, cover the exact binomial interval as well."""
    if share.value is None or patients * min(share.value, 1 - share.value) >= FEW_PATIENTS:
        return share
    yes, no, tail = patients * share.value, patients * (1 - share.value), (1 - CONFIDENCE) / 2
    low = betaincinv(yes, no + 1, tail) if yes else 0
    high = betaincinv(yes + 1, no, 1 - tail) if no else 1
    ends = (_rounded(low), _rounded(high), *(share.sampling or ()))
    return replace(share, sampling=(min(ends), max(ends)))


def widened_rate(rate: Estimate, patients: int) -> Estimate:
    """Give a rate of 0 the Poisson bound for that many patients."""
    if rate.value != 0:
        return rate
    return replace(rate, sampling=(0, _rounded(-np.log((1 - CONFIDENCE) / 2) / patients)))


def _percentile_interval(samples: Floats) -> Interval | None:
    """None if the resamples agree, as when 5 of 5 are found: that is no proof of certainty."""
    usable = samples[np.isfinite(samples)]
    if len(usable) < 2:
        return None
    low, high = np.quantile(usable, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return (_rounded(low), _rounded(high)) if high - low > 1e-12 else None


def _rounded(value: float) -> float:
    return round(float(value), 4)
