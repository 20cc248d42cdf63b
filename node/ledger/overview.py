"""What an administrator needs to know, as records. They name no patient.

Each query reads only what is unfinished or recent, so none slows down as the ledger grows.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload

from node.config.cron import cron_trigger
from node.config.root import Config
from node.config.schedules import Schedule
from node.intake.spool import Spool
from node.ledger import lookup
from node.ledger.states import (
    GIVEN_UP,
    OUTSTANDING,
    UNFINISHED,
    DeliveryState,
    Priority,
    RequestState,
    Standing,
    StudyState,
    Withholding,
)
from node.ledger.tables import Delivery, Instance, Outage, Request, Run, Study, Tally

TROUBLED = (StudyState.FAILED, StudyState.HELD, StudyState.INCOMPLETE)


@dataclass(frozen=True)
class Queue:
    """One destination."""

    name: str
    is_configured: bool
    objects: dict[str, int]
    """By state."""
    outage: str
    outage_since: datetime | None


@dataclass(frozen=True)
class Timing:
    """One schedule."""

    name: str
    next_at: datetime
    is_due: bool
    studies_left: int
    outcome: str


@dataclass(frozen=True)
class Health:
    """`failing` if studies cannot be taken or worked on, `degraded` if a person is needed."""

    status: Literal["ok", "degraded", "failing"]
    problems: list[str]


@dataclass(frozen=True)
class Totals:
    """The node as a whole."""

    delivers: bool
    free_bytes: int
    is_full: bool
    studies: dict[str, int]
    """By state."""
    requests_left: int
    destinations: list[Queue]
    schedules: list[Timing]

    @property
    def problems(self) -> list[str]:
        """What a person should look into."""
        found = ["the disk is nearly full, so objects are refused"] * self.is_full
        stuck = (StudyState.FAILED, StudyState.HELD)
        found += [f"studies {x}: {self.studies[x]}" for x in stuck if x in self.studies]
        for queue in self.destinations:
            lost = GIVEN_UP if queue.is_configured else OUTSTANDING
            found += [f"{queue.name}: {queue.outage}"] if queue.outage else []
            found += [f"{queue.name}: {queue.objects[x]} {x}" for x in lost if x in queue.objects]
        return found

    def health(self, faults: list[str]) -> Health:
        """Sum it up, with the faults that only the running node knows of."""
        if faults or self.is_full:
            return Health("failing", faults + self.problems)
        return Health("degraded" if self.problems else "ok", self.problems)


@dataclass(frozen=True)
class Batch:
    """A study's objects for one destination that are in the same state."""

    destination: str
    is_forwarded: bool
    state: DeliveryState
    reason: str
    objects: int


@dataclass(frozen=True)
class Reprocessing:
    """A study's latest request, unless that has ended well."""

    state: RequestState
    reason: str


@dataclass(frozen=True)
class Summary:
    """One study."""

    number: int
    uid: str
    state: StudyState
    reason: str
    last_object_at: datetime | None
    revision: int | None
    headline: str
    withheld: Withholding | None
    reprocessing: Reprocessing | None
    set_aside: dict[str, int]
    """How many objects, by reason."""
    conflicts: list[str]
    deliveries: list[Batch]
    to_remove: list[str]
    """Results that were sent and then withdrawn."""


def totals(session: Session, config: Config) -> Totals:
    """Count the studies by state, and each destination's objects."""
    configured = [each.name for each in config.destinations]
    counts: dict[str, dict[str, int]] = {name: {} for name in ("", *configured)}
    for tally in session.scalars(select(Tally).where(Tally.total > 0)):
        counts.setdefault(tally.destination, {})[tally.state] = tally.total
    studies, outages, spool = counts.pop(""), _outages(session), Spool.of(config)
    queues = []
    for name, objects in counts.items():
        outage = outages.get(name) if DeliveryState.PENDING in objects else None
        since = moment(outage.since) if outage else None
        queues.append(
            Queue(name, name in configured, objects, outage.reason if outage else "", since)
        )
    unfinished = select(Request.schedule, func.count()).where(Request.state.in_(UNFINISHED))
    left = dict(session.execute(unfinished.group_by(Request.schedule)).all())
    timings = [_timing(session, config, x, left.get(x.name, 0)) for x in config.schedules]
    return Totals(
        config.deliver,
        spool.free_bytes,
        spool.is_full,
        studies,
        sum(left.values()),
        queues,
        timings,
    )


