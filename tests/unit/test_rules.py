"""The fuzzy rule system: its language, inference, fitting and random-fuzzy variables."""

import itertools
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from node.config.loading import load_config
from node.errors import InputError
from processing.calcifications.symptoms import VOCABULARY
from processing.fuzzy import fitting, judging, variables
from processing.fuzzy.language import MOST_LINES, RuleError, read_rules
from processing.fuzzy.rules import Symptom, Trapezoid, Vocabulary
from processing.fuzzy.sensitivity import rule_influences
from processing.quantities import Quantity
from processing.records import Finding, Geometry

DIAGNOSES = ("malignant", "benign")
TWO = Vocabulary(
    (Symptom("count", "1", is_systematic=True), Symptom("hull_area", "mm2")), DIAGNOSES
)
RULES = """\
DEFINE count IS high: RISING FROM 4 TO 14
DEFINE count IS low: FALLING FROM 4 TO 14
DEFINE hull area IS middling: RISING FROM 10 TO 20.5 FALLING FROM 40 TO 80 mm2
IF count IS high THEN malignant WEIGHT 0.6
IF hull area IS middling THEN malignant WEIGHT 0.2
IF count IS low THEN benign WEIGHT 0.3
"""
SYSTEM = read_rules(RULES, TWO)


def truth(premise, count, hull_area=0):
    rule = read_rules(f"{RULES}IF {premise} THEN benign", TWO).rules[-1]
    return rule.truth({"count": count, "hull_area": hull_area})


def test_a_degree_is_the_weighted_mean_truth():
    values = {"count": 9, "hull_area": 70}
    assert SYSTEM.degree("malignant", values) == pytest.approx((0.6 * 0.5 + 0.2 * 0.25) / 0.8)
    assert SYSTEM.degree("benign", values) == pytest.approx(0.5)
    assert SYSTEM.verdict(values) == "benign"


def test_no_weight_at_all_is_undecided():
    system = read_rules(re.sub(r"WEIGHT 0\.\d", "WEIGHT 0", RULES), TWO)
    values = {"count": 20, "hull_area": 30}
    assert [system.degree(each, values) for each in DIAGNOSES] == [0, 0]
    assert system.verdict(values) == "undecided"


@pytest.mark.parametrize(
    ("premise", "at_9_10_11"),
    [
        ("count IS above 10", [0, 0, 1]),
        ("count > 10", [0, 0, 1]),
        ("count is more than 10", [0, 0, 1]),
        ("count is no more than 10", [1, 1, 0]),
        ("count fewer than 10", [1, 0, 0]),
        ("count IS at least 10", [0, 1, 1]),
        ("count>=10", [0, 1, 1]),
        ("count is ≥ 10", [0, 1, 1]),
        ("count IS below 10", [1, 0, 0]),
        ("count <= 10", [1, 1, 0]),
        ("count IS NOT above 10", [1, 1, 0]),
        ("count is not < 10", [0, 1, 1]),
        ("count IS NOT high", [0.5, 0.4, 0.3]),
        ("count IS high AND count IS low", [0.5, 0.4, 0.3]),
        ("count IS high OR count IS low", [0.5, 0.6, 0.7]),
    ],
)
def test_conditions_mean_what_they_say(premise, at_9_10_11):
    assert [truth(premise, count) for count in (9, 10, 11)] == pytest.approx(at_9_10_11)


