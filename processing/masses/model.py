"""The shipped mass network and its calibration."""

from dataclasses import dataclass
from functools import cache, cached_property

from processing import models
from processing.images import Pixels
from processing.network import Network, model_version
from processing.scores import Calibration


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
