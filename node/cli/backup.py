"""`mammocad backup` and `mammocad restore`."""

from pathlib import Path
from typing import Annotated

import typer

from node.cli.options import ConfigFile, configured

BackupFolder = Annotated[Path, typer.Argument(file_okay=False, help="The backup's folder.")]


def backup(folder: BackupFolder, config_file: ConfigFile = None) -> None:
    """Copy the ledger and its files, also while the node runs. A repeat copies what is new."""
    from node.intake.spool import Spool
    from node.ledger.database import existing_ledger
    from node.storage.backup import back_up

    config = configured(config_file)
    with existing_ledger(config.data_dir) as ledger:
        count = back_up(ledger, Spool.of(config), folder)
    typer.echo(f"{folder} holds the ledger and {count} files.")


def restore(folder: BackupFolder, config_file: ConfigFile = None) -> None:
    """Fill an empty data folder from a backup."""
    from node.intake.spool import Spool
    from node.storage import backup

    config = configured(config_file)
    count = backup.restore(folder, Spool.of(config))
    typer.echo(f"{config.data_dir} holds the ledger and {count} files.")
