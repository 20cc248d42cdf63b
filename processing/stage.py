"""What a stage must offer so that the pipeline and the uncertainty engine can run it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from processing.anatomy.breast import Breast
from processing.fuzzy.rules import RuleSystem
from processing.images import Mammogram
from processing.records import Algorithm, Finding, NoiseModel, Outcome
from processing.windows import Measurement, Window


@dataclass(frozen=True)
class Search:
    """What a stage made of an image."""

    outcome: Outcome
    found: Sequence[tuple[Finding, Window]] = ()
    """The findings, strongest first, each with the window that it was measured in."""
    notes: tuple[str, ...] = ()


class Stage(Protocol):
    """Finds one kind of lesion. It knows nothing of trials or intervals."""

    @property
    def algorithm(self) -> Algorithm:
        """Name and version, for the reports."""

    @property
    def rules(self) -> RuleSystem | None:
        """What judges its findings, if anything does."""

    @property
    def thresholds(self) -> tuple[float, ...]:
        """The lowest score at each operating point, the required one first."""

    def detect(self, mammogram: Mammogram, breast: Breast, noise: NoiseModel) -> Search:
        """Search an image."""

    def measure(self, windows: Sequence[Window]) -> list[Measurement]:
        """Measure one finding again in the middle of each of its trials' windows."""
