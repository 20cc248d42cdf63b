"""The cluster stage: which readings become marks, and their numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from processing.anatomy.breast import Breast
from processing.calcifications import bounds, symptoms
from processing.calcifications.model import ClusterModel
from processing.calcifications.reading import FARTHEST_MM, Proposal, Reader, Reading
from processing.calcifications.windows import placed, searched_field
from processing.fuzzy.rules import RuleSystem
from processing.images import Mammogram
from processing.network import model_version
from processing.polygons import encloses, longest_chord
from processing.quantities import DIAMETER, SCORE, SUSPICION, Quantity
from processing.records import REQUIRED, Algorithm, Finding, NoiseModel, Outcome, Status
from processing.scores import operating_point
from processing.settings import ClusterSettings
from processing.stage import Search
from processing.windows import Measurement, Window

KIND, SINGLE = "cluster", "calcification"
LIMITED_MM, COARSEST_MM = 0.15, 0.25
MOST_MARKS = 5
# By how many logits a single look may underrate a cluster.
PROPOSAL_MARGIN = 1.0
TOO_COARSE = f"pixels over {COARSEST_MM} mm are too coarse"
COARSE = f"pixels over {LIMITED_MM} mm hide the smaller microcalcifications"
MORE_CLUSTERS = "there are further groups of calcifications that are not drawn"
CUT_SHORT = "it may go on beyond its outline"

_UNITS = {SCORE: "%", SUSPICION: "1", DIAMETER: "mm", bounds.PEAK: "%"}
_UNITS |= {each.name: each.unit for each in symptoms.SYMPTOMS}


@dataclass(frozen=True)
class ClusterStage:
    """Finds clusters of microcalcifications with a `ClusterModel`."""

    model: ClusterModel
    settings: ClusterSettings

    @property
    def algorithm(self) -> Algorithm:
        """Name and version, for the reports."""
        required, *optional = self.thresholds
        name = f"clusters by {self.settings.method}"
        version = model_version(self.model.version, self.rules)
        return Algorithm(KIND, name, version, required, len(optional))

    @property
    def rules(self) -> RuleSystem:
        """What gives each cluster its benign and malignant degree."""
        return self.settings.rule_system

    @property
    def thresholds(self) -> tuple[float, ...]:
        """The required point's, and then the optional ones'."""
        return self.model.scales.certainty.configured(self.settings.threshold)

    def detect(self, mammogram: Mammogram, breast: Breast, noise: NoiseModel) -> Search:
        """Return the clusters that are strong enough to report."""
        pixel_mm = round(max(mammogram.spacing_mm), 3)
        if pixel_mm > COARSEST_MM:
            return Search(Outcome(KIND, Status.SKIPPED, TOO_COARSE))
        readings = self.readings(mammogram, breast, noise)
        marked = [each for each in readings[:MOST_MARKS] if self.point(each.logit) is not None]
        shown = sum(self.point(each.logit) == REQUIRED for each in marked)
        shown_alone = sum(self.point(each.logits.certainty) == REQUIRED for each in readings)
        found = [(self._finding(rank, x), x.window) for rank, x in enumerate(marked, 1)]
        outcome = Outcome(KIND, Status.DONE, COARSE if pixel_mm > LIMITED_MM else "")
        return Search(outcome, found, (MORE_CLUSTERS,) if shown_alone > shown else ())

    def measure(self, windows: Sequence[Window]) -> list[Measurement]:
        """Measure the cluster whose core is in the middle of each window."""
        return list(map(self._measured, windows))

    def readings(self, mammogram: Mammogram, breast: Breast, noise: NoiseModel) -> list[Reading]:
        """Return the separate clusters by rank; the first may be too weak to report."""
        kept: list[Reading] = []
        for proposal in self._reader.proposals(*searched_field(mammogram, breast, noise)):
            is_hopeless = self.point(proposal.logit + PROPOSAL_MARGIN) is None
            if len(kept) > MOST_MARKS or (kept and is_hopeless):
                break
            if _is_new(proposal, kept):
                logits, cluster = self._reader.read(proposal.window)
                kept += [Reading(proposal.window, logits, cluster)] if cluster else []
        return [x.at_rank(n) for n, x in enumerate(sorted(kept, key=lambda x: -x.logit), 1)]

    def point(self, logit: float) -> int | None:
        """Return the operating point that a logit reaches, if any."""
        return operating_point(self.model.scales.certainty.score(logit), self.thresholds)

    def values(self, reading: Reading) -> dict[str, float]:
        """Return a reading's quantities by name."""
        cluster, scales = reading.cluster, self.model.scales
        features = cluster.counted() | cluster.textures()
        return {
            SCORE: scales.certainty.score(reading.logit),
            SUSPICION: round(scales.suspicion.probability(reading.suspicion_features), 4),
            DIAMETER: round(longest_chord(cluster.hull_mm), 2),
            **{name: round(value, 4) for name, value in features.items()},
            bounds.PEAK: bounds.peak_percent(cluster),
        }

    @property
    def _reader(self) -> Reader:
        return Reader(self.model, self.settings)

    def _measured(self, window: Window) -> Measurement:
        logits, cluster = self._reader.read(window)
        if not cluster:
            score = self.model.scales.certainty.score(logits.certainty + window.prior_logit)
            return Measurement({SCORE: score}, is_found=False)
        reading = Reading(window, logits, cluster)
        return Measurement(self.values(reading), np.array(reading.geometry.outline))

    def _finding(self, rank: int, reading: Reading) -> Finding:
        cluster, name = reading.cluster, f"{KIND}-{rank}"
        shapes = zip(cluster.centres_mm, cluster.outlines_mm, strict=True)
        is_cut_short = reading.reach_mm > FARTHEST_MM - self.settings.link_mm / 2
        return Finding(
            id=name,
            kind=KIND,
            geometry=reading.geometry,
            quantities=self._quantities(reading),
            operating_point=self.point(reading.logit),
            explanation=(CUT_SHORT,) if is_cut_short else (),
            children=tuple(
                Finding(f"{name}.{number}", SINGLE, placed(reading.window, *shape), (), None)
                for number, shape in enumerate(shapes, 1)
            ),
        )

    def _quantities(self, reading: Reading) -> tuple[Quantity, ...]:
        find_again = partial(self._reader.cluster_at, reading.window.middle_mm)
        fuzzy = bounds.memberships(reading.cluster, find_again, self.settings.bias_sigmas)
        thresholds = {SCORE: self.thresholds[0]}
        return tuple(
            Quantity(name, _UNITS[name], value, thresholds.get(name), memberships=fuzzy.get(name))
            for name, value in self.values(reading).items()
        )


def _is_new(proposal: Proposal, kept: Sequence[Reading]) -> bool:
    """Whether a good part of its calcifications lie outside the clusters found so far."""
    outlines, members_mm = [each.geometry.outline for each in kept], proposal.members_mm
    outside = sum(not any(encloses(each, member) for each in outlines) for member in members_mm)
    return outside >= max(3, len(members_mm) / 3)
