"""`mammocad rules`."""

from typing import Annotated

import typer


def rules(
    iris: Annotated[bool, typer.Option("--iris", help="Those of the iris filter instead.")] = False,
) -> None:
    """Print the shipped fuzzy rules for clusters, to copy and change."""
    from processing.settings import ClusterSettings, MassSettings

    typer.echo((MassSettings if iris else ClusterSettings).vocabulary.shipped_rules, nl=False)
