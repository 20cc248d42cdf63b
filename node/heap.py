"""Tuning of glibc's allocator (mallopt(3)). With any other, nothing happens."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
_KEPT_BYTES = 512 << 20


def share_one_heap() -> None:
    """Glibc gives new threads new heaps, each of which keeps tens of megabytes for good."""
    _tune(_M_ARENA_MAX, 1)


def reuse_large_blocks() -> None:
    """Fresh pages from the kernel for every image-sized array take a tenth of a search's time."""
    _tune(_M_MMAP_MAX, 0)
    _tune(_M_TRIM_THRESHOLD, _KEPT_BYTES)


def _tune(parameter: int, value: int) -> None:
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(parameter, value)
