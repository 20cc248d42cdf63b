"""Which studies' files may go, and taking them off the ledger."""

from sqlalchemy import ColumnElement, Select, delete, exists, func, select, text
from sqlalchemy.orm import Session

from node.errors import InputError
from node.intake.repeats import unsettled_study_ids
from node.intake.spool import results_folder
from node.ledger import audit, lookup
from node.ledger.database import unindexed
from node.ledger.states import (
    OUTSTANDING,
    UNFINISHED,
    Action,
    RequestState,
    Standing,
    StudyState,
    Withholding,
)
from node.ledger.tables import FORWARDED, Delivery, Instance, Reading, Request, Run, Study, Trash

_FINISHED = (StudyState.CLOSED, StudyState.INCOMPLETE, StudyState.SKIPPED)
_IS_LABELLED = exists().where(Reading.study_id == Study.id)  # an export needs its images


def expendable(before: float, withheld_before: float | None) -> Select[Study]:
    """The stored studies that nothing is owed on, last added to before a time, the oldest first.

    One whose result is withheld is owed that result, unless it is older than `withheld_before`.
    """
    latest = select(Run.withheld).where(Run.study_id == Study.id, ~Run.is_withdrawn)
    withheld = latest.order_by(Run.revision.desc()).limit(1).scalar_subquery()
    is_sent = func.coalesce(withheld, Withholding.SUPERFLUOUS) == Withholding.SUPERFLUOUS
    is_given_up = Study.last_object_at < (withheld_before or 0)
    return (
        select(Study)
        .where(text("stored_bytes > 0"), Study.last_object_at < before)  # as its index has it
        .where(_is_at_rest(), ~_IS_LABELLED, is_sent | is_given_up)
        .order_by(Study.last_object_at)
    )


def lapsed(before: float) -> Select[Study]:
    """The studies of which only a record is left, last added to before a time."""
    return select(Study).where(
        Study.stored_bytes == 0, Study.last_object_at.between(1, before), _is_at_rest()
    )


def old_uploads(before: float) -> Select[Study]:
    """The files that users tried before a time. Nothing of them is owed to anyone."""
    is_over = unindexed(Study.state) != StudyState.OPEN
    is_old = unindexed(Study.last_object_at) < before
    return select(Study).where(Study.is_upload.is_(True), is_old, is_over, ~_IS_LABELLED)


def drop_files(session: Session, study: Study, why: str) -> None:
    """Give up a study's images and result files. Its record stays."""
    audit.record(session, Action.DELETED, audit.NODE, study, f"its files, {why}")
    session.add_all(Trash(name=name) for name in study.files)
    for instance in study.instances:
        instance.is_stored = False
    for run in study.runs:
        run.is_stored = False
    study.stored_bytes, study.settings_key = 0, None
    if study.state is StudyState.INCOMPLETE:  # nothing more can be done about it
        study.state = StudyState.CLOSED


def forget(session: Session, study: Study, actor: str, *, is_forced: bool = False) -> None:
    """Erase all of a study but its UID and its audit trail."""
    unsent = sum(x.kind == FORWARDED and x.state in OUTSTANDING for x in study.deliveries)
    if unsent and not is_forced:
        raise InputError(
            f"study {study.id} has {unsent} objects that are not forwarded yet, and the node may "
            "have the only copies; --force erases them too"
        )
    audit.record(session, Action.FORGOTTEN, actor, study)
    session.add_all(Trash(name=name) for name in study.files)
    if study.state is StudyState.OPEN and study.uid:  # an answer may be on disk, without its row
        study.revisions += 1
        session.add(Trash(name=results_folder(study.uid, study.revisions)))
    _free_namesakes(session, study)
    for reading in study.readings:
        session.delete(reading)
    for table in (Delivery, Run, Instance):
        session.execute(delete(table).where(table.study_id == study.id))
    for request in lookup.requests_for(session, study.uid):
        if request.state in UNFINISHED:
            request.state, request.reason = RequestState.DONE, ""
    study.request, study.changes, study.is_partial = None, study.changes + 1, False
    study.is_old = study.is_released = study.is_upload = False
    study.label([])
    study.last_object_at, study.stored_bytes, study.settings_key = 0, 0, None
    study.close(StudyState.FORGOTTEN)


def _free_namesakes(session: Session, study: Study) -> None:
    """Another study's image may have come under a UID that this one held."""
    for own in study.instances:
        if own.file and own.standing is Standing.CURRENT:
            namesakes = (
                select(Instance).where(Instance.sop_uid == own.sop_uid).order_by(Instance.id)
            )
            for other in session.scalars(namesakes).all():
                is_waiting = other.standing in (Standing.UNCOMPARED, Standing.CONFLICT)
                if other.study is not study and is_waiting:
                    other.standing = Standing.CURRENT
                    other.study.reopen()
                    break


def _is_at_rest() -> ColumnElement[bool]:
    is_owed = exists().where(
        Delivery.study_id == Study.id, unindexed(Delivery.state).in_(OUTSTANDING)
    )
    is_asked_for = exists().where(
        Request.study_uid == Study.uid, unindexed(Request.state).in_(UNFINISHED)
    )
    is_finished = unindexed(Study.state).in_(_FINISHED)
    return is_finished & ~is_owed & ~is_asked_for & Study.id.not_in(unsettled_study_ids())
