"""The ledger's tables. Times are seconds since the epoch; files are relative to the data folder.

Long columns come last: SQLite reads through them to reach any that follow.
"""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date

from sqlalchemy import (
    JSON,
    ForeignKey,
    Index,
    UniqueConstraint,
    text,
)
from sqlalchemy.orm import Mapped, mapped_column, relationship

from node.intake.description import Description
from node.intake.selection import Selection, as_conflict, select
from node.intake.spool import picture_name, results_folder
from node.ledger.columns import Base, Deflated
from node.ledger.states import (
    OUTSTANDING,
    Action,
    DeliveryState,
    Priority,
    RequestState,
    Role,
    Say,
    Sending,
    Standing,
    StudyState,
    Withholding,
)
from node.reports.picture import Placement

FORWARDED = "forwarded object"
# What is not known must not sort as low.
NO_RESULT_DUE, UNKNOWN_SUSPICION = -1.0, 2.0
# A job may outlive its row, and must not find another patient's under the same number.
_NUMBERS_NEVER_RECUR = {"sqlite_autoincrement": True}


def searchable(words: str) -> str:
    """Return text without case, accents and the punctuation of names."""
    letters = unicodedata.normalize("NFKD", words.casefold())
    return re.sub(
        r"[\s^,=]+", " ", "".join(x for x in letters if not unicodedata.combining(x))
    ).strip()


