"""A study's images as radiologists hang them: back to back, the right breast on the left.

Marks are in each image's own pixels. `to_mm` takes them to where they hang, in millimetres from
the top of the chest wall.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from node.ledger.states import Standing
from node.ledger.tables import Instance, Study
from node.reports.picture import Placement, stand_off
from node.results import wording
from node.results.document import Document
from processing.images import transform
from processing.outlines import Affine
from processing.quantities import SCORE, SUSPICION
from processing.records import Finding, ImageResult, Outline, Point
from processing.views import PAIRED_VIEWS, SIDES


@dataclass(frozen=True)
class Mark:
    """A finding, as far as the viewer and the list need it."""

    id: str
    name: str
    kind: str
    operating_point: int
    is_borderline: bool
    certainty: float | None
    suspicion: float | None
    position: str
    ring: Outline
    label_at_mm: Point


@dataclass(frozen=True)
class Frame:
    """Where a picture hangs."""

    to_mm: Affine
    size_mm: Point
    breast_mm: tuple[float, float, float]
    """Its depth, top and bottom."""


@dataclass(frozen=True)
class View:
    """One image."""

    number: int
    sop_uid: str
    label: str
    is_right: bool
    frame: Frame | None
    """None if there is no picture of it."""
    caveats: list[str]
    marks: list[Mark]
    anatomy: list[Outline]


@dataclass(frozen=True)
class Pair:
    """The two sides of one view."""

    name: str
    right: View | None
    left: View | None


def image_rows(study: Study, document: Document | None) -> dict[str, Instance]:
    """Return the images as a result had them or, before there is one, as they are now."""
    current = study.current
    if document is None:
        return {each.sop_uid: current[each.sop_uid] for each in study.selection.mammograms}
    made_at = document.created_at.timestamp() - 1e-6  # it is rounded to that
    earlier = [x for x in study.instances if x.file and x.received_at < made_at]
    earlier.sort(key=lambda each: each.standing is not Standing.CONFLICT)
    known = current | {each.sop_uid: each for each in earlier}
    return {each: known[each] for each in document.images if each in known}


def hang(study: Study, document: Document | None) -> list[Pair]:
    """Return CC, MLO, and then any other views and repeats."""
    chosen = {x for pair in document.result.pairs for x in pair.images.values()} if document else ()
    is_mixed = study.selection.patients_disagree
    sides: dict[str, tuple[list[View], list[View]]] = {name: ([], []) for name in PAIRED_VIEWS}
    for row in sorted(image_rows(study, document).values(), key=lambda x: x.sop_uid not in chosen):
        view = _view(row, document)
        side, _, name = view.label.partition(" #")[0].partition(" ")
        if side not in SIDES:
            name = f"{side} {name}"
            view.caveats.append("its side is not known")
        if document is None and is_mixed:
            view.caveats.append(f"of {row.description.shown_name}, {row.description.patient.id}")
        sides.setdefault(name, ([], []))[not view.is_right].append(view)
    pairs = [
        (rank, Pair(name + f" {rank + 1}" * bool(rank), right, left))
        for name, both in sides.items()
        for rank, (right, left) in enumerate(zip_longest(*both))
    ]
    return [pair for _, pair in sorted(pairs, key=lambda each: each[0])]


def frame_of(placement: Placement, is_right: bool, breast: Sequence[Point] = ()) -> Frame:
    """Put a picture's chest wall at 0."""
    width_mm, height_mm = (placement.spacing_mm * each for each in placement.size_px)
    to_mm = placement.spacing_mm * np.array(placement.from_source)
    to_mm[0, 2] -= width_mm * is_right
    skin = (
        transform(to_mm, np.array(breast)) if breast else np.array([[width_mm, 0], [0, height_mm]])
    )
    (a, b, c), (d, e, f) = to_mm.tolist()
    extent = float(np.abs(skin[:, 0]).max()), float(skin[:, 1].min()), float(skin[:, 1].max())
    return Frame(((a, b, c), (d, e, f)), (width_mm, height_mm), extent)


def _view(row: Instance, document: Document | None) -> View:
    taken, result = (
        row.description.acquisition,
        document.result.images.get(row.sop_uid) if document else None,
    )
    assert taken, "it is a mammogram"
    is_right, anatomy = taken.laterality == "R", result.anatomy if result else None
    placement = row.placement if row.is_stored else None
    frame = frame_of(placement, is_right, anatomy.breast if anatomy else ()) if placement else None
    pixel_mm = (taken.spacing.x_mm, taken.spacing.y_mm) if taken.spacing else (1, 1)
    return View(
        number=row.id,
        sop_uid=row.sop_uid,
        label=document.images[row.sop_uid].label if document else taken.label,
        is_right=is_right,
        frame=frame,
        caveats=_caveats(row, result),
        marks=[_mark(each, frame, pixel_mm) for each in result.marks] if result else [],
        anatomy=[x for x in (anatomy.breast, anatomy.pectoral, *anatomy.dense) if x]
        if anatomy
        else [],
    )


def _caveats(row: Instance, result: ImageResult | None) -> list[str]:
    if exclusion := row.description.exclusion:
        return [f"NOT ANALYSED: {exclusion.reason}"]
    found = wording.caveats(result) if result else ["no result"]
    return found + ["its file is no longer stored"] * (not row.is_stored)


def _mark(finding: Finding, frame: Frame | None, pixel_mm: Point) -> Mark:
    ring = stand_off(finding, pixel_mm)
    hung = transform(np.array(frame.to_mm), ring) if frame else ring
    return Mark(
        id=finding.id,
        name=finding.name,
        kind=finding.kind,
        operating_point=finding.operating_point or 0,
        is_borderline=finding.is_borderline,
        certainty=finding.estimates.get(SCORE),
        suspicion=finding.estimates.get(SUSPICION),
        position=wording.position_text(finding),
        ring=tuple((x, y) for x, y in ring.round(1).tolist()),
        label_at_mm=(float(hung[:, 0].mean()), float(hung[:, 1].min())),
    )
