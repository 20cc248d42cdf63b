"""`mammocad assess`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from node.cli.options import (
    ConfigFile,
    Coverage,
    Folder,
    Mode,
    Out,
    Split,
    Trials,
    WorkerCount,
    configured,
)
from node.cli.printing import print_left_out, print_table
from node.cli.progress import progress_bars
from node.errors import InputError

if TYPE_CHECKING:
    from node.config.root import Config
    from node.intake.eligibility import Policy
    from node.reports.assessment.record import Assessment


def assess(
    folder: Folder,
    out: Out,
    config_file: ConfigFile = None,
    workers: WorkerCount = None,
    coverage: Coverage = None,
    trials: Trials = None,
    mode: Mode = None,
    split: Split = None,
    title: Annotated[str, typer.Option(help="A heading for the report.")] = "",
    false_marks: Annotated[
        float, typer.Option(min=0, help="Find the threshold for this many per image.")
    ] = 0.5,
    block_size: Annotated[
        int, typer.Option(min=1, help="Side of the block measure's blocks, in pixels.")
    ] = 32,
    folds: Annotated[
        int | None,
        typer.Option(min=2, help="Folds of patients for refitted models; else leave one out."),
    ] = None,
    compare: Annotated[
        Path | None, typer.Option(dir_okay=False, help="A second configuration to compare.")
    ] = None,
    methods: Annotated[
        bool, typer.Option("--methods", help="Compare the papers' methods for masses too.")
    ] = False,
    vary: Annotated[
        list[str] | None, typer.Option(help="A parameter to perturb, or `all`; repeatable.")
    ] = None,
    repeats: Annotated[
        bool,
        typer.Option(
            "--repeats", help="The folder has repeated exposures: check the stated uncertainty."
        ),
    ] = False,
    include_qc: Annotated[
        bool, typer.Option("--include-qc", help="Let in images of phantoms and specimens.")
    ] = False,
) -> None:
    """Measure the CAD on a labelled folder. Run it again to resume after an interruption."""
    from node.intake.eligibility import Policy
    from node.work.offline.assessing import Request, assess_folder
    from processing.assessment.performance import Choices

    config = configured(config_file, workers, coverage, trials, mode)
    policy = Policy.for_files(config.studies.synthetic_descriptions)
    policy = replace(policy, takes_quality_control=include_qc)
    if repeats:
        if split or compare or methods or vary or folds:
            raise InputError("--repeats reads no truth, so it takes no option that needs one")
        _check_repeats(folder, policy, config, out)
        return
    request = Request(
        folder=folder,
        out=out,
        config=config,
        policy=policy,
        split=split,
        title=title,
        choices=Choices(false_marks, block_size, folds),
        other=configured(compare).analysis if compare else None,
        with_methods=methods,
        vary=vary or (),
    )
    with progress_bars() as progress:
        assessment = assess_folder(request, progress)
    _print(assessment, out)


def _check_repeats(folder: Path, policy: Policy, config: Config, out: Path) -> None:
    from node.reports.assessment.wording import figure
    from node.results.vocabulary import QUANTITIES
    from node.work.offline.repeating import STEM, assess_repeats

    with progress_bars() as progress:
        found = assess_repeats(folder, policy, config, out, progress)
    for number, series in enumerate(found.series, 1):
        typer.echo(f"Series {number}: {series}")
    print_left_out(found.left_out)
    rows = [
        [
            f"{each.kind} {QUANTITIES[each.quantity].word}",
            str(each.findings),
            figure(each.observed_over_noise),
            figure(each.observed_over_random),
            f"{each.covered_share:.0%} of {each.intervals}",
            f"{each.expected_share:.0%}",
        ]
        for each in found.agreements
        if QUANTITIES[each.quantity].is_brief
    ]
    heads = [
        "",
        "Followed",
        "Spread over noise",
        "over all random",
        "Intervals with the mean",
        "expected",
    ]
    print_table([heads, *rows])
    typer.echo(
        "If the object lay still, the observed spread over that stated for noise should be near 1. "
        "If it was placed anew, that over all that is random should be at most 1.\n"
        f"Files: {out / STEM}.json, .csv and .png\n{found.notice}"
    )


def _print(assessment: Assessment, out: Path) -> None:
    from node.reports.assessment import wording
    from node.reports.assessment.writing import KEY_FILE, REPORT_FILE

    counts = assessment.counts
    fates = f"{counts.analysed} analysed, {counts.left_out} left out, {counts.failed} failed"
    typer.echo(f"{counts.listed} images listed: {fates}.")
    for line in (
        *(f"WARNING: {each}" for each in wording.warnings(assessment)),
        *wording.findings(assessment),
    ):
        typer.echo(line)
    for comparison in assessment.comparisons:
        typer.echo("\n  ".join([f"\nWith {comparison.name}:", *wording.differences(comparison)]))
    if site := assessment.masses.site:
        typer.echo(f"\n# {wording.site_text(site)}\n{wording.site_setting(site)}")
    for kind, performance in assessment.performance.kinds.items():
        for point in performance.operating_points:
            typer.echo(f"\n# {point.name}: {wording.on_roc(point)}".rstrip(": "))
            if point.images:
                found, rate = point.sensitivity, point.false_marks_per_image
                typer.echo(f"# lesions found: {wording.with_sampling(found)}")
                typer.echo(f"# false marks per image: {wording.with_sampling(rate)}")
            typer.echo(wording.setting(kind, point))
    typer.echo(
        f"\nReport: {out / REPORT_FILE}\nKeep {out / KEY_FILE} to yourself: it names the patients."
    )
    typer.echo(assessment.notice)
