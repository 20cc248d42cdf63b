"""Analysing files on disk, with the node's rules and tasks but no ledger or network."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path

from pydicom.misc import is_dicom

from node import durable
from node.config.root import Config
from node.errors import InputError, TaskError
from node.intake.description import Description, describe
from node.intake.eligibility import OWN_RESULT, Exclusion, Policy
from node.intake.selection import (
    PATIENTS_DISAGREE,
    Repeat,
    Selection,
    as_conflict,
    classify_repeat,
    select,
)
from node.results.answer import view_name
from node.results.document import Document
from node.work import tasks
from node.work.offline.mapping import threads_for
from node.work.pools import Pool
from node.work.tasks import ImageReport, StudyInput
from node.work.workers import Workers, check_processor


@dataclass(frozen=True)
class InputFile:
    """A DICOM file."""

    path: Path
    description: Description
    header: bytes


@dataclass
class Inventory:
    """What was found under the user's paths."""

    studies: dict[str, list[InputFile]] = field(default_factory=dict)
    unreadable: list[str] = field(default_factory=list)
    other_files: int = 0


@dataclass(frozen=True)
class StudyOutcome:
    """A study's document, or why it has none."""

    study_uid: str
    document: Document | None = None
    error: str = ""


def take_inventory(paths: Iterable[Path], policy: Policy) -> Inventory:
    """Read every header, and sort the files into studies."""
    inventory = Inventory()
    for path, is_named in _files(paths, inventory).items():
        try:
            if not is_dicom(path):
                if is_named or path.suffix.lower() == ".dcm":
                    raise InputError("not a DICOM file (it lacks the DICM prefix)")
                inventory.other_files += 1
                continue
            description, header = describe(path, policy)
        except (InputError, OSError) as error:
            inventory.unreadable.append(f"{path}: {error}")
            continue
        if not description.study_uid or description.exclusion == Exclusion(OWN_RESULT):
            inventory.other_files += 1
        else:
            inventory.studies.setdefault(description.study_uid, []).append(
                InputFile(path, description, header)
            )
    return inventory


def analyse_studies(
    studies: dict[str, list[InputFile]], config: Config, pool: Pool, out: Path, *, explains: bool
) -> Iterator[StudyOutcome]:
    """Write each study's answer to `out`, and yield the outcomes in order."""
    check_processor(config.analysis)
    workers = Workers(pool, config.analysis)
    # A study's thread waits for its images' threads. With enough of them, no worker is idle.
    with ThreadPoolExecutor(1 + pool.capacity) as per_study, threads_for(workers) as per_image:
        batch = _Batch(config, workers, per_image, out, explains)
        yield from per_study.map(batch.answer, studies.keys(), studies.values())


def _files(paths: Iterable[Path], inventory: Inventory) -> dict[Path, bool]:
    """Return each file, and whether the user named it."""
    files: dict[Path, bool] = {}
    for path in paths:
        if not path.is_dir():
            files[path] = True
            continue
        for folder, _, names in sorted(
            os.walk(path, onerror=lambda e: inventory.unreadable.append(str(e)))
        ):
            # macOS leaves a ._ companion beside each file on foreign disks.
            found = (Path(folder, name) for name in sorted(names) if not name.startswith("._"))
            files |= {each: False for each in found if each.is_file() and each not in files}
    return files


@dataclass(frozen=True)
class _Batch:
    config: Config
    workers: Workers
    threads: ThreadPoolExecutor
    out: Path
    explains: bool

    def answer(self, study_uid: str, files: list[InputFile]) -> StudyOutcome:
        try:
            kept, conflicts = self._one_per_uid(files)
            selection = select([file.description for file in kept.values()] + conflicts)
            if selection.patients_disagree:
                raise InputError(PATIENTS_DISAGREE)
            answer = self.workers.run(
                tasks.answer_study, self._study_input(study_uid, selection, kept)
            )
        except (InputError, TaskError) as error:
            return StudyOutcome(study_uid, error=str(error))
        answer.save(self.out / study_uid)
        if self.explains:
            list(self.threads.map(partial(self._explain, answer.document), kept.values()))
        return StudyOutcome(study_uid, answer.document)

    def _explain(self, document: Document, file: InputFile) -> None:
        sop_uid, taken = file.description.sop_uid, file.description.acquisition
        if taken and (result := document.result.images.get(sop_uid)) and result.was_searched:
            drawn = self.workers.run(tasks.draw_explanations, file.path.read_bytes(), taken, result)
            for ending, png in drawn.items():
                name = f"{view_name(document, sop_uid)}-{ending}.png"
                durable.write(self.out / document.study_uid / name, png)

    def _study_input(
        self, study_uid: str, selection: Selection, files: dict[str, InputFile]
    ) -> StudyInput:
        reports: dict[str, Future[ImageReport]] = {
            each.sop_uid: self.threads.submit(self._analyse, files[each.sop_uid])
            for each in selection.analysed
        }
        return StudyInput(
            study_uid=study_uid,
            selection=selection,
            reports={sop_uid: future.result() for sop_uid, future in reports.items()},
            headers={each.sop_uid: files[each.sop_uid].header for each in selection.mammograms},
            settings=self.config.analysis,
            created_at=datetime.now(self.config.zone),
        )

    def _analyse(self, file: InputFile) -> ImageReport:
        assert file.description.acquisition, "only images are analysed"
        return self.workers.analyse(file.path, file.description.acquisition, self.config.analysis)

    def _one_per_uid(
        self, files: Sequence[InputFile]
    ) -> tuple[dict[str, InputFile], list[Description]]:
        kept: dict[str, InputFile] = {}
        conflicts = []
        for file in files:
            known = kept.setdefault(file.description.sop_uid, file)
            match Repeat.RESEND if known is file else self._compare(known, file):
                case Repeat.REPAIR:
                    kept[file.description.sop_uid] = file
                case Repeat.CONFLICT:
                    conflicts.append(as_conflict(file.description, is_alone=False))
                case Repeat.CORRECTION:  # files have no order of arrival to say which is right
                    raise InputError(
                        f"{known.path} and {file.path} are one image with two identities"
                    )
        return kept, conflicts

    def _compare(self, known: InputFile, new: InputFile) -> Repeat:
        first, second = (
            self.workers.digest_pixels(file.path.read_bytes()) for file in (known, new)
        )
        return classify_repeat(known.description, first, new.description, second)
