"""Opening the ledger."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    UnaryExpression,
    create_engine,
    custom_op,
    event,
    inspect,
    text,
)
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import InstrumentedAttribute, Session

from node import durable
from node.errors import InputError

LEDGER_FILE = "ledger.sqlite"
SCHEMA = "0001"
"""The latest migration."""


class Ledger:
    """A SQLite database, migrated to the present schema."""

    def __init__(self, data_dir: Path) -> None:
        durable.make_folder(data_dir)
        path = data_dir / LEDGER_FILE
        if not path.exists():  # closing any handle of the file would drop SQLite's locks on it
            path.touch(mode=0o600)
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            hide_parameters=True,
            connect_args={"timeout": 60},
            max_overflow=-1,
        )
        # SQLite's own lock is polled, so a busy thread could starve the listener.
        self._turn = threading.Lock()
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", _begin)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                if self._schema() != SCHEMA:
                    self._migrate(path)
            except DatabaseError as error:
                raise InputError(f"{path} cannot be opened: {error.orig}") from error
            on_failure.pop_all()

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """Hold the write lock; what was changed is on disk when the block ends."""
        with self._turn, Session(self.engine, expire_on_commit=False) as session, session.begin():
            yield session

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """See one state of the ledger, for however long, without holding up anyone."""
        with Session(self.engine.execution_options(is_reading=True), autoflush=False) as session:
            yield session

    def copy_to(self, path: Path) -> None:
        """Write the ledger as it is at this moment to a new file."""
        with closing(self.engine.raw_connection()) as connection:
            connection.cursor().execute("VACUUM INTO ?", [str(path)])

    def scrub(self) -> bool:
        """Empty the write-ahead log, which keeps deleted rows. A long reader can prevent it."""
        with closing(self.engine.raw_connection()) as connection:
            cursor = connection.cursor()
            cursor.execute("PRAGMA busy_timeout = 3000")  # writers wait as long as this does
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return not cursor.fetchall()[0][0]

    def close(self) -> None:
        """Release the file."""
        self.engine.dispose()

    def _schema(self) -> str | None:
        with self.reading() as session:
            if not inspect(session.connection()).has_table("alembic_version"):
                return None
            return str(session.scalar(text("SELECT version_num FROM alembic_version")))

    def _migrate(self, path: Path) -> None:
        from alembic import command, util  # a fifth of the time of a command such as `status`
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "node.ledger:migrations")
        try:
            with self.engine.begin() as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except util.CommandError as error:
            raise InputError(f"{path} was written by a newer mammocad") from error


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # or the driver would begin transactions its own way
    # In WAL mode only FULL survives a power cut, and Success has been promised by then.
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
    connection.execute("PRAGMA secure_delete = ON")


def _begin(connection: Connection) -> None:
    is_reading = connection.get_execution_options().get("is_reading")
    connection.exec_driver_sql("BEGIN" if is_reading else "BEGIN IMMEDIATE")


def unindexed[T](column: InstrumentedAttribute[T]) -> ColumnElement[T]:
    """Keep SQLite from using a column's index, by the unary plus that its manual gives for that."""
    return UnaryExpression(column.expression, operator=custom_op("+"), type_=column.type)


def existing_ledger(data_dir: Path) -> closing[Ledger]:
    """Open a node's ledger for a command, which must not make an empty one in the wrong place."""
    if not (data_dir / LEDGER_FILE).exists():
        raise InputError(f"no node has run in {data_dir}; give the node's --config")
    return closing(Ledger(data_dir))
