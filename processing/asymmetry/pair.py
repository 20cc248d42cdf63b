"""The degree of asymmetry in one view, with its uncertainty (Mencattini and Salmeri, 6)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from processing.anatomy.encoding import PIXEL_MM, SHRINK
from processing.asymmetry.comparison import OTHER, Comparison, Excesses, amounts
from processing.asymmetry.discs import DiscReading, differences
from processing.asymmetry.regions import Candidate
from processing.asymmetry.svm import Svm
from processing.images import Pixels
from processing.masses import KIND as MASS
from processing.outlines import outlines_mm
from processing.quantities import NOISE, Interval, Quantity
from processing.records import CATEGORIES, Asymmetry, Disc, Geometry
from processing.settings import AnalysisSettings, Tuning
from processing.uncertainty.engine import Draw, Engine
from processing.uncertainty.sources import (
    ACQUISITION,
    AUGMENTATION,
    IMAGE_NOISE,
    PARAMETERS,
    POSITIONING,
    WINDOW,
    Source,
)
from processing.views import View
from processing.windows import Measurement, Window

KIND, DEGREE = "asymmetry", "asymmetry_degree"
SMALLEST_DRAWN_MM2 = 80.0
BIASES = (-1, 1, 0)
"""What trials add to the density category, in turn; the source alone has only the first two."""
DENSITY_BIAS = Source(
    "density", "reference", "systematic", perturb=lambda window, _: window, trials_alone=0
)

# The paper's extended ROC curve needs more trials of noise than an interval does.
_ON_PIXELS = (replace(IMAGE_NOISE, trials_alone=5 / 8), *ACQUISITION[1:], WINDOW)
_SOURCES = (*_ON_PIXELS[:-1], POSITIONING, AUGMENTATION, PARAMETERS, DENSITY_BIAS, WINDOW)

type Features = dict[str, float]


@dataclass(frozen=True)
class Conditions:
    """What density, age and life phase decide."""

    density_category: str
    density_source: str
    profile: str
    tuning: Tuning
    threshold: float


@dataclass(frozen=True)
class PairAnalysis:
    """Compares a right and a left view, both whole and both searched for masses."""

    views: Mapping[str, View]
    conditions: Conditions
    svm: Svm
    settings: AnalysisSettings

    def asymmetry(self) -> Asymmetry:
        """Return the record."""
        greys, lesions = self._greys(self._windows), self._lesion_excesses()
        readings = self._comparison.discs(greys, self.conditions.density_category)
        thresholds = {DEGREE: self.conditions.threshold}
        nominal = self._with_degree(self._nominal_grey_features, lesions)
        plain = tuple(Quantity(n, "1", x, thresholds.get(n)) for n, x in nominal.items())
        engine = Engine(self._measure, plain, self._sources, self.settings, is_prominent=False)
        degree, *features = engine.evaluated
        side, regions = self._largest_excess(self._comparison.grey_excesses(greys) | lesions)
        return Asymmetry(
            degree=degree,
            intervals=_intervals(degree),
            features=tuple(features),
            density_category=self.conditions.density_category,
            density_source=self.conditions.density_source,
            profile=self.conditions.profile,
            discs={side: self._disc(side, reading) for side, reading in readings.items()},
            denser_side=side,
            regions=regions,
        )

    @cached_property
    def _comparison(self) -> Comparison:
        return Comparison({s: v.tissue_map for s, v in self.views.items()}, self.conditions.tuning)

    def _measure(self, draws: Sequence[Draw]) -> list[Measurement]:
        return list(map(self._measured, draws))

    def _measured(self, draw: Draw) -> Measurement:
        """Pixels and density category are drawn here; the mass stage has run its own trials."""
        on_pixels = replace(draw, sources=tuple(x for x in draw.sources if x in _ON_PIXELS))
        windows = {
            side: on_pixels.perturbed(x, self.views[side].name) for side, x in self._windows.items()
        }
        bias = BIASES[draw.trial % len(BIASES)] if DENSITY_BIAS in draw.sources else 0
        if on_pixels.sources or bias:
            features = self._grey_features(self._greys(windows), bias)
        else:
            features = self._nominal_grey_features
        return Measurement(self._with_degree(features, self._lesion_excesses(draw)))

    def _with_degree(self, grey_features: Features, lesions: Excesses) -> Features:
        features = grey_features | amounts(lesions)
        values = {DEGREE: float(self.svm.degree(features))} | features
        return {name: round(value, 4) for name, value in values.items()}

    def _grey_features(self, greys: Mapping[str, Pixels], bias: int) -> Features:
        grade = CATEGORIES.index(self.conditions.density_category) + bias
        discs = self._comparison.discs(greys, CATEGORIES[min(max(grade, 0), len(CATEGORIES) - 1)])
        return differences(*discs.values()) | amounts(self._comparison.grey_excesses(greys))

    @cached_property
    def _nominal_grey_features(self) -> Features:
        return self._grey_features(self._greys(self._windows), 0)

    def _greys(self, windows: Mapping[str, Window]) -> dict[str, Pixels]:
        return self._comparison.levelled({side: x.above_fat for side, x in windows.items()})

    @cached_property
    def _windows(self) -> dict[str, Window]:
        return {
            side: Window(x.pixels, x.body, PIXEL_MM, (0, 0), (0, 1), (), view.result.noise, x.fat)
            for side, view in self.views.items()
            for x in [view.tissue_map]
        }

    @property
    def _sources(self) -> list[Source]:
        return [x for x in _SOURCES if any(map(x.applies, self._windows.values()))]

    def _lesion_excesses(self, draw: Draw | None = None) -> Excesses:
        def drawn(candidate: Candidate, score: Quantity) -> Candidate:
            value = score.in_trial(draw.key, draw.trial) if draw else score.estimate
            return replace(candidate, score=value)

        return self._comparison.lesion_excesses(
            {side: [drawn(*each) for each in found] for side, found in self._candidates.items()}
        )

    @cached_property
    def _candidates(self) -> dict[str, list[tuple[Candidate, Quantity]]]:
        return {
            side: [
                (
                    Candidate(0, in_mm(each.geometry.centre), in_mm(each.geometry.outline)),
                    each.score,
                )
                for each in view.result.findings
                if each.kind == MASS
            ]
            for side, view in self.views.items()
            for in_mm in [view.tissue_map.patch.in_mm]
        }

    def _largest_excess(self, excesses: Excesses) -> tuple[str, dict[str, Geometry]]:
        """Take the excess that adds most to the degree; with none, the largest in its own units."""
        entries = [
            (self.svm.weights.get(name, 0) * excess.amount, side, excess)
            for name, sides in excesses.items()
            for side, excess in sides.items()
        ]
        _, side, excess = max(entries, key=lambda entry: (entry[0], entry[2].amount))
        if excess.amount < 1e-3:
            return "", {}
        own_mm = np.vstack([excess.centre_mm, excess.outline_mm])
        other_mm = self._comparison.matchers[side].alignment.matching(own_mm)
        regions = {}
        for each, points_mm in ((side, own_mm), (OTHER[side], other_mm)):
            centre, *outline = self.views[each].tissue_map.patch.in_source(points_mm)
            regions[each] = Geometry(centre, tuple(outline))
        return side, regions

    def _disc(self, side: str, reading: DiscReading) -> Disc:
        tissue = self.views[side].tissue_map
        smooth = cv2.resize(
            cv2.blur(reading.mask.astype(np.float32), (3, 3)), None, fx=SHRINK, fy=SHRINK
        )
        outlines = outlines_mm(smooth > 0.5, PIXEL_MM / SHRINK, SMALLEST_DRAWN_MM2)
        return Disc(
            outlines=tuple(map(tissue.patch.in_source, outlines)),
            rose=tuple(reading.rose.round(3).tolist()),
            nipple_line_deg=round(tissue.frame.angle_deg, 1),
        )


def _intervals(degree: Quantity) -> dict[str, Interval]:
    """The paper's two: under noise (6.1), and the range under the density bias (6.2)."""
    if not (degree.uncertainty and degree.uncertainty.under_noise):
        return {}
    biased = [degree.estimate, *degree.values(DENSITY_BIAS.name)]
    return {NOISE: degree.uncertainty.under_noise, DENSITY_BIAS.name: (min(biased), max(biased))}
