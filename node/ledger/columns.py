"""What all tables share, and the types of their columns."""

import zlib
from enum import StrEnum
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Dialect, Enum, LargeBinary, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from node.intake.description import Description
from node.reports.picture import Placement


class _Json(TypeDecorator[Any]):
    impl = Text
    cache_ok = True

    def __init__(self, record: type) -> None:
        super().__init__()
        self.record, self._adapter = record, TypeAdapter[Any](record)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return self._adapter.dump_json(value).decode() if value else None

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return self._adapter.validate_json(value) if value else None


class Deflated(TypeDecorator[bytes]):
    """A study's JSON, with all its trials, would otherwise take megabytes for good."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: bytes | None, dialect: Dialect) -> bytes | None:
        """Deflate."""
        return zlib.compress(value, level=3) if value else None

    def process_result_value(self, value: Any, dialect: Dialect) -> bytes | None:
        """Inflate."""
        return zlib.decompress(value) if value else None


class Base(DeclarativeBase):
    """Every table has an integer key."""

    type_annotation_map = {  # noqa: RUF012
        StrEnum: Enum(
            StrEnum, native_enum=False, length=16, values_callable=lambda kind: list(map(str, kind))
        ),
        Description: _Json(Description),
        Placement: _Json(Placement),
    }

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
