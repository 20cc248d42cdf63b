"""The modules that all result objects share: patient, study, series and equipment."""

from collections.abc import Mapping
from typing import Any

from pydicom import Dataset, uid

from node import PRODUCT, RESEARCH_NAME, __version__
from node.imaging.building import item, new_uid
from node.imaging.header import ALWAYS_PRESENT, COPIED, copied
from node.results.document import Document, Reference

FIRST_SERIES_NUMBER, SERIES_NUMBERS_PER_REVISION = 9000, 10


def new_series(
    document: Document, headers: Mapping[str, Dataset], *, modality: str, offset: int, title: str
) -> Dataset:
    """Return the attributes that the objects of a new series have in common."""
    series = item(**dict.fromkeys(ALWAYS_PRESENT))
    # The images agree on the patient, but some may leave blank what others give.
    candidates = (copied(header, COPIED) for header in headers.values())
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
