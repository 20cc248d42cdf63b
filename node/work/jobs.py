"""The node's units of work. Each reads the ledger, waits for a worker, and writes the ledger."""

import logging
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from node import durable
from node.config import Config
from node.intake import repeats
from node.intake.completion import Transfers, is_complete
from node.intake.selection import Repeat
from node.intake.spool import Spool, picture_name, results_folder
from node.ledger.database import Ledger
from node.ledger.tables import Instance, Run, Study, StudyState
from node.reports.picture import Picture, Placement
from node.results import wording
from node.results.document import Document, read_document, write_document
from node.work import tasks
from node.work.tasks import ImageReport, StudyInput
from node.work.workers import TaskError, Workers
from processing.anatomy.tissue import TissueMap
from processing.pipeline import failed_image
from processing.records import ImageResult

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredAnalysis:
    """An `ImageReport` as the ledger keeps it; the picture lies beside the image."""

    result: ImageResult
    placement: Placement | None
    tissue: TissueMap | None


STORED_ANALYSIS = TypeAdapter(StoredAnalysis)


@dataclass(frozen=True)
class Jobs:
    """Everything that a job needs. Any job can be cut off at any point, and run again."""

    config: Config
    ledger: Ledger
    spool: Spool
    workers: Workers
    transfers: Transfers
    clock: Callable[[], float] = time.time

    def analyse(self, instance: Instance) -> None:
        """Analyse one image and keep the result."""
        settings, acquisition = self.config.analysis, instance.description.acquisition
        assert acquisition, "only images are analysed"
        assert instance.file, "images keep their file"
        if content := self.spool.read(instance.file):
            report = self.workers.analyse(content, acquisition, settings)
        else:
            report = ImageReport(failed_image("the image is no longer stored", settings))
        if report.picture:
            durable.write(self.spool.data_dir / picture_name(instance.file), report.picture.png)
        placement = report.picture.placement if report.picture else None
        stored = StoredAnalysis(report.result, placement, report.tissue)
        with self.ledger.transaction() as session:
            row = session.get_one(Instance, instance.id)
            row.analysis = STORED_ANALYSIS.dump_json(stored).decode()
            row.analysis_key = tasks.analysis_key(settings)
            row.pixel_digest = row.pixel_digest or report.pixel_digest

    def compare(self, known: Instance, repeat: Instance) -> None:
        """Find out what an object that came under a known UID is, and act on it."""
        digests = {
            each.id: each.pixel_digest or self.workers.digest_pixels(self.spool.read(each.file))
            for each in (known, repeat)
        }
        with self.ledger.transaction() as session:
            known, repeat = (session.get_one(Instance, each) for each in digests)
            known.pixel_digest, repeat.pixel_digest = digests.values()
            verdict = repeats.settle(session, known, repeat)
        if verdict is Repeat.RESEND:
            self.spool.discard(repeat.file)

    def answer(self, study_id: int, changes: int) -> None:
        """Encode and store a study's results, then queue them: a repeated send repeats the UIDs."""
        with self.ledger.transaction() as session:
            study = self._if_unchanged(session, study_id, changes)
            if study is None:
                return
            request = self._study_input(study)
            if study.current_run and study.current_run.key == request.run_key:
                study.state = StudyState.CLOSED
                return
        folder = results_folder(request.study_uid, request.revision)
        try:
            answer = self.workers.run(tasks.answer_study, request)
        except TaskError as error:
            self._give_up(study_id, changes, f"the results could not be encoded: {error}")
            return
        answer.save(self.spool.data_dir / folder)
        with self.ledger.transaction() as session:
            study = self._if_unchanged(session, study_id, changes)
            if study:
                self._record(study, answer.document)
        if study is None:
            shutil.rmtree(self.spool.data_dir / folder)

    def _if_unchanged(self, session: Session, study_id: int, changes: int) -> Study | None:
        study = session.get_one(Study, study_id)
        is_settled = study_id not in session.scalars(repeats.unsettled_study_ids()).all()
        is_due = is_complete(study, self.transfers, self.clock())
        return study if study.changes == changes and is_settled and is_due else None

    def _study_input(self, study: Study) -> StudyInput:
        selection, current, run = study.selection, study.current, study.current_run
        return StudyInput(
            study_uid=study.uid,
            selection=selection,
            reports={
                each.sop_uid: self._report(current[each.sop_uid]) for each in selection.analysed
            },
            headers={each.sop_uid: current[each.sop_uid].header for each in selection.mammograms},
            settings=self.config.analysis,
            created_at=datetime.fromtimestamp(self.clock()).astimezone(),
            revision=len(study.runs) + 1,
            predecessors=read_document(run.document).objects if run else (),
        )

    def _report(self, instance: Instance) -> ImageReport:
        stored = STORED_ANALYSIS.validate_json(instance.analysis or "")
        report = ImageReport(stored.result, instance.pixel_digest or "", tissue=stored.tissue)
        png = self.spool.read(instance.file and picture_name(instance.file))
        return (
            replace(report, picture=Picture(png, stored.placement))
            if png and stored.placement
            else report
        )

    def _record(self, study: Study, document: Document) -> None:
        for earlier in study.runs:
            earlier.cancel_undelivered()
        text = write_document(document).decode()
        run = Run(
            revision=document.revision, key=document.run_key, created_at=self.clock(), document=text
        )
        study.runs.append(run)
        run.queue(document.objects, self.config.destinations)
        study.state = StudyState.FAILED if document.encoding_errors else StudyState.CLOSED
        study.reason = "; ".join(f"could not encode {error}" for error in document.encoding_errors)
        _log_answer(study, document, self.config.studies.max_age_days)

    def _give_up(self, study_id: int, changes: int, reason: str) -> None:
        log.error("study %d: %s", study_id, reason)
        with self.ledger.transaction() as session:
            if study := self._if_unchanged(session, study_id, changes):
                study.state, study.reason = StudyState.FAILED, reason


def _log_answer(study: Study, document: Document, max_age_days: int) -> None:
    log.info("study %d: revision %d: %s", study.id, document.revision, wording.headline(document))
    if study.reason:
        log.error("study %d: some results could not be encoded; see `mammocad status`", study.id)
    if study.is_withheld:
        log.warning(
            "study %d: older than %d days, so not delivered; `mammocad reprocess %d` releases it",
            *(study.id, max_age_days, study.id),
        )
