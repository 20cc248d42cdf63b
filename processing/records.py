"""What an analysis returns. Encoders, overlays and reports read nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

Point = tuple[float, float]

COMBINED = "combined"
"""The key of the samples taken with every source of uncertainty at once."""
SCORE = "score"
"""The quantity that ranks findings, images and studies."""
REQUIRED = 0
"""The operating point of the marks that are always shown."""


@dataclass(frozen=True)
class Uncertainty:
    """The summary of a quantity's trials (JCGM 101, 7.6 and 7.7)."""

    standard: float
    low: float
    high: float
    coverage: float
    trials: int
    """How many trials gave a value."""
    by_source: Mapping[str, float]
    """The standard uncertainty that each source causes alone."""


@dataclass(frozen=True)
class Quantity:
    """A reported number. The estimate is its value on the unperturbed image."""

    name: str
    unit: str
    estimate: float
    threshold: float | None = None
    uncertainty: Uncertainty | None = None
    samples: Mapping[str, tuple[float | None, ...]] = field(default_factory=dict)
    """The value in each trial, by source; None where the finding vanished."""


@dataclass(frozen=True)
class Geometry:
    """Where a finding is: millimetres inside a stage, source (column, row) in a result."""

    centre: Point
    outline: tuple[Point, ...]


@dataclass(frozen=True)
class Finding:
    """A mark on one image."""

    id: str
    """Unique in its image, and the same whenever that image is analysed the same way."""
    kind: str
    geometry: Geometry
    quantities: tuple[Quantity, ...]
    operating_point: int | None
    """`REQUIRED`, a higher number for an optional mark, or None if too weak to report."""
    found_share: float | None = None
    """The share of trials in which it would still have been reported."""
    categories: Mapping[str, str] = field(default_factory=dict)
    explanation: tuple[str, ...] = ()
    children: tuple["Finding", ...] = ()

    def quantity(self, name: str) -> Quantity:
        """Return the quantity of that name."""
        return {quantity.name: quantity for quantity in self.quantities}[name]

    @property
    def is_required(self) -> bool:
        """Whether it is always shown."""
        return self.operating_point == REQUIRED

    @property
    def score(self) -> Quantity:
        """The quantity that decided its operating point."""
        return self.quantity(SCORE)


class Status(StrEnum):
    """How a stage ended."""

    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"


@dataclass(frozen=True)
class Outcome:
    """How the search of one image for one kind of finding ended, and if not done, why."""

    kind: str
    status: Status
    reason: str = ""


@dataclass(frozen=True)
class NoiseModel:
    """An image's noise: how it grows with the grey level, and how far it reaches."""

    grey_levels: tuple[float, ...]
    sigmas: tuple[float, ...]
    correlation: tuple[float, float]
    """Between neighbours, along x and y of the upright image."""
    spacing_mm: tuple[float, float]


@dataclass(frozen=True)
class ImageResult:
    """The analysis of one image."""

    outcomes: tuple[Outcome, ...]
    findings: tuple[Finding, ...] = ()
    score: Quantity | None = None
    noise: NoiseModel | None = None
    notes: tuple[str, ...] = ()

    @property
    def marks(self) -> list[Finding]:
        """The findings that are reported, as required or optional."""
        return [finding for finding in self.findings if finding.operating_point is not None]

    @property
    def required_marks(self) -> list[Finding]:
        """The findings that are always shown."""
        return [finding for finding in self.findings if finding.is_required]

    @property
    def was_searched(self) -> bool:
        """Whether any stage ran to its end."""
        return any(outcome.status is Status.DONE for outcome in self.outcomes)

    @property
    def failures(self) -> list[Outcome]:
        """The stages that failed."""
        return [outcome for outcome in self.outcomes if outcome.status is Status.FAILED]


@dataclass(frozen=True)
class Algorithm:
    """What searched for one kind of finding."""

    kind: str
    name: str
    version: str
    threshold: float
    """The lowest score of a required mark."""
    optional_points: int
    """How many operating points it has beyond the required one."""


@dataclass(frozen=True)
class StudyResult:
    """The analysis of a study."""

    images: Mapping[str, ImageResult]
    """By the key that the caller gave each image."""
    score: Quantity | None
    """The highest score of any image; None if none was searched."""
    is_complete: bool
    """False if any search failed, so that the score may be too low."""
    algorithms: tuple[Algorithm, ...]
