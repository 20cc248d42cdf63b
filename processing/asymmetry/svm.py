"""The support vector machine that turns differences into a degree of asymmetry."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy.special import expit

from processing import models
from processing.asymmetry import discs, regions
from processing.images import Floats, Mask
from processing.settings import AsymmetryMethod

FEATURES: Mapping[AsymmetryMethod, tuple[str, ...]] = {
    "regions": (*discs.FEATURES, *regions.FEATURES),
    "discs": discs.FEATURES,
}
# The usual C. Small, because there are few asymmetric pairs to learn from.
MARGIN_COST = 0.05
# Each weight's penalty. On pairs with a mass or a distortion, which the machine never sees, the
# lesion excess told most, the grey excesses a little, and the discs next to nothing.
PENALTIES = dict.fromkeys(discs.FEATURES, 25) | dict.fromkeys(regions.SCALES_MM, 8)
# Puts the two margins at degrees of 0.12 and 0.88.
STEEPNESS = 2.0


@dataclass(frozen=True)
class Svm:
    """Linear, with no negative weight: a greater difference never lowers the degree."""

    weights: Mapping[str, float]
    intercept: float
    threshold: float = 0.5

    def degree(self, features: Mapping[str, ArrayLike]) -> Floats:
        """Return a number between 0 and 1, or an array of them. It is no probability."""
        margin = sum(weight * np.asarray(features[name]) for name, weight in self.weights.items())
        return np.asarray(expit(STEEPNESS * (margin + self.intercept)), float)


def fit_svm(names: Sequence[str], features: Floats, is_asymmetric: Mask) -> Svm:
    """Minimise the squared hinge loss over rows of features; the two classes weigh the same."""
    centre, spread = features.mean(axis=0), features.std(axis=0) + 1e-9
    signs = np.where(is_asymmetric, 1, -1)
    signed = signs[:, None] * np.column_stack([(features - centre) / spread, np.ones(len(signs))])
    costs = (
        MARGIN_COST / 2 / np.where(is_asymmetric, is_asymmetric.mean(), 1 - is_asymmetric.mean())
    )
    penalties = np.array([*(PENALTIES.get(name, 1) for name in names), 0], float)
    penalties /= penalties[:-1].min()

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        shortfall = np.maximum(1 - signed @ parameters, 0)
        loss = penalties @ parameters**2 / 2 + costs @ shortfall**2
        return float(loss), penalties * parameters - 2 * (costs * shortfall) @ signed

    bounds = [(0, None)] * len(names) + [(None, None)]
    fitted = scipy.optimize.minimize(
        loss_and_gradient, np.zeros(len(bounds)), jac=True, bounds=bounds
    ).x
    weights = fitted[:-1] / spread
    return Svm(
        dict(zip(names, weights.tolist(), strict=True)), float(fitted[-1] - weights @ centre)
    )


@cache
def shipped_svms() -> Mapping[AsymmetryMethod, Svm]:
    """Load each method's machine, once a process."""
    return models.parameters("asymmetry", dict[AsymmetryMethod, Svm])
