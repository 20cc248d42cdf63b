"""The shipped mass network and its calibration."""

from dataclasses import dataclass
from functools import cache, cached_property

from scipy.special import expit

from processing import models
from processing.images import Pixels
from processing.network import Network, model_version


@dataclass(frozen=True)
class Calibration:
    """From the network's logit to a score, and from a score to an operating point."""

    slope: float
    intercept: float
    thresholds: tuple[float, ...]
    """The lowest score at each operating point, the required one first."""

    def score(self, logit: float) -> float:
        """Return the chance in percent that a mark with this logit lies on a mass."""
        return round(100 * float(expit(self.slope * logit + self.intercept)), 3)


@dataclass(frozen=True)
class MassModel:
    """A network with its calibration."""

    network: Network
    calibration: Calibration

    @cached_property
    def version(self) -> str:
        """A digest that changes whenever the model's answers could."""
        return model_version(self.calibration, weights=self.network.weights)

    def run(self, images: Pixels) -> Pixels:
        """Map (batch, height, width) to the cells that `masses.encoding` describes."""
        return self.network.run(images[:, None])


@cache
def shipped_model() -> MassModel:
    """Load the model that comes with the package, once a process."""
    return MassModel(models.network("masses"), models.parameters("masses", Calibration))
