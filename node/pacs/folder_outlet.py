"""Sending into a folder."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from node import durable
from node.config.peers import FolderDestination
from node.pacs.association import UnreachableError
from node.pacs.outlet import Parcel, Receipt, Send, Verdict


@dataclass(frozen=True)
class FolderOutlet:
    """Writes `<Study Instance UID>/<SOP Instance UID>.dcm`; a file appears only when whole."""

    destination: FolderDestination

    def probe(self) -> None:
        """The folder is never made: it may be a share that is not mounted."""
        folder = self.destination.folder
        if not (os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)):
            raise UnreachableError(f"{folder} is no folder that the node can write in")

    @contextmanager
    def opened(self, parcels: Sequence[Parcel]) -> Iterator[Send]:
        """See that it is there."""
        self.probe()
        yield self._store

    def _store(self, parcel: Parcel) -> Receipt:
        folder = self.destination.folder / (parcel.study_uid or "no-study")
        # Senders do reuse a UID for another object, which must not replace the first.
        name = (parcel.sop_uid or "no-uid") + (f"-{parcel.digest[:12]}" if parcel.digest else "")
        self.probe()
        try:
            group = folder.parent.stat().st_gid if self.destination.group_readable else None
            durable.make_folder(folder)
            if group is not None:
                durable.share(folder, group)
            durable.copy(parcel.path, folder / f"{name}.dcm", group)
        except OSError as error:
            return Receipt(Verdict.BUSY, f"it cannot be written: {error.strerror}")
        return Receipt(Verdict.STORED)