class Study(Base):
    """A Study Instance UID. Logs name it by `id`, which says nothing about the patient."""

    __tablename__ = "studies"
    __table_args__ = (
        Index("ix_studies_turn", "state", "priority"),
        Index("ix_studies_stored", "last_object_at", sqlite_where=text("stored_bytes > 0")),
    )

    uid: Mapped[str] = mapped_column(unique=True)
    accession: Mapped[str] = mapped_column(index=True, default="")
    study_date: Mapped[date | None] = mapped_column(index=True)
    patient_name: Mapped[str] = mapped_column(default="")
    patient_id: Mapped[str] = mapped_column(default="")
    search_text: Mapped[str] = mapped_column(default="")
    score: Mapped[float | None]
    marks: Mapped[int | None]
    density: Mapped[str] = mapped_column(default="")
    rank: Mapped[float] = mapped_column(index=True, default=NO_RESULT_DUE)
    """Its place when sorted by suspicion."""
    is_upload: Mapped[bool] = mapped_column(index=True, default=False)
    state: Mapped[StudyState] = mapped_column(index=True, default=StudyState.CLOSED)
    reason: Mapped[str] = mapped_column(default="")
    priority: Mapped[int] = mapped_column(default=Priority.NORMAL)
    changes: Mapped[int] = mapped_column(default=0)
    """Counts changes, so that an answer prepared before one is thrown away."""
    last_object_at: Mapped[float] = mapped_column(index=True, default=0.0)
    settle_seconds: Mapped[float] = mapped_column(default=0.0)
    quiet_seconds: Mapped[float] = mapped_column(default=0.0)
    idle_until: Mapped[float] = mapped_column(default=0.0)
    """Until then it only waits for more images, and the plan need not look at it."""
    is_old: Mapped[bool] = mapped_column(default=False)
    is_released: Mapped[bool] = mapped_column(default=False)
    """A result was sent on request, so its age no longer matters."""
    is_partial: Mapped[bool] = mapped_column(default=False)
    """Its retrieval was begun and not finished."""
    revisions: Mapped[int] = mapped_column(default=0)
    settings_key: Mapped[str | None] = mapped_column(index=True)
    """Of the configuration that last answered it; None once its images are gone."""
    stored_bytes: Mapped[int | None] = mapped_column(index=True)
    """None until its files are measured again."""
    request_id: Mapped[int | None] = mapped_column(ForeignKey("requests.id"))

    request: Mapped[Request | None] = relationship()
    """The one that it is being reprocessed for."""
    instances: Mapped[list[Instance]] = relationship(back_populates="study", order_by="Instance.id")
    runs: Mapped[list[Run]] = relationship(back_populates="study", order_by="Run.revision")
    deliveries: Mapped[list[Delivery]] = relationship(
        back_populates="study", order_by="Delivery.id"
    )
    readings: Mapped[list[Reading]] = relationship(back_populates="study", order_by="Reading.id")

    @property
    def current(self) -> dict[str, Instance]:
        """The object that stands for each SOP Instance UID: an image if there is one."""
        ranked = sorted(self._counted, key=lambda e: (bool(e.file), e.standing is Standing.CURRENT))
        return {each.sop_uid: each for each in ranked}

    @property
    def selection(self) -> Selection:
        """Which of its objects are analysed."""
        current = self.current
        return select(
            [
                as_conflict(each.description, is_alone=current[each.sop_uid] is each)
                if each.standing is Standing.CONFLICT
                else each.description
                for each in self._counted
            ]
        )

    @property
    def _counted(self) -> list[Instance]:
        return [e for e in self.instances if e.standing in (Standing.CURRENT, Standing.CONFLICT)]

    @property
    def current_run(self) -> Run | None:
        """The latest result, unless a correction has withdrawn it."""
        return self.runs[-1] if self.runs and not self.runs[-1].is_withdrawn else None

    @property
    def sent_run(self) -> Run | None:
        """The latest result that its destinations hold or are to get."""
        return last_sent(self.runs)

    @property
    def files(self) -> set[str]:
        """The files and result folders that it has on disk."""
        images = [each.file for each in self.instances if each.file and each.is_stored]
        return {
            *images,
            *map(picture_name, images),
            *(run.folder for run in self.runs if run.is_stored),
            *(x.file for x in self.deliveries if x.kind == FORWARDED and x.state in OUTSTANDING),
        }

    def label(self, mammograms: Sequence[Description]) -> None:
        """Take from its images what lists show and search by. Some may leave a value blank."""
        self.accession = next((x.accession for x in mammograms if x.accession), "")
        self.study_date = next((x.study_date for x in mammograms if x.study_date), None)
        self.patient_id = " / ".join(dict.fromkeys(x.patient.id for x in mammograms))
        names = {x.patient.name: x.shown_name for x in mammograms if x.shown_name}
        self.patient_name = " / ".join(names.values())
        self.search_text = searchable(f"{self.patient_name} {self.patient_id} {self.accession}")

    def reopen(self) -> None:
        """Have it answered again."""
        self.score, self.marks, self.density, self.rank = None, None, "", UNKNOWN_SUSPICION
        self.state, self.reason, self.idle_until = StudyState.OPEN, "", 0
        self.changes += 1

    def close(self, state: StudyState, reason: str = "") -> None:
        """Leave it until something happens to it, and end the request that it was open for."""
        self.state, self.reason = state, reason
        if state in (StudyState.CLOSED, StudyState.SKIPPED, StudyState.FORGOTTEN):
            self.score, self.marks, self.density, self.rank = None, None, "", NO_RESULT_DUE
        if self.request:
            has_failed = state in (StudyState.FAILED, StudyState.HELD)
            self.request.state = RequestState.FAILED if has_failed else RequestState.DONE
            self.request.reason = reason if has_failed else self.request.reason
            self.request = None


class Instance(Base):
    """An object that was acknowledged."""

    __tablename__ = "instances"
    __table_args__ = _NUMBERS_NEVER_RECUR

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    sop_uid: Mapped[str] = mapped_column(index=True)
    standing: Mapped[Standing] = mapped_column(index=True)
    calling: Mapped[str]
    called: Mapped[str]
    received_at: Mapped[float]
    file: Mapped[str | None] = mapped_column(index=True)
    """None for an object of a class that is never analysed."""
    is_stored: Mapped[bool] = mapped_column(default=False)
    file_digest: Mapped[str | None]
    pixel_digest: Mapped[str | None]
    analysis_key: Mapped[str | None]
    is_tallied: Mapped[bool] = mapped_column(default=False)
    """Whether its device's figures count it."""
    placement: Mapped[Placement | None]
    """Of its picture."""
    description: Mapped[Description]
    header: Mapped[bytes] = mapped_column(deferred=True)
    analysis: Mapped[bytes | None] = mapped_column(Deflated, deferred=True)

    study: Mapped[Study] = relationship(back_populates="instances")


