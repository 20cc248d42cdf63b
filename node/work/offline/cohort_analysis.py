"""Analysing a labelled folder with the node's own task, and resuming where it stopped."""

import hashlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from node import durable
from node.datasets.cohort import Member, studies_of
from node.errors import TaskError
from node.reports.picture import Picture
from node.work import tasks
from node.work.offline.mapping import Progress, mapped
from node.work.tasks import ImageReport
from node.work.workers import Workers
from processing.assessment.scoring import Case, StudyCase, as_shown
from processing.pipeline import failed_image
from processing.records import StudyResult
from processing.settings import AnalysisSettings

_REPORT, _STUDY = TypeAdapter(ImageReport), TypeAdapter(StudyResult)


@dataclass(frozen=True)
class CohortAnalyser:
    """Keeps each image's and study's result in `cache`, under a digest of all that decides it."""

    members: Sequence[Member]
    workers: Workers
    threads: ThreadPoolExecutor
    cache: Path
    progress: Progress

    def analyse(self, settings: AnalysisSettings, title: str) -> list[ImageReport]:
        """Return a report for each member."""
        report = partial(self._report, _as_cached(settings))
        return mapped(self.threads, report, self.members, self.progress, title)

    def combine(
        self, reports: Sequence[ImageReport], settings: AnalysisSettings
    ) -> list[StudyCase]:
        """Analyse each study from its members' reports."""
        by_number = {m.number: report for m, report in zip(self.members, reports, strict=True)}
        study = partial(self._study, _as_cached(settings), by_number)
        studies = studies_of(self.members)
        return mapped(self.threads, study, studies, self.progress, "Comparing views")

    def cases(self, reports: Sequence[ImageReport], studies: Sequence[StudyCase]) -> list[Case]:
        """Return each member as its study left it; an unreadable one is in none."""
        known = {case.number: case for study in studies for case in study.cases.values()}
        return [
            known.get(member.number) or member.case(report.result)
            for member, report in zip(self.members, reports, strict=True)
        ]

    def quick_cases(self, settings: AnalysisSettings, title: str) -> list[Case]:
        """Analyse images and studies without trials."""
        settings = settings.model_copy(update={"trials": 0})
        reports = self.analyse(settings, title)
        return self.cases(reports, self.combine(reports, settings))

    def pictures(self, numbers: set[int]) -> dict[int, Picture]:
        """Return a picture of the breast alone for those of the cases that can be decoded."""
        chosen = [member for member in self.members if member.number in numbers]
        drawn = zip(chosen, self.threads.map(self._picture, chosen), strict=True)
        return {member.number: picture for member, picture in drawn if picture}

    def _report(self, settings: AnalysisSettings, member: Member) -> ImageReport:
        if not (acquisition := member.acquisition):
            return ImageReport(failed_image(member.problem, settings))
        file = member.image.path
        path = self._path("images", file.read_bytes(), tasks.analysis_key(settings), acquisition)
        with suppress(FileNotFoundError, ValidationError):
            return _REPORT.validate_json(path.read_bytes())
        report = self.workers.analyse(file, acquisition, settings, with_picture=False)
        if not report.result.failures:  # a crash may not happen again
            durable.write(path, _REPORT.dump_json(report))
        return report

    def _study(
        self,
        settings: AnalysisSettings,
        by_number: Mapping[int, ImageReport],
        members: Mapping[str, Member],
    ) -> StudyCase:
        reports = {key: by_number[member.number] for key, member in members.items()}
        taken = {key: member.acquisition for key, member in members.items() if member.acquisition}
        content = b"".join(map(_REPORT.dump_json, reports.values()))
        path = self._path("studies", content, tasks.analysis_key(settings), taken)
        try:
            result = _STUDY.validate_json(path.read_bytes())
        except FileNotFoundError, ValidationError:
            result = self.workers.run(tasks.combine_images, taken, reports, settings)
            durable.write(path, _STUDY.dump_json(result))
        cases = {key: members[key].case(as_shown(x)) for key, x in result.images.items()}
        return StudyCase(cases, result)

    def _path(self, folder: str, content: bytes, *conditions: object) -> Path:
        digest = hashlib.sha256(content + repr(conditions).encode()).hexdigest()
        return self.cache / folder / f"{digest}.json"

    def _picture(self, member: Member) -> Picture | None:
        if not (acquisition := member.acquisition):
            return None
        try:
            return self.workers.run(tasks.draw_breast, member.image.path.read_bytes(), acquisition)
        except TaskError:
            return None


def _as_cached(settings: AnalysisSettings) -> AnalysisSettings:
    """The trials are kept, so another coverage needs no new run."""
    return settings.model_copy(update={"coverage": AnalysisSettings().coverage})
