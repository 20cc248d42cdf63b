"""What is measured for masses alone: named points, matching, a site's calibration and methods."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from processing.assessment.detection import OperatingPoint, operating_point
from processing.assessment.malignancy import SiteFit, site_fit
from processing.assessment.resampling import Resampler
from processing.assessment.scoring import Case, StudyCase, tally
from processing.lesions import calibration_key
from processing.masses import KIND
from processing.pipeline import mass_stage
from processing.settings import AnalysisSettings

# Each classifier comes with the outline that its paper gives it.
METHODS: dict[str, dict[str, object]] = {
    "the networks": {},
    "the iris filter": {"method": "iris", "outline": "own"},
    "the Bayes threshold": {"method": "bayes", "outline": "own"},
    "the networks, narrowed by the Bayes threshold": {"narrowed": True},
    "region growing and Haralick features": {"outline": "region-growing", "classifier": "haralick"},
    "Chan-Vese and fractal features": {"outline": "chan-vese", "classifier": "fractal"},
}
_NETWORKS = {"method": "network", "narrowed": False, "outline": "network", "classifier": "network"}


@dataclass(frozen=True)
class Matching:
    """The masses that were matched across two views with located truth."""

    pairs: int
    both_true: int
    one_true: int


@dataclass(frozen=True)
class MassFigures:
    """All of them."""

    named_points: tuple[OperatingPoint, ...]
    matching: Matching
    site: SiteFit | None


def measure(
    resampler: Resampler,
    cases: Sequence[Case],
    studies: Sequence[StudyCase],
    settings: AnalysisSettings,
) -> MassFigures:
    """Measure cases that were analysed with these settings."""
    counted, named = tally(cases, KIND), mass_stage(settings).named_thresholds
    return MassFigures(
        tuple(operating_point(resampler, counted, name, x) for name, x in named.items()),
        _matching(studies),
        site_fit(resampler, counted, calibration_key(settings)),
    )


def other_methods(settings: AnalysisSettings) -> dict[str, AnalysisSettings]:
    """Return the settings with each other method. A threshold suits only its own."""
    own = settings.masses
    return {
        name: settings.model_copy(update={"masses": other.model_copy(update={"threshold": None})})
        for name, choices in METHODS.items()
        if (other := own.model_copy(update=_NETWORKS | choices)) != own
    }


def _matching(studies: Sequence[StudyCase]) -> Matching:
    def is_true(case: Case, id_: str) -> bool:
        return any(hit.id == id_ for each in tally([case], KIND).targets for hit in each.hits)

    counts = Counter(
        sum(is_true(study.cases[key], id_) for key, id_ in match.marks.items())
        for study in studies
        for match in study.result.matches
        if match.kind == KIND and all(study.cases[x].truth.is_located(KIND) for x in match.marks)
    )
    return Matching(counts.total(), counts[2], counts[1])
