"""Studies, instances, runs and deliveries."""

from alembic import op
from sqlalchemy import (
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    String,
    Text,
    UniqueConstraint,
)

revision = "0001"
down_revision = None


def upgrade() -> None:
    """Create the tables."""
    op.create_table(
        "studies",
        Column("id", Integer, primary_key=True),
        Column("uid", String, nullable=False, unique=True),
        Column("state", String(16), nullable=False, index=True),
        Column("reason", String, nullable=False),
        Column("changes", Integer, nullable=False),
        Column("last_object_at", Double, nullable=False),
        Column("settle_seconds", Double, nullable=False),
        Column("quiet_seconds", Double, nullable=False),
        Column("is_old", Boolean, nullable=False),
        Column("is_released", Boolean, nullable=False),
    )
    op.create_table(
        "instances",
        Column("id", Integer, primary_key=True),
        Column("study_id", Integer, ForeignKey("studies.id"), nullable=False, index=True),
        Column("sop_uid", String, nullable=False, index=True),
        Column("standing", String(16), nullable=False, index=True),
        Column("sender", String, nullable=False),
        Column("received_at", Double, nullable=False),
        Column("description", Text, nullable=False),
        Column("header", LargeBinary, nullable=False),
        Column("file", String),
        Column("file_digest", String),
        Column("pixel_digest", String),
        Column("analysis_key", String),
        Column("analysis", String),
    )
    op.create_table(
        "runs",
        Column("id", Integer, primary_key=True),
        Column("study_id", Integer, ForeignKey("studies.id"), nullable=False),
        Column("revision", Integer, nullable=False),
        Column("key", String, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("document", String, nullable=False),
        Column("is_withdrawn", Boolean, nullable=False),
        UniqueConstraint("study_id", "revision"),
    )
    op.create_table(
        "deliveries",
        Column("id", Integer, primary_key=True),
        Column("run_id", Integer, ForeignKey("runs.id"), nullable=False, index=True),
        Column("destination", String, nullable=False),
        Column("kind", String, nullable=False),
        Column("sop_class_uid", String, nullable=False),
        Column("sop_uid", String, nullable=False),
        Column("file", String, nullable=False),
        Column("state", String(16), nullable=False, index=True),
        Column("was_offered", Boolean, nullable=False),
        Column("failures", Integer, nullable=False),
        Column("next_attempt_at", Double, nullable=False),
        Column("reason", String, nullable=False),
        UniqueConstraint("sop_uid", "destination"),
    )
