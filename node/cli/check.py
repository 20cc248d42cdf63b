"""`mammocad check`."""

from pathlib import Path
from typing import Annotated

import typer

from node.cli.options import ConfigFile, configured


def check(
    files: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, dir_okay=False, help="DICOM files to try the routes on."),
    ] = None,
    config_file: ConfigFile = None,
    calling: Annotated[
        str | None, typer.Option(help="Their sender's AE title; by default each sender in turn.")
    ] = None,
    called: Annotated[str | None, typer.Option(help="The AE title that it calls.")] = None,
) -> None:
    """Test the configuration and call every peer; or show where files would go."""
    from node.checks import findings
    from node.pacs.rehearsal import rehearse

    config = configured(config_file)
    if files:
        for path in files:
            typer.echo("\n".join(rehearse(config, path, calling, called)))
        return
    is_sound = True
    for subject, problem in findings(config):
        typer.echo(f"FAILED  {subject}: {problem}" if problem else f"ok      {subject}")
        is_sound &= not problem
    raise typer.Exit(int(not is_sound))
