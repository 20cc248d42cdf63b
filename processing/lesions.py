"""A study's marks as lesions: matched across views, placed, and scored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from processing import masses, suspicion
from processing.anatomy import model as anatomy_model
from processing.matching import Sighting, matches, view_pairs
from processing.network import model_version
from processing.pipeline import mass_stage
from processing.position import position_in_view, triangulated
from processing.quantities import NIPPLE_DISTANCE
from processing.records import Finding, Match
from processing.settings import AnalysisSettings
from processing.views import View, chosen_views

STALE_CALIBRATION = (
    "the site's calibration is for other models or settings, so no probability is given"
)

type Key = tuple[str, str]
"""An image's key, and the id of a finding in it."""


def as_lesions(
    views: Sequence[View], settings: AnalysisSettings
) -> tuple[list[View], tuple[Match, ...]]:
    """Return the views with their final marks and scores, and the marks that are one lesion."""
    by_key = {view.key: view for view in views}
    matched = tuple(match for pair in view_pairs(chosen_views(views)) for match in matches(*pair))
    joined = dict(each for match in matched for each in _joined(match, by_key))
    return [_finished(view, joined, settings) for view in views], matched


def calibration_key(settings: AnalysisSettings) -> str:
    """Return a digest of all that decides a mass's certainty and suspicion."""
    own = settings.masses.model_dump(
        exclude={"operating_point", "threshold", "calibration", "rules"}
    )
    versions = mass_stage(settings).algorithm.version, anatomy_model.shipped_model().version
    return model_version(*versions, own, settings.breast)


def has_stale_calibration(settings: AnalysisSettings) -> bool:
    """Whether a site's calibration was fitted to other models or methods than now apply."""
    site = settings.masses.calibration
    return bool(site and site.model != calibration_key(settings))


def _joined(match: Match, views: Mapping[str, View]) -> Iterator[tuple[Key, Finding]]:
    """Let the two marks name each other, and give them what only both views can tell."""
    cc, mlo = (Sighting(views[k], views[k].result.finding(x)) for k, x in match.marks.items())
    for own, other in ((cc, mlo), (mlo, cc)):
        mark, words = own.finding, f"it is {other.finding.name} of the {other.view.name}"
        categories = {**mark.categories, **triangulated(cc, mlo)}
        joined = replace(mark, categories=categories, explanation=(words, *mark.explanation))
        yield (own.view.key, mark.id), joined


def _finished(view: View, joined: Mapping[Key, Finding], settings: AnalysisSettings) -> View:
    findings = [_placed(joined.get((view.key, x.id), x), view) for x in view.result.findings]
    site, notes = settings.masses.calibration, view.result.notes
    if has_stale_calibration(settings):
        notes += (STALE_CALIBRATION,)
    elif site:
        findings = [
            suspicion.with_cancer_probability(x, site, settings.coverage)
            if x.kind == masses.KIND
            else x
            for x in findings
        ]
    result = replace(view.result, findings=tuple(findings), notes=notes)
    return replace(
        view, result=replace(result, score=suspicion.image_score(result, settings.coverage))
    )


def _placed(finding: Finding, view: View) -> Finding:
    position = position_in_view(view, finding.geometry.centre)
    if "clock" in finding.categories:
        position.pop("half", None)
    quantities = (x for x in finding.quantities if view.is_whole or x.name != NIPPLE_DISTANCE)
    return replace(
        finding, quantities=tuple(quantities), categories={**position, **finding.categories}
    )
