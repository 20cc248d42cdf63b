"""The density grade, and from it the probability of each category."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy.special import expit

from processing.anatomy.breast import GRID_MM
from processing.images import Floats, Mask, Pixels, local_mean
from processing.quantities import Quantity
from processing.records import CATEGORIES, Density
from processing.uncertainty.budget import mean, restated

KIND = "density"
# How firmly a fit is held to `ON_FILM`; it matters where a category has few cases.
PRIOR_WEIGHT = 3.0
# Puts the dense share on the scale of the network's vote, 0 for a to 3 for d.
GRADE_PER_SHARE = 3.5
TEXTURE_SCALES_MM = (0.6, 1.5)


@dataclass(frozen=True)
class DensityScale:
    """An ordinal logistic model of the category that a reader chooses."""

    cuts: tuple[float, float, float]
    """The grades at which b, c and d or denser become as likely as not."""
    width: float

    def probabilities(self, grades: ArrayLike) -> Floats:
        """Return each category's probability along a new last axis."""
        at_most = expit((np.array(self.cuts) - np.asarray(grades)[..., None]) / self.width)
        return np.asarray(np.diff(at_most, prepend=0, append=1), float)

    def categories(self, grades: ArrayLike) -> Floats:
        """Return each grade's place in `CATEGORIES`: the median of its probabilities."""
        return np.asarray(np.searchsorted(self.cuts, np.asarray(grades)), float)

    def nearest_cut(self, grade: float) -> float:
        """Return where a grade would first change its category."""
        return min(self.cuts, key=lambda cut: abs(cut - grade))

    def density(self, percent: Quantity, grade: Quantity) -> Density:
        """Return the record of a reading, whose grade's threshold is the nearest cut."""
        chances = self.probabilities(grade.estimate).round(3).tolist()
        category = CATEGORIES[int(self.categories(grade.estimate))]
        grade = replace(grade, threshold=self.nearest_cut(grade.estimate))
        if grade.uncertainty:
            grade = restated(grade, grade.uncertainty.coverage)
        return Density(category, dict(zip(CATEGORIES, chances, strict=True)), percent, grade)

    def merged(self, densities: Sequence[Density], coverage: float) -> Density:
        """Return a breast's density from that of its views."""
        return self.density(
            mean([each.percent for each in densities], coverage),
            mean([each.grade for each in densities], coverage),
        )


# Rounded from a fit to CBIS-DDSM's validation fifth.
ON_FILM = DensityScale((0.4, 1.4, 2.4), 0.3)


def density_grade(vote: float, dense_share: float, texture_coarseness: float) -> float:
    """Blend three signs of density; together they rank films better than any alone."""
    return (vote + GRADE_PER_SHARE * dense_share) / 2 + texture_coarseness


def coarseness(pixels: Pixels, tissue: Mask) -> float:
    """Return the log of the coarse detail over the fine: gland is cloudy, and fat is stringy."""
    levels = [pixels, *(local_mean(pixels, tissue, mm / GRID_MM) for mm in TEXTURE_SCALES_MM)]
    fine, coarse = (np.abs(a - b)[tissue].mean() + 1e-6 for a, b in pairwise(levels))
    return float(np.log(coarse / fine))


def fit_scale(grades: Floats, categories: Sequence[str]) -> DensityScale:
    """Fit the scale to readers' categories by penalised maximum likelihood."""
    chosen = np.arange(len(grades)), [CATEGORIES.index(each) for each in categories]
    start = np.array([ON_FILM.cuts[0], *np.log([*np.diff(ON_FILM.cuts), ON_FILM.width])])

    def scale(parameters: Floats) -> DensityScale:
        # Gaps and width are logarithms, so that the cuts stay in order.
        *gaps, width = np.exp(parameters[1:]).tolist()
        first, second, third = np.cumsum([parameters[0], *gaps]).tolist()
        return DensityScale((first, second, third), width)

    def cost(parameters: Floats) -> float:
        surprise = -np.log(scale(parameters).probabilities(grades)[chosen] + 1e-9).sum()
        return float(surprise + PRIOR_WEIGHT * np.square(parameters - start).sum())

    return scale(scipy.optimize.minimize(cost, start).x)
