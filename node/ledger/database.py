"""Opening the ledger."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from node.errors import InputError

LEDGER_FILE = "ledger.sqlite"


class Ledger:
    """A SQLite database, migrated to the present schema."""

    def __init__(self, data_dir: Path) -> None:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = data_dir / LEDGER_FILE
        path.touch(mode=0o600)
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            hide_parameters=True,
            connect_args={"timeout": 60},
        )
        # SQLite's own lock is polled, so a busy thread could starve the listener.
        self._turn = threading.Lock()
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", _begin)
        self._migrate(path)

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """Hold the write lock; what was changed is on disk when the block ends."""
        with self._turn, Session(self.engine, expire_on_commit=False) as session, session.begin():
            yield session

    def close(self) -> None:
        """Release the file."""
        self.engine.dispose()

    def _migrate(self, path: Path) -> None:
        config = Config()
        config.set_main_option("script_location", "node.ledger:migrations")
        try:
            with self.engine.begin() as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except CommandError as error:
            raise InputError(f"{path} was written by a newer mammocad") from error
        except DatabaseError as error:
            raise InputError(f"{path} cannot be opened: {error.orig}") from error


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # or the driver would begin transactions its own way
    # In WAL mode only FULL survives a power cut, and Success has been promised by then.
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    connection.exec_driver_sql("BEGIN IMMEDIATE")


def existing_ledger(data_dir: Path) -> closing[Ledger]:
    """Open a node's ledger for a command, which must not make an empty one in the wrong place."""
    if not (data_dir / LEDGER_FILE).exists():
        raise InputError(f"no node has run in {data_dir}; give the node's --config")
    return closing(Ledger(data_dir))
