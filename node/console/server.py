"""The HTTP server, in a thread of the node."""

import logging
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import uvicorn

from node.config.peers import Tls
from node.config.root import Config, Console
from node.console.app import make_app
from node.console.visit import Site
from node.errors import InputError
from node.pacs import tls
from node.service import RunningNode

log = logging.getLogger(__name__)

DEFAULT_PORT = 8080


@contextmanager
def serving(config: Config, node: RunningNode) -> Iterator[str | None]:
    """Serve the console for the length of the block, and give its address if it has one."""
    console = config.console
    context = _context(console)
    if (listening := _listen(console)) is None:
        yield None
        return
    with listening, closing(Site(config, node)) as site:
        settings = uvicorn.Config(
            make_app(site),
            log_config=None,
            log_level="error",
            access_log=False,  # an address can hold a patient's name
            proxy_headers=False,
            server_header=False,
            lifespan="off",
            timeout_graceful_shutdown=1,
        )
        settings.load()
        settings.ssl = context
        server = uvicorn.Server(settings)
        thread = threading.Thread(target=server.run, args=[[listening]], name="http", daemon=True)
        thread.start()
        host = f"[{console.host}]" if ":" in console.host else console.host
        try:
            yield f"{'https' if context else 'http'}://{host}:{listening.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(timeout=5)


def _context(console: Console) -> ssl.SSLContext | None:
    if not (console.certificate and console.private_key):
        return None
    own = Tls(
        certificate=console.certificate,
        private_key=console.private_key,
        trusted=console.certificate,
        client_certificates=False,
    )
    return tls.server_context(own)


def _listen(console: Console) -> socket.socket | None:
    """Many programs take the default port, and that must not keep the node from starting."""
    port = DEFAULT_PORT if console.port is None else console.port
    family = socket.AF_INET6 if ":" in console.host else socket.AF_INET
    try:
        return socket.create_server((console.host, port), family=family)
    except OSError as error:
        cause = f"cannot listen on {console.host}:{port}: {error.strerror}"
        if console.port is not None:
            raise InputError(cause) from error
        log.warning("there is no console: %(cause)s; set console.port", {"cause": cause})
        return None
