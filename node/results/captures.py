"""Secondary captures of the overlays."""

from collections.abc import Mapping

from pydicom import Dataset, uid

from node.reports.picture import Grey
from node.results.document import Document
from node.results.envelope import new_instance, new_series


def captures(
    document: Document, headers: Mapping[str, Dataset], overlays: Mapping[str, Grey]
) -> list[Dataset]:
    """Return one series with a capture of each overlay.

    They carry no side, view, body part or source image, or a hanging protocol would hang them as
    views; and no spacing, so that nobody measures on a reduced picture.
    """
    series = new_series(document, headers, modality="OT", offset=0, title="marks")
    return [
        new_instance(
            series,
            uid.SecondaryCaptureImageStorage,
            number,
            ImageType=["DERIVED", "SECONDARY"],
            ConversionType="WSD",
            ContentDate=series.SeriesDate,
            ContentTime=series.SeriesTime,
            Laterality=None,
            PatientOrientation=None,
            BurnedInAnnotation="NO",  # it asks whether the text identifies the patient
            ImageComments=document.notice,
            SamplesPerPixel=1,
            PhotometricInterpretation="MONOCHROME2",
            Rows=pixels.shape[0],
            Columns=pixels.shape[1],
            BitsAllocated=8,
            BitsStored=8,
            HighBit=7,
            PixelRepresentation=0,
            WindowCenter=128,
            WindowWidth=256,
            PixelData=pixels.tobytes(),
        )
        for number, pixels in enumerate(overlays.values(), 1)
    ]
