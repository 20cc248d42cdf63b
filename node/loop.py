"""The node's threads: each does the next thing that the ledger has for it, until it is stopped."""

import logging
import threading
import time
from abc import ABC, abstractmethod

log = logging.getLogger(__name__)

# After an unforeseen fault, such as a full disk.
REST_SECONDS = 5


def retry_seconds(failures: int, longest_seconds: float = 300) -> float:
    """Return the pause after so many failures in a row."""
    return float(min(2 ** min(failures - 1, 20), longest_seconds))


class Loop(ABC):
    """A thread that outlives any fault of its work."""

    poll_seconds = 0.5
    """Other processes change the ledger too, and waits end by the clock."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._thread = threading.Thread(target=self._repeat, name=name, daemon=True)
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._is_resting = self._is_draining = self.is_failing = False
        self.stepped_at = time.monotonic()

    @abstractmethod
    def step(self) -> bool:
        """Do one thing, and say whether there may be another."""

    def start(self) -> None:
        """Begin, with whatever an earlier run left unfinished."""
        self._thread.start()

    def wake(self) -> None:
        """Look at the ledger now."""
        self._wake.set()

    def hurry(self) -> None:
        """The same, even if it is waiting out an outage."""
        self.wake()

    def drain(self) -> None:
        """Prepare to stop."""
        self._is_draining = True
        self.wake()

    def stop(self) -> None:
        """Abandon what is under way; the next start takes it up again."""
        self._stopping.set()
        self.wake()
        self._thread.join(timeout=2)

    @property
    def is_alive(self) -> bool:
        """Whether its thread runs."""
        return self._thread.is_alive()

    @property
    def is_busy(self) -> bool:
        """Whether it has work in hand."""
        return not self.is_failing and (self._wake.is_set() or not self._is_resting)

    def _repeat(self) -> None:
        while not self._stopping.is_set():
            self._is_resting = False
            self._wake.clear()
            try:
                has_more, self.is_failing = self.step(), False
            except Exception:
                log.exception("%(part)s failed, and will try again", {"part": self.name})
                has_more, self.is_failing = False, True
                self._stopping.wait(REST_SECONDS)
            self.stepped_at = time.monotonic()
            if not has_more:
                self._is_resting = True
                self._wake.wait(self.poll_seconds)
