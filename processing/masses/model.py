"""The shipped mass network and its calibration."""

import hashlib
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import onnxruntime
from pydantic import TypeAdapter
from scipy.special import expit

from processing import models
from processing.images import Pixels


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
    """A network's weights with their calibration."""

    weights: bytes
    calibration: Calibration

    @cached_property
    def version(self) -> str:
        """A digest that changes whenever the model's answers could."""
        return hashlib.sha256(self.weights + repr(self.calibration).encode()).hexdigest()[:12]

    def run(self, images: Pixels) -> Pixels:
        """Map (batch, height, width) to the cells that `masses.encoding` describes."""
        return np.asarray(self._session.run(None, {"image": images[:, None]})[0], np.float32)

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        # One thread: the numbers must not depend on how many cores there are.
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(self.weights, options, ["CPUExecutionProvider"])


@cache
def shipped_model() -> MassModel:
    """Load the model that comes with the package, once a process."""
    calibration = TypeAdapter(Calibration).validate_json(
        (models.FOLDER / "masses.json").read_bytes()
    )
    return MassModel((models.FOLDER / "masses.onnx").read_bytes(), calibration)
