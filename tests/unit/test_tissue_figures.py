"""Dice, boundary distance, kappa and cross-validation."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from processing.assessment.folds import cross_predicted, fold_count, held_out
from processing.assessment.grading import weighted_kappa
from processing.assessment.overlap import overlaps, part_agreements
from processing.assessment.pair_fitting import KnownPair, refitted_methods
from processing.asymmetry.svm import FEATURES
from processing.quantities import Quantity
from processing.records import Anatomy, Asymmetry
from tests.support.cases import case, resampler

RATINGS = st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=4, max_size=40)


@given(RATINGS)
def test_kappa_agrees_with_scikit_learn(ratings):
    first, second, weights = np.array([*ratings, (0, 3, 1)], float).T
    expected = cohen_kappa_score(
        first, second, labels=range(4), weights="linear", sample_weight=weights
    )
    assert weighted_kappa(first, second, weights) == pytest.approx(expected)


def test_dice_and_distance_in_millimetres_leave_out_the_images_edge():
    outline = ((0, 0), (50, 0), (50, 200), (0, 200))
    plain = replace(case(), spacing_mm=(0.5, 2))
    found = replace(plain, result=replace(plain.result, anatomy=Anatomy(outline, (), None, ())))
    truth = {
        "breast": np.tile(np.arange(200) < 60, (200, 1)),
        "pectoral": np.zeros((200, 200), bool),
    }
    breast, muscle = overlaps(found, truth).values()
    assert breast.dice == pytest.approx(100 / 110, abs=0.01)
    assert (breast.mean_distance_mm, breast.distance_95_mm) == pytest.approx((5, 5), abs=0.5)
    assert (muscle.dice, muscle.mean_distance_mm) == (1, None)

    failed = case(failed=True)
    compared = [(each, overlaps(each, truth)) for each in (found, failed)]
    summary, of_muscle = part_agreements(resampler([found, failed]), compared)
    assert of_muscle.dice.value == 0.5
    assert summary.dice.value == pytest.approx(breast.dice / 2, abs=1e-4)
    assert summary.mean_distance_mm.value == breast.mean_distance_mm


@given(st.lists(st.sampled_from("ABCDEFG"), min_size=1), st.none() | st.integers(2, 9))
def test_each_row_is_predicted_once_and_never_from_its_own_patient(patients, wanted):
    count, names = fold_count(patients, wanted), np.array(patients)

    def predict(is_seen):
        assert not set(names[is_seen]) & set(names[~is_seen])
        return np.flatnonzero(~is_seen)

    assert count == min(wanted or 99, len(set(patients)))
    assert cross_predicted(held_out(patients, count), predict).tolist() == [*range(len(patients))]


def pairs_with(signal):
    rng, pairs = np.random.default_rng(0), []
    for is_asymmetric in np.arange(30) < 12:
        values = rng.random(10) + signal * is_asymmetric * (np.arange(10) == 9)
        features = tuple(
            Quantity(name, "1", x, samples={"noise": (x, x + 0.01), "density": (x + 0.1, x + 0.2)})
            for name, x in zip(FEATURES["regions"], values, strict=True)
        )
        found = Asymmetry(features[0], {}, features, "b", "model", "", {}, "", {})
        pairs.append(KnownPair({"L": case()}, bool(is_asymmetric), found))
    return pairs


def test_cross_validation_finds_a_signal_only_in_the_method_that_has_it():
    pairs = pairs_with(signal=1)
    regions, discs = refitted_methods(resampler([each.case for each in pairs]), pairs, 5)
    assert (regions.folds, regions.permutation_p) == (5, 1 / 200)
    assert regions.area.value > 0.95
    assert discs.permutation_p > 0.05
    noise, density = (source.pairs[0] for source in regions.sources)
    assert noise.interval[0] == density.interval[0] == noise.degree
    assert noise.degree < noise.interval[1] < density.interval[1]
