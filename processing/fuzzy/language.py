"""Reads rules as a physician writes them. docs/rules.md describes the language."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from processing.fuzzy.rules import Condition, Rule, RuleSystem, Symptom, Trapezoid, Vocabulary
from processing.quantities import Interval

MOST_LINES, LONGEST_LINE = 2000, 500
REQUIRED = "required"

_DEFINITION = re.compile(r"define (.+?) is ([\w -]+?) ?: ?(.*)")
_SHAPE = re.compile(
    r"(?:rising from (\S+(?: mm2?)?) to (\S+(?: mm2?)?))?(?:^|$| | and )"
    r"(?:falling from (\S+(?: mm2?)?) to (\S+(?: mm2?)?))?"
)
_RULE = re.compile(r"if (.+?),? then (.+?)(?:,? (?:with )?weight (.*))?")
_AMOUNT = re.compile(r"(-?(?:\d+(?:[.,]\d+)?|\.\d+)) ?(\D.*)?")
# Other ways to say a limit, as patterns; the order matters.
_LIMITS = {
    "at least": r">=|≥|\bno less than\b",
    "at most": r"<=|≤|\bno more than\b",
    "above": r">|\b(?:(?:more|greater|larger) than|over)(?= -?[\d.])",
    "below": r"<|\b(?:(?:less|fewer|smaller) than|under)(?= -?[\d.])",
}
_COMPARISON = re.compile(r"(above|below|at least|at most) (.*)")
_RESERVED = {"and", "or", "not", "is", "if", "then", "above", "below", "at"}


class RuleError(ValueError):
    """A mistake in the rules. The message names the line."""


@lru_cache(maxsize=8)
def read_rules(text: str, vocabulary: Vocabulary) -> RuleSystem:
    """Return the rules of a text. Terms may be defined after the rules that use them."""
    reader = _Reader(vocabulary)
    statements = sorted(_statements(text), key=lambda each: not each[1].startswith("define"))
    for line, statement in statements:
        try:
            reader.read(line, statement)
        except RuleError as error:
            raise RuleError(f"line {line}: {error}") from None
    if not reader.rules:
        raise RuleError("there is no IF-THEN rule")
    return RuleSystem(vocabulary, tuple(reader.rules))


def _statements(text: str) -> Iterator[tuple[int, str]]:
    lines = re.split(r"\r\n|\r|\n", text)  # as editors count them
    if len(lines) > MOST_LINES:
        raise RuleError(f"there are more than {MOST_LINES} lines")
    for number, line in enumerate(lines, 1):
        code = line.partition("#")[0]
        if len(code) > LONGEST_LINE:
            raise RuleError(f"line {number}: it is longer than {LONGEST_LINE} characters")
        # Only a unit may have a raised digit: 5² must not become 52.
        words = " ".join(code.casefold().replace("m²", "m2").split())
        words = words.replace("presentation required", REQUIRED)
        for limit, pattern in _LIMITS.items():
            words = re.sub(rf"(\bis )?(not )?(?:{pattern})", rf" is \2 {limit} ", words)
        if statement := " ".join(words.replace("_", " ").split()).rstrip(".; "):
            yield number, statement


@dataclass
class _Reader:
    vocabulary: Vocabulary
    terms: dict[tuple[str, str], Trapezoid] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)

    def read(self, line: int, statement: str) -> None:
        if definition := _DEFINITION.fullmatch(statement):
            self._define(*definition.groups())
        elif rule := _RULE.fullmatch(statement):
            self.rules.append(self._rule(line, *rule.groups()))
        else:
            raise RuleError(
                'write "IF ... THEN ..." or "DEFINE ... IS ...: RISING FROM ... TO ..." on one line'
            )

    def _define(self, words: str, term: str, shape: str) -> None:
        symptom = self._symptom(words)
        if (symptom.name, term) in self.terms:
            raise RuleError(f'"{words} is {term}" is defined twice')
        if not term.isascii():
            raise RuleError(f'DICOM reports cannot show "{term}"; use only the letters a to z')
        if reserved := _RESERVED & set(term.split()):
            raise RuleError(f'a term cannot have the word "{min(reserved)}" in it')
        if not shape or not (slopes := _SHAPE.fullmatch(shape)):
            raise RuleError(
                'after the colon, write "RISING FROM a TO b", "FALLING FROM c TO d" or both'
            )
        rising, falling = (_slope(slopes[n], slopes[n + 1], symptom) for n in (1, 3))
        corners = [*(rising or ()), *(falling or ())]
        if corners != sorted(corners):
            raise RuleError("the numbers must run from the smallest to the largest")
        self.terms[symptom.name, term] = Trapezoid(rising, falling)

    def _rule(self, line: int, premise: str, conclusion: str, weight: str | None) -> Rule:
        if " and " in premise and " or " in premise:
            raise RuleError("AND together with OR can be read in two ways; write separate rules")
        conditions = tuple(map(self._condition, re.split(r",? (?:and|or) ", premise)))
        outcomes, (one, other) = conclusion.split(" and "), self.vocabulary.diagnoses
        if unknown := [each for each in outcomes if each not in (one, other, REQUIRED)]:
            raise RuleError(f'after THEN comes {one}, {other} or required, not "{unknown[0]}"')
        diagnoses = [each for each in (one, other) if each in outcomes]
        if len(diagnoses) > 1:
            raise RuleError(f"a rule cannot say both {one} and {other}")
        if weight is not None and not diagnoses:
            raise RuleError(f"only a rule that says {one} or {other} has a weight")
        share = 1.0 if weight is None else _amount(weight, "1")
        if not 0 <= share <= 1:
            raise RuleError("a weight is from 0 to 1")
        diagnosis, needs_all = next(iter(diagnoses), None), " or " not in premise
        return Rule(line, premise, conditions, needs_all, diagnosis, share, REQUIRED in outcomes)

    def _condition(self, words: str) -> Condition:
        subject, has_is, predicate = words.partition(" is ")
        if not has_is:
            example = f"{self.vocabulary.symptoms[0].words} is above 10"
            raise RuleError(f'"{words}" is no condition; write, for example, "{example}"')
        symptom, term = self._symptom(subject), predicate.removeprefix("not ")
        is_negated = term != predicate
        if comparison := _COMPARISON.fullmatch(term):
            limit = _amount(comparison[2], symptom.unit)
            step = (limit, limit)
            # "Above" is "not at most", and "below" is "not at least".
            is_upward = comparison[1] in ("at least", "below")
            shape = Trapezoid(rising=step) if is_upward else Trapezoid(falling=step)
            return Condition(
                symptom.name, shape, is_negated != (comparison[1] in ("above", "below"))
            )
        if (symptom.name, term) not in self.terms:
            known = [word for name, word in self.terms if name == symptom.name]
            choices = ", ".join([*known, "above 10", "below 10", "at least 10", "at most 10"])
            raise RuleError(f'"{subject} is {term}" has no DEFINE line; without one, use {choices}')
        return Condition(symptom.name, self.terms[symptom.name, term], is_negated)

    def _symptom(self, words: str) -> Symptom:
        by_words = {each.words: each for each in self.vocabulary.symptoms}
        if not (symptom := by_words.get(words.removeprefix("the "))):
            raise RuleError(f'"{words}" is not a feature; use {", ".join(by_words)}')
        return symptom


def _slope(start: str | None, end: str, symptom: Symptom) -> Interval | None:
    return None if start is None else (_amount(start, symptom.unit), _amount(end, symptom.unit))


def _amount(words: str, unit: str) -> float:
    """Read a number with a decimal point or comma, and its unit if it has one."""
    if not (amount := _AMOUNT.fullmatch(words)) or len(words) > 30:
        raise RuleError(f'"{words}" is not a number')
    digits, written_unit = amount.groups()
    if written_unit not in (None, unit):
        right = "no unit" if unit == "1" else unit
        raise RuleError(f'"{words}" should be a number with {right}')
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", digits):
        raise RuleError(f'"{digits}" can be read in two ways; write it without the comma')
    return float(digits.replace(",", "."))
