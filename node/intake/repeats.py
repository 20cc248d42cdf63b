"""Settling an object that arrived under a known UID, or that rejects known ones."""

import logging
from collections.abc import Collection, Iterator

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from node.intake.selection import UNDECODABLE, Repeat, classify_repeat
from node.intake.spool import Spool, picture_name
from node.ledger.states import Standing, StudyState
from node.ledger.tables import Instance, Study, Trash
from node.results.document import read_document

log = logging.getLogger(__name__)


def unsettled_study_ids() -> Select[int]:
    """The studies that a repeat may yet change. They are neither answered nor delivered."""
    waiting = select(Instance.sop_uid).where(Instance.standing == Standing.UNCOMPARED)
    return select(Instance.study_id).where(Instance.sop_uid.in_(waiting))


def next_repeats(session: Session, limit: int) -> Iterator[tuple[Instance, Instance]]:
    """Yield the earliest waiting repeat of each UID, with the object that it repeats."""
    waiting = select(Instance).where(Instance.standing == Standing.UNCOMPARED).order_by(Instance.id)
    earliest: dict[str, Instance] = {}
    for instance in session.scalars(waiting.limit(limit)):
        earliest.setdefault(instance.sop_uid, instance)
    yield from ((_known(session, sop_uid), repeat) for sop_uid, repeat in earliest.items())


def settle(session: Session, spool: Spool, known: Instance, repeat: Instance) -> None:
    """Apply the verdict on a repeat, once both pixel digests are in."""
    verdict = classify_repeat(
        known.description,
        known.pixel_digest or UNDECODABLE,
        repeat.description,
        repeat.pixel_digest or UNDECODABLE,
    )
    level = logging.INFO if verdict is Repeat.RESEND else logging.WARNING
    facts = {"study": known.study_id, "verdict": verdict.name.lower()}
    log.log(level, "study %(study)d: an image sent again is a %(verdict)s", facts)
    if verdict is Repeat.RESEND:
        absorb(session, spool, known, repeat)
        session.delete(repeat)
    elif verdict is Repeat.CONFLICT:
        repeat.standing = Standing.CONFLICT
        if known.study.request and known.description.patient.contradicts(
            repeat.description.patient
        ):
            known.study.request.is_confirmed = False  # it was taken for a correction
        if not repeat.study.current_run:  # like any image set aside, it makes no revision
            repeat.study.reopen()
    else:
        known.standing, repeat.standing = Standing.REPLACED, Standing.CURRENT
        repeat.is_tallied = known.is_tallied
        if verdict is Repeat.CORRECTION:
            _withdraw_results(known.study, [known.sop_uid])
        _reopen_for_more(known.study, repeat.study)
        repeat.study.reopen()


def absorb(session: Session, spool: Spool, known: Instance, resend: Instance) -> None:
    """Take from a re-send what the node lacks: a file that was deleted, or another route."""
    if not (known.file and resend.file):
        return
    if known.is_stored and spool.has(known.file):
        session.add(Trash(name=resend.file))
    else:
        session.add(Trash(name=picture_name(known.file)))
        known.file, known.file_digest, known.is_stored = resend.file, resend.file_digest, True
        known.analysis_key = None  # for a new picture
    known.study.stored_bytes = None
    if known.study.state is StudyState.SKIPPED:
        for each in known.study.instances:
            each.calling, each.called = resend.calling, resend.called
        known.study.reopen()


def reject(study: Study, sop_uids: Collection[str]) -> bool:
    """Withdraw the results of images that a rejection note names; say whether it names any."""
    is_affected = bool(sop_uids) and any(
        each.sop_uid in sop_uids and each.description.is_mammogram for each in study.instances
    )
    if is_affected:
        _withdraw_results(study, sop_uids)
    return is_affected


def _reopen_for_more(left: Study, joined: Study) -> None:
    """The rest of a misfiled study's images are likely to follow, and must not be answered for."""
    left.last_object_at = max(left.last_object_at, joined.last_object_at)
    left.settle_seconds, left.quiet_seconds = joined.settle_seconds, joined.quiet_seconds
    left.reopen()


def _known(session: Session, sop_uid: str) -> Instance:
    namesakes = session.scalars(select(Instance).where(Instance.sop_uid == sop_uid))
    return next(each for each in namesakes if each.standing is Standing.CURRENT and each.file)


def _withdraw_results(study: Study, sop_uids: Collection[str]) -> None:
    for run in (each for each in study.runs if not each.is_withdrawn):
        if not read_document(run.document).images.keys().isdisjoint(sop_uids):
            run.is_withdrawn = True
            run.cancel_undelivered()
