"""The Measurement Report (PS3.16 TID 1500): every number with its uncertainty."""

from collections.abc import Iterator, Mapping

from pydicom import Dataset, uid

from node import PRODUCT, RESEARCH_NAME
from node.imaging.building import IMPLEMENTATION_UID, item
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
from node.results.envelope import new_series
from node.results.vocabulary import (
    CATEGORIES,
    CAUSES,
    COMPOSITION,
    DENSITIES,
    DESCRIPTORS,
    KINDS,
    LATERALITY,
    PRIVATE_SCHEME,
    QUANTITIES,
    SIDES,
    UNITS,
    Code,
    dcm,
    private,
    sct,
)
from processing.quantities import Quantity
from processing.records import BOTH, Asymmetry, Density, Finding, Pair
from processing.views import SIDE_NAMES

# The standard has no codes for these. CID 225's ranges are offsets and name no coverage.
STANDARD_UNCERTAINTY = private("U-STANDARD", "Standard uncertainty")
RANDOM_PART = private("U-RANDOM", "Random part of standard uncertainty")
SYSTEMATIC_PART = private("U-SYSTEMATIC", "Systematic part of standard uncertainty")
FIRMNESS = private("U-FIRMNESS", "Interval against threshold")
FIRMNESSES = {True: private("U-BORDERLINE", "borderline"), False: private("U-FIRM", "firm")}
INTERVAL_LOW = private("U-LOW", "Lower end of shortest coverage interval")
INTERVAL_HIGH = private("U-HIGH", "Upper end of shortest coverage interval")
COVERAGE = private("U-COVERAGE", "Coverage probability")
TRIALS = private("U-TRIALS", "Monte Carlo trials")
FOUND_SHARE = private("U-FOUND", "Share of trials in which it is found")
SOURCE_ENDS = {
    "noise": (
        private("U-NOISE-LOW", "Lower end under image noise alone"),
        private("U-NOISE-HIGH", "Upper end under image noise alone"),
    ),
    "density": (
        private("U-DENSITY-LOW", "Lower end with density one category off"),
        private("U-DENSITY-HIGH", "Upper end with density one category off"),
    ),
}
THRESHOLD = private("A-THRESHOLD", "Lowest degree that is called an asymmetry")
FINDING, COMMENT = dcm(121071, "Finding"), dcm(121106, "Comment")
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
    result = document.result
    groups += [
        _density_group(document, x.side, x.density) for x in result.compositions if x.density
    ]
    scores = {each.side: (each.score, each.is_complete) for each in result.breasts}
    scores[BOTH] = result.score, result.is_complete
    groups += [_score_group(document, side, x, whole) for side, (x, whole) in scores.items() if x]
    groups += [_pair_group(document, x, x.asymmetry) for x in result.pairs if x.asymmetry]
    comments = (content.text(CONTAINS, COMMENT, line) for line in wording.summary(document))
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
            CodingSchemeName=f"{PRODUCT} measurements",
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
        content.text(OBSERVATION, dcm(121013, "Device Observer Name"), RESEARCH_NAME),
    ]


def _measurement_group(document: Document, sop_uid: str, finding: Finding) -> Dataset:
    """TID 1410 for a required mark, TID 1501 for an optional one."""
    reference = document.images[sop_uid].reference
    items = [
        *content.tracking(document, {sop_uid: finding}),
        coded(CONTAINS, FINDING, KINDS[finding.kind].code),
    ]
    if finding.is_required:
        source = content.image(SELECTED_FROM, None, reference)
        items.append(
            content.coordinates(
                CONTAINS, dcm(111030, "Image Region"), finding.geometry.outline, source
            )
        )
    items += [
        _measurement(each, has_budget=finding.is_required and QUANTITIES[each.name].is_brief)
        for each in finding.quantities
    ]
    if finding.found_share is not None:
        items.append(number(CONTAINS, FOUND_SHARE, 100 * finding.found_share, UNITS["%"]))
    items += [
        coded(CONTAINS, concept, values[finding.categories[name]])
        for name, (concept, values) in (CATEGORIES | DESCRIPTORS).items()
        if name in finding.categories
    ]
    items += [content.text(CONTAINS, COMMENT, line) for line in finding.explanation]
    if not finding.is_required:
        has_points = document.result.algorithm(finding.kind).optional_points
        point = f", at operating point {finding.operating_point}" if has_points else ""
        items.append(content.text(CONTAINS, COMMENT, f"Optional mark{point} of the CAD SR."))
    return _group(1410 if finding.is_required else 1501, *items)


