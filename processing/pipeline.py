"""The analysis of an image and of a study. The node, `analyze` and `assess` all call these."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from processing.anatomy.breast import Breast, find_breast
from processing.anatomy.implant import without_implant
from processing.images import Mammogram, UnusableImageError, transform
from processing.masses.model import shipped_model
from processing.masses.network import NetworkStage
from processing.records import (
    Algorithm,
    Finding,
    Geometry,
    ImageResult,
    Outcome,
    Status,
    StudyResult,
)
from processing.settings import AnalysisSettings
from processing.stage import Stage
from processing.uncertainty.engine import Engine
from processing.uncertainty.intervals import highest
from processing.uncertainty.noise import estimate_noise
from processing.uncertainty.sources import image_noise, model_spread


def configured_stages(settings: AnalysisSettings) -> list[Stage]:
    """Return the stages that search every image."""
    return [NetworkStage(shipped_model(), settings.masses)]


def configured_algorithms(settings: AnalysisSettings) -> tuple[Algorithm, ...]:
    """Return what those stages are."""
    return tuple(stage.algorithm for stage in configured_stages(settings))


def analyse_image(
    mammogram: Mammogram, settings: AnalysisSettings, stages: Sequence[Stage] | None = None
) -> ImageResult:
    """Search one image. Raises `UnusableImageError` if it shows no breast."""
    breast, notes = _searchable(mammogram, settings)
    noise = estimate_noise(mammogram, breast)
    engine = Engine(mammogram.view, [image_noise(noise), model_spread()], settings)
    outcomes, findings = [], []
    for stage in stages or configured_stages(settings):
        kind = stage.algorithm.kind
        try:
            findings += _search(stage, engine, mammogram, breast)
            outcomes.append(Outcome(kind, Status.DONE))
        except Exception as error:  # one stage's fault must not hide the others' findings
            outcomes.append(Outcome(kind, Status.FAILED, failure_reason(error)))
    scores = [finding.score for finding in findings]
    score = highest(scores, settings.coverage) if scores else None
    return ImageResult(tuple(outcomes), tuple(findings), score, noise, mammogram.notes + notes)


def failed_image(reason: str, settings: AnalysisSettings) -> ImageResult:
    """Return the result of an image that no stage could search."""
    kinds = [algorithm.kind for algorithm in configured_algorithms(settings)]
    return ImageResult(tuple(Outcome(kind, Status.FAILED, reason) for kind in kinds))


def failure_reason(error: Exception) -> str:
    """Put an exception into words for a report."""
    if isinstance(error, UnusableImageError):
        return str(error)
    return f"internal error ({type(error).__name__}: {error})"


def analyse_study(images: Mapping[str, ImageResult], settings: AnalysisSettings) -> StudyResult:
    """Combine a study's images. The score is a maximum, so a lesion seen twice counts once."""
    scores = [image.score for image in images.values() if image.score]
    return StudyResult(
        images=dict(images),
        score=highest(scores, settings.coverage) if scores else None,
        is_complete=bool(images) and not any(image.failures for image in images.values()),
        algorithms=configured_algorithms(settings),
    )


def _searchable(mammogram: Mammogram, settings: AnalysisSettings) -> tuple[Breast, tuple[str, ...]]:
    breast = find_breast(mammogram, settings.breast)
    tissue = without_implant(breast) if mammogram.has_implant else None
    if tissue is None:
        return breast, ()
    if not tissue.mask.any():
        raise UnusableImageError("the implant hides all tissue")
    return tissue, ("implant masked: the tissue that it covers was not searched",)


def _search(stage: Stage, engine: Engine, mammogram: Mammogram, breast: Breast) -> list[Finding]:
    findings = [
        engine.propagate(stage, finding, window) if engine.settings.trials else finding
        for finding, window in stage.detect(mammogram, breast)
    ]
    return [_in_source(finding, mammogram) for finding in findings]


def _in_source(finding: Finding, mammogram: Mammogram) -> Finding:
    """Move a finding from millimetres into the stored matrix, and keep it inside that."""
    points_mm = np.clip([finding.geometry.centre, *finding.geometry.outline], 0, mammogram.size_mm)
    points = np.abs(transform(mammogram.source_from_mm, points_mm).round(1)).tolist()
    centre, *outline = ((x, y) for x, y in points)
    children = tuple(_in_source(child, mammogram) for child in finding.children)
    return replace(finding, geometry=Geometry(centre, tuple(outline)), children=children)
