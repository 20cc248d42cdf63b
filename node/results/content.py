"""SR content items (PS3.3 C.17.3), and the document around them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from pydicom import DataElement, Dataset, uid
from pydicom.charset import convert_encodings, default_encoding
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_sequence
from pydicom.tag import Tag

from node import RESEARCH_NAME, __version__
from node.imaging.building import item
from node.results.document import Document, Reference
from node.results.envelope import new_instance, referenced
from node.results.vocabulary import Code, dcm
from processing.records import Algorithm, Finding, Point

CONTAINS, PROPERTY, MODIFIER = "CONTAINS", "HAS PROPERTIES", "HAS CONCEPT MOD"
INFERRED_FROM, SELECTED_FROM = "INFERRED FROM", "SELECTED FROM"
ACQUISITION, OBSERVATION = "HAS ACQ CONTEXT", "HAS OBS CONTEXT"


def concept(code: Code) -> list[Dataset]:
    """Return a code sequence."""
    return [
        item(CodeValue=code.value, CodingSchemeDesignator=code.scheme, CodeMeaning=code.meaning)
    ]


def content_item(
    relationship: str,
    value_type: str,
    name: Code | None,
    children: Iterable[Dataset] = (),
    **value: Any,
) -> Dataset:
    """Return a content item of any type."""
    content = _with_codes(
        item(RelationshipType=relationship, ValueType=value_type, **value),
        ConceptNameCodeSequence=name,
    )
    if listed := list(children):
        content.ContentSequence = listed
    return content


def container(relationship: str, name: Code, *children: Dataset) -> Dataset:
    """Return a CONTAINER item."""
    return content_item(relationship, "CONTAINER", name, children, ContinuityOfContent="SEPARATE")


def coded(relationship: str, name: Code, value: Code, *children: Dataset) -> Dataset:
    """Return a CODE item."""
    content = content_item(relationship, "CODE", name, children)
    return _with_codes(content, ConceptCodeSequence=value)


def text(relationship: str, name: Code, value: str) -> Dataset:
    """Return a TEXT item, in ASCII because the character set is the source image's."""
    return content_item(
        relationship, "TEXT", name, TextValue=value.encode("ascii", "replace").decode()
    )


def number(relationship: str, name: Code, value: float, unit: Code, *children: Dataset) -> Dataset:
    """Return a NUM item."""
    measured = _with_codes(item(NumericValue=f"{value:.8g}"), MeasurementUnitsCodeSequence=unit)
    return content_item(relationship, "NUM", name, children, MeasuredValueSequence=[measured])


def image(
    relationship: str, name: Code | None, reference: Reference, *children: Dataset
) -> Dataset:
    """Return an IMAGE item."""
    return content_item(
        relationship, "IMAGE", name, children, ReferencedSOPSequence=[referenced(reference)]
    )


def coordinates(relationship: str, name: Code, points: Sequence[Point], source: Dataset) -> Dataset:
    """Return a SCOORD item: a point, or a closed outline."""
    kind, data = graphic(points)
    return content_item(relationship, "SCOORD", name, [source], GraphicType=kind, GraphicData=data)


def graphic(points: Sequence[Point]) -> tuple[str, list[float]]:
    """Return Graphic Type and Graphic Data; an outline is closed by repeating its first point."""
    if len(points) == 1:
        return "POINT", list(points[0])
    return "POLYLINE", [value for point in (*points, points[0]) for value in point]


def language() -> Dataset:
    """TID 1204."""
    name = dcm(121049, "Language of Content Item and Descendants")
    return coded(MODIFIER, name, Code("en", "RFC5646", "English"))


def tracking(document: Document, marks: Mapping[str, Finding]) -> list[Dataset]:
    """TID 4108. The UID is the same in both SRs, and in a revision that keeps the mark."""
    label = " and ".join(f"{document.images[key].label} {x.name}" for key, x in marks.items())
    identity = (f"{key}{x.id}{x.geometry.centre}" for key, x in marks.items())
    return tracked(label, document.study_uid, *identity)


