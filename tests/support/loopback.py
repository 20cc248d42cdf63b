"""A pytest plugin that moves the run into a network namespace with only a loopback device.

Orthanc cannot be told to listen on loopback alone. This loads first, since only a process with a
single thread may enter a user namespace.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

MARKER = "MAMMOCAD_TESTS_ISOLATED"
CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


def is_isolated():
    return MARKER in os.environ


def _can_isolate():
    """Tried in a child: some systems let a process in, and then forbid it to raise the device."""
    if (child := os.fork()) == 0:
        try:
            _isolate()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def _isolate():
    user, group = os.geteuid(), os.getegid()
    if ctypes.CDLL(None).unshare(CLONE_NEWNET | (CLONE_NEWUSER if user else 0)):
        raise OSError("unshare failed")
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


if sys.platform == "linux" and not is_isolated() and _can_isolate():
    _isolate()
    os.environ[MARKER] = "1"
