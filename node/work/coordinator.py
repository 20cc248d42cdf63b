"""Keeps the workers busy with the jobs that are due."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from sqlalchemy.exc import OperationalError

from node import metrics
from node.loop import REST_SECONDS, Loop
from node.work.jobs import Jobs
from node.work.plan import Job, due_jobs
from node.work.pools import StoppedError
from node.work.workers import ATTEMPTS

log = logging.getLogger(__name__)


class Coordinator(Loop):
    """Keeps as many jobs running as there are workers."""

    poll_seconds = 0.25

    def __init__(self, jobs: Jobs, on_progress: Callable[[], None]) -> None:
        super().__init__("coordinator")
        self._jobs, self._on_progress = jobs, on_progress
        self.pool = jobs.workers.pool
        self._threads = ThreadPoolExecutor(self.pool.capacity, "job")
        self._running: dict[tuple[str, int], Future[None]] = {}
        self._resting_until: dict[tuple[str, int], float] = {}
        self._faults = Counter[tuple[str, int]]()

    @property
    def is_busy(self) -> bool:
        """Whether a job is running."""
        return super().is_busy or bool(self._running)

    def stop(self) -> None:
        """Abandon the running jobs; the next start takes them up again."""
        super().stop()
        self.pool.stop()
        self._threads.shutdown()

    def step(self) -> bool:
        """Start what there are workers for. While draining, only answers are still begun."""
        # Before the ledger is read, so that a job that ends meanwhile is not started again.
        self._running = {key: future for key, future in self._running.items() if not future.done()}
        with self._jobs.ledger.transaction() as session:
            startable = filter(self._is_free, due_jobs(session, self._jobs))
            chosen = list(islice(startable, self.pool.capacity - len(self._running)))
        for job in chosen:
            self._running[job.key] = self._threads.submit(self._run, job)
            self._running[job.key].add_done_callback(lambda _: self._on_progress())
        return False

    def _is_free(self, job: Job) -> bool:
        return (
            job.key not in self._running
            and self._resting_until.get(job.key, 0) <= time.monotonic()
            and (job.key[0] == "answer" or not self._is_draining)
        )

    def _run(self, job: Job) -> None:
        self._resting_until.pop(job.key, None)
        try:
            with metrics.JOB_SECONDS.labels(job.key[0]).time():
                job.action()
        except StoppedError:
            pass
        except Exception as error:
            facts = {"study": job.study_id, "job": job.key[0]}
            log.exception("study %(study)d: its %(job)s job failed", facts)
            self._resting_until[job.key] = time.monotonic() + REST_SECONDS
            # A full or failing disk is no study's fault, and is waited out.
            self._faults[job.key] += not isinstance(error, OSError | OperationalError)
            if self._faults[job.key] >= ATTEMPTS:
                self._jobs.give_up(job.study_id, f"internal error ({type(error).__name__})")
                del self._faults[job.key]
        else:
            self._faults.pop(job.key, None)
