"""The comparison of two breasts in one view, as they are or in one trial."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from processing.anatomy.tissue import TissueMap
from processing.asymmetry import discs, regions
from processing.asymmetry.alignment import Alignment
from processing.asymmetry.discs import DiscReading
from processing.asymmetry.regions import Candidate, Excess, RegionMatcher
from processing.images import Pixels
from processing.settings import Tuning

OTHER = {"R": "L", "L": "R"}
# The tissue between these shares spans one unit of grey; a lesion is too small to move them.
RANGE_SHARES = (0.15, 0.85)

type Excesses = dict[str, dict[str, Excess]]
"""By feature, then by side."""


@dataclass(frozen=True)
class Comparison:
    """Two aligned breasts. Every mapping is by side."""

    tissues: Mapping[str, TissueMap]
    tuning: Tuning

    @cached_property
    def matchers(self) -> dict[str, RegionMatcher]:
        """Each looks from its side at the other."""
        return {
            side: RegionMatcher(Alignment(self.tissues[side], self.tissues[other]))
            for side, other in OTHER.items()
        }

    def levelled(self, above_fat: Mapping[str, Pixels]) -> dict[str, Pixels]:
        """Take out exposure and window, in which the two images differ anyway."""
        greys = {}
        for side, tissue in self.tissues.items():
            dark, bright = np.quantile(above_fat[side][tissue.compared], RANGE_SHARES).tolist()
            greys[side] = (above_fat[side] - dark) / max(bright - dark, 1e-3)
        return greys

    def discs(self, greys: Mapping[str, Pixels], category: str) -> dict[str, DiscReading]:
        """Read both discs with the tuning for one density category."""
        return {
            side: discs.read_disc(tissue, greys[side], category, self.tuning)
            for side, tissue in self.tissues.items()
        }

    def grey_excesses(self, greys: Mapping[str, Pixels]) -> Excesses:
        """Return where each side is brighter than the other."""
        excesses = {}
        for name in regions.SCALES_MM:
            maps = {
                s: regions.filtered(name, greys[s], t.compared) for s, t in self.tissues.items()
            }
            excesses[name] = {
                side: self.matchers[side].grey_excess(name, maps[side], maps[other])
                for side, other in OTHER.items()
            }
        return excesses

    def lesion_excesses(self, candidates: Mapping[str, Sequence[Candidate]]) -> Excesses:
        """Return where each side looks more like a lesion than the other."""
        by_side = {
            side: self.matchers[side].lesion_excess(candidates[side], candidates[other])
            for side, other in OTHER.items()
        }
        return {regions.LESION: by_side}


def amounts(excesses: Excesses) -> dict[str, float]:
    """Return the features: the larger side's excess."""
    return {name: max(each.amount for each in sides.values()) for name, sides in excesses.items()}
