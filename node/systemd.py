"""Telling systemd how the service is doing (sd_notify(3))."""

import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    """Send a line such as READY=1, if systemd is listening."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line, suppress(BlockingIOError):
            is_abstract = address.startswith("@")
            target = "\0" + address[1:] if is_abstract else address
            line.sendto(message.encode(), socket.MSG_DONTWAIT, target)
