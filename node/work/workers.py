"""Runs tasks, here or on a Dask cluster, until they end or have failed too often."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Self

from node.config.root import Config
from node.errors import InputError, TaskError, needing_extra
from node.imaging.acquisition import Acquisition
from node.intake.selection import UNDECODABLE
from node.work import tasks
from node.work.pools import LocalPool, LostError, Pool
from node.work.tasks import ImageReport
from processing.models import usable_processors
from processing.pipeline import failed_image
from processing.settings import AnalysisSettings

# A crash may have been the out-of-memory killer's doing; three in a row are the input's.
ATTEMPTS = 3
# Fifty times what a large image with many findings takes.
BASE_TIMEOUT_SECONDS, TIMEOUT_SECONDS_PER_TRIAL = 120, 5
REFERENCE_SLOWNESS = 10


class Workers:
    """Runs tasks for any number of calling threads."""

    def __init__(self, pool: Pool, settings: AnalysisSettings) -> None:
        self.pool = pool
        slowness = 1 if settings.uncertainty.mode == "fast" else REFERENCE_SLOWNESS
        trials_seconds = TIMEOUT_SECONDS_PER_TRIAL * slowness * settings.trial_cap
        self.timeout_seconds = BASE_TIMEOUT_SECONDS + trials_seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.pool.stop()

    @classmethod
    def of(cls, config: Config, *, waits: bool = False) -> Self:
        """Return the cluster if there is one. Unless it `waits`, that must be ready now."""
        if config.dask is None:
            check_processor(config.analysis)
            return cls(LocalPool(config.workers), config.analysis)
        with needing_extra("dask"):
            from node.work.remote.client import RemotePool

        pool = RemotePool(config.dask, config.analysis.processor)
        with ExitStack() as on_failure:
            on_failure.callback(pool.stop)
            if not waits:
                pool.check()
            on_failure.pop_all()
        return cls(pool, config.analysis)

    def run[**P, T](self, task: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a task and wait for it."""
        failures = 0
        while True:
            try:
                return self.pool.attempt(partial(task, *args, **kwargs), self.timeout_seconds)
            except LostError:
                continue
            except TaskError:
                if (failures := failures + 1) == ATTEMPTS:
                    raise

    def analyse(
        self,
        file: Path,
        acquisition: Acquisition,
        settings: AnalysisSettings,
        with_picture: bool = True,
    ) -> ImageReport:
        """Analyse one DICOM file. A crash gives a failed result like any other fault."""
        return self.report(tasks.analyse_image, file, acquisition, settings, with_picture)

    def report(
        self,
        task: Callable[..., ImageReport],
        file: Path,
        acquisition: Acquisition,
        settings: AnalysisSettings,
        *more: object,
    ) -> ImageReport:
        """The same for any task on one file."""
        try:
            if self.pool.shares_disk:  # or this process would hold an image for every worker
                return self.run(_on_file, task, file, acquisition, settings, *more)
            return self.run(task, file.read_bytes(), acquisition, settings, *more)
        except TaskError as error:
            return ImageReport(failed_image(str(error), settings))

    def digest_pixels(self, content: bytes | None) -> str:
        """Return a file's pixel digest; one that is gone or crashes the decoder is undecodable."""
        try:
            return self.run(tasks.digest_pixels, content or b"")
        except TaskError:
            return UNDECODABLE


def _on_file[T](task: Callable[..., T], file: Path, *arguments: object) -> T:
    return task(file.read_bytes(), *arguments)


def check_processor(settings: AnalysisSettings) -> None:
    """Refuse a GPU that this machine cannot use."""
    if settings.processor != "cpu" and settings.processor not in usable_processors():
        raise InputError(
            f'analysis.processor = "{settings.processor}" needs onnxruntime-gpu in place of '
            "onnxruntime, and a GPU that it can use"
        )
