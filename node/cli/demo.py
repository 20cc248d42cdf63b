"""`mammocad demo`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from node.cli.printing import print_limits, print_result


def demo(
    out: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="The node's data folder; by default a temporary one."),
    ] = None,
) -> None:
    """Send a synthetic study through a node to a small receiver, and show what comes back."""
    from node.demo import run_demo
    from node.logs import start_logging

    start_logging("warning")
    data_dir = out.absolute() if out else Path(tempfile.mkdtemp(prefix="mammocad-demo-"))
    document, folder = run_demo(data_dir, typer.echo)
    print_result(document, folder)
    typer.echo("\n  ".join(["Pictures:", *map(str, sorted(folder.glob("*.png")))]) + "\n")
    print_limits(document)
