"""ROC and FROC curves. Both count what passes a threshold, so they are one calculation."""

from dataclasses import dataclass

import numpy as np

from processing.images import Floats


@dataclass(frozen=True)
class Curve:
    """One point for each distinct score, from the strictest threshold down."""

    thresholds: Floats
    false_rate: Floats
    """The false positive fraction of an ROC; false marks per image in an FROC."""
    sensitivity: Floats

    def index_at(
        self, false_rate: Floats | float
    ) -> np.ndarray[tuple[int, ...], np.dtype[np.intp]]:
        """Return the last point within each false rate. Nothing is interpolated."""
        return np.asarray(np.searchsorted(self.false_rate, np.add(false_rate, 1e-9), "right") - 1)

    def sensitivity_at(self, false_rate: Floats | float) -> Floats:
        """Return the best sensitivity that some threshold gives within each false rate."""
        return self.sensitivity[self.index_at(false_rate)]

    def roc_sensitivity_at(self, false_rate: Floats) -> Floats:
        """The same for an ROC, which runs straight on to (1, 1) through what got no score."""
        ends = [self.false_rate[-1], 1], [self.sensitivity[-1], 1]
        tail = np.interp(false_rate, *ends)
        return np.where(false_rate > self.false_rate[-1], tail, self.sensitivity_at(false_rate))

    def passing(self, threshold: float) -> tuple[float, float]:
        """Return the false rate and the sensitivity of the scores at or above a threshold."""
        index = np.count_nonzero(self.thresholds >= threshold) - 1
        return float(self.false_rate[index]), float(self.sensitivity[index])

    @property
    def area(self) -> float:
        """The area under an ROC, in which what got no score ties for last place."""
        return float(np.trapezoid([*self.sensitivity, 1], [*self.false_rate, 1]))

    @property
    def youden_threshold(self) -> float:
        """The threshold with the largest sum of sensitivity and specificity."""
        return float(self.thresholds[1:][np.argmax((self.sensitivity - self.false_rate)[1:])])

    @property
    def corner_threshold(self) -> float:
        """The threshold nearest to the ideal corner."""
        return float(
            self.thresholds[1:][np.argmin(np.hypot(1 - self.sensitivity, self.false_rate)[1:])]
        )


def curve(
    positives: Floats,
    negatives: Floats,
    *,
    positive_weights: Floats | None = None,
    negative_weights: Floats | None = None,
    images: float | None = None,
) -> Curve:
    """Return the ROC of two sets of scores or, given the number of `images`, the FROC.

    Minus infinity passes no threshold. A rate with nothing to divide by is NaN.
    """
    scores = np.concatenate([positives, negatives])
    thresholds = np.concatenate([[np.inf], np.unique(scores[np.isfinite(scores)])[::-1]])
    true, all_true = _passing(positives, positive_weights, thresholds)
    false, all_false = _passing(negatives, negative_weights, thresholds)
    return Curve(
        thresholds,
        false / ((all_false if images is None else images) or np.nan),
        true / (all_true or np.nan),
    )


def _passing(scores: Floats, weights: Floats | None, thresholds: Floats) -> tuple[Floats, float]:
    order = np.argsort(-scores)
    running = np.cumsum(
        np.concatenate([[0], np.ones(len(scores)) if weights is None else weights[order]])
    )
    return running[np.searchsorted(-scores[order], -thresholds, "right")], float(running[-1])
