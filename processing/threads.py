"""Lets one task use the cores that others leave idle.

The parts of its work are fixed beforehand, so no number depends on how many threads there are.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

_count = 1


def use_threads(count: int) -> None:
    """Set how many threads `spread` may use in this process."""
    global _count
    _count = count


def thread_count() -> int:
    """Return how many that is."""
    return _count


def spread[T, R](function: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """Map a function over parts. It should spend its time in networks or on arrays."""
    if (count := min(_count, len(parts))) < 2:
        return list(map(function, parts))
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(function, parts))
