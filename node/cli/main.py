"""The entry point."""

import gc
import os
import sys
from typing import Annotated

import typer

from node import PRODUCT, RESEARCH_NOTICE, __version__
from node.cli import (
    analyze,
    assess,
    assess_crops,
    audit,
    backup,
    budget,
    calibrate,
    check,
    dask,
    demo,
    export,
    forget,
    importing,
    reprocess,
    rules,
    serve,
    status,
    train,
    user,
)
from node.errors import InputError, TaskError

# By default the collector runs about 90 times while the libraries load.
COLLECTION_THRESHOLD = 50_000

# Plain tracebacks: Rich's would print local variables, and with them patients' names.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    demo.demo,
    serve.serve,
    analyze.analyze,
    assess.assess,
    assess_crops.assess_crops,
    budget.budget,
    calibrate.calibrate,
    check.check,
    rules.rules,
    status.status,
    reprocess.reprocess,
    audit.audit,
    export.export,
    forget.forget,
    backup.backup,
    backup.restore,
    dask.scheduler,
    dask.worker,
):
    app.command()(command)
app.add_typer(importing.app, name="import")
app.add_typer(train.app, name="train")
app.add_typer(user.app, name="user")


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        typer.echo(f"{PRODUCT} {__version__}")
        raise typer.Exit


@app.callback(help=f"Mammography CAD as a DICOM node.\n\n{RESEARCH_NOTICE}")
def prepare(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Runs before every command."""
    from node.logs import quieten_dicom_libraries

    os.umask(0o077)  # whatever is written may hold patient data
    quieten_dicom_libraries()


def main() -> None:
    """Run a command. Exit status 2 means that its input could not be used."""
    gc.set_threshold(COLLECTION_THRESHOLD)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on workers' cores
    try:
        app(prog_name=PRODUCT)
    except (InputError, TaskError, OSError) as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2)
    finally:
        if "torch" not in sys.modules:  # its bindings would report their objects as leaks
            gc.freeze()  # or Python would walk all objects once more on its way out
