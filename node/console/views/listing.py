"""The list of studies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import ColumnElement, CompoundSelect, and_, exists, select, union
from sqlalchemy.orm import Session, aliased

from node.console.views.progress import Progress, progress_of
from node.console.visit import Visit
from node.ledger import overview
from node.ledger.database import unindexed
from node.ledger.states import OUTSTANDING, Standing, StudyState
from node.ledger.tables import (
    UNKNOWN_SUSPICION,
    Delivery,
    Instance,
    Request,
    Run,
    Study,
    searchable,
)

PAGE_SIZE = 30
_OWED = select(Delivery.study_id).where(Delivery.state.in_(OUTSTANDING))
_HAS_FILES = Study.stored_bytes.is_distinct_from(0)
_Day = Annotated[date | None, BeforeValidator(lambda value: value or None)]


class Choice(BaseModel):
    """Which studies, in which order."""

    search: str = Field("", max_length=200, description="Name, ID, accession number or UID.")
    show: Literal["all", "unfinished", "attention", "marked", "uploads"] = "all"
    first: _Day = Field(None, description="The earliest study date.")
    last: _Day = None
    sort: Literal["latest", "suspicion"] = "latest"
    page: int = Field(1, ge=1, le=1_000_000)


@dataclass(frozen=True)
class Row:
    """One study. `score` is None while it is unknown."""

    number: int
    patient_name: str
    patient_id: str
    accession: str
    study_date: date | None
    last_object_at: datetime | None
    score: float | None
    is_incomplete: bool
    marks: int | None
    density: str
    progress: Progress


@dataclass(frozen=True)
class Listing:
    """One page."""

    choice: Choice
    rows: list[Row]
    has_more: bool


def listing(visit: Visit, choice: Annotated[Choice, Query()]) -> Listing:
    """Search, filter and sort. By suspicion, studies whose score is unknown come first."""
    conditions = list(_conditions(choice))
    # Without its index: a filter that few studies pass would have that hop through the table.
    rank = unindexed(Study.rank) if conditions else Study.rank
    order = rank if choice.sort == "suspicion" else Study.last_object_at
    query = select(Study).where(*conditions).order_by(order.desc(), Study.id.desc())
    visit.note_view(None, "the list of studies")
    with visit.ledger.reading() as session:
        page = query.offset((choice.page - 1) * PAGE_SIZE).limit(PAGE_SIZE + 1)
        ids = session.scalars(page.with_only_columns(Study.id)).all()
        studies = [session.get_one(Study, each) for each in ids[:PAGE_SIZE]]
        return Listing(choice, rows_of(session, studies), len(ids) > PAGE_SIZE)


def rows_of(session: Session, studies: Sequence[Study]) -> list[Row]:
    """Return what a list shows of some studies."""
    return [
        Row(
            number=each.id,
            patient_name=each.patient_name,
            patient_id=each.patient_id,
            accession=each.accession,
            study_date=each.study_date,
            last_object_at=summary.last_object_at,
            score=each.score,
            is_incomplete=each.score is not None and each.rank != each.score,
            marks=each.marks,
            density=each.density,
            progress=progress_of(each, summary),
        )
        for each, summary in zip(studies, overview.summaries(session, studies), strict=True)
    ]


def _conditions(choice: Choice) -> Iterator[ColumnElement[bool]]:
    if words := searchable(choice.search).split():
        has_words = and_(*(Study.search_text.contains(x, autoescape=True) for x in words))
        yield has_words | (Study.uid == choice.search.strip())
    if choice.first:
        yield Study.study_date >= choice.first
    if choice.last:
        yield Study.study_date <= choice.last
    match choice.show:
        case "unfinished":
            yield Study.id.in_(union(select(Study.id).filter_by(state=StudyState.OPEN), _OWED))
        case "attention":
            yield Study.id.in_(_needing_attention())
        case "marked":
            yield Study.marks > 0
        case "uploads":
            yield Study.is_upload.is_(True)


def _needing_attention() -> CompoundSelect[int]:
    later = aliased(Request)
    is_latest = ~exists().where(later.study_uid == Request.study_uid, later.id > Request.id)
    is_unknown = Study.rank == UNKNOWN_SUSPICION, unindexed(Study.state) == StudyState.CLOSED
    return union(
        select(Study.id).where(Study.state.in_(overview.TROUBLED)),
        select(Study.id).where(*is_unknown, _HAS_FILES),
        _OWED.where(Delivery.reason != ""),
        select(Run.study_id).where(Run.is_withdrawn, Run.is_stored),
        select(Instance.study_id).filter_by(standing=Standing.CONFLICT, is_stored=True),
        select(Study.id)
        .join(Request, Request.study_uid == Study.uid)
        .where(Request.reason != "", is_latest, _HAS_FILES),
    )
