"""Delivers results to one destination, for as long as it takes."""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path

from pydicom import dcmread
from pynetdicom.association import Association
from pynetdicom.status import code_to_category
from sqlalchemy import ColumnElement, Select, and_, select, update
from sqlalchemy.exc import SQLAlchemyError

from node.config import Destination
from node.intake.repeats import unsettled_study_ids
from node.ledger.database import Ledger
from node.ledger.tables import Delivery, DeliveryState, Run, Study, StudyState
from node.pacs.association import UnreachableError, associated
from node.results.envelope import with_verbatim_identity

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1, 300
# A capture takes about 30 s on a line of 1 Mbit/s.
DEADLINE_SECONDS_PER_OBJECT = 90
# The class is not supported, or the object does not fit it: sending again cannot help.
_PERMANENT_STATUSES = frozenset({0x0122, *range(0xA900, 0xAA00)})
_DUPLICATE = 0x0111


def retry_seconds(failures: int) -> float:
    """Return the pause after so many failures in a row. There is no last attempt."""
    return float(min(FIRST_RETRY_SECONDS * 2 ** min(failures - 1, 20), LONGEST_RETRY_SECONDS))


def _sendable() -> Select[Delivery]:
    """Not of studies with news: the next image or repeat may show that the patient is wrong."""
    return (
        select(Delivery)
        .join(Run)
        .join(Study)
        .where(Study.state.in_([StudyState.CLOSED, StudyState.FAILED]))
        .where(Study.id.not_in(unsettled_study_ids()))
    )


class Courier:
    """A thread of its own, so that a dead destination never delays another."""

    def __init__(
        self, ae_title: str, destination: Destination, ledger: Ledger, data_dir: Path
    ) -> None:
        self._ae_title, self._destination = ae_title, destination
        self._ledger, self._data_dir = ledger, data_dir
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._loop, name="courier", daemon=True)

    def start(self) -> None:
        """Begin at once with all that is pending: a restart often follows a repair."""
        with self._ledger.transaction() as session:
            session.execute(update(Delivery).where(self._is_pending).values(next_attempt_at=0))
        self._thread.start()

    def wake(self) -> None:
        """Look at the ledger now."""
        self._wake.set()

    def stop(self) -> None:
        """Stop; an object under way is sent again at the next start."""
        self._stopping.set()
        self.wake()
        self._thread.join(timeout=5)

    @property
    def _is_pending(self) -> ColumnElement[bool]:
        return and_(
            Delivery.destination == self._destination.name, Delivery.state == DeliveryState.PENDING
        )

    def _loop(self) -> None:
        outages = 0
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                if batch := self._next_batch():
                    self._send_batch(batch)
                    outages = 0
                else:
                    self._wake.wait(POLL_SECONDS)
            except Exception as error:  # this thread must outlive any fault
                outages += 1
                self._note_outage(error)
                self._stopping.wait(retry_seconds(outages))

    def _next_batch(self) -> list[Delivery]:
        """Return what is due of the earliest run: one association for each result set."""
        due = (
            _sendable()
            .where(self._is_pending, Delivery.next_attempt_at <= time.time())
            .order_by(Delivery.next_attempt_at, Delivery.id)
        )
        with self._ledger.transaction() as session:
            if (first := session.scalar(due.limit(1))) is None:
                return []
            batch = list(session.scalars(due.where(Delivery.run_id == first.run_id)))
            for delivery in batch:  # to the back, so that a run which cannot go holds up no other
                delivery.next_attempt_at = time.time()
            return batch

    def _send_batch(self, batch: list[Delivery]) -> None:
        classes = [delivery.sop_class_uid for delivery in batch]
        deadline_seconds = DEADLINE_SECONDS_PER_OBJECT * len(batch)
        with associated(
            self._ae_title, self._destination, classes, deadline_seconds
        ) as association:
            accepted = {context.abstract_syntax for context in association.accepted_contexts}
            for delivery in batch:
                if delivery.sop_class_uid not in accepted:
                    self._record(
                        delivery, DeliveryState.REFUSED, "it does not take this kind of object"
                    )
                elif not association.is_established:
                    self._record(delivery, DeliveryState.PENDING, "it broke off the association")
                elif not self._stopping.is_set() and self._claim(delivery):
                    state, reason = self._store(association, delivery)
                    self._record(delivery, state, reason)
                    if not association.is_established:
                        return  # the rest get an association without the object that ended this one

    def _claim(self, delivery: Delivery) -> bool:
        """Whether it is still to be sent: a correction may have come since the batch was read."""
        with self._ledger.transaction() as session:
            row = session.scalar(_sendable().where(self._is_pending, Delivery.id == delivery.id))
            if row:
                row.was_offered = True
            return row is not None

    def _store(self, association: Association, delivery: Delivery) -> tuple[DeliveryState, str]:
        try:
            dataset = with_verbatim_identity(dcmread(self._data_dir / delivery.file))
            status = association.send_c_store(dataset).get("Status")
        except Exception as error:  # one unreadable file must not stand in front of the queue
            return DeliveryState.PENDING, f"it could not be sent ({type(error).__name__})"
        if status is None:
            association.abort()
            return DeliveryState.PENDING, "it gave no answer"
        if code_to_category(status) in ("Success", "Warning") or status == _DUPLICATE:
            return DeliveryState.DELIVERED, ""
        state = DeliveryState.REFUSED if status in _PERMANENT_STATUSES else DeliveryState.PENDING
        return state, f"it answered with status {status:04X}"

    def _record(self, delivery: Delivery, state: DeliveryState, reason: str) -> None:
        with self._ledger.transaction() as session:
            row = session.get_one(Delivery, delivery.id)
            if row.state is DeliveryState.PENDING or state is DeliveryState.DELIVERED:
                row.state, row.reason = state, reason
            if state is DeliveryState.PENDING:
                row.failures += 1
                row.next_attempt_at = time.time() + retry_seconds(row.failures)
            study_id = row.run.study_id
        level = logging.WARNING if reason else logging.INFO
        log.log(
            level,
            "study %d: %s to %s: %s",
            study_id,
            row.kind,
            row.destination,
            reason or "delivered",
        )

    def _note_outage(self, error: Exception) -> None:
        is_foreseen = isinstance(error, UnreachableError)
        log.warning(
            "destination %s: %s; will try again",
            self._destination.name,
            error,
            exc_info=not is_foreseen,
        )
        if is_foreseen:
            with suppress(SQLAlchemyError), self._ledger.transaction() as session:
                session.execute(update(Delivery).where(self._is_pending).values(reason=str(error)))
