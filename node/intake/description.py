"""What is known of an object from its header alone."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from datetime import date
from io import BytesIO
from pathlib import Path

from pydicom import Dataset, dcmread, uid

from node.errors import InputError
from node.imaging.acquisition import Acquisition, read_acquisition
from node.imaging.attributes import calendar_date, items, numbers, text, words
from node.imaging.header import kept_header
from node.intake.eligibility import Exclusion, Policy, exclusion_by_class, exclusion_by_header

# Looser than PS3.5 9.1, which real devices break with leading zeros; still safe as a file name.
UID_FORM = re.compile(r"[0-9][0-9.]{0,63}")
# For quality, for patient safety, for a wrong worklist entry, and at the end of retention.
REJECTION_TITLES = {("DCM", code) for code in ("113001", "113037", "113038", "113039")}


@dataclass(frozen=True)
class Patient:
    """Identity, without differences of case and padding. Empty means not given."""

    id: str
    issuer: str
    name: str
    birth_date: date | None

    def contradicts(self, other: Patient) -> bool:
        """Whether the IDs differ, or any other part that both give."""
        parts = zip(astuple(self), astuple(other), strict=True)
        return self.id != other.id or any(a and b and a != b for a, b in parts)


@dataclass(frozen=True)
class Description:
    """One object."""

    sop_class_uid: str
    sop_uid: str
    series_uid: str
    study_uid: str
    patient: Patient
    accession: str
    study_date: date | None
    source_uids: tuple[str, ...]
    acquisition: Acquisition | None
    """None for an object of a class that is never analysed."""
    exclusion: Exclusion | None
    pixel_count: int = 0
    rejected_uids: tuple[str, ...] = ()
    """The objects that it withdraws, if it is a rejection note."""
    attributes: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """What routing rules may ask about, by keyword."""

    @property
    def is_mammogram(self) -> bool:
        """Whether its study needs an answer."""
        return self.exclusion is None or self.exclusion.is_mammogram

    @property
    def shown_name(self) -> str:
        """The patient's name as people write it: the family name, a comma, and the rest."""
        group = next(filter(None, self.attributes.get("PatientName", "").split("=")), "")
        family, _, rest = group.partition("^")
        return ", ".join(filter(None, [family.strip(), " ".join(rest.replace("^", " ").split())]))

    @property
    def is_raw(self) -> bool:
        """Whether it is an image FOR PROCESSING."""
        return bool(self.acquisition and self.acquisition.is_raw)

    @property
    def filing(self) -> tuple[object, ...]:
        """Where it is filed, and as what: a change to any of this is a correction."""
        label = self.acquisition.label if self.acquisition else None
        return self.patient.id, self.patient.name, self.accession, self.study_uid, label


def describe(source: Path | bytes, policy: Policy) -> tuple[Description, bytes]:
    """Return a file's description, and the part of its header that results copy."""
    with reading_header():
        # Stopping before the pixels also reads the identity of a truncated file.
        dataset = dcmread(
            BytesIO(source) if isinstance(source, bytes) else source, stop_before_pixels=True
        )
        return _described(dataset, policy)


@contextmanager
def reading_header() -> Iterator[None]:
    """Turn whatever a damaged file causes into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # pydicom raises many types, and their messages may quote values
        raise InputError(f"the DICOM header is unreadable ({type(error).__name__})") from error


def _described(dataset: Dataset, policy: Policy) -> tuple[Description, bytes]:
    if not dataset.get("SOPClassUID"):
        dataset.SOPClassUID = dataset.file_meta.MediaStorageSOPClassUID
    acquisition, header, exclusion = None, b"", exclusion_by_class(dataset)
    if exclusion is None:
        for keyword in ("SOPInstanceUID", "StudyInstanceUID", "SeriesInstanceUID"):
            if not read_uid(dataset, keyword):
                raise InputError(f"{keyword} is missing or is not a valid UID")
        header = kept_header(dataset)  # first, while the names are still bytes
        acquisition = read_acquisition(dataset, policy.defaults)
        exclusion = exclusion_by_header(dataset, acquisition, policy)
    sources = items(dataset, "SourceImageSequence")
    description = Description(
        sop_class_uid=uid.UID(text(dataset, "SOPClassUID")),
        sop_uid=read_uid(dataset, "SOPInstanceUID"),
        series_uid=read_uid(dataset, "SeriesInstanceUID"),
        study_uid=read_uid(dataset, "StudyInstanceUID"),
        patient=read_patient(dataset),
        accession=text(dataset, "AccessionNumber"),
        study_date=calendar_date(dataset, "StudyDate"),
        source_uids=tuple(text(item, "ReferencedSOPInstanceUID") for item in sources),
        acquisition=acquisition,
        exclusion=exclusion,
        pixel_count=int(math.prod(numbers(dataset, "Rows") + numbers(dataset, "Columns"))),
        rejected_uids=tuple(_rejected_uids(dataset)),
        attributes=words(dataset),
    )
    return description, header


def _rejected_uids(dataset: Dataset) -> Iterator[str]:
    titles = {
        (text(each, "CodingSchemeDesignator"), text(each, "CodeValue"))
        for each in items(dataset, "ConceptNameCodeSequence")
    }
    if dataset.SOPClassUID == uid.KeyObjectSelectionDocumentStorage and titles & REJECTION_TITLES:
        for study in items(dataset, "CurrentRequestedProcedureEvidenceSequence"):
            for series in items(study, "ReferencedSeriesSequence"):
                for each in items(series, "ReferencedSOPSequence"):
                    yield text(each, "ReferencedSOPInstanceUID")


def read_uid(dataset: Dataset, keyword: str) -> str:
    """Return a UID that is safe in a path and a query, or nothing."""
    value = text(dataset, keyword)
    return value if UID_FORM.fullmatch(value) else ""


def read_patient(dataset: Dataset) -> Patient:
    """Return whom an object, or an answer to a query, belongs to."""
    name_groups = [
        re.sub(r"[\s^]+", " ", g).strip() for g in text(dataset, "PatientName").split("=")
    ]
    return Patient(
        id=text(dataset, "PatientID"),
        issuer=text(dataset, "IssuerOfPatientID"),
        name=next(filter(None, name_groups), "").casefold(),
        birth_date=calendar_date(dataset, "PatientBirthDate"),
    )
