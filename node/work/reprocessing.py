"""Works through the requests to reprocess a study, one at a time and behind live studies."""

import logging
import time
from collections.abc import Callable, Iterator

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from node.config.root import Config
from node.intake.negotiation import archive_caller
from node.intake.spool import Spool
from node.intake.storing import Storing
from node.ledger import lookup
from node.ledger.database import Ledger
from node.ledger.states import GIVEN_UP, Priority, RequestState, Sending, Standing, StudyState
from node.ledger.tables import FORWARDED, Request, Run, Study
from node.loop import Loop, retry_seconds
from node.pacs.archive import Listing, RetrievalError, consulting
from node.pacs.association import UnreachableError
from node.pacs.routing import addressees
from node.results.document import read_document
from node.work.dispatch import lacking, study_route
from node.work.scheduling import is_within_hours

log = logging.getLogger(__name__)

# One is retrieved while the other is analysed.
MOST_AT_ONCE = 2
RETRIEVAL_ATTEMPTS = 3
BROKEN_OFF = "its retrieval was broken off"


class Reprocessor(Loop):
    """Fetches and confirms each study as needed, then opens it for the coordinator."""

    def __init__(
        self,
        config: Config,
        ledger: Ledger,
        storing: Storing,
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__("reprocessor")
        self._config, self._ledger, self._storing, self._clock = config, ledger, storing, clock
        self._spool = Spool.of(config)

    def start(self) -> None:
        """Begin with no request left half fetched."""
        with self._ledger.transaction() as session:
            _recover(session)
        super().start()

    def step(self) -> bool:
        """Begin the next request, if one may begin."""
        with self._ledger.transaction() as session:
            _recover(session)
            if self._is_draining or (request := next(self._startable(session), None)) is None:
                return False
            study = lookup.entered(session, request.study_uid)
            fetches = request.fetches or (self._lacks_images(study) and not study.is_upload)
            self._claim(session, request, study)
        try:
            listings = self._consult(request, fetches=fetches)
            with self._ledger.transaction() as session:
                self._begin(session, session.get_one(Request, request.id), listings)
        except Exception as error:
            self._note_failure(request.id, error)
        self._storing.on_stored()
        return True

    def _startable(self, session: Session) -> Iterator[Request]:
        now = self._clock()
        running = select(func.count()).where(Request.state == RequestState.RUNNING)
        waiting = select(Request).where(
            Request.state == RequestState.WAITING, Request.next_attempt_at <= now
        )
        if session.scalars(running).one() >= MOST_AT_ONCE:
            return
        yield from _first_free(session, waiting.where(Request.schedule.is_(None)))
        for schedule in () if self._spool.is_full else self._config.schedules:
            timetable = lookup.timetable_of(session, schedule.name)
            is_paced = timetable and now >= timetable.started_at + 3600 / schedule.studies_per_hour
            if is_paced and is_within_hours(self._config, schedule, now) and _is_idle(session, now):
                yield from _first_free(session, waiting.where(Request.schedule == schedule.name))

    def _lacks_images(self, study: Study) -> bool:
        stored = {x.sop_uid for x in study.instances if x.is_stored and self._spool.has(x.file)}
        wanted = {each.sop_uid for each in study.selection.analysed}
        return study.is_partial or not study.selection.mammograms or not wanted <= stored

    def _claim(self, session: Session, request: Request, study: Study) -> None:
        request.state, study.request = RequestState.FETCHING, request
        if study.state is not StudyState.OPEN:
            study.priority = Priority.BACKGROUND if request.schedule else Priority.LOW
        study.is_partial |= bool(self._config.archive) and not study.selection.mammograms
        if request.schedule and (timetable := lookup.timetable_of(session, request.schedule)):
            timetable.started_at = self._clock()
        for each in () if request.schedule else study.deliveries:
            if each.kind == FORWARDED and each.state in GIVEN_UP:
                each.requeue(self._clock())

    def _consult(self, request: Request, *, fetches: bool) -> list[Listing]:
        if not (archive := self._config.archive) or not (fetches or request.confirms):
            return []
        caller = archive_caller(archive, archive.host, self._config.listen.ae_title)
        with consulting(self._config, lambda event: self._storing.answer(event, caller)[0]) as pacs:
            listings, began_at = pacs.study(request.study_uid), self._clock()
            was_sent = bool(listings) and fetches and pacs.fetch(request.study_uid)
        if fetches and not listings:
            raise RetrievalError("the archive does not have it")
        with self._ledger.reading() as session:
            if was_sent and lookup.entered(session, request.study_uid).last_object_at < began_at:
                raise RetrievalError("the archive sent it, but not to this node")
        return listings

    def _begin(self, session: Session, request: Request, listings: list[Listing]) -> None:
        study = lookup.entered(session, request.study_uid)
        if study.request is not request:  # it was forgotten meanwhile
            return
        study.is_partial &= not listings
        if study.selection.mammograms and self._lacks_images(study):
            raise RetrievalError("its images are no longer stored; send them again")
        request.reason = _doubt(study, listings) if request.confirms else ""
        request.state, request.is_confirmed = RequestState.RUNNING, not request.reason
        if run := study.current_run:
            self._forget_failures(run, request)
        study.settle_seconds = study.quiet_seconds = 0
        study.reopen()

    def _forget_failures(self, run: Run, request: Request) -> None:
        """A revision follows only if images, settings or models changed, or a failure passes."""
        document, current = read_document(run.document), run.study.current
        for sop_uid, image in document.result.images.items():
            if (image.failures or image.anatomy_failure) and sop_uid in current:
                current[sop_uid].analysis_key = None
        wanted = addressees(self._config, study_route(self._config, run.study))
        is_needed = request.sending is not Sending.NEVER and lacking(run, document, wanted)
        is_gone = not (run.is_stored and self._spool.has(run.folder))
        if not request.schedule and (document.encoding_errors or (is_needed and is_gone)):
            run.key = ""  # so that the same analysis is encoded anew

    def _note_failure(self, request_id: int, error: Exception) -> None:
        is_outage = isinstance(error, UnreachableError)
        is_foreseen = is_outage or isinstance(error, RetrievalError)
        cause = str(error) if is_foreseen else f"internal error ({type(error).__name__})"
        with self._ledger.transaction() as session:
            request = session.get_one(Request, request_id)
            if request.state is not RequestState.FETCHING:
                return
            study = _put_back(session, request, f"the archive: {cause}" if is_outage else cause)
            request.failures, request.outages = request.failures + 1, request.outages + is_outage
            request.next_attempt_at = self._clock() + retry_seconds(request.failures)
            if request.failures - request.outages >= RETRIEVAL_ATTEMPTS:
                request.state = RequestState.FAILED
                if study.is_partial:
                    study.close(StudyState.FAILED, f"not retrieved: {cause}")
        facts = {"study": study.id, "cause": request.reason}
        log.warning("study %(study)d: not reprocessed: %(cause)s", facts, exc_info=not is_foreseen)


def _recover(session: Session) -> None:
    """Put back a request that a stop, or a full disk, left in the middle of fetching."""
    for request in session.scalars(select(Request).filter_by(state=RequestState.FETCHING)).all():
        _put_back(session, request, BROKEN_OFF)


def _is_idle(session: Session, now: float) -> bool:
    """Whether no live study has work for the workers."""
    live = select(Study.id).where(
        Study.state == StudyState.OPEN,
        Study.priority < Priority.BACKGROUND,
        Study.idle_until <= now,
    )
    return session.scalar(live.limit(1)) is None


def _first_free(session: Session, waiting: Select[Request]) -> Iterator[Request]:
    """One that keeps failing comes last. A schedule leaves alone a study that is arriving."""
    for request in session.scalars(waiting.order_by(Request.failures, Request.id).limit(20)).all():
        study = lookup.entered(session, request.study_uid)
        if not study.request and not (request.schedule and study.state is StudyState.OPEN):
            yield request


def _put_back(session: Session, request: Request, reason: str) -> Study:
    """Part of a study must not be answered as if it were all."""
    study = lookup.entered(session, request.study_uid)
    request.state, request.reason, study.request = RequestState.WAITING, reason, None
    if study.state is StudyState.OPEN and (study.is_partial or request.schedule):
        study.close(StudyState.FAILED, f"not retrieved: {reason}")
    return study


def _doubt(study: Study, listings: list[Listing]) -> str:
    """Say why the archive does not confirm whose study it is: patients are merged and corrected."""
    if not listings:
        return "the archive does not have the study"
    # Corrected images that have just been fetched may not have replaced the old ones yet.
    newer = {x.sop_uid: x.description for x in study.instances if x.standing is Standing.UNCOMPARED}
    patients = {newer.get(each.sop_uid, each).patient for each in study.selection.mammograms}
    if any(each.patient.contradicts(patient) for each in listings for patient in patients):
        return "the archive has the study under another patient"
    return ""
