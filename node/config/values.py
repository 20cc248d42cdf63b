"""The kinds of value that settings have."""

import difflib
import ipaddress
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, ValidationInfo

ResultKind = Literal["cad-sr", "measurements", "captures", "presentation-state"]


def nearest(word: str, valid: Iterable[str]) -> str:
    """Return the end of a sentence that names the valid word most like a wrong one, if any is."""
    by_letters = {each.casefold(): each for each in valid}
    close = difflib.get_close_matches(word.casefold(), by_letters, n=1)
    return f"; did you mean {by_letters[close[0]]}?" if close else ""


def is_loopback(host: str) -> bool:
    """Whether a host is this machine, as far as can be told without asking a name server."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _check_ae_title(title: str) -> str:
    if not (0 < len(title) <= 16 and title.isascii() and title.isprintable()) or "\\" in title:
        raise ValueError("an AE title is 1 to 16 ASCII characters, without a backslash")
    return title


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    """So that every command finds the same files from any folder."""
    return Path(info.context or "", os.path.expanduser(path))


def _listed(value: object) -> object:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


ONE_OR_MORE = BeforeValidator(_listed)
Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
AeTitle = Annotated[Word, AfterValidator(_check_ae_title)]
Port = Annotated[int, Field(ge=1, le=65535)]
ListeningPort = Annotated[int, Field(ge=0, le=65535)]
"""0 takes any free port."""
Seconds = Annotated[float, Field(ge=0)]
LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
