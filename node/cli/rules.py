"""`mammocad rules`."""

import typer


def rules() -> None:
    """Print the shipped fuzzy rules for clusters, to copy and change."""
    from processing.calcifications.symptoms import shipped_rules

    typer.echo(shipped_rules(), nl=False)
