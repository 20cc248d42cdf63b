"""The versioned result document: `result.json`, and what the ledger keeps of each run."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import TypeAdapter

from node import RESEARCH_NOTICE
from node.config.values import ResultKind
from node.imaging.acquisition import Acquisition
from processing.records import StudyResult
from processing.settings import AnalysisSettings

DOCUMENT_FILE = "result.json"


@dataclass(frozen=True)
class Reference:
    """A DICOM object."""

    sop_class_uid: str
    sop_uid: str
    series_uid: str


@dataclass(frozen=True)
class SourceImage:
    """A mammogram of the study."""

    reference: Reference
    label: str
    """Side and view, numbered if the study has several alike."""
    acquisition: Acquisition
    greyscale: str
    """The header's way to grey levels: window, lut, range or raw. A note says if it was unfit."""


@dataclass(frozen=True)
class SetAside:
    """An object that was not analysed."""

    sop_uid: str
    label: str
    reason: str


@dataclass(frozen=True)
class ResultObject:
    """A DICOM object that was made."""

    kind: ResultKind
    file: str
    reference: Reference


@dataclass(frozen=True, kw_only=True)
class Document:
    """One answer to a study. Positions are (column, row) in each image's stored matrix."""

    format_version: Literal[1] = 1
    notice: str = RESEARCH_NOTICE
    study_uid: str
    revision: int
    created_at: datetime
    run_key: str
    versions: Mapping[str, str]
    settings: AnalysisSettings
    images: Mapping[str, SourceImage]
    """By SOP Instance UID, as are the images of `result`."""
    set_aside: tuple[SetAside, ...]
    result: StudyResult
    predecessors: tuple[ResultObject, ...] = ()
    objects: tuple[ResultObject, ...] = ()
    encoding_errors: tuple[str, ...] = ()

    def titled(self, title: str, separator: str = " ") -> str:
        """Add the revision's number to a title, unless this is the first answer."""
        return f"{title}{separator}revision {self.revision}" if self.revision > 1 else title


_ADAPTER = TypeAdapter(Document)


def read_document(text: str | bytes) -> Document:
    """Parse a stored document."""
    return _ADAPTER.validate_json(text)


def write_document(document: Document) -> bytes:
    """Return a document as JSON."""
    return _ADAPTER.dump_json(document, indent=1)