class Run(Base):
    """One answer to a study."""

    __tablename__ = "runs"
    __table_args__ = (UniqueConstraint("study_id", "revision"), _NUMBERS_NEVER_RECUR)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    revision: Mapped[int]
    key: Mapped[str]
    created_at: Mapped[float]
    answer_seconds: Mapped[float | None]
    """Since the study's last object; None if it was reprocessed or uploaded."""
    withheld: Mapped[Withholding | None]
    is_withdrawn: Mapped[bool] = mapped_column(index=True, default=False)
    is_stored: Mapped[bool] = mapped_column(default=True)
    headline: Mapped[str]
    document: Mapped[bytes] = mapped_column(Deflated, deferred=True)

    study: Mapped[Study] = relationship(back_populates="runs")
    deliveries: Mapped[list[Delivery]] = relationship(back_populates="run", order_by="Delivery.id")

    @property
    def folder(self) -> str:
        """Where its files are."""
        return results_folder(self.study.uid, self.revision)

    def cancel_undelivered(self) -> None:
        """Send no more of it."""
        for delivery in self.deliveries:
            if delivery.state in OUTSTANDING:
                delivery.state = DeliveryState.CANCELLED


def last_sent(runs: Sequence[Run]) -> Run | None:
    """Return the latest of some results that is neither withheld nor withdrawn."""
    return next((x for x in reversed(runs) if not (x.withheld or x.is_withdrawn)), None)


class Delivery(Base):
    """One result, or one forwarded object, for one destination."""

    __tablename__ = "deliveries"
    __table_args__ = (
        Index("ix_deliveries_turn", "destination", "state", "next_attempt_at"),
        Index("ix_deliveries_object", "sop_uid", "destination", "state"),
        _NUMBERS_NEVER_RECUR,
    )

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    run_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"), index=True)
    destination: Mapped[str]
    kind: Mapped[str]
    sop_class_uid: Mapped[str]
    sop_uid: Mapped[str]
    file: Mapped[str] = mapped_column(index=True)
    file_digest: Mapped[str | None]
    """Of a forwarded object."""
    queued_at: Mapped[float]
    state: Mapped[DeliveryState] = mapped_column(index=True, default=DeliveryState.PENDING)
    was_offered: Mapped[bool] = mapped_column(default=False)
    """Set before it goes on the wire: the destination may hold it even if no answer came."""
    failures: Mapped[int] = mapped_column(default=0)
    next_attempt_at: Mapped[float] = mapped_column(default=0.0)
    """Before its first attempt, its study's priority: long past, and in the right order."""
    transaction_root: Mapped[str | None] = mapped_column(index=True)
    """How the UIDs of its requests for commitment begin."""
    reason: Mapped[str] = mapped_column(default="")

    study: Mapped[Study] = relationship(back_populates="deliveries")
    run: Mapped[Run | None] = relationship(back_populates="deliveries")

    def requeue(self, now: float) -> None:
        """Try it again as if it were new."""
        self.state, self.reason, self.failures = DeliveryState.PENDING, "", 0
        self.queued_at, self.next_attempt_at = now, 0


class Outage(Base):
    """A destination that could not be reached at the last attempt."""

    __tablename__ = "outages"

    destination: Mapped[str] = mapped_column(unique=True)
    since: Mapped[float]
    reason: Mapped[str]


