"""Makes rules from examples: memberships from x1 and x2, weights by the paper's equation 2."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from processing.assessment.curves import curve
from processing.fuzzy.language import read_rules
from processing.fuzzy.rules import RuleSystem, Symptom, Values, Vocabulary, margin
from processing.images import Floats

TRIMS = (0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25)
_METHOD = """\
# A degree is the weighted mean truth of its rules. "required" makes an optional mark one that is
# always shown, once the conditions are at least half true.
#
# Fitted to {count} findings, without the outer {trim:.1%} of each diagnosis at either end.
# A term runs from x1 to x2, and a weight is the incidence level: the share of the diagnosis's
# cases that lie beyond all of the other's.

"""

type Examples = Sequence[tuple[Values, bool]]
"""Symptoms, and whether the first diagnosis holds."""


@dataclass(frozen=True)
class Separation:
    """How one symptom tells the diagnoses apart."""

    symptom: Symptom
    x1: float
    x2: float
    """Below x1 only one diagnosis occurs, and above x2 only the other, outliers aside."""
    high: str
    low: str
    incidence: Mapping[str, float]
    """The share of each diagnosis's cases that lie beyond all of the other's."""


def separation(symptom: Symptom, by_diagnosis: Mapping[str, Floats], trim: float) -> Separation:
    """Fit one symptom. `trim` is the share of each class dropped at each end as outliers."""
    classes, is_higher = list(by_diagnosis.items()), curve(*by_diagnosis.values()).area >= 0.5
    (high, upper), (low, lower) = classes if is_higher else classes[::-1]
    least, most = np.quantile(upper, trim), np.quantile(lower, 1 - trim)
    incidence = {high: float(np.mean(upper > most)), low: float(np.mean(lower < least))}
    x1, x2 = sorted([float(least), float(most)])  # classes that do not overlap leave a gap
    return Separation(symptom, x1, x2, high, low, incidence)


def fitted_rules(vocabulary: Vocabulary, examples: Examples, trim: float) -> str:
    """Return the rules as text."""

    def columns(symptom: Symptom) -> dict[str, Floats]:
        return {
            name: np.array([values[symptom.name] for values, own in examples if own == is_first])
            for name, is_first in zip(vocabulary.diagnoses, (True, False), strict=True)
        }

    fits = (separation(each, columns(each), trim) for each in vocabulary.symptoms)
    return "\n".join("".join(_lines(fit)) for fit in fits)


def chosen_rules(vocabulary: Vocabulary, fitted_on: Examples, chosen_on: Examples) -> str:
    """Return the rules with the trimming that tells `chosen_on` apart best, and say which."""
    texts = {trim: fitted_rules(vocabulary, fitted_on, trim) for trim in TRIMS}
    best = max(TRIMS, key=lambda trim: margin_area(read_rules(texts[trim], vocabulary), chosen_on))
    return _METHOD.format(count=len(fitted_on), trim=best) + texts[best]


def margin_area(system: RuleSystem, examples: Examples) -> float:
    """Return the ROC area of that margin."""
    margins = np.array([margin(system, values) for values, _ in examples])
    is_first = np.array([own for _, own in examples], bool)
    return curve(margins[is_first], margins[~is_first]).area


def _lines(fit: Separation) -> Iterator[str]:
    words, unit = fit.symptom.words, "" if fit.symptom.unit == "1" else f" {fit.symptom.unit}"
    span = f"FROM {round(fit.x1, 3):g} TO {round(fit.x2, 3):g}{unit}"
    yield f"DEFINE {words} IS high: RISING {span}\n"
    yield f"DEFINE {words} IS low: FALLING {span}\n"
    for term, diagnosis in (("high", fit.high), ("low", fit.low)):
        yield f"IF {words} IS {term} THEN {diagnosis} WEIGHT {fit.incidence[diagnosis]:.2f}\n"
