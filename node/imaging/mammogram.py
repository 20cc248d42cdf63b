"""From a DICOM dataset to an upright Mammogram."""

import numpy as np
from pydicom import Dataset

from node.imaging import greyscale
from node.imaging.acquisition import Acquisition
from node.imaging.decoding import Stored, parsed, stored_values
from node.imaging.orientation import upright_turn
from processing.anatomy.presentation import presented
from processing.images import Mammogram, Pixels, UnusableImageError

RAW_NOTE = "converted from raw, accuracy not measured"
WINDOW_NOTE = "the header's window does not fit the pixels, so their whole range was used"


def open_mammogram(content: bytes, acquisition: Acquisition) -> Mammogram:
    """Read and decode a DICOM file."""
    dataset = parsed(content)
    return read_mammogram(dataset, stored_values(dataset), acquisition)


def read_mammogram(dataset: Dataset, stored: Stored, acquisition: Acquisition) -> Mammogram:
    """Bring a decoded image to the form that every stage expects."""
    spacing = acquisition.spacing
    if spacing is None:
        raise UnusableImageError("no usable pixel spacing")
    pixels, notes = _grey_levels(dataset, stored, acquisition.is_raw)
    turn = upright_turn(acquisition.patient_orientation, acquisition.laterality, pixels)
    upright = turn.apply(pixels)
    width_mm, height_mm = (spacing.x_mm, spacing.y_mm)[:: -1 if turn.transpose else 1]
    mammogram = Mammogram(
        pixels=upright,
        spacing_mm=(width_mm, height_mm),
        source_from_mm=turn.source_from_turned(upright.shape) / np.array([width_mm, height_mm, 1]),
        view=f"{acquisition.laterality} {acquisition.view}",
        has_implant=acquisition.exposure.declares_implant,
        notes=notes,
        device=acquisition.device,
        scale_range=acquisition.scale_range,
    )
    return presented(mammogram) if acquisition.is_raw else mammogram


def _grey_levels(dataset: Dataset, stored: Stored, is_raw: bool) -> tuple[Pixels, tuple[str, ...]]:
    if is_raw:
        return greyscale.attenuation(stored, dataset), (RAW_NOTE,)
    pixels = greyscale.displayed(stored, dataset)
    if greyscale.voi_kind(dataset) != "range" and greyscale.hides_tissue(pixels):
        return greyscale.displayed(stored, dataset, "range"), (WINDOW_NOTE,)
    return pixels, ()
