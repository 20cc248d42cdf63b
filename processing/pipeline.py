"""The analysis of one image. The node, `analyze` and `assess` all call it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from processing.anatomy import model as anatomy_model
from processing.anatomy.breast import Breast, find_breast
from processing.anatomy.implant import find_implant
from processing.anatomy.survey import KIND as ANATOMY
from processing.anatomy.survey import Survey
from processing.anatomy.tissue import TissueMap
from processing.asymmetry.pair import KIND as ASYMMETRY
from processing.asymmetry.svm import shipped_svms
from processing.calcifications import model as cluster_model
from processing.calcifications.stage import ClusterStage
from processing.fuzzy import judging
from processing.images import Mammogram, Mask, UnusableImageError
from processing.masses import model as mass_model
from processing.masses.stage import MassStage
from processing.network import model_version
from processing.outlines import Patch
from processing.records import Algorithm, Finding, ImageResult, NoiseModel, Outcome, Status
from processing.settings import AnalysisSettings
from processing.stage import Measurement, Stage, Window
from processing.uncertainty.engine import Engine
from processing.uncertainty.noise import estimate_noise
from processing.uncertainty.sources import image_noise, model_spread, upright_model_spread

DENSITY = "density"
IMPLANT_NOTE = (
    "implant masked: the tissue that it covers was not searched, "
    "and accuracy beside implants is not measured"
)
HIDDEN_IMPLANT_NOTE = "the header declares an implant, but none was found to mask"


@dataclass(frozen=True)
class ImageAnalysis:
    """An image's result, and what the analysis of its study will need besides."""

    result: ImageResult
    tissue: TissueMap | None = None


def configured_stages(settings: AnalysisSettings) -> list[Stage]:
    """Return the stages that search every image."""
    return [mass_stage(settings), ClusterStage(cluster_model.shipped_model(), settings.clusters)]


def mass_stage(settings: AnalysisSettings) -> MassStage:
    """Return the one for masses."""
    return MassStage(mass_model.shipped_model(), settings.masses)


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


def analyse_image(
    mammogram: Mammogram, settings: AnalysisSettings, stages: Sequence[Stage] | None = None
) -> ImageAnalysis:
    """Search and survey one image. Raises `UnusableImageError` if it shows no breast."""
    breast = find_breast(mammogram, settings.breast)
    implant = find_implant(breast, is_declared=mammogram.has_implant)
    searchable = _without(implant, breast)
    noise = estimate_noise(mammogram, searchable)
    survey = Survey(mammogram, breast, implant, anatomy_model.shipped_model(), settings)
    surveyed, searchable = _surveyed(survey, searchable, noise)
    found = _searched(mammogram, searchable, noise, stages or configured_stages(settings), settings)
    notes = [HIDDEN_IMPLANT_NOTE] * survey.hides_implant + [IMPLANT_NOTE] * (implant is not None)
    result = replace(
        surveyed.result,
        outcomes=found.outcomes,
        findings=found.findings,
        noise=noise,
        notes=(*mammogram.notes, *found.notes, *notes),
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


def _without(implant: Mask | None, breast: Breast) -> Breast:
    if implant is None:
        return breast
    if not (tissue := breast.mask & ~implant).any():
        raise UnusableImageError("the implant hides all tissue")
    return replace(breast, mask=tissue)


def _surveyed(survey: Survey, breast: Breast, noise: NoiseModel) -> tuple[ImageAnalysis, Breast]:
    """Return anatomy and density, and the breast with what the searches need of them."""
    sources = [image_noise(noise), upright_model_spread()]
    try:
        is_whole = not survey.is_cut_off and not survey.hides_implant
        engine = Engine(survey.mammogram.view, sources, survey.settings)
        density = survey.density(engine) if is_whole else None
        result = ImageResult((), anatomy=survey.anatomy, density=density)
        return ImageAnalysis(result, survey.tissue_map), survey.charted(breast)
    except Exception as error:  # a fault here must not hide the findings
        return ImageAnalysis(ImageResult((), anatomy_failure=failure_reason(error))), breast


def _searched(
    mammogram: Mammogram,
    breast: Breast,
    noise: NoiseModel,
    stages: Sequence[Stage],
    settings: AnalysisSettings,
) -> ImageResult:
    engine = Engine(mammogram.view, [image_noise(noise), model_spread()], settings)
    outcomes, findings, notes = [], [], list[str]()
    for stage in stages:
        try:
            search = stage.detect(mammogram, breast, noise)
            whole = [_completed(stage, engine, *each) for each in search.found]
            findings += [_in_source(each, Patch.of(mammogram)) for each in whole]
            outcomes.append(search.outcome)
            notes += search.notes
        except Exception as error:  # one stage's fault must not hide the others' findings
            outcomes.append(Outcome(stage.algorithm.kind, Status.FAILED, failure_reason(error)))
    return ImageResult(tuple(outcomes), tuple(findings), notes=tuple(notes))


def _completed(stage: Stage, engine: Engine, finding: Finding, window: Window) -> Finding:
    """Judge a finding by its stage's rules, and evaluate the uncertainty of all its numbers."""
    rules = stage.rules

    def measure(drawn: Window) -> Measurement:
        return judging.with_degrees(stage.measure(drawn), rules) if rules else stage.measure(drawn)

    finding = judging.judged(finding, rules) if rules else finding
    if not engine.settings.trials:
        return finding
    finding = engine.propagate(measure, finding, window)
    return judging.with_memberships(finding, rules) if rules else finding


def _in_source(finding: Finding, patch: Patch) -> Finding:
    children = tuple(_in_source(child, patch) for child in finding.children)
    return replace(finding, geometry=patch.geometry_in_source(finding.geometry), children=children)
