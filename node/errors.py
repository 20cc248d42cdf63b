"""The error that users see."""


class InputError(Exception):
    """Something a user gave cannot be used. The message names the cause; no traceback is shown."""
