"""The reader's say. It changes no result, and nothing of it is sent."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import numpy as np
from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, FiniteFloat
from sqlalchemy.orm import Session

from node.console.routes.pages import FINDING, RESULT
from node.console.views.finding import locate
from node.console.views.hanging import image_rows
from node.console.views.study import OwnReading, own_reading
from node.console.visit import Visit, run_of, study_of
from node.imaging.header import read_header
from node.ledger import audit
from node.ledger.readings import reading_of, unjudged
from node.ledger.states import Action, Say
from node.ledger.tables import Opinion, Reading, Run
from node.results.document import Document
from node.work import viewing
from node.work.stored import stored_report
from processing.images import Floats

MOST_OPINIONS = 500
router = APIRouter(prefix="/api")


class Verdict(BaseModel):
    """Whether a lesion of that kind is there. None takes back what was said."""

    say: Literal["agree", "disagree"] | None


class Missed(BaseModel):
    """A lesion without a mark: two opposite corners, in the image's own pixels."""

    kind: Literal["mass", "cluster", "asymmetry", "distortion"]
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class DensityClass(BaseModel):
    """Empty takes it back."""

    density: Literal["a", "b", "c", "d", ""]


class Completion(BaseModel):
    """Whether the reader has seen nothing else in the study."""

    is_finished: bool


@dataclass(frozen=True)
class _Desk:
    session: Session
    run: Run
    document: Document
    reading: Reading


@router.post(FINDING + "/say")
def judge(
    visit: Visit, number: int, revision: int, image: int, finding: str, verdict: Verdict
) -> OwnReading:
    """Agree or disagree with a finding."""
    with _desk(visit, number, revision) as desk:
        found = locate(visit, desk.session, number, revision, image, finding)
        key, mark = (found.image.sop_uid, finding), found.finding
        desk.reading.opinions = [x for x in desk.reading.opinions if (x.sop_uid, x.finding) != key]
        if verdict.say:
            box = _boxed(np.array(mark.geometry.outline))
            desk.reading.opinions.append(
                Opinion(
                    sop_uid=key[0], finding=finding, kind=mark.kind, say=Say(verdict.say), box=box
                )
            )
    return own_reading(visit, number, revision)


@router.post(RESULT + "/images/{image}/missed")
def mark_missed(visit: Visit, number: int, revision: int, image: int, missed: Missed) -> OwnReading:
    """Mark a lesion that the CAD has missed."""
    with _desk(visit, number, revision) as desk:
        rows = [x for x in image_rows(desk.run.study, desk.document).values() if x.id == image]
        if not rows or rows[0].sop_uid not in desk.reading.images:
            raise HTTPException(404, "That image was not searched.")
        header = read_header(rows[0].header)
        corners = np.reshape(missed.box, (2, 2)).clip(0, (header.Columns, header.Rows))
        if np.ptp(corners, axis=0).min() < 1:
            raise HTTPException(422, "Draw a box on the image.")
        if len(desk.reading.opinions) >= MOST_OPINIONS:
            raise HTTPException(422, f"A reading has at most {MOST_OPINIONS} marks.")
        desk.reading.opinions.append(
            Opinion(sop_uid=rows[0].sop_uid, kind=missed.kind, say=Say.MISSED, box=_boxed(corners))
        )
    return own_reading(visit, number, revision)


@router.delete(RESULT + "/opinions/{opinion}")
def take_back(visit: Visit, number: int, revision: int, opinion: int) -> OwnReading:
    """Take back one of one's own opinions."""
    with _desk(visit, number, revision) as desk:
        desk.reading.opinions = [each for each in desk.reading.opinions if each.id != opinion]
    return own_reading(visit, number, revision)


@router.post(RESULT + "/density")
def set_density(visit: Visit, number: int, revision: int, chosen: DensityClass) -> OwnReading:
    """Give one's own density class. The sides are compared again with it."""
    with visit.ledger.reading() as session:
        run = _current_run(session, number, revision)
        document = visit.site.document(run)
        rows = image_rows(run.study, document)
        reports = {x: stored_report(rows[x], visit.site.spool) for x in document.result.images}
    workers, density = visit.site.workers, chosen.density
    lines = workers.run(viewing.asymmetry_at, document, reports, density) if density else []
    with _desk(visit, number, revision) as desk:
        desk.reading.density, desk.reading.asymmetry = density, lines
    return own_reading(visit, number, revision)


@router.post(RESULT + "/finish")
def finish(visit: Visit, number: int, revision: int, completion: Completion) -> OwnReading:
    """Say that there is nothing else. Only then are the marks exported."""
    with _desk(visit, number, revision) as desk:
        if completion.is_finished and (open_marks := unjudged(desk.reading, desk.document)):
            raise HTTPException(409, f"First agree or disagree with {', '.join(open_marks)}.")
        desk.reading.is_finished = completion.is_finished
    return own_reading(visit, number, revision)


@contextmanager
def _desk(visit: Visit, number: int, revision: int) -> Iterator[_Desk]:
    """Give the user's reading of a result. One that ends up empty is not kept."""
    with visit.ledger.transaction() as session:
        run, name = _current_run(session, number, revision), visit.login.name
        document = visit.site.document(run)
        yield (desk := _Desk(session, run, document, reading_of(run.study, name, document)))
        desk.reading.is_finished &= not unjudged(desk.reading, document)
        audit.record(session, Action.JUDGED, visit.actor, run.study)
        session.flush()
        if not (desk.reading.opinions or desk.reading.density or desk.reading.is_finished):
            session.delete(desk.reading)


def _current_run(session: Session, number: int, revision: int) -> Run:
    run = run_of(study_of(session, number), revision)
    if run is not run.study.current_run:
        raise HTTPException(409, "That result has been replaced.")
    return run


def _boxed(points: Floats) -> list[float]:
    low, high = np.floor(points.min(axis=0)).clip(0), np.ceil(points.max(axis=0))
    return [*low.tolist(), *np.maximum(high, low + 1).tolist()]
