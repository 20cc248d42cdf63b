"""The pictures behind a cluster's numbers: the enhanced image, and the memberships."""

import textwrap

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from node.reports.picture import as_png
from node.reports.sheets import INK, ORANGE, YELLOW, draw_tissue, sheet_png
from node.results import wording
from node.results.wording import heading
from processing.images import Mammogram, Pixels
from processing.outlines import Patch
from processing.quantities import Quantity
from processing.records import Finding

COLUMNS = 5


def enhanced_picture(enhanced: Pixels, laterality: str) -> bytes:
    """Return the enhanced image at full resolution, hung as the overlays are."""
    grey = cv2.convertScaleAbs(np.clip(enhanced, 0, 1), alpha=255)
    return as_png(np.asarray(grey[:, ::-1] if laterality == "R" else grey, np.uint8))


def cluster_sheet(mammogram: Mammogram, enhanced: Pixels, cluster: Finding) -> bytes:
    """Return the cluster before and after enhancement, over each quantity's memberships."""
    plotted = [each for each in cluster.quantities if each.memberships]
    rows = -(-len(plotted) // COLUMNS)
    figure = Figure((13, 5.6 + 2.1 * rows), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=[5.6, 2.1 * rows])  # type: ignore[misc]
    top.suptitle(
        textwrap.fill(f"{mammogram.view}, {wording.explained_text(cluster)}", 150), size=10
    )
    plain, raised, ringed = top.subplots(1, 3)
    for axes, pixels, title in (
        (plain, mammogram.pixels, "As received"),
        (raised, enhanced, "Denoised and enhanced"),
        (ringed, enhanced, "With its calcifications"),
    ):
        draw_tissue(axes, pixels, mammogram, cluster.geometry.outline)
        axes.set_title(title, size=10)
    centres_mm = Patch.of(mammogram).in_mm([each.geometry.centre for each in cluster.children])
    ringed.scatter(*centres_mm.T, s=120, facecolors="none", edgecolors=YELLOW, linewidths=0.7)
    grid = bottom.subplots(rows, COLUMNS, sharey=True, squeeze=False).ravel()
    for axes, quantity in zip(grid, plotted, strict=False):
        _draw_memberships(axes, quantity)
    for axes in grid[len(plotted) :]:
        axes.set_visible(False)
    grid[0].set_ylabel("Membership")
    bottom.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return sheet_png(figure)


def _draw_memberships(axes: Axes, quantity: Quantity) -> None:
    variable = quantity.memberships
    assert variable, "only those that have them are drawn"
    lows, highs = np.transpose(variable.outer)
    alphas = [0, *variable.alphas, *variable.alphas[::-1], 0]
    outer = [lows[0], *lows, *highs[::-1], highs[0]]
    axes.plot(outer, alphas, color=INK, linewidth=3, label="Outer: with the random part")
    axes.plot(np.repeat(variable.inner, 2), [0, 1, 1, 0], color=ORANGE, label="Inner: systematic")
    axes.plot(quantity.estimate, 0, "^", color="black", clip_on=False, label="Estimate")
    axes.set_xlabel(heading(quantity))
    axes.set_ylim(0, 1.05)
    axes.locator_params("x", nbins=4)
    axes.spines[["top", "right"]].set_visible(False)
