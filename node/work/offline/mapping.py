"""Keeping the workers busy with a list of things."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from node.work.workers import Workers

type Progress = Callable[[str, int, int], None]
"""Told what is being done, how many things are finished, and of how many."""


@contextmanager
def threads_for(workers: Workers) -> Iterator[ThreadPoolExecutor]:
    """Give a thread for each task that they can take, and stop them at the end of the block."""
    with ThreadPoolExecutor(workers.pool.capacity) as threads, workers:
        yield threads


def mapped[T, R](
    threads: ThreadPoolExecutor,
    work: Callable[[T], R],
    items: Sequence[T],
    progress: Progress,
    title: str,
) -> list[R]:
    """Return what `work` makes of each item."""
    results: list[R] = []
    progress(title, 0, len(items))
    for result in threads.map(work, items):
        results.append(result)
        progress(title, len(results), len(items))
    return results
