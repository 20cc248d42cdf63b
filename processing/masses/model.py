"""The shipped mass networks, and all that is fitted after them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

from processing import models
from processing.logistic import Linear
from processing.network import Network, model_version
from processing.scores import Calibration
from processing.settings import MassClassifier, MassFinder, MassOutliner, Processor


@dataclass(frozen=True)
class MassScales:
    """Each method's own, so that any of them can be chosen."""

    certainty: Mapping[MassFinder, Calibration]
    suspicion: Mapping[MassClassifier, Mapping[MassOutliner, Linear]]


@dataclass(frozen=True)
class MassModel:
    """All that the stage has learned, but for the iris filter's rules."""

    detector: Network
    close_up: Network
    scales: MassScales

    @cached_property
    def version(self) -> str:
        """A digest that changes whenever the model's answers could."""
        return model_version(self.scales, self.detector.digest, self.close_up.digest)


@cache
def shipped_model(processor: Processor = "cpu") -> MassModel:
    """Load the model that comes with the package, once a process."""
    networks = models.network("masses", processor), models.network("close-up", processor)
    return MassModel(*networks, models.parameters("masses", MassScales))
