"""Whether a result is sent, and to whom."""

import math
from collections.abc import Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from node.config.root import Config
from node.config.routes import Route
from node.config.values import ResultKind
from node.ledger.states import OUTSTANDING, DeliveryState, Sending, Withholding
from node.ledger.tables import Delivery, Request, Run, Study, last_sent
from node.pacs.routing import DEFAULT_ROUTE, Arrival, addressees, route_of
from node.results.document import Document, read_document
from processing.records import Finding

type Addressees = Mapping[str, tuple[ResultKind, ...]]


def study_route(config: Config, study: Study) -> Route:
    """Return the rule that a study meets under the present configuration."""
    if study.is_upload:
        return DEFAULT_ROUTE
    current = study.current
    images = (current[each.sop_uid] for each in study.selection.mammograms)
    return route_of(
        config, (Arrival(x.calling, x.called, x.description.attributes) for x in images)
    )


def dispatch(config: Config, study: Study, document: Document, now: float) -> None:
    """Queue a study's current result, or note why it is withheld."""
    run = study.runs[-1]
    wanted = addressees(config, study_route(config, study))
    withheld = _withholding(config, study, document) or (
        None if wanted else Withholding.UNADDRESSED
    )
    if withheld:
        run.withheld = run.withheld if run.deliveries else withheld
        return
    run.withheld = None
    study.is_released |= study.request is not None and study.is_old
    for each in study.runs:
        each.cancel_undelivered()
    _queue(run, document, wanted, now)


def lacking(run: Run, document: Document, wanted: Addressees) -> list[tuple[str, str]]:
    """Return each destination with the UID of each object that it should have, and has not."""
    held = {
        (x.destination, x.sop_uid) for x in run.deliveries if x.state is DeliveryState.DELIVERED
    }
    return [
        (name, each.reference.sop_uid)
        for name, kinds in wanted.items()
        for each in document.objects
        if each.kind in kinds and (name, each.reference.sop_uid) not in held
    ]


def silence(session: Session) -> None:
    """Begin a silent trial: what was still to be sent stays, and does not go when it ends."""
    unsent = select(Delivery).where(Delivery.state.in_(OUTSTANDING))
    for delivery in session.scalars(unsent).all():
        if delivery.run:
            delivery.run.cancel_undelivered()
            delivery.run.withheld = Withholding.SILENT


def _queue(run: Run, document: Document, wanted: Addressees, now: float) -> None:
    rows = {(each.destination, each.sop_uid): each for each in run.deliveries}
    objects = {each.reference.sop_uid: each for each in document.objects}
    for name, sop_uid in lacking(run, document, wanted):
        made = objects[sop_uid]
        if (row := rows.get((name, sop_uid))) is None:
            row = Delivery(
                destination=name,
                kind=made.kind,
                sop_class_uid=made.reference.sop_class_uid,
                sop_uid=sop_uid,
                file=f"{run.folder}/{made.file}",
            )
            run.study.deliveries.append(row)
            row.run = run
        row.requeue(now)
        row.next_attempt_at = run.study.priority


def _withholding(config: Config, study: Study, document: Document) -> Withholding | None:
    if study.is_upload:
        return Withholding.UPLOADED
    request, earlier = study.request, study.runs[:-1]
    standing = last_sent(earlier)
    if request and standing and not _replaces(request, read_document(standing.document), document):
        return Withholding.SUPERFLUOUS
    if not config.deliver:
        return Withholding.SILENT
    if request is None:
        return Withholding.OLD if study.is_old and not study.is_released else None
    if request.sending is Sending.NEVER:
        return Withholding.UNWANTED
    if request.confirms and not request.is_confirmed:
        return Withholding.UNCONFIRMED
    # Only a person releases what was kept back, or an old study that was pushed.
    if request.schedule and earlier and all(each.withheld for each in earlier):
        return earlier[-1].withheld
    if request.schedule and not earlier and study.is_old and not request.fetches:
        return Withholding.OLD
    return None


def _replaces(request: Request, standing: Document, new: Document) -> bool:
    if request.sending is Sending.ALWAYS:
        return True
    is_sound = standing.result.is_complete and not standing.encoding_errors
    if request.sending is Sending.NEVER or (request.sending is Sending.FIRST and is_sound):
        return False
    return not _reads_the_same(standing, new)


def _reads_the_same(first: Document, second: Document) -> bool:
    """Whether they agree on what was searched, on the categories, and on the Required marks."""
    return _gist(first) == _gist(second) and all(
        any(_is_same_mark(mark, x) for x in others.result.images[sop_uid].required_marks)
        for own, others in ((first, second), (second, first))
        for sop_uid, image in own.result.images.items()
        for mark in image.required_marks
    )


def _is_same_mark(first: Finding, second: Finding) -> bool:
    centre = second.geometry.centre
    radius = max((math.dist(centre, each) for each in second.geometry.outline), default=0)
    is_there = math.dist(first.geometry.centre, centre) <= radius
    return is_there and (first.kind, first.categories) == (second.kind, second.categories)


def _gist(document: Document) -> object:
    result = document.result
    return (
        result.is_complete,
        bool(document.encoding_errors),
        {uid: (len(x.required_marks), len(x.failures)) for uid, x in result.images.items()},
        [(each.side, each.density and each.density.category) for each in result.compositions],
        [(each.view, each.asymmetry and each.asymmetry.is_called) for each in result.pairs],
    )
