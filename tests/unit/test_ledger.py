from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydicom import uid
from sqlalchemy import event, text

from node.errors import InputError
from node.ledger.database import SCHEMA, Ledger
from node.ledger.overview import notable_studies
from node.ledger.tables import Base
from tests.support.bench import Bench
from tests.support.history import EVERY_MINUTE, daily_work, lengthen
from tests.support.images import changed, left_cc, thumbnail, with_pixels


def test_the_migrations_build_the_tables_that_the_code_uses(bench):
    with bench.ledger.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_ledger_is_taken_as_current_only_at_the_last_migration(bench):
    assert bench.ask("SELECT version_num FROM alembic_version") == [SCHEMA]


def test_a_commit_is_synced_to_disk(bench):
    with bench.ledger.transaction() as session:
        assert session.scalar(text("PRAGMA synchronous")) == 2
        assert session.scalar(text("PRAGMA journal_mode")) == "wal"


def test_a_ledger_from_a_newer_version_is_left_alone_and_closed(bench):
    with bench.ledger.transaction() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    bench.ledger.close()
    with pytest.raises(InputError, match="newer mammocad"):
        Ledger(bench.spool.data_dir)
    assert not list(bench.spool.data_dir.glob("*-wal"))


def test_a_damaged_ledger_is_named(tmp_path):
    (tmp_path / "ledger.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="cannot be opened: file is not a database"):
        Ledger(tmp_path)


def test_the_tallies_follow_every_change(bench):
    bench.answer(thumbnail(), thumbnail(StudyDate="20000101"), thumbnail())
    bench.deliver(study_id=1)
    with bench.ledger.transaction() as session:
        session.execute(text("DELETE FROM deliveries WHERE id = (SELECT max(id) FROM deliveries)"))
    counted = bench.ask(
        "SELECT state || count(*) FROM studies GROUP BY state"
        " UNION SELECT destination || state || count(*) FROM deliveries GROUP BY state"
    )
    kept = bench.ask("SELECT destination || state || total FROM tallies WHERE total")
    assert sorted(kept) == sorted(counted)
    assert len(kept) == 3


def test_daily_work_reads_no_more_rows_in_a_long_ledger(tmp_path):
    """SQLite's own steps are counted: times would be at the machine's mercy."""

    def steps(studies):
        bench, taken = Bench(tmp_path / str(studies)), []
        with closing(bench.ledger):
            bench.configure(schedules=[EVERY_MINUTE])
            bench.answer(left_cc())
            bench.deliver()
            bench.keep_house()
            lengthen(bench.ledger, studies)
            event.listen(
                bench.ledger.engine,
                "checkout",
                lambda line, *_: line.set_progress_handler(lambda: taken.append(1), 10),
            )
            for name, work in daily_work(bench, thumbnail).items():
                taken.clear()
                work()
                yield name, len(taken)

    short, long = dict(steps(100)), dict(steps(3000))
    assert all(short.values())
    assert {name for name in short if long[name] > 1.2 * short[name] + 10} == set()


def test_status_lists_what_needs_attention_before_newer_studies(bench):
    conflicted, corrected = left_cc(), left_cc()
    bench.answer(conflicted, corrected)
    bench.deliver()
    bench.answer(with_pixels(conflicted, conflicted.pixel_array[::-1]))
    bench.answer(changed(corrected, PatientID="RIGHT-ONE"))
    bench.deliver()
    bench.answer(thumbnail(SOPClassUID=uid.CTImageStorage))

    def listed():
        with bench.ledger.reading() as session:
            return [each.id for each in notable_studies(session, 3)]

    assert listed() == [2, 1, 3]
    bench.keep_house(days=31)
    assert listed() == [3, 2, 1]
