"""`mammocad train clusters` and `cluster-scores`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from node.cli.options import CropFolder, CropSpacing, Out, checked_spacing
from node.cli.progress import progress_bars
from node.cli.training import Scale, Thresholds, write_parameters
from node.errors import needing_extra


def clusters(
    folder: CropFolder,
    out: Out,
    spacing_mm: CropSpacing,
    controls: Annotated[Path, typer.Option(help="Crops of masses; the benign ones are used.")],
    films: Annotated[
        list[Path], typer.Option(help="A labelled folder; its images without cancer are used.")
    ],
    singles_steps: Annotated[int, typer.Option(min=40, help="Batches of 12 patches.")] = 6400,
    cluster_steps: Annotated[int, typer.Option(min=40, help="Batches of 32 views.")] = 4000,
    seed: int = 0,
) -> None:
    """Fit both calcification networks to the `train` splits, less their validation fifth."""
    from node.datasets.arrays import crop_tissue, film_tissue
    from node.datasets.crops import read_controls, read_crops
    from node.datasets.exposure import SUFFIX, write_seen
    from node.datasets.folder import FITTING, read_folder
    from node.logs import start_logging

    with needing_extra("train"):
        from processing.training.cluster_fitting import fit
    start_logging()
    checked_spacing(spacing_mm)
    # No patient with calcifications, of any split, may pass for normal tissue.
    calcified = {crop.patient for crop in read_crops(folder)}
    masses = [crop for crop in read_controls(controls, FITTING, folder) if not crop.is_malignant]
    groups = [
        [
            x
            for x in read_folder(each, FITTING)
            if not x.truth.is_malignant and x.truth.patient not in calcified
        ]
        for each in films
    ]
    fit(
        [
            (crop_tissue(x, spacing_mm), x.is_cluster, x.is_malignant)
            for x in read_crops(folder, FITTING)
        ],
        [crop_tissue(crop, spacing_mm) for crop in masses],
        [[film_tissue(image) for image in group] for group in groups],
        out,
        steps=(singles_steps, cluster_steps),
        seed=seed,
    )
    write_seen(out / f"singles{SUFFIX}", {"fit": [image for group in groups for image in group]})


def cluster_scores(
    folder: CropFolder, out: Out, spacing_mm: CropSpacing, scale: Scale, thresholds: Thresholds
) -> None:
    """Calibrate the networks in --out, and fit the suspicion score and the rules to FOLDER."""
    from node.config.root import Config
    from node.datasets.crops import read_crops
    from node.datasets.exposure import SUFFIX, write_seen
    from node.datasets.folder import FITTING, VALIDATION, read_folder
    from node.work.offline.crop_analysis import crop_cases
    from node.work.offline.fitting import raw_cases
    from processing.calcifications.model import ClusterScales
    from processing.calcifications.stage import KIND
    from processing.calcifications.symptoms import VOCABULARY
    from processing.network import Network
    from processing.training import cluster_scales
    from processing.training.calibration import calibrate

    networks = (Network(out / f"{name}.onnx") for name in ("singles", "clusters"))
    stage = cluster_scales.raw_stage(*networks)
    with progress_bars() as progress:
        fitting, validation = (
            crop_cases(read_crops(folder, split), spacing_mm, stage, Config().workers, progress)
            for split in (FITTING, VALIDATION)
        )
    rules = cluster_scales.rules(fitting, validation)
    (out / VOCABULARY.shipped_file).write_text(rules, encoding="utf-8")
    images = {each: read_folder(each) for each in (*scale, thresholds)}
    cases = {each: raw_cases(listed, stage) for each, listed in images.items()}
    benign = [case for case in cases[thresholds] if case.truth.is_benign]
    certainty = calibrate(KIND, [case for each in scale for case in cases[each]], benign)
    scales = ClusterScales(certainty, cluster_scales.suspicion(validation))
    write_parameters(out / "clusters.json", asdict(scales))
    seen = {"calibrate": [image for listed in images.values() for image in listed]}
    write_seen(out / f"clusters{SUFFIX}", seen)
    typer.echo(scales)
