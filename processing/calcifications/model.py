"""The shipped calcification networks and their calibration."""

from dataclasses import dataclass
from functools import cache, cached_property

from processing import models
from processing.logistic import Linear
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
class ClusterScales:
    """What is fitted once the networks are."""

    certainty: Calibration
    suspicion: Linear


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
