"""TLS for both directions: version 1.2 or later, and the peer's certificate checked."""

import socket
import ssl
from contextlib import suppress
from pathlib import Path

from node.config.peers import Tls
from node.errors import InputError


def server_context(tls: Tls) -> ssl.SSLContext:
    """Return the listener's context."""
    context = _context(ssl.PROTOCOL_TLS_SERVER, tls, tls.trusted)
    context.verify_mode = ssl.CERT_REQUIRED if tls.client_certificates else ssl.CERT_NONE
    context.num_tickets = 0  # a DICOM peer that polls its socket would take one for a PDU
    return context


def client_context(tls: Tls | None, trusted: Path | None = None) -> ssl.SSLContext:
    """Return a context that also checks the peer's name. It trusts the system's list by default."""
    return _context(ssl.PROTOCOL_TLS_CLIENT, tls, trusted or (tls.trusted if tls else None))


def explain(error: Exception) -> str:
    """Put a failed connection into words."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not accepted: {error.verify_message}"
    if isinstance(error, ssl.SSLError) and error.reason:
        words = error.reason.replace("_", " ").lower()
        return "it does not speak TLS" if words == "wrong version number" else words
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def cut(connection: socket.socket) -> None:
    """End a connection that another thread waits on, without ever taking the TLS off it."""
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


def _context(protocol: int, own: Tls | None, trusted: Path | None) -> ssl.SSLContext:
    context = ssl.SSLContext(protocol)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # so that one peer's own may be trusted
    try:
        context.load_verify_locations(trusted) if trusted else context.load_default_certs()
    except OSError as error:
        raise InputError(f"{trusted} gives no PEM certificates: {explain(error)}") from error
    try:
        if own:  # with a password, OpenSSL does not ask the terminal for one
            context.load_cert_chain(own.certificate, own.private_key, password="")
    except OSError as error:
        assert own
        raise InputError(
            f"{own.certificate} and {own.private_key} are not a PEM certificate and its "
            f"unencrypted key: {explain(error)}"
        ) from error
    return context
