"""Accepts associations: C-ECHO, C-STORE, and reports of storage commitment."""

import logging
import socket
import socketserver
import ssl
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydicom import Dataset
from pynetdicom import evt
from pynetdicom.association import Association
from pynetdicom.pdu import P_DATA_TF
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.transport import ThreadedAssociationServer

from node import metrics
from node.config.peers import Tls
from node.config.root import Config
from node.errors import InputError
from node.intake import incoming
from node.intake.completion import Transfers
from node.intake.negotiation import Caller, find_caller, supported_contexts
from node.intake.storing import Storing
from node.pacs import tls
from node.pacs.association import entity

log = logging.getLogger(__name__)

HANDSHAKE_SECONDS = 10
# Beyond the associations themselves: port scans, health probes, and those being refused.
SPARE_CONNECTIONS = 64
# A sender that pauses for longer between two objects is taken to have finished.
LULL_SECONDS = 2

# A-ASSOCIATE-RJ result, source and reason (PS3.8 9.3.4).
NO_REASON, UNKNOWN_CALLER, UNKNOWN_CALLED, AT_LIMIT = (1, 1, 1), (1, 1, 3), (1, 1, 7), (2, 3, 2)
_ENDS = evt.EVT_RELEASED, evt.EVT_ABORTED


class _Server(ThreadedAssociationServer):
    """Shakes hands in each connection's own thread, so that a silent caller holds up nobody."""

    daemon_threads, request_queue_size = True, 128
    certificates: Tls | None = None
    most_connections = 0
    on_tick: Callable[[], None]

    def service_actions(self) -> None:
        super().service_actions()
        self.on_tick()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return sum(each.dul.is_alive() for each in self.active_associations) < self.most_connections

    def finish_request(self, request: Any, client_address: Any) -> None:
        request.settimeout(HANDSHAKE_SECONDS)
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            if self.certificates:  # read each time, so that a renewed one needs no restart
                context = tls.server_context(self.certificates)
                request = context.wrap_socket(request, server_side=True)
        except (OSError, InputError) as error:
            _note_refusal(f"TLS with {client_address[0]} failed: {tls.explain(error)}")
            request.close()
        else:
            super().finish_request(request, client_address)


