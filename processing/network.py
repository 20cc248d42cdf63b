"""Running a shipped network."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime

from processing.images import Pixels
from processing.settings import Processor

# So many views are read a fifth faster than one by one; more only take memory.
BATCH = 8
_PROVIDERS: dict[Processor, tuple[str, dict[str, str]]] = {
    "cpu": ("CPUExecutionProvider", {}),
    # TF32 has 10 bits, and a search by timing would choose other kernels from run to run.
    "cuda": ("CUDAExecutionProvider", {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}),
}


@dataclass(frozen=True)
class Network:
    """An ONNX model from a batch of images to a batch of maps."""

    path: Path
    processor: Processor = "cpu"

    @cached_property
    def digest(self) -> str:
        """Of its weights."""
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def is_usable(self) -> bool:
        """ONNX Runtime falls back on the CPU where it cannot use a GPU."""
        provider, _ = _PROVIDERS[self.processor]
        is_installed = provider in onnxruntime.get_available_providers()
        return is_installed and provider in self._session.get_providers()

    def run(self, images: Pixels) -> Pixels:
        """Map (batch, channels, height, width) to (batch, outputs, rows, columns)."""
        return np.asarray(self._session.run(None, {"image": images})[0], np.float32)

    def run_together(self, batches: Sequence[Pixels]) -> list[Pixels]:
        """Run several batches of one image size, regrouped by `BATCH`."""
        images, ends = np.concatenate(batches), np.cumsum([len(each) for each in batches])
        maps = [self.run(images[start : start + BATCH]) for start in range(0, len(images), BATCH)]
        return np.split(np.concatenate(maps), ends[:-1])

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        if self.processor == "cuda":
            onnxruntime.preload_dlls()  # pip puts NVIDIA's libraries where the loader does not look
        options = onnxruntime.SessionOptions()
        # One thread: the numbers must not depend on how many cores there are.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # or each network would keep its own peak for good
        return onnxruntime.InferenceSession(self.path, options, [_PROVIDERS[self.processor]])


def model_version(*parts: object) -> str:
    """Return a digest that changes whenever a model's answers could."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
