"""Applies a rule system to any stage's findings."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from processing.fuzzy import variables
from processing.fuzzy.rules import UNDECIDED, RuleSystem, Values
from processing.quantities import COMBINED, Quantity, RandomFuzzy
from processing.records import REQUIRED, Finding
from processing.windows import Measurement

MOST_RULES_NAMED = 3


def with_degrees(measurement: Measurement, system: RuleSystem) -> Measurement:
    """Add both degrees to a trial, if it has all that the rules ask about."""
    if any(each.name not in measurement.values for each in system.vocabulary.symptoms):
        return measurement
    return replace(
        measurement, values={**measurement.values, **_degrees(system, measurement.values)}
    )


def judged(finding: Finding, system: RuleSystem) -> Finding:
    """Add both degrees and the rules behind them. A rule may make a reported mark required."""
    values = finding.estimates
    degrees = [Quantity(name, "1", value) for name, value in _degrees(system, values).items()]
    verb = "also required" if finding.is_required else "required"
    raising = system.requiring(values) if finding.operating_point is not None else []
    reasons = [f"{verb} by the rule on line {rule.line}: if {rule.premise}" for rule in raising]
    return replace(
        finding,
        quantities=(*finding.quantities, *degrees),
        operating_point=ruled_point(finding.operating_point, values, system),
        explanation=(*finding.explanation, *reasons, *_reasons(system, values)),
    )


def ruled_point(point: int | None, values: Values, system: RuleSystem) -> int | None:
    """Return an operating point once the rules have had their say."""
    return REQUIRED if point is not None and system.requiring(values) else point


def with_memberships(finding: Finding, system: RuleSystem) -> Finding:
    """Make the random symptoms' trials into memberships, and carry all through the rules."""
    inputs: dict[str, RandomFuzzy] = {}
    for symptom in system.vocabulary.symptoms:
        quantity = finding.quantity(symptom.name)
        samples = quantity.values(COMBINED)
        if symptom.is_systematic and quantity.memberships:
            inputs[symptom.name] = quantity.memberships
        elif len(samples) > 1:
            inputs[symptom.name] = variables.from_samples(quantity.estimate, samples)
        else:
            return finding
    known = inputs | {
        name: variables.propagated(partial(system.degree_over, diagnosis), inputs)
        for name, diagnosis in _degree_names(system).items()
    }
    quantities = (
        replace(q, memberships=known.get(q.name, q.memberships)) for q in finding.quantities
    )
    return replace(finding, quantities=tuple(quantities))


def _degree_names(system: RuleSystem) -> dict[str, str]:
    return {f"{each}_degree": each for each in system.vocabulary.diagnoses}


def _degrees(system: RuleSystem, values: Values) -> dict[str, float]:
    return {
        name: round(system.degree(each, values), 4) for name, each in _degree_names(system).items()
    }


def _reasons(system: RuleSystem, values: Values) -> Iterator[str]:
    verdict = system.verdict(values)
    yield "the rules are undecided" if verdict == UNDECIDED else f"the rules lean to {verdict}"
    for diagnosis in system.vocabulary.diagnoses:
        shares = sorted(system.shares(diagnosis, values), key=lambda each: -each[1])
        if named := [f"{r.premise} ({share:.2f})" for r, share in shares if share >= 0.005]:
            yield f"towards {diagnosis}: {', '.join(named[:MOST_RULES_NAMED])}"
