"""What an administrator can do about a study or a destination."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from fastapi import APIRouter, HTTPException
from sqlalchemy.orm import Session

from node.console.views.progress import why_not_resend
from node.console.visit import AdministratorsVisit, study_of
from node.ledger import audit, overview
from node.ledger.states import OUTSTANDING, Action, DeliveryState, Sending, StudyState
from node.ledger.tables import Delivery, Request, Study
from node.pacs.association import UnreachableError
from node.pacs.courier import outlet_for
from node.results.wording import counted
from node.work.requests import ask

router = APIRouter(prefix="/api")


@dataclass(frozen=True)
class Done:
    """What happened, in a sentence."""

    message: str


@router.post("/studies/{number}/retry")
def retry(visit: AdministratorsVisit, number: int) -> Done:
    """Try now whatever of a study is pending, uncommitted, refused or expired."""
    with visit.ledger.transaction() as session:
        study = study_of(session, number)
        done = _requeue(
            visit, session, study, (x for x in study.deliveries if x.state in OUTSTANDING)
        )
    visit.site.node.hurry()
    return done


@router.post("/studies/{number}/resend")
def resend(visit: AdministratorsVisit, number: int) -> Done:
    """Send the result that was last sent once more, under the same UIDs."""
    with visit.ledger.transaction() as session:
        study = study_of(session, number)
        if cause := why_not_resend(visit.site.config, study, *overview.summaries(session, [study])):
            raise HTTPException(409, cause)
        run = study.sent_run
        assert run, "or that would speak against it"
        names = {each.name for each in visit.site.config.destinations}
        rows = (x for x in run.deliveries if x.state is not DeliveryState.CANCELLED)
        done = _requeue(visit, session, study, (x for x in rows if x.destination in names))
    visit.site.node.hurry()
    return done


@router.post("/studies/{number}/reprocess")
def reprocess(visit: AdministratorsVisit, number: int) -> Done:
    """Do as `mammocad reprocess` does: answer it again, and send what is withheld."""
    with visit.ledger.transaction() as session:
        study = study_of(session, number)
        if study.state is StudyState.FORGOTTEN:
            raise HTTPException(409, "It is erased.")
        confirms = bool(visit.site.config.archive)
        request = Request(
            study_uid=study.uid, sending=Sending.ALWAYS, fetches=False, confirms=confirms
        )
        ask(session, [request], visit.actor)
    visit.site.node.hurry()
    return Done("It is queued.")


@router.post("/destinations/{name:path}/echo")
def echo(visit: AdministratorsVisit, name: str) -> Done:
    """Call a destination. If it answers, its queue goes on at once."""
    config = visit.site.config
    if not (named := [each for each in config.destinations if each.name == name]):
        raise HTTPException(404, "There is no such destination.")
    try:
        outlet_for(config, named[0]).probe()
    except UnreachableError as error:
        raise HTTPException(502, f"{name}: {error}") from error
    visit.site.node.hurry()
    return Done(f"{name} answers.")


def _requeue(
    visit: AdministratorsVisit, session: Session, study: Study, deliveries: Iterable[Delivery]
) -> Done:
    rows = list(deliveries)
    for row in rows:
        row.requeue(time.time())
    what = counted(len(rows), "object")
    audit.record(session, Action.REQUESTED, visit.actor, study, f"send {what}")
    return Done(f"Queued: {what}." if rows else "Nothing is left to send.")
