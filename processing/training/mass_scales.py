"""Fits what follows the mass networks: the three classifiers, and the iris filter's rules."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC

from processing.fuzzy import fitting
from processing.logistic import Features, Linear, fit_logistic
from processing.masses import iris
from processing.masses.candidates import Scene
from processing.masses.look import FEATURES, OUTLINERS, Look
from processing.masses.model import MassModel, MassScales
from processing.masses.stage import MassStage
from processing.masses.symptoms import VOCABULARY
from processing.network import Network
from processing.scores import Calibration
from processing.settings import MassClassifier, MassFinder, MassOutliner, MassSettings
from processing.training.mass_views import Film

PREAMBLE = """\
# The fuzzy rules that tell masses from normal tissue among the iris filter's peaks. A mark's
# certainty follows from its mass degree less its tissue degree. They apply only with
# method = "iris"; to change them, name a copy as rules_file under [analysis.masses].
#
# Features, of the core that region growing finds at a peak:
#   convergence  the filter's output, from -1 to 1
#   contrast     how much brighter it is than its surroundings; the tissue's range is 3.5
#   conspicuity  the same, in multiples of the texture around it
#   circularity  1 for a disc, and less for any other shape
#   core area    in mm2
#
"""
# Reports far weaker marks than any operating point will.
RAW = Calibration(slope=1.0, intercept=0.0, thresholds=(95.0, 95.0, 95.0, 95.0, 0.1))
_PAPERS = {
    "haralick": lambda: LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
    "fractal": lambda: SVC(kernel="linear"),
}


@dataclass(frozen=True)
class Found:
    """A true mass that the detector has proposed, as each classifier reads each outline of it."""

    is_malignant: bool
    features: Mapping[tuple[MassClassifier, MassOutliner], Features]


def raw_stage(detector: Network, close_up: Network, settings: MassSettings) -> MassStage:
    """Return a stage whose scores are the bare logits."""
    suspicion = dict.fromkeys(FEATURES, dict.fromkeys(OUTLINERS, Linear({}, 0)))
    scales = MassScales(dict.fromkeys(get_args(MassFinder), RAW), suspicion)
    return MassStage(MassModel(detector, close_up, scales), settings)


def found_masses(stage: MassStage, film: Film) -> list[Found]:
    """Read the strongest proposal on each mass whose malignancy is known."""
    windows = stage.windows(film.mammogram, film.breast)
    return [
        Found(is_malignant, _features(Look.at(window, stage.model, stage.settings)))
        for number, window in {film.mass_at(x.centre_mm): x for x in reversed(windows)}.items()
        if number is not None and (is_malignant := film.masses[number].is_malignant) is not None
    ]


def suspicion(
    fitted_on: Sequence[Found], calibrated_on: Sequence[Found]
) -> dict[MassClassifier, dict[MassOutliner, Linear]]:
    """Fit each classifier to each outline. Only masses that no network has seen can calibrate."""

    def fitted(key: tuple[MassClassifier, MassOutliner]) -> Linear:
        examples, outcomes = _columns(calibrated_on, key)
        if key[0] not in _PAPERS:
            return fit_logistic(examples, outcomes)
        raw = _linear(_PAPERS[key[0]](), *_columns(fitted_on, key))
        scale = fit_logistic([{"raw": raw.logit(each)} for each in examples], outcomes)
        weights = {name: scale.weights["raw"] * weight for name, weight in raw.weights.items()}
        return Linear(weights, scale.logit({"raw": raw.intercept}))

    return {name: {outline: fitted((name, outline)) for outline in OUTLINERS} for name in FEATURES}


def iris_peaks(film: Film) -> Iterator[tuple[dict[str, float], bool]]:
    """Yield each peak's symptoms, and whether it lies on a mass."""
    scene = Scene(film.mammogram, film.breast, 0)
    for window in map(scene.window, iris.propose(film.breast)):
        yield iris.read(window).symptoms, film.mass_at(window.centre_mm) is not None


def iris_rules(fitted_on: fitting.Examples, chosen_on: fitting.Examples) -> str:
    """Return the rules' text."""
    return PREAMBLE + fitting.chosen_rules(VOCABULARY, fitted_on, chosen_on)


def _features(look: Look) -> dict[tuple[MassClassifier, MassOutliner], Features]:
    outlines = {name: outliner(look) for name, outliner in OUTLINERS.items()}
    return {
        (classifier, name): read(look, outline_mm)
        for classifier, read in FEATURES.items()
        for name, outline_mm in outlines.items()
    }


def _columns(
    found: Sequence[Found], key: tuple[MassClassifier, MassOutliner]
) -> tuple[list[Features], list[bool]]:
    return [each.features[key] for each in found], [each.is_malignant for each in found]


def _linear(
    classifier: LinearDiscriminantAnalysis | SVC, examples: list[Features], outcomes: list[bool]
) -> Linear:
    """Fit to standardised features, and return the weights for the features as they come."""
    table = np.array([list(each.values()) for each in examples])
    centre, spread = table.mean(axis=0), table.std(axis=0) + 1e-9
    classifier.fit((table - centre) / spread, outcomes)
    weights = classifier.coef_[0] / spread
    intercept = float(classifier.intercept_[0] - weights @ centre)
    return Linear(dict(zip(examples[0], weights.tolist(), strict=True)), intercept)
