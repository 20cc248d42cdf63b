"""Which mark of a CC view and which of the MLO are one lesion."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from processing.masses import KIND as MASS
from processing.polygons import longest_chord
from processing.records import Finding, Match
from processing.views import PAIRED_VIEWS, SIDES, View

# How much a lesion's distance from the nipple, and its size, differ between the views: a standard
# deviation, from the masses of CBIS-DDSM's validation fifth and of INbreast.
DISTANCE_SIGMA_MM, DISTANCE_SIGMA_SHARE, SIZE_LOG_SIGMA = 4.0, 0.1, 0.25
LEAST_AFFINITY = 0.03
# A pairing must be this many times as likely as any rival for either mark: a wrong one misleads.
LEAST_ODDS = 3.0


@dataclass(frozen=True)
class Sighting:
    """A finding in its view."""

    view: View
    finding: Finding

    @property
    def from_nipple_mm(self) -> complex:
        """Forwards, and 1j times away from the axilla."""
        return self.view.from_nipple_mm(self.finding.geometry.centre)

    @property
    def size_mm(self) -> float:
        """The longest distance across."""
        return longest_chord(self.view.tissue_map.patch.in_mm(self.finding.geometry.outline))


def affinity(first: Sighting, second: Sighting) -> float:
    """Return 1 if both lie as far from the nipple and are as large, falling towards 0."""
    distances_mm = np.abs([first.from_nipple_mm, second.from_nipple_mm])
    apart = np.ptp(distances_mm) / (DISTANCE_SIGMA_MM + DISTANCE_SIGMA_SHARE * distances_mm.mean())
    # A cluster's extent turns on its faintest calcifications.
    unlike = np.log(first.size_mm / second.size_mm) / SIZE_LOG_SIGMA * (first.finding.kind == MASS)
    return float(np.exp(-(apart**2 + unlike**2) / 2)) * (first.finding.kind == second.finding.kind)


def view_pairs(chosen: Mapping[tuple[str, str], View]) -> Iterator[tuple[View, View]]:
    """Yield the CC and the MLO of each breast that has both, whole and taken alike."""
    for side in SIDES:
        cc, mlo = (chosen.get((side, name)) for name in PAIRED_VIEWS)
        are_alike = cc and mlo and cc.exposure.modifiers == mlo.exposure.modifiers
        if cc and mlo and are_alike and cc.is_whole and mlo.is_whole:
            yield cc, mlo


def matches(cc: View, mlo: View) -> Iterator[Match]:
    """Yield the pairs of required marks that can hardly be anything but each other."""
    rows, columns = ([Sighting(v, mark) for mark in v.result.required_marks] for v in (cc, mlo))
    shape = len(rows), len(columns)
    affinities = np.reshape([affinity(*pair) for pair in product(rows, columns)], shape)
    down, across = ([each.finding.score.estimate for each in marks] for marks in (rows, columns))
    odds = affinities * np.outer(down, across)
    for row, column in np.argwhere(affinities >= LEAST_AFFINITY).tolist():
        rivals = [*np.delete(odds[row], column), *np.delete(odds[:, column], row)]
        if odds[row, column] >= LEAST_ODDS * max(rivals, default=0):
            first, second = rows[row].finding, columns[column].finding
            yield Match(first.kind, cc.exposure.side, {cc.key: first.id, mlo.key: second.id})
