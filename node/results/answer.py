"""All the files that answer a study."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from pydicom import Dataset

from node import durable
from node.config.values import ResultKind
from node.imaging.building import encoded
from node.imaging.header import read_header
from node.reports.overlay import draw_overlay
from node.reports.picture import Grey, Picture, as_png
from node.reports.study_picture import draw_study
from node.results.cad_sr import cad_sr
from node.results.captures import captures
from node.results.document import DOCUMENT_FILE, Document, Reference, ResultObject, write_document
from node.results.measurements import measurement_report
from node.results.presentation_state import presentation_states
from processing.pipeline import failure_reason

STUDY_PNG = "study.png"
_OWN_FILE = re.compile(
    r"(cad-sr|measurements|(capture|presentation-state)-\d+)\.dcm|(view-\d+-.*|study)\.png"
    r"|result\.json"
)


@dataclass(frozen=True)
class Answer:
    """A document and the files that it lists."""

    document: Document
    files: Mapping[str, bytes]

    def save(self, folder: Path) -> None:
        """Write it in place of any earlier answer there. The document comes last."""
        durable.make_folder(folder)
        for path in folder.iterdir():
            if _OWN_FILE.fullmatch(path.name):
                path.unlink()
        for name, content in {**self.files, DOCUMENT_FILE: write_document(self.document)}.items():
            durable.write(folder / name, content)


def encode_answer(
    document: Document, kept_headers: Mapping[str, bytes], pictures: Mapping[str, Picture]
) -> Answer:
    """Encode every kind of result. One that cannot be encoded is named, and the others go on."""
    if not document.images:
        return Answer(document, {})
    headers = {sop_uid: read_header(kept_headers[sop_uid]) for sop_uid in document.images}

    @cache
    def overlays() -> dict[str, Grey]:
        """By file name."""
        views = {
            f"{view_name(document, each)}.png": draw_overlay(document, each, pictures.get(each))
            for each in document.result.images
        }
        return views | {STUDY_PNG: draw_study(document, pictures)} if views else {}

    encoders: dict[ResultKind, tuple[str, Callable[[], list[Dataset]]]] = {
        "cad-sr": ("cad-sr.dcm", lambda: cad_sr(document, headers)),
        "measurements": ("measurements.dcm", lambda: measurement_report(document, headers)),
        "captures": ("capture-{}.dcm", lambda: captures(document, headers, overlays())),
        "presentation-state": (
            "presentation-state-{}.dcm",
            lambda: presentation_states(document, headers),
        ),
    }
    files, objects, errors = {}, [], []
    for kind, (pattern, encode) in encoders.items():
        try:
            for dataset in encode():
                name = pattern.format(dataset.InstanceNumber)
                files[name] = encoded(dataset)
                reference = Reference(
                    dataset.SOPClassUID, dataset.SOPInstanceUID, dataset.SeriesInstanceUID
                )
                objects.append(ResultObject(kind, name, reference))
            if kind == "captures":
                files |= {name: as_png(pixels) for name, pixels in overlays().items()}
        except Exception as error:  # headers from the field break encoders in ways nobody foresees
            errors.append(f"{kind}: {failure_reason(error)}")
    return Answer(replace(document, objects=tuple(objects), encoding_errors=tuple(errors)), files)


def view_name(document: Document, sop_uid: str) -> str:
    """Return how the names of an image's pictures begin."""
    number = 1 + list(document.result.images).index(sop_uid)
    return "-".join(["view", str(number), *re.findall("[A-Za-z]+", document.images[sop_uid].label)])
