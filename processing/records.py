"""What an analysis returns. Encoders, overlays and reports read nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from processing.quantities import SCORE, Interval, Quantity

type Point = tuple[float, float]
type Outline = tuple[Point, ...]

BOTH = "B"
"""The side of what concerns the whole study."""
CATEGORIES = ("a", "b", "c", "d")
"""The density categories, from almost entirely fat to extremely dense."""
NUMBERED_CATEGORIES = dict(zip("1234", CATEGORIES, strict=True))
"""As the fourth edition of BI-RADS wrote them."""
REQUIRED = 0
"""The operating point of the marks that are always shown."""


@dataclass(frozen=True)
class Geometry:
    """Where a finding is: millimetres inside a stage, source (column, row) in a result."""

    centre: Point
    outline: Outline
    inner: Outline = ()
    """Around what nearly every trial enclosed; empty if the finding often vanished."""
    outer: Outline = ()
    """Around all that more than a few enclosed."""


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
    is_borderline: bool = False
    """Whether it could as well be on the other side of its threshold."""
    categories: Mapping[str, str] = field(default_factory=dict)
    """Such as its `side` and `depth`."""
    explanation: tuple[str, ...] = ()
    children: tuple[Finding, ...] = ()

    def quantity(self, name: str) -> Quantity:
        """Return the quantity of that name."""
        return {quantity.name: quantity for quantity in self.quantities}[name]

    def with_quantity(self, changed: Quantity) -> Finding:
        """Return it with another quantity in place of the one of that name."""
        quantities = (changed if each.name == changed.name else each for each in self.quantities)
        return replace(self, quantities=tuple(quantities))

    @property
    def estimates(self) -> dict[str, float]:
        """Its quantities' values, by name."""
        return {quantity.name: quantity.estimate for quantity in self.quantities}

    @property
    def name(self) -> str:
        """Such as "mass 1"."""
        return self.id.replace("-", " ")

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
    """How one search or analysis ended, and why, if it was not done or was limited."""

    kind: str
    status: Status
    reason: str = ""


@dataclass(frozen=True)
class Pattern:
    """A periodic pattern, such as the lines of a grid or a scanner."""

    cycles_per_mm: tuple[float, float]
    """Along x and y of the upright image."""
    amplitude: float
    """In grey levels."""


@dataclass(frozen=True)
class NoiseModel:
    """An image's noise: how it grows with the grey level, and how far it reaches."""

    grey_levels: tuple[float, ...]
    sigmas: tuple[float, ...]
    spacing_mm: tuple[float, float]
    components: tuple[tuple[float, float], ...] = ((0, 1),)
    """The width of each Gaussian covariance in millimetres, with its share of the variance."""
    crossover_per_mm: float = 0.0
    """Below this frequency, tissue outweighs the noise."""
    grey_step: float = 0.0
    """Between two grey levels that a pixel can have."""
    patterns: tuple[Pattern, ...] = ()
    band_share: float | None = None
    """Half the width of its device's band, in sigmas; None if the device has no profile."""
    is_outside_band: bool = False


@dataclass(frozen=True)
class Anatomy:
    """The parts of one image, in source (column, row)."""

    breast: Outline
    """The skin line, closed along the chest wall; it takes in the muscle."""
    pectoral: Outline
    """Empty if no muscle is in view."""
    nipple: Point | None
    """None if the breast is cut off."""
    dense: tuple[Outline, ...]
    """A point is dense if an odd number of these enclose it."""
    implant: Geometry | None = None


@dataclass(frozen=True)
class Density:
    """The density of an image, a breast or a study."""

    category: str
    """The median of the probabilities, which is the nearest to a reader's on average."""
    probabilities: Mapping[str, float]
    """That a reader would choose each of `CATEGORIES`."""
    percent: Quantity
    grade: Quantity
    """The model's continuous reading, from which the probabilities follow."""


