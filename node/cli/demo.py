"""`mammocad demo`."""

import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from node.cli.printing import print_limits, print_result

if TYPE_CHECKING:
    from node.demo import Demo

USER = "demo"


def demo(
    out: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="The node's data folder; by default a temporary one."),
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Then keep its console running.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The console's; 0 for any.")] = 0,
) -> None:
    """Send a synthetic study through a node to a small receiver, and show what comes back."""
    from node.demo import running_demo
    from node.logs import start_logging

    start_logging("warning")
    data_dir = out.absolute() if out else Path(tempfile.mkdtemp(prefix="mammocad-demo-"))
    with running_demo(data_dir, port, typer.echo) as done:
        print_result(done.document, done.folder)
        pictures = map(str, sorted(done.folder.glob("*.png")))
        typer.echo("\n  ".join(["Pictures:", *pictures]) + "\n")
        print_limits(done.document)
        if serve:
            _keep_serving(done)


def _keep_serving(done: Demo) -> None:
    from node.console.server import serving

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with serving(done.config, done.node) as url, suppress(KeyboardInterrupt):
        login = f"Log in as {USER} with the password {done.add_user(USER)}"
        typer.echo(f"\nThe console is at {url}\n{login}\nCtrl-C stops it.")
        while True:
            time.sleep(0.25)