def _density_group(document: Document, side: str, density: Density) -> Dataset:
    label = f"{SIDE_NAMES.get(side, 'study')} density"
    chances = (
        number(CONTAINS, private(f"D-P-{c.upper()}", f"Probability of density {c}"), p, UNITS["1"])
        for c, p in density.probabilities.items()
    )
    return _group(
        1501,
        *content.tracked(label, document.study_uid, label),
        coded(CONTAINS, FINDING, COMPOSITION),
        _measurement(density.percent),
        _measurement(density.grade),
        *chances,
        coded(CONTAINS, LATERALITY, SIDES[side]),
        coded(CONTAINS, COMPOSITION, DENSITIES[density.category]),
    )


def _score_group(document: Document, side: str, score: Quantity, is_complete: bool) -> Dataset:
    label = f"{SIDE_NAMES.get(side, 'study')} suspicion"
    caveat = content.text(
        CONTAINS, COMMENT, "INCOMPLETE: an analysis failed, so it may be too low."
    )
    return _group(
        1501,
        *content.tracked(label, document.study_uid, label),
        _measurement(score),
        coded(CONTAINS, LATERALITY, SIDES[side]),
        *[caveat] * (not is_complete),
    )


def _pair_group(document: Document, pair: Pair, asymmetry: Asymmetry) -> Dataset:
    """It names no finding: every pair has a degree, and only some an asymmetry."""
    label = f"{pair.view} pair"
    ends = (
        number(PROPERTY, code, end, UNITS["1"])
        for source, interval in asymmetry.intervals.items()
        for code, end in zip(SOURCE_ENDS[source], interval, strict=True)
    )
    return _group(
        1501,
        *content.tracked(label, document.study_uid, *pair.images.values()),
        _measurement(asymmetry.degree, *ends),
        number(CONTAINS, THRESHOLD, asymmetry.degree.threshold or 0, UNITS["1"]),
    )


def _group(template: int, *items: Dataset) -> Dataset:
    group = container(CONTAINS, dcm(125007, "Measurement Group"), *items)
    group.ContentTemplateSequence = [item(MappingResource="DCMR", TemplateIdentifier=str(template))]
    return group


def _measurement(quantity: Quantity, *properties: Dataset, has_budget: bool = True) -> Dataset:
    """TID 300."""
    name, unit = QUANTITIES[quantity.name].code, UNITS[quantity.unit]
    stated = [*_uncertainty(quantity, unit), *(_budget(quantity, unit) if has_budget else ())]
    return number(CONTAINS, name, quantity.estimate, unit, *stated, *properties)


def _uncertainty(quantity: Quantity, unit: Code) -> Iterator[Dataset]:
    """TID 310."""
    if spread := quantity.uncertainty:
        yield number(PROPERTY, UPPER_RANGE, round(spread.high - quantity.estimate, 5), unit)
        yield number(PROPERTY, LOWER_RANGE, round(quantity.estimate - spread.low, 5), unit)
        yield number(PROPERTY, STANDARD_UNCERTAINTY, spread.standard, unit)
        yield number(PROPERTY, INTERVAL_LOW, spread.low, unit)
        yield number(PROPERTY, INTERVAL_HIGH, spread.high, unit)
        yield number(PROPERTY, COVERAGE, 100 * spread.coverage, UNITS["%"])
        yield number(PROPERTY, TRIALS, spread.trials, UNITS["1"])
        if quantity.threshold is not None:
            yield coded(PROPERTY, FIRMNESS, FIRMNESSES[spread.is_borderline])


def _budget(quantity: Quantity, unit: Code) -> Iterator[Dataset]:
    if spread := quantity.uncertainty:
        yield number(PROPERTY, RANDOM_PART, spread.random, unit)
        yield number(PROPERTY, SYSTEMATIC_PART, spread.systematic, unit)
        for share in spread.budget:
            meaning = f"Uncertainty from {CAUSES[share.name]} ({share.group})"
            yield number(
                PROPERTY, private(f"B-{share.name.upper()}", meaning), share.standard, unit
            )
