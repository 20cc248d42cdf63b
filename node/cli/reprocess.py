"""`mammocad reprocess`."""

from datetime import date, datetime
from typing import Annotated, Literal

import typer

from node.cli.options import DAY_FORMATS, ConfigFile, configured
from node.errors import InputError


def reprocess(
    studies: Annotated[
        list[str] | None, typer.Argument(help="Studies' numbers or Study Instance UIDs.")
    ] = None,
    accession: Annotated[list[str] | None, typer.Option(help="An accession number.")] = None,
    first: Annotated[
        datetime | None, typer.Option("--from", formats=DAY_FORMATS, help="The first study date.")
    ] = None,
    last: Annotated[
        datetime | None,
        typer.Option("--to", formats=DAY_FORMATS, help="The last; by default today."),
    ] = None,
    max_studies: Annotated[int, typer.Option(min=1, help="The most of those dates.")] = 200,
    deliver: Annotated[
        Literal["always", "changed", "first", "never"] | None,
        typer.Option(help="Which results are sent: by default always, but first for dates."),
    ] = None,
    fetch: Annotated[
        bool, typer.Option("--fetch", help="Retrieve even what the node has stored.")
    ] = False,
    confirm: Annotated[
        bool, typer.Option(help="Send only if the archive has the study under the same patient.")
    ] = True,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the studies.")] = False,
    config_file: ConfigFile = None,
) -> None:
    """Have the node answer studies again, fetching what it lacks, and send what was not sent."""
    from node.intake.spool import Spool
    from node.ledger import audit
    from node.ledger.database import existing_ledger
    from node.ledger.states import Sending
    from node.ledger.tables import Request
    from node.work.requests import ask
    from node.work.wishes import Search

    config = configured(config_file)
    days = _days(first, last, datetime.now(config.zone).date())
    if not (studies or accession or days):
        raise InputError("name a study, or give --accession or --from")
    if fetch and not config.archive:
        raise InputError("--fetch needs an [archive] in the configuration")
    sending = Sending(deliver or ("first" if days else "always"))
    with existing_ledger(config.data_dir) as ledger:
        search = Search(config, ledger)
        chosen = search.choose(studies or (), accession or (), days, max_studies)
        requests = [
            Request(
                study_uid=each.uid,
                sending=sending,
                fetches=fetch or not each.number,
                confirms=confirm and bool(config.archive) and sending is not Sending.NEVER,
            )
            for each in chosen
        ]
        with ledger.transaction() as session:
            ask(session, [] if dry_run else requests, audit.user())
    for each in chosen:
        source = f"study {each.number}" if each.number else "from the archive"
        typer.echo(f"{each.day or 'no date'!s:10}  {each.uid}  {source}")
    notes = {
        f"{'Would queue' if dry_run else 'Queued'}: {len(chosen)}, with deliver = {sending}.": True,
        "That is all that --max-studies allows.": days and len(chosen) >= max_studies,
        "The archive cut an answer short, and may have left some out.": search.may_have_missed,
        "No result is sent while deliver = false.": not config.deliver,
        "The node is not running; it begins when it starts.": not Spool.of(config).has_node,
    }
    typer.echo("\n".join(note for note, applies in notes.items() if applies))


def _days(first: datetime | None, last: datetime | None, today: date) -> tuple[date, date] | None:
    if first is None:
        if last:
            raise InputError("--to needs --from")
        return None
    if first.date() > (end := last.date() if last else today):
        raise InputError(f"--from is after {end}")
    return first.date(), end
