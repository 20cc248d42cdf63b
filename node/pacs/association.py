"""Calling another node."""

import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from pydicom import uid
from pynetdicom import AE, _config, build_context, evt
from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from node import PRODUCT
from node.config.peers import Provider
from node.config.root import Config
from node.errors import InputError
from node.imaging.building import IMPLEMENTATION_UID
from node.intake import incoming
from node.pacs import tls

CONNECT_SECONDS, HANDSHAKE_SECONDS = 10, 30
UNCOMPRESSED = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
_MOST_QUEUED_PDUS = 64


class UnreachableError(ConnectionError):
    """A peer cannot be talked to; the message says why."""


class Deadline:
    """Cuts connections when the time is up, which a peer that trickles bytes cannot put off."""

    def __init__(self) -> None:
        self.connections: list[socket.socket] = []
        self._timer: threading.Timer | None = None

    def allow(self, seconds: float) -> None:
        """Start the time afresh."""
        self.close()
        self._timer = threading.Timer(seconds, self._cut)
        self._timer.daemon = True
        self._timer.start()

    def close(self) -> None:
        """Stop the time."""
        if self._timer:
            self._timer.cancel()

    def _cut(self) -> None:
        for connection in self.connections:
            tls.cut(connection)


@dataclass(frozen=True)
class Call:
    """An association that the node has opened."""

    association: Association
    deadline: Deadline

    def accepts(self, sop_class: str, syntax: str | None = None) -> bool:
        """Whether the peer takes a class, in any transfer syntax or in this one."""
        return any(
            each.abstract_syntax == sop_class and syntax in (None, *each.transfer_syntax)
            for each in self.association.accepted_contexts
        )


def entity(ae_title: str) -> AE:
    """Return an application entity that names itself as mammocad."""
    _config.LOG_HANDLER_LEVEL = "none"  # nobody reads that log, and it formats every message
    _config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False
    _config.STORE_SEND_CHUNKED_DATASET = True  # a file that is sent by its path goes byte for byte
    made = AE(ae_title)
    made.implementation_class_uid = IMPLEMENTATION_UID
    made.implementation_version_name = PRODUCT.upper()
    made.maximum_pdu_size = incoming.PDU_BYTES
    return made


def uncompressed(sop_class: str) -> PresentationContext:
    """Return the context in which the node offers what it encodes itself."""
    return build_context(sop_class, list(UNCOMPRESSED))


@contextmanager
def calling(
    config: Config,
    peer: Provider,
    contexts: Sequence[PresentationContext],
    handlers: Sequence[Any] = (),
    roles: Sequence[Any] = (),
) -> Iterator[Call]:
    """Open an association. Whoever uses it sets its deadline before each request."""
    with closing(Deadline()) as deadline:
        deadline.allow(CONNECT_SECONDS + HANDSHAKE_SECONDS)
        # With Verification, a peer that takes none of the classes need not reject the association.
        proposed = [*contexts, uncompressed(Verification)]
        association = _associate(config, peer, deadline, proposed, handlers, roles)
        _hold_back(association)
        try:
            yield Call(association, deadline)
        except BaseException:
            association.abort()  # a release would wait for a response that nobody reads
            raise
        deadline.allow(HANDSHAKE_SECONDS)
        association.release()


def echo(config: Config, peer: Provider, sop_classes: Sequence[str] = ()) -> None:
    """Send a C-ECHO and see that the peer takes some classes, or raise `UnreachableError`."""
    with calling(config, peer, [uncompressed(each) for each in sop_classes]) as call:
        if not call.accepts(Verification) or call.association.send_c_echo().get("Status") != 0:
            raise UnreachableError("it does not answer C-ECHO")
        if lacking := [uid.UID(each).name for each in sop_classes if not call.accepts(each)]:
            raise UnreachableError(f"it does not take {', '.join(lacking)}")


def _associate(
    config: Config,
    peer: Provider,
    deadline: Deadline,
    contexts: list[PresentationContext],
    handlers: Sequence[Any],
    roles: Sequence[Any],
) -> Association:
    def on_connected(event: evt.Event) -> None:
        transport = event.assoc.dul.socket
        if transport and transport.socket:
            transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            deadline.connections.append(transport.socket)
            incoming.guard(event.assoc, config.limits)

    caller, certificates = entity(config.listen.ae_title), config.tls_for(peer)
    caller.connection_timeout, caller.acse_timeout = CONNECT_SECONDS, HANDSHAKE_SECONDS
    caller.dimse_timeout = caller.network_timeout = None  # the deadline stands for both
    began_at = time.monotonic()
    try:
        name = peer.certificate_name or peer.host
        association = caller.associate(
            peer.host,
            peer.port,
            contexts,
            peer.ae_title,
            max_pdu=incoming.PDU_BYTES,
            ext_neg=list(roles),
            tls_args=(tls.client_context(certificates), name) if certificates else None,
            evt_handlers=[(evt.EVT_CONN_OPEN, on_connected), *handlers],
        )
    except InputError as error:
        raise UnreachableError(str(error)) from error
    except (OSError, UnicodeError) as error:
        raise UnreachableError(f"cannot look up {peer.host}") from error
    if association.is_established or association.rejected_contexts:
        return association
    if not deadline.connections:
        raise UnreachableError(f"cannot connect to {peer.host}:{peer.port}{_why(config, peer)}")
    if association.is_rejected and (answer := association.acceptor.primitive):
        raise UnreachableError(f"it rejected the association: {answer.reason_str}")
    if time.monotonic() - began_at >= HANDSHAKE_SECONDS:
        raise UnreachableError("it took the connection, and gave no answer")
    hint = "it may not trust the node's certificate" if certificates else "it may expect TLS"
    raise UnreachableError(f"it broke off the association; {hint}")


def _why(config: Config, peer: Provider) -> str:
    """Shake hands again: pynetdicom keeps to itself what is wrong with a certificate."""
    if certificates := config.tls_for(peer):
        context, name = tls.client_context(certificates), peer.certificate_name or peer.host
        try:
            with socket.create_connection((peer.host, peer.port), CONNECT_SECONDS) as plain:
                context.wrap_socket(plain, server_hostname=name).close()
        except OSError as error:
            return f" over TLS: {tls.explain(error)}"
    return ""


def _hold_back(association: Association) -> None:
    """Pynetdicom would read a whole file into its queue, however slowly the peer takes it."""
    service, send = association.dul, association.dul.send_pdu

    def send_in_step(primitive: Any) -> None:
        while service.to_provider_queue.qsize() > _MOST_QUEUED_PDUS:
            if not service.is_alive():
                return
            time.sleep(0.001)
        send(primitive)

    vars(service)["send_pdu"] = send_in_step
