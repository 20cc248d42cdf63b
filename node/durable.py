"""Files that survive a power cut, and that only their owner can read."""

import os
import tempfile
from pathlib import Path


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


def write(target: Path, content: bytes) -> None:
    """Replace a file in one step."""
    make_folder(target.parent)
    descriptor, name = tempfile.mkstemp(dir=target.parent, suffix=".part")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        move(Path(name), target)
    finally:
        Path(name).unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
