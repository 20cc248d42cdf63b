"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """Give a function that takes a title, how much is done and the total; each title has a bar."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    bars: dict[str, TaskID] = {}
    with Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)
    ) as display:

        def advance(title: str, done: int, total: int) -> None:
            if title not in bars:
                bars[title] = display.add_task(title)
            display.update(bars[title], completed=done, total=total)

        yield advance
