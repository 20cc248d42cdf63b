"""Storage Commitment, Push Model (PS3.4 J), as its user."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from pydicom import Dataset
from pynetdicom import evt
from pynetdicom.sop_class import (  # type: ignore[attr-defined]
    StorageCommitmentPushModel,
    StorageCommitmentPushModelInstance,
)
from sqlalchemy import select

from node.config.peers import DimseDestination
from node.config.root import Config
from node.imaging.attributes import items, text, whole_number
from node.imaging.building import item, new_uid
from node.ledger import audit
from node.ledger.database import Ledger
from node.ledger.states import Action, DeliveryState
from node.ledger.tables import Delivery
from node.loop import Loop, retry_seconds
from node.pacs.association import UnreachableError, calling, uncompressed
from node.pacs.courier import mark_delivered

log = logging.getLogger(__name__)

REQUEST_COMMITMENT = 1
MOST_IN_A_REQUEST = 500
# How long the association stays open for a report on it.
LINGER_SECONDS = 10
# An object that the PACS takes but never commits is not sent for ever.
MOST_FAILURES = 20


def take_report(ledger: Ledger, event: evt.Event) -> tuple[int, None]:
    """Answer an N-EVENT-REPORT. Only whoever was asked knows its Transaction UID."""
    report = event.event_information
    root = text(report, "TransactionUID").rpartition(".")[0]
    committed = {
        text(x, "ReferencedSOPInstanceUID") for x in items(report, "ReferencedSOPSequence")
    }
    failed = {text(x, "ReferencedSOPInstanceUID"): x for x in items(report, "FailedSOPSequence")}
    with ledger.transaction() as session:
        for row in session.scalars(select(Delivery).where(Delivery.transaction_root == root)).all():
            if row.state is not DeliveryState.UNCOMMITTED:
                continue
            if row.sop_uid in failed:
                _send_again(row, failed[row.sop_uid])
            elif row.sop_uid in committed:
                row.reason = row.reason if row.reason.startswith("stored") else ""
                mark_delivered(session, row)
                audit.record(session, Action.COMMITTED, row.destination, row.study, row.sop_uid)
    return 0, None


def _send_again(row: Delivery, failure: Dataset) -> None:
    code = whole_number(failure, "FailureReason")
    row.failures, row.reason = row.failures + 1, f"it did not commit, for reason {code:04X}"
    row.state = DeliveryState.PENDING if row.failures < MOST_FAILURES else DeliveryState.REFUSED
    row.next_attempt_at = time.time() + retry_seconds(row.failures)
    facts = {"study": row.study_id, "destination": row.destination, "cause": row.reason}
    log.warning("study %(study)d: %(destination)s: %(cause)s", facts)


class Notary(Loop):
    """Asks one destination to commit to what it has stored, until it does."""

    poll_seconds = 1

    def __init__(
        self,
        config: Config,
        destination: DimseDestination,
        ledger: Ledger,
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__(f"commitment by {destination.name}")
        self._config, self._destination, self._ledger = config, destination, ledger
        self._clock, self._outages = clock, 0

    def step(self) -> bool:
        """Make the next request."""
        if self._is_draining or not (rows := self._next_request()):
            return False
        try:
            self._ask(rows)
            self._outages = 0
        except UnreachableError as error:
            self._put_off(rows, str(error))
            return False
        return True

    def _next_request(self) -> list[Delivery]:
        """A repeated request keeps its root, so that a late report on the first still counts."""
        due = select(Delivery).where(
            Delivery.destination == self._destination.name,
            Delivery.state == DeliveryState.UNCOMMITTED,
            Delivery.next_attempt_at <= self._clock(),
        )
        with self._ledger.transaction() as session:
            rows = session.scalars(due.order_by(Delivery.next_attempt_at).limit(MOST_IN_A_REQUEST))
            found = rows.all()
            alike = [x for x in found if x.transaction_root == found[0].transaction_root]
            root = (alike[0].transaction_root or new_uid()) if alike else None
            for each in alike:
                each.transaction_root = root
                each.next_attempt_at = self._clock() + self._destination.commitment_seconds
            return alike

    def _ask(self, rows: list[Delivery]) -> None:
        reporters = queue.SimpleQueue[threading.Thread]()

        def on_report(event: evt.Event) -> tuple[int, None]:
            reporters.put(threading.current_thread())
            return take_report(self._ledger, event)

        contexts = [uncompressed(StorageCommitmentPushModel)]
        handlers = [(evt.EVT_N_EVENT_REPORT, on_report)]
        with calling(self._config, self._destination, contexts, handlers) as call:
            if not call.accepts(StorageCommitmentPushModel):
                raise UnreachableError("it does not offer Storage Commitment")
            call.deadline.allow(self._destination.timeout_seconds + LINGER_SECONDS)
            response, _ = call.association.send_n_action(
                _request(rows),
                REQUEST_COMMITMENT,
                StorageCommitmentPushModel,
                StorageCommitmentPushModelInstance,
            )
            if (status := response.get("Status")) != 0:
                how = "gave no answer" if status is None else f"answered with status {status:04X}"
                raise UnreachableError(f"it {how}")
            until = time.monotonic() + LINGER_SECONDS
            while call.association.is_established and time.monotonic() < until:
                if self._is_settled(rows[0]) or self._is_draining or self._stopping.wait(0.1):
                    break
            with suppress(queue.Empty):  # its response must leave before the release does
                reporters.get_nowait().join()

    def _is_settled(self, asked: Delivery) -> bool:
        with self._ledger.reading() as session:
            row = session.get(Delivery, asked.id)
            return not row or (row.state, row.transaction_root) != (
                DeliveryState.UNCOMMITTED,
                asked.transaction_root,
            )

    def _put_off(self, rows: list[Delivery], cause: str) -> None:
        self._outages += 1
        pause_seconds = retry_seconds(self._outages, self._destination.longest_retry_seconds)
        facts = {"destination": self._destination.name, "cause": cause}
        log.warning("commitment by %(destination)s: %(cause)s; will ask again", facts)
        asked = select(Delivery).where(Delivery.transaction_root == rows[0].transaction_root)
        with self._ledger.transaction() as session:
            for row in session.scalars(asked).all():
                if row.state is DeliveryState.UNCOMMITTED:
                    row.reason, row.next_attempt_at = cause, self._clock() + pause_seconds
        self._stopping.wait(min(pause_seconds, 30))


def _request(rows: list[Delivery]) -> Dataset:
    classes = {row.sop_uid: row.sop_class_uid for row in rows}
    return item(
        TransactionUID=f"{rows[0].transaction_root}.{time.time_ns() // 1_000_000}",
        ReferencedSOPSequence=[
            item(ReferencedSOPClassUID=sop_class, ReferencedSOPInstanceUID=sop_uid)
            for sop_uid, sop_class in classes.items()
        ],
    )
