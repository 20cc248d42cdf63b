"""From a labelled folder to its assessment."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from node.config.root import Config
from node.datasets import exposure
from node.datasets.cohort import Cohort, anatomy_agreement, gather
from node.datasets.folder import read_folder
from node.errors import InputError
from node.intake.eligibility import Policy
from node.reports.assessment.gallery import shown_cases
from node.reports.assessment.record import SECOND, Assessment, Comparison, Counts
from node.reports.assessment.writing import write_assessment
from node.results.vocabulary import KINDS
from node.results.wording import limit_text
from node.work.offline.cohort_analysis import CohortAnalyser
from node.work.offline.mapping import Progress, threads_for
from node.work.tasks import ImageReport, software_versions
from node.work.workers import Workers
from processing.anatomy.model import shipped_model
from processing.assessment import influence, mass_figures
from processing.assessment.comparison import Arm, compare
from processing.assessment.grading import gradings
from processing.assessment.influence import Influence
from processing.assessment.overlap import Overlap, overlaps, part_agreements
from processing.assessment.pairs import pair_performance
from processing.assessment.performance import Choices, measure
from processing.assessment.resampling import Resampler
from processing.assessment.scoring import Case
from processing.fuzzy.sensitivity import RuleInfluence, rule_influences
from processing.pipeline import (
    all_algorithms,
    configured_algorithms,
    configured_stages,
)
from processing.records import Status
from processing.settings import AnalysisSettings

ALL_PARAMETERS = "all"


@dataclass(frozen=True)
class Request:
    """What to assess, and how."""

    folder: Path
    out: Path
    config: Config
    policy: Policy
    split: str | None = None
    title: str = ""
    choices: Choices = Choices()  # noqa: RUF009 - frozen
    other: AnalysisSettings | None = None
    with_methods: bool = False
    vary: Sequence[str] = ()


def assess_folder(request: Request, progress: Progress) -> Assessment:
    """Analyse the folder, measure the CAD on it and write the report."""
    config = request.config
    varied = _chosen_parameters(config.analysis, request.vary)
    images = read_folder(request.folder, request.split)
    cohort = gather(images, request.policy)
    if not cohort.members:
        reasons = "; ".join(sorted({reason for _, reason in cohort.left_out}))
        raise InputError(f"every image is left out: {reasons}")
    with analysing(cohort, config, request.out, progress) as analyser:
        assessment, cases = _assessment(request, cohort, analyser, varied)
        pictures = analyser.pictures(shown_cases(assessment.performance))
    write_assessment(assessment, cohort, cases, pictures, request.out)
    return assessment


@contextmanager
def analysing(
    cohort: Cohort, config: Config, out: Path, progress: Progress
) -> Iterator[CohortAnalyser]:
    """Start the workers for a cohort, with their cache in `out`."""
    with threads_for(workers := Workers.of(config)) as threads:
        yield CohortAnalyser(cohort.members, workers, threads, out / "cache", progress)


def _assessment(
    request: Request, cohort: Cohort, analyser: CohortAnalyser, varied: dict[str, float]
) -> tuple[Assessment, list[Case]]:
    settings, folds = request.config.analysis, request.choices.folds
    reports = analyser.analyse(settings, "Analysing")
    studies = analyser.combine(reports, settings)
    cases, thresholds = analyser.cases(reports, studies), _thresholds(settings)
    resampler = Resampler.of(cases, settings.trials, settings.coverage, settings.seed)
    assessment = Assessment(
        title=request.title,
        made_on=datetime.now(request.config.zone).date(),
        versions=software_versions(),
        algorithms=all_algorithms(settings),
        settings=settings,
        split=request.split,
        choices=request.choices,
        counts=_counts(cohort, cases, reports),
        seen_by_models=_exposure(cohort, reports),
        performance=measure(resampler, cases, thresholds, request.choices),
        masses=mass_figures.measure(resampler, cases, studies, settings),
        anatomy=part_agreements(resampler, _overlaps(cohort, cases)),
        density=gradings(resampler, studies, shipped_model().scale, folds),
        asymmetry=pair_performance(resampler, studies, folds),
        readers_anatomy=anatomy_agreement(cohort.members),
        influences=tuple(
            sorted(
                _influences(analyser, settings, cases, varied),
                key=lambda i: i.strength,
                reverse=True,
            )
        ),
        rule_influences=_rule_influences(settings, cases),
        comparisons=tuple(_comparisons(request, analyser, resampler, cases)),
    )
    return assessment, cases


def _comparisons(
    request: Request, analyser: CohortAnalyser, resampler: Resampler, cases: Sequence[Case]
) -> Iterator[Comparison]:
    settings = request.config.analysis
    others = {SECOND: request.other} if request.other else {}
    others |= mass_figures.other_methods(settings) if request.with_methods else {}
    for name, other in others.items():
        second = Arm(analyser.quick_cases(other, name.capitalize()), _thresholds(other))
        yield Comparison(name, other, compare(resampler, Arm(cases, _thresholds(settings)), second))


def _overlaps(cohort: Cohort, cases: Sequence[Case]) -> list[tuple[Case, dict[str, Overlap]]]:
    pairs = zip(cohort.members, cases, strict=True)
    return [(case, overlaps(case, member.true_anatomy())) for member, case in pairs]


def _thresholds(settings: AnalysisSettings) -> dict[str, float]:
    return {each.kind: each.threshold for each in configured_algorithms(settings)}


def _chosen_parameters(settings: AnalysisSettings, names: Sequence[str]) -> dict[str, float]:
    by_section = {
        KINDS[kind].plural: threshold for kind, threshold in _thresholds(settings).items()
    }
    known = influence.parameters(settings, by_section)
    if unknown := set(names) - {*known, ALL_PARAMETERS}:
        raise InputError(
            f"--vary {unknown.pop()}: use {ALL_PARAMETERS} or one of {', '.join(known)}"
        )
    return {
        name: value for name, value in known.items() if name in names or ALL_PARAMETERS in names
    }


def _influences(
    analyser: CohortAnalyser,
    settings: AnalysisSettings,
    cases: list[Case],
    varied: dict[str, float],
) -> Iterator[Influence]:
    for name, value in varied.items():
        effects = []
        for other in influence.neighbours(value):
            changed = influence.with_parameter(settings, name, other)
            after = analyser.quick_cases(changed, f"{name} = {other:g}")
            effects.append(influence.effect(other, cases, after, list(_thresholds(settings))))
        yield Influence(name, value, tuple(effects))


def _rule_influences(
    settings: AnalysisSettings, cases: Sequence[Case]
) -> dict[str, tuple[RuleInfluence, ...]]:
    marks = [mark for case in cases for mark in case.result.marks]
    return {
        kind: rule_influences(stage.rules, [mark.estimates for mark in marks if mark.kind == kind])
        for stage in configured_stages(settings)
        if stage.rules and (kind := stage.algorithm.kind)
    }


def _counts(cohort: Cohort, cases: Sequence[Case], reports: Sequence[ImageReport]) -> Counts:
    pictures = [report.pixel_digest for report in reports if report.pixel_digest]
    failed = Counter(case.result.failures[0].reason for case in cases if case.result.failures)
    return Counts(
        listed=len(cohort.members) + len(cohort.left_out),
        analysed=len(cases) - failed.total(),
        left_out=len(cohort.left_out),
        failed=failed.total(),
        patients=len({case.truth.patient for case in cases}),
        repeated=len(pictures) - len(set(pictures)),
        outvoted_marks=sum(case.truth.outvoted_marks for case in cases),
        with_marks_in_view=sum(each.image.had_marks_in_view for each in cohort.members),
        devices=dict(Counter(case.device for case in cases)),
        left_out_reasons=dict(Counter(reason for _, reason in cohort.left_out)),
        failure_reasons=dict(failed),
        limits=dict(Counter(limit for case in cases for limit in _limits(case))),
    )


def _limits(case: Case) -> Iterator[str]:
    for each in case.result.outcomes:
        if each.reason and each.status is not Status.FAILED:
            yield limit_text(each)


def _exposure(cohort: Cohort, reports: Sequence[ImageReport]) -> dict[str, int]:
    marks = (
        exposure.fingerprints(report.pixel_digest, member.device, member.image.truth.patient)
        for member, report in zip(cohort.members, reports, strict=True)
    )
    return dict(Counter(use for each in marks for use in exposure.uses(each)))