@pytest.mark.parametrize(
    "retype",
    [
        str.lower,
        str.upper,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", ".  # why\n"),
        lambda text: text.replace(" ", " \N{NO-BREAK SPACE}\t"),
        lambda text: text.replace(".", ","),
        lambda text: text.replace(" mm2", "mm²"),
        lambda text: text.replace("hull area", "hull_area"),
        lambda text: text.replace(" THEN", ", THEN").replace(" WEIGHT", " with weight"),
    ],
)
def test_rules_as_people_type_them_are_the_same_rules(retype):
    assert read_rules(retype(RULES), TWO) == SYSTEM


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("IF colour IS high THEN benign", '"colour" is not a feature; use count, hull area'),
        ("IF count IS huge THEN benign", "has no DEFINE line"),
        ("IF count IS high", "on one line"),
        ("IF count high THEN benign", "is no condition"),
        ("IF count IS high THEN cancer", 'not "cancer"'),
        ("IF count IS high THEN benign AND malignant", "both"),
        ("IF count IS high THEN benign WEIGHT 5", "from 0 to 1"),
        ("IF count IS high THEN benign WEIGHT nan", "not a number"),
        ("IF count IS high THEN required WEIGHT 0.5", "has a weight"),
        ("IF hull area IS above 1 cm2 THEN benign", "with mm2"),
        ("IF hull area IS above 1,000 THEN benign", "two ways"),
        ("IF count > 1 AND count < 5 OR count > 9 THEN benign", "two ways"),
        ("DEFINE count IS high: RISING FROM 1 TO 2", "twice"),
        ("DEFINE count IS odd: RISING FROM 5 TO 2", "smallest to the largest"),
        ("IF hull area IS above 5² THEN benign", "with mm2"),
        ("DEFINE count IS erhöht: RISING FROM 1 TO 2", "letters a to z"),
        ("DEFINE count IS odd: 5", "after the colon"),
        ("IF count > 1 " + "AND count > 1 " * 99 + "THEN benign", "longer"),
    ],
)
def test_a_mistake_is_named_with_its_line(line, cause):
    with pytest.raises(RuleError, match=f"^line 8: .*{re.escape(cause)}"):
        read_rules(f"{RULES}# mine\n{line}\n", TWO)


@pytest.mark.parametrize("text", ["", "# nothing", RULES + "\n" * MOST_LINES])
def test_no_rules_and_too_many_are_refused(text):
    with pytest.raises(RuleError):
        read_rules(text, TWO)


@given(st.lists(st.sampled_from([*RULES.split(), "\n", "NOT", "AND", ">", "-1", "1e999"])))
def test_any_jumble_is_read_or_refused_clearly(words):
    try:
        system = read_rules(RULES + " ".join(words), TWO)
    except RuleError as error:
        outcome = str(error).startswith("line ")
    else:
        outcome = 0 <= system.degree("malignant", {"count": 7, "hull_area": 7}) <= 1
    assert outcome


def test_the_copy_in_config_is_the_shipped_one_and_its_examples_work():
    copy = (Path(__file__).parents[2] / "config" / VOCABULARY.shipped_file).read_text()
    assert copy == VOCABULARY.shipped_rules
    extended = read_rules(re.sub(r"^# (IF|DEFINE) ", r"\1 ", copy, flags=re.M), VOCABULARY)
    assert len(extended.rules) == 2 * len(VOCABULARY.symptoms) + 3


def test_a_rules_file_is_found_beside_the_configuration(tmp_path):
    (tmp_path / "node.toml").write_text('[analysis.clusters]\nrules_file = "mine.txt"\n')
    with pytest.raises(InputError, match=r"mine\.txt: No such file"):
        load_config(tmp_path / "node.toml")
    (tmp_path / "mine.txt").write_text("IF count > 4 THEN malignant", encoding="utf-8-sig")
    [rule] = load_config(tmp_path / "node.toml").analysis.clusters.rule_system.rules
    assert rule.premise == "count is above 4"


def test_memberships_and_incidence_levels_follow_equation_2():
    benign, malignant = np.arange(0.0, 10), np.arange(6.0, 26)
    fit = fitting.separation(TWO.symptoms[0], {"malignant": malignant, "benign": benign}, trim=0)
    assert (fit.x1, fit.x2, fit.high) == (6, 9, "malignant")
    assert fit.incidence == {"malignant": 16 / 20, "benign": 6 / 10}
    mirrored = fitting.separation(
        TWO.symptoms[0], {"malignant": -malignant, "benign": -benign}, trim=0
    )
    assert (mirrored.x1, mirrored.x2, mirrored.low) == (-9, -6, "malignant")
    assert mirrored.incidence == fit.incidence


