"""`mammocad status`."""

from typing import Annotated

import typer

from node.cli.options import AsJson, ConfigFile, StudyName, configured


def status(
    study: StudyName = None,
    config_file: ConfigFile = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many studies to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Show the queue: first what is unfinished or needs attention, then the latest studies."""
    from pydantic_core import to_json

    from node.intake.spool import Spool
    from node.ledger import audit, lookup, overview
    from node.ledger.database import existing_ledger
    from node.ledger.states import Action
    from node.reports.status import study_lines, totals_lines

    config = configured(config_file)
    with (
        existing_ledger(config.data_dir) as ledger,
        ledger.transaction() if study else ledger.reading() as session,
    ):
        totals = overview.totals(session, config)
        if study:
            chosen = [lookup.find_study(session, study)]
            audit.record(session, Action.VIEWED, audit.user(), chosen[0], "status")
        else:
            chosen = overview.notable_studies(session, limit)
        summaries = overview.summaries(session, chosen)
    is_running = Spool.of(config).has_node
    if as_json:
        content = {"is_running": is_running, "problems": totals.problems, "totals": totals}
        typer.echo(to_json(content | {"studies": summaries}, indent=1))
        return
    blocks = [list(study_lines(each, config.zone)) for each in summaries]
    if not study:
        running = "The node is running" if is_running else "The node is NOT RUNNING"
        blocks.insert(0, [running, *totals_lines(totals, config.zone)])
    typer.echo("\n\n".join(map("\n".join, blocks)))
