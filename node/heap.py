"""Tuning of glibc's allocator (mallopt(3)). With any other, nothing happens."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -3, -4, -8
_KEPT_BYTES, _LARGE_BYTES, _SLACK_BYTES = 512 << 20, 2 << 20, 8 << 20


def share_one_heap() -> None:
    """Glibc gives new threads new heaps, each of which keeps tens of megabytes for good."""
    _tune(_M_ARENA_MAX, 1)


def return_large_blocks() -> None:
    """Glibc would learn to keep blocks of an image's size, and the heap would never shrink."""
    _tune(_M_MMAP_THRESHOLD, _LARGE_BYTES)
    _tune(_M_TRIM_THRESHOLD, _SLACK_BYTES)


def reuse_large_blocks() -> None:
    """Fresh pages from the kernel for every image-sized array take a tenth of a search's time."""
    _tune(_M_MMAP_MAX, 0)
    _tune(_M_TRIM_THRESHOLD, _KEPT_BYTES)


def _tune(parameter: int, value: int) -> None:
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(parameter, value)
