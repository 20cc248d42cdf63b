"""`mammocad train`: makes the shipped models."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from node.cli.options import Folder, Out
from node.errors import InputError

app = typer.Typer(help="Make the models (needs the `train` extra).", no_args_is_help=True)


@app.command()
def masses(
    folder: Folder,
    out: Out,
    steps: Annotated[int, typer.Option(min=40, help="Batches of 32 patches.")] = 6400,
    seed: int = 0,
) -> None:
    """Fit the mass network to a folder's `train` split, less its validation fifth."""
    from node.datasets.arrays import mass_example
    from node.datasets.folder import read_fitting_part
    from node.logs import start_logging

    try:
        from processing.training.mass_fitting import fit
    except ImportError as error:
        raise InputError(
            f"{error.name} is missing; install mammocad with its `train` extra"
        ) from error
    start_logging()
    images = read_fitting_part(folder)
    out.mkdir(parents=True, exist_ok=True)
    typer.echo(fit([mass_example(image) for image in images], out, steps=steps, seed=seed))


@app.command()
def mass_scores(
    folder: Folder,
    out: Out,
    scale: Annotated[
        list[Path], typer.Option(help="A labelled folder to fit the score's scale on.")
    ],
    thresholds: Annotated[
        Path, typer.Option(help="The labelled folder that sets operating points.")
    ],
) -> None:
    """Calibrate the network in --out, which was fitted to FOLDER, and record what it has seen."""
    from node.datasets.arrays import load_mammogram
    from node.datasets.exposure import SUFFIX, write_seen
    from node.datasets.folder import VALIDATION, read_fitting_part, read_folder
    from processing.assessment.scoring import Case
    from processing.masses.model import MassModel
    from processing.masses.network import NetworkStage
    from processing.pipeline import analyse_image
    from processing.settings import AnalysisSettings
    from processing.training.mass_calibration import RAW, calibrate

    settings = AnalysisSettings(trials=0)
    stages = [NetworkStage(MassModel((out / "masses.onnx").read_bytes(), RAW), settings.masses)]
    images = {each: read_folder(each) for each in (*scale, thresholds)}
    cases = {
        each: [Case(0, i.truth, analyse_image(load_mammogram(i), settings, stages)) for i in listed]
        for each, listed in images.items()
    }
    calibration = calibrate([case for each in scale for case in cases[each]], cases[thresholds])
    (out / "masses.json").write_text(json.dumps(asdict(calibration), indent=2) + "\n")
    seen = {
        "fit": read_fitting_part(folder),
        "choose": read_folder(folder, VALIDATION),
        "calibrate": [image for listed in images.values() for image in listed],
    }
    write_seen(out / f"masses{SUFFIX}", seen)
    typer.echo(calibration)
