"""Queueing a received object for the destinations that get it unchanged."""

import logging
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from node.ledger.states import OUTSTANDING, DeliveryState
from node.ledger.tables import FORWARDED, Delivery, Instance, Study, Trash

log = logging.getLogger(__name__)

# A PACS that routes to the node under another AE title would pass an object round for ever.
MOST_ROUNDS, ROUNDS_SECONDS = 3, 3600


def queue(session: Session, study: Study, instance: Instance, file: str, names: list[str]) -> None:
    """Add a delivery for each destination. A re-send goes too: the PACS may have lost the first."""
    for name in names:
        if _is_circling(session, instance, name):
            log.warning(
                "study %(study)d: the same bytes keep coming back, and %(destination)s has them",
                {"study": study.id, "destination": name},
            )
            continue
        session.add(
            Delivery(
                study=study,
                destination=name,
                kind=FORWARDED,
                sop_class_uid=instance.description.sop_class_uid,
                sop_uid=instance.sop_uid,
                file=file,
                file_digest=instance.file_digest,
                queued_at=instance.received_at,
            )
        )
    _release(session, file)


def finish(session: Session, delivered: Delivery) -> None:
    """Let go of a delivered object, and of earlier copies of it that the destination refused."""
    for each in _copies(session, delivered.sop_uid, delivered.destination):
        is_alike = (each.study_id, each.sop_class_uid) == (
            delivered.study_id,
            delivered.sop_class_uid,
        )
        is_replaced = is_alike and each.sop_uid and each.id < delivered.id
        if is_replaced and each.state is DeliveryState.REFUSED:
            each.state = DeliveryState.CANCELLED
            _release(session, each.file)
    _release(session, delivered.file)
    delivered.study.stored_bytes = None


def _copies(session: Session, sop_uid: str, destination: str) -> Sequence[Delivery]:
    query = select(Delivery).filter_by(sop_uid=sop_uid, destination=destination)
    return session.scalars(query.order_by(Delivery.id)).all()


def _release(session: Session, file: str) -> None:
    """Let a forwarded file go, unless a destination still lacks it."""
    states = session.scalars(select(Delivery.state).where(Delivery.file == file))
    if set(states).isdisjoint(OUTSTANDING):
        session.add(Trash(name=file))


def _is_circling(session: Session, instance: Instance, name: str) -> bool:
    rounds = _copies(session, instance.sop_uid, name)[-MOST_ROUNDS:]
    return len(rounds) == MOST_ROUNDS and all(
        each.file_digest == instance.file_digest
        and each.queued_at > instance.received_at - ROUNDS_SECONDS
        for each in rounds
    )
