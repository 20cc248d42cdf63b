"""The analysis of one image. The node, `analyze` and `assess` all call it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from processing.anatomy import model as anatomy_model
from processing.anatomy.density import KIND as DENSITY
from processing.anatomy.survey import KIND as ANATOMY
from processing.anatomy.tissue import TissueMap
from processing.asymmetry.pair import KIND as ASYMMETRY
from processing.asymmetry.svm import shipped_svms
from processing.calcifications import model as cluster_model
from processing.calcifications.stage import ClusterStage
from processing.examination import Examination
from processing.fuzzy import judging
from processing.images import Mammogram, UnusableImageError
from processing.masses import model as mass_model
from processing.masses.stage import MassStage
from processing.network import model_version
from processing.outlines import Patch
from processing.records import Algorithm, Finding, ImageResult, Outcome, Status
from processing.settings import AnalysisSettings
from processing.stage import Stage
from processing.windows import Window


@dataclass(frozen=True)
class ImageAnalysis:
    """An image's result, and what the analysis of its study will need besides."""

    result: ImageResult
    tissue: TissueMap | None = None


def configured_stages(settings: AnalysisSettings) -> list[Stage]:
    """Return the stages that search every image."""
    clusters = ClusterStage(cluster_model.shipped_model(settings.processor), settings.clusters)
    return [mass_stage(settings), clusters]


def mass_stage(settings: AnalysisSettings) -> MassStage:
    """Return the one for masses."""
    return MassStage(mass_model.shipped_model(settings.processor), settings.masses)


def configured_algorithms(settings: AnalysisSettings) -> tuple[Algorithm, ...]:
    """Return what those stages are."""
    return tuple(stage.algorithm for stage in configured_stages(settings))


def configured_analyses(settings: AnalysisSettings) -> tuple[Algorithm, ...]:
    """Return what makes anatomy, density and asymmetry."""
    version, method = anatomy_model.shipped_model().version, settings.asymmetry.method
    svm = shipped_svms()[method]
    threshold = settings.asymmetry.threshold or svm.threshold
    return (
        Algorithm(ANATOMY, "anatomy network", version),
        Algorithm(DENSITY, f"density by {settings.density.method}", version),
        Algorithm(ASYMMETRY, f"asymmetry by {method}", model_version(svm), threshold),
    )


def all_algorithms(settings: AnalysisSettings) -> tuple[Algorithm, ...]:
    """Return both."""
    return *configured_algorithms(settings), *configured_analyses(settings)


def analyse_image(
    mammogram: Mammogram, settings: AnalysisSettings, stages: Sequence[Stage] | None = None
) -> ImageAnalysis:
    """Search and survey one image. Raises `UnusableImageError` if it shows no breast."""
    image = Examination(mammogram, settings, stages or configured_stages(settings))
    notes = [*mammogram.notes, *image.notes]
    surveyed = _surveyed(image)
    outcomes, findings = [], []
    for stage in image.stages:
        try:
            search = image.search(stage)
            findings += [_completed(image, stage, *each) for each in search.found]
            outcomes.append(search.outcome)
            notes += search.notes
        except Exception as error:  # one stage's fault must not hide the others' findings
            outcomes.append(Outcome(stage.algorithm.kind, Status.FAILED, failure_reason(error)))
    result = replace(
        surveyed.result,
        outcomes=tuple(outcomes),
        findings=tuple(findings),
        noise=image.noise,
        notes=tuple(notes),
    )
    return replace(surveyed, result=result)


def failed_image(reason: str, settings: AnalysisSettings) -> ImageResult:
    """Return the result of an image that no stage could search."""
    kinds = [algorithm.kind for algorithm in configured_algorithms(settings)]
    return ImageResult(tuple(Outcome(kind, Status.FAILED, reason) for kind in kinds))


def failure_reason(error: Exception) -> str:
    """Put an exception into words for a report."""
    if isinstance(error, UnusableImageError):
        return str(error)
    return f"internal error ({type(error).__name__}: {error})"


def _surveyed(image: Examination) -> ImageAnalysis:
    survey, density = image.survey, None
    try:
        if subject := image.density:
            density = survey.model.scale.density(*image.engine(subject).evaluated)
        result = ImageResult((), anatomy=survey.anatomy, density=density)
        return ImageAnalysis(result, survey.tissue_map)
    except Exception as error:  # a fault here must not hide the findings
        return ImageAnalysis(ImageResult((), anatomy_failure=failure_reason(error)))


def _completed(image: Examination, stage: Stage, finding: Finding, window: Window) -> Finding:
    """Evaluate the uncertainty of all of a finding's numbers, and move it to the stored matrix."""
    if image.settings.trials:
        finding = image.engine(image.subject(stage, finding, window)).propagated(finding)
        finding = judging.with_memberships(finding, stage.rules) if stage.rules else finding
    return _in_source(finding, Patch.of(image.mammogram))


def _in_source(finding: Finding, patch: Patch) -> Finding:
    children = tuple(_in_source(child, patch) for child in finding.children)
    return replace(finding, geometry=patch.geometry_in_source(finding.geometry), children=children)