class Request(Base):
    """A schedule's or a user's wish to have one study reprocessed."""

    __tablename__ = "requests"
    __table_args__ = (Index("ix_requests_turn", "state", "schedule"),)

    study_uid: Mapped[str] = mapped_column(index=True)
    schedule: Mapped[str | None]
    """None if a user asked."""
    sending: Mapped[Sending]
    fetches: Mapped[bool]
    """Whether to retrieve the study even if the node has its images."""
    confirms: Mapped[bool]
    is_confirmed: Mapped[bool] = mapped_column(default=False)
    state: Mapped[RequestState] = mapped_column(index=True, default=RequestState.WAITING)
    failures: Mapped[int] = mapped_column(default=0)
    outages: Mapped[int] = mapped_column(default=0)
    """How many of those were only because the archive was away."""
    next_attempt_at: Mapped[float] = mapped_column(default=0.0)
    reason: Mapped[str] = mapped_column(default="")


class Timetable(Base):
    """What a schedule has done."""

    __tablename__ = "timetables"

    schedule: Mapped[str] = mapped_column(unique=True)
    fired_at: Mapped[float]
    """When it last fired, or was first configured."""
    is_due: Mapped[bool] = mapped_column(default=False)
    """It has fired, and its studies are not chosen yet."""
    started_at: Mapped[float] = mapped_column(default=0.0)
    """When it last began a study."""
    outcome: Mapped[str] = mapped_column(default="")


class Reading(Base):
    """What one user has said of a study."""

    __tablename__ = "readings"
    __table_args__ = (UniqueConstraint("study_id", "reader"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    reader: Mapped[str]
    revision: Mapped[int]
    """Of the result that was last in view."""
    images: Mapped[list[str]] = mapped_column(JSON)
    """The UIDs of those that it searched."""
    is_finished: Mapped[bool] = mapped_column(default=False)
    """The reader has seen nothing else."""
    density: Mapped[str] = mapped_column(default="")
    asymmetry: Mapped[list[str]] = mapped_column(JSON, default=list)
    """The comparison of the sides at that density, in words."""

    study: Mapped[Study] = relationship(back_populates="readings")
    opinions: Mapped[list[Opinion]] = relationship(
        cascade="all, delete-orphan", order_by="Opinion.id"
    )


class Opinion(Base):
    """A reader's say on a mark, or a mark of their own."""

    __tablename__ = "opinions"
    __table_args__ = _NUMBERS_NEVER_RECUR

    reading_id: Mapped[int] = mapped_column(ForeignKey("readings.id"), index=True)
    sop_uid: Mapped[str]
    finding: Mapped[str | None]
    kind: Mapped[str]
    say: Mapped[Say]
    box: Mapped[list[float]] = mapped_column(JSON)
    """Two corners, in the image's own pixels."""


class DeviceWeek(Base):
    """The sums over one device's images of one week. They outlive the studies."""

    __tablename__ = "device_weeks"
    __table_args__ = (UniqueConstraint("device", "monday"),)

    device: Mapped[str]
    model: Mapped[str]
    monday: Mapped[date]
    images: Mapped[int]
    marks: Mapped[int]
    densities: Mapped[list[int]] = mapped_column(JSON)
    noise_sums: Mapped[list[float]] = mapped_column(JSON)
    noise_counts: Mapped[list[int]] = mapped_column(JSON)


class User(Base):
    """Someone who may log in to the console."""

    __tablename__ = "users"

    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    password_hash: Mapped[str]


class Event(Base):
    """A line of the audit trail. It outlives its study, so it names no patient."""

    __tablename__ = "audit"

    at: Mapped[float] = mapped_column(index=True)
    action: Mapped[Action]
    actor: Mapped[str]
    study_id: Mapped[int | None] = mapped_column(ForeignKey("studies.id"), index=True)
    detail: Mapped[str]

    study: Mapped[Study | None] = relationship()


class Trash(Base):
    """A file or folder that is to be deleted. Listing it is part of a transaction."""

    __tablename__ = "trash"

    name: Mapped[str]


class Tally(Base):
    """How many studies, or deliveries to a destination, are in a state. Triggers keep it."""

    __tablename__ = "tallies"
    __table_args__ = (UniqueConstraint("destination", "state"),)

    destination: Mapped[str]
    """Empty for studies."""
    state: Mapped[str]
    total: Mapped[int]