def tracked(label: str, *identity: str) -> list[Dataset]:
    """Return a tracking identifier, with a UID that follows from `identity`."""
    unique = uid.generate_uid(entropy_srcs=list(identity))
    return [
        text(OBSERVATION, dcm(112039, "Tracking Identifier"), label),
        content_item(OBSERVATION, "UIDREF", dcm(112040, "Tracking Unique Identifier"), UID=unique),
    ]


def algorithm_identification(
    relationship: str, algorithm: Algorithm | None, *parameters: str
) -> list[Dataset]:
    """TID 4019, for one stage or for the product as a whole."""
    name = f"{RESEARCH_NAME} {algorithm.name}" if algorithm else RESEARCH_NAME
    version = f"{__version__} model {algorithm.version}" if algorithm else __version__
    return [
        text(relationship, dcm(111001, "Algorithm Name"), name),
        text(relationship, dcm(111003, "Algorithm Version"), version),
        *(text(relationship, dcm(111002, "Algorithm Parameters"), each) for each in parameters),
    ]


def trial_parameters(document: Document) -> str:
    """What, with the versions, it takes to get the same numbers again."""
    settings = document.settings
    return f"seed {settings.seed}, trials {settings.trials}, coverage {settings.coverage:g}"


def structured_report(
    document: Document, series: Dataset, sop_class: uid.UID, template: int, root: Dataset
) -> Dataset:
    """Return the SR document whose content is `root`."""
    report = new_instance(
        series,
        sop_class,
        ContentDate=series.SeriesDate,
        ContentTime=series.SeriesTime,
        CompletionFlag="COMPLETE",
        VerificationFlag="UNVERIFIED",
        ReferencedPerformedProcedureStepSequence=[],
        PerformedProcedureCodeSequence=[],
        CurrentRequestedProcedureEvidenceSequence=_in_study(
            document, [document.images[sop_uid].reference for sop_uid in library_uids(document)]
        ),
        ContentTemplateSequence=[item(MappingResource="DCMR", TemplateIdentifier=str(template))],
    )
    earlier = [each.reference for each in document.predecessors]
    if replaced := [reference for reference in earlier if reference.sop_class_uid == sop_class]:
        report.PredecessorDocumentsSequence = _in_study(document, replaced)
    report.update(root)
    del report.RelationshipType
    return _with_codes(report)


def library_uids(document: Document) -> list[str]:
    """The images that analysis was tried on or, since a library cannot be empty, the mammograms."""
    return list(document.result.images or document.images)


def _with_codes(dataset: Dataset, **codes: Code | None) -> Dataset:
    """Add code sequences ready-encoded: a report repeats a few dozen of them thousands of times.

    pydicom leaves them so only in datasets that were read in the encoding that it writes.
    """
    dataset.update({x.tag: x for x in (_encoded(k, code) for k, code in codes.items() if code)})
    declared = dataset.get("SpecificCharacterSet")
    character_set = convert_encodings(declared) if declared else default_encoding
    dataset.set_original_encoding(False, True, character_set)
    return dataset


@cache
def _encoded(keyword: str, code: Code) -> RawDataElement:
    buffer = DicomBytesIO()
    buffer.is_implicit_VR, buffer.is_little_endian = False, True
    write_sequence(buffer, DataElement(keyword, "SQ", concept(code)), [default_encoding])
    value = buffer.getvalue()
    return RawDataElement(Tag(keyword), "SQ", len(value), value, 0, False, True)


def _in_study(document: Document, references: Sequence[Reference]) -> list[Dataset]:
    """The Hierarchical SOP Instance Reference Macro."""
    by_series: dict[str, list[Dataset]] = {}
    for reference in references:
        by_series.setdefault(reference.series_uid, []).append(referenced(reference))
    series = [
        item(SeriesInstanceUID=key, ReferencedSOPSequence=sops) for key, sops in by_series.items()
    ]
    return [item(StudyInstanceUID=document.study_uid, ReferencedSeriesSequence=series)]
