"""The first schema."""

from alembic import op
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    String,
    Text,
    UniqueConstraint,
    text,
)

revision = "0001"
down_revision = None


def upgrade() -> None:
    """Create the tables."""
    op.create_table(
        "requests",
        Column("id", Integer, primary_key=True),
        Column("study_uid", String, nullable=False, index=True),
        Column("schedule", String),
        Column("sending", String(16), nullable=False),
        Column("fetches", Boolean, nullable=False),
        Column("confirms", Boolean, nullable=False),
        Column("is_confirmed", Boolean, nullable=False),
        Column("state", String(16), nullable=False, index=True),
        Column("failures", Integer, nullable=False),
        Column("outages", Integer, nullable=False),
        Column("next_attempt_at", Double, nullable=False),
        Column("reason", String, nullable=False),
    )
    op.create_index("ix_requests_turn", "requests", ["state", "schedule"])
    op.create_table(
        "studies",
        Column("id", Integer, primary_key=True),
        Column("uid", String, nullable=False, unique=True),
        Column("accession", String, nullable=False, index=True),
        Column("study_date", Date, index=True),
        Column("patient_name", String, nullable=False),
        Column("patient_id", String, nullable=False),
        Column("search_text", String, nullable=False),
        Column("score", Double),
        Column("marks", Integer),
        Column("density", String, nullable=False),
        Column("rank", Double, nullable=False, index=True),
        Column("is_upload", Boolean, nullable=False, index=True),
        Column("state", String(16), nullable=False, index=True),
        Column("reason", String, nullable=False),
        Column("priority", Integer, nullable=False),
        Column("changes", Integer, nullable=False),
        Column("last_object_at", Double, nullable=False, index=True),
        Column("settle_seconds", Double, nullable=False),
        Column("quiet_seconds", Double, nullable=False),
        Column("idle_until", Double, nullable=False),
        Column("is_old", Boolean, nullable=False),
        Column("is_released", Boolean, nullable=False),
        Column("is_partial", Boolean, nullable=False),
        Column("revisions", Integer, nullable=False),
        Column("settings_key", String, index=True),
        Column("stored_bytes", Integer, index=True),
        Column("request_id", Integer, ForeignKey("requests.id")),
    )
    op.create_index(
        "ix_studies_stored", "studies", ["last_object_at"], sqlite_where=text("stored_bytes > 0")
    )
    op.create_index("ix_studies_turn", "studies", ["state", "priority"])
    op.create_table(
        "instances",
        Column("id", Integer, primary_key=True),
        Column("study_id", Integer, ForeignKey("studies.id"), nullable=False, index=True),
        Column("sop_uid", String, nullable=False, index=True),
        Column("standing", String(16), nullable=False, index=True),
        Column("calling", String, nullable=False),
        Column("called", String, nullable=False),
        Column("received_at", Double, nullable=False),
        Column("file", String, index=True),
        Column("is_stored", Boolean, nullable=False),
        Column("file_digest", String),
        Column("pixel_digest", String),
        Column("analysis_key", String),
        Column("is_tallied", Boolean, nullable=False),
        Column("placement", Text),
        Column("description", Text, nullable=False),
        Column("header", LargeBinary, nullable=False),
        Column("analysis", LargeBinary),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "runs",
        Column("id", Integer, primary_key=True),
        Column("study_id", Integer, ForeignKey("studies.id"), nullable=False),
        Column("revision", Integer, nullable=False),
        Column("key", String, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("answer_seconds", Double),
        Column("withheld", String(16)),
        Column("is_withdrawn", Boolean, nullable=False, index=True),
        Column("is_stored", Boolean, nullable=False),
        Column("headline", String, nullable=False),
        Column("document", LargeBinary, nullable=False),
        UniqueConstraint("study_id", "revision"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "deliveries",
        Column("id", Integer, primary_key=True),
        Column("study_id", Integer, ForeignKey("studies.id"), nullable=False, index=True),
        Column("run_id", Integer, ForeignKey("runs.id"), index=True),
        Column("destination", String, nullable=False),
        Column("kind", String, nullable=False),
        Column("sop_class_uid", String, nullable=False),
        Column("sop_uid", String, nullable=False),
        Column("file", String, nullable=False, index=True),
        Column("file_digest", String),
        Column("queued_at", Double, nullable=False),
        Column("state", String(16), nullable=False, index=True),
        Column("was_offered", Boolean, nullable=False),
        Column("failures", Integer, nullable=False),
        Column("next_attempt_at", Double, nullable=False),
        Column("transaction_root", String, index=True),
        Column("reason", String, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_deliveries_object", "deliveries", ["sop_uid", "destination", "state"])
    op.create_index("ix_deliveries_turn", "deliveries", ["destination", "state", "next_attempt_at"])
    op.create_table(
        "outages",
        Column("id", Integer, primary_key=True),
        Column("destination", String, nullable=False, unique=True),
        Column("since", Double, nullable=False),
        Column("reason", String, nullable=False),
    )
    op.create_table(
        "timetables",
        Column("id", Integer, primary_key=True),
        Column("schedule", String, nullable=False, unique=True),
        Column("fired_at", Double, nullable=False),
        Column("is_due", Boolean, nullable=False),
        Column("started_at", Double, nullable=False),
        Column("outcome", String, nullable=False),
    )
    op.create_table(
        "audit",
        Column("id", Integer, primary_key=True),
        Column("at", Double, nullable=False, index=True),
        Column("action", String(16), nullable=False),
        Column("actor", String, nullable=False),
        Column("study_id", Integer, ForeignKey("studies.id"), index=True),
        Column("detail", String, nullable=False),
    )
    op.create_table(
        "trash",
        Column("id", Integer, primary_key=True),
        Column("name", String, nullable=False),
    )
    op.create_table(
        "tallies",
        Column("id", Integer, primary_key=True),
        Column("destination", String, nullable=False),
        Column("state", String, nullable=False),
        Column("total", Integer, nullable=False),
        UniqueConstraint("destination", "state"),
    )
    op.create_table(
        "readings",
        Column("id", Integer, primary_key=True),
        Column("study_id", Integer, ForeignKey("studies.id"), nullable=False),
        Column("reader", String, nullable=False),
        Column("revision", Integer, nullable=False),
        Column("images", JSON, nullable=False),
        Column("is_finished", Boolean, nullable=False),
        Column("density", String, nullable=False),
        Column("asymmetry", JSON, nullable=False),
        UniqueConstraint("study_id", "reader"),
    )
    op.create_table(
        "opinions",
        Column("id", Integer, primary_key=True),
        Column("reading_id", Integer, ForeignKey("readings.id"), nullable=False, index=True),
        Column("sop_uid", String, nullable=False),
        Column("finding", String),
        Column("kind", String, nullable=False),
        Column("say", String(16), nullable=False),
        Column("box", JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "device_weeks",
        Column("id", Integer, primary_key=True),
        Column("device", String, nullable=False),
        Column("model", String, nullable=False),
        Column("monday", Date, nullable=False),
        Column("images", Integer, nullable=False),
        Column("marks", Integer, nullable=False),
        Column("densities", JSON, nullable=False),
        Column("noise_sums", JSON, nullable=False),
        Column("noise_counts", JSON, nullable=False),
        UniqueConstraint("device", "monday"),
    )
    op.create_table(
        "users",
        Column("id", Integer, primary_key=True),
        Column("name", String, nullable=False, unique=True),
        Column("role", String(16), nullable=False),
        Column("password_hash", String, nullable=False),
    )
    _keep_tally("studies", "''")
    _keep_tally("deliveries", "{row}.destination")


def _keep_tally(table: str, destination: str) -> None:
    def count(row: str, change: int) -> str:
        return (
            "INSERT INTO tallies (destination, state, total)"
            f" VALUES ({destination.format(row=row)}, {row}.state, {change})"
            f" ON CONFLICT (destination, state) DO UPDATE SET total = total + {change};"
        )

    for name, event, body in (
        ("added", "INSERT", count("new", 1)),
        ("moved", "UPDATE OF state", count("old", -1) + count("new", 1)),
        ("removed", "DELETE", count("old", -1)),
    ):
        op.execute(f"CREATE TRIGGER {table}_{name} AFTER {event} ON {table} BEGIN {body} END")
