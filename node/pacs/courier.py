"""Works through one destination's queue, for as long as it takes."""

import logging
import time
from collections.abc import Callable

from sqlalchemy import ColumnElement, Select, delete, exists, select, update
from sqlalchemy.orm import Session, aliased

from node.config.peers import AnyDestination, DimseDestination, WebDestination
from node.config.root import Config
from node.intake import forwarding
from node.intake.repeats import unsettled_study_ids
from node.ledger import audit
from node.ledger.database import Ledger, unindexed
from node.ledger.states import GIVEN_UP, Action, DeliveryState, StudyState
from node.ledger.tables import FORWARDED, Delivery, Outage, Study
from node.loop import Loop, retry_seconds
from node.pacs.association import UnreachableError
from node.pacs.dimse_outlet import DimseOutlet
from node.pacs.folder_outlet import FolderOutlet
from node.pacs.outlet import Outlet, Parcel, Receipt, Send, Verdict
from node.pacs.web_outlet import WebOutlet

log = logging.getLogger(__name__)

# An association has 128 contexts.
MOST_IN_A_BATCH = 100
# About half an hour at the default pace.
DOUBTFUL_ATTEMPTS = 14


def outlet_for(config: Config, destination: AnyDestination) -> Outlet:
    """Return the way to a destination."""
    if isinstance(destination, DimseDestination):
        return DimseOutlet(config, destination)
    if isinstance(destination, WebDestination):
        return WebOutlet(config, destination)
    return FolderOutlet(destination)


def mark_delivered(session: Session, delivery: Delivery) -> None:
    """Note that the destination has an object for good."""
    delivery.state = DeliveryState.DELIVERED
    if delivery.kind == FORWARDED:
        forwarding.finish(session, delivery)


