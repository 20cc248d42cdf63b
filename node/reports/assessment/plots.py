"""The report's plots, as SVG."""

from collections.abc import Sequence
from io import BytesIO

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from node.reports.sheets import INK, ORANGE, PALE
from processing.assessment.blocks import BlockMeasure
from processing.assessment.detection import Froc, Point
from processing.assessment.discrimination import Roc
from processing.assessment.influence import Influence
from processing.assessment.malignancy import Reliability
from processing.assessment.pair_fitting import PairDegree
from processing.quantities import Interval

SAMPLING, MEASUREMENT, GRID = PALE, ORANGE, "#e6e8eb"
WIDE, NARROW = (4.6, 3.4), (2.5, 2.45)
MOST_TICKS = 60


def froc_plot(froc: Froc) -> bytes:
    """Draw an FROC with both bands and the configured point."""
    figure, axes = _figure(WIDE, "False marks per image", "Lesion sensitivity")
    _curve(axes, [p for p in froc.curve if p.false_rate <= (froc.highest_false_rate or 0) + 0.05])
    point = froc.configured
    x, y = point.false_marks_per_image, point.sensitivity
    if x.value is not None and y.value is not None:
        if x.measurement and y.measurement:
            axes.plot(
                x.measurement, [y.value] * 2, [x.value] * 2, y.measurement, color=INK, linewidth=1
            )
        axes.plot(x.value, y.value, "o", color=INK, markerfacecolor="white", label="As configured")
    axes.set(xlim=(0, froc.curve[-1].false_rate), ylim=(0, 1.02))
    axes.legend(loc="lower right", frameon=False, fontsize=8.5)
    return _svg(figure)


def roc_plot(roc: Roc) -> bytes:
    """Draw an ROC with both bands."""
    figure, axes = _figure(NARROW, "False positive fraction", "Sensitivity")
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.6, linestyle=":")
    _curve(axes, roc.curve)
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    return _svg(figure)


def area_plot(roc: Roc) -> bytes:
    """Draw the distribution of the ROC area over the trials, with its shortest interval."""
    figure, axes = _figure((NARROW[0], 1.35), "ROC area", "Trials")
    axes.hist(roc.area_by_trial, bins=12, color=MEASUREMENT, alpha=0.7)
    for end in roc.area.measurement or ():
        axes.axvline(end, color=MEASUREMENT, linestyle="--", linewidth=1)
    axes.axvline(roc.area.value or 0, color=INK)
    axes.locator_params(nbins=3)
    return _svg(figure)


def reliability_plot(reliability: Reliability, forecast: str) -> bytes:
    """Draw the share of malignant marks against what was forecast for them."""
    figure, axes = _figure(NARROW, forecast, "Share malignant")
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.6, linestyle=":")
    bins = reliability.bins
    for each in (each for each in bins if each.share_malignant.sampling):
        ends = np.array(each.share_malignant.sampling)
        axes.plot([each.mean_forecast] * 2, ends, color=SAMPLING, linewidth=4)
    points = np.array([(x.mean_forecast, x.share_malignant.value) for x in bins], float)
    axes.plot(*points.T, "o-", color=INK, markersize=3.5)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return _svg(figure)


def degree_plot(pairs: Sequence[PairDegree]) -> bytes:
    """Draw each pair's degree with its interval: the asymmetric pairs, then the normal ones."""
    figure, axes = _figure((WIDE[0] + 1.6, NARROW[1]), "Case", "Degree of asymmetry")
    ordered = sorted(pairs, key=lambda pair: (not pair.is_asymmetric, -pair.degree))
    low, high = np.array([pair.interval or (pair.degree,) * 2 for pair in ordered]).T
    axes.vlines(range(len(ordered)), low, high, color=MEASUREMENT, linewidth=2.5)
    for label, face, truth in (("Asymmetric", INK, True), ("Normal", "white", False)):
        places = [(x, pair.degree) for x, pair in enumerate(ordered) if pair.is_asymmetric == truth]
        axes.plot(*np.transpose(places), "o", color=INK, mfc=face, markersize=3, label=label)
    step = 1 + len(ordered) // MOST_TICKS
    labels = [str(pair.case) for pair in ordered[::step]]
    axes.set_xticks(range(0, len(ordered), step), labels, rotation=90, fontsize=6)
    axes.set_ylim(0, 1)
    axes.legend(loc="upper right", frameon=False, fontsize=8.5)
    return _svg(figure)


def block_plot(measures: Sequence[BlockMeasure]) -> bytes:
    """Draw the pooled fractions against the block size."""
    figure, axes = _figure(WIDE, "Block size in pixels", "Fraction, all images pooled")
    styles = ((INK, "o-"), (MEASUREMENT, "s-"), ("#5b8fc7", "^--"), ("grey", "v:"))
    for name, (colour, style) in zip(measures[0].pooled, styles, strict=True):
        values = np.array([each.pooled[name] for each in measures], float)
        axes.plot(
            values, style, color=colour, markersize=3.5, label=name.replace("_", " ").capitalize()
        )
    axes.set_xticks(
        range(len(measures)), [str(each.block_px or "image") for each in measures], rotation=45
    )
    axes.set_ylim(-0.02, 1.02)
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=8.5)
    return _svg(figure)


def influence_plot(influences: Sequence[Influence]) -> bytes:
    """Draw the parameters' ranking."""
    figure, axes = _figure(
        (WIDE[0], 0.9 + 0.3 * len(influences)), "Marks changed per 100 images", ""
    )
    axes.barh(
        [each.parameter for each in influences],
        [each.strength[0] for each in influences],
        color=INK,
    )
    axes.invert_yaxis()
    return _svg(figure)


def _figure(size_inches: tuple[float, float], x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(size_inches, layout="constrained")
    axes = figure.add_subplot()
    axes.set_xlabel(x_label, fontsize=9)
    axes.set_ylabel(y_label, fontsize=9)
    axes.tick_params(labelsize=8.5)
    axes.grid(color=GRID)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _curve(axes: Axes, points: Sequence[Point]) -> None:
    rates, estimates = [p.false_rate for p in points], [p.sensitivity for p in points]
    values = np.array([each.value for each in estimates], float)

    def band(intervals: Sequence[Interval | None], colour: str, alpha: float, label: str) -> None:
        if any(intervals):
            low, high = np.array(
                [ends or (v, v) for ends, v in zip(intervals, values, strict=True)]
            ).T
            axes.fill_between(
                rates, low, high, step="post", color=colour, alpha=alpha, linewidth=0, label=label
            )

    band([each.sampling for each in estimates], SAMPLING, 1, "Sampling")
    band([each.measurement for each in estimates], MEASUREMENT, 0.5, "Measurement")
    axes.step(rates, values, where="post", color=INK, linewidth=1.5)


def _svg(figure: Figure) -> bytes:
    buffer = BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "fixed"}):  # the same figures give the same bytes
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()
