"""Where received files lie. Their names are random: nothing a sender says becomes a path."""

import fcntl
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from node import durable
from node.config.root import Config
from node.errors import InputError

MEGABYTE = 1_000_000
FAILED = ".failed"
"""The suffix of an incoming file whose admission failed, perhaps after it got other names."""
NODE_LOCK = "node"


@dataclass(frozen=True)
class Spool:
    """The files of one data folder."""

    data_dir: Path
    reserve_bytes: float

    @classmethod
    def of(cls, config: Config) -> Spool:
        """Return a node's."""
        return cls(config.data_dir, config.limits.reserve_megabytes * MEGABYTE)

    @property
    def incoming(self) -> Path:
        """The folder of transfers under way. A file stays there until its rows are committed."""
        return self.data_dir / "incoming"

    @property
    def free_bytes(self) -> int:
        """What is left of the disk."""
        return shutil.disk_usage(self.data_dir).free

    @property
    def total_bytes(self) -> int:
        """The size of the disk."""
        return shutil.disk_usage(self.data_dir).total

    @property
    def is_full(self) -> bool:
        """Whether the disk is down to its reserve."""
        return self.free_bytes < self.reserve_bytes

    def new_incoming(self) -> Path:
        """Return a name for the next transfer."""
        return self.incoming / f"{secrets.token_hex(16)}.dcm"

    def keep(self, received: Path, name: str) -> str:
        """Make a received file durable under a name for the ledger."""
        durable.link(received, self.data_dir / name)
        return name

    def has(self, name: str | None) -> bool:
        """Whether a file is there."""
        return bool(name and (self.data_dir / name).exists())

    def read(self, name: str | None) -> bytes | None:
        """Return a kept file, or None if it is no longer there."""
        try:
            return (self.data_dir / name).read_bytes() if name else None
        except FileNotFoundError:
            return None

    def paths(self, name: str) -> list[Path]:
        """Return the file of that name, or those in the folder of that name."""
        path = self.data_dir / name
        return sorted(path.iterdir()) if path.is_dir() else [path] if path.exists() else []

    def discard(self, name: str) -> None:
        """Delete a file, or an answer's folder, that the ledger no longer names."""
        path = self.data_dir / name
        if path.is_dir():
            shutil.rmtree(path)
            with suppress(OSError):  # unless it has other revisions
                path.parent.rmdir()
        else:
            path.unlink(missing_ok=True)

    @property
    def has_node(self) -> bool:
        """Whether a node is running on the folder."""
        with suppress(BlockingIOError), self.lock(NODE_LOCK, waits=False):
            return False
        return True

    @contextmanager
    def sole_use(self) -> Iterator[None]:
        """Keep other nodes out: two on one ledger would answer each study twice."""
        with ExitStack() as stack:
            for _ in range(10):  # `has_node` takes the lock too, for an instant
                with suppress(BlockingIOError):
                    stack.enter_context(self.lock(NODE_LOCK, waits=False))
                    break
                time.sleep(0.05)
            else:
                raise InputError(f"another mammocad node is using {self.data_dir}")
            yield

    @contextmanager
    def lock(self, name: str, *, waits: bool) -> Iterator[None]:
        """Hold a lock that dies with the process, or raise `BlockingIOError`."""
        durable.make_folder(self.data_dir)
        flags, path = os.O_RDWR | os.O_CREAT, self.data_dir / f"{name}.lock"
        with open(os.open(path, flags, durable.PRIVATE), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))
            yield


def image_name(received: Path) -> str:
    """Return where a received file is kept for analysis."""
    return f"images/{received.name[:2]}/{received.name}"


def forward_name(received: Path) -> str:
    """Return where it is kept until it has been forwarded."""
    return f"forward/{received.name}"


def picture_name(image: str) -> str:
    """Return the name of the reduced picture that captures are drawn on."""
    return image.removesuffix(".dcm") + ".png"


def results_folder(study_uid: str, revision: int) -> str:
    """Return where an answer is kept. Only a UID of digits and dots gets this far."""
    return f"results/{study_uid}/{revision}"
