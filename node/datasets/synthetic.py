"""A synthetic four-view study, as a modality would send it."""

from datetime import date

import numpy as np
from pydicom import Dataset, uid

from node.imaging.views import VIEWS
from node.results.content import concept
from node.results.envelope import item, new_uid, with_file_meta
from node.results.vocabulary import sct
from processing.phantom import phantom
from processing.records import Point

SPACING_MM = 0.2
MASSES_MM: dict[tuple[str, str], Point] = {("L", "CC"): (62.0, 84.0), ("L", "MLO"): (66.0, 96.0)}
"""Where the one mass is in the upright views that show it."""
_ORIENTATIONS = {
    ("R", "CC"): ["P", "L"],
    ("L", "CC"): ["A", "R"],
    ("R", "MLO"): ["P", "FL"],
    ("L", "MLO"): ["A", "FR"],
}


def synthetic_study() -> list[Dataset]:
    """Return R CC, L CC, R MLO and L MLO, dated today and with new UIDs."""
    study_uid = new_uid()
    return [
        _image(study_uid, side, view, number)
        for number, (side, view) in enumerate(_ORIENTATIONS, 1)
    ]


def _image(study_uid: str, side: str, view: str, number: int) -> Dataset:
    grey = phantom(
        is_oblique=view == "MLO",
        mass_mm=MASSES_MM.get((side, view)),
        seed=number,
        spacing_mm=SPACING_MM,
    )
    stored = np.rint(4095 * (grey[:, ::-1] if side == "R" else grey)).astype("<u2")
    code, _retired, meaning = VIEWS[view]
    image = item(
        SOPClassUID=uid.DigitalMammographyXRayImageStorageForPresentation,
        SOPInstanceUID=new_uid(),
        StudyInstanceUID=study_uid,
        SeriesInstanceUID=new_uid(),
        PatientName="SYNTHETIC^PHANTOM",
        PatientID="SYNTHETIC",
        StudyID="1",
        StudyDate=date.today().strftime("%Y%m%d"),
        StudyTime="120000",
        Modality="MG",
        SeriesNumber=number,
        InstanceNumber=1,
        ImageType=["ORIGINAL", "PRIMARY", ""],
        PresentationIntentType="FOR PRESENTATION",
        ImageLaterality=side,
        ViewCodeSequence=concept(sct(code, meaning)),
        PatientOrientation=_ORIENTATIONS[side, view],
        ImagerPixelSpacing=[SPACING_MM, SPACING_MM],
        WindowCenter=2048,
        WindowWidth=4096,
    )
    with_file_meta(image).set_pixel_data(stored, "MONOCHROME2", 12, generate_instance_uid=False)
    return image
