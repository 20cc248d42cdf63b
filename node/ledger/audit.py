"""The audit trail."""

import getpass
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from node.ledger.states import Action
from node.ledger.tables import Event, Study

NODE = "node"


@dataclass(frozen=True)
class Entry:
    """An event with its study's UID."""

    at: float
    action: Action
    actor: str
    study: int | None
    study_uid: str | None
    detail: str


def record(
    session: Session, action: Action, actor: str, study: Study | None, detail: str = ""
) -> None:
    """Add an event, which stands or falls with the rest of the transaction."""
    session.add(Event(at=time.time(), action=action, actor=actor, study=study, detail=detail))


def user() -> str:
    """Return who runs this command: behind sudo, the person and not the service's account."""
    return f"user {os.environ.get('SUDO_USER') or getpass.getuser()}"


def entries(session: Session, study: Study | None, since: float) -> Iterator[Entry]:
    """Yield the events in order."""
    query = select(Event.at, Event.action, Event.actor, Study.id, Study.uid, Event.detail)
    query = query.outerjoin_from(Event, Study).where(Event.at >= since).order_by(Event.at, Event.id)
    for row in session.execute(query.where(Event.study_id == study.id) if study else query):
        yield Entry(*row)
