"""The Measurement Report (PS3.16 TID 1500): each mark's numbers with their uncertainty."""

from collections.abc import Iterator, Mapping

from pydicom import Dataset, uid

from node import PRODUCT
from node.results import content, wording
from node.results.content import (
    CONTAINS,
    MODIFIER,
    OBSERVATION,
    PROPERTY,
    SELECTED_FROM,
    coded,
    container,
    number,
)
from node.results.document import Document
from node.results.envelope import IMPLEMENTATION_UID, item, new_series
from node.results.vocabulary import KINDS, PRIVATE_SCHEME, QUANTITIES, UNITS, Code, dcm, sct
from processing.records import Finding, Quantity

# The standard has no codes for these. CID 225's ranges are offsets and name no coverage.
STANDARD_UNCERTAINTY = Code("U-STANDARD", PRIVATE_SCHEME, "Standard uncertainty")
INTERVAL_LOW = Code("U-LOW", PRIVATE_SCHEME, "Lower end of shortest coverage interval")
INTERVAL_HIGH = Code("U-HIGH", PRIVATE_SCHEME, "Upper end of shortest coverage interval")
COVERAGE = Code("U-COVERAGE", PRIVATE_SCHEME, "Coverage probability")
TRIALS = Code("U-TRIALS", PRIVATE_SCHEME, "Monte Carlo trials")
FOUND_SHARE = Code("U-FOUND", PRIVATE_SCHEME, "Share of trials in which it is found")
UPPER_RANGE = sct(371886008, "+, range of upper measurement uncertainty")
LOWER_RANGE = sct(371885007, "-, range of lower measurement uncertainty")


def measurement_report(document: Document, headers: Mapping[str, Dataset]) -> list[Dataset]:
    """Return the report. Viewers draw every region in it, so optional marks get none."""
    sop_uids = content.library_uids(document)
    entries = (content.image(CONTAINS, None, document.images[each].reference) for each in sop_uids)
    groups = [
        _measurement_group(document, sop_uid, mark)
        for sop_uid, image in document.result.images.items()
        for mark in image.marks
    ]
    comments = (
        content.text(CONTAINS, dcm(121106, "Comment"), line) for line in wording.summary(document)
    )
    root = container(
        CONTAINS,
        dcm(126000, "Imaging Measurement Report"),
        content.language(),
        *_device_observer(),
        coded(MODIFIER, dcm(121058, "Procedure reported"), sct(71651007, "Mammography")),
        container(
            CONTAINS,
            dcm(111028, "Image Library"),
            container(CONTAINS, dcm(126200, "Image Library Group"), *entries),
        ),
        *([container(CONTAINS, dcm(126010, "Imaging Measurements"), *groups)] if groups else []),
        container(CONTAINS, Code("C0034375", "UMLS", "Qualitative Evaluations"), *comments),
    )
    series = new_series(document, headers, modality="SR", offset=2, title="measurements")
    report = content.structured_report(document, series, uid.ComprehensiveSRStorage, 1500, root)
    report.CodingSchemeIdentificationSequence = [
        item(
            CodingSchemeDesignator=PRIVATE_SCHEME,
            CodingSchemeName=f"{PRODUCT} measurement uncertainty",
        )
    ]
    return [report]


def _device_observer() -> list[Dataset]:
    """TID 1002 and 1004."""
    return [
        coded(OBSERVATION, dcm(121005, "Observer Type"), dcm(121007, "Device")),
        content.content_item(
            OBSERVATION, "UIDREF", dcm(121012, "Device Observer UID"), UID=IMPLEMENTATION_UID
        ),
        content.text(OBSERVATION, dcm(121013, "Device Observer Name"), f"RESEARCH {PRODUCT}"),
    ]


def _measurement_group(document: Document, sop_uid: str, finding: Finding) -> Dataset:
    """TID 1410 for a required mark, TID 1501 for an optional one."""
    reference = document.images[sop_uid].reference
    items = [
        *content.tracking(document, sop_uid, finding),
        coded(CONTAINS, dcm(121071, "Finding"), KINDS[finding.kind].code),
    ]
    if finding.is_required:
        source = content.image(SELECTED_FROM, None, reference)
        items.append(
            content.coordinates(
                CONTAINS, dcm(111030, "Image Region"), finding.geometry.outline, source
            )
        )
    items += [_measurement(quantity) for quantity in finding.quantities]
    if finding.found_share is not None:
        items.append(number(CONTAINS, FOUND_SHARE, 100 * finding.found_share, UNITS["%"]))
    if not finding.is_required:
        remark = f"Optional mark, at operating point {finding.operating_point} of the CAD SR."
        items.append(content.text(CONTAINS, dcm(121106, "Comment"), remark))
    group = container(CONTAINS, dcm(125007, "Measurement Group"), *items)
    template = "1410" if finding.is_required else "1501"
    group.ContentTemplateSequence = [item(MappingResource="DCMR", TemplateIdentifier=template)]
    return group


def _measurement(quantity: Quantity) -> Dataset:
    """TID 300."""
    name, unit = QUANTITIES[quantity.name].code, UNITS[quantity.unit]
    return number(CONTAINS, name, quantity.estimate, unit, *_uncertainty(quantity, unit))


def _uncertainty(quantity: Quantity, unit: Code) -> Iterator[Dataset]:
    """TID 310. An offset stops at 0 where the interval lies wholly to one side of the estimate."""
    if spread := quantity.uncertainty:
        yield number(PROPERTY, UPPER_RANGE, max(spread.high - quantity.estimate, 0), unit)
        yield number(PROPERTY, LOWER_RANGE, max(quantity.estimate - spread.low, 0), unit)
        yield number(PROPERTY, STANDARD_UNCERTAINTY, spread.standard, unit)
        yield number(PROPERTY, INTERVAL_LOW, spread.low, unit)
        yield number(PROPERTY, INTERVAL_HIGH, spread.high, unit)
        yield number(PROPERTY, COVERAGE, 100 * spread.coverage, UNITS["%"])
        yield number(PROPERTY, TRIALS, spread.trials, Code("1", "UCUM", "no units"))
