"""The comparison of left and right, and the images that it takes."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import dcmread

from processing.asymmetry.alignment import Alignment
from processing.asymmetry.gabor import STEP_DEG, rose
from processing.asymmetry.regions import Candidate, RegionMatcher
from processing.asymmetry.svm import fit_svm, shipped_svms
from processing.masses import MOST_MARKS
from processing.pipeline import analyse_image, failed_image
from processing.records import Status
from processing.settings import AnalysisSettings, AsymmetrySettings, Profile, Tuning
from processing.views import Exposure, View, chosen_views
from tests.support.images import FEW_TRIALS, NO_TRIALS, inbreast_study, upright
from tests.support.studies import (
    phantom_view,
    pixels_of,
    retaken,
    studied,
    view_of,
    with_implant,
)

MASS_MM = (62, 84)


def configured(trials=0, **asymmetry):
    return AnalysisSettings(trials=trials, asymmetry=AsymmetrySettings(**asymmetry))


def right_and_left(view="CC", settings=NO_TRIALS):
    return (
        phantom_view(f"R {view}", None, 1, settings),
        phantom_view(f"L {view}", MASS_MM, 2, settings),
    )


def compared(*views, **options):
    return next(pair.asymmetry for pair in studied(*views, **options).pairs if pair.asymmetry)


@pytest.fixture(scope="module")
def real_pair():
    analyses = [analyse_image(upright(dcmread(path)), NO_TRIALS) for path in inbreast_study()[:2]]
    return [
        View(side, Exposure(side, "CC"), each.result, each.tissue)
        for side, each in zip("RL", analyses, strict=True)
    ]


@pytest.mark.parametrize("method", ["regions", "discs"])
def test_swapping_the_sides_keeps_the_degree_and_a_mirror_image_has_the_lowest(real_pair, method):
    (right, left), settings = real_pair, configured(method=method)
    plain = compared(right, left, settings=settings)
    swapped = compared(retaken(right, side="L"), retaken(left, side="R"), settings=settings)
    assert swapped.degree == plain.degree
    assert swapped.features == plain.features
    assert {plain.denser_side, swapped.denser_side} == {"R", "L"}

    mirrored = compared(left, retaken(left, "mirror", side="R"), settings=settings)
    svm = shipped_svms()[method]
    assert min(svm.weights.values()) >= 0
    assert {each.estimate for each in mirrored.features} == {0}
    lowest = float(svm.degree(dict.fromkeys(svm.weights, 0)))
    assert mirrored.degree.estimate == round(lowest, 4) < plain.degree.estimate
    assert not mirrored.regions


def test_the_side_and_the_region_that_differ_are_named():
    result = studied(*right_and_left())
    found = result.pairs[0].asymmetry
    assert (found.is_called, found.denser_side) == (True, "L")
    for region in found.regions.values():
        assert region.centre == pytest.approx(MASS_MM, abs=4)
    mark = result.images["L CC"].marks[-1]
    assert (mark.kind, mark.is_required) == ("asymmetry", False)
    assert mark.categories == {"side": "left", "half": "outer", "depth": "middle third"}


def test_the_same_density_on_both_sides_is_no_asymmetry():
    assert not compared(phantom_view("R CC", MASS_MM, 1), right_and_left()[1]).is_called


def test_a_second_view_must_confirm_it_on_the_same_side():
    def calls(*oblique):
        return [pair.asymmetry.is_called for pair in studied(*right_and_left(), *oblique).pairs]

    right, left = right_and_left("MLO")
    assert calls(right, left) == [True, True]
    assert calls(right, phantom_view("L MLO")) == [False, False]
    assert calls(retaken(right, side="L"), retaken(left, side="R")) == [False, False]
    unconfirmed = studied(*right_and_left(), right, retaken(left, is_partial=True))
    assert not unconfirmed.pairs[0].asymmetry.is_called


def test_a_rival_that_just_enters_a_full_list_or_drifts_away_changes_little():
    tissue = phantom_view("L CC").tissue
    matcher = RegionMatcher(Alignment(tissue, tissue))

    def candidate(score, y_mm):
        return Candidate(score, np.array([50.0, y_mm]), np.zeros((0, 2)))

    def excess(*others):
        return matcher.lesion_excess([candidate(80, 40)], others).amount

    far = [candidate(7, 130)] * MOST_MARKS
    assert excess(*far) == pytest.approx(excess(candidate(7.1, 40), *far[1:]), abs=0.02)
    steps = np.diff([excess(candidate(80, y_mm)) for y_mm in range(40, 100)])
    assert 0 <= steps.min() <= steps.max() < 0.3 < steps.sum()


def test_the_two_uncertainties_are_kept_apart():
    views, settings = right_and_left(settings=FEW_TRIALS), configured(trials=6, method="discs")
    found = compared(*views, settings=settings, density="b")
    lower, same, higher = (
        compared(*views, settings=configured(method="discs"), density=each).degree.estimate
        for each in "abc"
    )
    assert (found.degree.estimate, found.degree.samples["density"]) == (same, (lower, higher))
    assert found.intervals["density"] == (min(lower, same, higher), max(lower, same, higher))
    assert len(set(found.degree.samples["noise"])) > 1
    assert found.degree.uncertainty.share("density").group == "reference"
    assert found.intervals["noise"] == found.degree.uncertainty.under_noise
    densest = compared(*views, settings=settings, density="d").degree
    assert densest.samples["density"][1] == densest.estimate


def test_a_given_category_replaces_the_models_in_the_asymmetry_alone():
    own = studied(*right_and_left())
    other = "d" if own.compositions[2].density.category != "d" else "a"
    told = studied(*right_and_left(), density=other, density_source="user")
    found = told.pairs[0].asymmetry
    assert (found.density_category, found.density_source) == (other, "user")
    assert found.discs != own.pairs[0].asymmetry.discs
    assert told.compositions == own.compositions


@pytest.mark.parametrize(
    ("woman", "name"),
    [
        ({"life_phase": "lactation", "age_years": 30}, "feeding"),
        ({"age_years": 40}, "young"),
        ({"age_years": 41}, ""),
        ({}, ""),
    ],
)
def test_age_and_life_phase_select_parameters(woman, name):
    profiles = (
        Profile(name="feeding", life_phase="lactation", threshold=0.9999),
        Profile(name="young", max_age=40, tuning=Tuning(thickness_mm=(9, 9, 9, 9))),
    )
    plain = compared(*right_and_left())
    found = compared(*right_and_left(), settings=configured(profiles=profiles), **woman)
    assert found.profile == name
    assert found.is_called == (name != "feeding")
    assert (found.discs["L"].rose != plain.discs["L"].rose) == (name == "young")


@pytest.mark.parametrize(
    ("change", "status", "reason"),
    [
        ({"side": "R"}, Status.SKIPPED, "not applicable to a study of one side"),
        ({"side": ""}, Status.SKIPPED, "no left CC view"),
        ({"view": "XCCL"}, Status.SKIPPED, "no left CC view"),
        ({"modifiers": ("RL",)}, Status.SKIPPED, "no left CC view"),
        ({"modifiers": ("ID",)}, Status.SKIPPED, "unlike"),
        ({"is_raw": True}, Status.SKIPPED, "unlike"),
        ({"is_partial": True}, Status.SKIPPED, "only part"),
        ({"is_oriented": False}, Status.SKIPPED, "which way up"),
    ],
)
def test_what_is_not_assessed_says_why_and_is_no_failure(change, status, reason):
    right, left = right_and_left()
    result = studied(right, retaken(left, **change))
    assert (result.pairs[0].asymmetry, result.pairs[0].outcome.status) == (None, status)
    assert reason in result.pairs[0].outcome.reason
    assert result.is_complete


def test_an_implant_on_one_side_only_is_not_compared():
    right, left = (view_of(name, with_implant(pixels_of())) for name in ("R CC", "L CC"))
    assert studied(right, left).pairs[0].outcome.status is Status.DONE
    assert "unlike" in studied(phantom_view("R CC"), left).pairs[0].outcome.reason


def test_a_failed_side_fails_the_pair():
    right, left = right_and_left()
    result = studied(right, replace(left, result=failed_image("broken", NO_TRIALS), tissue=None))
    assert (result.pairs[0].outcome.status, result.is_complete) == (Status.FAILED, False)


def test_whole_before_partial_then_displaced_then_latest_then_by_key():
    view = phantom_view("L CC")
    ranked = [
        retaken(view, "9", is_partial=True, modifiers=("ID",), taken_at="9"),
        retaken(view, "8", taken_at="8"),
        retaken(view, "7", modifiers=("ID",), taken_at="1"),
        retaken(view, "1", modifiers=("ID",), taken_at="2"),
        retaken(view, "2", modifiers=("ID",), taken_at="2"),
    ]
    for count in range(1, len(ranked) + 1):
        chosen = {chosen_views(order)["L", "CC"].key for order in permutations(ranked[:count])}
        assert chosen == {ranked[count - 1].key}


def test_a_smaller_and_lower_breast_is_aligned_by_its_outline():
    own = phantom_view("R CC").tissue
    rows, columns = (np.arange(side) for side in pixels_of().shape)
    smaller = pixels_of()[np.clip((rows - 70) * 5 // 4, 0, 499)][
        :, np.clip(columns * 5 // 4, 0, 374)
    ]
    other = view_of("L CC", smaller).tissue
    places_mm = np.array([[20.0, 70], [60, 140], [95, 110]])
    found_mm = other.patch.in_source(Alignment(own, other).matching(own.patch.in_mm(places_mm)))
    assert np.array(found_mm) == pytest.approx(0.8 * places_mm + [0, 28], abs=4)


@given(petal=st.integers(0, 9), turn_deg=st.floats(0, 35), thickness_px=st.floats(3, 5))
def test_the_rose_points_along_the_strands(petal, turn_deg, thickness_px):
    y, x = np.indices((64, 64))
    angle = np.radians(turn_deg + petal * STEP_DEG)
    strands = np.cos(2 * np.pi * (y * np.cos(angle) - x * np.sin(angle)) / thickness_px)
    petals = rose(strands.astype("f4"), np.hypot(x - 32, y - 32) < 20, thickness_px, turn_deg)
    assert petals[petal] > 0.95


def test_the_machine_gives_no_weight_to_a_difference_that_points_the_wrong_way():
    rng, labels = np.random.default_rng(0), np.arange(60) < 20
    features = rng.normal(size=(60, 2)) + np.outer(labels, [3, -3])
    svm = fit_svm(["telling", "misleading"], features, labels)
    assert svm.weights["misleading"] == 0
    degrees = svm.degree({"telling": features[:, 0], "misleading": features[:, 1]})
    assert ((degrees > 0.5) == labels).mean() > 0.85
