"""Analysing a labelled folder with the node's own task, and resuming where it stopped."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from node import durable
from node.datasets.cohort import Member
from node.reports.picture import Picture
from node.work import tasks
from node.work.tasks import ImageReport
from node.work.workers import TaskError, Workers
from processing.pipeline import failed_image
from processing.settings import AnalysisSettings

Progress = Callable[[str, int, int], None]
"""Told what is being done, how many images are finished, and of how many."""

_REPORT = TypeAdapter(ImageReport)


@dataclass(frozen=True)
class CohortAnalyser:
    """Keeps each image's report in `cache`, under a digest of all that decides it."""

    members: Sequence[Member]
    workers: Workers
    threads: ThreadPoolExecutor
    cache: Path
    progress: Progress

    def analyse(self, settings: AnalysisSettings, title: str) -> list[ImageReport]:
        """Return a report for each member."""
        # The trials are kept, so another coverage needs no new run.
        settings = settings.model_copy(update={"coverage": AnalysisSettings().coverage})
        reports: list[ImageReport] = []
        self.progress(title, 0, len(self.members))
        for report in self.threads.map(partial(self._report, settings), self.members):
            reports.append(report)
            self.progress(title, len(reports), len(self.members))
        return reports

    def pictures(self, numbers: set[int]) -> dict[int, Picture]:
        """Return a picture of the breast alone for those of the cases that can be decoded."""
        chosen = [member for member in self.members if member.number in numbers]
        drawn = zip(chosen, self.threads.map(self._picture, chosen), strict=True)
        return {member.number: picture for member, picture in drawn if picture}

    def _report(self, settings: AnalysisSettings, member: Member) -> ImageReport:
        if not (acquisition := member.acquisition):
            return ImageReport(failed_image(member.problem, settings))
        content = member.image.path.read_bytes()
        key = hashlib.sha256(content)
        key.update(f"{tasks.analysis_key(settings)}{acquisition}".encode())
        path = self.cache / f"{key.hexdigest()}.json"
        try:
            return _REPORT.validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            report = self.workers.analyse(content, acquisition, settings, with_picture=False)
        if not report.result.failures:  # a crash may not happen again
            durable.write(path, _REPORT.dump_json(report))
        return report

    def _picture(self, member: Member) -> Picture | None:
        if not (acquisition := member.acquisition):
            return None
        try:
            return self.workers.run(tasks.draw_breast, member.image.path.read_bytes(), acquisition)
        except TaskError:
            return None
