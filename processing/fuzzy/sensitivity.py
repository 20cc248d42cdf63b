"""How far the degrees rest on x1, x2 and the incidence levels: one parameter at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from processing.fuzzy.rules import Condition, RuleSystem, Values
from processing.quantities import Interval

STEP = 0.2
"""Of a weight, or of the distance from x1 to x2."""


@dataclass(frozen=True)
class RuleInfluence:
    """One parameter, lowered and raised. Each figure is that of the worse direction."""

    parameter: str
    value: float
    mean_degree_change: float
    largest_degree_change: float
    verdicts_changed: float
    """As a share of the findings."""


def rule_influences(system: RuleSystem, findings: Sequence[Values]) -> tuple[RuleInfluence, ...]:
    """Return every parameter's influence on these findings, the greatest first."""
    if not findings:
        return ()

    def answers(variant: RuleSystem) -> tuple[list[list[float]], list[str]]:
        diagnoses = variant.vocabulary.diagnoses
        degrees = [[variant.degree(each, values) for each in diagnoses] for values in findings]
        return degrees, [variant.verdict(values) for values in findings]

    degrees, verdicts = answers(system)

    def effect(variant: RuleSystem) -> tuple[float, float, float]:
        other_degrees, other_verdicts = answers(variant)
        changes = np.abs(np.subtract(other_degrees, degrees)).max(axis=1)
        return changes.mean(), changes.max(), np.not_equal(other_verdicts, verdicts).mean()

    influences = [
        RuleInfluence(name, value, *np.max([*map(effect, variants)], axis=0).round(4).tolist())
        for name, value, variants in (*_corners(system), *_weights(system))
    ]
    return tuple(sorted(influences, key=lambda each: -each.mean_degree_change))


type Parameter = tuple[str, float, list[RuleSystem]]


def _corners(system: RuleSystem) -> Iterator[Parameter]:
    """A symptom's "high" and "low" share x1 and x2, and move together."""
    slopes = dict.fromkeys(
        (condition.symptom, slope)
        for rule in system.rules
        for condition in rule.conditions
        for slope in (condition.term.rising, condition.term.falling)
        if slope and slope[0] < slope[1]
    )
    for symptom, (x1, x2) in slopes:
        steps = (-STEP * (x2 - x1), STEP * (x2 - x1))
        moves = {
            ("x1", x1): [(x1 + s, x2) for s in steps],
            ("x2", x2): [(x1, x2 + s) for s in steps],
        }
        for (corner, value), others in moves.items():
            variants = [_with_slope(system, symptom, (x1, x2), other) for other in others]
            yield f"{corner} of {symptom.replace('_', ' ')}", value, variants


def _with_slope(system: RuleSystem, symptom: str, old: Interval, new: Interval) -> RuleSystem:
    def moved(condition: Condition) -> Condition:
        term = condition.term
        rising, falling = (new if each == old else each for each in (term.rising, term.falling))
        other = replace(condition, term=replace(term, rising=rising, falling=falling))
        return other if condition.symptom == symptom else condition

    rules = (replace(rule, conditions=tuple(map(moved, rule.conditions))) for rule in system.rules)
    return replace(system, rules=tuple(rules))


def _weights(system: RuleSystem) -> Iterator[Parameter]:
    def scaled(line: int, factor: float) -> RuleSystem:
        rules = (
            replace(r, weight=r.weight * factor) if r.line == line else r for r in system.rules
        )
        return replace(system, rules=tuple(rules))

    for rule in system.rules:
        if rule.diagnosis:
            variants = [scaled(rule.line, 1 - STEP), scaled(rule.line, 1 + STEP)]
            yield f"weight of {rule.diagnosis} if {rule.premise}", rule.weight, variants
