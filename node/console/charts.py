"""The geometry of the pages' small charts. Templates put it into SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from processing.outlines import Affine
from processing.quantities import COMBINED, Quantity
from processing.records import Point

BINS = 24


@dataclass(frozen=True)
class Axis:
    """From values to a length, with round numbers to label it."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        """Return where a value lies."""
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[float]:
        """Two to six of them."""
        rough = (self.high - self.low) / 5
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
        numbers = range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)
        return [round(each * step, 9) for each in numbers]


def axis(values: Iterable[float | None], start: float, end: float, margin: float = 0) -> Axis:
    """Return an axis that spans some values."""
    known = [each for each in values if each is not None] or [0]
    low, high = min(known), max(known)
    slack = margin * (high - low) if high > low else abs(high) / 10 or 1
    return Axis(low - slack * bool(low), high + slack, start, end)


def line(xs: Iterable[float], ys: Iterable[float | None], across: Axis, up: Axis) -> str:
    """Return the points of a polyline."""
    return points((across(x), up(y)) for x, y in zip(xs, ys, strict=True) if y is not None)


def points(outline: Iterable[Point]) -> str:
    """Return an outline as an SVG attribute."""
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in outline)


def matrix(affine: Affine) -> str:
    """Return an affine map as an SVG attribute."""
    (a, c, e), (b, d, f) = affine
    return f"matrix({a:.7g} {b:.7g} {c:.7g} {d:.7g} {e:.7g} {f:.7g})"


def histogram(quantity: Quantity, across: Axis, floor: float, height: float) -> str:
    """Return the path of the bars of a quantity's trials."""
    counts, edges = np.histogram(quantity.values(COMBINED), BINS, (across.low, across.high))
    width = (across.end - across.start) / BINS - 1
    return "".join(
        f"M{across(edge)} {floor}v{-height * count / counts.max():.1f}h{width:.1f}V{floor}z"
        for edge, count in zip(edges.tolist(), counts.tolist(), strict=False)
        if count
    )


def rose(shares: Sequence[float], first_deg: float, is_right: bool, radius: float) -> str:
    """Return the path of a rose around the origin. A petal's area is its share."""
    step_deg, path = 180 / len(shares), []
    for index, share in enumerate([*shares, *shares]):
        length = radius * math.sqrt(share * len(shares))
        middle_deg = (first_deg + index * step_deg) * (-1 if is_right else 1)
        ends = (math.radians(middle_deg + side * step_deg / 2) for side in (-1, 1))
        first, last = (f"{length * math.cos(x):.1f} {length * math.sin(x):.1f}" for x in ends)
        path.append(f"M0 0L{first}A{length:.1f} {length:.1f} 0 0 1 {last}z")
    return "".join(path)


def stacked(
    xs: Iterable[float],
    counts: Iterable[Sequence[int]],
    index: int,
    across: Axis,
    up: Axis,
    width: float,
) -> str:
    """Return the path of one layer of bars that each show the shares of some counts."""
    return "".join(
        f"M{across(x) - width / 2:.1f} {up(sum(own[:index]) / sum(own))}h{width:.1f}"
        f"V{up(sum(own[: index + 1]) / sum(own))}h{-width:.1f}z"
        for x, own in zip(xs, counts, strict=True)
        if own[index]
    )
