"""Worker processes that may crash or hang without taking the node along."""

import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent.futures import wait
from concurrent.futures.process import BrokenProcessPool
from typing import ParamSpec, Self, TypeVar

import cv2
from pebble import ProcessExpired, ProcessPool

from node.imaging.acquisition import Acquisition
from node.intake.selection import UNDECODABLE
from node.logs import quieten_dicom_libraries
from node.work import tasks
from node.work.tasks import ImageReport
from processing.pipeline import failed_image
from processing.settings import AnalysisSettings

P = ParamSpec("P")
T = TypeVar("T")

# A crash may have been the out-of-memory killer's doing; three in a row are the input's.
ATTEMPTS = 3
# Fifty times what a large image with many findings takes.
BASE_TIMEOUT_SECONDS, TIMEOUT_SECONDS_PER_TRIAL = 120, 5
REFERENCE_SLOWNESS = 10


class TaskError(Exception):
    """A task crashed its process or ran out of time, repeatedly."""


class StoppedError(Exception):
    """The workers were stopped; the task says nothing about its input."""


class Workers:
    """Runs tasks for any number of calling threads."""

    def __init__(self, count: int, timeout_seconds: float) -> None:
        self._count, self._timeout_seconds = count, timeout_seconds
        self._lock = threading.Lock()
        self._is_stopped = False
        # Inherited by the workers: the numbers must not depend on how many cores there are.
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        self._pool = self._new_pool()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.stop()

    @classmethod
    def for_analysis(cls, count: int, settings: AnalysisSettings) -> Self:
        """Return workers whose patience suits the number of trials."""
        slowness = 1 if settings.uncertainty.mode == "fast" else REFERENCE_SLOWNESS
        trials_seconds = TIMEOUT_SECONDS_PER_TRIAL * slowness * settings.trial_cap
        return cls(count, BASE_TIMEOUT_SECONDS + trials_seconds)

    def run(self, task: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a task in a worker and wait for it."""
        failures = 0
        while True:
            try:
                return self._attempt(task, *args, **kwargs)
            except BrokenProcessPool:  # an idle worker was killed, through no fault of this task
                continue
            except (ProcessExpired, TimeoutError) as error:
                failures += 1
                if failures == ATTEMPTS:
                    cause = "crashed" if isinstance(error, ProcessExpired) else "ran out of time"
                    raise TaskError(f"the worker {cause}") from error

    def analyse(
        self,
        content: bytes,
        acquisition: Acquisition,
        settings: AnalysisSettings,
        with_picture: bool = True,
    ) -> ImageReport:
        """Analyse one DICOM file. A crash gives a failed result like any other fault."""
        return self.report(tasks.analyse_image, content, acquisition, settings, with_picture)

    def report(
        self,
        task: Callable[..., ImageReport],
        content: bytes,
        acquisition: Acquisition,
        settings: AnalysisSettings,
        *more: object,
    ) -> ImageReport:
        """The same for any task on one file."""
        try:
            return self.run(task, content, acquisition, settings, *more)
        except TaskError as error:
            return ImageReport(failed_image(str(error), settings))

    def digest_pixels(self, content: bytes | None) -> str:
        """Return a file's pixel digest; one that is gone or crashes the decoder is undecodable."""
        try:
            return self.run(tasks.digest_pixels, content or b"")
        except TaskError:
            return UNDECODABLE

    def stop(self) -> None:
        """Kill the workers; calls under way raise `StoppedError`."""
        with self._lock:
            self._is_stopped = True
            self._pool.stop()
            self._pool.join()

    def _attempt(self, task: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        with self._lock:
            if self._is_stopped:
                raise StoppedError
            if not self._pool.active:
                self._pool.stop()
                self._pool.join()
                self._pool = self._new_pool()
            pool = self._pool
            try:
                future = pool.schedule(task, list(args), kwargs, self._timeout_seconds)
            except RuntimeError as error:  # it broke this very moment
                raise BrokenProcessPool from error
        # A pool that breaks or stops may leave a future unresolved for ever.
        while not wait([future], timeout=0.2).done:
            if not pool.active:
                raise BrokenProcessPool
        if self._is_stopped:
            raise StoppedError
        result: T = future.result()
        return result

    def _new_pool(self) -> ProcessPool:
        pool = ProcessPool(
            self._count, initializer=_prepare_worker, context=multiprocessing.get_context("spawn")
        )
        pool.schedule(os.getpid)  # starts the processes, so that they load while nothing waits
        return pool


def _prepare_worker() -> None:
    cv2.setNumThreads(1)
    quieten_dicom_libraries()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A busy worker would otherwise outlive `kill -9` of the node."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
