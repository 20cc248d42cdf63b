"""Results in the terminal."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from node.results.document import Document


def print_result(document: Document, folder: Path) -> None:
    """Print a study's marks, what was not analysed, and where its files are."""
    from node.results import wording

    lines = [wording.headline(document)]
    for sop_uid, image in document.result.images.items():
        own = wording.image_lines(image) + wording.explanation_lines(image)
        lines += [f"{document.images[sop_uid].label}: {line}" for line in own]
    lines += wording.set_aside_lines(document) + wording.study_lines(document)
    lines += [f"COULD NOT ENCODE {error}" for error in document.encoding_errors]
    typer.echo("\n  ".join([f"Study {document.study_uid}", *lines, f"Files: {folder}"]) + "\n")


def print_limits(document: Document) -> None:
    """Print what holds for every result."""
    from node.results import wording

    typer.echo("\n".join([wording.method(document), wording.LIMITS, document.notice]))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print rows with the first column to the left and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        typer.echo(
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=True)]).rstrip()
        )


def print_left_out(reasons: Mapping[str, int]) -> None:
    """Print how many files were not used, for each reason."""
    for reason, count in reasons.items():
        typer.echo(f"{count} left out: {reason}")
