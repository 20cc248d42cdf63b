"""Makes rules from examples: memberships from x1 and x2, weights by the paper's equation 2."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from processing.assessment.curves import curve
from processing.fuzzy.rules import RuleSystem, Symptom, Values
from processing.images import Floats

Examples = Sequence[tuple[Values, bool]]
"""Symptoms, and whether the lesion is malignant."""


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


def separation(symptom: Symptom, malignant: Floats, benign: Floats, trim: float) -> Separation:
    """Fit one symptom. `trim` is the share of each class dropped at each end as outliers."""
    classes = [("malignant", malignant), ("benign", benign)]
    (high, upper), (low, lower) = classes if curve(malignant, benign).area >= 0.5 else classes[::-1]
    least, most = np.quantile(upper, trim), np.quantile(lower, 1 - trim)
    incidence = {high: float(np.mean(upper > most)), low: float(np.mean(lower < least))}
    x1, x2 = sorted([float(least), float(most)])  # classes that do not overlap leave a gap
    return Separation(symptom, x1, x2, high, low, incidence)


def fitted_rules(symptoms: Sequence[Symptom], examples: Examples, trim: float) -> str:
    """Return the rules as text."""

    def column(symptom: Symptom, is_malignant: bool) -> Floats:
        return np.array([values[symptom.name] for values, own in examples if own == is_malignant])

    fits = (separation(each, column(each, True), column(each, False), trim) for each in symptoms)
    return "\n".join("".join(_lines(fit)) for fit in fits)


def margin(system: RuleSystem, values: Values) -> float:
    """Return by how much the malignant degree exceeds the benign one."""
    return system.degree("malignant", values) - system.degree("benign", values)


def margin_area(system: RuleSystem, examples: Examples) -> float:
    """Return the ROC area of that margin."""
    margins = np.array([margin(system, values) for values, _ in examples])
    is_malignant = np.array([own for _, own in examples], bool)
    return curve(margins[is_malignant], margins[~is_malignant]).area


def _lines(fit: Separation) -> Iterator[str]:
    words, unit = fit.symptom.words, "" if fit.symptom.unit == "1" else f" {fit.symptom.unit}"
    span = f"FROM {round(fit.x1, 3):g} TO {round(fit.x2, 3):g}{unit}"
    yield f"DEFINE {words} IS high: RISING {span}\n"
    yield f"DEFINE {words} IS low: FALLING {span}\n"
    for term, diagnosis in (("high", fit.high), ("low", fit.low)):
        yield f"IF {words} IS {term} THEN {diagnosis} WEIGHT {fit.incidence[diagnosis]:.2f}\n"
