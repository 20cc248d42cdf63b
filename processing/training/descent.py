"""Gradient descent as all networks get it: AdamW, one cycle, averaged weights, checkpoints."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

log = logging.getLogger(__name__)

BACKBONE = "resnet18.a1_in1k"
PEAK_LEARNING_RATE = 1.5e-3
ROUNDS = 8
# Emulated, it is many times slower than float32.
HAS_BFLOAT16 = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16", "bf16")))

type Batch = dict[str, Tensor]


class Descent:
    """One run of training. It resumes from the checkpoint in `folder`, if there is one."""

    def __init__(
        self,
        network: nn.Module,
        folder: Path,
        *,
        steps: int,
        decay: float,
        peak_rate: float = PEAK_LEARNING_RATE,
    ) -> None:
        self._network = network.to(memory_format=torch.channels_last)
        self._average = AveragedModel(
            network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True
        )
        self._optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
        self._schedule = torch.optim.lr_scheduler.OneCycleLR(
            self._optimiser, peak_rate, steps, pct_start=0.05, cycle_momentum=False
        )
        self._checkpoint, self._round_steps = folder / "checkpoint.pt", steps // ROUNDS
        if self._checkpoint.exists():
            for name, state in torch.load(self._checkpoint).items():
                self._parts[name].load_state_dict(state)

    def run(
        self,
        draw: Callable[[np.random.Generator], Sequence[Any]],
        loss: Callable[[Tensor, Batch], Tensor],
        seed: int,
        before_round: Callable[[int, nn.Module], None] = lambda _number, _network: None,
    ) -> nn.Module:
        """Return the network with the moving average of its weights, saving after each round.

        `draw` gives dataclasses of arrays with an `image`.
        """
        for number in range(self._schedule.last_epoch // self._round_steps, ROUNDS):
            before_round(number, self._average.module)
            rng = np.random.default_rng([seed, number])
            losses = [self._step(_stacked(draw(rng)), loss) for _ in range(self._round_steps)]
            log.info("step %d: loss %.3f", self._schedule.last_epoch, np.mean(losses))
            torch.save({name: p.state_dict() for name, p in self._parts.items()}, self._checkpoint)
        return self._average.module

    @property
    def _parts(self) -> dict[str, Any]:
        return {
            "network": self._network,
            "average": self._average,
            "optimiser": self._optimiser,
            "schedule": self._schedule,
        }

    def _step(self, batch: Batch, loss: Callable[[Tensor, Batch], Tensor]) -> float:
        value = loss(forward(self._network, batch["image"]), batch)
        self._optimiser.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 5.0)
        self._optimiser.step()
        self._schedule.step()
        self._average.update_parameters(self._network)
        return float(value.detach())


def forward(network: nn.Module, images: Tensor) -> Tensor:
    """Run a batch. Grey images may come without their channel axis."""
    layered = images.reshape(len(images), -1, *images.shape[-2:])
    with torch.autocast("cpu", torch.bfloat16, enabled=HAS_BFLOAT16):
        return network(layered.contiguous(memory_format=torch.channels_last)).float()


def block(inputs: int, outputs: int, kernel: int, dilation: int = 1) -> nn.Sequential:
    """Return a convolution with its normalisation and activation."""
    reach = dilation * (kernel // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=reach, dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def _stacked(samples: Sequence[Any]) -> Batch:
    return {
        part.name: torch.from_numpy(np.stack([getattr(each, part.name) for each in samples]))
        for part in fields(samples[0])
    }