class Listener:
    """Lets in the configured peers, and hands on what they send."""

    def __init__(
        self,
        config: Config,
        storing: Storing,
        transfers: Transfers,
        on_report: Callable[[evt.Event], tuple[int, None]],
    ) -> None:
        self._config, self._storing, self._transfers = config, storing, transfers
        self._on_report = on_report
        self._callers: dict[Association, Caller] = {}
        self._lock = threading.Lock()
        self._heard_at = 0.0
        self._servers: dict[_Server, threading.Thread] = {}
        self._ae = entity(config.listen.ae_title)
        self._ae.add_supported_context(Verification)
        self._ae.maximum_associations = 1 << 16  # its own count includes closed connections
        self._ae.acse_timeout = HANDSHAKE_SECONDS
        self._ae.network_timeout = config.limits.idle_seconds

    def start(self) -> int:
        """Listen, and return the main port."""
        listen = self._config.listen
        if self._config.tls:
            tls.server_context(self._config.tls)
        port = self._serve(listen.port, self._config.tls)
        if listen.plain_port is not None:
            self._serve(listen.plain_port, None)
        return port

    @property
    def is_alive(self) -> bool:
        """Whether it accepts connections."""
        return bool(self._servers) and all(each.is_alive() for each in self._servers.values())

    @property
    def is_busy(self) -> bool:
        """Whether a sender is in the middle of sending."""
        self._forget_dead()
        is_recent = time.monotonic() - self._heard_at < LULL_SECONDS
        return self._transfers.are_under_way or (bool(self._callers) and is_recent)

    def drain(self) -> None:
        """Close the ports. Associations that are open go on."""
        servers, self._servers = self._servers, {}
        for server in servers:
            socketserver.BaseServer.shutdown(server)
            server.server_close()

    def stop(self) -> None:
        """Abort what is under way; senders repeat what got no Success."""
        self.drain()
        for association in self._ae.active_associations:
            if (transport := association.dul.socket) and transport.socket:
                tls.cut(transport.socket)  # a polite abort would wait for a sender that stalls
        for association in list(self._callers):
            association.join(HANDSHAKE_SECONDS)

    def _serve(self, port: int, certificates: Tls | None) -> int:
        host = self._config.listen.host
        handlers: list[Any] = [
            (evt.EVT_CONN_OPEN, self._guard),
            (evt.EVT_REQUESTED, self._negotiate),
            (evt.EVT_PDU_RECV, self._note_transfer),
            (evt.EVT_DIMSE_SENT, self._note_answer),
            (evt.EVT_C_STORE, self._store),
            (evt.EVT_N_EVENT_REPORT, self._on_report),
            *((end, lambda event: self._forget(event.assoc)) for end in _ENDS),
        ]
        try:
            server = self._ae.make_server((host, port), evt_handlers=handlers, server_class=_Server)
        except OSError as error:
            raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from error
        assert isinstance(server, _Server)
        server.certificates, server.on_tick = certificates, self._forget_dead
        server.most_connections = self._config.limits.associations + SPARE_CONNECTIONS
        self._servers[server] = threading.Thread(target=server.serve_forever, daemon=True)
        self._servers[server].start()
        return int(server.server_address[1])

    def _guard(self, event: evt.Event) -> None:
        incoming.guard(event.assoc, self._config.limits)

    def _negotiate(self, event: evt.Event) -> None:
        association = event.assoc
        try:
            refusal = self._let_in(association)
        except Exception:  # pynetdicom would swallow it, and accept
            log.exception("an association could not be negotiated")
            refusal = NO_REASON, "its request is unusable"
        if refusal:
            _note_refusal(refusal[1])
            association.acse.send_reject(*refusal[0])
            association.kill()  # waits until the rejection has left

    def _let_in(self, association: Association) -> tuple[tuple[int, int, int], str] | None:
        request, transport = association.requestor.primitive, association.dul.socket
        assert request is not None
        assert transport
        calling, called = request.calling_ae_title.strip(), request.called_ae_title.strip()
        address, is_secure = (
            association.requestor.address,
            isinstance(transport.socket, ssl.SSLSocket),
        )
        caller = find_caller(self._config, calling, address, called)
        if caller is None:
            return UNKNOWN_CALLER, f"{calling!r} at {address} is not a listed sender"
        if self._config.tls_for(caller.sender) and not is_secure:
            return UNKNOWN_CALLER, f"{calling!r} must use TLS"
        if called not in self._config.called_titles:
            return UNKNOWN_CALLED, f"{calling!r} called {called!r}"
        proposed = association.requestor.requested_contexts
        association.acceptor.supported_contexts = supported_contexts(proposed)
        if transport.socket:  # or a sender that stalls within a PDU would be awaited for ever
            transport.socket.settimeout(self._config.limits.idle_seconds)
        with self._lock:
            if len(self._callers) >= self._config.limits.associations:
                return AT_LIMIT, f"{len(self._callers)} associations are open, which is the limit"
            self._callers[association], self._heard_at = caller, time.monotonic()
        return None

    def _note_transfer(self, event: evt.Event) -> None:
        if isinstance(event.pdu, P_DATA_TF) and event.assoc in self._callers:
            self._transfers.begin(event.assoc)

    def _note_answer(self, event: evt.Event) -> None:
        self._heard_at = time.monotonic()
        self._transfers.end(event.assoc)

    def _store(self, event: evt.Event) -> Dataset:
        caller = self._callers[event.assoc]
        # A PACS may run the sub-operations of a C-MOVE under another of its AE titles.
        originator = event.request.MoveOriginatorApplicationEntityTitle or ""  # type: ignore[union-attr]
        if originator.strip() == self._config.listen.ae_title:
            caller = replace(caller, is_archive=True)
        response, study_id = self._storing.answer(event, caller)
        self._transfers.end(event.assoc, study_id)
        return response

    def _forget_dead(self) -> None:
        """An association can end without any event, and would then hold up every study."""
        for association in list(self._callers):
            if not association.is_alive():
                self._forget(association)

    def _forget(self, association: Association) -> None:
        with self._lock:
            self._callers.pop(association, None)
        self._transfers.close(association)
        if file := incoming.unfinished_file(association):
            file.path.unlink(missing_ok=True)


def _note_refusal(cause: str) -> None:
    log.warning("association refused: %(cause)s", {"cause": cause})
    metrics.REFUSED_ASSOCIATIONS.inc()
