"""The node's units of work. Each reads the ledger, waits for a worker, and writes the ledger."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy.orm import Session

from node import durable, metrics
from node.config.root import Config
from node.errors import TaskError
from node.intake import repeats
from node.intake.completion import Transfers, is_complete
from node.intake.spool import Spool, picture_name, results_folder
from node.ledger import audit, devices
from node.ledger.database import Ledger
from node.ledger.states import Action, StudyState
from node.ledger.tables import UNKNOWN_SUSPICION, Instance, Run, Study, Trash
from node.pacs.routing import settings_of
from node.reports.status import why_withheld
from node.results import wording
from node.results.document import Document, read_document, write_document
from node.work import tasks
from node.work.dispatch import dispatch, study_route
from node.work.requests import settings_key
from node.work.stored import keep_report, stored_report
from node.work.tasks import ImageReport, StudyInput
from node.work.workers import Workers
from processing.pipeline import failed_image
from processing.records import Status, StudyResult
from processing.settings import AnalysisSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Jobs:
    """Everything that a job needs. Any job can be cut off at any point, and run again."""

    config: Config
    ledger: Ledger
    spool: Spool
    workers: Workers
    transfers: Transfers
    clock: Callable[[], float] = time.time

    def analyse(self, instance: Instance, settings: AnalysisSettings) -> None:
        """Analyse one image and keep the result."""
        acquisition = instance.description.acquisition
        assert acquisition, "only images are analysed"
        assert instance.file, "images keep their file's name"
        if instance.is_stored and self.spool.has(instance.file):
            file = self.spool.data_dir / instance.file
            report = self.workers.analyse(file, acquisition, settings)
        else:
            report = ImageReport(failed_image("the image is no longer stored", settings))
        if report.picture:
            durable.write(self.spool.data_dir / picture_name(instance.file), report.picture.png)
        with self.ledger.transaction() as session:
            row = session.get(Instance, instance.id)
            if row is None or (row.file, row.is_stored) != (instance.file, instance.is_stored):
                session.add(Trash(name=picture_name(instance.file)))
                return
            keep_report(row, report)
            row.analysis_key, row.study.stored_bytes = tasks.analysis_key(settings), None

    def compare(self, known: Instance, repeat: Instance) -> None:
        """Find out what an object that came under a known UID is, and act on it."""
        digests = {
            each.id: each.pixel_digest or self.workers.digest_pixels(self.spool.read(each.file))
            for each in (known, repeat)
        }
        with self.ledger.transaction() as session:
            first, second = (session.get(Instance, each) for each in digests)
            if first and second:
                first.pixel_digest, second.pixel_digest = digests.values()
                repeats.settle(session, self.spool, first, second)

    def answer(self, study_id: int, changes: int) -> None:
        """Encode and store a study's results, then queue them: a repeated send repeats the UIDs."""
        with self.ledger.transaction() as session:
            if (study := self._if_unchanged(session, study_id, changes)) is None:
                return
            request, run = self._study_input(study), study.current_run
            if run and run.key == request.run_key:
                self._reaffirm(study, read_document(run.document))
                return
        folder = results_folder(request.study_uid, request.revision)
        try:
            answer = self.workers.run(tasks.answer_study, request)
        except TaskError as error:
            self.give_up(study_id, f"the results could not be encoded: {error}", changes)
            return
        answer.save(self.spool.data_dir / folder)
        with self.ledger.transaction() as session:
            if study := self._if_unchanged(session, study_id, changes):
                self._record(session, study, answer.document)
        if study is None:
            self.spool.discard(folder)

    def give_up(self, study_id: int, reason: str, changes: int | None = None) -> None:
        """Fail a study visibly, unless it has changed since that count."""
        log.error("study %(study)d: failed: %(cause)s", {"study": study_id, "cause": reason})
        with self.ledger.transaction() as session:
            study = session.get_one(Study, study_id)
            if study.state is StudyState.OPEN and changes in (None, study.changes):
                study.close(StudyState.FAILED, reason)

    def _if_unchanged(self, session: Session, study_id: int, changes: int) -> Study | None:
        study = session.get_one(Study, study_id)
        is_settled = study_id not in session.scalars(repeats.unsettled_study_ids()).all()
        is_due = study.state is StudyState.OPEN and is_complete(study, self.transfers, self.clock())
        return study if study.changes == changes and is_settled and is_due else None

    def _study_input(self, study: Study) -> StudyInput:
        selection, current = study.selection, study.current
        predecessor = study.sent_run or study.current_run
        return StudyInput(
            study_uid=study.uid,
            selection=selection,
            reports={
                each.sop_uid: stored_report(current[each.sop_uid], self.spool)
                for each in selection.analysed
            },
            headers={each.sop_uid: current[each.sop_uid].header for each in selection.mammograms},
            settings=settings_of(self.config, study_route(self.config, study)),
            created_at=datetime.fromtimestamp(self.clock(), self.config.zone),
            revision=study.revisions + 1,
            predecessors=read_document(predecessor.document).objects if predecessor else (),
        )

    def _reaffirm(self, study: Study, document: Document) -> None:
        """The result stands. A person who asked for it may want it sent."""
        if study.request and not study.request.schedule:
            dispatch(self.config, study, document, self.clock())
        self._close(study, document)

    def _record(self, session: Session, study: Study, document: Document) -> None:
        run = Run(
            revision=document.revision,
            key=document.run_key,
            created_at=self.clock(),
            answer_seconds=None
            if study.request or study.is_upload
            else self.clock() - study.last_object_at,
            is_withdrawn=False,
            headline=wording.headline(document),
            document=write_document(document),
        )
        study.runs.append(run)
        study.revisions, study.stored_bytes = run.revision, None
        dispatch(self.config, study, document, self.clock())
        actor = f"{audit.NODE}, route {study_route(self.config, study).name}"
        audit.record(session, Action.ANALYSED, actor, study, f"revision {run.revision}")
        if run.answer_seconds is not None:
            metrics.ANSWER_SECONDS.observe(run.answer_seconds)
        if not study.is_upload:
            devices.tally(session, study, document)
        self._close(study, document)
        _log_answer(study, run)

    def _close(self, study: Study, document: Document) -> None:
        study.settings_key, study.is_partial = settings_key(self.config), False
        if errors := document.encoding_errors:
            study.close(StudyState.FAILED, "; ".join(f"could not encode {x}" for x in errors))
        elif document.result.images and not document.result.is_complete:
            study.close(StudyState.INCOMPLETE, "; ".join(_failures(document)))
        else:
            study.close(StudyState.CLOSED)
        _list_result(study, document.result)


