"""`mammocad assess-crops`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from node import RESEARCH_NOTICE
from node.cli.options import (
    ConfigFile,
    CropFolder,
    CropSpacing,
    Out,
    Split,
    WorkerCount,
    checked_spacing,
    configured,
)
from node.cli.progress import progress_bars
from node.errors import InputError

if TYPE_CHECKING:
    from processing.assessment.crops import CropPerformance

RESULT_FILE = "crops.json"


def assess_crops(
    folder: CropFolder,
    out: Out,
    spacing_mm: CropSpacing,
    controls: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Crops that were cut for something else."),
    ] = None,
    split: Split = None,
    config_file: ConfigFile = None,
    workers: WorkerCount = None,
) -> None:
    """Measure the search for clusters, the suspicion score and the rules on crops."""
    from pydantic import TypeAdapter

    from node import durable
    from node.datasets.crops import read_controls, read_crops
    from node.work.offline.crop_analysis import crop_cases
    from processing.assessment.crops import CropPerformance, crop_performance
    from processing.calcifications.model import shipped_model
    from processing.calcifications.stage import COARSEST_MM, ClusterStage

    config = configured(config_file, workers)
    if checked_spacing(spacing_mm) > COARSEST_MM:
        raise InputError(
            f"--spacing-mm: pixels over {COARSEST_MM} mm are not searched for clusters"
        )
    stage = ClusterStage(shipped_model(), config.analysis.clusters)
    crops, others = (
        read_crops(folder, split),
        read_controls(controls, split, folder) if controls else [],
    )
    durable.make_folder(out)
    with progress_bars() as progress:
        cases = crop_cases(crops + others, spacing_mm, stage, config.workers, progress)
    performance = crop_performance(cases[: len(crops)], cases[len(crops) :], stage.rules)
    durable.write(out / RESULT_FILE, TypeAdapter(CropPerformance).dump_json(performance, indent=1))
    _print(performance)
    typer.echo(f"Brackets: 95% sampling intervals. All figures: {out / RESULT_FILE}")
    typer.echo(RESEARCH_NOTICE)


def _print(performance: CropPerformance) -> None:
    from node.reports.assessment.wording import with_sampling

    for group in performance.groups:
        typer.echo(
            f"{group.name}: {with_sampling(group.share_marked)} of {group.crops} crops get a mark; "
            f"{with_sampling(group.marks_per_cm2, '.3f')} marks per cm2"
        )
    for score in performance.scores:
        typer.echo(
            f"ROC area of {score.name}: {with_sampling(score.area, '.3f')}; "
            f"among the recalled, {with_sampling(score.area_among_recalled, '.3f')}"
        )
    for each in performance.rule_influences[:3]:
        typer.echo(
            f"{each.parameter}, moved by a fifth, changes a degree by a mean "
            f"{each.mean_degree_change:.3f}, and {each.verdicts_changed:.1%} of verdicts"
        )
