"""The individual impressions of a CAD SR: marks, asymmetries, anatomy and composition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydicom import Dataset

from node.imaging.building import item
from node.results import content
from node.results.content import (
    CONTAINS,
    INFERRED_FROM,
    MODIFIER,
    PROPERTY,
    SELECTED_FROM,
    algorithm_identification,
    coded,
    container,
    number,
)
from node.results.document import Document
from node.results.vocabulary import (
    COMPOSITION,
    DENSITIES,
    KINDS,
    QUANTITIES,
    UNITS,
    Code,
    dcm,
    sct,
)
from processing.records import BOTH, Algorithm, Anatomy, Finding, Geometry, Match, Point

GEOMETRY, NIPPLE = dcm(111100, "Breast geometry"), sct(24142002, "Nipple")

_FINDING, _CENTRE = dcm(111059, "Single Image Finding"), dcm(111010, "Center")
_COMPOSITE = dcm(111015, "Composite Feature")
_SPATIAL = dcm(111154, "Target Content Items are related spatially")
_CONTRALATERAL = dcm(111155, "Target Content Items are related contra-laterally")
_RENDERING_INTENT = dcm(111056, "Rendering Intent")
_REQUIRED = dcm(111150, "Presentation Required: Rendering device is expected to present")
_OPTIONAL = dcm(111151, "Presentation Optional: Rendering device may present")
_HIDDEN = dcm(111152, "Not for Presentation: Rendering device expected not to present")


def impressions(document: Document) -> Iterator[Dataset]:
    """TID 4003, one for each finding; the marks come first."""
    images = [(_Image(document, key), image) for key, image in document.result.images.items()]
    composites = [(x, code) for x in document.result.matches if (code := KINDS[x.kind].composite)]
    yield from (_impression(_REQUIRED, _in_two_views(document, *each)) for each in composites)
    written = {mark for match, _ in composites for mark in match.marks.items()}
    for source, image in images:
        alone = (mark for mark in image.marks if (source.sop_uid, mark.id) not in written)
        # Required, or a viewer would not descend to an optional mark's point.
        yield from (_impression(_REQUIRED, source.mark(mark)) for mark in alone)
    for source, image in images:
        parts = source.anatomy(image.anatomy) if image.anatomy else ()
        yield from (_impression(_HIDDEN, part) for part in parts)
    yield from (_impression(_HIDDEN, finding) for finding in _composition(document))


def in_library(relationship: str, document: Document, sop_uid: str) -> Dataset:
    """Refer to an image by position: the library is the root's second item."""
    position = [1, 2, 1 + content.library_uids(document).index(sop_uid)]
    return item(RelationshipType=relationship, ReferencedContentItemIdentifier=position)


def range_unit(lowest: int, highest: int) -> Code:
    """Return the unit of an operating point."""
    return Code(f"{{{lowest}:{highest}}}", "UCUM", f"range: {lowest}:{highest}")


@dataclass(frozen=True)
class _Image:
    """Writes the findings of one image."""

    document: Document
    sop_uid: str

    def mark(self, finding: Finding) -> Dataset:
        algorithm = self.document.result.algorithm(finding.kind)
        if finding.kind == "asymmetry":
            return self._asymmetry(finding, algorithm)
        return self.lesion(finding, algorithm, CONTAINS)

    def anatomy(self, anatomy: Anatomy) -> Iterator[Dataset]:
        """TID 4006 with TID 4008, the nipple, and TID 4012 for an implant."""
        algorithm = self.document.result.algorithm("anatomy")
        outlines = {
            dcm(111007, "Breast Outline Including Pectoral Muscle Tissue"): anatomy.breast,
            dcm(111045, "Pectoral Muscle Outline"): anatomy.pectoral,
        }
        present = (self._points(name, points) for name, points in outlines.items() if points)
        yield _hidden(GEOMETRY, algorithm, *present)
        if anatomy.nipple:
            yield _hidden(NIPPLE, algorithm, self._points(_CENTRE, [anatomy.nipple]))
        if anatomy.implant:
            kind = coded(PROPERTY, dcm(111039, "Object type"), sct(40388003, "Implant"))
            place = self._geometry(anatomy.implant)
            yield _hidden(dcm(111102, "Non-lesion"), algorithm, *place, kind)

    def lesion(self, finding: Finding, algorithm: Algorithm, relationship: str) -> Dataset:
        """TID 4006."""
        return coded(
            relationship,
            _FINDING,
            KINDS[finding.kind].code,
            _rendering_intent(finding, algorithm),
            *content.tracking(self.document, {self.sop_uid: finding}),
            *algorithm_identification(PROPERTY, algorithm),
            *_quantities(finding, preceding_geometry=True),
            *self._geometry(finding.geometry),
            *_quantities(finding, preceding_geometry=False),
            *(self._part(child, algorithm) for child in finding.children if finding.is_required),
        )

    def _part(self, part: Finding, algorithm: Algorithm) -> Dataset:
        """TID 4006 within another. It is optional, as a drawn mark would hide a calcification."""
        return coded(
            INFERRED_FROM,
            _FINDING,
            KINDS[part.kind].code,
            coded(MODIFIER, _RENDERING_INTENT, _OPTIONAL),
            *algorithm_identification(PROPERTY, algorithm),
            *self._geometry(part.geometry),
        )

    def _asymmetry(self, finding: Finding, algorithm: Algorithm) -> Dataset:
        """TID 4004 and 4005, from the region on each side. Only the denser one is drawn."""
        [(pair, found)] = [
            (pair, pair.asymmetry)
            for pair in self.document.result.pairs
            if pair.asymmetry and self.sop_uid in pair.images.values()
        ]
        regions = (
            _Image(self.document, pair.images[side])._region(
                region,
                _rendering_intent(finding, algorithm) if side == found.denser_side else None,
                algorithm,
            )
            for side, region in found.regions.items()
        )
        return coded(
            CONTAINS,
            _COMPOSITE,
            KINDS[finding.kind].code,
            _rendering_intent(finding, algorithm),
            *content.tracking(self.document, {self.sop_uid: finding}),
            *_composite_body(_CONTRALATERAL, algorithm),
            *regions,
        )

    def _region(self, region: Geometry, intent: Dataset | None, algorithm: Algorithm) -> Dataset:
        """TID 4006 with TID 4013."""
        words = "More tissue than on the other side" if intent else "The matching region"
        return coded(
            INFERRED_FROM,
            _FINDING,
            dcm(111099, "Selected region"),
            intent or coded(MODIFIER, _RENDERING_INTENT, _HIDDEN),
            *algorithm_identification(PROPERTY, algorithm),
            *self._geometry(region),
            content.text(PROPERTY, dcm(111058, "Selected Region Description"), words),
        )

    def _geometry(self, geometry: Geometry) -> list[Dataset]:
        """TID 4021."""
        outline = self._points(dcm(111041, "Outline"), geometry.outline)
        return [self._points(_CENTRE, [geometry.centre]), outline]

    def _points(self, name: Code, points: Sequence[Point]) -> Dataset:
        source = in_library(SELECTED_FROM, self.document, self.sop_uid)
        return content.coordinates(PROPERTY, name, points, source)


