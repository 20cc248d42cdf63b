"""Stands before every route. Whatever is not listed as public needs a login."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, RedirectResponse

from node.config.root import Console
from node.config.values import is_loopback
from node.console.logins import Logins

UPLOADS = "/api/uploads"
MOST_BODY_BYTES = 16_384
_MONITORING = ("/health", "/metrics")
_PUBLIC = (*_MONITORING, "/login", "/api/login")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'; object-src 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of a host, and each may have its own node."""
    return f"mammocad-{request.scope['server'][1]}"


@dataclass(frozen=True)
class Guard:
    """Middleware. It decides before any of a request's body is read."""

    console: Console
    logins: Logins

    async def __call__(
        self, request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        """Answer a request, or refuse it."""
        response = await run_in_threadpool(self._refusal, request) or await call_next(request)
        response.headers.update(_HEADERS)
        is_static = request.scope["path"].startswith("/static/")
        response.headers["Cache-Control"] = "no-cache" if is_static else "no-store"
        return response

    def _refusal(self, request: Request) -> Response | None:
        path, is_change = request.scope["path"], request.method not in ("GET", "HEAD")
        request.state.address, peer = self._addresses(request)
        if path not in _MONITORING and not self._is_private_line(peer):
            return _error(403, "Go through the proxy.")
        if is_change and request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
            return _error(403, "The request comes from another site.")
        if is_change and path != UPLOADS and not _is_small(request):
            return _error(413, "The request is too long, or does not state its length.")
        if path in _PUBLIC or path.startswith("/static/"):
            return None
        return self._without_login(request, is_change=is_change)

    def _without_login(self, request: Request, *, is_change: bool) -> Response | None:
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer"
        token = bearer if is_bearer else request.cookies.get(cookie_name(request), "")
        # A page that updates by itself must not keep its user logged in.
        login = self.logins.find(token, is_use="X-Refresh" not in request.headers)
        if login is None:
            if wants_json(request):
                return _error(401, "Log in first.")
            return RedirectResponse(f"/login?{urlencode({'next': request.scope['path']})}", 303)
        shown = request.headers.get("X-CSRF-Token", "").encode()
        if is_change and not (
            is_bearer or secrets.compare_digest(shown, login.csrf_token.encode())
        ):
            return _error(403, "The request does not come from the console's own page.")
        request.state.login = login
        return None

    def _addresses(self, request: Request) -> tuple[str, str]:
        """Return the user's address and the connection's. Only the proxy is believed."""
        peer = request.client.host.removeprefix("::ffff:") if request.client else ""
        forwarded = ",".join(request.headers.getlist("X-Forwarded-For")).rpartition(",")[2].strip()
        return forwarded[:45] if forwarded and peer == str(self.console.proxy) else peer, peer

    def _is_private_line(self, peer: str) -> bool:
        return (
            bool(self.console.certificate) or is_loopback(peer) or peer == str(self.console.proxy)
        )


def _is_small(request: Request) -> bool:
    length = int(request.headers.get("Content-Length", 0))
    return length <= MOST_BODY_BYTES and "Transfer-Encoding" not in request.headers


def _error(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)


def wants_json(request: Request) -> bool:
    """Whether a program asks, and not a person who is to get a page."""
    return request.scope["path"].startswith("/api/") or "X-Fragment" in request.headers
