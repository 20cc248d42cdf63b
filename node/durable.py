"""Files that survive a power cut, and that only their owner can read."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PRIVATE = 0o600


def make_folder(folder: Path) -> None:
    """Create a folder and its missing parents."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _sync(folder.parent)


def move(source: Path, target: Path) -> None:
    """Publish a finished file under its final name, on the same file system."""
    make_folder(target.parent)
    _sync(source)
    source.replace(target)
    _sync(target.parent)


def link(source: Path, target: Path) -> None:
    """Give a finished file a second name, on the same file system."""
    make_folder(target.parent)
    target.hardlink_to(source)
    _sync(target)
    _sync(target.parent)


def write(target: Path, content: bytes) -> None:
    """Replace a file in one step."""
    with replacing(target) as part:
        part.write_bytes(content)


def share(path: Path, group: int) -> None:
    """Let a group read a file or a folder."""
    os.chown(path, -1, group)
    path.chmod(0o750 if path.is_dir() else 0o640)


def copy(source: Path, target: Path, group: int | None = None) -> None:
    """Replace a file by a copy of another, in one step."""
    with replacing(target) as part:
        shutil.copyfile(source, part)
        if group is not None:
            share(part, group)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Give an empty file that takes the target's place if the block succeeds."""
    make_folder(target.parent)
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=".", suffix=".part")
    os.close(descriptor)
    try:
        yield Path(name)
        move(Path(name), target)
    finally:
        Path(name).unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
