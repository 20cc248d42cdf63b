"""Carries the pixels' uncertainty, as random-fuzzy variables, through denoising and enhancement."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from processing.calcifications.features import Cluster
from processing.calcifications.singles import Field
from processing.calcifications.wavelets import GAIN, WIDEST_MM, Decomposition
from processing.fuzzy import variables
from processing.images import pixel_at
from processing.quantities import Interval, RandomFuzzy

PEAK = "enhanced_peak"
"""How far enhancement raises the tallest calcification, in percent of the grey scale."""


def peak_percent(cluster: Cluster) -> float:
    """Return a cluster's `PEAK`."""
    return round(100 * GAIN * float(cluster.field.wavelets.detail[_tallest(cluster)]), 3)


def memberships(
    cluster: Cluster, find_again: Callable[[Field], Cluster | None], bias_sigmas: float
) -> dict[str, RandomFuzzy]:
    """Return the variables of `PEAK`, and of S1 to S3, which the paper takes as systematic.

    For those, the cluster is found and measured again with the detail at each end of its inner cut.
    """
    field = cluster.field
    shifts = (end - field.wavelets.detail for end in field.wavelets.detail_cut(bias_sigmas))
    others = [find_again(replace(field, pixels=field.pixels + shift)) for shift in shifts]
    own = cluster.counted()
    # Where it falls apart, nothing is left to count or measure.
    cases = [own, *(each.counted() if each else dict.fromkeys(own, 0) for each in others)]
    ranges = {name: [case[name] for case in cases] for name in own}
    inner = {name: variables.systematic(min(each), max(each)) for name, each in ranges.items()}
    return inner | {PEAK: _peak(cluster, bias_sigmas)}


def _peak(cluster: Cluster, bias_sigmas: float) -> RandomFuzzy:
    whole, (row, column) = cluster.field.wavelets, _tallest(cluster)
    reach = round(4 * WIDEST_MM / whole.pixel_mm)  # no filter reaches farther
    top, left = max(row - reach, 0), max(column - reach, 0)
    pixels = np.ascontiguousarray(whole.pixels[top : row + reach + 1, left : column + reach + 1])
    near = Decomposition(pixels, whole.pixel_mm, whole.noise)

    def cut(random_sigmas: float) -> Interval:
        ends = near.detail_cut(bias_sigmas, random_sigmas)
        low, high = (100 * GAIN * float(end[row - top, column - left]) for end in ends)
        return low, high

    return variables.from_cuts(cut(0), [cut(sigmas) for sigmas in variables.NORMAL_CUTS])


def _tallest(cluster: Cluster) -> tuple[int, int]:
    return pixel_at(cluster.tallest_mm, cluster.field.pixels.shape, cluster.field.pixel_mm)
