"""Fits the close-up network."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from processing.masses.close_up import CHANNELS
from processing.training.close_up_samples import Sampler
from processing.training.descent import Batch, Descent
from processing.training.mass_network import CloseUpNetwork
from processing.training.onnx_export import export

# Readers disagree on shape and margin, and some false marks are unlabelled masses.
LABEL_NOISE = 0.03


def fit(sampler: Sampler, folder: Path, *, steps: int, seed: int = 0) -> Path:
    """Train, or resume from the checkpoint in `folder`, and return the ONNX file's path."""
    torch.manual_seed(seed)
    descent = Descent(CloseUpNetwork(), folder, steps=steps, decay=0.995, peak_rate=1e-3)
    return export(
        descent.run(sampler.batch, _loss, seed), folder / "close-up.onnx", channels=CHANNELS
    )


def _loss(cells: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy for the answers; cross-entropy and Dice for the mask."""
    targets = batch["answers"] * (1 - 2 * LABEL_NOISE) + LABEL_NOISE
    wrong = binary_cross_entropy_with_logits(cells[:, 1:, 0, 0], targets, reduction="none")
    logits, mask = cells[:, 0].flatten(1), batch["mask"].flatten(1)
    drawn = logits.sigmoid()
    dice = 2 * (drawn * mask).sum(dim=1) / ((drawn + mask).sum(dim=1) + 1)
    misdrawn = binary_cross_entropy_with_logits(logits, mask, reduction="none").mean(dim=1)
    outlines = batch["mask_weight"] * (2 * misdrawn + 1 - dice)
    return ((batch["weights"] * wrong).sum(dim=1) + 2 * outlines).mean()
