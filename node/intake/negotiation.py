"""Who may call, and what they may send."""

import ipaddress
import socket
from collections.abc import Iterable, Sequence

from pydicom import uid
from pynetdicom import build_context, register_uid
from pynetdicom.presentation import PresentationContext
from pynetdicom.service_class import ServiceClass, StorageServiceClass
from pynetdicom.sop_class import Verification, uid_to_service_class  # type: ignore[attr-defined]

from node.config import Sender
from node.imaging.decoding import DECODABLE
from node.intake.eligibility import MAMMOGRAPHY_CLASSES

_LOSSY = {uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless, uid.JPEG2000}


def find_sender(senders: Sequence[Sender], ae_title: str, address: str) -> Sender | None:
    """Return the caller's entry. With no senders listed, any loopback caller is one."""
    caller = _ip(address)
    if not senders:
        return Sender(ae_title=ae_title, host=address) if caller.is_loopback else None
    return next(
        (s for s in senders if s.ae_title == ae_title and caller in addresses(s.host)), None
    )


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
    return [
        build_context(sop_class, list(syntaxes))
        for sop_class, syntaxes in usable.items()
        if syntaxes
    ]


def _preferred(sop_class: uid.UID, syntaxes: Iterable[uid.UID]) -> list[uid.UID]:
    """Keep the sender's order, which spares it a conversion, but never invite a lossy one.

    A mammogram in a syntax without a decoder is refused, so that the sender converts it.
    """
    allowed = [s for s in syntaxes if s in DECODABLE or sop_class not in MAMMOGRAPHY_CLASSES]
    return sorted(allowed, key=lambda syntax: (syntax not in DECODABLE, syntax in _LOSSY))


def _is_served(sop_class: uid.UID) -> bool:
    if uid_to_service_class(sop_class) is ServiceClass:  # private, retired or newer than pynetdicom
        register_uid(sop_class, "Storage_" + sop_class.encode().hex(), StorageServiceClass)
    return sop_class == Verification or issubclass(
        uid_to_service_class(sop_class), StorageServiceClass
    )


def _ip(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    parsed = ipaddress.ip_address(address)
    return getattr(parsed, "ipv4_mapped", None) or parsed


def addresses(host: str) -> set[ipaddress.IPv4Address | ipaddress.IPv6Address]:
    """Return what a host name stands for; nothing if it is unknown."""
    try:
        return {_ip(str(found[4][0])) for found in socket.getaddrinfo(host, None)}
    except (OSError, UnicodeError):
        return set()
