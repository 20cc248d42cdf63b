"""`mammocad assess`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from node.cli.options import (
    ConfigFile,
    Coverage,
    Folder,
    Out,
    Split,
    Trials,
    WorkerCount,
    configured,
)
from node.cli.progress import progress_bars

if TYPE_CHECKING:
    from node.reports.assessment.record import Assessment


def assess(
    folder: Folder,
    out: Out,
    config_file: ConfigFile = None,
    workers: WorkerCount = None,
    coverage: Coverage = None,
    trials: Trials = None,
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
) -> None:
    """Measure the CAD on a labelled folder. Run it again to resume after an interruption."""
    from node.work.assessing import Request, assess_folder
    from processing.assessment.performance import Choices

    request = Request(
        folder=folder,
        out=out,
        config=configured(config_file, workers, coverage, trials),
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


def _print(assessment: "Assessment", out: Path) -> None:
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
