"""What the work on a study needs of an image, small enough to store with its analysis."""

import base64
import zlib
from dataclasses import dataclass
from io import BytesIO
from typing import Annotated

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from processing.anatomy.frame import Frame
from processing.images import Mask, Pixels
from processing.outlines import Patch

# The breast thins towards the skin over about these distances.
THINNING_MM = (5.0, 15.0)
# Where all is dense, the fit still needs something to hold on to.
DENSE_WEIGHT = 0.03
# Ridge penalties: for the constant, the two thinning terms, and the two slopes across the image.
STIFFNESS = (0, 5e-4, 5e-4, 5e-3, 5e-3)


def _packed(array: Pixels | Mask) -> str:
    buffer = BytesIO()
    np.save(buffer, array)
    return base64.b64encode(zlib.compress(buffer.getvalue())).decode()


def _unpacked(text: str) -> object:
    return np.load(BytesIO(zlib.decompress(base64.b64decode(text))))


_AS_TEXT = PlainValidator(_unpacked), PlainSerializer(_packed, return_type=str)


@dataclass(frozen=True, eq=False)
class TissueMap:
    """A breast on the anatomy network's grid. Positions are in its patch."""

    pixels: Annotated[Pixels, *_AS_TEXT]
    fat: Annotated[Pixels, *_AS_TEXT]
    """The grey level that fat alone would give in each place."""
    body: Annotated[Mask, *_AS_TEXT]
    compared: Annotated[Mask, *_AS_TEXT]
    """The tissue clear of skin, muscle, implant and the detector's edges."""
    frame: Frame
    patch: Patch


def storable(image: Pixels, body: Mask) -> Pixels:
    """Blank what may be a label with the patient's name, and drop digits that only take space."""
    return (image * body).astype(np.float16).astype(np.float32)


def fat_level(pixels: Pixels, tissue: Mask, dense: Mask, skin_depth_mm: Pixels) -> Pixels:
    """Fit a smooth surface to the fat: it falls towards the skin, and may slope."""
    rows, columns = np.indices(pixels.shape) / max(pixels.shape)
    thinning = [np.exp(-skin_depth_mm / reach_mm) for reach_mm in THINNING_MM]
    basis = np.dstack([np.ones_like(pixels), *thinning, 2 * columns, 2 * rows])
    weights = np.where(dense[tissue], DENSE_WEIGHT, 1)
    weighted = basis[tissue].T * weights / weights.sum()
    normal = weighted @ basis[tissue] + np.diag(STIFFNESS)
    return np.asarray(basis @ np.linalg.solve(normal, weighted @ pixels[tissue]), np.float32)
