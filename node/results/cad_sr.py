"""The Mammography CAD SR (PS3.16 TID 4000). The order of items is the templates' and matters."""

from collections.abc import Iterator, Mapping

from pydicom import Dataset, uid

from node.results import content, wording
from node.results.content import (
    CONTAINS,
    INFERRED_FROM,
    MODIFIER,
    PROPERTY,
    SELECTED_FROM,
    algorithm_identification,
    coded,
    container,
    coordinates,
    number,
)
from node.results.document import Document
from node.results.envelope import item, new_series
from node.results.library import library_entry
from node.results.vocabulary import KINDS, QUANTITIES, UNITS, Code, dcm
from processing.records import REQUIRED, Algorithm, Finding, Status, StudyResult

_SUCCEEDED, _FAILED = dcm(111222, "Succeeded"), dcm(111224, "Failed")
_PARTLY, _NOT_ATTEMPTED = dcm(111223, "Partially Succeeded"), dcm(111225, "Not Attempted")
# By whether all succeeded, then whether anything was found.
_SUMMARIES = {
    (True, False): dcm(111241, "All algorithms succeeded; without findings"),
    (True, True): dcm(111242, "All algorithms succeeded; with findings"),
    (False, False): dcm(111243, "Not all algorithms succeeded; without findings"),
    (False, True): dcm(111244, "Not all algorithms succeeded; with findings"),
}
_NONE_SUCCEEDED = dcm(111245, "No algorithms succeeded; without findings")
_RENDERING_INTENT = dcm(111056, "Rendering Intent")
_REQUIRED = dcm(111150, "Presentation Required: Rendering device is expected to present")
_OPTIONAL = dcm(111151, "Presentation Optional: Rendering device may present")


def cad_sr(document: Document, headers: Mapping[str, Dataset]) -> list[Dataset]:
    """Return the report, whatever was or was not found."""
    sop_uids = content.library_uids(document)
    entries = (library_entry(document.images[each], headers[each]) for each in sop_uids)
    root = container(
        CONTAINS,
        dcm(111036, "Mammography CAD Report"),
        content.language(),
        container(CONTAINS, dcm(111028, "Image Library"), *entries),
        _findings_summary(document),
        _summary_of_detections(document),
        coded(CONTAINS, dcm(111065, "Summary of Analyses"), _NOT_ATTEMPTED),
    )
    series = new_series(document, headers, modality="SR", offset=1, title="CAD")
    return [content.structured_report(document, series, uid.MammographyCADSRStorage, 4000, root)]


def _in_library(relationship: str, document: Document, sop_uid: str) -> Dataset:
    """A reference by position: the library is the root's second item."""
    position = [1, 2, 1 + content.library_uids(document).index(sop_uid)]
    return item(RelationshipType=relationship, ReferencedContentItemIdentifier=position)


def _findings_summary(document: Document) -> Dataset:
    """TID 4001, with the body of TID 4002."""
    impressions = [
        _individual_impression(document, sop_uid, mark)
        for sop_uid, image in document.result.images.items()
        for mark in image.marks
    ]
    return coded(
        CONTAINS,
        dcm(111017, "CAD Processing and Findings Summary"),
        _summary(document.result, bool(impressions)),
        content.text(
            PROPERTY, dcm(111033, "Impression Description"), "\r\n".join(wording.summary(document))
        ),
        *algorithm_identification(PROPERTY, None, content.trial_parameters(document)),
        *impressions,
    )


def _summary(result: StudyResult, has_findings: bool) -> Code:
    if not any(image.was_searched for image in result.images.values()):
        return _NONE_SUCCEEDED
    return _SUMMARIES[result.is_complete, has_findings]


def _individual_impression(document: Document, sop_uid: str, finding: Finding) -> Dataset:
    """TID 4003. Always required, or a viewer would not descend to an optional mark's point."""
    return container(
        INFERRED_FROM,
        dcm(111034, "Individual Impression/Recommendation"),
        coded(MODIFIER, _RENDERING_INTENT, _REQUIRED),
        _single_image_finding(CONTAINS, document, sop_uid, finding),
    )


