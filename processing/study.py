"""The analysis of a study: what needs more than one image."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

from processing.anatomy import model as anatomy_model
from processing.anatomy.density import KIND as DENSITY
from processing.asymmetry.pair import KIND as ASYMMETRY
from processing.asymmetry.pair import Conditions, PairAnalysis
from processing.asymmetry.svm import shipped_svms
from processing.lesions import as_lesions
from processing.pipeline import (
    configured_algorithms,
    configured_analyses,
    failure_reason,
)
from processing.polygons import encloses
from processing.position import position_in_view
from processing.quantities import Quantity
from processing.records import (
    BOTH,
    REQUIRED,
    BreastScore,
    Composition,
    Finding,
    ImageResult,
    Outcome,
    Pair,
    Status,
    StudyResult,
)
from processing.settings import AnalysisSettings
from processing.uncertainty.budget import highest
from processing.views import (
    LEAST_DEPTH_RATIO,
    PAIRED_VIEWS,
    SIDE_NAMES,
    SIDES,
    Given,
    View,
    chosen_views,
    with_tiles_flagged,
)

ONE_SIDED = "not applicable to a study of one side"
OPTIONAL = 1

type Chosen = Mapping[tuple[str, str], View]


def analyse_study(
    images: Sequence[View], given: Given, settings: AnalysisSettings, set_aside_sides: Set[str]
) -> StudyResult:
    """Combine a study's images."""
    views = with_tiles_flagged(images)
    chosen = chosen_views(views)
    breasts = [_breast_composition(side, chosen, settings) for side in SIDES]
    study = _study_composition(breasts)
    conditions = _conditions(study, given, settings)
    pairs = _with_calls([_pair(view, chosen, conditions, settings) for view in PAIRED_VIEWS])
    if {view.exposure.side for view in views} | set_aside_sides in ({"R"}, {"L"}):
        pairs = tuple(replace(p, outcome=replace(p.outcome, reason=ONE_SIDED)) for p in pairs)
    views, matches = as_lesions(views, settings)
    has_failed = any(v.result.failures or v.result.anatomy_failure for v in views) or any(
        pair.outcome.status is Status.FAILED for pair in pairs
    )
    return StudyResult(
        images={view.key: _with_asymmetry(view, pairs, settings) for view in views},
        score=_highest_score(views, settings),
        is_complete=bool(views) and not has_failed,
        algorithms=configured_algorithms(settings),
        analyses=configured_analyses(settings),
        compositions=(*breasts, study),
        pairs=pairs,
        breasts=tuple(
            BreastScore(
                side, _highest_score(own, settings), not any(v.result.failures for v in own)
            )
            for side in SIDES
            if (own := [view for view in views if view.exposure.side == side])
        ),
        matches=matches,
    )


def _highest_score(views: Sequence[View], settings: AnalysisSettings) -> Quantity | None:
    scores = [view.result.score for view in views if view.result.score]
    return highest(scores, settings.coverage) if scores else None


def _breast_composition(side: str, chosen: Chosen, settings: AnalysisSettings) -> Composition:
    views = [chosen[side, view] for view in PAIRED_VIEWS if (side, view) in chosen]
    usable = {v.key: v.result.density for v in views if v.result.density and v.is_whole}
    if not usable:
        missing = f"no {SIDE_NAMES[side]} CC or MLO view was analysed"
        reasons = filter(None, (view.shortfall(DENSITY) for view in views))
        outcome = max(
            reasons,
            key=lambda each: each.status is Status.FAILED,
            default=Outcome(DENSITY, Status.SKIPPED, missing),
        )
        return Composition(side, outcome, tuple(view.key for view in views))
    density = anatomy_model.shipped_model().scale.merged(list(usable.values()), settings.coverage)
    return Composition(side, Outcome(DENSITY, Status.DONE), tuple(usable), density)


def _study_composition(breasts: Sequence[Composition]) -> Composition:
    """As readers do, go by the denser breast."""
    graded = [(each.density.grade.estimate, each) for each in breasts if each.density]
    if graded:
        return replace(max(graded, key=lambda entry: entry[0])[1], side=BOTH)
    has_failed = any(each.outcome.status is Status.FAILED for each in breasts)
    reason = " and ".join(each.outcome.reason for each in breasts)
    return Composition(
        BOTH, Outcome(DENSITY, Status.FAILED if has_failed else Status.SKIPPED, reason)
    )


