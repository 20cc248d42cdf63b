"""Querying the PACS, and retrieving from it, in the Study Root model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta

from pydicom import Dataset, uid
from pynetdicom import build_context, build_role, evt
from pynetdicom.sop_class import (  # type: ignore[attr-defined]
    StudyRootQueryRetrieveInformationModelFind,
    StudyRootQueryRetrieveInformationModelGet,
    StudyRootQueryRetrieveInformationModelMove,
)

from node import RESEARCH_NAME
from node.config.peers import Archive
from node.config.root import Config
from node.imaging.attributes import calendar_date, clock_time, text, values
from node.imaging.building import item
from node.imaging.decoding import DECODABLE, LOSSY
from node.intake.description import Patient, read_patient, read_uid
from node.intake.eligibility import ANALYSED_CLASSES, Policy, declared_as_other
from node.pacs.association import UNCOMPRESSED, Call, UnreachableError, calling, uncompressed

FIND = StudyRootQueryRetrieveInformationModelFind
RETRIEVE = {
    "move": StudyRootQueryRetrieveInformationModelMove,
    "get": StudyRootQueryRetrieveInformationModelGet,
}
_PENDING = (0xFF00, 0xFF01)
_RESULT_MODALITIES = ("SR", "OT", "PR")
_MINUTES_A_DAY = 24 * 60


class RetrievalError(Exception):
    """The archive answered, but did not give all that was asked for."""


@dataclass(frozen=True)
class Listing:
    """A study as the archive lists it."""

    uid: str
    day: date | None
    time: str
    accession: str
    patient: Patient


@dataclass(frozen=True)
class _Answers:
    rows: list[Dataset]
    is_cut_short: bool


class Consultation:
    """One association with the archive."""

    def __init__(self, config: Config, archive: Archive, call: Call) -> None:
        self._config, self._archive, self._call = config, archive, call
        self.may_have_missed = False
        """Whether some query failed, or was cut short and could not be narrowed."""

    def study(self, study_uid: str) -> list[Listing]:
        """Return its entries for one study: none, or one for each patient that has it."""
        found = map(_listing, self._studies(StudyInstanceUID=study_uid).rows)
        return [each for each in found if each.uid == study_uid]

    def with_accession(self, accession: str) -> list[Listing]:
        """Return the studies of an accession number, in which * and ? are no wildcards."""
        charset = {} if accession.isascii() else {"SpecificCharacterSet": "ISO_IR 192"}
        found = map(_listing, self._studies(AccessionNumber=accession, **charset).rows)
        return [each for each in found if each.uid and each.accession == accession]

    def between(self, first: date, last: date) -> Iterator[Listing]:
        """Yield the mammography studies of some days, from the last backwards."""
        seen = {""}
        for modality in self._archive.modalities:
            for each in map(_listing, self._of_days(first, last, modality)):
                if each.uid not in seen and first <= (each.day or first) <= last:
                    seen.add(each.uid)
                    yield each

    def has_result(self, study_uid: str) -> bool:
        """Whether it holds a series of mammocad's. Another product's SR does not count."""
        try:
            series = self._series(study_uid, _RESULT_MODALITIES).rows
        except RetrievalError:  # one study must not stop the search, nor get a second result
            self.may_have_missed = True
            return True
        return any(text(x, "SeriesDescription").startswith(RESEARCH_NAME) for x in series)

    def fetch(self, study_uid: str) -> bool:
        """Retrieve a study's 2D series, and say whether it has any."""
        queries = list(self._retrievals(study_uid))
        for query in queries:
            self._retrieve(query)
        return bool(queries)

    def _retrievals(self, study_uid: str) -> Iterator[Dataset]:
        answers = self._series(study_uid, self._archive.modalities)
        if answers.is_cut_short:  # rather too much than part of the study
            yield item(QueryRetrieveLevel="STUDY", StudyInstanceUID=study_uid)
            return
        for series in answers.rows:
            keys = {"StudyInstanceUID": study_uid}
            keys["SeriesInstanceUID"] = read_uid(series, "SeriesInstanceUID")
            if keys["SeriesInstanceUID"] and self._may_be_2d(series, keys):
                yield item(QueryRetrieveLevel="SERIES", **keys)

    def _of_days(self, first: date, last: date, modality: str) -> Iterator[Dataset]:
        days = "-".join(each.isoformat().replace("-", "") for each in dict.fromkeys((first, last)))
        answers = self._studies(StudyDate=days, ModalitiesInStudy=modality)
        if self._is_suspect(answers) and first < last:
            middle = first + (last - first) // 2
            yield from self._of_days(middle + timedelta(days=1), last, modality)
            yield from self._of_days(first, middle, modality)
            return
        if self._is_suspect(answers):
            keys = {"StudyDate": days, "ModalitiesInStudy": modality}
            yield from self._of_minutes(0, _MINUTES_A_DAY, answers, keys)
        yield from answers.rows  # even so: a study without a time is in no part of its day

    def _of_minutes(
        self, start: int, end: int, whole: _Answers, keys: dict[str, str]
    ) -> Iterator[Dataset]:
        middle = (start + end) // 2
        spans = [(middle, end), (start, middle)] if middle > start else []
        halves = {x: self._studies(StudyTime="-".join(map(_clock, x)), **keys) for x in spans}
        if all(each.rows == whole.rows for each in halves.values()):  # it ignores the time
            self.may_have_missed = True
            return
        for span, answers in halves.items():
            if self._is_suspect(answers):
                yield from self._of_minutes(*span, answers, keys)
            yield from answers.rows

    def _is_suspect(self, answers: _Answers) -> bool:
        return answers.is_cut_short or len(answers.rows) >= self._archive.most_answers

    def _studies(self, **keys: str) -> _Answers:
        asked = ("StudyInstanceUID", "StudyDate", "AccessionNumber", "PatientID", "PatientName")
        blank = dict.fromkeys((*asked, "StudyTime", "IssuerOfPatientID", "PatientBirthDate"), "")
        return self._find("STUDY", **blank | keys)

    def _series(self, study_uid: str, modalities: tuple[str, ...]) -> _Answers:
        keys = {"StudyInstanceUID": study_uid, "SeriesInstanceUID": "", "SeriesDescription": ""}
        parts = {each: self._find("SERIES", Modality=each, **keys) for each in modalities}
        rows = [
            row
            for modality, answers in parts.items()
            for row in answers.rows
            if text(row, "Modality") in (modality, "")
        ]
        return _Answers(rows, any(map(self._is_suspect, parts.values())))

    def _may_be_2d(self, series: Dataset, keys: dict[str, str]) -> bool:
        """Class and type are optional keys; an archive that lacks them leaves the description."""
        policy = Policy(self._config.studies.synthetic_descriptions)
        answers = self._find("IMAGE", SOPInstanceUID="", SOPClassUID="", ImageType="", **keys)
        unknown = [Dataset()] if self._is_suspect(answers) or not answers.rows else []
        for image in answers.rows + unknown:
            image.SeriesDescription = text(series, "SeriesDescription")
            classes = set(values(image, "SOPClassUID"))
            is_tomo = not classes and "TOMO" in image.SeriesDescription.upper()
            if classes <= retrieved_classes(self._archive) and not (
                is_tomo or any(declared_as_other(image, policy))
            ):
                return True
        return False

    def _find(self, level: str, **keys: str) -> _Answers:
        rows, status = [], None
        query = item(QueryRetrieveLevel=level, **keys)
        for response, row in self._ready(FIND).association.send_c_find(query, FIND):
            status = response.get("Status")
            rows += [row] if status in _PENDING and row is not None else []
        if status is None:
            raise UnreachableError("it gave no answer to a query")
        # Archives end a capped list with Cancel, Out of Resources or a warning.
        if status and not rows and level != "IMAGE" and status >> 8 not in (0xA7, 0xFE):
            raise RetrievalError(f"a query failed with status {status:04X}")
        return _Answers(rows, is_cut_short=status != 0)

    def _retrieve(self, query: Dataset) -> None:
        model = RETRIEVE[self._archive.retrieve]
        association, own_title = self._ready(model).association, self._config.listen.ae_title
        *_, (last, _) = (
            association.send_c_move(query, own_title, model)
            if self._archive.retrieve == "move"
            else association.send_c_get(query, model)
        )
        if (status := last.get("Status")) is None:
            raise UnreachableError("it gave no answer to a retrieval")
        if status == 0xA801:
            raise UnreachableError(f"it does not know {own_title} as a destination for C-MOVE")
        if status not in (0, 0xB000) or last.get("NumberOfFailedSuboperations"):
            raise RetrievalError(f"the archive did not send every image (status {status:04X})")

    def _ready(self, model: uid.UID) -> Call:
        if not self._call.accepts(model):
            raise UnreachableError(f"it does not take {model.name}")
        if not self._call.association.is_established:
            raise UnreachableError("it broke off the association")
        self._call.deadline.allow(self._archive.timeout_seconds)
        return self._call


