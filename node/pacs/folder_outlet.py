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
        is_shared = self.destination.group_readable
        try:
            durable.make_folder(folder)
            if is_shared:
                folder.chmod(0o750)
            mode = durable.GROUP_READABLE if is_shared else durable.PRIVATE
            durable.copy(parcel.path, folder / f"{name}.dcm", mode)
        except OSError as error:
            return Receipt(Verdict.BUSY, f"it cannot be written: {error.strerror}")
        return Receipt(Verdict.STORED)