def _conditions(study: Composition, given: Given, settings: AnalysisSettings) -> Conditions:
    own, woman = settings.asymmetry, (given.age_years, given.life_phase)
    profile = next((each for each in own.profiles if each.applies(*woman)), None)
    threshold = (profile and profile.threshold) or own.threshold
    return Conditions(
        density_category=given.density or (study.density.category if study.density else ""),
        density_source=given.density_source or "model",
        profile=profile.name if profile else "",
        tuning=(profile and profile.tuning) or own.tuning,
        threshold=threshold or shipped_svms()[own.method].threshold,
    )


def _pair(view: str, chosen: Chosen, conditions: Conditions, settings: AnalysisSettings) -> Pair:
    views = {side: chosen[side, view] for side in SIDES if (side, view) in chosen}
    keys = {side: each.key for side, each in views.items()}
    if obstacle := _obstacle(view, views):
        return Pair(view, obstacle, keys)
    analysis = PairAnalysis(views, conditions, shipped_svms()[settings.asymmetry.method], settings)
    try:
        return Pair(view, Outcome(ASYMMETRY, Status.DONE), keys, analysis.asymmetry())
    except Exception as error:  # a fault here must not hide the images' findings
        return Pair(view, Outcome(ASYMMETRY, Status.FAILED, failure_reason(error)), keys)


def _with_calls(pairs: Sequence[Pair]) -> tuple[Pair, ...]:
    """What shows in one view and not in the other is nearly always overlapping tissue.

    A pair that was taken but could not be assessed confirms nothing.
    """
    found = [pair.asymmetry for pair in pairs if len(pair.images) == len(SIDES)]
    sides = {each.denser_side if each and each.reaches_threshold else "" for each in found}
    agree = len(sides) == 1 and "" not in sides
    return tuple(
        replace(pair, asymmetry=pair.asymmetry and replace(pair.asymmetry, is_called=agree))
        for pair in pairs
    )


def _obstacle(view: str, views: Mapping[str, View]) -> Outcome | None:
    """Return why two views cannot be compared, or None if they can."""

    def skipped(reason: str) -> Outcome:
        return Outcome(ASYMMETRY, Status.SKIPPED, reason)

    if missing := [SIDE_NAMES[side] for side in SIDES if side not in views]:
        return skipped(f"no {' or '.join(missing)} {view} view was analysed")
    for each in views.values():
        if each.result.failures:
            return Outcome(ASYMMETRY, Status.FAILED, f"the {each.name} image failed")
        if shortfall := each.shortfall(ASYMMETRY):
            return shortfall
        if not each.is_upright:
            return skipped(f"the header of the {each.name} does not say which way up it is")
    kinds = {(v.exposure.modifiers, v.exposure.is_raw, v.has_implant) for v in views.values()}
    shallower_mm, deeper_mm = sorted(each.depth_mm for each in views.values())
    if shallower_mm < LEAST_DEPTH_RATIO * deeper_mm:
        return skipped("the two views are too unlike in size")
    return skipped("the two views are unlike") if len(kinds) > 1 else None


def _with_asymmetry(view: View, pairs: Sequence[Pair], settings: AnalysisSettings) -> ImageResult:
    """Add the asymmetry that lies in an image to its findings."""
    marks = [
        Finding(
            id=ASYMMETRY,
            kind=ASYMMETRY,
            geometry=(region := found.regions[found.denser_side]),
            quantities=(found.degree,),
            operating_point=REQUIRED if settings.asymmetry.required else OPTIONAL,
            is_borderline=found.degree.is_borderline,
            categories=position_in_view(view, region.centre),
            explanation=tuple(
                f"at {mark.name}"
                for mark in view.result.required_marks
                if encloses(mark.geometry.outline, region.centre)
            ),
        )
        for pair in pairs
        if (found := pair.asymmetry)
        and found.is_called
        and pair.images.get(found.denser_side) == view.key
    ]
    return replace(view.result, findings=(*view.result.findings, *marks))
