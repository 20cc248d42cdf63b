"""`mammocad budget`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from node.cli.options import Coverage, configured
from node.cli.printing import print_table
from node.errors import InputError

if TYPE_CHECKING:
    from node.results.document import Document
    from processing.quantities import Quantity


def budget(
    result: Annotated[Path, typer.Argument(exists=True, help="A result.json, or its folder.")],
    coverage: Coverage = None,
    optional: Annotated[bool, typer.Option("--optional", help="Also the optional marks.")] = False,
) -> None:
    """Print a result's uncertainty budgets, at any coverage, from the trials that it keeps."""
    from node.results.budget_table import LEFT_OUT, budget_rows
    from node.results.wording import BORDERLINE
    from processing.uncertainty.budget import restated

    document = _read(result)
    if not document.settings.trials:
        raise InputError("this result has no trials")
    own = document.settings.coverage
    coverage = own if coverage is None else configured(None, coverage=coverage).analysis.coverage
    for title, kept in _subjects(document, optional):
        quantities = [restated(each, coverage) for each in kept]
        typer.echo(f"\n{title}" + f", {BORDERLINE}" * any(x.is_borderline for x in quantities))
        print_table(budget_rows(quantities) or [["No trial measured it."]])
    typer.echo(f"\n{LEFT_OUT}\nNo interval is the chance that the CAD is right.\n{document.notice}")


def _read(path: Path) -> Document:
    from pydantic import ValidationError

    from node.results.document import DOCUMENT_FILE, read_document

    try:
        return read_document((path / DOCUMENT_FILE if path.is_dir() else path).read_bytes())
    except ValidationError as error:
        raise InputError(f"{path} is not a result of this version") from error


def _subjects(document: Document, with_optional: bool) -> Iterator[tuple[str, list[Quantity]]]:
    from node.results.vocabulary import QUANTITIES
    from processing.quantities import SCORE
    from processing.records import BOTH
    from processing.views import SIDE_NAMES

    result = document.result
    for sop_uid, image in result.images.items():
        for mark in image.marks if with_optional else image.required_marks:
            if SCORE in mark.estimates:
                brief = [each for each in mark.quantities if QUANTITIES[each.name].is_brief]
                yield f"{document.images[sop_uid].label} {mark.name}", brief
    for each in result.compositions:
        if each.density and each.side != BOTH:
            yield f"Density, {SIDE_NAMES[each.side]}", [each.density.percent, each.density.grade]
    for pair in result.pairs:
        if pair.asymmetry:
            yield f"Asymmetry, {pair.view}", [pair.asymmetry.degree]
    if result.score:
        yield "Study", [result.score]
