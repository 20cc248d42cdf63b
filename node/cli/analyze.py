"""`mammocad analyze`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from node.cli.options import (
    ConfigFile,
    Coverage,
    Mode,
    Out,
    Trials,
    WorkerCount,
    checked_spacing,
    configured,
)
from node.cli.printing import print_limits, print_result
from node.errors import InputError

if TYPE_CHECKING:
    from node.config.root import Config
    from node.imaging.acquisition import Defaults
    from node.results.document import Document
    from node.work.pools import Pool
    from processing.views import Given


def analyze(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="DICOM files or folders.")],
    out: Out,
    config_file: ConfigFile = None,
    workers: WorkerCount = None,
    coverage: Coverage = None,
    trials: Trials = None,
    mode: Mode = None,
    spacing_mm: Annotated[
        float | None, typer.Option(help="Pixel size, for files that lack one.")
    ] = None,
    laterality: Annotated[str, typer.Option(help="L or R, for files that lack one.")] = "",
    view: Annotated[str, typer.Option(help="Such as CC or MLO, for files that lack one.")] = "",
    density: Annotated[str, typer.Option(help="A reader's category, a to d, for asymmetry.")] = "",
    age: Annotated[int | None, typer.Option(min=0, max=130, help="In years.")] = None,
    life_phase: Annotated[
        str, typer.Option(help="puberty, premenopause, pregnancy, lactation or menopause.")
    ] = "",
    explain: Annotated[
        bool,
        typer.Option("--explain", help="Also draw budgets, enhanced images and memberships."),
    ] = False,
) -> None:
    """Analyse files, without a network. Exits with 1 if any study has no complete result."""
    from node.work.pools import LocalPool

    config = configured(config_file, workers, coverage, trials, mode)
    given = _given(density, age, life_phase)
    defaults = replace(_defaults(spacing_mm, laterality, view), given=given)
    pool = LocalPool(config.workers)  # first, so that its processes load while this one does
    try:
        is_complete = _analysed(paths, config, defaults, pool, out, explain)
    finally:
        pool.stop()
    raise typer.Exit(int(not is_complete))


def _analysed(
    paths: list[Path],
    config: Config,
    defaults: Defaults,
    pool: Pool,
    out: Path,
    explain: bool,
) -> bool:
    """Print each study's result, and return whether all are complete."""
    from node import durable
    from node.intake.eligibility import Policy
    from node.work.offline.files import analyse_studies, take_inventory
    from processing.views import Given

    policy = Policy.for_files(config.studies.synthetic_descriptions, defaults)
    inventory = take_inventory(paths, policy)
    for problem in inventory.unreadable:
        typer.echo(f"NOT ANALYSED {problem}", err=True)
    if not inventory.studies:
        raise InputError("no DICOM study was found")
    if len(inventory.studies) > 1 and defaults.given != Given():
        raise InputError("--density, --age and --life-phase describe one study, but there are more")
    durable.make_folder(out)
    has_failed, document = bool(inventory.unreadable), None
    for outcome in analyse_studies(inventory.studies, config, pool, out, explains=explain):
        if outcome.document:
            print_result(document := outcome.document, out / outcome.study_uid)
        else:
            typer.echo(f"NOT ANALYSED study {outcome.study_uid}: {outcome.error}", err=True)
        has_failed |= outcome.document is None or _falls_short(outcome.document)
    if inventory.other_files:
        typer.echo(f"Files skipped as not DICOM, or as mammocad's own: {inventory.other_files}")
    if document:
        print_limits(document)
    return not has_failed


def _defaults(spacing_mm: float | None, laterality: str, view: str) -> Defaults:
    from node.imaging.acquisition import Defaults
    from node.imaging.views import SIDE_WORDS, VIEWS

    if laterality and laterality.upper() not in SIDE_WORDS:
        raise InputError("--laterality must be L or R")
    if view and view.upper() not in VIEWS:
        raise InputError(f"--view must be one of {', '.join(VIEWS)}")
    checked_mm = None if spacing_mm is None else checked_spacing(spacing_mm)
    return Defaults(checked_mm, SIDE_WORDS.get(laterality.upper(), ""), view.upper())


def _given(density: str, age_years: int | None, life_phase: str) -> Given:
    from processing.records import CATEGORIES, NUMBERED_CATEGORIES
    from processing.settings import LifePhase
    from processing.views import Given

    category = {each: each for each in ("", *CATEGORIES)} | NUMBERED_CATEGORIES
    phase = {"": None} | {name: name for name in get_args(LifePhase)}
    if density.lower() not in category:
        raise InputError("--density must be a, b, c or d")
    if life_phase.lower() not in phase:
        raise InputError(f"--life-phase must be one of {', '.join(get_args(LifePhase))}")
    source = "user" if density else ""
    return Given(category[density.lower()], source, age_years, phase[life_phase.lower()])


def _falls_short(document: Document) -> bool:
    """Views that are never analysed, beside ones that were, are no shortfall."""
    lacks_spacing = any(image.acquisition.spacing is None for image in document.images.values())
    return bool(document.encoding_errors) or lacks_spacing or not document.result.is_complete
