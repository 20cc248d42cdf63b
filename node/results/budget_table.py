"""The budgets of some quantities side by side, in words."""

from collections.abc import Sequence
from typing import get_args

from node.results.vocabulary import CAUSES
from node.results.wording import figure, heading
from processing.quantities import Group, Quantity, Share, Uncertainty

LEFT_OUT = (
    "Left out: tissue that overlaps otherwise in another compression, movement, the device's "
    "processing, the models' training, where a reader would draw the edge or put the nipple, and "
    "lesions that get no mark."
)
NO_SOURCE = "no source here"


def budget_rows(quantities: Sequence[Quantity]) -> list[list[str]]:
    """Return a column for each quantity that has a budget; the sources' rows are in its unit."""
    stated = [(each, each.uncertainty) for each in quantities if each.uncertainty]
    if not stated:
        return []
    shares = {share.name: share for _, spread in stated for share in spread.budget}.values()
    rows = [["", *(heading(each) for each, _ in stated)]]
    rows.append(["Estimate", *(_figure(each, each.estimate) for each, _ in stated)])
    for group in get_args(Group):
        own = [each for each in shares if each.group == group]
        rows.append([group.capitalize() + f": {NO_SOURCE}" * (not own), *[""] * len(stated)])
        rows += [[_title(x), *(_share(*each, x.name) for each in stated)] for x in own]
    for title, field in (
        ("Random", "random"),
        ("Systematic", "systematic"),
        ("Combined standard uncertainty", "standard"),
        (f"{stated[0][1].coverage * 100:g}% interval: from", "low"),
        ("  to", "high"),
    ):
        rows.append([title, *(_figure(each, getattr(spread, field)) for each, spread in stated)])
    return [*rows, ["Trials", *(str(spread.trials) for _, spread in stated)]]


def _title(share: Share) -> str:
    words = CAUSES[share.name]
    return f"    of which {words}" if share.part_of else f"  {words} ({share.nature})"


def _share(quantity: Quantity, spread: Uncertainty, name: str) -> str:
    return next((_figure(quantity, x.standard) for x in spread.budget if x.name == name), "")


def _figure(quantity: Quantity, value: float) -> str:
    return figure(value, quantity, more_decimals=1)
