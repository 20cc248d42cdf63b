"""The cluster's own processes: Dask's scheduler and worker, set up for patient data."""

import asyncio
import logging
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from distributed import Scheduler, Worker
from distributed.scheduler import DEFAULT_EXTENSIONS
from distributed.security import Security

from node.config.peers import Dask
from node.config.values import is_loopback
from node.errors import InputError
from node.work.pools import LocalPool
from node.work.remote.protocol import RETRY_SECONDS, call_scheduler, edition, prepared
from processing.models import usable_processors

log = logging.getLogger(__name__)

# Dask always opens an HTTP port. It has no pages, and is kept on loopback.
_NO_PAGES: dict[str, Any] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


def run_scheduler(cluster: Dask) -> None:
    """Hand tasks to workers until a signal comes. It keeps nothing that a restart could lose."""
    _until_signal(_schedule(cluster))


def run_worker(cluster: Dask, processes: int) -> None:
    """Take tasks until a signal comes, and wait for a scheduler that is away."""
    pool = LocalPool(processes)
    try:
        _until_signal(_work(cluster, pool))
    finally:
        pool.stop()


async def _schedule(cluster: Dask) -> None:
    # Spans would keep a record of every busy spell for good.
    extensions = {name: each for name, each in DEFAULT_EXTENSIONS.items() if name != "spans"}
    security = prepared(cluster)
    scheduler = Scheduler(
        host=cluster.scheduler, security=security, extensions=extensions, **_NO_PAGES
    )
    try:
        await scheduler
    except RuntimeError as error:
        raise InputError(f"cannot listen on {cluster.scheduler}: {error.__cause__}") from error
    async with scheduler:
        log.info("the scheduler is listening on %(address)s", {"address": cluster.scheduler})
        await scheduler.finished()


async def _work(cluster: Dask, pool: LocalPool) -> None:
    editions, changed = list(map(edition, usable_processors())), asyncio.Event()
    log.info("this worker offers %(editions)s", {"editions": ", ".join(editions)})
    security, host = prepared(cluster), urlsplit(cluster.scheduler).hostname or ""
    while not changed.is_set():
        await _wait_for_scheduler(cluster, security)
        worker = Worker(
            cluster.scheduler,
            security=security,
            host=host if is_loopback(host) else None,  # by default it listens everywhere
            protocol=urlsplit(cluster.scheduler).scheme,
            extensions={},
            port=cluster.worker_port,
            nthreads=pool.capacity,
            resources=dict.fromkeys(editions, pool.capacity),
            memory_limit=0,  # or it might put images on its disk
            **_NO_PAGES,
        )
        worker.extensions.update(pool=pool, on_change=changed.set)
        await _serve(worker, changed)
    raise InputError("mammocad has been changed under this worker; start it again")


async def _wait_for_scheduler(cluster: Dask, security: Security) -> None:
    noted = ""
    while True:
        try:
            return await call_scheduler(cluster, security)
        except InputError as error:
            if noted != str(error):
                log.warning("waiting: %(cause)s", {"cause": (noted := str(error))})
        await asyncio.sleep(RETRY_SECONDS)


async def _serve(worker: Worker, changed: asyncio.Event) -> None:
    try:
        await worker
    except RuntimeError as error:
        raise InputError(f"the worker cannot start: {error.__cause__}") from error
    try:
        log.info("the worker has joined %(address)s", {"address": worker.scheduler.address})
        ends = [asyncio.create_task(each) for each in (worker.finished(), changed.wait())]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await worker.close(executor_wait=False)


def _until_signal(service: Coroutine[Any, Any, None]) -> None:
    async def serve() -> None:
        running = asyncio.create_task(service)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        with suppress(asyncio.CancelledError):
            await running

    asyncio.run(serve())
