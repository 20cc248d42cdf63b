"""When a study is complete."""

import threading
import time
from collections.abc import Callable, Hashable

from node.ledger.tables import Study


class Transfers:
    """The objects on their way in, by association."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._began_at: dict[Hashable, float] = {}
        self._last_study: dict[Hashable, int | None] = {}

    def begin(self, association: Hashable) -> None:
        """Note that data is arriving."""
        with self._lock:
            self._began_at.setdefault(association, self._clock())

    def end(self, association: Hashable, study_id: int | None = None) -> None:
        """Note that a message was dealt with, and which study it belonged to."""
        with self._lock:
            self._began_at.pop(association, None)
            self._last_study[association] = study_id

    def close(self, association: Hashable) -> None:
        """Forget an association."""
        with self._lock:
            self._began_at.pop(association, None)
            self._last_study.pop(association, None)

    def may_belong_to(self, study_id: int, due_at: float) -> bool:
        """Whether a study should wait for an object whose header has not been read yet.

        Other senders' later transfers do not count, or a busy node would never answer.
        """
        with self._lock:
            return any(
                began_at <= due_at or self._last_study.get(association) == study_id
                for association, began_at in self._began_at.items()
            )


def is_complete(study: Study, transfers: Transfers, now: float) -> bool:
    """Whether the wait for more images is over."""
    wait_seconds = (
        study.settle_seconds if study.selection.has_standard_views else study.quiet_seconds
    )
    due_at = study.last_object_at + wait_seconds
    return now >= due_at and not transfers.may_belong_to(study.id, due_at)
