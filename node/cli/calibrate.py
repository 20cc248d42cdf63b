"""`mammocad calibrate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from node.cli.options import ConfigFile, Out, WorkerCount, configured
from node.cli.printing import print_left_out
from node.cli.progress import progress_bars
from node.errors import InputError


def calibrate(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Mammograms, or folders.")],
    out: Out,
    config_file: ConfigFile = None,
    workers: WorkerCount = None,
) -> None:
    """Make a noise profile for each detector and kind of processing, from its usual images."""
    from node.results.wording import counted
    from node.work.offline.calibrating import calibrate_devices
    from processing.uncertainty.profiles import LEAST_IMAGES

    with progress_bars() as progress:
        devices, left_out = calibrate_devices(
            paths, configured(config_file, workers), out, progress
        )
    print_left_out(left_out)
    for each in devices:
        with_pattern = sum(bool(model.patterns) for model in each.models)
        images = f"{counted(len(each.models), 'image')}, {with_pattern} with a periodic pattern"
        files = f"{out / each.stem}.json and .png" if each.profile else "too few for a profile"
        typer.echo(f"{each.device}: {images}; {files}")
    if not any(each.profile for each in devices):
        raise InputError(
            f"a profile needs {LEAST_IMAGES} images of like grey levels from one device"
        )
    folder = json.dumps(str(out.absolute()), ensure_ascii=False)
    typer.echo(f"\nTo use them:\n[analysis.uncertainty]\nprofiles_dir = {folder}")