@dataclass(frozen=True)
class ImageResult:
    """The analysis of one image."""

    outcomes: tuple[Outcome, ...]
    """Of the searches for lesions."""
    findings: tuple[Finding, ...] = ()
    score: Quantity | None = None
    """Its suspicion, once its study is analysed; None if it was not searched."""
    noise: NoiseModel | None = None
    notes: tuple[str, ...] = ()
    anatomy: Anatomy | None = None
    density: Density | None = None
    anatomy_failure: str = ""
    """Why an image that was searched has no anatomy."""

    def finding(self, id_: str) -> Finding:
        """Return the finding with that id."""
        return {finding.id: finding for finding in self.findings}[id_]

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
    """What made one kind of finding or analysis."""

    kind: str
    name: str
    version: str
    threshold: float = 0.0
    """The lowest score of a required mark."""
    optional_points: int = 0
    """How many operating points it has beyond the required one."""


@dataclass(frozen=True)
class Composition:
    """The density of one breast, or of the study."""

    side: str
    outcome: Outcome
    images: tuple[str, ...] = ()
    """The keys of those that it rests on."""
    density: Density | None = None


@dataclass(frozen=True)
class Disc:
    """One side's fibroglandular disc, as the asymmetry analysis saw it."""

    outlines: tuple[Outline, ...]
    rose: tuple[float, ...]
    """The share of its strands at each angle, from the nipple line away from the axilla."""
    nipple_line_deg: float
    """How far that line slopes downwards in the upright image."""


@dataclass(frozen=True)
class Asymmetry:
    """How much the two sides differ in one view."""

    degree: Quantity
    intervals: Mapping[str, Interval]
    """The degree's interval under each of the paper's two sources alone."""
    features: tuple[Quantity, ...]
    density_category: str
    """The one that tuned the analysis."""
    density_source: str
    """Whose category that is: the "model"'s, the "header"'s or the "user"'s."""
    profile: str
    """The name of the settings that age or life phase selected, if any."""
    discs: Mapping[str, Disc]
    denser_side: str
    """Where the largest excess of tissue lies; empty if there is none."""
    regions: Mapping[str, Geometry]
    """By side: that excess, and the place that matches it."""
    is_called: bool = False
    """Whether every pair that was taken reaches the threshold, with more on the same side."""

    @property
    def reaches_threshold(self) -> bool:
        """Whether the degree does so at the two decimals that readers see."""
        return round(self.degree.estimate, 2) >= (self.degree.threshold or 0)


@dataclass(frozen=True)
class Pair:
    """The comparison of left and right in one view."""

    view: str
    outcome: Outcome
    images: Mapping[str, str] = field(default_factory=dict)
    """Keys by side."""
    asymmetry: Asymmetry | None = None


@dataclass(frozen=True)
class Match:
    """One lesion, marked in the CC and in the MLO."""

    kind: str
    side: str
    marks: Mapping[str, str]
    """Each finding's id, by the key of its image."""


@dataclass(frozen=True)
class BreastScore:
    """The suspicion of one breast: the highest of its images'."""

    side: str
    score: Quantity | None
    """None if none of its images was searched."""
    is_complete: bool
    """False if a search failed, so that the score may be too low."""


@dataclass(frozen=True)
class StudyResult:
    """The analysis of a study."""

    images: Mapping[str, ImageResult]
    """By the key that the caller gave each image."""
    score: Quantity | None
    """The highest suspicion of any image; None if none was searched."""
    is_complete: bool
    """False if anything failed, so that the score may be too low or a part be missing."""
    algorithms: tuple[Algorithm, ...]
    """What searched each image."""
    analyses: tuple[Algorithm, ...]
    """What made anatomy, density and asymmetry."""
    compositions: tuple[Composition, ...]
    """Right, left, and the study."""
    pairs: tuple[Pair, ...]
    breasts: tuple[BreastScore, ...]
    """Those that have an image."""
    matches: tuple[Match, ...]

    def algorithm(self, kind: str) -> Algorithm:
        """Return what made one kind of finding or analysis."""
        return {each.kind: each for each in (*self.algorithms, *self.analyses)}[kind]
