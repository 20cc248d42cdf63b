"""Calling another node."""

import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from pydicom import uid
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from node.config import Destination

CONNECT_SECONDS, RESPONSE_SECONDS = 10, 60


class UnreachableError(ConnectionError):
    """No association could be had; the message says why."""


@contextmanager
def associated(
    calling_ae_title: str,
    destination: Destination,
    sop_classes: Iterable[str],
    deadline_seconds: float,
) -> Iterator[Association]:
    """Open an association, and cut it at the deadline, which a stalled peer cannot put off.

    If the peer answers but takes none of the classes, it is given with no accepted context.
    """
    caller = AE(calling_ae_title)
    caller.connection_timeout, caller.dimse_timeout = CONNECT_SECONDS, RESPONSE_SECONDS
    # With Verification, a peer that takes none of the classes need not reject the association.
    for sop_class in dict.fromkeys([*sop_classes, Verification]):
        caller.add_requested_context(
            sop_class, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
        )
    connections: list[socket.socket] = []
    watchdog = threading.Timer(deadline_seconds, _cut, [connections])
    watchdog.daemon = True
    watchdog.start()
    try:
        association = _associate(caller, destination, connections)
        try:
            yield association
        finally:
            association.release()
    finally:
        watchdog.cancel()


def echo(calling_ae_title: str, destination: Destination) -> None:
    """Send a C-ECHO, or raise `UnreachableError`."""
    with associated(calling_ae_title, destination, [Verification], RESPONSE_SECONDS) as association:
        if not association.is_established or association.send_c_echo().get("Status") != 0:
            raise UnreachableError("it does not answer C-ECHO")


def _associate(
    caller: AE, destination: Destination, connections: list[socket.socket]
) -> Association:
    def on_connected(event: evt.Event) -> None:
        transport = event.assoc.dul.socket
        if transport and transport.socket:
            transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connections.append(transport.socket)

    try:
        association = caller.associate(
            destination.host,
            destination.port,
            ae_title=destination.ae_title,
            evt_handlers=[(evt.EVT_CONN_OPEN, on_connected)],
        )
    except (OSError, UnicodeError) as error:
        raise UnreachableError(f"cannot look up {destination.host}") from error
    if association.is_established or association.rejected_contexts:
        return association
    if not connections:
        raise UnreachableError(f"cannot connect to {destination.host}:{destination.port}")
    if association.is_rejected and (answer := association.acceptor.primitive):
        raise UnreachableError(f"it rejected the association: {answer.reason_str}")
    raise UnreachableError("it broke off the association")


def _cut(connections: list[socket.socket]) -> None:
    for connection in connections:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
