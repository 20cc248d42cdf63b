"""Processes that may crash or hang without taking the node along."""

import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent.futures import wait
from concurrent.futures.process import BrokenProcessPool
from importlib import import_module
from typing import Protocol

from pebble import ProcessExpired, ProcessPool

from node import heap
from node.errors import TaskError
from node.logs import quieten_dicom_libraries
from processing.threads import use_threads

POLL_SECONDS = 0.2
# A study's four images then fill sixteen cores, and the interpreter's lock is not yet felt.
MOST_THREADS = 4
# So that no sender and no page waits for an analysis.
NICENESS = 10


class LostError(Exception):
    """A task was lost through no fault of its own, and should be run again."""


class StoppedError(Exception):
    """The workers were stopped; the task says nothing about its input."""


class Pool(Protocol):
    """Somewhere to run tasks, for any number of calling threads."""

    capacity: int
    """How many tasks it should be given at once."""
    problem: str
    """Why tasks are waiting, if a person must see to it."""
    shares_disk: bool

    def attempt[T](self, task: Callable[[], T], timeout_seconds: float) -> T:
        """Run a task once, and wait for it."""

    def stop(self) -> None:
        """Abandon all tasks; calls under way raise `StoppedError`."""


class LocalPool:
    """Processes on this machine."""

    problem, shares_disk = "", True

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._lock = threading.Lock()
        self._is_stopped = False
        # Inherited by the processes: the numbers must not depend on how many cores there are.
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        self._pool = self._new_pool()

    def attempt[T](self, task: Callable[[], T], timeout_seconds: float) -> T:
        """Run a task once, and wait for it."""
        try:
            return self._result(task, timeout_seconds)
        except BrokenProcessPool as error:  # an idle process was killed
            raise LostError from error
        except ProcessExpired as error:
            raise TaskError("the worker crashed") from error
        except TimeoutError as error:
            raise TaskError("the worker ran out of time") from error

    def stop(self) -> None:
        """Kill the processes."""
        with self._lock:
            self._is_stopped = True
            self._pool.stop()
            self._pool.join()

    def _result[T](self, task: Callable[[], T], timeout_seconds: float) -> T:
        with self._lock:
            if self._is_stopped:
                raise StoppedError
            if not self._pool.active:
                self._pool.stop()
                self._pool.join()
                self._pool = self._new_pool()
            pool = self._pool
            try:
                future = pool.schedule(task, timeout=timeout_seconds)
            except RuntimeError as error:  # it broke this very moment
                raise BrokenProcessPool from error
        # A pool that breaks or stops may leave a future unresolved for ever.
        while not wait([future], timeout=POLL_SECONDS).done:
            if not pool.active:
                raise BrokenProcessPool
        if self._is_stopped:
            raise StoppedError
        result: T = future.result()
        return result

    def _new_pool(self) -> ProcessPool:
        pool = ProcessPool(
            self.capacity,
            initializer=_prepare_process,
            initargs=[min(self.capacity, MOST_THREADS)],
            context=multiprocessing.get_context("spawn"),
        )
        pool.schedule(os.getpid)  # starts the processes, so that they load while nothing waits
        return pool


def _prepare_process(threads: int) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.nice(NICENESS)
    heap.share_one_heap()
    heap.reuse_large_blocks()
    quieten_dicom_libraries()
    use_threads(threads)
    # Only here, so that a command can start its processes before it loads as much itself.
    import_module("cv2").setNumThreads(1)
    import_module("node.work.tasks")


def _exit_with_parent() -> None:
    """A busy process would otherwise outlive `kill -9` of the node."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
