"""The HTTP server, in a thread of the node."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import APIRouter, FastAPI

from node.config.root import Console
from node.errors import InputError

log = logging.getLogger(__name__)

DEFAULT_PORT = 8080


@contextmanager
def serving(console: Console, router: APIRouter) -> Iterator[None]:
    """Serve for the length of the block."""
    if (listening := _listen(console)) is None:
        yield
        return
    app = FastAPI(openapi_url=None)
    app.include_router(router)
    settings = uvicorn.Config(
        app, log_config=None, log_level="error", lifespan="off", timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(settings)
    thread = threading.Thread(target=server.run, args=[[listening]], name="http", daemon=True)
    thread.start()
    facts = {"host": console.host, "port": listening.getsockname()[1]}
    log.info("/health and /metrics are served on %(host)s:%(port)d", facts)
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(timeout=5)
        listening.close()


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
        log.warning("no HTTP is served: %(cause)s; set console.port", {"cause": cause})
        return None
