"""A copy of the data folder as it was at one moment, made while the node runs."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select, text

from node import durable
from node.errors import InputError
from node.intake.spool import NODE_LOCK, Spool
from node.ledger import audit
from node.ledger.database import LEDGER_FILE, Ledger
from node.ledger.states import Action
from node.ledger.tables import Study
from node.storage.housekeeping import FILES_LOCK

MARKER = "mammocad-backup"
_FOLDERS = ("images", "forward", "results")
_SCRATCH = ".unfinished-"


def back_up(ledger: Ledger, spool: Spool, target: Path) -> int:
    """Make or refresh a backup, and return how many files it has. It is whole at every moment."""
    _claim(target, spool.data_dir)
    with (
        spool.lock(FILES_LOCK, waits=True),
        TemporaryDirectory(dir=target, prefix=_SCRATCH) as scratch,
    ):
        ledger.copy_to(Path(scratch, LEDGER_FILE))
        copied = _copy_files(Path(scratch), spool, target)
        durable.move(Path(scratch, LEDGER_FILE), target / LEDGER_FILE)
        _prune(target, copied)
    with ledger.transaction() as session:
        audit.record(session, Action.BACKED_UP, audit.user(), None, str(target.absolute()))
    return len(copied)


def restore(source: Path, spool: Spool) -> int:
    """Fill a data folder that has no ledger from a backup, and return how many files came."""
    if not ((source / MARKER).exists() and (source / LEDGER_FILE).exists()):
        raise InputError(f"{source} holds no finished backup")
    if (spool.data_dir / LEDGER_FILE).exists():
        raise InputError(f"{spool.data_dir} has a ledger; stop the node and move that folder away")
    durable.make_folder(spool.data_dir)
    with TemporaryDirectory(dir=spool.data_dir) as scratch:
        durable.copy(source / LEDGER_FILE, Path(scratch, LEDGER_FILE))
        copied = _copy_files(Path(scratch), Spool(source, 0), spool.data_dir)
        with closing(Ledger(Path(scratch))) as ledger, ledger.transaction() as session:
            audit.record(session, Action.RESTORED, audit.user(), None, str(source.absolute()))
        for companion in spool.data_dir.glob(f"{LEDGER_FILE}-*"):  # a lost ledger's log
            companion.unlink()
        durable.move(Path(scratch, LEDGER_FILE), spool.data_dir / LEDGER_FILE)
    return len(copied)


def _claim(target: Path, data_dir: Path) -> None:
    """Files are deleted from it, so it must be a backup and nothing else."""
    if target.resolve().is_relative_to(data_dir.resolve()):
        raise InputError("a backup cannot lie in the data folder")
    durable.make_folder(target)
    if (target / f"{NODE_LOCK}.lock").exists():
        raise InputError(f"a node has run in {target}, so it is no backup")
    if not (target / MARKER).exists():
        if any(each.name != "lost+found" for each in target.iterdir()):
            raise InputError(f"{target} is neither empty nor a backup")
        durable.write(target / MARKER, b"Restore this folder with `mammocad restore`.\n")


def _copy_files(ledger_dir: Path, source: Spool, target: Path) -> set[Path]:
    copied = set()
    for name in _named_files(ledger_dir):
        for path in source.paths(name):
            copy = target / path.relative_to(source.data_dir)
            if not copy.exists() or copy.stat().st_mtime < path.stat().st_mtime:
                durable.copy(path, copy)
            copied.add(copy)
    return copied


def _named_files(ledger_dir: Path) -> Iterator[str]:
    with closing(Ledger(ledger_dir)) as ledger, ledger.reading() as session:
        if (verdict := session.scalar(text("PRAGMA quick_check"))) != "ok":
            raise InputError(f"the ledger is damaged: {verdict}")
        stored = select(Study.id).where(Study.stored_bytes.is_distinct_from(0))
        for study_id in session.scalars(stored).all():
            yield from session.get_one(Study, study_id).files
            session.expunge_all()


def _prune(target: Path, kept: set[Path]) -> None:
    """What was deleted or forgotten leaves the backup too, as does what a cut-off one left."""
    for folder in [*(target / each for each in _FOLDERS), *target.glob(f"{_SCRATCH}*")]:
        for path in sorted(folder.rglob("*"), reverse=True):
            if path.is_dir() and not any(path.iterdir()):
                path.rmdir()
            elif path.is_file() and path not in kept:
                path.unlink()
