"""An object on its way in: streamed to the spool, and held to the limits as it comes.

pynetdicom has no hook for either. Left alone it dies on a full disk before any handler can
answer, and reads a PDU of any length into memory.
"""

import logging
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple, Self

from pydicom import uid
from pynetdicom import _config, dimse_messages, evt
from pynetdicom.association import Association
from pynetdicom.dsutils import split_dataset

from node.config.root import Limits
from node.intake.description import reading_header
from node.intake.spool import MEGABYTE, Spool

log = logging.getLogger(__name__)

NOT_AUTHORISED, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0x0124, 0xA700, 0xC000
# With pynetdicom's 16 kB, receiving is less than half as fast.
PDU_BYTES = 1 << 20
# Of a PDU, and of a message that is no C-STORE.
MOST_BYTES_IN_MEMORY = 16 * PDU_BYTES
WRITEBACK_BYTES = 2 << 20


class Refusal(NamedTuple):
    """A C-STORE status other than Success, with its Error Comment."""

    status: int
    cause: str


DISK_FULL = Refusal(OUT_OF_RESOURCES, "the disk is nearly full")


class IncomingFile:
    """Stands in for pynetdicom's temporary file. It holds no handle that an abort could leak."""

    def __init__(self, spool: Spool, most_bytes: float, **_options: object) -> None:
        self._spool, self._most_bytes = spool, most_bytes
        self.path = spool.new_incoming()
        self.name, self.size_bytes, self._handed_bytes = str(self.path), 0, 0
        self.refusal: Refusal | None = None
        """Once set, the rest is thrown away, so that the sender can be told why."""

    @property
    def file(self) -> Self:
        """What pynetdicom flushes."""
        return self

    def write(self, content: bytes) -> None:
        """Append to the file. One that was swept away meanwhile is not begun again."""
        flags = os.O_WRONLY | os.O_APPEND | (0 if self.size_bytes else os.O_CREAT)
        self.size_bytes += len(content)
        self.refusal = self.refusal or self._obstacle()
        try:
            if not self.refusal:
                with open(os.open(self.path, flags, 0o600), "ab") as file:
                    file.write(content)
                    self._start_writeback(file.fileno())
        except OSError as error:
            self.refusal = Refusal(OUT_OF_RESOURCES, f"it cannot be stored: {error.strerror}")
        if self.refusal:
            self.path.unlink(missing_ok=True)

    def flush(self) -> None:
        """Nothing is buffered."""

    def close(self) -> None:
        """Nothing is open."""

    def _start_writeback(self, descriptor: int) -> None:
        """Let the disk work while more arrives, so that the sync before Success is short.

        On this advice Linux starts to write dirty pages, and keeps them.
        """
        if (count := self.size_bytes - self._handed_bytes) >= WRITEBACK_BYTES:
            os.posix_fadvise(descriptor, self._handed_bytes, count, os.POSIX_FADV_DONTNEED)
            self._handed_bytes = self.size_bytes

    def _obstacle(self) -> Refusal | None:
        if self.size_bytes > self._most_bytes:
            cause = f"the object is larger than {self._most_bytes / MEGABYTE:g} MB"
            return Refusal(CANNOT_UNDERSTAND, cause)
        return DISK_FULL if self._spool.is_full else None


@contextmanager
def streaming_into(spool: Spool, limits: Limits) -> Iterator[None]:
    """Have every C-STORE that this process receives go into an `IncomingFile`."""
    factory = partial(IncomingFile, spool, limits.object_megabytes * MEGABYTE)
    vars(dimse_messages)["NamedTemporaryFile"] = factory
    _config.STORE_RECV_CHUNKED_DATASET = True
    try:
        yield
    finally:
        _config.STORE_RECV_CHUNKED_DATASET = False
        vars(dimse_messages)["NamedTemporaryFile"] = NamedTemporaryFile


def file_of(event: evt.Event) -> IncomingFile | None:
    """Return what a C-STORE request has brought; None if it has no dataset."""
    file: object = getattr(event.request, "_dataset_file", None)
    return file if isinstance(file, IncomingFile) else None


def unfinished_file(association: Association) -> IncomingFile | None:
    """Return the object that an association is in the middle of."""
    file: object = getattr(association.dimse.message, "_data_set_file", None)
    return file if isinstance(file, IncomingFile) else None


def inflates_beyond(path: Path, most_bytes: float) -> bool:
    """Whether a deflated file is over a limit. Reading even its header would inflate it whole."""
    with reading_header():
        meta, offset = split_dataset(path)
        if meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
            return False
    inflater, size_bytes = zlib.decompressobj(-zlib.MAX_WBITS), 0
    with path.open("rb") as file, suppress(zlib.error):  # damage is named when it is read
        file.seek(offset)
        while size_bytes <= most_bytes and (piece := file.read(1 << 14)):
            size_bytes += len(inflater.decompress(piece))
    return size_bytes > most_bytes


def guard(association: Association, limits: Limits) -> None:
    """Read an association's bytes in large pieces, and drop it if it sends without end."""
    transport = association.dul.socket
    assert transport, "it has just connected"

    def receive(nr_bytes: int) -> bytearray:
        if _is_endless(association, nr_bytes, limits):
            log.warning("association dropped: it sends far more than the limits allow")
            raise ConnectionAbortedError
        content, filled = bytearray(nr_bytes), 0
        while filled < nr_bytes and transport.socket:
            if not (count := transport.socket.recv_into(memoryview(content)[filled:])):
                break
            filled += count
        return content if filled == nr_bytes else content[:filled]

    vars(transport)["recv"] = receive


def _is_endless(association: Association, nr_bytes: int, limits: Limits) -> bool:
    file, message = unfinished_file(association), association.dimse.message
    buffers = (message.encoded_command_set, message.data_set) if message else ()
    return nr_bytes + sum(each.tell() for each in buffers if each) > MOST_BYTES_IN_MEMORY or bool(
        file and file.size_bytes > 2 * limits.object_megabytes * MEGABYTE
    )
