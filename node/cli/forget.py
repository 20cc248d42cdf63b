"""`mammocad forget`."""

from typing import Annotated

import typer

from node.cli.options import ConfigFile, configured


def forget(
    studies: Annotated[list[str], typer.Argument(help="Studies' numbers or Study Instance UIDs.")],
    config_file: ConfigFile = None,
    force: Annotated[
        bool, typer.Option("--force", help="Even objects that are still to be forwarded.")
    ] = False,
) -> None:
    """Erase studies from the node: images, results and identity. The PACS is not touched."""
    from node.intake.spool import Spool
    from node.ledger import audit, lookup
    from node.ledger.database import existing_ledger
    from node.storage import retention
    from node.storage.housekeeping import empty_trash

    config = configured(config_file)
    with existing_ledger(config.data_dir) as ledger:
        with ledger.transaction() as session:
            chosen = dict.fromkeys(lookup.find_study(session, name) for name in studies)
            for study in chosen:
                retention.forget(session, study, audit.user(), is_forced=force)
        empty_trash(ledger, Spool.of(config), waits=True)
        is_scrubbed = ledger.scrub()
    for study in chosen:
        typer.echo(f"Study {study.id} is erased.")
    if not is_scrubbed:
        typer.echo("Another command is reading the ledger, so its log has traces: run this again.")
        raise typer.Exit(1)
