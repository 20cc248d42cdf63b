"""The Mammography CAD SR (PS3.16 TID 4000). The order of items is the templates' and matters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pydicom import Dataset, uid

from node.results import cad_findings, content, wording
from node.results.cad_findings import GEOMETRY, NIPPLE, in_library, range_unit
from node.results.content import (
    CONTAINS,
    INFERRED_FROM,
    MODIFIER,
    PROPERTY,
    algorithm_identification,
    coded,
    container,
    number,
)
from node.results.document import Document
from node.results.envelope import new_series
from node.results.library import library_entry
from node.results.vocabulary import KINDS, LATERALITY, SIDES, UNITS, Code, dcm, sct
from processing.records import BOTH, REQUIRED, Algorithm, ImageResult, Status, StudyResult

type Attempt = tuple[Code, Algorithm, Mapping[str, Status]]
"""What was tried, by what, and how it ended on each image."""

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
_DETECTIONS = (
    dcm(111064, "Summary of Detections"),
    dcm(111063, "Successful Detections"),
    dcm(111025, "Failed Detections"),
    dcm(111022, "Detection Performed"),
)
_ANALYSES = (
    dcm(111065, "Summary of Analyses"),
    dcm(111062, "Successful Analyses"),
    dcm(111024, "Failed Analyses"),
    dcm(111004, "Analysis Performed"),
)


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
        _attempts_summary(document, _DETECTIONS, list(_detections(document.result))),
        _attempts_summary(document, _ANALYSES, list(_analyses(document.result))),
    )
    series = new_series(document, headers, modality="SR", offset=1, title="CAD")
    return [content.structured_report(document, series, uid.MammographyCADSRStorage, 4000, root)]


def _findings_summary(document: Document) -> Dataset:
    """TID 4001, with the body of TID 4002. Anatomy and density do not count as findings."""
    has_marks = any(image.marks for image in document.result.images.values())
    # A finding's template has no row for words, intervals or suspicion.
    lines = wording.summary(document) + [
        f"{document.images[sop_uid].label}: {'optional ' * (not mark.is_required)}"
        + wording.explained_text(mark)
        for sop_uid, image in document.result.images.items()
        for mark in image.marks
        if mark.is_required or mark.is_borderline
    ]
    return coded(
        CONTAINS,
        dcm(111017, "CAD Processing and Findings Summary"),
        _summary(document.result, has_marks),
        content.text(PROPERTY, dcm(111033, "Impression Description"), "\r\n".join(lines)),
        *algorithm_identification(PROPERTY, None, content.trial_parameters(document)),
        *_breast_densities(document.result),
        *cad_findings.impressions(document),
    )


def _breast_densities(result: StudyResult) -> Iterator[Dataset]:
    """The only place in the template that has a side."""
    for each in result.compositions:
        if each.density and each.side != BOTH:
            yield number(
                PROPERTY,
                dcm(112191, "Breast tissue density"),
                each.density.percent.estimate,
                UNITS["%"],
                coded(MODIFIER, LATERALITY, SIDES[each.side]),
                coded(MODIFIER, dcm(121401, "Derivation"), dcm(112188, "Two-dimensional method")),
                content.text(
                    INFERRED_FROM,
                    dcm(112034, "Calculation Description"),
                    f"Category {wording.density_text(each.density)}",
                ),
            )


def _summary(result: StudyResult, has_findings: bool) -> Code:
    if not any(image.was_searched for image in result.images.values()):
        return _NONE_SUCCEEDED
    all_searched = all(o.status is Status.DONE for x in result.images.values() for o in x.outcomes)
    return _SUMMARIES[result.is_complete and all_searched, has_findings]


def _detections(result: StudyResult) -> Iterator[Attempt]:
    """A search that was left out counts as failed: viewers show these codes, and no text."""
    for algorithm in result.algorithms:
        endings = {
            sop_uid: Status.DONE if outcome.status is Status.DONE else Status.FAILED
            for sop_uid, image in result.images.items()
            for outcome in image.outcomes
            if outcome.kind == algorithm.kind
        }
        yield KINDS[algorithm.kind].code, algorithm, endings
        if part := KINDS[algorithm.kind].part:
            yield KINDS[part].code, replace(algorithm, optional_points=0), endings
    for code in (GEOMETRY, NIPPLE):
        endings = {key: _anatomy_status(image, code) for key, image in result.images.items()}
        yield code, result.algorithm("anatomy"), endings


def _anatomy_status(image: ImageResult, part: Code) -> Status:
    if not image.anatomy:
        return Status.FAILED
    return Status.SKIPPED if part == NIPPLE and not image.anatomy.nipple else Status.DONE


def _analyses(result: StudyResult) -> Iterator[Attempt]:
    graded = {key: each.outcome.status for each in result.compositions for key in each.images}
    yield sct(133890006, "Breast composition analysis"), result.algorithm("density"), graded
    matched = {key: Status.DONE for x in result.matches if x.kind == "mass" for key in x.marks}
    yield (
        sct(133884007, "Spatial collocation analysis"),
        replace(result.algorithm("mass"), optional_points=0),
        matched,
    )
    paired = {key: pair.outcome.status for pair in result.pairs for key in pair.images.values()}
    yield sct(133889002, "Asymmetric breast tissue analysis"), result.algorithm("asymmetry"), paired


def _attempts_summary(
    document: Document, names: tuple[Code, Code, Code, Code], attempts: Sequence[Attempt]
) -> Dataset:
    """TID 4015 or 4016."""
    title, successful, unsuccessful, performed = names
    done, failed = (
        list(_performed(document, performed, attempts, status))
        for status in (Status.DONE, Status.FAILED)
    )
    status = (
        (_PARTLY if failed else _SUCCEEDED) if done else (_FAILED if failed else _NOT_ATTEMPTED)
    )
    groups = ((successful, done), (unsuccessful, failed))
    containers = (container(INFERRED_FROM, name, *group) for name, group in groups if group)
    return coded(CONTAINS, title, status, *containers)


def _performed(
    document: Document, name: Code, attempts: Sequence[Attempt], status: Status
) -> Iterator[Dataset]:
    """TID 4017 or 4018, for each algorithm that ended that way on some image."""
    for code, algorithm, endings in attempts:
        if sop_uids := [sop_uid for sop_uid, ending in endings.items() if ending is status]:
            yield coded(
                CONTAINS,
                name,
                code,
                *algorithm_identification(PROPERTY, algorithm),
                *(in_library(PROPERTY, document, sop_uid) for sop_uid in sop_uids),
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
            range_unit(0, highest),
        )
