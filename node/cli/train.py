"""`mammocad train`: makes the shipped models."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from node.cli.options import Out
from node.errors import InputError

app = typer.Typer(help="Make the models (needs the `train` extra).", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A labelled folder.")]


@app.command()
def masses(
    folder: Folder,
    out: Out,
    steps: Annotated[int, typer.Option(min=40, help="Batches of 32 patches.")] = 6400,
    seed: int = 0,
) -> None:
    """Fit the mass network to a folder's `train` split, less its validation fifth."""
    from node.datasets.arrays import mass_example
    from node.datasets.folder import read_folder
    from node.logs import start_logging
    from processing.training.splits import is_validation

    try:
        from processing.training.mass_fitting import fit
    except ImportError as error:
        raise InputError(
            f"{error.name} is missing; install mammocad with its `train` extra"
        ) from error
    start_logging()
    images = [i for i in read_folder(folder, "train") if not is_validation(i.truth.patient)]
    out.mkdir(parents=True, exist_ok=True)
    typer.echo(fit([mass_example(image) for image in images], out, steps=steps, seed=seed))


@app.command()
def mass_scores(
    out: Out,
    scale: Annotated[
        list[Path], typer.Option(help="A labelled folder to fit the score's scale on.")
    ],
    thresholds: Annotated[
        Path, typer.Option(help="The labelled folder that sets operating points.")
    ],
) -> None:
    """Calibrate the network in --out, and write `masses.json` beside it."""
    from node.datasets.arrays import load_mammogram
    from node.datasets.folder import read_folder
    from processing.assessment.scoring import Case
    from processing.masses.model import MassModel
    from processing.masses.network import NetworkStage
    from processing.pipeline import analyse_image
    from processing.settings import AnalysisSettings
    from processing.training.mass_calibration import RAW, calibrate

    settings = AnalysisSettings(trials=0)
    stages = [NetworkStage(MassModel((out / "masses.onnx").read_bytes(), RAW), settings.masses)]
    cases = {
        folder: [
            Case(number, image.truth, analyse_image(load_mammogram(image), settings, stages))
            for number, image in enumerate(read_folder(folder))
        ]
        for folder in {*scale, thresholds}
    }
    calibration = calibrate([case for folder in scale for case in cases[folder]], cases[thresholds])
    (out / "masses.json").write_text(json.dumps(asdict(calibration), indent=2) + "\n")
    typer.echo(calibration)
