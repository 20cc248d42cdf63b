"""What every route is given: the node, and who is asking."""

import threading
import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from sqlalchemy.orm import Session

from node.config.root import Config
from node.console.logins import Login, Logins
from node.intake.spool import Spool
from node.ledger import audit
from node.ledger.database import Ledger
from node.ledger.states import Action
from node.ledger.tables import Run, Study
from node.results.document import Document, read_document
from node.service import RunningNode
from node.work.pools import LocalPool
from node.work.workers import Workers

# Within this time, looking at the same thing again is the same view.
VIEW_SECONDS = 300


class Site:
    """The node, and what its console keeps between requests."""

    def __init__(self, config: Config, node: RunningNode) -> None:
        self.config, self.node, self.spool = config, node, Spool.of(config)
        self.logins = Logins(config.console, node.ledger)
        self._workers: Workers | None = None
        self._lock = threading.Lock()
        self._document = lru_cache(maxsize=4)(self._read_document)

    @property
    def workers(self) -> Workers:
        """One of its own, from the first need on, so that no reader waits behind an analysis."""
        with self._lock:
            self._workers = self._workers or Workers(LocalPool(1), self.config.analysis)
            return self._workers

    def document(self, run: Run) -> Document:
        """Return a result, which never changes."""
        return self._document(run.id)

    def close(self) -> None:
        """Stop the worker."""
        if self._workers:
            self._workers.pool.stop()

    def _read_document(self, run_id: int) -> Document:
        with self.node.ledger.reading() as session:
            return read_document(session.get_one(Run, run_id).document)


@dataclass(frozen=True)
class _Visit:
    site: Site
    login: Login
    request: Request

    @property
    def ledger(self) -> Ledger:
        return self.site.node.ledger

    @property
    def actor(self) -> str:
        return f"user {self.login.name} at {self.request.state.address}"

    def note_view(self, study_id: int | None, what: str) -> None:
        """Audit a view before it is shown."""
        now, seen = time.time(), self.login.audited_at
        if now - seen.get((study_id, what), 0) > VIEW_SECONDS:
            with self.ledger.transaction() as session:
                study = session.get(Study, study_id) if study_id else None
                audit.record(session, Action.VIEWED, self.actor, study, what)
            seen[study_id, what] = now


def _visit(request: Request) -> _Visit:
    return _Visit(request.app.state.site, request.state.login, request)


def _administrators_visit(request: Request) -> _Visit:
    if not request.state.login.is_administrator:
        raise HTTPException(403, "Only an administrator can do that.")
    return _visit(request)


Visit = Annotated[_Visit, Depends(_visit)]
AdministratorsVisit = Annotated[_Visit, Depends(_administrators_visit)]


def study_of(session: Session, number: int) -> Study:
    """Return a study, or answer 404."""
    if not 0 < number < 1 << 62 or (study := session.get(Study, number)) is None:
        raise HTTPException(404, f"There is no study {number}.")
    return study


def run_of(study: Study, revision: int) -> Run:
    """Return one of its results, or answer 404."""
    for run in study.runs:
        if run.revision == revision:
            return run
    raise HTTPException(404, f"Study {study.id} has no revision {revision}.")
