"""The cluster stage on a crop, which is tissue from edge to edge."""

from dataclasses import dataclass, field, replace

import numpy as np

from processing.anatomy.breast import GRID_MM, Breast
from processing.calcifications.stage import MOST_MARKS, ClusterStage
from processing.fuzzy import judging
from processing.fuzzy.rules import Values
from processing.images import Mammogram, Pixels
from processing.logistic import Features
from processing.records import REQUIRED
from processing.uncertainty.noise import TILE_PX, estimate_noise


@dataclass(frozen=True)
class CropResult:
    """What was found in a crop."""

    area_cm2: float
    required_marks: int
    values: Values | None = None
    """Of its most certain cluster, however weak; None if it has no group of calcifications."""
    suspicion_features: Features = field(default_factory=dict)


def analyse_crop(pixels: Pixels, spacing_mm: float, stage: ClusterStage) -> CropResult:
    """Search a crop as a whole image is searched."""
    crop = Mammogram(pixels, (spacing_mm, spacing_mm), np.eye(2, 3) / spacing_mm, "crop")
    shape = np.ceil(np.multiply(pixels.shape, spacing_mm / GRID_MM)).astype(int)
    tissue = Breast(np.zeros(shape, np.float32), np.ones(shape, bool))
    # The smallest crops are narrower than a tile of the noise estimate.
    roomy = np.pad(pixels, [(0, max(TILE_PX - side, 0)) for side in pixels.shape], "reflect")
    noise = estimate_noise(replace(crop, pixels=roomy), tissue)
    readings = stage.readings(crop, tissue, noise)[:MOST_MARKS]
    area_cm2 = pixels.size * spacing_mm**2 / 100
    if not readings:
        return CropResult(area_cm2, 0)
    values = [stage.values(each) for each in readings]
    required = sum(
        judging.ruled_point(stage.point(reading.logit), own, stage.rules) == REQUIRED
        for reading, own in zip(readings, values, strict=True)
    )
    return CropResult(area_cm2, required, values[0], readings[0].suspicion_features)
