"""Decides, from the ledger alone, what can be done now."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from node.intake import repeats
from node.intake.completion import due_time, is_complete
from node.intake.selection import PATIENTS_DISAGREE
from node.ledger.states import StudyState
from node.ledger.tables import Study
from node.pacs.routing import settings_of
from node.work.dispatch import study_route
from node.work.jobs import Jobs
from node.work.tasks import analysis_key

log = logging.getLogger(__name__)


class Job(NamedTuple):
    """Something that a worker is needed for."""

    key: tuple[str, int]
    """What it does, and to which row."""
    study_id: int
    action: Callable[[], None]


def due_jobs(session: Session, jobs: Jobs) -> Iterator[Job]:
    """Yield the jobs that could run, the most urgent first. Studies that need none are settled."""
    for known, repeat in repeats.next_repeats(session, limit=100):
        yield Job(("compare", known.id), known.study_id, partial(jobs.compare, known, repeat))
    unsettled = set(session.scalars(repeats.unsettled_study_ids()))
    awake = select(Study.id).where(Study.state == StudyState.OPEN, Study.idle_until <= jobs.clock())
    for study_id in session.scalars(awake.order_by(Study.priority, Study.id)).all():
        if study_id not in unsettled:
            yield from _jobs_or_failure(session.get_one(Study, study_id), jobs)


def _jobs_or_failure(study: Study, jobs: Jobs) -> list[Job]:
    try:
        return list(_study_jobs(study, jobs))
    except OperationalError:
        raise
    except Exception as error:  # one study must not stand in front of all others
        log.exception("study %(study)d: failed", {"study": study.id})
        study.close(StudyState.FAILED, f"internal error ({type(error).__name__})")
        return []


def _study_jobs(study: Study, jobs: Jobs) -> Iterator[Job]:
    selection, current, route = study.selection, study.current, study_route(jobs.config, study)
    if selection.mammograms:  # corrections and rejections may have changed whose study it is
        study.label(selection.mammograms)
    settings = settings_of(jobs.config, route)
    key = analysis_key(settings)
    is_due = is_complete(study, jobs.transfers, jobs.clock())
    images = [] if route.skip else [current[each.sop_uid] for each in selection.analysed]
    # A raw image waits for the end of the study: its presentation twin may yet come.
    ready = [x for x in images if x.analysis_key != key and (is_due or not x.description.is_raw)]
    for image in ready:
        yield Job(("analyse", image.id), study.id, partial(jobs.analyse, image, settings))
    if ready:
        return
    facts = {"study": study.id, "route": route.name}
    if not is_due:
        study.idle_until = due_time(study)
    elif route.skip:
        log.info("study %(study)d: skipped by route %(route)s", facts)
        study.close(StudyState.SKIPPED, f"by route {route.name!r}")
    elif selection.patients_disagree:
        log.warning(f"study %(study)d: held, because {PATIENTS_DISAGREE}", facts)
        study.close(StudyState.HELD, PATIENTS_DISAGREE)
    elif not selection.mammograms:
        study.close(StudyState.CLOSED)
    else:
        yield Job(("answer", study.id), study.id, partial(jobs.answer, study.id, study.changes))
