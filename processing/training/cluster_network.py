"""Fits the network that judges a crowded place: is it a cluster, and is it malignant."""

from pathlib import Path

import timm
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from processing.training.cluster_views import Sampler
from processing.training.descent import BACKBONE, Batch, Descent, block
from processing.training.onnx_export import export

WIDTH = 128
# Some crops labelled normal hold a cluster, and some clusters cannot be seen.
LABEL_NOISE = 0.015


class ClusterNetwork(nn.Module):
    """Three stages of an ImageNet ResNet, pooled to the two logits of `calcifications.encoding`."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            BACKBONE, pretrained=True, in_chans=1, features_only=True, out_indices=(3,)
        )
        self.neck = block(self.backbone.feature_info.channels()[0], WIDTH, 1)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Conv2d(2 * WIDTH, 2, 1))

    def forward(self, image: Tensor) -> Tensor:
        """Return (batch, 2, 1, 1)."""
        features = self.neck(self.backbone(image)[0])
        pooled = [features.mean((2, 3), keepdim=True), features.amax((2, 3), keepdim=True) / 3]
        return self.head(torch.cat(pooled, dim=1))


def fit(sampler: Sampler, folder: Path, *, steps: int, seed: int = 0) -> Path:
    """Train, or resume from the checkpoint in `folder`, and return the ONNX file's path."""
    torch.manual_seed(seed)
    descent = Descent(ClusterNetwork(), folder, steps=steps, decay=0.995)
    return export(descent.run(sampler.batch, _loss, seed), folder / "clusters.onnx", channels=1)


def _loss(logits: Tensor, batch: Batch) -> Tensor:
    targets = batch["targets"] * (1 - 2 * LABEL_NOISE) + LABEL_NOISE
    return 2 * binary_cross_entropy_with_logits(logits[..., 0, 0], targets, batch["weights"])