def retrieved_classes(archive: Archive) -> frozenset[uid.UID]:
    """Return the classes of image that are worth retrieving."""
    return ANALYSED_CLASSES - (
        {uid.SecondaryCaptureImageStorage} if not archive.secondary_capture else set()
    )


@contextmanager
def consulting(
    config: Config, on_store: Callable[[evt.Event], Dataset] | None = None
) -> Iterator[Consultation]:
    """Call the archive. `on_store` takes what C-GET brings; C-MOVE brings it to the listener."""
    archive = config.archive
    assert archive, "the caller has seen that there is one"
    contexts = [uncompressed(FIND), uncompressed(RETRIEVE[archive.retrieve])]
    classes = sorted(retrieved_classes(archive)) if on_store and archive.retrieve == "get" else []
    # A context for each syntax, so that the archive can send each image as it has it.
    others = sorted(DECODABLE - set(UNCOMPRESSED), key=lambda syntax: (syntax in LOSSY, syntax))
    for sop_class in classes:
        contexts += [uncompressed(sop_class), *(build_context(sop_class, x) for x in others)]
    roles = [build_role(each, scp_role=True) for each in classes]
    handlers = [(evt.EVT_C_STORE, on_store)] if classes else []
    with calling(config, archive, contexts, handlers, roles) as call:
        yield Consultation(config, archive, call)


def _listing(row: Dataset) -> Listing:
    day, accession = calendar_date(row, "StudyDate"), text(row, "AccessionNumber")
    study_uid, time = read_uid(row, "StudyInstanceUID"), clock_time(row, "StudyTime")
    return Listing(study_uid, day, time, accession, read_patient(row))


def _clock(minute: int) -> str:
    return f"{minute // 60:02}{minute % 60:02}00" if minute < _MINUTES_A_DAY else "235959.999999"
