"""A result in the terminal."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from node.results.document import Document


def print_result(document: "Document", folder: Path) -> None:
    """Print a study's marks, what was not analysed, and where its files are."""
    from node.results import wording

    lines = [wording.headline(document)]
    for sop_uid, image in document.result.images.items():
        own = wording.image_lines(image) + wording.explanation_lines(image)
        lines += [f"{document.images[sop_uid].label}: {line}" for line in own]
    lines += wording.set_aside_lines(document) + wording.study_lines(document)
    lines += [f"COULD NOT ENCODE {error}" for error in document.encoding_errors]
    typer.echo("\n  ".join([f"Study {document.study_uid}", *lines, f"Files: {folder}"]) + "\n")


def print_limits(document: "Document") -> None:
    """Print what holds for every result."""
    from node.results import wording

    typer.echo("\n".join([wording.method(document), wording.LIMITS, document.notice]))
