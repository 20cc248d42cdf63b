"""Fits the mass detector, with checkpoints and hard negative mining."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn.functional import softplus

from processing.masses import encoding
from processing.training.descent import Batch, Descent, forward
from processing.training.mass_network import MassNetwork
from processing.training.mass_patches import Patch, draw_patch
from processing.training.mass_views import Example
from processing.training.onnx_export import export

BATCH = 32
FALSE_MARKS_KEPT = 4


def fit(examples: Sequence[Example], folder: Path, *, steps: int, seed: int = 0) -> Path:
    """Train, or resume from the checkpoint in `folder`, and return the ONNX file's path."""

    def draw(rng: np.random.Generator) -> list[Patch]:
        return [draw_patch(examples, rng) for _ in range(BATCH)]

    def teach(number: int, network: torch.nn.Module) -> None:
        if number >= 1:
            _note_false_marks(network, examples[number % 2 :: 2])

    torch.manual_seed(seed)
    descent = Descent(MassNetwork(), folder, steps=steps, decay=0.997, peak_rate=1.2e-3)
    return export(descent.run(draw, _loss, seed, teach), folder / "masses.onnx", channels=1)


def _loss(cells: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy for masses, focal loss for the far more numerous other cells, L1 for rays."""
    logit, log_rays = cells[:, 0], cells[:, 1:]
    missed = batch["positive_weight"] * softplus(-logit)
    invented = batch["negative_weight"] * softplus(logit) * logit.sigmoid() ** 1.5
    misdrawn = batch["ray_weight"] * (log_rays - batch["log_rays"]).abs().mean(dim=1)
    return (missed.sum() + 0.15 * invented.sum() + 1.5 * misdrawn.sum()) / (BATCH / 2)


@torch.no_grad()
def _note_false_marks(network: nn.Module, examples: Sequence[Example]) -> None:
    network.eval()
    for example in examples:
        image, corner_px = encoding.whole_breast(example.breast)
        logit = forward(network, torch.from_numpy(image[None]))[0, 0].numpy()
        is_peak = logit == ndimage.maximum_filter(logit, 5)
        peaks = (encoding.cell_centres(logit.shape) + corner_px)[is_peak][
            np.argsort(-logit[is_peak])
        ]
        outlines = [mass.outline_px.astype(np.float32) for mass in example.masses]
        example.false_marks_px = [
            peak
            for peak in peaks[: FALSE_MARKS_KEPT + len(outlines)]
            if all(cv2.pointPolygonTest(o, peak, True) < -encoding.STRIDE_PX for o in outlines)
        ]