def _single_image_finding(
    relationship: str, document: Document, sop_uid: str, finding: Finding
) -> Dataset:
    """TID 4006."""
    algorithm = {each.kind: each for each in document.result.algorithms}[finding.kind]
    centre, outline = finding.geometry.centre, finding.geometry.outline
    return coded(
        relationship,
        dcm(111059, "Single Image Finding"),
        KINDS[finding.kind].code,
        _rendering_intent(finding, algorithm),
        *content.tracking(document, sop_uid, finding),
        *algorithm_identification(PROPERTY, algorithm),
        *_quantities(finding, preceding_geometry=True),
        coordinates(
            PROPERTY, dcm(111010, "Center"), [centre], _in_library(SELECTED_FROM, document, sop_uid)
        ),
        coordinates(
            PROPERTY, dcm(111041, "Outline"), outline, _in_library(SELECTED_FROM, document, sop_uid)
        ),
        *_quantities(finding, preceding_geometry=False),
        *(
            _single_image_finding(INFERRED_FROM, document, sop_uid, child)
            for child in finding.children
        ),
    )


def _rendering_intent(finding: Finding, algorithm: Algorithm) -> Dataset:
    if finding.operating_point in (REQUIRED, None):
        return coded(MODIFIER, _RENDERING_INTENT, _REQUIRED)
    unit = _range_unit(1, algorithm.optional_points)
    point = number(PROPERTY, dcm(111071, "CAD Operating Point"), finding.operating_point or 0, unit)
    return coded(MODIFIER, _RENDERING_INTENT, _OPTIONAL, point)


def _quantities(finding: Finding, *, preceding_geometry: bool) -> Iterator[Dataset]:
    for quantity in finding.quantities:
        measure = QUANTITIES[quantity.name]
        if measure.precedes_geometry == preceding_geometry:
            yield number(PROPERTY, measure.code, quantity.estimate, UNITS[quantity.unit])


def _summary_of_detections(document: Document) -> Dataset:
    """TID 4015."""
    done, failed = (list(_detections(document, status)) for status in (Status.DONE, Status.FAILED))
    groups = (
        (dcm(111063, "Successful Detections"), done),
        (dcm(111025, "Failed Detections"), failed),
    )
    status = (
        (_PARTLY if failed else _SUCCEEDED) if done else (_FAILED if failed else _NOT_ATTEMPTED)
    )
    containers = (container(INFERRED_FROM, name, *group) for name, group in groups if group)
    return coded(CONTAINS, dcm(111064, "Summary of Detections"), status, *containers)


def _detections(document: Document, status: Status) -> Iterator[Dataset]:
    """TID 4017, for each algorithm that ended that way on some image."""
    for algorithm in document.result.algorithms:
        images = [
            _in_library(PROPERTY, document, sop_uid)
            for sop_uid, image in document.result.images.items()
            if any(each.kind == algorithm.kind and each.status is status for each in image.outcomes)
        ]
        if images:
            yield coded(
                CONTAINS,
                dcm(111022, "Detection Performed"),
                KINDS[algorithm.kind].code,
                *algorithm_identification(PROPERTY, algorithm),
                *images,
                *_operating_points(algorithm.optional_points),
            )


def _operating_points(highest: int) -> Iterator[Dataset]:
    """TID 4023."""
    if highest:
        arbitrary = Code("[arb'U]", "UCUM", "arbitrary unit")
        yield number(PROPERTY, dcm(111072, "Maximum CAD Operating Point"), highest, arbitrary)
        yield number(
            PROPERTY,
            dcm(111092, "Recommended CAD Operating Point"),
            REQUIRED,
            _range_unit(0, highest),
        )


def _range_unit(lowest: int, highest: int) -> Code:
    return Code(f"{{{lowest}:{highest}}}", "UCUM", f"range: {lowest}:{highest}")