class Courier(Loop):
    """A thread of its own, so that a dead destination never delays another."""

    def __init__(
        self,
        config: Config,
        destination: AnyDestination,
        ledger: Ledger,
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__(f"courier to {destination.name}")
        self._destination, self._outlet = destination, outlet_for(config, destination)
        self._ledger, self._data_dir, self._clock = ledger, config.data_dir, clock
        self._commits = isinstance(destination, DimseDestination) and destination.commitment
        self._outages, self._paused_until = 0, 0.0

    def start(self) -> None:
        """Begin at once with all that is left: a restart often follows a repair."""
        with self._ledger.transaction() as session:
            waiting = self._are(DeliveryState.PENDING, DeliveryState.UNCOMMITTED)
            session.execute(update(Delivery).where(waiting).values(next_attempt_at=0))
            for each in session.scalars(select(Delivery).where(self._are(*GIVEN_UP))).all():
                if each.kind == FORWARDED:
                    each.requeue(self._clock())
            if not self._commits:  # any more
                uncommitted = select(Delivery).where(self._are(DeliveryState.UNCOMMITTED))
                for each in session.scalars(uncommitted).all():
                    mark_delivered(session, each)
        super().start()

    def hurry(self) -> None:
        """End a pause: someone says that the destination is back."""
        self._outages, self._paused_until = 0, 0.0
        self.wake()

    def step(self) -> bool:
        """Send the next batch, unless the destination is being given a rest."""
        if self._clock() < self._paused_until or not (batch := self._next_batch()):
            return False
        try:
            with self._outlet.opened(list(batch.values())) as send:
                for delivery_id, parcel in batch.items():
                    if self._stopping.is_set() or not self._deliver(delivery_id, parcel, send):
                        break  # the rest go without the object that may have ended the association
        except UnreachableError as error:
            self._pause(str(error))
            with self._ledger.transaction() as session:  # it may be this batch alone that fails
                unsent = (
                    Delivery.id.in_(batch),
                    unindexed(Delivery.state) == DeliveryState.PENDING,
                )
                session.execute(update(Delivery).where(*unsent).values(reason=str(error)))
        return True

    def _are(self, *states: DeliveryState) -> ColumnElement[bool]:
        return (Delivery.destination == self._destination.name) & Delivery.state.in_(states)

    def _sendable(self) -> Select[Delivery]:
        earlier = aliased(Delivery)
        # A corrected copy must not overtake the one that it corrects.
        is_in_turn = ~exists().where(
            earlier.sop_uid == Delivery.sop_uid,
            earlier.id < Delivery.id,
            earlier.destination == Delivery.destination,
            earlier.state == DeliveryState.PENDING,
        )
        # No result of a study with news: the next image may show that the patient is wrong.
        is_settled = Study.state.not_in([StudyState.OPEN, StudyState.HELD]) & Study.id.not_in(
            unsettled_study_ids()
        )
        return (
            select(Delivery)
            .join(Study)
            .where(self._are(DeliveryState.PENDING), is_in_turn)
            .where((Delivery.kind == FORWARDED) | is_settled)
        )

    def _next_batch(self) -> dict[int, Parcel]:
        """Return what is due of one result set, or of one study's forwarded objects."""
        now = self._clock()
        due = self._sendable().where(Delivery.next_attempt_at <= now)
        with self._ledger.transaction() as session:
            self._expire(session, now)
            first = session.scalar(due.order_by(Delivery.next_attempt_at, Delivery.id).limit(1))
            if first is None:
                return {}
            alike = [
                each
                for each in first.study.deliveries
                if (each.destination, each.run_id, each.state)
                == (first.destination, first.run_id, first.state)
                and each.next_attempt_at <= now
            ]
            alike.sort(key=lambda each: (each.next_attempt_at, each.id))
            batch = {each: self._parcel(each) for each in alike[:MOST_IN_A_BATCH]}
            for each, parcel in batch.items():
                # To the back, so that a batch which cannot go holds up no other.
                each.next_attempt_at = now
                if not parcel.path.is_file():
                    each.state, each.reason = DeliveryState.REFUSED, "its file is gone"
            return {x.id: parcel for x, parcel in batch.items() if x.state is DeliveryState.PENDING}

    def _expire(self, session: Session, now: float) -> None:
        if hours := self._destination.deadline_hours:
            is_late = (Delivery.queued_at < now - 3600 * hours) & (Delivery.kind != FORWARDED)
            expiry = update(Delivery).where(self._are(DeliveryState.PENDING), is_late)
            reason = f"not delivered within {hours:g} hours"
            session.execute(expiry.values(state=DeliveryState.EXPIRED, reason=reason))

    def _parcel(self, row: Delivery) -> Parcel:
        path = self._data_dir / row.file
        return Parcel(path, row.study.uid, row.sop_class_uid, row.sop_uid, row.file_digest)

    def _deliver(self, delivery_id: int, parcel: Parcel, send: Send) -> bool:
        """Send one object, and say whether the batch can go on."""
        with self._ledger.transaction() as session:
            # A correction may have come since the batch was read.
            if not (row := session.scalar(self._sendable().where(Delivery.id == delivery_id))):
                return True
            row.was_offered = True
        try:
            receipt = send(parcel)
        except UnreachableError:
            raise
        except Exception as error:  # one unreadable file must not stand in front of the queue
            receipt = Receipt(Verdict.RETRY, f"it could not be sent ({type(error).__name__})")
        if receipt.verdict is Verdict.BUSY:
            self._pause(receipt.reason)
        self._record(delivery_id, receipt)
        return receipt.verdict not in (Verdict.BUSY, Verdict.RETRY)

    def _record(self, delivery_id: int, receipt: Receipt) -> None:
        with self._ledger.transaction() as session:
            if (row := session.get(Delivery, delivery_id)) is None:  # its study was forgotten
                return
            if receipt.verdict is Verdict.STORED:
                self._note_stored(session, row, receipt)
            elif row.state is DeliveryState.PENDING:
                self._note_failure(row, receipt)
        facts = {"study": row.study_id, "kind": row.kind, "destination": row.destination}
        log.log(
            logging.WARNING if receipt.reason else logging.INFO,
            "study %(study)d: %(kind)s to %(destination)s: %(outcome)s",
            facts | {"outcome": receipt.reason or "delivered"},
        )

    def _note_stored(self, session: Session, row: Delivery, receipt: Receipt) -> None:
        row.reason, self._outages = receipt.reason, 0
        if not self._commits:
            mark_delivered(session, row)
        elif row.state is DeliveryState.PENDING:
            row.state, row.transaction_root = DeliveryState.UNCOMMITTED, None
        session.execute(delete(Outage).where(Outage.destination == row.destination))
        detail = f"{row.sop_uid} {row.kind} to {row.destination}"
        audit.record(session, Action.SENT, audit.NODE, row.study, detail)

    def _note_failure(self, row: Delivery, receipt: Receipt) -> None:
        is_persistent = row.reason == receipt.reason and row.failures + 1 >= DOUBTFUL_ATTEMPTS
        row.failures += receipt.verdict is not Verdict.BUSY  # then the whole queue pauses instead
        row.reason = receipt.reason
        pause_seconds = retry_seconds(row.failures, self._destination.longest_retry_seconds)
        row.next_attempt_at = self._clock() + pause_seconds
        is_hopeless = (
            receipt.verdict is Verdict.DOUBTFUL and is_persistent and row.kind != FORWARDED
        )
        if receipt.verdict is Verdict.REFUSED or is_hopeless:
            row.state = DeliveryState.REFUSED

    def _pause(self, reason: str) -> None:
        name, now = self._destination.name, self._clock()
        self._outages += 1
        longest_seconds = self._destination.longest_retry_seconds
        self._paused_until = now + retry_seconds(self._outages, longest_seconds)
        facts = {"destination": name, "cause": reason}
        log.warning("destination %(destination)s: %(cause)s; will try again", facts)
        with self._ledger.transaction() as session:
            outage = session.scalar(select(Outage).where(Outage.destination == name))
            session.add(outage := outage or Outage(destination=name, since=now))
            outage.reason = reason
