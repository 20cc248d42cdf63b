"""Whether a borderline mark is wrong more often than a firm one with a like score."""

from dataclasses import dataclass, replace

import numpy as np

from processing.assessment.resampling import Estimate, Resampler
from processing.assessment.scoring import Tally
from processing.images import Floats
from processing.logistic import log_odds
from processing.uncertainty.budget import restated

# Scores are alike if they lie in the same such step from the threshold, in log-odds.
STRATUM_LOGITS = 0.5


@dataclass(frozen=True)
class Firmness:
    """A mark is wrong if it is shown and false, or on a lesion and not shown."""

    borderline: int
    firm: int
    borderline_wrong: Estimate
    firm_wrong: Estimate
    alike: int
    """The marks in strata of the score that hold both sorts."""
    borderline_wrong_alike: Estimate
    firm_wrong_alike: Estimate
    difference_alike: Estimate
    """These three weigh the strata as Mantel and Haenszel do."""


def firmness(resampler: Resampler, counted: Tally, threshold: float) -> Firmness | None:
    """Return the error rates; None without trials, or unless there are marks of both sorts."""
    marks = [(each.case, each.best.score, True) for each in counted.targets if each.best]
    marks += [(each.case, each.finding.score, False) for each in counted.false_marks]
    scores = (restated(replace(x, threshold=threshold), resampler.coverage) for _, x, _ in marks)
    is_borderline = np.array([score.is_borderline for score in scores])
    if is_borderline.all() or not is_borderline.any():
        return None
    is_wrong = np.array([(x.estimate >= threshold) != is_true for _, x, is_true in marks])
    margins = [log_odds(x.estimate / 100) - log_odds(threshold / 100) for _, x, _ in marks]
    _, strata = np.unique(np.floor_divide(margins, STRATUM_LOGITS), return_inverse=True)
    patients = resampler.indices(case for case, *_ in marks)

    def by_sort_and_stratum(weights: Floats) -> Floats:
        sorts = (is_borderline, ~is_borderline)
        return np.array([np.bincount(strata, weights * sort) for sort in sorts])

    def rates(weights: Floats, _trial: int) -> list[float]:
        counts, wrong = (by_sort_and_stratum(weights[patients] * x) for x in (1, is_wrong))
        with np.errstate(invalid="ignore"):
            pooling = np.nan_to_num(counts.prod(axis=0) / counts.sum(axis=0))
            alike = np.nan_to_num(wrong / counts) @ pooling / pooling.sum()
            return [*wrong.sum(axis=1) / counts.sum(axis=1), *alike, alike[0] - alike[1]]

    counts = by_sort_and_stratum(np.ones(len(marks)))
    borderline_wrong, firm_wrong, *alike = resampler.without_trials.estimate(rates)
    borderline, firm = counts.sum(axis=1).astype(int).tolist()
    shared = int(counts[:, counts.all(axis=0)].sum())
    return Firmness(borderline, firm, borderline_wrong, firm_wrong, shared, *alike)
