"""What the `train` commands share."""

import json
from pathlib import Path
from typing import Annotated

import typer

Scale = Annotated[list[Path], typer.Option(help="A labelled folder to fit the score's scale on.")]
Thresholds = Annotated[Path, typer.Option(help="The labelled folder that sets operating points.")]


def write_parameters(path: Path, parameters: object) -> None:
    """Write a small fitted model."""
    # Further digits are the optimiser's noise.
    rounded = json.loads(json.dumps(parameters), parse_float=lambda text: round(float(text), 4))
    path.write_text(json.dumps(rounded, indent=2) + "\n")
