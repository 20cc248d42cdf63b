"""Beyond the paper: what one breast has that the matching region of the other lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.special import logit

from processing.anatomy.encoding import PIXEL_MM
from processing.anatomy.tissue import TissueMap
from processing.asymmetry.alignment import Alignment
from processing.images import Floats, Mask, Pixels, local_mean, pixel_at, pixel_centres_mm
from processing.masses import MOST_MARKS
from processing.polygons import UNIT_CIRCLE

FOCAL, REGIONAL, LESION = FEATURES = ("focal_excess", "regional_excess", "lesion_excess")
# For each excess of grey: the scale of what it looks at, and of the background that it ignores.
SCALES_MM = {FOCAL: (3.0, 12.0), REGIONAL: (8.0, None)}
# Two compressions of like breasts put matching tissue this far apart.
SLACK_MM = 8.0
# A rival within twice that counts in full, and beyond it loses a logit every so many millimetres.
FADING_MM = 4.0
# A nipple out of profile looks like a mass, and one in profile hides what is behind it.
NIPPLE_MM = 12.0
# In percent; about the certainty of the mass stage's weakest mark, below which nothing is known.
FAINTEST_SCORE = 0.4


@dataclass(frozen=True)
class Excess:
    """How much more one side has, and where."""

    amount: float
    centre_mm: Floats
    outline_mm: Floats


@dataclass(frozen=True)
class Candidate:
    """A place that the mass stage took for a lesion, however weakly."""

    score: float
    centre_mm: Floats
    outline_mm: Floats


@dataclass(frozen=True)
class RegionMatcher:
    """Looks for one breast's excess over the other."""

    alignment: Alignment

    def grey_excess(self, name: str, own: Pixels, other: Pixels) -> Excess:
        """Compare two sides' `filtered` maps, giving the other its brightest place nearby."""
        side = 2 * round(SLACK_MM / PIXEL_MM) + 1
        known = np.where(self.alignment.other.compared, other, other.min())
        nearby = np.asarray(cv2.dilate(known, np.ones((side, side), np.uint8)), np.float32)
        excess = np.where(self._comparable, own - self.alignment.fetched(nearby), 0)
        row, column = np.unravel_index(excess.argmax(), excess.shape)
        centre_mm = (np.array([column, row]) + 0.5) * PIXEL_MM
        outline_mm = centre_mm + UNIT_CIRCLE * 2 * SCALES_MM[name][0]
        return Excess(max(float(excess.max()), 0), centre_mm, outline_mm)

    def lesion_excess(self, own: Sequence[Candidate], other: Sequence[Candidate]) -> Excess:
        """Return, in logits, by how much a candidate outdoes any near its matching place."""
        best = Excess(0, np.zeros(2), np.zeros((0, 2)))
        # A full list says nothing of places that are weaker than its last.
        unlisted = min(x.score for x in other) if len(other) >= MOST_MARKS else 0
        for candidate in own:
            match_mm = self.alignment.matching(candidate.centre_mm)
            rivals = [_logit(x.score) - _fading(x.centre_mm - match_mm) for x in other]
            amount = _logit(candidate.score) - max([_logit(unlisted), *rivals])
            if amount > best.amount and self._is_in_tissue(candidate.centre_mm):
                best = Excess(amount, candidate.centre_mm, candidate.outline_mm)
        return best

    def _is_in_tissue(self, point_mm: Floats) -> bool:
        return bool(self._gland[pixel_at(point_mm, self._gland.shape, PIXEL_MM)])

    @cached_property
    def _gland(self) -> Mask:
        """Where a candidate counts: not in the muscle, whose lymph nodes differ in everyone."""
        own = self.alignment.own
        widened = cv2.dilate(own.compared.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
        return widened & _is_clear_of_nipple(own)

    @cached_property
    def _comparable(self) -> Mask:
        own, other = self.alignment.own, self.alignment.other
        is_inner = cv2.blur(own.compared.astype(np.float32), (7, 7)) > 0.9
        has_match = self.alignment.fetched(other.compared.astype(np.float32)) > 0.99
        return is_inner & has_match & _is_clear_of_nipple(own)


def filtered(name: str, grey: Pixels, tissue: Mask) -> Pixels:
    """Keep what one of the grey excesses looks at."""
    scale_mm, background_mm = SCALES_MM[name]
    smooth = local_mean(grey, tissue, scale_mm / PIXEL_MM)
    return smooth - local_mean(grey, tissue, background_mm / PIXEL_MM) if background_mm else smooth


def _is_clear_of_nipple(tissue: TissueMap) -> Mask:
    offsets_mm = pixel_centres_mm(tissue.body.shape, PIXEL_MM) - tissue.frame.nipple_mm
    return np.asarray(np.linalg.norm(offsets_mm, axis=-1) > NIPPLE_MM)


def _fading(offset_mm: Floats) -> float:
    return max(float(np.hypot(*offset_mm)) - 2 * SLACK_MM, 0) / FADING_MM


def _logit(score: float) -> float:
    return float(logit(np.clip(score, FAINTEST_SCORE, 99.9) / 100))