def test_one_outlier_silences_a_symptom_until_it_is_trimmed():
    benign, malignant = np.append(np.arange(40.0), 999), np.arange(30.0, 70)
    levels = [
        fitting.separation(TWO.symptoms[0], {"malignant": malignant, "benign": benign}, t).incidence
        for t in (0, 0.05)
    ]
    assert levels[0]["malignant"] == 0
    assert levels[1]["malignant"] > 0.7


def test_fitted_rules_can_be_read_back_and_tell_the_classes_apart():
    rng = np.random.default_rng(0)
    examples = [
        ({"count": rng.normal(10 + 6 * y, 3), "hull_area": rng.normal(50, 9)}, y)
        for y in [True, False] * 200
    ]
    system = read_rules(fitting.fitted_rules(TWO, examples, 0.05), TWO)
    assert fitting.margin_area(system, examples) > 0.88
    influences = {x.parameter: x for x in rule_influences(system, [v for v, _ in examples])}
    assert len(influences) == 4 + 4
    assert influences["x1 of count"].mean_degree_change > (
        2 * influences["x1 of hull area"].mean_degree_change
    )
    assert influences["weight of malignant if count is high"].largest_degree_change > 0


@given(*[st.lists(st.integers(0, 20), min_size=n, max_size=n).map(sorted) for n in (4, 2)])
def test_a_memberships_range_is_that_of_its_values(corners, ends):
    for term in (Trapezoid(corners[:2], corners[2:]), Trapezoid(falling=corners[2:])):
        values = [term(x) for x in range(ends[0], ends[1] + 1)]
        assert term.over(*ends) == (min(values), max(values))


def test_the_transform_of_normal_samples_gives_their_confidence_intervals():
    variable = variables.from_samples(5, np.random.default_rng(0).normal(7, 2, 50_000))
    assert variable.inner == variable.outer[-1] == (5, 5)
    assert variable.outer[variable.alphas.index(0.05)] == pytest.approx((1.08, 8.92), abs=0.05)
    assert [(high - 5) / 2 for _, high in variable.outer] == pytest.approx(
        variables.NORMAL_CUTS, abs=0.04
    )


def test_a_degrees_cuts_agree_with_interval_arithmetic_and_monte_carlo():
    rng = np.random.default_rng(0)
    areas = rng.normal(60, 5, 4000)
    inputs = {"count": variables.systematic(6, 9), "hull_area": variables.from_samples(60, areas)}
    degree = variables.propagated(partial(SYSTEM.degree_over, "malignant"), inputs)

    def at(count, area):
        return SYSTEM.degree("malignant", {"count": count, "hull_area": area})

    assert degree.inner == pytest.approx((at(6, 60), at(9, 60)))
    least, most = ([at(count, area) for area in areas] for count in (6, 9))
    for alpha, cut in zip(degree.alphas, degree.outer, strict=True):
        expected = np.quantile(least, alpha / 2), np.quantile(most, 1 - alpha / 2)
        assert cut == pytest.approx(expected, abs=0.002)
    assert all(a[0] <= b[0] <= b[1] <= a[1] for a, b in itertools.pairwise(degree.outer))


@pytest.mark.parametrize(
    ("count", "before", "after"), [(9, 2, 0), (8, 2, 2), (9, None, None), (3, 0, 0)]
)
def test_a_rule_raises_an_optional_mark_and_is_named(count, before, after):
    system = read_rules(RULES + "IF count IS high THEN required", TWO)
    quantities = Quantity("count", "1", count), Quantity("hull_area", "mm2", 30)
    finding = judging.judged(
        Finding("mass-1", "mass", Geometry((0, 0), ()), quantities, before), system
    )
    assert finding.operating_point == after
    is_named = "required by the rule on line 7: if count is high" in finding.explanation
    assert is_named == (before != after)
    assert any("hull area is middling (0.25)" in line for line in finding.explanation)
