"""Where received files lie. Their names are random: nothing a sender says becomes a path."""

import secrets
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from node import durable

# Room for the transfers under way, their results and the ledger.
RESERVE_BYTES = 2 << 30


@dataclass(frozen=True)
class Spool:
    """The files of one data folder."""

    data_dir: Path

    @property
    def incoming(self) -> Path:
        """The folder of transfers under way."""
        return self.data_dir / "incoming"

    @property
    def is_full(self) -> bool:
        """Whether the disk is down to its reserve."""
        return shutil.disk_usage(self.data_dir).free < RESERVE_BYTES

    def keep(self, received: Path) -> str:
        """Make a received file durable, and return its name for the ledger."""
        token = secrets.token_hex(16)
        name = f"images/{token[:2]}/{token}.dcm"
        durable.move(received, self.data_dir / name)
        return name

    def read(self, name: str | None) -> bytes | None:
        """Return a kept file, or None if it is no longer there."""
        try:
            return (self.data_dir / name).read_bytes() if name else None
        except FileNotFoundError:
            return None

    def discard(self, name: str | None) -> None:
        """Delete a file that the ledger no longer names."""
        if name:
            (self.data_dir / name).unlink(missing_ok=True)

    def sweep(self, idle_seconds: float) -> None:
        """Delete what broken transfers left behind."""
        for path in self.incoming.glob("*.dcm"):
            try:
                if time.time() - path.stat().st_mtime >= idle_seconds:
                    path.unlink()
            except FileNotFoundError:  # its transfer has just finished
                continue


def picture_name(image_name: str) -> str:
    """Return the name of the reduced picture that captures are drawn on."""
    return image_name.removesuffix(".dcm") + ".png"


def results_folder(study_uid: str, revision: int) -> str:
    """Return where an answer is kept. Only a UID of digits and dots gets this far."""
    return f"results/{study_uid}/{revision}"