def _list_result(study: Study, result: StudyResult) -> None:
    density = result.compositions[-1].density
    study.density, study.rank = density.category if density else "", UNKNOWN_SUSPICION
    if result.score:
        study.score = result.score.estimate
        study.marks = sum(len(each.required_marks) for each in result.images.values())
        study.rank = study.score if result.is_complete else UNKNOWN_SUSPICION


def _failures(document: Document) -> list[str]:
    result = document.result
    of_images = (
        f"{document.images[sop_uid].label}: {reason}"
        for sop_uid, image in result.images.items()
        for reason in (*(each.reason for each in image.failures), image.anatomy_failure)
        if reason
    )
    outcomes = [each.outcome for each in result.compositions] + [x.outcome for x in result.pairs]
    of_study = (f"{x.kind}: {x.reason}" for x in outcomes if x.status is Status.FAILED)
    return list(dict.fromkeys(of_images)) or list(dict.fromkeys(of_study))


def _log_answer(study: Study, run: Run) -> None:
    facts = {"study": study.id, "revision": run.revision, "headline": run.headline}
    log.info("study %(study)d: revision %(revision)d: %(headline)s", facts)
    if study.state is not StudyState.CLOSED:
        facts = {"study": study.id, "state": study.state}
        log.error("study %(study)d is %(state)s; `mammocad status %(study)d` says why", facts)
    if run.withheld:
        facts = {"study": study.id, "cause": why_withheld(run.withheld, study.id)}
        log.warning("study %(study)d: not sent: %(cause)s", facts)
