"""Fits the network that finds single microcalcifications, on modelled ones in real tissue."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d, softplus

from processing.calcifications.encoding import STRIDE_PX
from processing.images import Pixels
from processing.training.deposits import Deposits
from processing.training.descent import Batch, Descent, block
from processing.training.onnx_export import export
from processing.training.scenes import SIDE_PX, Detector, Tissue, any_of, scene

BATCH = 12
# In units of the texture, which is about 0.7 of its standard deviation.
FAINTEST_VISIBLE = 3.0


class SinglesNetwork(nn.Module):
    """Two scales and 3,000 multiplications a pixel: it must cover a whole breast."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_halving(1, 16, 6), block(16, 16, 3))
        self.coarse = nn.Sequential(
            _halving(16, 32, 4), block(32, 32, 3), block(32, 32, 3, dilation=2), block(32, 16, 1)
        )
        self.head = nn.Sequential(block(16, 16, 3), nn.Conv2d(16, 1, 1))
        nn.init.constant_(self.head[-1].bias, -4.0)

    def forward(self, image: Tensor) -> Tensor:
        """Return a logit for each cell."""
        fine = self.fine(image)
        return self.head(fine + interpolate(self.coarse(fine), scale_factor=2))


def _halving(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, 2, kernel // 2 - 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


@dataclass(frozen=True)
class _Patch:
    image: Pixels
    centres: Pixels
    elsewhere: Pixels


def fit(tissues: Sequence[Sequence[Tissue]], folder: Path, *, steps: int, seed: int = 0) -> Path:
    """Train on each group of normal tissue equally often, and return the ONNX file's path."""

    def draw(rng: np.random.Generator) -> list[_Patch]:
        return [_patch(any_of(any_of(tissues, rng), rng), rng) for _ in range(BATCH)]

    torch.manual_seed(seed)
    descent = Descent(SinglesNetwork(), folder, steps=steps, decay=0.99, peak_rate=8e-3)
    return export(descent.run(draw, _loss, seed), folder / "singles.onnx", channels=1)


def _patch(tissue: Tissue, rng: np.random.Generator) -> _Patch:
    detector = Detector.drawn(rng, finest_mm=0, most_noise=1.3)
    deposits = Deposits(SIDE_PX, detector.grid_mm, rng)
    if rng.random() < 0.7:
        deposits.add_cluster(int(rng.integers(4, 22)))
    if rng.random() < 0.4:
        deposits.add_scattered()
    for add in (deposits.add_strands, deposits.add_vessel, deposits.add_coarse, deposits.add_metal):
        if rng.random() < (0.3 if add == deposits.add_strands else 0.08):
            add()
    seen = scene(tissue, tissue.any_place(rng), detector, deposits, has_defects=rng.random() < 0.15)
    centres = np.zeros((SIDE_PX // STRIDE_PX,) * 2, np.float32)
    elsewhere = np.ones_like(centres)
    for (x, y), height in zip(
        (seen.centres_px // STRIDE_PX).astype(int), seen.heights, strict=True
    ):
        centres[y, x] = height >= FAINTEST_VISIBLE
        elsewhere[y - 1 : y + 2, x - 1 : x + 2] = 0
    return _Patch(seen.relief, centres, elsewhere)


def _loss(cells: Tensor, batch: Batch) -> Tensor:
    """A centre may be answered by a neighbouring cell; the cell itself is asked more gently."""
    logit = cells[:, 0]
    missed = batch["centres"] * (softplus(-max_pool2d(logit, 3, 1, 1)) + 0.2 * softplus(-logit))
    invented = batch["elsewhere"] * softplus(logit)
    return (missed.sum() + 0.5 * invented.sum()) / BATCH
