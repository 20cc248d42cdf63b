"""Entering a received object in the ledger."""

import hashlib
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from node.config import Sender, Studies
from node.intake.description import Description, describe
from node.intake.eligibility import Policy
from node.intake.spool import Spool
from node.ledger.database import Ledger
from node.ledger.tables import Instance, Standing, Study, StudyState

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Admission:
    """Makes objects safe. It reads headers only; pixels are for the workers."""

    ledger: Ledger
    spool: Spool
    rules: Studies
    clock: Callable[[], float] = time.time

    def admit(self, received: Path, sender: Sender) -> int:
        """Put the file and its row on disk, and return its study's number."""
        policy = Policy(self.rules.synthetic_descriptions, sender.secondary_capture)
        description, header = describe(received, policy)
        instance = Instance(
            sop_uid=description.sop_uid,
            sender=sender.ae_title,
            received_at=self.clock(),
            description=description,
            header=header,
        )
        if description.acquisition:
            with received.open("rb") as file:
                instance.file_digest = hashlib.file_digest(file, "sha256").hexdigest()
            instance.file = self.spool.keep(received)
        with self.ledger.transaction() as session:
            study = _study(session, description.study_uid)
            self._restart_wait(study, sender)
            is_new = self._enter(session, study, instance)
        if not is_new:
            self.spool.discard(instance.file)
        log.info("study %d: %s", study.id, _news(instance) if is_new else "received a re-send")
        return study.id

    def _restart_wait(self, study: Study, sender: Sender) -> None:
        settle, quiet = sender.settle_seconds, sender.quiet_seconds
        study.last_object_at = self.clock()
        study.settle_seconds = self.rules.settle_seconds if settle is None else settle
        study.quiet_seconds = self.rules.quiet_seconds if quiet is None else quiet

    def _enter(self, session: Session, study: Study, instance: Instance) -> bool:
        query = select(Instance).where(Instance.sop_uid == instance.sop_uid).order_by(Instance.id)
        # Objects without a file are only counted, so they never compete with an image for a UID.
        namesakes = [
            each for each in session.scalars(query) if bool(each.file) == bool(instance.file)
        ]
        if _is_plain_resend(instance, namesakes):
            return False
        instance.standing = Standing.UNCOMPARED if namesakes else Standing.CURRENT
        instance.study = study
        session.add(instance)
        description = instance.description
        if description.is_mammogram:
            study.is_old = self._is_old(description)
        if not namesakes and _needs_answer(study, description):
            study.reopen()
        elif study.state is StudyState.OPEN:
            study.changes += 1
        return True

    def _is_old(self, description: Description) -> bool:
        today = date.fromtimestamp(self.clock())
        return (today - (description.study_date or today)).days > self.rules.max_age_days


def _study(session: Session, study_uid: str) -> Study:
    study = session.scalar(select(Study).where(Study.uid == study_uid))
    if study is None:
        study = Study(uid=study_uid)
        session.add(study)
        session.flush()
    return study


def _is_plain_resend(instance: Instance, namesakes: list[Instance]) -> bool:
    """Whether it is known without decoding that the object changes nothing."""
    waiting = [each for each in namesakes if each.standing is Standing.UNCOMPARED]
    settled = [each for each in namesakes if each.standing is not Standing.REPLACED]
    return any(
        not instance.file
        or (each.file_digest, each.description) == (instance.file_digest, instance.description)
        for each in waiting[-1:] or settled
    )


def _needs_answer(study: Study, description: Description) -> bool:
    """A set-aside mammogram is worth a first answer, but never a revision."""
    return description.exclusion is None or (description.is_mammogram and not study.current_run)


def _news(instance: Instance) -> str:
    description = instance.description
    label = description.acquisition.label if description.acquisition else "an object"
    return f"received {label}" + (
        f", set aside: {description.exclusion.reason}" if description.exclusion else ""
    )
