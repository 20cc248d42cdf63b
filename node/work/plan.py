"""Decides, from the ledger alone, what can be done now."""

import logging
from collections.abc import Callable, Iterator
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from node.intake import repeats
from node.intake.completion import is_complete
from node.intake.selection import PATIENTS_DISAGREE
from node.ledger.tables import Study, StudyState
from node.work.jobs import Jobs
from node.work.tasks import analysis_key

log = logging.getLogger(__name__)

Key = tuple[str, int]
"""What a job does, and to which row."""
Job = tuple[Key, Callable[[], None]]


def due_jobs(session: Session, jobs: Jobs) -> Iterator[Job]:
    """Yield the jobs that could run, the most urgent first. Studies that need none are settled."""
    for known, repeat in repeats.next_repeats(session, limit=100):
        yield ("compare", known.id), partial(jobs.compare, known, repeat)
    unsettled = set(session.scalars(repeats.unsettled_study_ids()))
    open_ids = select(Study.id).where(Study.state == StudyState.OPEN)
    for study_id in session.scalars(open_ids.order_by(Study.is_old, Study.id)).all():
        if study_id not in unsettled:
            yield from _study_jobs(session.get_one(Study, study_id), jobs)


def _study_jobs(study: Study, jobs: Jobs) -> Iterator[Job]:
    selection, current, key = study.selection, study.current, analysis_key(jobs.config.analysis)
    is_due = is_complete(study, jobs.transfers, jobs.clock())
    images = [current[each.sop_uid] for each in selection.analysed]
    unanalysed = [image for image in images if image.analysis_key != key]
    for image in unanalysed:
        # A raw image waits for the end of the study: its presentation twin may yet come.
        if is_due or not image.description.is_raw:
            yield ("analyse", image.id), partial(jobs.analyse, image)
    if not is_due or unanalysed:
        return
    if selection.patients_disagree:
        log.warning("study %d: held, because %s", study.id, PATIENTS_DISAGREE)
        study.state, study.reason = StudyState.HELD, PATIENTS_DISAGREE
    elif not selection.mammograms:
        study.state = StudyState.CLOSED
    else:
        yield ("answer", study.id), partial(jobs.answer, study.id, study.changes)
