"""Deletes what may go: by age, by size, and when the disk runs low."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Select, delete, func, select
from sqlalchemy.orm import Session

from node import durable
from node.config.root import Config
from node.intake.spool import FAILED, Spool, forward_name, image_name, results_folder
from node.ledger import audit
from node.ledger.database import Ledger
from node.ledger.states import StudyState
from node.ledger.tables import Delivery, Instance, Study, Trash
from node.loop import Loop
from node.storage import retention

log = logging.getLogger(__name__)

FILES_LOCK = "files"
"""Held while files are deleted, and by a backup so that none is."""
ROUND_SECONDS = 60
# Far longer than any object can take from its last byte to its rows.
ADMISSION_SECONDS = 3600
AT_A_TIME = 50
DAY_SECONDS, GIGABYTE = 86_400, 1e9


def empty_trash(ledger: Ledger, spool: Spool, *, waits: bool) -> None:
    """Delete the files first, since on a full disk the ledger cannot be written until then."""
    with suppress(BlockingIOError), spool.lock(FILES_LOCK, waits=waits):
        with ledger.reading() as session:
            rows = session.execute(select(Trash.id, Trash.name).order_by(Trash.id)).all()
        for _, name in rows:
            spool.discard(name)
        if rows:
            with ledger.transaction() as session:
                session.execute(delete(Trash).where(Trash.id <= rows[-1].id))


class Housekeeper(Loop):
    """Never deletes what is unanswered, undelivered or uncommitted."""

    poll_seconds = 1

    def __init__(
        self, config: Config, ledger: Ledger, clock: Callable[[], float] = time.time
    ) -> None:
        super().__init__("housekeeper")
        self._config, self._ledger, self._clock = config, ledger, clock
        self._spool = Spool.of(config)
        self._next_round_at, self._was_full = 0.0, False

    def start(self) -> None:
        """Clear away the transfers, pictures and answers that the last run was cut off in."""
        durable.make_folder(self._spool.incoming)
        self._sweep(idle_seconds=-math.inf)
        for part in self._config.data_dir.glob("images/*/.*.part"):
            part.unlink()
        with self._ledger.reading() as session:
            for study in session.scalars(select(Study).filter_by(state=StudyState.OPEN)):
                if study.uid:
                    self._spool.discard(results_folder(study.uid, study.revisions + 1))
        super().start()

    def step(self) -> bool:
        """Empty the trash; every so often, and while the disk is low, apply retention."""
        empty_trash(self._ledger, self._spool, waits=False)
        if self._is_draining:
            return False
        self._watch_disk()
        has_more = self._measure()
        if self._clock() >= self._next_round_at:
            self._sweep(idle_seconds=self._config.limits.idle_seconds + ADMISSION_SECONDS)
            if self._by_age() or self._by_size() or self._erase_records():
                return True
            self._next_round_at = self._clock() + (5 if self._was_full else ROUND_SECONDS)
        return has_more

    def _watch_disk(self) -> None:
        if (is_full := self._spool.is_full) != self._was_full:
            self._was_full, self._next_round_at = is_full, 0
            if is_full:
                log.error("the disk is nearly full, so objects are refused for now")
            else:
                log.info("the disk has room again")

    def _measure(self) -> bool:
        unmeasured = select(Study).where(Study.stored_bytes.is_(None)).limit(10)
        with self._ledger.transaction() as session:
            studies = session.scalars(unmeasured).all()
            for study in studies:
                paths = [path for name in study.files for path in self._spool.paths(name)]
                study.stored_bytes = sum(path.stat().st_size for path in paths)
        return len(studies) == 10

    def _by_age(self) -> bool:
        days = self._config.studies.retain_days
        return self._drop(self._expendable(self._days_ago(days)), f"after {days:g} days")

    def _by_size(self) -> bool:
        """Room is made before the reserve is reached, so that senders need not be refused."""
        with self._ledger.reading() as session:
            if session.scalar(select(Trash.id).limit(1)):  # that room is not free yet
                return False
            excess_bytes = 2 * self._spool.reserve_bytes - self._spool.free_bytes
            if gigabytes := self._config.studies.retain_gigabytes:
                stored_bytes = session.scalar(select(func.sum(Study.stored_bytes))) or 0
                excess_bytes = max(excess_bytes, stored_bytes - gigabytes * GIGABYTE)
        oldest = self._expendable(self._clock())
        return excess_bytes > 0 and self._drop(oldest, "to make room", excess_bytes)

    def _erase_records(self) -> bool:
        def forget(session: Session, study: Study) -> None:
            retention.forget(session, study, audit.NODE)

        rules = self._config.studies
        queries = [retention.old_uploads(self._days_ago(max(rules.retain_days, 1)))]
        if rules.record_days:
            queries.append(retention.lapsed(self._days_ago(rules.record_days)))
        return any(self._for_each(each, forget) for each in queries)

    def _expendable(self, before: float) -> Select[Study]:
        days = self._config.studies.withheld_days
        return retention.expendable(before, None if days is None else self._days_ago(days))

    def _days_ago(self, days: float) -> float:
        return self._clock() - days * DAY_SECONDS

    def _drop(self, query: Select[Study], why: str, enough_bytes: float = math.inf) -> bool:
        def drop(session: Session, study: Study) -> None:
            nonlocal enough_bytes
            if enough_bytes > 0:
                enough_bytes -= study.stored_bytes or 0
                retention.drop_files(session, study, why)
                log.info(
                    "study %(study)d: files deleted %(cause)s", {"study": study.id, "cause": why}
                )

        return self._for_each(query, drop)

    def _for_each(self, query: Select[Study], act: Callable[[Session, Study], None]) -> bool:
        """Search without the lock, which is then held for one study, after a second look."""
        with self._ledger.reading() as session:
            ids = session.scalars(query.with_only_columns(Study.id).limit(AT_A_TIME)).all()
        for study_id in ids:
            with self._ledger.transaction() as session:
                if study := session.scalar(query.where(Study.id == study_id)):
                    act(session, study)
        return bool(ids)

    def _sweep(self, idle_seconds: float) -> None:
        for path in list(self._spool.incoming.iterdir()):
            with suppress(FileNotFoundError):  # its transfer has just finished
                if path.suffix == FAILED or time.time() - path.stat().st_mtime >= idle_seconds:
                    self._discard_unacknowledged(path.with_suffix(".dcm"))
                    path.unlink()

    def _discard_unacknowledged(self, received: Path) -> None:
        """It may have got its lasting names, and never its rows."""
        names = {image_name(received): Instance.file, forward_name(received): Delivery.file}
        with self._ledger.reading() as session:
            for name, column in names.items():
                if not session.scalar(select(column).where(column == name).limit(1)):
                    self._spool.discard(name)
