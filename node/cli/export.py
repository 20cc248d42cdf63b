"""`mammocad export`."""

import typer

from node.cli.options import ConfigFile, Out, configured
from node.cli.printing import print_left_out
from node.errors import InputError


def export(out: Out, config_file: ConfigFile = None) -> None:
    """Write what readers said in the console as a labelled folder, without identities."""
    from node import durable
    from node.intake.spool import Spool
    from node.ledger import audit
    from node.ledger.database import existing_ledger
    from node.work.exporting import Export
    from node.work.pools import LocalPool
    from node.work.workers import Workers

    config = configured(config_file)
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty; choose another --out")
    with (
        existing_ledger(config.data_dir) as ledger,
        Workers(LocalPool(1), config.analysis) as one,
    ):
        labelled = Export(ledger, Spool.of(config), one, audit.user())
        for name, content in labelled.files():
            durable.write(out / name, content)
    typer.echo(f"Images in {out}: {len({each['file'] for each in labelled.images})}")
    print_left_out(labelled.left_out)
