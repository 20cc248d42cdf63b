"""`mammocad scheduler` and `mammocad worker`."""

from pathlib import Path
from typing import TYPE_CHECKING

from node.cli.options import ConfigFile, WorkerCount, configured
from node.errors import InputError, needing_extra

if TYPE_CHECKING:
    from node.config.peers import Dask


def scheduler(config_file: ConfigFile = None) -> None:
    """Run the scheduler of a Dask cluster."""
    cluster, _ = _started(config_file)
    with needing_extra("dask"):
        from node.work.remote.services import run_scheduler

    run_scheduler(cluster)


def worker(config_file: ConfigFile = None, workers: WorkerCount = None) -> None:
    """Lend this machine's cores to a Dask cluster."""
    cluster, processes = _started(config_file, workers)
    with needing_extra("dask"):
        from node.work.remote.services import run_worker

    run_worker(cluster, processes)


def _started(config_file: Path | None, workers: int | None = None) -> tuple[Dask, int]:
    from node.logs import start_logging

    config = configured(config_file, workers)
    if config.dask is None:
        raise InputError("give a --config that has a [dask] table")
    start_logging(config.log.level, as_json=config.log.format == "json")
    return config.dask, config.workers
