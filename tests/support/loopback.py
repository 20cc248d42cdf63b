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
from contextlib import contextmanager, suppress
from pathlib import Path

MARKER = "MAMMOCAD_TESTS_ISOLATED"
CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWNET = 0x20000, 0x10000000, 0x40000000
MS_REC, MS_PRIVATE, MNT_DETACH = 0x4000, 0x40000, 2
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1
_LIBC = ctypes.CDLL(None)


def is_isolated():
    return MARKER in os.environ


@contextmanager
def small_disk(folder, megabytes):
    """Mount a file system that can really fill up, unseen by the rest of the machine."""
    folder.mkdir(exist_ok=True)
    options = f"size={megabytes}m,mode=700".encode()
    if (
        not is_isolated()
        or _LIBC.mount(None, b"/", None, ctypes.c_ulong(MS_REC | MS_PRIVATE), None)
        or _LIBC.mount(b"tmpfs", bytes(folder), b"tmpfs", ctypes.c_ulong(0), options)
    ):
        from tests.support import needs

        needs.missing("a full disk is tested on a tmpfs, which needs the right to mount one")
    try:
        yield folder
    finally:
        _LIBC.umount2(bytes(folder), MNT_DETACH)


def fill(folder):
    """Take every last byte of a small disk, and return the file that did."""
    filler = folder / "filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))
    return filler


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
    if _LIBC.unshare(CLONE_NEWNET | CLONE_NEWNS | (CLONE_NEWUSER if user else 0)):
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
