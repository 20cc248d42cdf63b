"""The C-ECHO and C-STORE provider."""

import logging
import socket
import tempfile
from collections.abc import Callable
from typing import Any

from pydicom import Dataset
from pynetdicom import AE, _config, evt
from pynetdicom.association import Association
from pynetdicom.pdu import P_DATA_TF
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from node import durable
from node.config import Config, Sender
from node.errors import InputError
from node.intake.admission import Admission
from node.intake.completion import Transfers
from node.intake.negotiation import find_sender, supported_contexts

log = logging.getLogger(__name__)

# With pynetdicom's 16 kB, receiving is less than half as fast.
PDU_BYTES = 1 << 20
MOST_ASSOCIATIONS = 32
IDLE_SECONDS = 120

SUCCESS, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xC000
# A-ASSOCIATE-RJ result, source and reason (PS3.8 9.3.4).
UNKNOWN_CALLER, UNKNOWN_CALLED, TRY_LATER = (1, 1, 3), (1, 1, 7), (2, 3, 1)


class Listener:
    """Accepts associations from the configured senders and spools what they store."""

    def __init__(
        self,
        config: Config,
        admission: Admission,
        transfers: Transfers,
        on_stored: Callable[[], None],
    ) -> None:
        self._config, self._admission, self._transfers = config, admission, transfers
        self._on_stored = on_stored
        self._senders: dict[Association, Sender] = {}
        self._ae = AE(config.listen.ae_title)
        self._ae.add_supported_context(Verification)
        self._ae.maximum_pdu_size = PDU_BYTES
        self._ae.maximum_associations = MOST_ASSOCIATIONS
        self._ae.network_timeout = IDLE_SECONDS

    def start(self) -> int:
        """Listen, and return the port."""
        spool, listen = self._admission.spool, self._config.listen
        durable.make_folder(spool.incoming)
        spool.sweep(idle_seconds=0)
        # Both are process-wide: pynetdicom streams each object into a temporary file.
        _config.STORE_RECV_CHUNKED_DATASET = True
        tempfile.tempdir = str(spool.incoming)
        handlers: list[Any] = [
            (evt.EVT_CONN_OPEN, _tune_socket),
            (evt.EVT_REQUESTED, self._negotiate),
            (evt.EVT_PDU_RECV, self._note_transfer),
            (evt.EVT_C_ECHO, self._echo),
            (evt.EVT_C_STORE, self._store),
            (evt.EVT_CONN_CLOSE, self._forget),
            (evt.EVT_ABORTED, self._forget),
        ]
        try:
            server = self._ae.start_server(
                (listen.host, listen.port), block=False, evt_handlers=handlers
            )
        except OSError as error:
            raise InputError(
                f"cannot listen on {listen.host}:{listen.port}: {error.strerror}"
            ) from error
        assert server is not None
        return int(server.server_address[1])

    def stop(self) -> None:
        """Close the port and abort what is under way; senders repeat what got no Success."""
        self._ae.shutdown()
        tempfile.tempdir = None

    def _negotiate(self, event: evt.Event) -> None:
        association, request = event.assoc, event.assoc.requestor.primitive
        assert request is not None
        calling, address = request.calling_ae_title.strip(), association.requestor.address
        sender = find_sender(self._config.senders, calling, address)
        if sender is None:
            _reject(association, UNKNOWN_CALLER, f"{calling!r} at {address} is not a listed sender")
        elif request.called_ae_title.strip() != self._config.listen.ae_title:
            _reject(association, UNKNOWN_CALLED, f"{calling!r} called {request.called_ae_title!r}")
        elif self._admission.spool.is_full:
            _reject(association, TRY_LATER, "the disk is nearly full")
        else:
            self._senders[association] = sender
            proposed = association.requestor.requested_contexts
            association.acceptor.supported_contexts = supported_contexts(proposed)

    def _note_transfer(self, event: evt.Event) -> None:
        if isinstance(event.pdu, P_DATA_TF) and event.assoc in self._senders:
            self._transfers.begin(event.assoc)

    def _echo(self, event: evt.Event) -> int:
        self._transfers.end(event.assoc)
        return SUCCESS

    def _store(self, event: evt.Event) -> int | Dataset:
        study_id = None
        try:
            if self._admission.spool.is_full:
                return _refusal(OUT_OF_RESOURCES, "the disk is nearly full")
            study_id = self._admission.admit(event.dataset_path, self._senders[event.assoc])
        except InputError as error:
            return _refusal(CANNOT_UNDERSTAND, str(error))
        except Exception:
            log.exception("an object could not be stored")
            return _refusal(OUT_OF_RESOURCES, "the object could not be stored")
        finally:
            self._transfers.end(event.assoc, study_id)
            self._on_stored()
        return SUCCESS

    def _forget(self, event: evt.Event) -> None:
        self._senders.pop(event.assoc, None)
        self._transfers.close(event.assoc)
        self._admission.spool.sweep(idle_seconds=2 * IDLE_SECONDS)


def _tune_socket(event: evt.Event) -> None:
    """Pynetdicom would wait for ever on a sender that stalls in the middle of a PDU."""
    transport = event.assoc.dul.socket
    if transport and transport.socket:
        transport.socket.settimeout(IDLE_SECONDS)
        transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _reject(association: Association, answer: tuple[int, int, int], cause: str) -> None:
    log.warning("association refused: %s", cause)
    association.acse.send_reject(*answer)
    association.kill()  # waits until the rejection has left


def _refusal(status: int, cause: str) -> Dataset:
    log.warning("object refused: %s", cause)
    response = Dataset()
    response.Status, response.ErrorComment = status, cause[:64]
    return response
