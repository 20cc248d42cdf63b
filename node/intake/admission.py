"""Entering a received object in the ledger."""

import hashlib
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session
from xxhash import xxh3_128

from node.config.root import Config
from node.errors import InputError
from node.intake import forwarding, repeats
from node.intake.description import Description, describe
from node.intake.eligibility import Policy
from node.intake.incoming import inflates_beyond
from node.intake.negotiation import Caller
from node.intake.spool import MEGABYTE, Spool, forward_name, image_name
from node.ledger import audit, lookup
from node.ledger.database import Ledger
from node.ledger.states import Action, Priority, RequestState, Sending, Standing, StudyState
from node.ledger.tables import Instance, Study
from node.pacs.routing import Arrival, forwards_of, route_of

log = logging.getLogger(__name__)


class UnaskedError(Exception):
    """An archive that is no sender has sent what the node is not retrieving."""


@dataclass(frozen=True)
class Admission:
    """Makes objects safe. It reads headers only; pixels are for the workers."""

    config: Config
    ledger: Ledger
    spool: Spool
    clock: Callable[[], float] = time.time

    def admit(self, received: Path, caller: Caller) -> int:
        """Put the file and its rows on disk, and return its study's number."""
        description, header = vetted(self.config, received, caller)
        is_retrieved = caller.is_archive and self._is_asked_for(description.study_uid)
        if not (is_retrieved or caller.may_store):
            raise UnaskedError
        arrival = Arrival(caller.sender.ae_title, caller.called, description.attributes)
        forwards = [] if is_retrieved or caller.is_user else forwards_of(self.config, arrival)
        instance = self._instance(description, header, arrival)
        if description.acquisition or forwards:
            with received.open("rb") as file:
                # It only tells a re-send. SHA-256 would take a fifth of the time of receiving.
                instance.file_digest = hashlib.file_digest(file, xxh3_128).hexdigest()
        if description.acquisition:
            instance.file = self.spool.keep(received, image_name(received))
        copy = self.spool.keep(received, forward_name(received)) if forwards else None
        with self.ledger.transaction() as session:
            study = lookup.entered(session, description.study_uid)
            study.is_upload |= caller.is_user
            self._restart_wait(study, caller)
            if is_new := self._enter(session, study, instance):
                self._react(study, instance, None if is_retrieved else arrival)
            if copy:
                forwarding.queue(session, study, instance, copy, forwards)
            news = _news(description) if is_new else "a re-send"
            audit.record(session, Action.RECEIVED, caller.name, study, f"{instance.sop_uid} {news}")
        log.info("study %(study)d: received %(object)s", {"study": study.id, "object": news})
        return study.id

    def _is_asked_for(self, study_uid: str) -> bool:
        """An archive may go on sending after the node has given up waiting."""
        with self.ledger.reading() as session:
            study = lookup.by_uid(session, study_uid)
            states = {each.state for each in lookup.requests_for(session, study_uid)}
            is_broken_off = bool(study and study.is_partial) and RequestState.WAITING in states
        return is_broken_off or RequestState.FETCHING in states

    def _instance(self, description: Description, header: bytes, arrival: Arrival) -> Instance:
        is_kept = description.acquisition is not None
        return Instance(
            sop_uid=description.sop_uid,
            calling=arrival.calling,
            called=arrival.called,
            received_at=self.clock(),
            is_stored=is_kept,
            description=description if is_kept else replace(description, attributes={}),
            header=header,
        )

    def _restart_wait(self, study: Study, caller: Caller) -> None:
        settle, quiet = caller.sender.settle_seconds, caller.sender.quiet_seconds
        study.last_object_at, study.idle_until, study.stored_bytes = self.clock(), 0, None
        study.settle_seconds = self.config.studies.settle_seconds if settle is None else settle
        study.quiet_seconds = self.config.studies.quiet_seconds if quiet is None else quiet
        if study.state is StudyState.FORGOTTEN:
            study.state = StudyState.CLOSED

    def _enter(self, session: Session, study: Study, instance: Instance) -> bool:
        query = select(Instance).where(Instance.sop_uid == instance.sop_uid).order_by(Instance.id)
        # Objects without a file are only counted, so they never compete with an image for a UID.
        namesakes = [
            each for each in session.scalars(query) if bool(each.file) == bool(instance.file)
        ]
        if known := _plain_resend_of(instance, namesakes):
            repeats.absorb(session, self.spool, known, instance)
            return False
        is_repeat = any(each.standing is Standing.CURRENT for each in namesakes)
        instance.standing = Standing.UNCOMPARED if is_repeat else Standing.CURRENT
        instance.study = study
        session.add(instance)
        return True

    def _react(self, study: Study, instance: Instance, pushed: Arrival | None) -> None:
        description, is_open = instance.description, study.state is StudyState.OPEN
        if description.is_mammogram:
            study.is_old = is_old(self.config, description, self.clock())
            if not study.search_text:
                study.label([description])
        if description.is_mammogram and pushed:
            named = route_of(self.config, [pushed]).priority or "normal"
            priority = Priority.BACKGROUND if study.is_old else Priority[named.upper()]
            study.priority = min(priority, study.priority) if is_open else priority
        study.changes += is_open
        is_news = instance.standing is Standing.CURRENT and _needs_answer(study, description)
        if not (repeats.reject(study, description.rejected_uids) or is_news):
            return
        if pushed and study.request and study.request.sending is not Sending.ALWAYS:
            study.request.reason = ""
            study.close(StudyState.CLOSED)  # what a sender adds is answered and sent as usual
        if pushed or study.request:  # else it waits for the next attempt to retrieve it all
            study.reopen()


def vetted(config: Config, received: Path, caller: Caller) -> tuple[Description, bytes]:
    """Describe a sender's object, or raise `InputError` with why it is refused."""
    if inflates_beyond(received, config.limits.object_megabytes * MEGABYTE):
        raise InputError(f"the object is larger than {config.limits.object_megabytes:g} MB")
    synthetic = config.studies.synthetic_descriptions
    policy = Policy(synthetic, caller.sender.secondary_capture, is_chosen_by_user=caller.is_user)
    description, header = describe(received, policy)
    megapixels = config.limits.image_megapixels
    if not description.exclusion and description.pixel_count > megapixels * 1e6:
        raise InputError(f"the image has more than {megapixels:g} million pixels")
    return description, header


def is_old(config: Config, description: Description, now: float) -> bool:
    """Whether its study is one of the priors that a PACS prefetches."""
    today = datetime.fromtimestamp(now, config.zone).date()
    return (today - (description.study_date or today)).days > config.studies.max_age_days


def _plain_resend_of(instance: Instance, namesakes: list[Instance]) -> Instance | None:
    """Return the object that it repeats, if that is known without decoding it."""
    waiting = [each for each in namesakes if each.standing is Standing.UNCOMPARED]
    settled = [each for each in namesakes if each.standing is not Standing.REPLACED]
    for each in waiting[-1:] or settled:
        is_same = (each.file_digest, each.description) == (
            instance.file_digest,
            instance.description,
        )
        if is_same or not instance.file:
            return each
    return None


def _needs_answer(study: Study, description: Description) -> bool:
    """A set-aside mammogram is worth a first answer, but never a revision."""
    return description.exclusion is None or (description.is_mammogram and not study.current_run)


def _news(description: Description) -> str:
    label = description.acquisition.label if description.acquisition else "an object"
    return label + (f", set aside: {description.exclusion.reason}" if description.exclusion else "")