def notable_studies(session: Session, limit: int) -> list[Study]:
    """Return the latest studies that need attention or are unfinished, then the latest others."""
    # A prefetching PACS sends old studies by the hundred; they must not bury the rest.
    live = [x for x in Priority if x is not Priority.BACKGROUND]
    in_state = select(Study.id).order_by(Study.id.desc())
    owed = select(Delivery.study_id).distinct().order_by(Delivery.id.desc())
    failed_requests = select(Study.id).join(Request, Request.study_uid == Study.uid)
    queries = [
        *(in_state.where(Study.state == state) for state in TROUBLED),
        *(owed.where(Delivery.state == state) for state in GIVEN_UP),
        failed_requests.where(
            Request.state == RequestState.FAILED, Request.schedule.is_(None)
        ).where(Request.id > select(func.max(Request.id) - limit).scalar_subquery()),
        *(in_state.where(Study.state == StudyState.OPEN, Study.priority == x) for x in live),
        *(owed.where(Delivery.state == x) for x in OUTSTANDING if x not in GIVEN_UP),
    ]
    ids = {each for query in queries for each in session.scalars(query.limit(limit))}
    ids |= _with_remains(session, limit)
    notable = sorted((session.get_one(Study, x) for x in ids), key=lambda x: -x.last_object_at)
    latest = session.scalars(select(Study).order_by(Study.last_object_at.desc()).limit(limit))
    return list(dict.fromkeys([*notable, *latest]))[:limit]


def summaries(session: Session, studies: Sequence[Study]) -> list[Summary]:
    """Say where each of some studies is."""
    parts = map(selectinload, (Study.instances, Study.runs, Study.deliveries))
    session.scalars(select(Study).where(Study.id.in_(x.id for x in studies)).options(*parts)).all()
    outages = _outages(session)
    return [_summary(session, each, outages) for each in studies]


def _summary(session: Session, study: Study, outages: dict[str, Outage]) -> Summary:
    run = study.current_run
    return Summary(
        number=study.id,
        uid=study.uid,
        state=study.state,
        reason=study.reason,
        last_object_at=moment(study.last_object_at) if study.last_object_at else None,
        revision=run.revision if run else None,
        headline=run.headline if run else "",
        withheld=run.withheld if run else None,
        reprocessing=_reprocessing(session, study),
        set_aside=dict(Counter(reason for _, reason in study.selection.set_aside)),
        conflicts=[
            f"other pixels for {each.sop_uid} in {each.file}"
            for each in study.instances
            if each.standing is Standing.CONFLICT
        ],
        deliveries=_batches(study, outages),
        to_remove=[
            f"{each.destination}: {each.kind} {each.sop_uid}"
            for each in study.deliveries
            if each.run and each.run.is_withdrawn and each.was_offered
        ],
    )


def _with_remains(session: Session, limit: int) -> set[int]:
    """Return the studies with results to remove or a conflict, for as long as they have files."""
    withdrawn = select(Run).where(Run.is_withdrawn).order_by(Run.id.desc())
    conflicts = select(Instance).filter_by(standing=Standing.CONFLICT).order_by(Instance.id.desc())
    return {
        run.study_id
        for run in session.scalars(withdrawn.limit(limit))
        if run.is_stored and any(each.was_offered for each in run.deliveries)
    } | {each.study_id for each in session.scalars(conflicts.limit(limit)) if each.is_stored}


def _batches(study: Study, outages: dict[str, Outage]) -> list[Batch]:
    def reason(row: Delivery) -> str:
        outage = outages.get(row.destination) if row.state is DeliveryState.PENDING else None
        return outage.reason if outage else row.reason

    shown = None, study.sent_run
    rows = (each for each in study.deliveries if each.run in shown)
    counts = Counter((x.destination, x.run is None, x.state, reason(x)) for x in rows)
    return [Batch(*key, count) for key, count in counts.items()]


def _reprocessing(session: Session, study: Study) -> Reprocessing | None:
    request = next(reversed(lookup.requests_for(session, study.uid)), None)
    if request is None or study.state is StudyState.FORGOTTEN:
        return None
    is_over = request.state is RequestState.DONE and not request.reason
    return None if is_over else Reprocessing(request.state, request.reason)


def _timing(session: Session, config: Config, schedule: Schedule, studies_left: int) -> Timing:
    row = lookup.timetable_of(session, schedule.name)
    now = datetime.now(config.zone)
    next_at = cron_trigger(schedule.cron, config.zone).get_next_fire_time(None, now)
    is_due, outcome = (row.is_due, row.outcome) if row else (False, "")
    return Timing(schedule.name, next_at, is_due, studies_left, outcome)


def _outages(session: Session) -> dict[str, Outage]:
    return {each.destination: each for each in session.scalars(select(Outage))}


def moment(seconds: float) -> datetime:
    """Return one of the ledger's times, to the second."""
    return datetime.fromtimestamp(round(seconds), UTC)
