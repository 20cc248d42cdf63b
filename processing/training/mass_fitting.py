"""Fits the mass network, with checkpoints and hard negative mining."""

import logging
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn.functional import softplus
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from processing.masses import encoding
from processing.training.mass_network import MassNetwork, export
from processing.training.mass_patches import Example, Patch, draw_patch

log = logging.getLogger(__name__)

BATCH = 32
PEAK_LEARNING_RATE = 1.5e-3
ROUNDS = 8
FALSE_MARKS_KEPT = 3


def fit(examples: Sequence[Example], folder: Path, *, steps: int, seed: int = 0) -> Path:
    """Train, or resume from the checkpoint in `folder`, and return the ONNX file's path."""
    torch.manual_seed(seed)
    network = MassNetwork().to(memory_format=torch.channels_last)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.997), use_buffers=True)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, PEAK_LEARNING_RATE, total_steps=steps, pct_start=0.05, cycle_momentum=False
    )
    parts = {"network": network, "average": average, "optimiser": optimiser, "schedule": schedule}
    checkpoint, model = folder / "checkpoint.pt", folder / "masses.onnx"
    if checkpoint.exists():
        for name, state in torch.load(checkpoint).items():
            parts[name].load_state_dict(state)
    round_steps = steps // ROUNDS
    for round_ in range(schedule.last_epoch // round_steps, ROUNDS):
        if round_ >= 2:
            _note_false_marks(average.module, examples[round_ % 2 :: 2])
        rng, losses = np.random.default_rng([seed, round_]), []
        for _ in range(round_steps):
            losses.append(_step(network, optimiser, _batch(examples, rng)))
            schedule.step()
            average.update_parameters(network)
        log.info("round %d of %d: loss %.3f", round_ + 1, ROUNDS, np.mean(losses))
        torch.save({name: part.state_dict() for name, part in parts.items()}, checkpoint)
        export(average.module, model)
    return model


def _batch(examples: Sequence[Example], rng: np.random.Generator) -> dict[str, Tensor]:
    patches = [
        draw_patch(examples[index], rng) for index in rng.integers(len(examples), size=BATCH)
    ]
    return {
        part.name: torch.from_numpy(np.stack([getattr(patch, part.name) for patch in patches]))
        for part in fields(Patch)
    }


def _step(
    network: MassNetwork, optimiser: torch.optim.Optimizer, batch: dict[str, Tensor]
) -> float:
    loss = _loss(_run(network, batch["image"]), batch)
    optimiser.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
    optimiser.step()
    return float(loss.detach())


def _run(network: MassNetwork, images: Tensor) -> Tensor:
    with torch.autocast("cpu", torch.bfloat16):
        return network(images[:, None].contiguous(memory_format=torch.channels_last)).float()


def _loss(cells: Tensor, batch: dict[str, Tensor]) -> Tensor:
    """Cross-entropy for masses, focal loss for the far more numerous other cells, L1 for rays."""
    logit, log_rays = cells[:, 0], cells[:, 1:]
    missed = batch["positive_weight"] * softplus(-logit)
    invented = batch["negative_weight"] * softplus(logit) * logit.sigmoid() ** 1.5
    misdrawn = batch["ray_weight"] * (log_rays - batch["log_rays"]).abs().mean(dim=1)
    return (missed.sum() + 0.15 * invented.sum() + 1.5 * misdrawn.sum()) / (BATCH / 2)


@torch.no_grad()
def _note_false_marks(network: MassNetwork, examples: Sequence[Example]) -> None:
    network.eval()
    for example in examples:
        image, corner_px = encoding.whole_breast(example.breast)
        logit = _run(network, torch.from_numpy(image[None]))[0, 0].numpy()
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
