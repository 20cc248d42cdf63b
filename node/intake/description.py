"""What is known of an object from its header alone."""

import re
from dataclasses import astuple, dataclass
from datetime import date
from io import BytesIO
from pathlib import Path

from pydicom import Dataset, dcmread, uid

from node.errors import InputError
from node.imaging.acquisition import Acquisition, read_acquisition
from node.imaging.attributes import calendar_date, items, text
from node.intake.eligibility import Exclusion, Policy, exclusion_by_class, exclusion_by_header
from node.results.envelope import kept_header

# Looser than PS3.5 9.1, which real devices break with leading zeros; still safe as a file name.
_UID = re.compile(r"[0-9][0-9.]{0,63}")


@dataclass(frozen=True)
class Patient:
    """Identity, without differences of case and padding. Empty means not given."""

    id: str
    issuer: str
    name: str
    birth_date: date | None

    def contradicts(self, other: "Patient") -> bool:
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

    @property
    def is_mammogram(self) -> bool:
        """Whether its study needs an answer."""
        return self.exclusion is None or self.exclusion.is_mammogram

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
    try:
        # Stopping before the pixels also reads the identity of a truncated file.
        dataset = dcmread(
            BytesIO(source) if isinstance(source, bytes) else source, stop_before_pixels=True
        )
        return _described(dataset, policy)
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
            if not _uid(dataset, keyword):
                raise InputError(f"{keyword} is missing or is not a valid UID")
        header = kept_header(dataset)  # first, while the names are still bytes
        acquisition = read_acquisition(dataset, policy.defaults)
        exclusion = exclusion_by_header(dataset, acquisition, policy)
    sources = items(dataset, "SourceImageSequence")
    description = Description(
        sop_class_uid=uid.UID(text(dataset, "SOPClassUID")),
        sop_uid=_uid(dataset, "SOPInstanceUID"),
        series_uid=_uid(dataset, "SeriesInstanceUID"),
        study_uid=_uid(dataset, "StudyInstanceUID"),
        patient=_patient(dataset),
        accession=text(dataset, "AccessionNumber"),
        study_date=calendar_date(dataset, "StudyDate"),
        source_uids=tuple(text(item, "ReferencedSOPInstanceUID") for item in sources),
        acquisition=acquisition,
        exclusion=exclusion,
    )
    return description, header


def _uid(dataset: Dataset, keyword: str) -> str:
    value = text(dataset, keyword)
    return value if _UID.fullmatch(value) else ""


def _patient(dataset: Dataset) -> Patient:
    name_groups = [
        re.sub(r"[\s^]+", " ", g).strip() for g in text(dataset, "PatientName").split("=")
    ]
    return Patient(
        id=text(dataset, "PatientID"),
        issuer=text(dataset, "IssuerOfPatientID"),
        name=next(filter(None, name_groups), "").casefold(),
        birth_date=calendar_date(dataset, "PatientBirthDate"),
    )
