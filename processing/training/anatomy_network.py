"""The anatomy network and its fitting: a U-Net on three stages of an ImageNet ResNet."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import timm
import torch
from scipy.special import expit
from torch import Tensor, nn
from torch.nn import functional

from processing.anatomy import encoding
from processing.anatomy.encoding import PARTS, PIXEL_MM
from processing.anatomy.pectoral import muscle_shares, muscle_widths_mm
from processing.training.anatomy_samples import Example, Sample, draw_sample
from processing.training.descent import BACKBONE, Batch, Descent, block, forward
from processing.training.onnx_export import export

WIDTHS = (16, 32, 64, 96)
OUTLINED_PER_BATCH, GRADED_PER_BATCH = 6, 10
# The skin line and the muscle's edge are thin, so they weigh little in a mean over pixels.
PART_WEIGHTS = (4.0, 6.0, 1.0)
GRADE_WEIGHT = 0.5
# The range of each grade's dense share: wider than the quartiles that once defined the grades.
DENSE_SHARES = ((0.0, 0.15), (0.1, 0.45), (0.3, 0.7), (0.5, 1.0))
FIRST_SELF_TAUGHT_ROUND = 2
# A muscle is model-labelled if the pixels and their best smooth edge agree to this Dice.
LEAST_AGREEMENT = 0.85


class AnatomyNetwork(nn.Module):
    """Maps (batch, 3, height, width) to the maps that `anatomy.encoding` describes."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            BACKBONE, pretrained=True, features_only=True, out_indices=(0, 1, 2, 3)
        )
        *skips, deepest = self.backbone.feature_info.channels()
        self.context = nn.Sequential(block(deepest, WIDTHS[-1], 1), block(*WIDTHS[-1:] * 2, 3, 2))
        self.skips = nn.ModuleList(block(n, w, 1) for n, w in zip(skips, WIDTHS, strict=False))
        self.narrow = nn.ModuleList(block(WIDTHS[n + 1], WIDTHS[n], 1) for n in range(3))
        self.merge = nn.ModuleList(block(width, width, 3) for width in WIDTHS[:3])
        self.parts = nn.Conv2d(WIDTHS[0], 4 * len(PARTS), 3, padding=1)
        self.grade = nn.Conv2d(deepest, 1, 1)
        nn.init.constant_(self.grade.bias, 1.5)

    def forward(self, image: Tensor) -> Tensor:
        """Return the parts' logits, and then the grade's votes."""
        *skips, deepest = self.backbone(image)
        features = self.context(deepest)
        for level in (2, 1, 0):
            coarser = functional.interpolate(self.narrow[level](features), scale_factor=2)
            features = self.merge[level](self.skips[level](skips[level]) + coarser)
        parts = functional.pixel_shuffle(self.parts(features), 2)
        votes = functional.interpolate(self.grade(deepest), scale_factor=16)
        return torch.cat([parts, votes], dim=1)


def fit(examples: Sequence[Example], folder: Path, *, steps: int, seed: int = 0) -> Path:
    """Train, or resume from the checkpoint in `folder`, and return the ONNX file's path."""
    torch.manual_seed(seed)
    outlined = [example for example in examples if example.breast is not None]
    graded = [example for example in examples if example.breast is None]

    def draw(rng: np.random.Generator) -> list[Sample]:
        shares = ((outlined, OUTLINED_PER_BATCH), (graded, GRADED_PER_BATCH))
        return [
            draw_sample(pool[index], rng)
            for pool, count in shares
            for index in rng.integers(len(pool), size=count)
        ]

    def teach(number: int, network: nn.Module) -> None:
        if number >= FIRST_SELF_TAUGHT_ROUND:
            _label_muscles(network, [each for each in graded if each.is_oblique])

    descent = Descent(AnatomyNetwork(), folder, steps=steps, decay=0.99)
    return export(descent.run(draw, _loss, seed, teach), folder / "anatomy.onnx", channels=3)


@torch.no_grad()
def _label_muscles(network: nn.Module, examples: Sequence[Example]) -> None:
    """Let the many films without outlines teach, under augmentation, what is plain without."""
    network.eval()
    for example in examples:
        rows, columns = example.cover.shape
        image = encoding.padded(encoding.rendered(example.pixels, example.cover))
        logits = forward(network, torch.from_numpy(image[None]))[0, 1, :rows, :columns].numpy()
        muscle = muscle_shares(muscle_widths_mm(logits, PIXEL_MM), columns, PIXEL_MM)
        chance = expit(logits)
        agreement = 2 * (muscle * chance).sum() / (muscle.sum() + chance.sum())
        example.muscle = muscle * example.cover if agreement >= LEAST_AGREEMENT else None


def _loss(maps: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy for the parts, Dice for the muscle, and what the density grade implies."""
    logits, parts, weights = maps[:, :-1], batch["parts"], batch["weights"]
    misdrawn = functional.binary_cross_entropy_with_logits(logits, parts, weights, reduction="none")
    muscle, true_muscle = logits[:, 1].sigmoid() * weights[:, 1], parts[:, 1]
    differing = (muscle - true_muscle).square().sum((1, 2))
    muscle_dice = differing / ((muscle.square() + true_muscle.square()).sum((1, 2)) + 30)
    by_part = misdrawn.mean((0, 2, 3)) @ torch.tensor(PART_WEIGHTS)
    is_graded = batch["grade"].isfinite()
    return by_part + muscle_dice.mean() + _grade_loss(maps[is_graded], batch["grade"][is_graded])


def _grade_loss(maps: Tensor, grades: Tensor) -> Tensor:
    """Huber's loss for the mean vote, and a hinge for a dense share that the grade rules out."""
    tissue = (maps[:, 0].sigmoid() * (1 - maps[:, 1].sigmoid())).detach()
    tissue = tissue / (tissue.sum((1, 2), keepdim=True) + 1)
    votes, shares = ((each * tissue).sum((1, 2)) for each in (maps[:, -1], maps[:, 2].sigmoid()))
    least, most = torch.tensor(DENSE_SHARES)[grades.long()].T
    beyond = (least - shares).relu() + (shares - most).relu()
    return GRADE_WEIGHT * functional.smooth_l1_loss(votes, grades) + beyond.mean()
