"""A DICOM mammogram around bare pixels."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid

from node.imaging.building import item, with_file_meta
from node.imaging.views import VIEWS
from node.results.content import concept
from node.results.vocabulary import sct

# Rows run towards the nipple, and columns away from the axilla.
_DOWNWARDS = {("R", "CC"): "L", ("L", "CC"): "R", ("R", "MLO"): "FL", ("L", "MLO"): "FR"}


@dataclass(frozen=True)
class Labels:
    """What a header has to say about a CC or MLO view."""

    collection: str
    patient: str
    laterality: str
    view: str
    spacing_mm: float
    is_chest_wall_left: bool | None = None
    """None leaves the orientation to be found from the pixels."""
    study_date: date = date(2000, 1, 1)


def as_mammogram(pixels: NDArray[np.unsignedinteger[Any]], bits: int, labels: Labels) -> Dataset:
    """Return a FOR PRESENTATION image. The same labels give the same UIDs."""
    study = [labels.collection, labels.patient]
    series = [*study, labels.laterality, labels.view]
    code, _retired, meaning = VIEWS[labels.view]
    across = "A" if labels.is_chest_wall_left else "P"
    is_oriented = labels.is_chest_wall_left is not None
    image = item(
        SOPClassUID=uid.DigitalMammographyXRayImageStorageForPresentation,
        SOPInstanceUID=uid.generate_uid(entropy_srcs=[*series, "image"]),
        SeriesInstanceUID=uid.generate_uid(entropy_srcs=series),
        StudyInstanceUID=uid.generate_uid(entropy_srcs=study),
        PatientName=f"{labels.collection}^{labels.patient}",
        PatientID=labels.patient,
        StudyID="1",
        StudyDate=labels.study_date.strftime("%Y%m%d"),
        StudyTime="120000",
        Modality="MG",
        ManufacturerModelName=labels.collection,
        SeriesNumber=1 + list(_DOWNWARDS).index((labels.laterality, labels.view)),
        InstanceNumber=1,
        ImageType=["DERIVED", "PRIMARY", ""],
        PresentationIntentType="FOR PRESENTATION",
        ImageLaterality=labels.laterality,
        ViewCodeSequence=concept(sct(code, meaning)),
        PatientOrientation=[across, _DOWNWARDS[labels.laterality, labels.view]]
        if is_oriented
        else None,
        ImagerPixelSpacing=[labels.spacing_mm] * 2,
        WindowCenter=2 ** (bits - 1),
        WindowWidth=2**bits,
    )
    with_file_meta(image).set_pixel_data(pixels, "MONOCHROME2", bits, generate_instance_uid=False)
    return image