def _in_two_views(document: Document, match: Match, code: Code) -> Dataset:
    """TID 4004, from the mark in each view."""
    algorithm, images = document.result.algorithm(match.kind), document.result.images
    marks = {sop_uid: images[sop_uid].finding(id_) for sop_uid, id_ in match.marks.items()}
    return coded(
        CONTAINS,
        _COMPOSITE,
        code,
        coded(MODIFIER, _RENDERING_INTENT, _REQUIRED),
        *content.tracking(document, marks),
        *_composite_body(_SPATIAL, algorithm),
        *(_Image(document, key).lesion(x, algorithm, INFERRED_FROM) for key, x in marks.items()),
    )


def _composite_body(relation: Code, algorithm: Algorithm) -> list[Dataset]:
    """TID 4005."""
    scope = dcm(111158, "Feature detected on multiple images")
    return [
        coded(PROPERTY, dcm(111016, "Composite type"), relation),
        coded(PROPERTY, dcm(111057, "Scope of Feature"), scope),
        *algorithm_identification(PROPERTY, algorithm),
    ]


def _impression(intent: Code, finding: Dataset) -> Dataset:
    name = dcm(111034, "Individual Impression/Recommendation")
    return container(INFERRED_FROM, name, coded(MODIFIER, _RENDERING_INTENT, intent), finding)


def _hidden(kind: Code, algorithm: Algorithm, *body: Dataset) -> Dataset:
    intent = coded(MODIFIER, _RENDERING_INTENT, _HIDDEN)
    identification = algorithm_identification(PROPERTY, algorithm)
    return coded(CONTAINS, _FINDING, kind, intent, *identification, *body)


def _composition(document: Document) -> Iterator[Dataset]:
    """TID 4007. It has no side, so it gives the study's."""
    for each in document.result.compositions:
        if each.density and each.side == BOTH:
            percent = each.density.percent
            yield _hidden(
                COMPOSITION,
                document.result.algorithm("density"),
                coded(PROPERTY, COMPOSITION, DENSITIES[each.density.category]),
                number(PROPERTY, QUANTITIES[percent.name].code, percent.estimate, UNITS["%"]),
            )


def _rendering_intent(finding: Finding, algorithm: Algorithm) -> Dataset:
    if not finding.operating_point:
        return coded(MODIFIER, _RENDERING_INTENT, _REQUIRED)
    if not algorithm.optional_points:
        return coded(MODIFIER, _RENDERING_INTENT, _OPTIONAL)
    unit = range_unit(1, algorithm.optional_points)
    point = number(PROPERTY, dcm(111071, "CAD Operating Point"), finding.operating_point, unit)
    return coded(MODIFIER, _RENDERING_INTENT, _OPTIONAL, point)


def _quantities(finding: Finding, *, preceding_geometry: bool) -> Iterator[Dataset]:
    names = (name for name in KINDS[finding.kind].in_cad_sr if name in finding.estimates)
    for quantity in map(finding.quantity, names):
        measure = QUANTITIES[quantity.name]
        if measure.precedes_geometry == preceding_geometry:
            yield number(PROPERTY, measure.code, quantity.estimate, UNITS[quantity.unit])
