from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from processing.anatomy.breast import Breast
from processing.images import Mammogram
from processing.pipeline import analyse_image, configured_stages
from processing.records import COMBINED, Algorithm, Finding, Geometry, NoiseModel, Quantity, Status
from processing.settings import AnalysisSettings
from processing.stage import Measurement, Window
from processing.uncertainty.engine import Engine
from processing.uncertainty.intervals import highest, shortest_interval
from processing.uncertainty.noise import draw_noise, estimate_noise
from processing.uncertainty.sources import Source
from tests.support.images import FEW_TRIALS, NO_TRIALS, left_cc, upright


def correlated_noise(shape, along_x, along_y):
    field = np.random.default_rng(0).standard_normal(shape)
    for axis, rho in ((1, along_x), (0, along_y)):
        field = lfilter([np.sqrt(1 - rho**2)], [1, -rho], field, axis)
    return field


@pytest.mark.parametrize("correlation", [(0, 0), (0.5, 0.2)])
def test_the_noise_curve_and_correlation_are_recovered_despite_edges(correlation):
    clean = np.tile(np.linspace(0.2, 0.8, 1024), (1024, 1))
    clean[::40] += 0.15
    noisy = clean + 0.02 * np.sqrt(clean) * correlated_noise(clean.shape, *correlation)
    mammogram = Mammogram(noisy.astype("f4"), (0.1, 0.1), np.eye(2, 3), "L CC")
    model = estimate_noise(mammogram, Breast(mammogram.resampled(0.4), np.ones((256, 256), bool)))
    np.testing.assert_allclose(model.sigmas, 0.02 * np.sqrt(model.grey_levels), rtol=0.12)
    assert model.correlation == pytest.approx(correlation, abs=0.07)


def test_texture_on_coarse_pixels_is_not_taken_for_strong_noise():
    tissue = 0.5 + 0.03 * correlated_noise((512, 512), 0.9, 0.9)
    mammogram = Mammogram(tissue.astype("f4"), (0.3, 0.3), np.eye(2, 3), "L CC")
    model = estimate_noise(mammogram, Breast(mammogram.resampled(0.4), np.ones((384, 384), bool)))
    assert max(model.correlation) < 0.14
    assert max(model.sigmas) < 0.03 / 2


@pytest.mark.parametrize("cell_px", [1, 2.5, 4])
def test_drawn_noise_is_as_strong_as_real_noise_after_averaging(cell_px):
    fine = 0.01 * correlated_noise((1000, 1000), 0.4, 0.4)
    averaged = cv2.resize(fine, None, fx=1 / cell_px, fy=1 / cell_px, interpolation=cv2.INTER_AREA)
    model = NoiseModel((0.5,), (0.01,), (0.4, 0.4), (0.1, 0.1))
    drawn = draw_noise(
        model, np.full((193, 193), 0.5, "f4"), 0.1 * cell_px, np.random.default_rng(1)
    )
    assert drawn.std() == pytest.approx(averaged.std(), rel=0.05)


def test_the_shortest_interval_of_an_exponential_starts_at_zero():
    low, high = shortest_interval(np.random.default_rng(0).exponential(size=50_000), 0.9)
    assert (low, high) == pytest.approx((0, np.log(10)), abs=0.03)


@given(st.lists(st.integers(-100, 100), min_size=2, max_size=60), st.floats(0.5, 0.99))
def test_an_interval_holds_its_share_and_none_shorter_holds_more(values, coverage):
    low, high = shortest_interval(values, coverage)

    def held(start, end):
        return sum(start <= value <= end for value in values)

    assert held(low, high) >= coverage * len(values)
    assert all(held(v, v + high - low - 1) < coverage * len(values) + 1.5 for v in values)


def test_the_highest_score_is_taken_anew_in_each_trial():
    first = Quantity("score", "%", 60, samples={COMBINED: (70, 40, 65)})
    second = Quantity("score", "%", 50, samples={COMBINED: (45, 55, 50)})
    top = highest([second, first], 0.9)
    assert (top.estimate, top.samples[COMBINED]) == (60, (70, 55, 65))


class Gauge:
    """A stage whose numbers are its one pixel, and whose finding vanishes below 0."""

    def measure(self, window):
        level = float(window.pixels[0, 0])
        return Measurement({"score": level, "size": level}, is_found=level >= 0)


def offset(name, sigma):
    def perturb(window, rng):
        return replace(window, pixels=window.pixels + rng.normal(0, sigma))

    return Source(name, "acquisition", "random", perturb)


def propagated(level, view="L CC", **settings):
    window = Window(np.full((1, 1), level), np.ones((1, 1), bool), 0.4, (0, 0), (0, 1), ())
    quantities = Quantity("score", "%", level), Quantity("size", "mm", level)
    finding = Finding("mass-1", "mass", Geometry((0, 0), ()), quantities, 0)
    engine = Engine(view, [offset("a", 3), offset("b", 4)], AnalysisSettings(**settings))
    return engine.propagate(Gauge().measure, finding, window)


def test_independent_sources_add_in_quadrature():
    score = propagated(100.0, trials=3000, coverage=0.95).score
    assert score.estimate == 100
    assert score.uncertainty.standard == pytest.approx(5, rel=0.05)
    assert score.uncertainty.by_source == pytest.approx({"a": 3, "b": 4}, rel=0.1)
    assert (score.uncertainty.low, score.uncertainty.high) == pytest.approx((90.2, 109.8), abs=1)


def test_a_finding_that_vanishes_is_counted_and_keeps_its_score():
    finding = propagated(0.0, trials=400)
    assert finding.found_share == pytest.approx(0.5, abs=0.08)
    assert finding.score.uncertainty.trials == 400
    assert finding.quantity("size").uncertainty.trials == round(400 * finding.found_share)


def test_draws_follow_from_seed_view_and_trial():
    def draws(**options):
        return propagated(9.0, **{"trials": 8} | options).score.samples[COMBINED]

    assert draws() == draws() == draws(trials=16)[:8]
    assert draws(seed=1) != draws() != draws(view="R CC")


def test_trials_leave_the_estimate_alone_and_both_sources_move_a_mass():
    mammogram = upright(left_cc())
    plain, tried = (
        analyse_image(mammogram, each).result.marks[0] for each in (NO_TRIALS, FEW_TRIALS)
    )
    assert [q.estimate for q in plain.quantities] == [q.estimate for q in tried.quantities]
    assert plain.score.uncertainty is None
    shares = tried.quantity("long_axis").uncertainty.by_source
    assert shares["model"] > shares["noise"] > 0


def test_a_failing_stage_is_named_and_does_not_hide_another():
    class Broken:
        algorithm = Algorithm("distortion", "broken", "1", 50, 0)

        def detect(self, mammogram, breast, noise):
            raise ZeroDivisionError

    result = analyse_image(
        upright(left_cc()), NO_TRIALS, [Broken(), *configured_stages(NO_TRIALS)]
    ).result
    assert [each.status for each in result.outcomes] == [Status.FAILED, Status.DONE, Status.DONE]
    assert result.required_marks
