"""The ledger's tables. Times are seconds since the epoch; files are relative to the data folder."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Dialect, Enum, ForeignKey, Text, TypeDecorator, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from node.config import Destination
from node.intake.description import Description
from node.intake.selection import Selection, as_conflict, select
from node.intake.spool import results_folder
from node.results.document import ResultObject


class StudyState(StrEnum):
    """Where a study is."""

    OPEN = "open"
    """It has images that are not answered yet."""
    CLOSED = "closed"
    HELD = "held"
    FAILED = "failed"
    """No result could be encoded."""


class Standing(StrEnum):
    """An object's place among those received under its UID."""

    CURRENT = "current"
    UNCOMPARED = "uncompared"
    REPLACED = "replaced"
    CONFLICT = "conflict"


class DeliveryState(StrEnum):
    """What became of one object for one destination."""

    PENDING = "pending"
    DELIVERED = "delivered"
    REFUSED = "refused"
    WITHHELD = "withheld"
    CANCELLED = "cancelled"


class _DescriptionJson(TypeDecorator[Description]):
    impl = Text
    cache_ok = True
    adapter = TypeAdapter(Description)

    def process_bind_param(self, value: Description | None, dialect: Dialect) -> str | None:
        return self.adapter.dump_json(value).decode() if value else None

    def process_result_value(self, value: Any, dialect: Dialect) -> Description | None:
        return self.adapter.validate_json(value) if value else None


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

    uid: Mapped[str] = mapped_column(unique=True)
    state: Mapped[StudyState] = mapped_column(index=True, default=StudyState.CLOSED)
    reason: Mapped[str] = mapped_column(default="")
    changes: Mapped[int] = mapped_column(default=0)
    """Counts changes, so that an answer prepared before one is thrown away."""
    last_object_at: Mapped[float] = mapped_column(default=0.0)
    settle_seconds: Mapped[float] = mapped_column(default=0.0)
    quiet_seconds: Mapped[float] = mapped_column(default=0.0)
    is_old: Mapped[bool] = mapped_column(default=False)
    is_released: Mapped[bool] = mapped_column(default=False)
    """An administrator asked for it, so its age does not matter."""

    instances: Mapped[list["Instance"]] = relationship(
        back_populates="study", order_by="Instance.id"
    )
    runs: Mapped[list["Run"]] = relationship(back_populates="study", order_by="Run.revision")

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
    def is_withheld(self) -> bool:
        """Whether its results are kept back because of its age."""
        return self.is_old and not self.is_released

    def reopen(self) -> None:
        """Have it answered again."""
        self.state, self.reason = StudyState.OPEN, ""
        self.changes += 1


class Instance(Base):
    """An object that was acknowledged."""

    __tablename__ = "instances"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    sop_uid: Mapped[str] = mapped_column(index=True)
    standing: Mapped[Standing] = mapped_column(index=True)
    sender: Mapped[str]
    received_at: Mapped[float]
    description: Mapped[Description]
    header: Mapped[bytes] = mapped_column(deferred=True)
    file: Mapped[str | None]
    file_digest: Mapped[str | None]
    pixel_digest: Mapped[str | None]
    analysis_key: Mapped[str | None]
    analysis: Mapped[str | None] = mapped_column(deferred=True)

    study: Mapped[Study] = relationship(back_populates="instances")


class Run(Base):
    """One answer to a study."""

    __tablename__ = "runs"
    __table_args__ = (UniqueConstraint("study_id", "revision"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    revision: Mapped[int]
    key: Mapped[str]
    created_at: Mapped[float]
    document: Mapped[str] = mapped_column(deferred=True)
    is_withdrawn: Mapped[bool] = mapped_column(default=False)

    study: Mapped[Study] = relationship(back_populates="runs")
    deliveries: Mapped[list["Delivery"]] = relationship(
        back_populates="run", order_by="Delivery.id"
    )

    @property
    def folder(self) -> str:
        """Where its files are."""
        return results_folder(self.study.uid, self.revision)

    def queue(self, objects: Sequence[ResultObject], destinations: Sequence[Destination]) -> None:
        """Add a row for each object and each destination that wants it, unless there is one."""
        existing = {(each.destination, each.sop_uid) for each in self.deliveries}
        self.deliveries += [
            Delivery(
                destination=destination.name,
                kind=each.kind,
                sop_class_uid=each.reference.sop_class_uid,
                sop_uid=each.reference.sop_uid,
                file=f"{self.folder}/{each.file}",
                state=DeliveryState.WITHHELD if self.study.is_withheld else DeliveryState.PENDING,
            )
            for destination in destinations
            for each in objects
            if each.kind in destination.results
            and (destination.name, each.reference.sop_uid) not in existing
        ]

    def cancel_undelivered(self) -> None:
        """Send no more of it."""
        for delivery in self.deliveries:
            if delivery.state is not DeliveryState.DELIVERED:
                delivery.state = DeliveryState.CANCELLED


class Delivery(Base):
    """One result object for one destination."""

    __tablename__ = "deliveries"
    __table_args__ = (UniqueConstraint("sop_uid", "destination"),)

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)
    destination: Mapped[str]
    kind: Mapped[str]
    sop_class_uid: Mapped[str]
    sop_uid: Mapped[str]
    file: Mapped[str]
    state: Mapped[DeliveryState] = mapped_column(index=True)
    was_offered: Mapped[bool] = mapped_column(default=False)
    """Set before it goes on the wire: the destination may hold it even if no answer came."""
    failures: Mapped[int] = mapped_column(default=0)
    next_attempt_at: Mapped[float] = mapped_column(default=0.0)
    reason: Mapped[str] = mapped_column(default="")

    run: Mapped[Run] = relationship(back_populates="deliveries")
