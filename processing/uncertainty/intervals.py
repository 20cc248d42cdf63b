"""From trials to a standard uncertainty and a coverage interval."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from processing.images import Floats
from processing.quantities import Interval
from processing.uncertainty.axes import PLAIN, Axis

# Taking the shortest of all intervals costs coverage. This many further trials inside it, per root
# of the number outside, make up for that; tests/unit/test_intervals.py simulates it.
CHOICE_ALLOWANCE = 1.12


def shortest_interval(values: Iterable[float], coverage: float) -> Interval:
    """Return the shortest interval that holds that share of the values (JCGM 101, 7.7.2)."""
    ordered = np.sort(np.fromiter(values, float))
    return _shortest(ordered, min(int(coverage * len(ordered) + 0.5), len(ordered) - 1))


def stated_interval(
    values: ArrayLike, estimate: float, coverage: float, axis: Axis = PLAIN
) -> Interval:
    """Return the shortest interval that holds the estimate, and a further trial that often.

    Where the trials are too few to say that by their order, it takes in Student's interval
    along the axis.
    """
    ordered = np.sort(np.asarray(values, float))
    count = len(ordered)
    span = math.ceil(coverage * count + CHOICE_ALLOWANCE * math.sqrt((1 - coverage) * count)) - 1
    if coverage * (count + 1) <= span < count:
        return _shortest(ordered, span, estimate)
    low, high = _shortest(ordered, max(int(coverage * count) - 1, 0), estimate)
    # Centring the trials has used up one of them.
    middle, freedom = float(axis.onto(estimate)), count - 1
    deviation = standard_uncertainty(axis.onto(ordered), middle) * math.sqrt(count / freedom)
    reach = stdtrit(freedom, (1 + coverage) / 2) * deviation
    least, most = axis.back([middle - reach, middle + reach]).tolist()
    return min(low, least), max(high, most)


def straddles(ends: Interval | None, threshold: float | None) -> bool:
    """Whether an interval holds values that reach a threshold, and values that do not."""
    return ends is not None and threshold is not None and ends[0] < threshold <= ends[1]


def standard_uncertainty(values: ArrayLike, estimate: float) -> float:
    """Return the root mean square distance from the estimate, so that a bias counts too."""
    return float(np.sqrt(np.mean(np.square(np.asarray(values) - estimate))))


def standard_error(values: ArrayLike, estimate: float) -> float:
    """Return that of `standard_uncertainty`, which is large where the tails are long."""
    squares = np.square(np.asarray(values) - estimate)
    return float(squares.std(ddof=1) / (2 * np.sqrt(squares.sum()))) if squares.any() else 0.0


def _shortest(ordered: Floats, span: int, held: float | None = None) -> Interval:
    lows, highs = ordered[: len(ordered) - span], ordered[span:]
    if held is not None:
        lows, highs = np.minimum(lows, held), np.maximum(highs, held)
    start = np.argmin(highs - lows)
    return float(lows[start]), float(highs[start])
