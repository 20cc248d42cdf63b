"""Mammograms for tests: the synthetic study, real ones, and ways to vary them."""

import csv
from functools import cache
from io import BytesIO

import numpy as np
from pydicom import dcmread, uid

from node.datasets.synthetic import synthetic_study
from node.imaging.acquisition import read_acquisition
from node.imaging.building import encoded, item, new_uid
from node.imaging.decoding import stored_values
from node.imaging.mammogram import read_mammogram
from node.work import tasks
from processing.settings import AnalysisSettings
from tests.support import needs

NO_TRIALS = AnalysisSettings(trials=0)
FEW_TRIALS = AnalysisSettings(trials=6)
SPACING_MM = 0.2  # coarse, to keep the tests quick
INBREAST_PATIENT = "6c613a14b80a8591"


@cache
def _synthetic_files():
    return [encoded(image) for image in synthetic_study(SPACING_MM, has_cluster=False)]


def study(**attributes):
    """R CC, L CC, R MLO and L MLO with new UIDs; the left views show a mass."""
    shared = {"StudyInstanceUID": new_uid()} | attributes
    return [
        changed(dcmread(BytesIO(f)), **{"SOPInstanceUID": new_uid()} | shared)
        for f in _synthetic_files()
    ]


def left_cc(**attributes):
    return study(**attributes)[1]


def changed(dataset, **attributes):
    """A copy with these attributes; None deletes one."""
    copy = dcmread(BytesIO(as_bytes(dataset)))
    for keyword, value in attributes.items():
        if value is not None:
            setattr(copy, keyword, value)
        elif keyword in copy:
            delattr(copy, keyword)
    return copy


def with_pixels(dataset, pixels, photometric="MONOCHROME2", bits=12, **attributes):
    copy = changed(dataset)
    copy.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    copy.set_pixel_data(
        np.ascontiguousarray(pixels), photometric, bits, generate_instance_uid=False
    )
    return changed(copy, **attributes)


def as_raw(dataset, **attributes):
    """The image as a linear detector would have seen it, thickness and all."""
    grey = mammogram_grey(dataset)
    dose = np.rint(15000 * np.exp(-np.where(grey > 0, 2 + 1.2 * grey, 0))).astype(np.uint16)
    raw = {
        "SOPClassUID": uid.DigitalMammographyXRayImageStorageForProcessing,
        "SOPInstanceUID": new_uid(),
        "PresentationIntentType": "FOR PROCESSING",
        "PresentationLUTShape": "INVERSE",
        "PixelIntensityRelationship": "LIN",
        "PixelIntensityRelationshipSign": 1,
        "WindowCenter": None,
        "WindowWidth": None,
    }
    return with_pixels(dataset, dose, "MONOCHROME1", 14, **raw | attributes)


def mammogram_grey(dataset):
    return stored_values(dataset) / (2**dataset.BitsStored - 1)


def truncated(dataset):
    return changed(dataset, PixelData=dataset.PixelData[:5000])


def as_bytes(dataset):
    buffer = BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def saved(datasets, folder):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{new_uid()}.dcm" for _ in datasets]
    for dataset, path in zip(datasets, paths, strict=True):
        path.write_bytes(as_bytes(dataset))
    return paths


def read_rows(path):
    with path.open() as table:
        return list(csv.DictReader(table))


def upright(dataset):
    return read_mammogram(dataset, stored_values(dataset), read_acquisition(dataset))


def analysed(dataset, settings=NO_TRIALS):
    report = tasks.analyse_image(as_bytes(dataset), read_acquisition(dataset), settings, False)
    return report.result


def inbreast_study():
    """The files of a real four-view study with masses in both breasts."""
    folder = needs.data("inbreast")
    rows = read_rows(folder / "images.csv")
    return [folder / row["file"] for row in rows if row["patient"] == INBREAST_PATIENT]


def sample(name):
    return dcmread(needs.data("dicom-samples") / f"{name}.dcm")


def thumbnail(**attributes):
    """An image too small to analyse, for tests that only file, find or forward it."""
    image = left_cc(SeriesInstanceUID=new_uid())
    return with_pixels(image, image.pixel_array[::50, ::50], **attributes)


def rejection_note(*images, title="113001"):
    named = [item(ReferencedSOPInstanceUID=each.SOPInstanceUID) for each in images]
    series = item(ReferencedSOPSequence=named)
    return changed(
        images[0],
        SOPClassUID=uid.KeyObjectSelectionDocumentStorage,
        SOPInstanceUID=new_uid(),
        PixelData=None,
        ConceptNameCodeSequence=[item(CodeValue=title, CodingSchemeDesignator="DCM")],
        CurrentRequestedProcedureEvidenceSequence=[item(ReferencedSeriesSequence=[series])],
    )
