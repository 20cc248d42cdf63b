"""Sends tasks to the cluster, and waits out its outages.

Dask's blocking client cannot be given a deadline, so this uses the other, on a loop of its own.
"""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

from distributed import Client

from node.config.peers import Dask
from node.errors import InputError
from node.work.pools import POLL_SECONDS, LostError, StoppedError
from node.work.remote import protocol
from node.work.remote.protocol import CONNECT_SECONDS, RETRY_SECONDS, ChangedError, Parcel
from processing.settings import Processor

log = logging.getLogger(__name__)


SURVEY_SECONDS, ANSWER_SECONDS, FETCH_SECONDS = 5, 20, 300
SILENT = "the scheduler does not answer, or cannot reach a worker's worker_port"


class RemotePool:
    """Only workers of the same edition get its tasks."""

    shares_disk = False

    def __init__(self, cluster: Dask, processor: Processor) -> None:
        self.capacity, self.problem = cluster.tasks, ""
        self._cluster, self._security = cluster, protocol.prepared(cluster)
        self._processor, self._edition = processor, protocol.edition(processor)
        self._client: Client | None = None
        self._connecting, self._stopping = asyncio.Lock(), threading.Event()
        started = Future[asyncio.AbstractEventLoop]()
        self._thread = threading.Thread(target=asyncio.run, args=[self._live(started)], daemon=True)
        self._thread.start()
        self._loop = started.result()

    def attempt[T](self, task: Callable[[], T], timeout_seconds: float) -> T:
        """Run a task once. It waits for a worker however long; the timeout is for running."""
        outcome = self._awaited(self._outcome(Parcel.of(task), timeout_seconds))
        result, error = outcome.opened() if outcome else (None, LostError())
        if isinstance(error, LostError | ChangedError | StoppedError):
            self._stopping.wait(RETRY_SECONDS)
            raise LostError from error
        if error:
            raise error
        return result  # type: ignore[return-value]

    def check(self) -> None:
        """Raise `InputError` unless a task could run now."""
        if shortfall := self._awaited(self._shortfall()):
            raise InputError(shortfall)

    def stop(self) -> None:
        """Leave the cluster, which forgets the tasks."""
        self._stopping.set()
        self._thread.join(2 * CONNECT_SECONDS)

    def _awaited[T](self, work: Coroutine[Any, Any, T]) -> T:
        with suppress(RuntimeError):  # the loop has closed
            future = asyncio.run_coroutine_threadsafe(work, self._loop)
            while not (wait([future], POLL_SECONDS).done or self._stopping.is_set()):
                pass
            if not self._stopping.is_set():
                return future.result()
            raise StoppedError
        work.close()
        raise StoppedError

    async def _live(self, started: Future[asyncio.AbstractEventLoop]) -> None:
        started.set_result(asyncio.get_running_loop())
        watch = asyncio.create_task(self._watch())
        while not self._stopping.is_set():
            await asyncio.sleep(POLL_SECONDS)
        watch.cancel()
        await self._disconnect()

    async def _watch(self) -> None:
        while True:
            start, problem = time.monotonic(), await self._shortfall()
            if problem and problem != self.problem:
                log.warning("Dask: %(cause)s", {"cause": problem})
            self.problem = problem
            await asyncio.sleep(start + SURVEY_SECONDS - time.monotonic())

    async def _outcome(self, task: Parcel, timeout_seconds: float) -> Parcel | None:
        """Return None if Dask has lost the task; a task's own faults are outcomes."""
        with suppress(Exception):
            client, arguments = await self._connected(), (task, timeout_seconds, self._processor)
            # Not pure, or equal tasks would share one result.
            options = {"pure": False, "resources": {self._edition: 1}}
            future: Any = client.submit(protocol.perform, *arguments, **options)
            try:
                while not future.done() and client.status == "running":
                    await asyncio.sleep(POLL_SECONDS / 4)
                if future.status == "finished":
                    outcome: Parcel = await asyncio.wait_for(future.result(), FETCH_SECONDS)
                    return outcome
            finally:
                future.release()
        return None

    async def _shortfall(self) -> str:
        """Say what keeps tasks from running, if anything does."""
        try:
            client = await self._connected()
            async with asyncio.timeout(ANSWER_SECONDS):
                assert client.scheduler, "it is connected"
                workers = (await client.scheduler.identity(n_workers=-1))["workers"]
                own = [name for name, x in workers.items() if self._edition in x["resources"]]
                if own:
                    await client.run(os.getpid, workers=own)
                    return ""
        except InputError as error:
            return str(error)
        except Exception:
            return SILENT
        refused = f"; refused for other models, software or processors: {', '.join(workers)}"
        return f"no worker offers {self._edition}" + refused * bool(workers)

    async def _connected(self) -> Client:
        async with self._connecting:
            if self._client is None or self._client.status != "running":
                await self._disconnect()
                await protocol.call_scheduler(self._cluster, self._security)
                self._client = Client(
                    self._cluster.scheduler,
                    security=self._security,
                    timeout=CONNECT_SECONDS,
                    asynchronous=True,
                    set_as_default=False,
                )
                await asyncio.wait_for(self._client, ANSWER_SECONDS)
            return self._client

    async def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            with suppress(Exception):
                await asyncio.wait_for(client.close(), CONNECT_SECONDS)
