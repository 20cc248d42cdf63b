"""A reported number, with its trials and its budget."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

type Interval = tuple[float, float]


COMBINED = "combined"
"""The key of the samples taken with every source of uncertainty at once."""
NOISE = "noise"
"""The key of those taken with the image's noise alone."""
SCORE = "score"
"""The certainty of a finding, which decides its operating point."""
DIAMETER, LONG_AXIS, SHORT_AXIS, AREA = "diameter", "long_axis", "short_axis", "area"
NIPPLE_DISTANCE = "nipple_distance"
SUSPICION = "suspicion"
"""How much a lesion resembles the malignant ones among those that were learned from."""
CANCER_PROBABILITY = "cancer_probability"
PERCENT_DENSE, DENSITY_GRADE = "percent_dense", "density_grade"


Group = Literal["acquisition", "patient", "model", "reference", "operator"]
"""Mencattini and Salmeri's five, section 5."""


_CEILINGS = {SCORE: 100, CANCER_PROBABILITY: 100, PERCENT_DENSE: 100, SUSPICION: 1}


@dataclass(frozen=True)
class Cause:
    """What makes a number uncertain."""

    name: str
    group: Group
    nature: Literal["random", "systematic"]
    part_of: str = ""
    """Another cause that already holds it, so that it is shown but not added."""


@dataclass(frozen=True, kw_only=True)
class Share(Cause):
    """A line of a budget: the standard uncertainty under one cause alone."""

    standard: float
    trials: int


@dataclass(frozen=True)
class Uncertainty:
    """The summary of a quantity's trials (JCGM 101, 7.6 and 7.7)."""

    standard: float
    standard_error: float
    """Of `standard`, for the number of trials."""
    low: float
    high: float
    coverage: float
    trials: int
    """How many trials gave a value."""
    is_borderline: bool
    """Whether the interval straddles the quantity's threshold."""
    random: float
    systematic: float
    """These two add the budget's lines of that nature in quadrature."""
    under_noise: Interval | None
    """The interval under noise alone, which repeated exposures can check."""
    budget: tuple[Share, ...]

    def share(self, cause: str) -> Share:
        """Return one line of the budget."""
        return {share.name: share for share in self.budget}[cause]


@dataclass(frozen=True)
class RandomFuzzy:
    """A quantity as a random-fuzzy variable: a second view of its uncertainty."""

    alphas: tuple[float, ...]
    inner: Interval
    """The systematic part, which is the same at every alpha."""
    outer: tuple[Interval, ...]
    """Both parts, cut at each alpha."""


@dataclass(frozen=True)
class Quantity:
    """A reported number. The estimate is its value on the unperturbed image."""

    name: str
    unit: str
    estimate: float
    threshold: float | None = None
    uncertainty: Uncertainty | None = None
    samples: Mapping[str, tuple[float | None, ...]] = field(default_factory=dict)
    """The value in each trial, by source; None where a combined one lost the finding."""
    memberships: RandomFuzzy | None = None

    def trials(self, source: str, count: int) -> list[float]:
        """Return its value in that many trials; the estimate where it has none.

        If it has had fewer, they come round again.
        """
        return [self.in_trial(source, number) for number in range(count)]

    def in_trial(self, source: str, number: int) -> float:
        """Return one of those."""
        values = self.samples.get(source) or [None]
        return self.estimate if (value := values[number % len(values)]) is None else value

    def values(self, source: str) -> list[float]:
        """Return the values that trials gave."""
        return [value for value in self.samples.get(source, ()) if value is not None]

    @property
    def ceiling(self) -> float:
        """The most that it can be."""
        return 1 if self.name.endswith("_degree") else _CEILINGS.get(self.name, math.inf)

    def bounded(self, value: float) -> float:
        """Return the nearest that it can be. Only the density's grade may be negative."""
        return min(max(value, -math.inf if self.name == DENSITY_GRADE else 0), self.ceiling)

    @property
    def is_borderline(self) -> bool:
        """Whether its interval straddles its threshold."""
        return bool(self.uncertainty and self.uncertainty.is_borderline)
