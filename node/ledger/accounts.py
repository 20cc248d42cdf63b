"""The console's users."""

import re
import secrets
import unicodedata
from contextlib import suppress
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from node.errors import InputError
from node.ledger.tables import User

LEAST_CHARACTERS, MOST_CHARACTERS = 12, 256
_HASHER = PasswordHasher()


def find_user(session: Session, name: str) -> User | None:
    """Return the user of a name, however it was capitalised."""
    return session.scalar(select(User).where(User.name == name.strip().casefold()))


def checked_name(name: str) -> str:
    """Return a name as it is stored."""
    if not re.fullmatch(r"[\w.@-]{1,64}", name := name.strip().casefold()):
        raise InputError("a user's name is up to 64 letters, digits and . @ - _")
    return name


def hashed(password: str) -> str:
    """Return what is stored of a new password."""
    if not LEAST_CHARACTERS <= len(password) <= MOST_CHARACTERS:
        raise InputError(f"a password has {LEAST_CHARACTERS} to {MOST_CHARACTERS} characters")
    return _HASHER.hash(_as_typed_anywhere(password))


def has_password(user: User | None, password: str) -> bool:
    """It takes as long without a user, so that the time does not tell which names exist."""
    with suppress(VerificationError):
        return _HASHER.verify(
            user.password_hash if user else _decoy(), _as_typed_anywhere(password)
        )
    return False


def _as_typed_anywhere(password: str) -> bytes:
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_bytes())
