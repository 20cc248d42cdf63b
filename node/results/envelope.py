"""The modules that all result objects share: patient, study, series and equipment."""

from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import Any

from pydicom import DataElement, Dataset, dcmread, uid
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement

from node import PRODUCT, RESEARCH_NAME, __version__
from node.imaging.attributes import calendar_date, clock_time, items
from node.imaging.building import encoded, item, new_uid
from node.results.document import Document, Reference

FIRST_SERIES_NUMBER, SERIES_NUMBERS_PER_REVISION = 9000, 10

_ALWAYS_PRESENT = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex"),
    *("StudyInstanceUID", "StudyDate", "StudyTime", "StudyID"),
    *("AccessionNumber", "ReferringPhysicianName"),
)
# The character set comes along, so that names keep their very bytes; our own text is ASCII.
_COPIED = (
    *_ALWAYS_PRESENT,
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
    header = copied(source, (*_COPIED, *_FOR_DISPLAY))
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
    dataset.update(copied(dataset, _COPIED))
    return dataset


def new_series(
    document: Document, headers: Mapping[str, Dataset], *, modality: str, offset: int, title: str
) -> Dataset:
    """Return the attributes that the objects of a new series have in common."""
    series = item(**dict.fromkeys(_ALWAYS_PRESENT))
    # The images agree on the patient, but some may leave blank what others give.
    candidates = (copied(header, _COPIED) for header in headers.values())
    series.update(max(candidates, key=lambda each: sum(not element.is_empty for element in each)))
    day, time = (document.created_at.strftime(form) for form in ("%Y%m%d", "%H%M%S"))
    series.update(
        item(
            Modality=modality,
            SeriesInstanceUID=new_uid(),
            SeriesNumber=FIRST_SERIES_NUMBER
            + SERIES_NUMBERS_PER_REVISION * (document.revision - 1)
            + offset,
            SeriesDescription=document.titled(f"{RESEARCH_NAME} {title}"),
            SeriesDate=day,
            SeriesTime=time,
            InstanceCreationDate=day,
            InstanceCreationTime=time,
            Manufacturer=PRODUCT,
            ManufacturerModelName=PRODUCT,
            SoftwareVersions=__version__,
        )
    )
    return series


def new_instance(
    series: Dataset, sop_class: uid.UID, number: int = 1, **attributes: Any
) -> Dataset:
    """Return an object of a series."""
    instance = item(
        SOPClassUID=sop_class, SOPInstanceUID=new_uid(), InstanceNumber=number, **attributes
    )
    instance.update(series)
    return instance


def referenced(reference: Reference) -> Dataset:
    """Return the SOP Instance Reference Macro."""
    return item(
        ReferencedSOPClassUID=reference.sop_class_uid, ReferencedSOPInstanceUID=reference.sop_uid
    )
