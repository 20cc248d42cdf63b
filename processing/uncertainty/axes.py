"""The axis along which a quantity's errors are about alike, wherever its value lies."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from processing.images import Floats
from processing.quantities import CANCER_PROBABILITY, SCORE, SUSPICION, Quantity

LENGTH_POWERS = {"mm": 1, "mm2": 2}
_TINY = 1e-5


@dataclass(frozen=True)
class Axis:
    """A rising function, and its inverse."""

    onto: Callable[[ArrayLike], Floats] = np.asarray
    back: Callable[[ArrayLike], Floats] = np.asarray


PLAIN = Axis()


def axis_of(quantity: Quantity) -> Axis:
    """Return log-odds for a logistic score, and logarithms for a size."""
    if quantity.name in (SCORE, SUSPICION, CANCER_PROBABILITY):
        top = quantity.ceiling
        return Axis(
            lambda x: logit(np.clip(np.divide(x, top), _TINY, 1 - _TINY)), lambda x: top * expit(x)
        )
    if quantity.unit in LENGTH_POWERS:
        return Axis(lambda x: np.log(np.maximum(x, _TINY)), lambda x: np.exp(np.asarray(x)))
    return PLAIN
