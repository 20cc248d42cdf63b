"""The mass stage: find, outline and classify, each by the method that the settings name."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from processing.anatomy.breast import Breast
from processing.fuzzy.rules import RuleSystem
from processing.images import Mammogram
from processing.masses import KIND, MOST_MARKS, bayes, detector, iris, symptoms
from processing.masses.candidates import Candidate, Scene
from processing.masses.descriptors import TERMS
from processing.masses.encoding import standard_grey
from processing.masses.look import FEATURES, Batch, Look
from processing.masses.model import MassModel
from processing.network import model_version
from processing.polygons import area, as_outline, axes, middle
from processing.quantities import (
    AREA,
    LONG_AXIS,
    NIPPLE_DISTANCE,
    SCORE,
    SHORT_AXIS,
    SUSPICION,
    Quantity,
)
from processing.records import Algorithm, Finding, Geometry, NoiseModel, Outcome, Status
from processing.scores import Calibration, operating_point
from processing.settings import MassSettings, NamedPoint
from processing.stage import Search
from processing.threads import spread
from processing.windows import Measurement, Window

NAMED_POINTS: dict[NamedPoint, int] = {"specific": 0, "balanced": 1, "sensitive": 3}
"""Where each is among a calibration's thresholds."""
# A shape or a margin is named only if it is more likely than not.
LEAST_TERM_PROBABILITY = 0.5
NARROWED = "only the tissue above the Bayes threshold is searched"

_UNITS = {SCORE: "%", SUSPICION: "1", AREA: "mm2"}
_UNITS |= dict.fromkeys((LONG_AXIS, SHORT_AXIS, NIPPLE_DISTANCE), "mm")
_UNITS |= {each.name: each.unit for each in symptoms.VOCABULARY.symptoms}


