"""The shipped calcification networks and their calibration."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from propcache import cached_property
from scipy.special import expit

from processing import models
from processing.network import Network, model_version
from processing.scores import Calibration
from processing.settings import Processor

# What crowding adds to the cluster network's logit, which saturates. With less, a faint group
# outranks a plain cluster on `inbreast`; with more, fewer validation crops are marked.
CROWDING_WEIGHT = 1.5
# Many groups in one breast are mostly benign, so each after the strongest must be the plainer. The
# strongest is never discounted: extensive disease must not hide itself.
RANK_DISCOUNT = 1.5


@dataclass(frozen=True)
class Suspicion:
    """A logistic model over the network's logits and the size of the cluster that was found."""

    weights: tuple[float, ...]
    intercept: float

    @staticmethod
    def inputs(
        cluster_logit: float, malignant_logit: float, count: float, hull_mm2: float
    ) -> tuple[float, ...]:
        """Return what the weights apply to."""
        return cluster_logit, malignant_logit, float(np.log(count)), float(np.log(hull_mm2))

    def score(self, inputs: tuple[float, ...]) -> float:
        """Return a number from 0 to 1 that ranks clusters; it is no probability of cancer."""
        return round(float(expit(np.dot(self.weights, inputs) + self.intercept)), 4)


@dataclass(frozen=True)
class ClusterScales:
    """What is fitted once the networks are."""

    certainty: Calibration
    suspicion: Suspicion


@dataclass(frozen=True)
class ClusterModel:
    """All that the stage has learned, but for its rules."""

    singles: Network
    clusters: Network
    scales: ClusterScales

    @cached_property
    def version(self) -> str:
        """A digest that changes whenever the model's answers could."""
        return model_version(self.scales, self.singles.digest, self.clusters.digest)


@cache
def shipped_model(processor: Processor = "cpu") -> ClusterModel:
    """Load the model that comes with the package, once a process."""
    scales = models.parameters("clusters", ClusterScales)
    networks = models.network("singles", processor), models.network("clusters", processor)
    return ClusterModel(*networks, scales)
