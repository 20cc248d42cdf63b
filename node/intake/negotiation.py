"""Who may call, and what they may send."""

import ipaddress
import socket
from collections.abc import Iterable
from dataclasses import dataclass, replace

from pydicom import uid
from pynetdicom import build_context, register_uid
from pynetdicom.presentation import PresentationContext
from pynetdicom.service_class import ServiceClass, StorageServiceClass
from pynetdicom.sop_class import (  # type: ignore[attr-defined]
    StorageCommitmentPushModel,
    Verification,
    uid_to_service_class,
)

from node.config.peers import Archive, DimseDestination, Peer, Sender
from node.config.root import Config
from node.imaging.decoding import DECODABLE, LOSSY
from node.intake.eligibility import MAMMOGRAPHY_CLASSES


@dataclass(frozen=True)
class Caller:
    """The other end of an association."""

    sender: Sender
    address: str
    called: str
    may_store: bool = True
    """False for a PACS that is let in only to answer the node's own requests."""
    is_archive: bool = False
    user: str = ""
    """Who uploads, if it is not a DICOM node."""

    @property
    def is_user(self) -> bool:
        """Whether it is a person at the console."""
        return bool(self.user)

    @property
    def name(self) -> str:
        """For the audit trail."""
        return f"{self.user or self.sender.ae_title} at {self.address}"


def find_caller(config: Config, calling: str, address: str, called: str) -> Caller | None:
    """Return who is calling, if they may. With no senders listed, any loopback caller is one."""

    def is_calling(peer: object) -> bool:
        return (
            isinstance(peer, Peer)
            and peer.ae_title == calling
            and _ip(address) in addresses(peer.host)
        )

    is_archive = is_calling(config.archive)
    if sender := next(filter(is_calling, config.senders), None):
        return Caller(sender, address, called, is_archive=is_archive)
    may_store = not config.senders and _ip(address).is_loopback
    if config.archive and is_archive:
        return replace(archive_caller(config.archive, address, called), may_store=may_store)
    committing = (
        x for x in config.destinations if isinstance(x, DimseDestination) and x.commitment
    )
    destination = next(filter(is_calling, committing), None)
    if not (may_store or destination):
        return None
    tls = destination.tls if destination else False
    return Caller(Sender(ae_title=calling, host=address, tls=tls), address, called, may_store)


def archive_caller(archive: Archive, address: str, called: str) -> Caller:
    """Return the archive as it sends what was asked of it."""
    sender = Sender(**archive.model_dump(include=set(Sender.model_fields)))
    return Caller(sender, address, called, may_store=False, is_archive=True)


def supported_contexts(requested: Iterable[PresentationContext]) -> list[PresentationContext]:
    """Accept every kind of storage, so that no sender's queue jams on an object of no interest."""
    proposed: dict[uid.UID, dict[uid.UID, None]] = {}
    for context in requested:
        if context.abstract_syntax and _is_served(context.abstract_syntax):
            proposed.setdefault(context.abstract_syntax, {}).update(
                dict.fromkeys(context.transfer_syntax)
            )
    usable = {
        sop_class: _preferred(sop_class, syntaxes) for sop_class, syntaxes in proposed.items()
    }
    return [_context(sop_class, syntaxes) for sop_class, syntaxes in usable.items() if syntaxes]


def _context(sop_class: uid.UID, syntaxes: list[uid.UID]) -> PresentationContext:
    context = build_context(sop_class, list(syntaxes))
    if sop_class == StorageCommitmentPushModel:  # the caller reports; the node commits to nothing
        context.scu_role, context.scp_role = False, True
    return context


def _preferred(sop_class: uid.UID, syntaxes: Iterable[uid.UID]) -> list[uid.UID]:
    """Keep the sender's order, which spares it a conversion, but never invite a lossy one.

    A mammogram in a syntax without a decoder is refused, so that the sender converts it.
    """
    allowed = [s for s in syntaxes if s in DECODABLE or sop_class not in MAMMOGRAPHY_CLASSES]
    return sorted(allowed, key=lambda syntax: (syntax not in DECODABLE, syntax in LOSSY))


def _is_served(sop_class: uid.UID) -> bool:
    if uid_to_service_class(sop_class) is ServiceClass:  # private, retired or newer than pynetdicom
        register_uid(sop_class, "Storage_" + sop_class.encode().hex(), StorageServiceClass)
    return sop_class in (Verification, StorageCommitmentPushModel) or issubclass(
        uid_to_service_class(sop_class), StorageServiceClass
    )


def _ip(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    parsed = ipaddress.ip_address(address)
    return getattr(parsed, "ipv4_mapped", None) or parsed


def addresses(host: str) -> set[ipaddress.IPv4Address | ipaddress.IPv6Address]:
    """Return what a host name stands for; nothing if it is unknown."""
    try:
        return {_ip(str(found[4][0])) for found in socket.getaddrinfo(host, None)}
    except OSError, UnicodeError:
        return set()
