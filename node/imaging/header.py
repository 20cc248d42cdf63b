"""The part of an image's header that results copy."""

from collections.abc import Iterable
from io import BytesIO

from pydicom import DataElement, Dataset, dcmread
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement

from node.imaging.attributes import calendar_date, clock_time, items
from node.imaging.building import encoded

ALWAYS_PRESENT = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex"),
    *("StudyInstanceUID", "StudyDate", "StudyTime", "StudyID"),
    *("AccessionNumber", "ReferringPhysicianName"),
)
# The character set comes along, so that names keep their very bytes; our own text is ASCII.
COPIED = (
    *ALWAYS_PRESENT,
    *("SpecificCharacterSet", "IssuerOfPatientID", "IssuerOfPatientIDQualifiersSequence"),
    *("OtherPatientIDsSequence", "PatientAge", "PatientIdentityRemoved", "DeidentificationMethod"),
    *("DeidentificationMethodCodeSequence", "IssuerOfAccessionNumberSequence", "StudyDescription"),
    "ProcedureCodeSequence",
)
_FOR_DISPLAY = (
    *(
        "Rows",
        "Columns",
        "PhotometricInterpretation",
        "PresentationLUTShape",
        "PixelRepresentation",
    ),
    *("RescaleSlope", "RescaleIntercept", "RescaleType", "ModalityLUTSequence"),
    *("WindowCenter", "WindowWidth", "VOILUTFunction", "VOILUTSequence"),
    *("ContentDate", "ContentTime"),
)


def kept_header(source: Dataset) -> bytes:
    """Return all that results need of an image's header, so that they can outlive its file."""
    header = copied(source, (*COPIED, *_FOR_DISPLAY))
    header.SOPClassUID, header.SOPInstanceUID = source.SOPClassUID, source.SOPInstanceUID
    for keyword in ("PatientBirthDate", "StudyDate", "ContentDate"):
        day = calendar_date(header, keyword)
        setattr(header, keyword, day.isoformat().replace("-", "") if day else "")
    for keyword in ("StudyTime", "ContentTime"):
        setattr(header, keyword, clock_time(header, keyword))
    for table in (*items(header, "ModalityLUTSequence"), *items(header, "VOILUTSequence")):
        list(table)  # reads it, so that damage is named now and does not fail the whole study
    return encoded(header)


def read_header(kept: bytes) -> Dataset:
    """Parse what `kept_header` returned."""
    return dcmread(BytesIO(kept))


def copied(source: Dataset, keywords: Iterable[str]) -> Dataset:
    """Return a dataset with those of the attributes that the source has.

    Text that has not been read yet stays bytes: decoding a wrongly declared name would change it.
    """
    copy = Dataset()
    for keyword in (keyword for keyword in keywords if keyword in source):
        element, vr = source.get_item(keyword), dictionary_VR(keyword)
        is_undecoded_text = isinstance(element, RawDataElement) and vr in ("PN", "LO", "SH")
        copy.add(DataElement(keyword, vr, element.value) if is_undecoded_text else source[keyword])
    return copy


def with_verbatim_identity(dataset: Dataset) -> Dataset:
    """Protect a result that was read from disk against a change of transfer syntax."""
    dataset.update(copied(dataset, COPIED))
    return dataset