@dataclass(frozen=True)
class MassStage:
    """Finds masses with a `MassModel`."""

    model: MassModel
    settings: MassSettings

    @property
    def algorithm(self) -> Algorithm:
        """Name and version, for the reports. The version does not depend on the threshold."""
        own, (required, *optional) = self.settings, self.thresholds
        methods = own.method, own.narrowed, own.outline, own.classifier, self.rules
        version = model_version(self.model.version, *methods)
        return Algorithm(KIND, f"masses by {own.method}", version, required, len(optional))

    @property
    def rules(self) -> RuleSystem | None:
        """What sorts the iris filter's peaks."""
        return self.settings.rule_system if self.settings.method == "iris" else None

    @property
    def calibration(self) -> Calibration:
        """That of the configured method."""
        return self.model.scales.certainty[self.settings.method]

    @property
    def named_thresholds(self) -> dict[NamedPoint, float]:
        """The lowest score of a required mark at each named operating point."""
        return {name: self.calibration.thresholds[at] for name, at in NAMED_POINTS.items()}

    @property
    def thresholds(self) -> tuple[float, ...]:
        """The required point's, and then the optional ones'."""
        own = self.settings
        return self.calibration.configured(
            own.threshold or self.named_thresholds[own.operating_point]
        )

    def detect(self, mammogram: Mammogram, breast: Breast, noise: NoiseModel) -> Search:
        """Return the masses. The strongest is kept however weak, so that the image has a rank."""
        uses_threshold = self.settings.narrowed or self.settings.method == "bayes"
        segmentation = bayes.Segmentation(breast) if uses_threshold else None
        looks = self._strongest(self.windows(mammogram, breast, segmentation))
        found = [(self._finding(rank, x), x.trial_window) for rank, x in enumerate(looks, 1)]
        if segmentation:
            return Search(Outcome(KIND, Status.DONE, NARROWED), found, (segmentation.note,))
        return Search(Outcome(KIND, Status.DONE), found)

    def measure(self, windows: Sequence[Window]) -> list[Measurement]:
        """Measure the mass in the middle of each window."""
        looks = Batch(windows, self.model, self.settings).looks()
        return [Measurement(self._values(look), look.outline_mm) for look in looks]

    def windows(
        self, mammogram: Mammogram, breast: Breast, segmentation: bayes.Segmentation | None = None
    ) -> list[Window]:
        """Return a window around each place that the method proposes, the likeliest first."""
        if segmentation and self.settings.method == "bayes":
            gland = replace(breast, mask=breast.gland)
            level = float(standard_grey(segmentation.level, gland.tissue_levels))
            windows = map(Scene(mammogram, gland, 0).window, segmentation.candidates())
            return [replace(window, threshold=level) for window in windows]
        is_iris = self.settings.method == "iris"
        proposals = (
            iris.propose(breast) if is_iris else detector.propose(self.model.detector, breast)
        )
        proposals = segmentation.narrowed(proposals) if segmentation else proposals
        scene = Scene(mammogram, breast, self.settings.view_mm)
        return list(map(scene.window, proposals if is_iris else self._hopeful(proposals)))

    def _strongest(self, windows: list[Window]) -> list[Look]:
        looks = [Look.at(window, self.model, self.settings) for window in windows]
        logits = spread(lambda look: look.candidate.logit, looks)
        kept: list[Look] = []
        for logit, look in sorted(zip(logits, looks, strict=True), key=lambda each: -each[0]):
            has_place = self._has_place(logit, len(kept), MOST_MARKS)
            if not kept or (has_place and not any(map(look.repeats, kept))):
                kept.append(look)
        return kept

    def _hopeful(self, proposals: list[Candidate]) -> Iterator[Candidate]:
        for rank, each in enumerate(proposals):
            hope = each.logit + self.settings.proposal_margin
            # Two spare places, since some will turn out to be one mass.
            if rank == 0 or self._has_place(hope, rank, MOST_MARKS + 2):
                yield each

    def _has_place(self, logit: float, rank: int, weak_places: int) -> bool:
        # The model's threshold, not the user's: that one must only move along the assessed FROC.
        strong = self.named_thresholds["balanced"]
        return self.calibration.score(logit) >= (
            self.thresholds[-1] if rank < weak_places else strong
        )

    def _values(self, look: Look) -> dict[str, float]:
        own, outline_mm = self.settings, look.outline_mm
        features = FEATURES[own.classifier](look, outline_mm)
        suspicion = self.model.scales.suspicion[own.classifier][own.outline].probability(features)
        sizes = dict(zip((LONG_AXIS, SHORT_AXIS), axes(outline_mm), strict=True))
        sizes[AREA] = area(outline_mm)
        if nipple_mm := look.window.nipple_mm:
            sizes[NIPPLE_DISTANCE] = math.dist(middle(outline_mm), look.window.strained(nipple_mm))
        return {
            SCORE: self.calibration.score(look.candidate.logit),
            SUSPICION: round(suspicion, 4),
            **{name: round(size, 2) for name, size in sizes.items()},
            **(look.sighting.symptoms if self.rules else {}),
        }

    def _finding(self, rank: int, look: Look) -> Finding:
        values, thresholds = self._values(look), {SCORE: self.thresholds[0]}
        x_mm, y_mm = middle(look.outline_mm).tolist()
        return Finding(
            id=f"{KIND}-{rank}",
            kind=KIND,
            geometry=Geometry((x_mm, y_mm), as_outline(look.outline_mm)),
            quantities=tuple(
                Quantity(n, _UNITS[n], x, thresholds.get(n)) for n, x in values.items()
            ),
            operating_point=operating_point(values[SCORE], self.thresholds),
            categories=dict(_descriptors(look)) if self.settings.classifier == "network" else {},
        )


def _descriptors(look: Look) -> Iterator[tuple[str, str]]:
    for descriptor, terms in TERMS.items():
        chances = expit([look.close_up.logits[term] for term in terms])
        if chances.max() >= LEAST_TERM_PROBABILITY:
            yield descriptor, terms[np.argmax(chances)]
