"""`mammocad check`."""

import os
from pathlib import Path

import typer

from node.cli.options import ConfigFile, configured
from node.errors import InputError


def check(config_file: ConfigFile = None) -> None:
    """Test the configuration, and echo every destination."""
    from node.intake.negotiation import addresses
    from node.pacs.association import UnreachableError, echo
    from processing.lesions import STALE_CALIBRATION, has_stale_calibration

    config = configured(config_file)
    problems = {
        "configuration": "",
        f"{len(config.analysis.clusters.rule_system.rules)} rules for clusters": "",
        f"data folder {config.data_dir}": _folder_problem(config.data_dir),
    }
    if config.analysis.masses.calibration:
        problems["site calibration"] = STALE_CALIBRATION * has_stale_calibration(config.analysis)
    for sender in config.senders:
        problem = "" if addresses(sender.host) else "the host name is unknown"
        problems[f"sender {sender.ae_title} at {sender.host}"] = problem
    for destination in config.destinations:
        try:
            echo(config.listen.ae_title, destination)
            problems[f"destination {destination.name}"] = ""
        except UnreachableError as error:
            problems[f"destination {destination.name}"] = str(error)
    for subject, problem in problems.items():
        typer.echo(f"FAILED  {subject}: {problem}" if problem else f"ok      {subject}")
    raise typer.Exit(int(any(problems.values())))


def _folder_problem(folder: Path) -> str:
    from node.intake.spool import RESERVE_BYTES, Spool
    from node.ledger.database import LEDGER_FILE, Ledger

    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        return f"cannot write in {existing}"
    if (folder / LEDGER_FILE).exists():
        try:
            Ledger(folder).close()
        except InputError as error:
            return str(error)
    return f"less than {RESERVE_BYTES >> 30} GiB is free" if Spool(existing).is_full else ""
