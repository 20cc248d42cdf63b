"""The paper's features: how the two discs differ in direction and in shape."""

from dataclasses import dataclass

import numpy as np

from processing.anatomy.disc import mixture_disc
from processing.anatomy.encoding import PIXEL_MM
from processing.anatomy.tissue import TissueMap
from processing.asymmetry.gabor import ANGLES_RAD, rose
from processing.images import Floats, Mask, Pixels, local_mean
from processing.records import CATEGORIES
from processing.settings import Tuning

FEATURES = ("rose", "rose_entropy", "direction", "area", "centroid", "elongation", "brightness")
# Whatever is broader than this is no strand.
BACKGROUND_MM = 5.0


@dataclass(frozen=True)
class DiscReading:
    """One side's disc. Angles and places are in the breast's own frame."""

    mask: Mask
    rose: Floats
    descriptors: dict[str, Floats | complex]
    """By the name of the feature that compares them."""


def read_disc(tissue: TissueMap, grey: Pixels, category: str, tuning: Tuning) -> DiscReading:
    """Segment the disc, and describe its strands and its shape."""
    mask = mixture_disc(grey, tissue.compared, category, tuning)
    strands = (grey - local_mean(grey, tissue.compared, BACKGROUND_MM / PIXEL_MM)) * tissue.compared
    thickness_px = tuning.thickness_mm[CATEGORIES.index(category)] / PIXEL_MM
    petals = rose(strands, mask, thickness_px, tissue.frame.angle_deg)
    places = tissue.frame.located((np.argwhere(mask)[:, ::-1] + 0.5) * PIXEL_MM)
    offsets = places - places.mean()
    # Squared offsets and doubled angles: an axis has no sense of direction.
    descriptors = {
        "rose": petals,
        "rose_entropy": -petals @ np.log(petals),
        "direction": petals @ np.exp(2j * ANGLES_RAD),
        "area": np.log(mask.sum()),
        "centroid": places.mean() / tissue.frame.depth_mm,
        "elongation": np.square(offsets).sum() / (np.square(np.abs(offsets)).sum() + 1e-9),
        "brightness": float(grey[mask].mean()),
    }
    return DiscReading(mask, petals, descriptors)


def differences(first: DiscReading, second: DiscReading) -> dict[str, float]:
    """Return each of `FEATURES`: 0 for equal discs, and the same either way round."""
    return {
        name: float(np.abs(first.descriptors[name] - second.descriptors[name]).sum())
        for name in FEATURES
    }
