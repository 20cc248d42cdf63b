"""Keeps the workers busy with the jobs that are due."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from node.work.jobs import Jobs
from node.work.plan import Key, due_jobs
from node.work.workers import StoppedError

log = logging.getLogger(__name__)

# The ledger is also changed by `reprocess`, and waits end by the clock.
POLL_SECONDS = 0.25
# After an unforeseen fault, such as a full disk, a job rests this long while others go on.
REST_SECONDS = 30


class Coordinator:
    """Keeps as many jobs running as there are workers."""

    def __init__(self, jobs: Jobs, on_progress: Callable[[], None]) -> None:
        self._jobs, self._on_progress = jobs, on_progress
        self._threads = ThreadPoolExecutor(jobs.config.workers, "job")
        self._thread = threading.Thread(target=self._loop, name="coordinator")
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._running: dict[Key, Future[None]] = {}
        self._resting_until: dict[Key, float] = {}

    def start(self) -> None:
        """Begin, with whatever an earlier run left unfinished."""
        self._thread.start()

    def wake(self) -> None:
        """Look at the ledger now."""
        self._wake.set()

    def stop(self) -> None:
        """Abandon the running jobs; the next start takes them up again."""
        self._stopping.set()
        self.wake()
        self._thread.join()
        self._jobs.workers.stop()
        self._threads.shutdown()

    def _loop(self) -> None:
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                self._start_jobs()
            except Exception:
                log.exception("the ledger could not be read")
                self._stopping.wait(REST_SECONDS)
            self._wake.wait(POLL_SECONDS)

    def _start_jobs(self) -> None:
        # Before the ledger is read, so that a job that ends meanwhile is not started again.
        self._running = {key: future for key, future in self._running.items() if not future.done()}
        with self._jobs.ledger.transaction() as session:
            startable = (job for job in due_jobs(session, self._jobs) if self._is_free(job[0]))
            chosen = list(islice(startable, self._jobs.config.workers - len(self._running)))
        for key, action in chosen:
            self._running[key] = self._threads.submit(self._run, key, action)
            self._running[key].add_done_callback(lambda _: self._on_progress())

    def _is_free(self, key: Key) -> bool:
        return key not in self._running and self._resting_until.get(key, 0) <= time.monotonic()

    def _run(self, key: Key, action: Callable[[], None]) -> None:
        try:
            action()
        except StoppedError:
            pass
        except Exception:
            log.exception("job %s %d failed, and will be tried again", *key)
            self._resting_until[key] = time.monotonic() + REST_SECONDS
