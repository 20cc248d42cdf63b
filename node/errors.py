"""The errors that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Something a user gave cannot be used. The message names the cause; no traceback is shown."""


class TaskError(Exception):
    """A task crashed its process or ran out of time."""


@contextmanager
def needing_extra(name: str) -> Iterator[None]:
    """Explain an import that fails for want of an extra."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{error.name} is missing; install mammocad with its `{name}` extra"
        ) from error
