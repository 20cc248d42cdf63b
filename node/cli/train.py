"""`mammocad train`: makes the shipped models."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from node.cli import train_clusters, train_masses
from node.cli.options import Folder, Out
from node.cli.progress import progress_bars
from node.cli.training import write_parameters
from node.errors import needing_extra

app = typer.Typer(help="Make the models (needs the `train` extra).", no_args_is_help=True)
app.command()(train_masses.masses)
app.command()(train_masses.close_up)
app.command()(train_masses.iris_rules)
app.command()(train_masses.mass_scores)
app.command()(train_clusters.clusters)
app.command()(train_clusters.cluster_scores)


@app.command()
def anatomy(
    folder: Folder,
    out: Out,
    graded: Annotated[
        Path, typer.Option(help="A labelled folder with densities, for its `train`.")
    ],
    steps: Annotated[int, typer.Option(min=40, help="Batches of 16 images.")] = 2400,
    folds: Annotated[
        int | None, typer.Option(min=2, help="Cross-validate over FOLDER's patients instead.")
    ] = None,
    seed: int = 0,
) -> None:
    """Fit the anatomy network to FOLDER's masks and another folder's densities."""
    from node.datasets.arrays import anatomy_example
    from node.datasets.exposure import SUFFIX, write_seen
    from node.datasets.folder import FITTING, VALIDATION, LabelledImage, read_folder
    from node.logs import start_logging
    from node.reports.assessment.wording import overlap_text
    from node.work.offline.fitting import held_out_anatomy
    from processing.assessment.folds import folds as deal_folds

    with needing_extra("train"):
        from processing.training.anatomy_network import fit
    start_logging()
    outlined, others = read_folder(folder), read_folder(graded, FITTING)

    def trained(images: list[LabelledImage], place: Path) -> Path:
        place.mkdir(parents=True, exist_ok=True)
        return fit([anatomy_example(i) for i in images + others], place, steps=steps, seed=seed)

    if folds is None:
        typer.echo(trained(outlined, out))
        seen = {"fit": outlined + others, "choose": read_folder(graded, VALIDATION)}
        write_seen(out / f"anatomy{SUFFIX}", seen)
        return
    fold_of, tests = deal_folds((image.truth.patient for image in outlined), folds), []
    for fold in range(folds):
        seen_images = [image for image in outlined if fold_of[image.truth.patient] != fold]
        unseen = [image for image in outlined if fold_of[image.truth.patient] == fold]
        tests.append((trained(seen_images, out / f"fold-{fold + 1}"), unseen))
    typer.echo("\n".join(map(overlap_text, held_out_anatomy(tests))))


@app.command()
def density(folder: Folder, out: Out) -> None:
    """Fit the scale from the shipped network's grade to FOLDER's categories."""
    from node.datasets.exposure import SUFFIX, write_seen
    from node.datasets.folder import read_folder
    from node.work.offline.fitting import analysed_studies
    from processing.assessment.grading import fitted_scale, graded_units

    images = read_folder(folder)
    with progress_bars() as progress:
        scale = fitted_scale(list(graded_units(analysed_studies(images, out, progress))))
    write_parameters(out / "density.json", asdict(scale))
    write_seen(out / f"density{SUFFIX}", {"fit": images})
    typer.echo(scale)


@app.command()
def asymmetry(
    folder: Folder,
    out: Out,
    thresholds: Annotated[
        Path, typer.Option(help="The labelled folder whose benign studies set the thresholds.")
    ],
) -> None:
    """Fit the asymmetry machines to FOLDER's pairs, as the other shipped models see them."""
    from node.datasets.exposure import SUFFIX, write_seen
    from node.datasets.folder import read_folder
    from node.work.offline.fitting import analysed_studies, asymmetry_machines

    seen = {"fit": read_folder(folder), "calibrate": read_folder(thresholds)}
    with progress_bars() as progress:
        machines = asymmetry_machines(*(analysed_studies(x, out, progress) for x in seen.values()))
    write_parameters(
        out / "asymmetry.json", {method: asdict(svm) for method, svm in machines.items()}
    )
    write_seen(out / f"asymmetry{SUFFIX}", seen)
    typer.echo(machines)
