"""`mammocad reprocess`."""

from typing import Annotated

import typer

from node.cli.options import ConfigFile, configured


def reprocess(
    studies: Annotated[list[str], typer.Argument(help="Studies' numbers or Study Instance UIDs.")],
    config_file: ConfigFile = None,
) -> None:
    """Have the node answer stored studies again, and deliver what was withheld or refused."""
    from node.ledger.database import existing_ledger
    from node.ledger.overview import find_study
    from node.work.reprocessing import request_reprocessing

    config = configured(config_file)
    with (
        existing_ledger(config.data_dir) as ledger,
        ledger.transaction() as session,
    ):
        chosen = [find_study(session, name) for name in studies]
        for study in chosen:
            request_reprocessing(study, config.destinations)
    for study in chosen:
        typer.echo(f"Study {study.id} is queued for the node.")
