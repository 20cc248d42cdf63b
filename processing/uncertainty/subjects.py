"""What an image's trials measure, and the fast way: each in its own window."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from processing.fuzzy.rules import RuleSystem
from processing.records import COMBINED, NOISE, Geometry, Quantity
from processing.stage import Measurement, Window
from processing.uncertainty.centring import moved
from processing.uncertainty.engine import Draw
from processing.uncertainty.sources import AUGMENTATION, Source


@dataclass(frozen=True)
class Subject:
    """A finding, or an image's density."""

    id: str
    kind: str
    quantities: tuple[Quantity, ...]
    window: Window
    measure: Callable[[Window], Measurement]
    possible_sources: tuple[Source, ...]
    geometry: Geometry | None = None
    is_prominent: bool = True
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

    def __call__(self, draw: Draw) -> Measurement:
        """Measure under a draw."""
        subject = self.subject
        window = draw.perturbed(subject.window, self.view)
        if not draw.within("image", "reading").sources:
            measured = Measurement(self._estimates)
        elif draw.key in (COMBINED, AUGMENTATION.name) or (
            draw.key == NOISE and subject.is_prominent
        ):
            measured = subject.measure(window)
        else:
            measured = self._by_one_pose(window)
        return measured.within(window)

    def _by_one_pose(self, window: Window) -> Measurement:
        """A share needs only the change, and one pose changes much as the mean of all does."""
        measured = self.subject.measure(_in_first_pose(window))
        return moved(measured, self._first_pose, self.subject.quantities)

    @cached_property
    def _first_pose(self) -> Mapping[str, float]:
        return self.subject.measure(_in_first_pose(self.subject.window)).values

    @cached_property
    def _estimates(self) -> dict[str, float]:
        return {each.name: each.estimate for each in self.subject.quantities}


def _in_first_pose(window: Window) -> Window:
    return replace(window, poses=window.poses[:1])
