"""The ledger's tables. Times are seconds since the epoch; files are relative to the data folder.

Long columns come last: SQLite reads through them to reach any that follow.
"""

import zlib
from datetime import date
from enum import StrEnum
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    Dialect,
    Enum,
    ForeignKey,
    Index,
    LargeBinary,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from node.intake.description import Description
from node.intake.selection import Selection, as_conflict, select
from node.intake.spool import picture_name, results_folder
from node.ledger.states import (
    OUTSTANDING,
    Action,
    DeliveryState,
    Priority,
    RequestState,
    Sending,
    Standing,
    StudyState,
    Withholding,
)

FORWARDED = "forwarded object"
# A job may outlive its row, and must not find another patient's under the same number.
_NUMBERS_NEVER_RECUR = {"sqlite_autoincrement": True}


class _DescriptionJson(TypeDecorator[Description]):
    impl = Text
    cache_ok = True
    adapter = TypeAdapter(Description)

    def process_bind_param(self, value: Description | None, dialect: Dialect) -> str | None:
        return self.adapter.dump_json(value).decode() if value else None

    def process_result_value(self, value: Any, dialect: Dialect) -> Description | None:
        return self.adapter.validate_json(value) if value else None


class _Deflated(TypeDecorator[bytes]):
    """A study's JSON, with all its trials, would otherwise take megabytes for good."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: bytes | None, dialect: Dialect) -> bytes | None:
        return zlib.compress(value, level=3) if value else None

    def process_result_value(self, value: Any, dialect: Dialect) -> bytes | None:
        return zlib.decompress(value) if value else None


class Base(DeclarativeBase):
    """Every table has an integer key."""

    type_annotation_map = {  # noqa: RUF012
        StrEnum: Enum(
            StrEnum, native_enum=False, length=16, values_callable=lambda kind: list(map(str, kind))
        ),
        Description: _DescriptionJson,
    }

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)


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

    request: Mapped["Request | None"] = relationship()
    """The one that it is being reprocessed for."""
    instances: Mapped[list["Instance"]] = relationship(
        back_populates="study", order_by="Instance.id"
    )
    runs: Mapped[list["Run"]] = relationship(back_populates="study", order_by="Run.revision")
    deliveries: Mapped[list["Delivery"]] = relationship(
        back_populates="study", order_by="Delivery.id"
    )

    @property
    def current(self) -> dict[str, "Instance"]:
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
    def _counted(self) -> list["Instance"]:
        return [e for e in self.instances if e.standing in (Standing.CURRENT, Standing.CONFLICT)]

    @property
    def current_run(self) -> "Run | None":
        """The latest result, unless a correction has withdrawn it."""
        return self.runs[-1] if self.runs and not self.runs[-1].is_withdrawn else None

    @property
    def sent_run(self) -> "Run | None":
        """The latest result that its destinations hold or are to get."""
        return next((x for x in self.runs[::-1] if not (x.withheld or x.is_withdrawn)), None)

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

    def reopen(self) -> None:
        """Have it answered again."""
        self.state, self.reason, self.idle_until = StudyState.OPEN, "", 0
        self.changes += 1

    def close(self, state: StudyState, reason: str = "") -> None:
        """Leave it until something happens to it, and end the request that it was open for."""
        self.state, self.reason = state, reason
        if self.request:
            has_failed = state in (StudyState.FAILED, StudyState.HELD)
            self.request.state = RequestState.FAILED if has_failed else RequestState.DONE
            self.request.reason, self.request = self.request.reason or reason, None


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
    description: Mapped[Description]
    header: Mapped[bytes] = mapped_column(deferred=True)
    analysis: Mapped[bytes | None] = mapped_column(_Deflated, deferred=True)

    study: Mapped[Study] = relationship(back_populates="instances")


class Run(Base):
    """One answer to a study."""

    __tablename__ = "runs"
    __table_args__ = (UniqueConstraint("study_id", "revision"), _NUMBERS_NEVER_RECUR)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    revision: Mapped[int]
    key: Mapped[str]
    created_at: Mapped[float]
    withheld: Mapped[Withholding | None]
    is_withdrawn: Mapped[bool] = mapped_column(index=True, default=False)
    is_stored: Mapped[bool] = mapped_column(default=True)
    headline: Mapped[str]
    document: Mapped[bytes] = mapped_column(_Deflated, deferred=True)

    study: Mapped[Study] = relationship(back_populates="runs")
    deliveries: Mapped[list["Delivery"]] = relationship(
        back_populates="run", order_by="Delivery.id"
    )

    @property
    def folder(self) -> str:
        """Where its files are."""
        return results_folder(self.study.uid, self.revision)

    def cancel_undelivered(self) -> None:
        """Send no more of it."""
        for delivery in self.deliveries:
            if delivery.state in OUTSTANDING:
                delivery.state = DeliveryState.CANCELLED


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
