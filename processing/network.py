"""Running a shipped network."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import onnxruntime

from processing.images import Pixels


@dataclass(frozen=True)
class Network:
    """An ONNX model from a batch of images to a batch of maps."""

    weights: bytes

    def run(self, images: Pixels) -> Pixels:
        """Map (batch, channels, height, width) to (batch, outputs, rows, columns)."""
        return np.asarray(self._session.run(None, {"image": images})[0], np.float32)

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        # One thread: the numbers must not depend on how many cores there are.
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(self.weights, options, ["CPUExecutionProvider"])


def model_version(*parameters: object, weights: bytes = b"") -> str:
    """Return a digest that changes whenever a model's answers could."""
    return hashlib.sha256(weights + "".join(map(repr, parameters)).encode()).hexdigest()[:12]
