"""One finding, close up."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from fastapi import HTTPException, Query
from sqlalchemy.orm import Session

from node.console.views.hanging import frame_of, image_rows
from node.console.visit import Visit, run_of, study_of
from node.ledger.tables import Instance
from node.results import wording
from node.results.document import Document
from processing.images import transform
from processing.outlines import Affine
from processing.records import Finding, Point
from processing.uncertainty.budget import restated

# A crop shows a small finding with this much around it, and a large one with a margin.
LEAST_CROP_MM, CROP_MARGIN = 20, 1.6


@dataclass(frozen=True)
class Crop:
    """The square that a finding's picture shows, in the millimetres in which its image hangs."""

    to_mm: Affine
    centre_mm: Point
    side_mm: float


@dataclass(frozen=True)
class FindingView:
    """A finding with its trials, restated for a coverage probability."""

    label: str
    position: str
    coverage: float
    finding: Finding
    crop: Crop | None


@dataclass(frozen=True)
class Located:
    """A finding with all that it belongs to."""

    document: Document
    image: Instance
    finding: Finding

    @property
    def crop(self) -> Crop | None:
        """None if its image is no longer stored."""
        taken, geometry = self.image.description.acquisition, self.finding.geometry
        if not (taken and self.image.placement and self.image.is_stored):
            return None
        to_mm = frame_of(self.image.placement, taken.laterality == "R").to_mm
        centre, *around = transform(
            np.array(to_mm), np.array([geometry.centre, *geometry.outline, *geometry.outer])
        )
        side_mm = max(2 * CROP_MARGIN * float(np.abs(around - centre).max()), LEAST_CROP_MM)
        return Crop(to_mm, (float(centre[0]), float(centre[1])), side_mm)


def locate(
    visit: Visit, session: Session, number: int, revision: int, image: int, finding: str
) -> Located:
    """Return the finding that an address names, or answer 404."""
    run = run_of(study_of(session, number), revision)
    document = visit.site.document(run)
    for sop_uid, row in image_rows(run.study, document).items():
        result = document.result.images.get(sop_uid) if row.id == image else None
        for mark in result.marks if result else ():
            if mark.id == finding:
                return Located(document, row, mark)
    raise HTTPException(404, "There is no such finding.")


def finding_view(
    visit: Visit,
    number: int,
    revision: int,
    image: int,
    finding: str,
    coverage: Annotated[float | None, Query(ge=0.5, le=0.999)] = None,
) -> FindingView:
    """A finding's outlines, numbers, trials, budgets and explanation."""
    with visit.ledger.reading() as session:
        found = locate(visit, session, number, revision, image, finding)
    visit.note_view(number, "its page")
    mark, own = found.finding, found.document.settings.coverage
    for each in mark.quantities if coverage and coverage != own else ():
        mark = mark.with_quantity(restated(each, coverage or own))
    label = found.document.images[found.image.sop_uid].label
    return FindingView(label, wording.position_text(mark), coverage or own, mark, found.crop)
