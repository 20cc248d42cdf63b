"""What the node, the scheduler and the workers agree on."""

import asyncio
import hashlib
import logging
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import dask.config
from distributed import connect, get_worker
from distributed.security import Security

import node
import processing
from node.config.peers import Dask
from node.errors import InputError
from node.pacs import tls
from node.work.pools import Pool
from node.work.tasks import software_versions
from processing.settings import Processor

CONNECT_SECONDS, RETRY_SECONDS = 3, 1
_CODE_AND_MODELS = (".py", ".onnx", ".json", ".txt")
_DASK_SETTINGS = {
    # Its web pages ask for no login.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Every task carries an image.
    "distributed.admin.large-graph-warning-threshold": "1TB",
    "distributed.worker.profile.enabled": False,
}


class ChangedError(Exception):
    """mammocad was upgraded under a running worker."""


@dataclass(frozen=True)
class Parcel:
    """A pickled task or outcome, which Dask neither looks into nor can put in its log."""

    content: bytes = field(repr=False)

    @classmethod
    def of(cls, value: object) -> Parcel:
        """Pack it."""
        return cls(pickle.dumps(value))

    def opened(self) -> Any:
        """Unpack it."""
        return pickle.loads(self.content)


@cache
def edition(processor: Processor) -> str:
    """Name all that must match for the same numbers. A worker offers it as a Dask resource."""
    digest = hashlib.sha256(repr(software_versions()).encode())
    for package in (node, processing):
        paths = Path(package.__file__ or "").parent.rglob("*")
        for path in sorted(each for each in paths if each.suffix in _CODE_AND_MODELS):
            digest.update(path.read_bytes())
    return f"{node.PRODUCT}-{node.__version__}-{digest.hexdigest()[:12]}-{processor}"


def prepared(cluster: Dask) -> Security:
    """Set Dask up for patient data, and return the keys for all its connections."""
    dask.config.set(_DASK_SETTINGS)
    logging.getLogger("distributed").setLevel(logging.WARNING)
    if not (own := cluster.tls):
        return Security(require_encryption=False)
    tls.client_context(own)  # names a file that cannot be used
    files = {"cert": str(own.certificate), "key": str(own.private_key)}
    roles = ("client", "scheduler", "worker")
    keys = {f"tls_{role}_{kind}": path for role in roles for kind, path in files.items()}
    return Security(require_encryption=True, tls_ca_file=str(own.trusted), **keys)


async def call_scheduler(cluster: Dask, security: Security) -> None:
    """Raise `InputError` unless it answers. Dask itself would try again in silence."""
    try:
        async with asyncio.timeout(2 * CONNECT_SECONDS):
            keys = security.get_connection_args("client")
            await (await connect(cluster.scheduler, CONNECT_SECONDS, **keys)).close()
    except OSError as error:
        cause = tls.explain(_root_of(error))
        raise InputError(f"the scheduler {cluster.scheduler} cannot be reached: {cause}") from error


def _root_of(error: Exception) -> Exception:
    inner = getattr(error, "real_error", None) or error.__cause__
    return _root_of(inner) if isinstance(inner, Exception) else error


def perform(task: Parcel, timeout_seconds: float, processor: Processor) -> Parcel:
    """Run on a worker, in one of its own processes: Dask cannot end a task that hangs.

    The outcome is a pair of result and exception. Dask would log one that was raised.
    """
    worker = get_worker()
    pool: Pool = worker.extensions["pool"]
    try:
        return pool.attempt(
            partial(_in_process, task, processor, edition(processor)), timeout_seconds
        )
    except ChangedError:
        worker.loop.add_callback(worker.extensions["on_change"])
        return Parcel.of((None, ChangedError()))
    except Exception as error:
        return Parcel.of((None, error))


def _in_process(task: Parcel, processor: Processor, offered: str) -> Parcel:
    if edition(processor) != offered:
        raise ChangedError
    run: Callable[[], object] = task.opened()
    return Parcel.of((run(), None))
