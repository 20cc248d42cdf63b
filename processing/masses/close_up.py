"""What the close-up network reads and writes; shared by training and inference.

It is shown one candidate, enlarged to fill about two fifths of the view. It gives a logit for "in
that mass" every `STRIDE_PX` pixels, and one for each of `ANSWERS`.
"""

import numpy as np

from processing.images import Pixels
from processing.masses.descriptors import MARGIN, SHAPE, TERMS
from processing.masses.encoding import AIR, FINE_MM

SIDE_PX, STRIDE_PX, CHANNELS = 160, 4, 2
MASS, MALIGNANT = "mass", "malignant"
# The reader's assessment is never reported. It teaches what looks suspicious, as biopsy cannot.
ASSESSED = {"assessed benign": ("2", "3"), "assessed malignant": ("5",)}
ANSWERS = (MASS, MALIGNANT, *TERMS[SHAPE], *TERMS[MARGIN], *ASSESSED)
# Spicules reach this far beyond even a small mass.
SURROUNDINGS_MM = 8.0
WIDEST_VIEW_MM = 160.0


def pixel_mm(diameter_mm: float) -> float:
    """Return the size of the pixels in which a mass of that diameter is shown."""
    return max(min(2 * diameter_mm + SURROUNDINGS_MM, WIDEST_VIEW_MM) / SIDE_PX, FINE_MM)


def layered(view: Pixels) -> Pixels:
    """Pair a standardised view with a copy whose contrast is set by its middle alone."""
    middle = view[SIDE_PX // 4 : -SIDE_PX // 4 : 2, SIDE_PX // 4 : -SIDE_PX // 4 : 2]
    local = (view - middle.mean()) / (middle.std() + np.float32(0.1))
    return np.stack([view, np.clip(local, AIR, 4)]).astype(np.float32)
