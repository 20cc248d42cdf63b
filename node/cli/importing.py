"""`mammocad import`."""

from pathlib import Path
from typing import Annotated

import typer

from node.cli.options import Out, checked_spacing
from node.cli.progress import progress_bars

app = typer.Typer(help="Turn a public collection into a labelled folder.", no_args_is_help=True)

Download = Annotated[
    Path, typer.Argument(exists=True, file_okay=False, help="The unpacked download.")
]


@app.command()
def mias(download: Download, out: Out) -> None:
    """Import mini-MIAS: its PGM files and Info.txt."""
    from node.datasets.importing import write_folder
    from node.datasets.mias import mias_films

    with progress_bars() as progress:
        summary = write_folder(mias_films(download), out, progress)
    typer.echo(summary)


@app.command()
def cbis_ddsm(
    download: Download,
    out: Out,
    spacing_mm: Annotated[
        float, typer.Option(help="Pixel size, which its files lack; about 0.046.")
    ],
) -> None:
    """Import CBIS-DDSM: its DICOM folders and case description tables."""
    from node.datasets.cbis import cbis_films
    from node.datasets.importing import write_folder

    films = cbis_films(download, checked_spacing(spacing_mm))
    with progress_bars() as progress:
        summary = write_folder(films, out, progress)
    typer.echo(summary)
