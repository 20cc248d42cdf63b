"""One look at a window: each method's reading of it, made when it is first asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from processing.fuzzy.rules import margin
from processing.images import Floats
from processing.logistic import Features
from processing.masses import bayes, contours, detector, features, iris
from processing.masses.candidates import Candidate
from processing.masses.close_up import ASSESSED, MALIGNANT, MASS
from processing.masses.model import MassModel
from processing.masses.reader import CloseUp, read_close_ups
from processing.masses.view import AS_CUT, Framing, MassView
from processing.polygons import area, overlap
from processing.settings import MassClassifier, MassFinder, MassOutliner, MassSettings
from processing.windows import Window

# The close-up network's share of a mark's logit; the detector has the rest.
CLOSE_UP_SHARE = 0.45
# Spreads the margin between the two degrees about as widely as the logits of the other methods.
IRIS_LOGITS = 4.0


@dataclass(frozen=True)
class Batch:
    """Windows of one finding, which each network reads in one run."""

    windows: Sequence[Window]
    model: MassModel
    settings: MassSettings

    def looks(self) -> list[Look]:
        """Return one for each window."""
        return [Look(each, self.settings, self, at) for at, each in enumerate(self.windows)]

    @cached_property
    def detections(self) -> list[Candidate]:
        """The detector's readings."""
        return detector.read(self.model.detector, self.windows, self.settings)

    @cached_property
    def close_ups(self) -> list[CloseUp]:
        """The close-up network's readings."""
        views = [MassView.in_poses(x.window, framing=x.framing) for x in self.looks()]
        return read_close_ups(self.model.close_up, views)


@dataclass(frozen=True)
class Look:
    """Methods that need the same reading share it."""

    window: Window
    settings: MassSettings
    batch: Batch
    place: int

    @classmethod
    def at(cls, window: Window, model: MassModel, settings: MassSettings) -> Look:
        """Return a look at one window alone."""
        return Batch([window], model, settings).looks()[0]

    @cached_property
    def candidate(self) -> Candidate:
        """What the configured method finds."""
        found = FINDERS[self.settings.method](self)
        return replace(found, logit=found.logit + self.window.prior_logit)

    @cached_property
    def outline_mm(self) -> Floats:
        """The configured method's outline."""
        return OUTLINERS[self.settings.outline](self)

    @property
    def detection(self) -> Candidate:
        """The detector's reading."""
        return self.batch.detections[self.place]

    @property
    def trial_window(self) -> Window:
        """Its window, with what lets trials frame the close-up anew."""
        if self.settings.method != "network":
            return self.window
        return replace(self.window, detected_mm=self.detection.outline_mm)

    @property
    def close_up(self) -> CloseUp:
        """The close-up network's reading."""
        return self.batch.close_ups[self.place]

    @cached_property
    def sighting(self) -> iris.Sighting:
        """The iris filter's reading."""
        return iris.read(self.window)

    @cached_property
    def view(self) -> MassView:
        """What the papers' features are measured in."""
        return MassView.of(self.window)

    @cached_property
    def small_view(self) -> MassView:
        """What the papers' outlines are drawn in."""
        return MassView.of(self.window, contours.SIDE_PX)

    def repeats(self, other: Look) -> bool:
        """Whether both are one mass, as it was found or as it is outlined."""
        return self.candidate.overlaps(other.candidate) or overlap(
            self.outline_mm, other.outline_mm
        )

    @property
    def framing(self) -> Framing:
        """In another exposure the detector would frame it otherwise, and sizes follow that."""
        if self.window.detected_mm is None:
            return AS_CUT
        before, now = Candidate(0, self.window.detected_mm), self.detection
        x_mm, y_mm = (now.centre_mm - before.centre_mm).tolist()
        return Framing(now.diameter_mm / before.diameter_mm, (x_mm, y_mm))


def _by_networks(look: Look) -> Candidate:
    found = look.detection
    logit = found.logit + CLOSE_UP_SHARE * (look.close_up.logits[MASS] - found.logit)
    return replace(found, logit=logit)


def _by_iris(look: Look) -> Candidate:
    sighting = look.sighting
    return Candidate(
        IRIS_LOGITS * margin(look.settings.rule_system, sighting.symptoms), sighting.outline_mm
    )


def _network_features(look: Look, outline_mm: Floats) -> Features:
    logits = look.close_up.logits
    benign, malignant = (logits[name] for name in ASSESSED)
    return {
        "malignant": logits[MALIGNANT],
        "assessed": (malignant - benign) / 2,
        "log_area": float(np.log(area(outline_mm))),
    }


FINDERS: Mapping[MassFinder, Callable[[Look], Candidate]] = {
    "network": _by_networks,
    "iris": _by_iris,
    "bayes": lambda look: bayes.read(look.window),
}
OUTLINERS: Mapping[MassOutliner, Callable[[Look], Floats]] = {
    "network": lambda look: look.close_up.outline_mm,
    "region-growing": lambda look: contours.region_growing(look.small_view),
    "chan-vese": lambda look: contours.chan_vese(look.small_view),
    "own": lambda look: look.candidate.outline_mm,
}
FEATURES: Mapping[MassClassifier, Callable[[Look, Floats], Features]] = {
    "network": _network_features,
    "haralick": lambda look, outline: features.geometric_and_haralick(look.view, outline),
    "fractal": lambda look, outline: features.fractal(look.view, outline),
}
