"""From a DICOM dataset to an upright Mammogram."""

import numpy as np
from pydicom import Dataset

from node.imaging import greyscale
from node.imaging.acquisition import Acquisition
from node.imaging.decoding import Stored
from node.imaging.orientation import upright_turn
from processing.anatomy.presentation import presented
from processing.images import Mammogram, UnusableImageError


def read_mammogram(dataset: Dataset, stored: Stored, acquisition: Acquisition) -> Mammogram:
    """Bring a decoded image to the form that every stage expects."""
    spacing = acquisition.spacing
    if spacing is None:
        raise UnusableImageError("no usable pixel spacing")
    to_grey = greyscale.attenuation if acquisition.is_raw else greyscale.displayed
    pixels = to_grey(stored, dataset)
    turn = upright_turn(acquisition.patient_orientation, acquisition.laterality, pixels)
    upright = turn.apply(pixels)
    width_mm, height_mm = (spacing.x_mm, spacing.y_mm)[:: -1 if turn.transpose else 1]
    mammogram = Mammogram(
        pixels=upright,
        spacing_mm=(width_mm, height_mm),
        source_from_mm=turn.source_from_turned(upright.shape) / np.array([width_mm, height_mm, 1]),
        view=f"{acquisition.laterality} {acquisition.view}",
        has_implant=acquisition.has_implant,
    )
    return presented(mammogram) if acquisition.is_raw else mammogram
