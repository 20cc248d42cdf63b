"""Sends tasks to the cluster, and waits out its outages."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from distributed import Client

from node.config.peers import Dask
from node.errors import InputError
from node.pacs import tls
from node.work.pools import POLL_SECONDS, LostError, StoppedError
from node.work.remote.protocol import ChangedError, Parcel, edition, perform, prepared
from processing.settings import Processor

log = logging.getLogger(__name__)

T = TypeVar("T")

CONNECT_SECONDS, SURVEY_SECONDS, RETRY_SECONDS = 3, 5, 1


class RemotePool:
    """Only workers of the same edition get its tasks."""

    def __init__(self, cluster: Dask, processor: Processor) -> None:
        prepared(cluster)
        self.capacity, self.problem = cluster.tasks, ""
        self._cluster, self._processor = cluster, processor
        self._client: Client | None = None
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._survey_at = 0.0

    def attempt(self, task: Callable[[], T], timeout_seconds: float) -> T:
        """Run a task once. It waits for a worker however long; the timeout is for running."""
        try:
            result, error = self._outcome(Parcel.of(task), timeout_seconds).opened()
        except _Outage as outage:
            self._stopping.wait(RETRY_SECONDS)
            raise LostError from outage
        if isinstance(error, ChangedError | StoppedError):  # that worker is leaving
            self._stopping.wait(RETRY_SECONDS)
            raise LostError from error
        if error:
            raise error
        return result  # type: ignore[no-any-return]

    def stop(self) -> None:
        """Leave the cluster, which forgets the tasks."""
        self._stopping.set()
        with self._lock:
            self._disconnect()

    def _outcome(self, task: Parcel, timeout_seconds: float) -> Parcel:
        client = self._connected()
        try:
            # Not pure, or equal tasks would share one result.
            executor = client.get_executor(pure=False, resources={edition(self._processor): 1})
            future: Future[Parcel] = executor.submit(
                perform, task, timeout_seconds, self._processor
            )
            while not wait([future], POLL_SECONDS).done and client.status == "running":
                self._survey(client)
            return future.result(timeout=0)
        except Exception as error:  # a task's own come back as outcomes, so this is Dask's
            raise _Outage from error

    def _connected(self) -> Client:
        with self._lock:
            if self._stopping.is_set():
                raise StoppedError
            if self._client is None or self._client.status != "running":
                self._disconnect()
                try:
                    self._client, self._survey_at = _connect(self._cluster), 0
                except InputError as error:
                    self._note(str(error))
                    raise _Outage from error
                self._note("")
            return self._client

    def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    def _survey(self, client: Client) -> None:
        if time.monotonic() >= self._survey_at:
            self._survey_at = time.monotonic() + SURVEY_SECONDS
            self._note(_shortfall(client, self._processor))

    def _note(self, problem: str) -> None:
        if problem and problem != self.problem:
            log.warning("Dask: %(cause)s", {"cause": problem})
        self.problem = problem


class _Outage(Exception):  # noqa: N818
    """The scheduler is gone, or has lost a task."""


def check_cluster(cluster: Dask, processor: Processor) -> None:
    """Raise `InputError` unless a task could run now."""
    with _connect(cluster) as client:
        if shortfall := _shortfall(client, processor):
            raise InputError(shortfall)


def _connect(cluster: Dask) -> Client:
    security = prepared(cluster)
    try:
        return Client(
            cluster.scheduler, security=security, timeout=CONNECT_SECONDS, set_as_default=False
        )
    except OSError as error:
        cause = error.__cause__ or error
        words = tls.explain(cause if isinstance(cause, OSError) else error)
        raise InputError(f"the scheduler {cluster.scheduler} cannot be reached: {words}") from error


def _shortfall(client: Client, processor: Processor) -> str:
    """Say so if no worker is of this edition, and name those that are of another."""
    workers = client.scheduler_info(n_workers=-1)["workers"]
    refused = sorted(
        name for name, x in workers.items() if edition(processor) not in x["resources"]
    )
    if len(refused) < len(workers):
        return ""
    others = f"; refused for other models, software or processors: {', '.join(refused)}"
    return f"no worker offers {edition(processor)}" + others * bool(refused)
