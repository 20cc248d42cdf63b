"""What an administrator needs to know, read from the ledger. It names no patient."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from node.errors import InputError
from node.ledger.tables import Delivery, DeliveryState, Instance, Run, Standing, Study, StudyState
from node.results import wording
from node.results.document import read_document


def find_study(session: Session, name: str) -> Study:
    """Return a study by its number in the log, or by its Study Instance UID."""
    name = name.strip()
    by_number = session.get(Study, int(name)) if name.isdecimal() and len(name) < 18 else None
    study = by_number or session.scalar(select(Study).where(Study.uid == name))
    if study is None:
        raise InputError(f"the ledger has no study {name!r}")
    return study


def totals(session: Session, configured: Collection[str]) -> Iterator[str]:
    """Count the studies by state, and each destination's objects."""
    studies = session.execute(select(Study.state, func.count()).group_by(Study.state))
    yield "Studies: " + (", ".join(f"{count} {state}" for state, count in studies) or "none")
    groups = Delivery.destination, Delivery.state
    counts: dict[str, list[str]] = {}
    for destination, state, count in session.execute(
        select(*groups, func.count()).group_by(*groups)
    ):
        counts.setdefault(destination, []).append(f"{count} {state}")
    for destination, parts in counts.items():
        remark = "" if destination in configured else " (not configured, so nothing is sent)"
        yield f"Objects for {destination}{remark}: {', '.join(parts)}"


def notable_studies(session: Session, limit: int) -> list[Study]:
    """Return the latest studies that are unfinished or need attention, then the latest others."""
    is_stuck = Delivery.state.not_in([DeliveryState.DELIVERED, DeliveryState.CANCELLED])
    is_notable = (
        (Study.state != StudyState.CLOSED)
        | Study.id.in_(
            select(Run.study_id)
            .join(Delivery)
            .where(is_stuck | (Run.is_withdrawn & Delivery.was_offered))
        )
        | Study.id.in_(select(Instance.study_id).where(Instance.standing == Standing.CONFLICT))
    )
    # A prefetching PACS sends old studies by the hundred; they must not bury the rest.
    order = (is_notable & ~Study.is_old).desc(), Study.last_object_at.desc()
    return list(session.scalars(select(Study).order_by(*order).limit(limit)))


def study_lines(study: Study) -> Iterator[str]:
    """Say where a study is, and what to do about it."""
    received = datetime.fromtimestamp(study.last_object_at).strftime("%Y-%m-%d %H:%M")
    reason = f": {study.reason}" if study.reason else ""
    name = f"Study {study.id}, {study.uid or 'without a UID'}"
    yield f"{name}, last object {received}, {study.state}{reason}"
    for part in (_result, _objects, _deliveries, _removals):
        yield from (f"  {line}" for line in part(study))


def _result(study: Study) -> Iterator[str]:
    if run := study.current_run:
        document = read_document(run.document)
        yield f"revision {run.revision}: {wording.headline(document)}"
        for sop_uid, image in document.result.images.items():
            yield from (
                f"{document.images[sop_uid].label}: {each.reason}" for each in image.failures
            )
    elif study.state is StudyState.CLOSED:
        yield "no mammogram, so no result"


def _objects(study: Study) -> Iterator[str]:
    for reason, count in Counter(reason for _, reason in study.selection.set_aside).items():
        yield f"{count} set aside: {reason}"
    for instance in study.instances:
        if instance.standing is Standing.CONFLICT:
            yield f"CONFLICT, not analysed: other pixels for {instance.sop_uid} in {instance.file}"


def _deliveries(study: Study) -> Iterator[str]:
    run = study.current_run
    states = Counter((d.destination, d.state, d.reason) for d in (run.deliveries if run else []))
    for (destination, state, reason), count in states.items():
        yield f"{destination}: {count} {state}" + (f" ({reason})" if reason else "")
    if any(state is DeliveryState.WITHHELD for _, state, _ in states):
        yield f"older than max_age_days; `mammocad reprocess {study.id}` releases it"


def _removals(study: Study) -> Iterator[str]:
    for run in study.runs:
        for each in run.deliveries if run.is_withdrawn else []:
            if each.was_offered:
                yield f"CORRECTED, so remove from {each.destination}: {each.kind} {each.sop_uid}"
