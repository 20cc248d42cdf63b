"""Singles are found in the whole breast, and each crowded place is read in its own window."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from processing.calcifications import grouping, symptoms
from processing.calcifications.encoding import GRID_MM, VIEW_PX
from processing.calcifications.features import Cluster
from processing.calcifications.model import CROWDING_WEIGHT, RANK_DISCOUNT, ClusterModel
from processing.calcifications.singles import (
    Field,
    Singles,
    singles_by_network,
    singles_by_thresholds,
)
from processing.calcifications.windows import placed, window_around
from processing.images import Floats
from processing.logistic import Features
from processing.polygons import hull
from processing.records import Geometry
from processing.settings import ClusterSettings
from processing.windows import POSES, Pose, Window

MOST_CORES = 40
LEAST_CROWDING = 1.5
# Calcifications farther than this from a core, along either axis, are left to another cluster.
FARTHEST_MM = 25.0


@dataclass(frozen=True)
class Logits:
    """What is made of one place."""

    certainty: float
    cluster: float
    malignant: float
    """The last two are the cluster network's own."""


@dataclass(frozen=True)
class Proposal:
    """A crowded place after a single look."""

    logit: float
    members_mm: Floats
    window: Window


@dataclass(frozen=True)
class Reading:
    """A window with a cluster in it."""

    window: Window
    logits: Logits
    cluster: Cluster

    @property
    def logit(self) -> float:
        """Of its certainty, given the rest of the image."""
        return self.logits.certainty + self.window.prior_logit

    @property
    def geometry(self) -> Geometry:
        """Its core and its hull, in the image."""
        core_mm = self.window.middle_mm
        return placed(self.window, core_mm, hull(np.vstack([self.cluster.hull_mm, core_mm])))

    @property
    def reach_mm(self) -> float:
        """How far its calcifications lie from the core, along either axis."""
        return float(np.abs(self.cluster.centres_mm - self.window.middle_mm).max())

    @property
    def suspicion_features(self) -> Features:
        """What the suspicion score is made from."""
        counted = self.cluster.counted()
        return {
            "cluster": self.logits.cluster,
            "malignant": self.logits.malignant,
            "log_count": float(np.log(counted[symptoms.COUNT.name])),
            "log_hull_area": float(np.log(counted[symptoms.HULL_AREA.name])),
        }

    def at_rank(self, rank: int) -> Reading:
        """Return it discounted for the stronger clusters in its image."""
        prior = -RANK_DISCOUNT * float(np.log(rank))
        return replace(self, window=replace(self.window, prior_logit=prior))


@dataclass(frozen=True)
class Reader:
    """Applies the networks."""

    model: ClusterModel
    settings: ClusterSettings

    def proposals(self, field: Field, corner_mm: Floats) -> Iterator[Proposal]:
        """Yield a whole breast's crowded places, the most hopeful first."""
        singles = self._singles(field)
        cores_mm, crowding = grouping.cores(singles, MOST_CORES)
        places = [
            (self._logits(field, singles, core_mm, POSES[:1]).certainty, core_mm, cluster.found_mm)
            for core_mm in cores_mm[crowding >= LEAST_CROWDING]
            if (cluster := self._cluster(field, singles, core_mm, self.settings.link_mm))
        ]
        for logit, core_mm, members_mm in sorted(places, key=lambda each: -each[0]):
            window = window_around(field, corner_mm, core_mm, members_mm)
            linked = replace(window, link_mm=self.settings.link_mm)
            yield Proposal(logit, corner_mm + members_mm, linked)

    def read(self, window: Window) -> tuple[Logits, Cluster | None]:
        """Judge a window's middle; it has no cluster if too few calcifications are there."""
        assert window.noise, "a cluster's window has the image's noise model"
        field = Field(window.pixels, window.mask, window.spacing_mm, window.noise)
        singles, core_mm = self._singles(field), window.middle_mm
        logits = self._logits(field, singles, core_mm, window.poses)
        return logits, self._cluster(field, singles, core_mm, window.link_mm)

    def cluster_at(self, core_mm: Floats, field: Field) -> Cluster | None:
        """Find the calcifications around a core, without judging them."""
        return self._cluster(field, self._singles(field), core_mm, self.settings.link_mm)

    def _singles(self, field: Field) -> Singles:
        if self.settings.method == "thresholds":
            return singles_by_thresholds(field)
        return singles_by_network(field, self.model.singles)

    def _cluster(
        self, field: Field, singles: Singles, core_mm: Floats, link_mm: float
    ) -> Cluster | None:
        near = singles[np.abs(singles.centres_mm - core_mm).max(axis=1) <= FARTHEST_MM]
        least = self.settings.least_count
        members = grouping.members(near, core_mm, link_mm, least)
        return Cluster(field, members.centres_mm) if len(members) >= least else None

    def _logits(
        self, field: Field, singles: Singles, core_mm: Floats, poses: tuple[Pose, ...]
    ) -> Logits:
        at_px = core_mm / GRID_MM - 0.5
        views = np.stack(
            [each.view(field.relief, VIEW_PX, outside=0, at_px=at_px) for each in poses]
        )
        cluster, malignant = self.model.clusters.run(views[:, None]).mean(axis=(0, 2, 3)).tolist()
        crowding = max(grouping.crowding_at(singles, core_mm), 0.1)
        return Logits(cluster + CROWDING_WEIGHT * float(np.log(crowding)), cluster, malignant)
