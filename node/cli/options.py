"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from node.errors import InputError

if TYPE_CHECKING:
    from node.config.root import Config

ConfigFile = Annotated[
    Path | None, typer.Option("--config", dir_okay=False, help="A TOML configuration.")
]
StudyName = Annotated[str | None, typer.Argument(help="A study's number or Study Instance UID.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DAY_FORMATS = ["%Y-%m-%d", "%Y%m%d"]
Folder = Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A labelled folder.")]
CropFolder = Annotated[
    Path, typer.Argument(exists=True, file_okay=False, help="Crops of calcifications.")
]
CropSpacing = Annotated[float, typer.Option(help="The crops' pixel size.")]
Split = Annotated[str | None, typer.Option(help="Only this split: train, validation or test.")]
Out = Annotated[Path, typer.Option(file_okay=False, help="The folder to write to.")]
WorkerCount = Annotated[int | None, typer.Option("--workers", min=1, help="Worker processes.")]
Coverage = Annotated[
    float | None, typer.Option(help="Coverage probability of intervals, such as 0.9.")
]
Trials = Annotated[
    int | None, typer.Option(help="Monte Carlo trials; 0 skips the uncertainty analysis.")
]
Mode = Annotated[
    Literal["fast", "reference", "paper"] | None,
    typer.Option(help="How trials are run; the last two analyse whole images, and are slow."),
]


def configured(
    path: Path | None,
    workers: int | None = None,
    coverage: float | None = None,
    trials: int | None = None,
    mode: str | None = None,
) -> Config:
    """Load the configuration, and let the command line override it."""
    from pydantic import ValidationError

    from node.config.loading import load_config
    from node.config.mistakes import explain
    from node.config.root import Config

    values = load_config(path).model_dump()
    values["workers"] = workers or values["workers"]
    overrides = {"coverage": coverage, "trials": trials}
    values["analysis"] |= {name: value for name, value in overrides.items() if value is not None}
    values["analysis"]["uncertainty"] |= {"mode": mode} if mode else {}
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        raise InputError(explain(error).replace("analysis.", "--")) from error


def checked_spacing(spacing_mm: float) -> float:
    """Refuse a pixel size that no mammogram has, such as one typed in micrometres."""
    from node.imaging.spacing import COARSEST_MM, FINEST_MM

    if not FINEST_MM <= spacing_mm <= COARSEST_MM:
        raise InputError(f"--spacing-mm must be from {FINEST_MM} to {COARSEST_MM}")
    return spacing_mm
