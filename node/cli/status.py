"""`mammocad status`."""

from typing import Annotated

import typer

from node.cli.options import ConfigFile, configured


def status(
    study: Annotated[
        str | None, typer.Argument(help="A study's number or Study Instance UID.")
    ] = None,
    config_file: ConfigFile = None,
    limit: Annotated[int, typer.Option(min=1, help="How many studies to list.")] = 20,
) -> None:
    """Show the queue: first what is unfinished or needs attention, then the latest studies."""
    from node.ledger import overview
    from node.ledger.database import existing_ledger

    config = configured(config_file)
    with (
        existing_ledger(config.data_dir) as ledger,
        ledger.transaction() as session,
    ):
        if study:
            lines = list(overview.study_lines(overview.find_study(session, study)))
        else:
            lines = list(overview.totals(session, [each.name for each in config.destinations]))
            for each in overview.notable_studies(session, limit):
                lines += ["", *overview.study_lines(each)]
    typer.echo("\n".join(lines))  # after the transaction: a pager must not hold up the node
