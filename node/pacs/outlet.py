"""What a courier needs of a destination, however that is reached."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from pynetdicom.status import code_to_category

from node.config.peers import Destination
from node.intake.spool import MEGABYTE

# The class is not supported, the UID is invalid, the node is not authorised, or the object does
# not fit its class (PS3.7 C, PS3.4 B.2.3); and STOW-RS's unsupported transfer syntax.
_PERMANENT = frozenset({0x0117, 0x0122, 0x0124, *range(0xA900, 0xAA00), 0xC122})
_OUT_OF_RESOURCES = frozenset({0x0213, *range(0xA700, 0xA800)})
_CANNOT_UNDERSTAND, _DUPLICATE = range(0xC000, 0xD000), 0x0111


class Verdict(Enum):
    """What an answer means for the object and for the queue."""

    STORED = auto()
    BUSY = auto()
    """The destination is out of resources, so its whole queue pauses."""
    RETRY = auto()
    DOUBTFUL = auto()
    """Permanent by the standard, but archives also say so while their database is down."""
    REFUSED = auto()


@dataclass(frozen=True)
class Receipt:
    """A destination's answer to one object."""

    verdict: Verdict
    reason: str = ""


@dataclass(frozen=True)
class Parcel:
    """A file to send."""

    path: Path
    study_uid: str
    sop_class_uid: str
    sop_uid: str
    digest: str | None
    """Of a forwarded object, which goes exactly as it came; None for a result."""

    def seconds_allowed(self, destination: Destination) -> float:
        """Return how long sending it may take."""
        return destination.timeout_seconds + self.path.stat().st_size / MEGABYTE


type Send = Callable[[Parcel], Receipt]


class Outlet(Protocol):
    """The way to one destination. Its methods raise `UnreachableError` if that is barred."""

    def probe(self) -> None:
        """See that it could be sent to, without storing anything."""

    def opened(self, parcels: Sequence[Parcel]) -> AbstractContextManager[Send]:
        """Make ready to send these."""


def receipt_for(status: int) -> Receipt:
    """Read a C-STORE status, or the Failure Reason of STOW-RS, which has the same codes."""
    if status in (0, _DUPLICATE):
        return Receipt(Verdict.STORED)
    if code_to_category(status) == "Warning":
        return Receipt(Verdict.STORED, f"stored with warning {status:04X}")
    if status in _OUT_OF_RESOURCES:
        return Receipt(Verdict.BUSY, f"it is out of resources, status {status:04X}")
    unsure = Verdict.DOUBTFUL if status in _CANNOT_UNDERSTAND else Verdict.RETRY
    verdict = Verdict.REFUSED if status in _PERMANENT else unsure
    return Receipt(verdict, f"it answered with status {status:04X}")
