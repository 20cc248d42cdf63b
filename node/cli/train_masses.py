"""`mammocad train masses`, `close-up`, `iris-rules` and `mass-scores`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, get_args

import typer

from node.cli.options import Folder, Out
from node.cli.training import Scale, Thresholds, write_parameters
from node.errors import needing_extra

Steps = Annotated[int, typer.Option(min=40, help="Batches of 32 views.")]


def masses(folder: Folder, out: Out, steps: Steps = 7200, seed: int = 0) -> None:
    """Fit the mass detector to a folder's `train` split, less its validation fifth."""
    from node.datasets.arrays import mass_example
    from node.datasets.folder import FITTING, read_folder
    from node.logs import start_logging

    with needing_extra("train"):
        from processing.training.mass_fitting import fit
    start_logging()
    images = read_folder(folder, FITTING)
    out.mkdir(parents=True, exist_ok=True)
    typer.echo(fit([mass_example(image) for image in images], out, steps=steps, seed=seed))


def close_up(
    folder: Folder,
    out: Out,
    detector: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Its false marks; else the shipped one's.")
    ] = None,
    steps: Steps = 2000,
    seed: int = 0,
) -> None:
    """Fit the network that judges and outlines a mass to the same images."""
    from node.datasets.arrays import mass_example
    from node.datasets.folder import FITTING, read_folder
    from node.logs import start_logging
    from processing import models
    from processing.network import Network
    from processing.training.close_up_samples import Sampler

    with needing_extra("train"):
        from processing.training.close_up_fitting import fit
    start_logging()
    network = Network(detector) if detector else models.network("masses")
    examples = [mass_example(image, with_fine=True) for image in read_folder(folder, FITTING)]
    out.mkdir(parents=True, exist_ok=True)
    typer.echo(fit(Sampler(examples, network), out, steps=steps, seed=seed))


def iris_rules(folder: Folder, out: Out) -> None:
    """Fit the iris filter's fuzzy rules to the same images."""
    from node.datasets.folder import FITTING, VALIDATION, read_folder
    from node.work.offline.fitting import from_films
    from processing.masses.symptoms import VOCABULARY

    with needing_extra("train"):
        from processing.training import mass_scales
    # Twenty numbers need no more than a third of the images.
    groups = read_folder(folder, FITTING)[::3], read_folder(folder, VALIDATION)
    peaks = (from_films(mass_scales.iris_peaks, images) for images in groups)
    out.mkdir(parents=True, exist_ok=True)
    (out / VOCABULARY.shipped_file).write_text(mass_scales.iris_rules(*peaks), encoding="utf-8")


def mass_scores(folder: Folder, out: Out, scale: Scale, thresholds: Thresholds) -> None:
    """Calibrate every method for the networks and rules in --out, which were fitted to FOLDER."""
    from node.datasets.exposure import SUFFIX, write_seen
    from node.datasets.folder import FITTING, VALIDATION, read_folder
    from node.work.offline.fitting import from_films, raw_cases
    from processing.masses import KIND
    from processing.masses.model import MassScales
    from processing.masses.symptoms import VOCABULARY
    from processing.network import Network
    from processing.settings import MassFinder, MassSettings

    with needing_extra("train"):
        from processing.training import mass_scales
        from processing.training.calibration import calibrate
    detector, reader = (Network(out / f"{x}.onnx") for x in ("masses", "close-up"))
    rules = (out / VOCABULARY.shipped_file).read_text(encoding="utf-8")
    images = {each: read_folder(each) for each in (*scale, thresholds)}
    certainty = {}
    for method in get_args(MassFinder):
        stage = mass_scales.raw_stage(detector, reader, MassSettings(method=method, rules=rules))
        cases = {each: raw_cases(listed, stage) for each, listed in images.items()}
        certainty[method] = calibrate(
            KIND, [x for each in scale for x in cases[each]], cases[thresholds]
        )
    seen = {"fit": read_folder(folder, FITTING), "choose": read_folder(folder, VALIDATION)}
    read = partial(
        mass_scales.found_masses, mass_scales.raw_stage(detector, reader, MassSettings())
    )
    suspicion = mass_scales.suspicion(*(from_films(read, each) for each in seen.values()))
    write_parameters(out / "masses.json", asdict(MassScales(certainty, suspicion)))
    seen["calibrate"] = [image for listed in images.values() for image in listed]
    write_seen(out / f"masses{SUFFIX}", seen)
    typer.echo(certainty)
