"""What the `train` commands share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from node.errors import InputError

Scale = Annotated[list[Path], typer.Option(help="A labelled folder to fit the score's scale on.")]
Thresholds = Annotated[Path, typer.Option(help="The labelled folder that sets operating points.")]


@contextmanager
def train_extra() -> Iterator[None]:
    """Explain an import that fails for want of the extra."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{error.name} is missing; install mammocad with its `train` extra"
        ) from error


def write_parameters(path: Path, parameters: object) -> None:
    """Write a small fitted model."""
    # Further digits are the optimiser's noise.
    rounded = json.loads(json.dumps(parameters), parse_float=lambda text: round(float(text), 4))
    path.write_text(json.dumps(rounded, indent=2) + "\n")
