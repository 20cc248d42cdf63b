"""All that an assessment says. It names no patient and no file."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal

from node import RESEARCH_NOTICE
from node.datasets.cohort import AnatomyAgreement
from processing.assessment.comparison import Difference
from processing.assessment.grading import Grading
from processing.assessment.influence import Influence
from processing.assessment.mass_figures import MassFigures
from processing.assessment.overlap import PartAgreement
from processing.assessment.pairs import PairPerformance
from processing.assessment.performance import Choices, Performance
from processing.fuzzy.sensitivity import RuleInfluence
from processing.records import Algorithm
from processing.settings import AnalysisSettings

RECORD_FILE = "assessment.json"
SECOND = "the second configuration"


@dataclass(frozen=True)
class Counts:
    """Images: each listed one is analysed, left out or failed."""

    listed: int
    analysed: int
    left_out: int
    failed: int
    patients: int
    repeated: int
    outvoted_marks: int
    with_marks_in_view: int
    devices: Mapping[str, int]
    """By make and model."""
    left_out_reasons: Mapping[str, int]
    failure_reasons: Mapping[str, int]
    limits: Mapping[str, int]
    """Of the analysed images, those that some search left out or could not do in full."""


@dataclass(frozen=True)
class Comparison:
    """Another configuration beside the first."""

    name: str
    settings: AnalysisSettings
    differences: tuple[Difference, ...]

    @property
    def is_users_own(self) -> bool:
        """Whether it came from a file, so that its name does not say what differs."""
        return self.name == SECOND


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """The content of `assessment.json`."""

    format_version: Literal[1] = 1
    notice: str = RESEARCH_NOTICE
    counts: Counts
    seen_by_models: Mapping[str, int]
    """How many of the images, or of their patients' other images, were used for what."""
    title: str
    made_on: date
    versions: Mapping[str, str]
    algorithms: tuple[Algorithm, ...]
    settings: AnalysisSettings
    split: str | None
    choices: Choices
    performance: Performance
    masses: MassFigures
    anatomy: tuple[PartAgreement, ...]
    density: tuple[Grading, ...]
    asymmetry: PairPerformance | None
    readers_anatomy: tuple[AnatomyAgreement, ...]
    influences: tuple[Influence, ...]
    rule_influences: Mapping[str, tuple[RuleInfluence, ...]]
    """By kind, for those that rules judge."""
    comparisons: tuple[Comparison, ...]
