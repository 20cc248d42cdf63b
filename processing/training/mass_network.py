"""The mass network: three stages of an ImageNet ResNet, a small pyramid and one head."""

import timm
from torch import Tensor, nn

from processing.masses.encoding import RAY_COUNT
from processing.training.descent import BACKBONE, block

WIDTH = 96
# Masses are rare: the head starts by saying so.
PRIOR_LOGIT = -4.0


class MassNetwork(nn.Module):
    """Maps (batch, 1, height, width) to the cells that `masses.encoding` describes."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            BACKBONE, pretrained=True, in_chans=1, features_only=True, out_indices=(2, 3)
        )
        fine, coarse = self.backbone.feature_info.channels()
        self.fine, self.coarse = block(fine, WIDTH, 1), block(coarse, WIDTH, 3)
        self.head = nn.Sequential(block(WIDTH, WIDTH, 3), nn.Conv2d(WIDTH, 1 + RAY_COUNT, 1))
        nn.init.zeros_(self.head[1].bias)
        nn.init.constant_(self.head[1].bias[:1], PRIOR_LOGIT)

    def forward(self, image: Tensor) -> Tensor:
        """Return the logit in channel 0 and the logarithmic rays after it."""
        fine, coarse = self.backbone(image)
        context = nn.functional.interpolate(self.coarse(coarse), scale_factor=2, mode="bilinear")
        return self.head(self.fine(fine) + context)
