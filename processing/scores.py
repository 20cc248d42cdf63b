"""From a detector's logit to a score, and from a score to an operating point."""

from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import expit


@dataclass(frozen=True)
class Calibration:
    """A detector's scale and thresholds."""

    slope: float
    intercept: float
    thresholds: tuple[float, ...]
    """The lowest score at each operating point, the strictest first."""

    def score(self, logit: float) -> float:
        """Return the chance in percent that a mark with this logit lies on a lesion."""
        return round(100 * float(expit(self.slope * logit + self.intercept)), 3)

    def configured(self, required: float | None) -> tuple[float, ...]:
        """Return the thresholds if a user has chosen the required one."""
        first = required or self.thresholds[0]
        return first, *(threshold for threshold in self.thresholds if threshold < first)


def operating_point(score: float, thresholds: Sequence[float]) -> int | None:
    """Return the strictest point that a score reaches, if any."""
    return next((point for point, least in enumerate(thresholds) if score >= least), None)
