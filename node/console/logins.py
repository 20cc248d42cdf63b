"""Who is logged in, and who has guessed too often. A restart logs everyone out."""

import hashlib
import math
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from node.config.root import Console
from node.ledger import accounts
from node.ledger.database import Ledger
from node.ledger.states import Role
from node.loop import retry_seconds

# A whole department may share one address.
FREE_ATTEMPTS = {"name": 5, "address": 20}
LONGEST_WAIT_SECONDS, MEMORY_SECONDS = 900, 3600


class ThrottledError(Exception):
    """No password is looked at for now."""

    def __init__(self, wait_seconds: float) -> None:
        self.wait_seconds = math.ceil(wait_seconds)
        super().__init__(f"Too many attempts. Try again in {self.wait_seconds} s.")


@dataclass
class Login:
    """One session."""

    name: str
    role: Role
    password_hash: str
    began_at: float
    used_at: float
    csrf_token: str = field(default_factory=secrets.token_urlsafe)
    audited_at: dict[tuple[int | None, str], float] = field(default_factory=dict)

    @property
    def is_administrator(self) -> bool:
        """Whether it may send, reprocess and export."""
        return self.role is Role.ADMINISTRATOR


class Logins:
    """Sessions by the digest of their token, so that looking one up gives away nothing by time."""

    def __init__(
        self, console: Console, ledger: Ledger, clock: Callable[[], float] = time.time
    ) -> None:
        self._console, self._ledger, self._clock = console, ledger, clock
        self._sessions: dict[bytes, Login] = {}
        self._failures: dict[tuple[str, str], tuple[int, float]] = {}
        self._one_at_a_time = threading.Lock()  # or guesses sent together would all be free

    def log_in(self, name: str, password: str, address: str) -> tuple[str, Login] | None:
        """Return a new session and its token, or None for a wrong name or password."""
        keys = [("name", name.strip().casefold()), ("address", address)]
        with self._one_at_a_time:
            now = self._clock()
            self._tidy(now)
            if (wait_seconds := max(map(self._barred_until, keys)) - now) > 0:
                raise ThrottledError(wait_seconds)
            with self._ledger.reading() as session:
                user = accounts.find_user(session, name)
            if not (accounts.has_password(user, password) and user):
                self._failures |= {key: (self._failures.get(key, (0,))[0] + 1, now) for key in keys}
                return None
            self._failures.pop(keys[0], None)
            token, login = (
                secrets.token_urlsafe(),
                Login(user.name, user.role, user.password_hash, now, now),
            )
            self._sessions[_digest(token)] = login
            return token, login

    def find(self, token: str, *, is_use: bool) -> Login | None:
        """Return a token's session, unless it has run out or its user has changed."""
        login, now = self._sessions.get(_digest(token)), self._clock()
        if login is None or not self._is_live(login, now):
            return None
        with self._ledger.reading() as session:
            user = accounts.find_user(session, login.name)
        if user is None or user.password_hash != login.password_hash:
            return None
        login.used_at = now if is_use else login.used_at
        return login

    def log_out(self, login: Login) -> None:
        """End a session."""
        login.began_at = -math.inf

    def _is_live(self, login: Login, now: float) -> bool:
        return (
            now - login.used_at < 60 * self._console.idle_minutes
            and now - login.began_at < 3600 * self._console.session_hours
        )

    def _barred_until(self, key: tuple[str, str]) -> float:
        count, failed_at = self._failures.get(key, (0, 0))
        excess = count - FREE_ATTEMPTS[key[0]] + 1
        return failed_at + min(5 * retry_seconds(excess), LONGEST_WAIT_SECONDS) if excess > 0 else 0

    def _tidy(self, now: float) -> None:
        self._sessions = {key: x for key, x in self._sessions.items() if self._is_live(x, now)}
        self._failures = {
            key: x for key, x in self._failures.items() if now - x[1] < MEMORY_SECONDS
        }


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
