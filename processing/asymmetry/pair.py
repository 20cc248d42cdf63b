"""The degree of asymmetry in one view, with its two uncertainties (Mencattini and Salmeri, 6)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter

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
from processing.records import (
    CATEGORIES,
    COMBINED,
    Asymmetry,
    Disc,
    Geometry,
    Interval,
    Quantity,
)
from processing.settings import AnalysisSettings, Tuning
from processing.stage import Window
from processing.uncertainty.engine import Engine
from processing.uncertainty.intervals import shortest_interval, with_samples
from processing.uncertainty.sources import NOISE, image_noise
from processing.views import View

KIND, DEGREE = "asymmetry", "asymmetry_degree"
DENSITY_BIAS = "density"
"""The key of two samples: with the category one lower, and one higher."""
SMALLEST_DRAWN_MM2 = 80.0

Features = dict[str, float]
Trials = dict[str, list[Features]]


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
        greys = self._comparison.levelled({s: v.tissue_map.pixels for s, v in self.views.items()})
        readings = self._comparison.discs(greys, self.conditions.density_category)
        excesses = self._comparison.grey_excesses(greys) | self._lesion_excesses()
        nominal = differences(readings["R"], readings["L"]) | amounts(excesses)
        trials = self._trials(greys, nominal) if self.settings.trials else {}
        degree = self._quantity(DEGREE, lambda each: float(self.svm.degree(each)), nominal, trials)
        side, regions = self._largest_excess(excesses)
        return Asymmetry(
            degree=replace(degree, threshold=self.conditions.threshold),
            intervals=self._intervals(degree),
            features=tuple(self._quantity(n, itemgetter(n), nominal, trials) for n in nominal),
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

    def _trials(self, greys: Mapping[str, Pixels], nominal: Features) -> Trials:
        """Noise alone (6.1); noise with the mass network's spread; and the density bias (6.2)."""
        noisy = [self._grey_features(trial) for trial in range(self.settings.trials)]
        trials = {
            source: [
                each | amounts(self._lesion_excesses(source, n)) for n, each in enumerate(noisy)
            ]
            for source in (COMBINED, NOISE)
        }
        grade = CATEGORIES.index(self.conditions.density_category)
        biased = (CATEGORIES[max(grade - 1, 0)], CATEGORIES[min(grade + 1, len(CATEGORIES) - 1)])
        return trials | {DENSITY_BIAS: [nominal | self._disc_features(greys, c) for c in biased]}

    def _grey_features(self, trial: int) -> Features:
        greys = self._comparison.levelled(
            {side: self._noisy(view, trial) for side, view in self.views.items()}
        )
        of_discs = self._disc_features(greys, self.conditions.density_category)
        return of_discs | amounts(self._comparison.grey_excesses(greys))

    def _disc_features(self, greys: Mapping[str, Pixels], category: str) -> Features:
        return differences(*self._comparison.discs(greys, category).values())

    def _noisy(self, view: View, trial: int) -> Pixels:
        assert view.result.noise, "every image that was searched has one"
        tissue, sources = view.tissue_map, [image_noise(view.result.noise)]
        window = Window(tissue.pixels, tissue.body, PIXEL_MM, (0, 0), (0, 1), ())
        return Engine(view.name, sources, self.settings).perturbed(window, sources, trial).pixels

    def _lesion_excesses(self, source: str | None = None, trial: int = 0) -> Excesses:
        """The mass stage has run the trials already; where it ran fewer, they come round again."""

        def in_trial(candidate: Candidate, score: Quantity) -> Candidate:
            values = score.samples[source] if source else (score.estimate,)
            return replace(candidate, score=values[trial % len(values)] or 0)

        return self._comparison.lesion_excesses(
            {side: [in_trial(*each) for each in found] for side, found in self._candidates.items()}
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

    def _quantity(
        self, name: str, read: Callable[[Features], float], nominal: Features, trials: Trials
    ) -> Quantity:
        """The bias is systematic: its samples are kept, but stay out of the summary."""
        samples = {s: tuple(round(read(each), 4) for each in runs) for s, runs in trials.items()}
        random = {source: values for source, values in samples.items() if source != DENSITY_BIAS}
        plain = Quantity(name, "1", round(read(nominal), 4))
        return replace(with_samples(plain, random, self.settings.coverage), samples=samples)

    def _intervals(self, degree: Quantity) -> dict[str, Interval]:
        if not degree.samples:
            return {}
        noisy, biased = (
            np.array(degree.samples[source], float) for source in (NOISE, DENSITY_BIAS)
        )
        ends = [degree.estimate, *biased.tolist()]
        return {
            NOISE: shortest_interval(noisy, self.settings.coverage),
            DENSITY_BIAS: (min(ends), max(ends)),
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
