"""Linear scores, and their logistic fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import expit, logit

from processing.images import Floats

type Features = Mapping[str, float]

# Keeps the weights finite where the classes do not overlap.
PENALTY = 0.5


@dataclass(frozen=True)
class Linear:
    """A weighted sum of named features, as a logit."""

    weights: Mapping[str, float]
    intercept: float

    def logit(self, features: Features) -> float:
        """Return the sum."""
        return self.intercept + sum(w * features[name] for name, w in self.weights.items())

    def probability(self, features: Features) -> float:
        """Return the sum as a number from 0 to 1."""
        return float(expit(self.logit(features)))


def fit_logistic(
    examples: Sequence[Features], outcomes: Sequence[bool], penalty: float = PENALTY
) -> Linear:
    """Maximise the penalised likelihood. The features should have spreads near 1."""
    names = list(examples[0])
    design = np.array([[*(each[name] for name in names), 1] for each in examples])
    penalties, truth = np.array([penalty] * len(names) + [0]), np.array(outcomes, float)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logits = design @ weights
        loss = np.logaddexp(0, logits).sum() - truth @ logits + penalties @ weights**2 / 2
        return float(loss), (expit(logits) - truth) @ design + penalties * weights

    fitted = scipy.optimize.minimize(loss_and_gradient, np.zeros(len(penalties)), jac=True)
    *weights, intercept = fitted.x.round(4).tolist()
    return Linear(dict(zip(names, weights, strict=True)), intercept)


def log_odds(probability: float) -> float:
    """Return the logit of a probability that may have been rounded to 0 or 1."""
    return float(logit(np.clip(probability, 1e-5, 1 - 1e-5)))
