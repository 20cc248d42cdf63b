"""What an image's trials measure, and the fast way: each in its own window."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from processing.fuzzy.rules import RuleSystem
from processing.network import BATCH
from processing.quantities import COMBINED, Quantity
from processing.records import Geometry
from processing.threads import spread
from processing.uncertainty.centring import moved
from processing.uncertainty.engine import Draw
from processing.uncertainty.sources import AUGMENTATION, Source
from processing.windows import Measurement, Window


@dataclass(frozen=True)
class Subject:
    """A finding, or an image's density."""

    id: str
    kind: str
    quantities: tuple[Quantity, ...]
    window: Window
    measure: Callable[[Sequence[Window]], list[Measurement]]
    possible_sources: tuple[Source, ...]
    geometry: Geometry | None = None
    is_prominent: bool = False
    """Whether it is a mark that every reader is shown."""
    weakest_score: float = 0.0
    rules: RuleSystem | None = None

    @property
    def sources(self) -> tuple[Source, ...]:
        """Those that its image has."""
        return tuple(each for each in self.possible_sources if each.applies(self.window))


@dataclass(frozen=True)
class WindowTrials:
    """Perturbs no more than the window that a stage reads, at the resolution that it reads."""

    subject: Subject
    view: str

    def __call__(self, draws: Sequence[Draw]) -> list[Measurement]:
        """Measure under each draw."""
        seen = [draw for draw in draws if draw.within("image", "reading").sources]
        batches = [seen[start : start + BATCH] for start in range(0, len(seen), BATCH)]
        measured = dict(zip(seen, chain(*spread(self._measured, batches)), strict=True))
        return [measured.get(draw) or self._rescaled(draw) for draw in draws]

    def _measured(self, draws: Sequence[Draw]) -> list[Measurement]:
        windows = [self._window(draw) for draw in draws]
        trials = zip(draws, windows, self.subject.measure(windows), strict=True)
        return [self._changed(draw, trial).within(window) for draw, window, trial in trials]

    def _rescaled(self, draw: Draw) -> Measurement:
        return Measurement(self._estimates).within(draw.perturbed(self.subject.window, self.view))

    def _window(self, draw: Draw) -> Window:
        window = draw.perturbed(self.subject.window, self.view)
        return _in_first_pose(window) if _takes_one_pose(draw) else window

    def _changed(self, draw: Draw, trial: Measurement) -> Measurement:
        if _takes_one_pose(draw):
            return moved(trial, self._first_pose, self.subject.quantities)
        return trial

    @cached_property
    def _first_pose(self) -> Mapping[str, float]:
        return self.subject.measure([_in_first_pose(self.subject.window)])[0].values

    @cached_property
    def _estimates(self) -> dict[str, float]:
        return {each.name: each.estimate for each in self.subject.quantities}


def _takes_one_pose(draw: Draw) -> bool:
    """A share needs only the change, and one pose changes much as the mean of all does."""
    return draw.key not in (COMBINED, AUGMENTATION.name)


def _in_first_pose(window: Window) -> Window:
    return replace(window, poses=window.poses[:1])
