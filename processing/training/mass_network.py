"""The two mass networks: each an ImageNet EfficientNet with a small pyramid and a head."""

from collections.abc import Sequence

import timm
import torch
from torch import Tensor, nn

from processing.masses.close_up import ANSWERS, CHANNELS
from processing.masses.encoding import RAY_COUNT
from processing.training.descent import block

BACKBONE = "tf_efficientnetv2_b0.in1k"
# Masses are rare: the detector starts by saying so.
PRIOR_LOGIT = -4.0


class Pyramid(nn.Module):
    """Adds a backbone's maps from the coarsest down, at the finest one's stride."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(block(each, width, 1) for each in channels)
        self.merges = nn.ModuleList(block(width, width, 3) for _ in channels[:-1])

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        """Merge maps that are listed from fine to coarse."""
        merged = self.laterals[-1](maps[-1])
        for level in reversed(range(len(self.merges))):
            context = nn.functional.interpolate(merged, scale_factor=2, mode="bilinear")
            merged = self.merges[level](self.laterals[level](maps[level]) + context)
        return merged


class MassNetwork(nn.Module):
    """Maps (batch, 1, height, width) to the cells that `masses.encoding` describes."""

    def __init__(self, width: int = 80) -> None:
        super().__init__()
        self.backbone = _backbone(1, levels=(2, 3, 4), dropped_paths=0.1)
        self.pyramid = Pyramid(self.backbone.feature_info.channels(), width)
        self.head = nn.Conv2d(width, 1 + RAY_COUNT, 1)
        nn.init.zeros_(self.head.bias)
        nn.init.constant_(self.head.bias[:1], PRIOR_LOGIT)

    def forward(self, image: Tensor) -> Tensor:
        """Return the logit in channel 0 and the logarithmic rays after it."""
        return self.head(self.pyramid(self.backbone(image)))


class CloseUpNetwork(nn.Module):
    """Maps a close-up to the mask and the answers that `masses.close_up` describes."""

    def __init__(self, width: int = 32, neck: int = 384) -> None:
        super().__init__()
        self.backbone = _backbone(CHANNELS, levels=(1, 2, 3, 4), dropped_paths=0.2)
        channels = self.backbone.feature_info.channels()
        self.mask = nn.Sequential(Pyramid(channels, width), nn.Conv2d(width, 1, 1))
        self.neck = block(channels[-1], neck, 1)
        self.answers = nn.Sequential(nn.Dropout(0.3), nn.Conv2d(neck, len(ANSWERS), 1))

    def forward(self, image: Tensor) -> Tensor:
        """Return the mask's logits in channel 0, and each answer all over a channel of its own."""
        maps = self.backbone(image)
        mask = self.mask(maps)
        # The outermost cells show the surroundings, which may hold another mass.
        middle = self.neck(maps[-1])[..., 1:-1, 1:-1].mean((2, 3), keepdim=True)
        return torch.cat([mask, self.answers(middle) + torch.zeros_like(mask)], dim=1)


def _backbone(channels: int, *, levels: Sequence[int], dropped_paths: float) -> nn.Module:
    # TensorFlow's one-sided padding would put the cells off their centres.
    return timm.create_model(
        BACKBONE,
        pretrained=True,
        in_chans=channels,
        features_only=True,
        out_indices=levels,
        pad_type="",
        drop_path_rate=dropped_paths,
    )
