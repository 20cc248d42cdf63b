"""Settling an object that arrived under a known UID."""

import logging

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from node.intake.selection import UNDECODABLE, Repeat, classify_repeat
from node.ledger.tables import Instance, Standing, Study
from node.results.document import read_document

log = logging.getLogger(__name__)


def unsettled_study_ids() -> Select[int]:
    """The studies that a repeat may yet change. They are neither answered nor delivered."""
    waiting = select(Instance.sop_uid).where(Instance.standing == Standing.UNCOMPARED)
    return select(Instance.study_id).where(Instance.sop_uid.in_(waiting))


def next_repeats(session: Session, limit: int) -> list[tuple[Instance, Instance]]:
    """Return the earliest waiting repeat of each UID, with the object that it repeats."""
    waiting = select(Instance).where(Instance.standing == Standing.UNCOMPARED).order_by(Instance.id)
    earliest: dict[str, Instance] = {}
    for instance in session.scalars(waiting.limit(limit)):
        earliest.setdefault(instance.sop_uid, instance)
    kept = select(Instance).where(Instance.standing == Standing.CURRENT, Instance.file.is_not(None))
    return [
        (session.scalars(kept.where(Instance.sop_uid == sop_uid)).one(), repeat)
        for sop_uid, repeat in earliest.items()
    ]


def settle(session: Session, known: Instance, repeat: Instance) -> Repeat:
    """Apply the verdict on a repeat, once both pixel digests are in."""
    verdict = classify_repeat(
        known.description,
        known.pixel_digest or UNDECODABLE,
        repeat.description,
        repeat.pixel_digest or UNDECODABLE,
    )
    level = logging.INFO if verdict is Repeat.RESEND else logging.WARNING
    log.log(level, "study %d: an image sent again is a %s", known.study_id, verdict.name.lower())
    if verdict is Repeat.RESEND:
        session.delete(repeat)
    elif verdict is Repeat.CONFLICT:
        repeat.standing = Standing.CONFLICT
        if not repeat.study.current_run:  # like any image set aside, it makes no revision
            repeat.study.reopen()
    else:
        known.standing, repeat.standing = Standing.REPLACED, Standing.CURRENT
        if verdict is Repeat.CORRECTION:
            _withdraw_results(known.study, known.sop_uid)
        known.study.reopen()
        repeat.study.reopen()
    return verdict


def _withdraw_results(study: Study, sop_uid: str) -> None:
    for run in study.runs:
        if sop_uid in read_document(run.document).images:
            run.is_withdrawn = True
            run.cancel_undelivered()
