"""A mark with its inner and outer outline, beside its budgets."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from node.reports.sheets import INK, ORANGE, YELLOW, draw_tissue, sheet_png
from node.results import wording
from node.results.budget_table import LEFT_OUT
from node.results.vocabulary import CAUSES, QUANTITIES
from node.results.wording import heading
from processing.images import Mammogram
from processing.outlines import Patch
from processing.quantities import Quantity
from processing.records import Finding

COLOURS = {"random": INK, "systematic": ORANGE}


def budget_sheet(mammogram: Mammogram, mark: Finding) -> bytes:
    """Draw the outlines, and each main number's standard uncertainty by source."""
    plotted = [x for x in mark.quantities if x.uncertainty and QUANTITIES[x.name].is_brief]
    figure = Figure((6.5 + 1.7 * len(plotted), 5.4), layout="constrained")
    title = f"{mammogram.view}, {wording.finding_text(mark)}. {LEFT_OUT}"
    figure.suptitle(textwrap.fill(title, 70 + 20 * len(plotted)), size=10)
    tissue, *bars = figure.subplots(1, 1 + len(plotted), width_ratios=[3, *[1] * len(plotted)])
    _draw_outlines(tissue, mammogram, mark)
    for axes, quantity in zip(bars, plotted, strict=True):
        _draw_budget(axes, quantity)
        axes.tick_params(labelleft=axes is bars[0], labelsize=8.5)
    return sheet_png(figure)


def _draw_outlines(axes: Axes, mammogram: Mammogram, mark: Finding) -> None:
    geometry = mark.geometry
    draw_tissue(axes, mammogram.pixels, mammogram, geometry.outline + geometry.outer)
    for outline, style, label in (
        (geometry.outer, "--", "Outer"),
        (geometry.outline, "-", "Estimate"),
        (geometry.inner, ":", "Inner"),
    ):
        if outline:
            closed_mm = Patch.of(mammogram).in_mm([*outline, outline[0]])
            axes.plot(*closed_mm.T, style, color=YELLOW, linewidth=1, label=label)
    axes.legend(fontsize=8, facecolor="black", labelcolor="white", loc="upper right")
    if mark.found_share is not None:
        axes.set_title(f"Found in {mark.found_share:.0%} of trials", size=10)


def _draw_budget(axes: Axes, quantity: Quantity) -> None:
    spread = quantity.uncertainty
    assert spread, "only those that have one are drawn"
    rows = [(f"{x.group}: {CAUSES[x.name]}", x.standard, COLOURS[x.nature]) for x in spread.budget]
    rows += [
        ("ALL RANDOM", spread.random, INK),
        ("ALL SYSTEMATIC", spread.systematic, ORANGE),
        ("COMBINED", spread.standard, "grey"),
    ]
    names, lengths, colours = zip(*rows, strict=True)
    axes.barh(-np.arange(len(rows)), lengths, color=colours, tick_label=names)
    axes.set_title(heading(quantity), size=9)
    axes.set_xlabel("standard uncertainty", size=8)
    axes.set_xlim(0, None)
    axes.locator_params("x", nbins=3)
    axes.spines[["top", "right"]].set_visible(False)
