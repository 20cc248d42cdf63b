from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from processing.polygons import UNIT_CIRCLE, longest_chord
from processing.quantities import COMBINED, Quantity
from processing.records import Finding, Geometry
from processing.settings import AnalysisSettings, UncertaintySettings
from processing.threads import spread
from processing.uncertainty.engine import Draw, Engine
from processing.uncertainty.sources import SCALE, Source
from processing.windows import Measurement, Window

GAUGE = Window(np.zeros(()), None, 0.4, (0, 0), (0, 1), (), scale_range=(0.8, 1))


def offset(name, draw, nature="random", **more):
    def perturb(window, rng):
        return replace(window, pixels=window.pixels + draw(rng))

    return Source(name, "acquisition", nature, perturb=perturb, **more)


def normal(name, sigma, **more):
    return offset(name, lambda rng: rng.normal(0, sigma), **more)


def engine(sources, level=0.0, view="L CC", units=(("reading", "1"),), more=(), **settings):
    """Every number is the level and the window's one pixel, and so is the outline's radius."""

    def measured(draw):
        window = draw.perturbed(GAUGE, view)
        value = level + float(window.pixels)
        return Measurement({name: value for name, _ in units}, value * UNIT_CIRCLE).within(window)

    quantities = tuple(Quantity(name, unit, level) for name, unit in units)
    measure = partial(spread, measured)
    return Engine(measure, quantities, sources, AnalysisSettings(**settings), **dict(more))


def mass(sources, level, **options):
    own = engine(sources, level, units=(("score", "%"), ("size", "mm")), **options)
    return own.propagated(Finding("mass-1", "mass", Geometry((0, 0), ()), own.quantities, 0))


@pytest.mark.parametrize(("fourth", "standard", "end"), [(1, 2.00, 3.88), (10, 10.1, 17.0)])
def test_the_additive_examples_of_jcgm_101(fourth, standard, end):
    """Sections 9.2.3 and 9.2.4, moved by 100 since the product's numbers are not negative."""
    inputs = [
        offset(f"x{n}", lambda rng, u=u: u * rng.uniform(-1, 1) * 3**0.5, trials_alone=0.1)
        for n, u in enumerate([1, 1, 1, fourth])
    ]
    [total] = engine(inputs, 100.0, trials=10_000, coverage=0.95).evaluated
    spread = total.uncertainty
    assert spread.standard == pytest.approx(standard, rel=0.015)
    assert (spread.high - spread.low) / 2 == pytest.approx(end, rel=0.02)
    assert (spread.high + spread.low) / 2 == pytest.approx(100, abs=0.08 * end)
    assert [x.standard for x in spread.budget] == pytest.approx([1, 1, 1, fourth], rel=0.05)


def test_long_tails_get_more_trials_up_to_the_cap():
    def count(source, **settings):
        return engine([source], 50.0, **settings).evaluated[0].uncertainty.trials

    wild = offset("wild", lambda rng: rng.lognormal(0, 2))
    assert count(normal("tame", 1)) == 64
    assert count(wild) == 128
    assert count(wild, uncertainty=UncertaintySettings(most_trials=70)) == 70
    assert count(wild, uncertainty=UncertaintySettings(tolerance=1)) == 64
    assert count(offset("too small to show", lambda rng: rng.standard_t(2) / 1e4)) == 64


@pytest.mark.parametrize(
    ("threshold", "is_prominent", "count"), [(9, True, 64), (9, False, 20), (2.5, False, 64)]
)
def test_only_what_is_shown_or_in_doubt_gets_all_trials(threshold, is_prominent, count):
    own = engine([normal("a", 1)], 2.0, units=(("score", "%"),))
    score = Quantity("score", "%", 2, threshold)
    [score] = replace(own, quantities=(score,), is_prominent=is_prominent).evaluated
    assert score.uncertainty.trials == count


def test_a_finding_that_vanishes_is_counted_and_keeps_its_score():
    finding = mass([normal("a", 3)], 20.0, trials=400, more={"weakest_score": 20})
    assert finding.found_share == pytest.approx(0.5, abs=0.08)
    assert finding.score.uncertainty.trials == 400
    assert finding.quantity("size").uncertainty.trials == round(400 * finding.found_share)
    assert finding.geometry.outer
    assert not finding.geometry.inner


@pytest.mark.parametrize("share_lost", [0.2, 0.7])
def test_a_finding_that_often_falls_apart_is_borderline_whatever_it_scores(share_lost):
    own = engine([normal("a", 1, shifts_trials=True)], 60.0, units=(("score", "%"),), trials=100)

    def measure(draws):
        trials = zip(draws, own.measure(draws), strict=True)
        return [replace(x, is_found=draw.trial % 10 >= 10 * share_lost) for draw, x in trials]

    score = Quantity("score", "%", 60, threshold=40)
    fragile = replace(own, measure=measure, quantities=(score,), weakest_score=1)
    finding = fragile.propagated(Finding("cluster-1", "cluster", Geometry((0, 0), ()), (score,), 0))
    assert finding.is_borderline
    assert finding.found_share == pytest.approx(1 - share_lost)
    assert finding.score.uncertainty.low == 1
    assert finding.score.uncertainty.high < 63


def test_a_number_that_only_some_trials_have_is_passed_over():
    own = engine([normal("a", 1)], 9.0, units=(("reading", "1"), ("distance", "mm")), trials=4)
    [reading] = replace(own, quantities=own.quantities[:1]).evaluated
    assert reading.uncertainty.share("a").trials == 2


def test_the_inner_and_outer_outline_are_the_quantiles_of_the_trials_outlines():
    geometry = mass([offset("a", lambda rng: rng.uniform(-5, 5))], 20.0, trials=400).geometry
    radii = [longest_chord(np.array(each)) / 2 for each in (geometry.inner, geometry.outer)]
    assert radii == pytest.approx([15.5, 24.5], abs=0.6)


def test_a_shift_that_trials_cause_is_taken_out_but_one_that_is_real_stays():
    shifting = offset("noise", lambda rng: rng.normal(2, 1), shifts_trials=True)
    finding = mass([shifting, *SCALE], 20.0, trials=400)
    score, size = finding.quantities
    assert np.median(score.samples[COMBINED]) == pytest.approx(20, abs=0.01)
    assert score.uncertainty.share("height").standard == 0
    assert np.median(size.samples[COMBINED]) == pytest.approx(18, abs=0.3)
    assert size.uncertainty.share("height").standard == pytest.approx(4 / 3**0.5, rel=0.1)
    literal = mass([shifting], 20.0, trials=400, uncertainty=UncertaintySettings(mode="paper"))
    assert np.median(literal.score.samples[COMBINED]) == pytest.approx(22, abs=0.4)


def test_draws_follow_from_seed_view_and_trial():
    def draws(**options):
        [reading] = engine([normal("a", 1)], 9.0, **{"trials": 8} | options).evaluated
        return reading.samples[COMBINED][:8]

    assert draws() == draws() == draws(trials=16)
    assert draws(seed=1) != draws() != draws(view="R CC")


def test_a_systematic_source_treats_all_views_alike():
    draw = Draw(COMBINED, (normal("a", 1, nature="systematic"),), trial=3, seed=0)
    assert draw.perturbed(GAUGE, "L CC").pixels == draw.perturbed(GAUGE, "R MLO").pixels != 0
