import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from node.errors import InputError
from node.ledger.database import Ledger
from node.ledger.tables import Base


def test_the_migrations_build_the_tables_that_the_code_uses(bench):
    with bench.ledger.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_commit_is_synced_to_disk(bench):
    with bench.ledger.transaction() as session:
        assert session.scalar(text("PRAGMA synchronous")) == 2
        assert session.scalar(text("PRAGMA journal_mode")) == "wal"


def test_a_ledger_from_a_newer_version_is_left_alone(bench):
    with bench.ledger.transaction() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer mammocad"):
        Ledger(bench.spool.data_dir)


def test_a_damaged_ledger_is_named(tmp_path):
    (tmp_path / "ledger.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="cannot be opened: file is not a database"):
        Ledger(tmp_path)
