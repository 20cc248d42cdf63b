import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from processing.quantities import COMBINED, Cause, Quantity
from processing.uncertainty.budget import highest, mean, restated, with_samples
from processing.uncertainty.intervals import shortest_interval, standard_error, stated_interval

VALUES = st.lists(st.integers(-100, 100), min_size=2, max_size=120)


@pytest.mark.parametrize(
    "distribution", [stats.expon(), stats.lognorm(0.6), stats.chi2(4), stats.beta(8, 2)]
)
def test_shortest_intervals_of_skewed_distributions_are_the_analytic_ones(distribution):
    def width(below):
        return distribution.ppf(below + 0.9) - distribution.ppf(below)

    below = optimize.minimize_scalar(width, bounds=(0, 0.1), options={"xatol": 1e-9}).x
    expected, near = distribution.ppf([below, below + 0.9]), 0.03 * distribution.std()
    values = distribution.rvs(400_000, random_state=0)
    assert shortest_interval(values, 0.9) == pytest.approx(expected, abs=near)
    assert stated_interval(values, distribution.median(), 0.9) == pytest.approx(expected, abs=near)


@given(VALUES, st.floats(0.5, 0.99))
def test_an_interval_holds_its_share_and_none_shorter_holds_more(values, coverage):
    low, high = shortest_interval(values, coverage)

    def held(start, end):
        return sum(start <= value <= end for value in values)

    assert held(low, high) >= coverage * len(values)
    assert all(held(v, v + high - low - 1) < coverage * len(values) + 1.5 for v in values)


@given(VALUES, st.integers(-150, 150), st.floats(0.5, 0.99))
def test_a_stated_interval_holds_the_estimate(values, estimate, coverage):
    low, high = stated_interval(values, estimate, coverage)
    assert low <= estimate <= high


@pytest.mark.parametrize("trials", [6, 12, 16, 24, 32, 64, 128])
@pytest.mark.parametrize("distribution", [stats.norm(), stats.skewnorm(5)])
def test_a_stated_interval_allows_for_the_number_of_trials(distribution, trials):
    runs = distribution.rvs((1500, trials), random_state=0)
    centred = runs - np.median(runs, axis=1, keepdims=True) + distribution.median()
    stated = [stated_interval(each, distribution.median(), 0.9) for each in centred]
    plain = [shortest_interval(each, 0.9) for each in runs]
    covered, covered_plainly = (np.diff(distribution.cdf(x)).mean() for x in (stated, plain))
    assert covered == pytest.approx(0.9, abs=0.02)
    assert covered_plainly < 0.885


def test_the_standard_error_is_the_spread_of_the_uncertainty_over_runs():
    runs = np.random.default_rng(0).laplace(size=(2000, 256))
    spread = np.sqrt(np.square(runs).mean(axis=1)).std()
    assert np.mean([standard_error(each, 0) for each in runs]) == pytest.approx(spread, rel=0.1)


def scored(estimate, *values, threshold=None, **alone):
    causes = [
        Cause("noise", "acquisition", "random"),
        Cause("rounding", "acquisition", "random", part_of="noise"),
        Cause("tilt", "model", "random"),
        Cause("window", "operator", "systematic"),
    ]
    plain = Quantity("score", "%", estimate, threshold)
    return with_samples(plain, {COMBINED: values} | alone, causes, 0.9)


def test_random_and_systematic_parts_are_apart_and_nothing_counts_twice():
    spread = scored(50, 45, 55, noise=(47, 53), rounding=(49, 51), tilt=(46, 54), window=(52, 52))
    assert (spread.uncertainty.random, spread.uncertainty.systematic) == (5, 2)
    assert spread.uncertainty.share("rounding").standard == 1


@given(st.lists(st.floats(0, 100), min_size=3, max_size=80))
def test_a_scores_interval_stays_between_0_and_100(values):
    spread = scored(*values).uncertainty
    assert 0 <= spread.low <= round(values[0], 5) <= spread.high <= 100


def test_kept_trials_give_another_coverage_and_with_it_another_verdict():
    usual = scored(50, *np.linspace(40, 60, 201), threshold=44)
    narrow = restated(usual, 0.3)
    assert usual.is_borderline
    assert narrow.uncertainty.high - narrow.uncertainty.low == pytest.approx(7.3, abs=0.2)
    assert not scored(50, *np.linspace(45, 55, 201), threshold=44).is_borderline
    assert restated(narrow, 0.9) == usual


def test_the_highest_score_is_taken_anew_in_each_trial_of_the_strongest():
    top = highest([scored(50, 45, 55, 50, 99), scored(60, 70, 40, 65, noise=(59, 61))], 0.9)
    assert (top.estimate, top.samples[COMBINED]) == (60, (70, 55, 65))
    assert top.uncertainty.share("noise").standard == 1


def test_a_mean_claims_no_more_trials_than_all_of_its_parts_had():
    assert mean([scored(50, 40, 60, 50, 50), scored(20, 10, 30)], 0.9).samples[COMBINED] == (25, 45)
