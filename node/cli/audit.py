"""`mammocad audit`."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated

import typer

from node.cli.options import DAY_FORMATS, AsJson, ConfigFile, StudyName, configured


def audit(
    study: StudyName = None,
    config_file: ConfigFile = None,
    since: Annotated[
        datetime | None, typer.Option(formats=DAY_FORMATS, help="The first day to show.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what was received, analysed, sent, viewed and deleted, and by whom."""
    from pydantic_core import to_json

    from node.ledger import lookup
    from node.ledger.audit import entries
    from node.ledger.database import existing_ledger

    config = configured(config_file)
    start, zone = since.replace(tzinfo=config.zone).timestamp() if since else 0, config.zone
    with existing_ledger(config.data_dir) as ledger, ledger.reading() as session:
        for each in entries(session, lookup.find_study(session, study) if study else None, start):
            at = datetime.fromtimestamp(each.at, zone).isoformat(timespec="seconds")
            subject = f"study {each.study}" if each.study else ""
            line = "  ".join(
                filter(None, [at, subject, each.action, f"by {each.actor}", each.detail])
            )
            typer.echo(to_json(asdict(each) | {"at": at}) if as_json else line)
