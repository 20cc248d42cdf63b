"""Fits what follows the calcification networks: the suspicion score and the fuzzy rules."""

from collections.abc import Sequence

from processing.assessment.crops import CropCase
from processing.calcifications.model import ClusterModel, ClusterScales
from processing.calcifications.stage import ClusterStage
from processing.calcifications.symptoms import VOCABULARY
from processing.fuzzy import fitting
from processing.logistic import Linear, fit_logistic
from processing.network import Network
from processing.scores import Calibration
from processing.settings import ClusterSettings

PREAMBLE = """\
# The fuzzy rules that give each cluster its malignant and its benign degree.
# To change them, save a copy, name it as rules_file under [analysis.clusters], and try it with
# `mammocad check`. Your copy replaces these rules, so keep those that you still want.
#
# Features (docs/rules.md says more):
#   count            how many calcifications
#   smallest area    of the smallest one, in mm2
#   hull area        of the convex hull around them, in mm2
#   cluster entropy  how varied the grey levels in the hull are, in bits
#   mean contrast    how far they stand out, in multiples of the texture around them
#   mean entropy     how varied the grey levels at each one are, in bits
#   sum entropy      Haralick's, of neighbouring pixels in the hull, in bits
#
# Examples; take away the # to use one:
# IF count IS above 20 AND hull area IS below 100 mm2 THEN malignant WEIGHT 0.5
# IF smallest area IS at least 0.2 mm2 OR count IS below 4 THEN benign WEIGHT 0.3
# DEFINE count IS many: RISING FROM 8 TO 16
# IF count IS many AND mean contrast IS NOT high THEN required
#
"""


def raw_stage(singles: Network, clusters: Network) -> ClusterStage:
    """Return a stage whose scores are the bare logits, and that reports far weaker marks."""
    scales = ClusterScales(Calibration(1.0, 0.0, (99.0, 20.0)), Linear({}, 0))
    rules = "IF count IS above 0 THEN benign"
    return ClusterStage(ClusterModel(singles, clusters, scales), ClusterSettings(rules=rules))


def rules(fitted_on: Sequence[CropCase], chosen_on: Sequence[CropCase]) -> str:
    """Return the rules' text."""
    return PREAMBLE + fitting.chosen_rules(VOCABULARY, _examples(fitted_on), _examples(chosen_on))


def suspicion(cases: Sequence[CropCase]) -> Linear:
    """Fit to crops that the networks have not seen: on the others, their logits are too sure."""
    found = [case for case in cases if case.result.values]
    features = [case.result.suspicion_features for case in found]
    return fit_logistic(features, [case.is_malignant for case in found], penalty=1)


def _examples(cases: Sequence[CropCase]) -> fitting.Examples:
    return [(case.result.values, case.is_malignant) for case in cases if case.result.values]
