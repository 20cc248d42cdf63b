"""Finding a study's row."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from node.errors import InputError
from node.ledger.tables import Request, Study, Timetable


def by_uid(session: Session, study_uid: str) -> Study | None:
    """Return the study of a Study Instance UID, if it is known."""
    return session.scalar(select(Study).where(Study.uid == study_uid))


def entered(session: Session, study_uid: str) -> Study:
    """The same, with a new row for one that is not."""
    if (study := by_uid(session, study_uid)) is None:
        session.add(study := Study(uid=study_uid))
        session.flush()
    return study


def requests_for(session: Session, study_uid: str) -> Sequence[Request]:
    """Return the requests to reprocess a study, in order."""
    return session.scalars(
        select(Request).filter_by(study_uid=study_uid).order_by(Request.id)
    ).all()


def timetable_of(session: Session, schedule: str) -> Timetable | None:
    """Return what a schedule has done; None until a node has run with it."""
    return session.scalar(select(Timetable).where(Timetable.schedule == schedule))


def find_study(session: Session, name: str) -> Study:
    """Return a study by its number in the log, or by its Study Instance UID."""
    name = name.strip()
    by_number = session.get(Study, int(name)) if name.isdecimal() and len(name) < 18 else None
    if (study := by_number or by_uid(session, name)) is None:
        raise InputError(f"the ledger has no study {name!r}")
    return study
