"""Choosing studies to reprocess, and asking for them. Schedules and `reprocess` share it."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from node.config.root import Config
from node.ledger import audit, lookup
from node.ledger.database import Ledger, unindexed
from node.ledger.states import UNFINISHED, Action, RequestState, StudyState
from node.ledger.tables import Request, Study
from node.pacs.archive import Consultation, Listing
from node.work.tasks import analysis_key

# A study that began less long ago may still be on its way to the archive.
EXAMINATION = timedelta(hours=1)
_ANSWERED = (StudyState.CLOSED, StudyState.INCOMPLETE)


def settings_key(config: Config) -> str:
    """Return a digest of the models and settings, at every operating point that routes choose."""
    points = [x for x in config.routes if x.operating_point or x.cluster_threshold]
    unrelated = {"name", "destinations", "results", "priority", "forward"}
    rules = [each.model_dump_json(exclude=unrelated) for each in points]
    return hashlib.sha256(repr((analysis_key(config.analysis), rules)).encode()).hexdigest()


def failed_uids(session: Session, limit: int) -> list[str]:
    """Return failed and incomplete studies, the longest untried first, so that all get a turn."""
    last_try = select(func.max(Request.id)).where(Request.study_uid == Study.uid).scalar_subquery()
    query = _unasked().where(Study.state.in_([StudyState.FAILED, StudyState.INCOMPLETE]))
    return list(session.scalars(query.order_by(last_try, Study.id.desc()).limit(limit)))


def outdated_uids(session: Session, config: Config, limit: int) -> list[str]:
    """Return stored studies that other models or settings answered."""
    key, found = settings_key(config), list[str]()
    # Two ranges instead of "not equal", which would visit every study that is up to date.
    for other in (Study.settings_key < key, Study.settings_key > key):
        query = _unasked().where(other, unindexed(Study.state).in_(_ANSWERED))
        latest = query.order_by(Study.settings_key.desc(), Study.id.desc())
        found += session.scalars(latest.limit(limit - len(found)))
    return found


def missing_studies(
    ledger: Ledger, archive: Consultation, days: tuple[date, date], now: datetime
) -> Iterator[Listing]:
    """Yield the archive's studies of which neither the ledger nor the archive has a result."""
    for listing in archive.between(*days):
        with ledger.reading() as session:
            is_known = _is_dealt_with(session, listing.uid)
        is_fresh = listing.day is not None and (
            f"{listing.day:%Y%m%d}{listing.time or '24'}" > f"{now - EXAMINATION:%Y%m%d%H%M%S}"
        )
        if not (is_known or is_fresh or archive.has_result(listing.uid)):
            yield listing


def ask(session: Session, requests: Iterable[Request], actor: str) -> None:
    """Enter requests. A person's takes the place of one that is waiting."""
    for request in requests:
        for other in lookup.requests_for(session, request.study_uid):
            if other.state is RequestState.WAITING:
                other.state, other.reason = RequestState.DONE, "asked for again"
        study = lookup.entered(session, request.study_uid)
        if study.is_upload:  # no archive has heard of it
            request.fetches = request.confirms = False
        session.add(request)
        audit.record(session, Action.REQUESTED, actor, study, f"deliver {request.sending}")


def _unasked() -> Select[str]:
    asked = select(Request.study_uid).where(Request.state.in_(UNFINISHED))
    return select(Study.uid).where(Study.uid.not_in(asked), unindexed(Study.is_upload).is_(False))


def _is_dealt_with(session: Session, study_uid: str) -> bool:
    if (study := lookup.by_uid(session, study_uid)) is None:
        return False
    was_fetched = any(
        each.state is not RequestState.FAILED for each in lookup.requests_for(session, study_uid)
    )
    is_idle = study.state is StudyState.CLOSED or study.is_partial
    return bool(study.revisions) or was_fetched or not is_idle
