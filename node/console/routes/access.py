"""Logging in and out."""

import re
from dataclasses import dataclass

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import select

from node.console.guard import cookie_name
from node.console.logins import ThrottledError
from node.console.rendering import render
from node.console.visit import Site, Visit
from node.ledger import accounts, audit
from node.ledger.states import Action, Role
from node.ledger.tables import User

router = APIRouter()


class Credentials(BaseModel):
    """Of a user made by `mammocad user add`."""

    name: str = Field(max_length=64, pattern=r"^\P{C}*$")
    password: str = Field(max_length=accounts.MOST_CHARACTERS)


@dataclass(frozen=True)
class Granted:
    """A program sends the token as `Authorization: Bearer`; a browser has it as a cookie."""

    token: str
    role: Role


@router.get("/login", include_in_schema=False)
def login_page(request: Request, next: str = "/") -> Response:
    """It leads on only to one of the console's own pages."""
    with request.app.state.site.node.ledger.reading() as session:
        has_users = session.scalar(select(User.id).limit(1)) is not None
    target = next if re.fullmatch(r"(/[a-z0-9]+)+", next) else "/"
    return render(request, "login.html", has_users=has_users, target=target)


@router.post("/api/login")
def log_in(request: Request, response: Response, credentials: Credentials) -> Granted:
    """Begin a session."""
    site: Site = request.app.state.site
    try:
        granted = site.logins.log_in(credentials.name, credentials.password, request.state.address)
    except ThrottledError as error:
        raise HTTPException(429, str(error), {"Retry-After": str(error.wait_seconds)}) from error
    _audit(site, credentials.name, request.state.address, is_granted=bool(granted))
    if not granted:
        raise HTTPException(401, "The name or the password is wrong.")
    token, login = granted
    is_secure = bool(site.config.console.certificate or site.config.console.proxy)
    response.set_cookie(cookie_name(request), token, httponly=True, secure=is_secure)
    return Granted(token, login.role)


@router.get("/api/session")
def session_role(visit: Visit) -> Role:
    """The role of the session, as long as it lasts."""
    return visit.login.role


@router.post("/api/logout")
def log_out(visit: Visit, response: Response) -> None:
    """End the session."""
    visit.site.logins.log_out(visit.login)
    response.delete_cookie(cookie_name(visit.request))


def _audit(site: Site, name: str, address: str, *, is_granted: bool) -> None:
    with site.node.ledger.transaction() as session:
        user = accounts.find_user(session, name)  # any other name may be a misplaced password
        actor = f"user {user.name if user else 'unknown'} at {address}"
        audit.record(session, Action.LOGGED_IN if is_granted else Action.REFUSED, actor, None)
