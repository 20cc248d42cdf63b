"""Turns schedules into requests. APScheduler only ticks: what has fired is in the ledger."""

import logging
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import islice

from sqlalchemy import func, select, update

from node.config.cron import cron_trigger
from node.config.root import Config
from node.config.schedules import Schedule
from node.ledger import lookup
from node.ledger.database import Ledger
from node.ledger.states import UNFINISHED, RequestState, Sending
from node.ledger.tables import Request, Timetable
from node.loop import Loop, retry_seconds
from node.pacs.archive import RetrievalError, consulting
from node.pacs.association import UnreachableError
from node.work import requests

log = logging.getLogger(__name__)


def is_within_hours(config: Config, schedule: Schedule, now: float) -> bool:
    """Whether a schedule may work now."""
    return schedule.allows(datetime.fromtimestamp(now, config.zone).time())


class Scheduler(Loop):
    """Chooses the studies of each schedule that has fired."""

    poll_seconds = 5

    def __init__(
        self, config: Config, ledger: Ledger, clock: Callable[[], float] = time.time
    ) -> None:
        super().__init__("scheduler")
        self._config, self._ledger, self._clock = config, ledger, clock
        self._failures: dict[str, tuple[int, float]] = {}

    def start(self) -> None:
        """Begin, and drop what schedules that are no longer configured had asked for."""
        names = [each.name for each in self._config.schedules]
        with self._ledger.transaction() as session:
            orphaned = update(Request).where(
                Request.state == RequestState.WAITING, Request.schedule.is_not(None)
            )
            gone = {"state": RequestState.FAILED, "reason": "its schedule is gone"}
            session.execute(orphaned.where(Request.schedule.not_in(names)).values(gone))
        super().start()

    def step(self) -> bool:
        """Run each schedule that is due and within its hours."""
        for schedule in () if self._is_draining else self._config.schedules:
            count, retry_at = self._failures.get(schedule.name, (0, 0))
            now = self._clock()
            if not (self._is_due(schedule) and is_within_hours(self._config, schedule, now)):
                continue
            try:
                if now >= retry_at:
                    self._run(schedule)
                    self._failures.pop(schedule.name, None)
            except (UnreachableError, RetrievalError) as error:
                self._failures[schedule.name] = count + 1, now + retry_seconds(count + 1)
                self._note(schedule, f"the archive: {error}; will try again", is_due=True)
        return False

    def _is_due(self, schedule: Schedule) -> bool:
        """However many firings were missed, they make one run."""
        zone, now = self._config.zone, self._clock()
        with self._ledger.transaction() as session:
            if (timetable := lookup.timetable_of(session, schedule.name)) is None:
                session.add(Timetable(schedule=schedule.name, fired_at=now))
                return False
            after = datetime.fromtimestamp(timetable.fired_at + 1e-3, zone)
            firing = cron_trigger(schedule.cron, zone).get_next_fire_time(None, after)
            if firing.timestamp() <= now:
                timetable.fired_at, timetable.is_due = now, True
            return timetable.is_due

    def _run(self, schedule: Schedule) -> None:
        with self._ledger.reading() as session:
            left = select(func.count()).where(
                Request.state.in_(UNFINISHED), Request.schedule == schedule.name
            )
            room = max(schedule.max_studies - session.scalars(left).one(), 0)
        remarks: list[str] = []
        chosen: dict[str, bool] = {}
        for study_uid, fetches in self._candidates(schedule, room, remarks):
            if len(chosen) < room:
                chosen.setdefault(study_uid, fetches)
        made = (
            Request(
                study_uid=study_uid,
                schedule=schedule.name,
                sending=Sending(schedule.deliver),
                fetches=fetches,
                confirms=schedule.confirm_patient and schedule.deliver != "never",
            )
            for study_uid, fetches in chosen.items()
        )
        with self._ledger.transaction() as session:
            requests.ask(session, made, f"schedule {schedule.name}")
        remarks += ["that is all that max_studies allows"] * (len(chosen) == room)
        self._note(schedule, "; ".join([f"studies chosen: {len(chosen)}", *remarks]), is_due=False)

    def _candidates(
        self, schedule: Schedule, room: int, remarks: list[str]
    ) -> Iterator[tuple[str, bool]]:
        """Yield studies' UIDs, each with whether it is to be fetched."""
        if "missing" in schedule.take:
            now = datetime.fromtimestamp(self._clock(), self._config.zone)
            days = now.date() - timedelta(days=schedule.days), now.date()
            with consulting(self._config) as archive:
                missing = requests.missing_studies(self._ledger, archive, days, now)
                yield from ((each.uid, True) for each in islice(missing, room))
            remarks += ["the archive may have left some out"] * archive.may_have_missed
        with self._ledger.reading() as session:
            stored = requests.failed_uids(session, room) if "failed" in schedule.take else []
            if "outdated" in schedule.take:
                stored += requests.outdated_uids(session, self._config, room)
        yield from ((each, False) for each in stored)

    def _note(self, schedule: Schedule, outcome: str, *, is_due: bool) -> None:
        facts = {"schedule": schedule.name, "outcome": outcome}
        level = logging.WARNING if is_due else logging.INFO
        log.log(level, "schedule %(schedule)s: %(outcome)s", facts)
        with self._ledger.transaction() as session:
            noted = update(Timetable).where(Timetable.schedule == schedule.name)
            session.execute(noted.values(outcome=outcome, is_due=is_due))
