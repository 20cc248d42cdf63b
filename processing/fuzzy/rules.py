"""The fuzzy inference system of Mencattini and Salmeri, section 5.3.3.

A rule's truth is the membership of a symptom in a term, and its weight is the incidence level of
that symptom for the diagnosis. A diagnosis's degree is the weighted mean of its rules' truths.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

from processing.quantities import Interval

UNDECIDED = "undecided"
# A rule that makes a mark required does so once it is more true than false.
TRUE_ENOUGH = 0.5
DECIMALS = 2

type Values = Mapping[str, float]


@dataclass(frozen=True)
class Symptom:
    """A quantity that rules can speak of."""

    name: str
    unit: str
    is_systematic: bool = False
    """Whether its uncertainty is taken as systematic; else as random."""

    @property
    def words(self) -> str:
        """How rules name it."""
        return self.name.replace("_", " ")


@dataclass(frozen=True)
class Vocabulary:
    """What the rules for one kind of finding can say."""

    symptoms: tuple[Symptom, ...]
    diagnoses: tuple[str, str]
    """What is looked for, and its opposite."""
    shipped_file: str = ""

    @cached_property
    def shipped_rules(self) -> str:
        """The text of the rules that come with the package."""
        return (files("processing") / "models" / self.shipped_file).read_text(encoding="utf-8")


@dataclass(frozen=True)
class Trapezoid:
    """A membership that rises over one interval and falls over a later one; either may lack."""

    rising: Interval | None = None
    falling: Interval | None = None

    def __call__(self, value: float) -> float:
        """Return the membership of a value."""
        up = _ramp(value, *self.rising) if self.rising else 1.0
        down = _ramp(-value, -self.falling[1], -self.falling[0]) if self.falling else 1.0
        return min(up, down)

    def over(self, low: float, high: float) -> Interval:
        """Return the least and the greatest membership of an interval's values."""
        top = self.rising[1] if self.rising else low
        return min(self(low), self(high)), self(min(max(top, low), high))


@dataclass(frozen=True)
class Condition:
    """Such as "count is high"."""

    symptom: str
    term: Trapezoid
    is_negated: bool = False

    def over(self, cuts: Mapping[str, Interval]) -> Interval:
        """Return the range of its truth."""
        least, most = self.term.over(*cuts[self.symptom])
        return (1 - most, 1 - least) if self.is_negated else (least, most)


@dataclass(frozen=True)
class Rule:
    """One IF-THEN line."""

    line: int
    premise: str
    """The conditions in words."""
    conditions: tuple[Condition, ...]
    needs_all: bool
    """AND takes the least truth, OR the greatest."""
    diagnosis: str | None
    weight: float = 1.0
    makes_required: bool = False

    def truth(self, values: Values) -> float:
        """Return how far the conditions hold."""
        return self.over({c.symptom: (values[c.symptom],) * 2 for c in self.conditions})[0]

    def over(self, cuts: Mapping[str, Interval]) -> Interval:
        """Return the range of its truth while each symptom ranges over an interval."""
        join = min if self.needs_all else max
        lows, highs = zip(*(each.over(cuts) for each in self.conditions), strict=True)
        return join(lows), join(highs)


@dataclass(frozen=True)
class RuleSystem:
    """The rules for one kind of finding."""

    vocabulary: Vocabulary
    rules: tuple[Rule, ...]

    def degree(self, diagnosis: str, values: Values) -> float:
        """Return the weighted mean truth of a diagnosis's rules; 0 if they have no weight."""
        return sum(share for _, share in self.shares(diagnosis, values))

    def degree_over(self, diagnosis: str, cuts: Mapping[str, Interval]) -> Interval:
        """Return the range of a degree, by interval arithmetic."""
        ranges = [(rule.over(cuts), weight) for rule, weight in self._weights(diagnosis)]
        low, high = (sum(weight * ends[end] for ends, weight in ranges) for end in (0, 1))
        return low, high

    def shares(self, diagnosis: str, values: Values) -> list[tuple[Rule, float]]:
        """Return what each rule adds to a degree."""
        return [(rule, weight * rule.truth(values)) for rule, weight in self._weights(diagnosis)]

    def verdict(self, values: Values) -> str:
        """Return the diagnosis with the higher degree, as readers see them, or `UNDECIDED`."""
        degrees = {x: round(self.degree(x, values), DECIMALS) for x in self.vocabulary.diagnoses}
        return max(degrees, key=degrees.__getitem__) if len({*degrees.values()}) > 1 else UNDECIDED

    def requiring(self, values: Values) -> list[Rule]:
        """Return the rules by which a mark is always shown."""
        return [r for r in self.rules if r.makes_required and r.truth(values) >= TRUE_ENOUGH]

    def _weights(self, diagnosis: str) -> list[tuple[Rule, float]]:
        own = [rule for rule in self.rules if rule.diagnosis == diagnosis and rule.weight]
        total = sum(rule.weight for rule in own)
        return [(rule, rule.weight / total) for rule in own]


def _ramp(value: float, start: float, end: float) -> float:
    """From 0 at `start` to 1 at `end`; a step that includes `end` if they are one."""
    return 1.0 if value >= end else 0.0 if value <= start else (value - start) / (end - start)


def margin(system: RuleSystem, values: Values) -> float:
    """Return by how much the first diagnosis's degree exceeds the other's."""
    first, second = (system.degree(each, values) for each in system.vocabulary.diagnoses)
    return first - second
