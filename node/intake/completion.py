"""When a study is complete."""

import threading
import time
from collections.abc import Callable, Hashable

from node.ledger.states import RequestState
from node.ledger.tables import Study


class Transfers:
    """The objects on their way in, by association."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._began_at: dict[Hashable, float] = {}
        self._last_study: dict[Hashable, int] = {}

    def begin(self, association: Hashable) -> None:
        """Note that data is arriving."""
        with self._lock:
            self._began_at.setdefault(association, self._clock())

    def end(self, association: Hashable, study_id: int | None = None) -> None:
        """Note that a message was dealt with, and which study it belonged to."""
        with self._lock:
            self._began_at.pop(association, None)
            if study_id:
                self._last_study[association] = study_id

    def close(self, association: Hashable) -> None:
        """Forget an association."""
        with self._lock:
            self._began_at.pop(association, None)
            self._last_study.pop(association, None)

    @property
    def are_under_way(self) -> bool:
        """Whether any object is arriving."""
        return bool(self._began_at)

    def may_belong_to(self, study_id: int, due_at: float) -> bool:
        """Whether a study should wait for an object whose header has not been read yet.

        Other senders' later transfers do not count, or a busy node would never answer.
        """
        with self._lock:
            return any(
                began_at <= due_at or self._last_study.get(association) == study_id
                for association, began_at in self._began_at.items()
            )


def due_time(study: Study) -> float:
    """Return when the wait for more images ends."""
    is_whole = study.selection.has_standard_views
    return study.last_object_at + (study.settle_seconds if is_whole else study.quiet_seconds)


def is_complete(study: Study, transfers: Transfers, now: float) -> bool:
    """Whether that wait is over, and nothing is on its way."""
    if study.request and study.request.state is RequestState.FETCHING:
        return False
    due_at = due_time(study)
    return now >= due_at and not transfers.may_belong_to(study.id, due_at)
