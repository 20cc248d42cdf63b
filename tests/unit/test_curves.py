import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from processing.assessment.comparison import Arm, compare
from processing.assessment.curves import curve
from processing.assessment.detection import breakdowns, burden, froc, malignant_only
from processing.assessment.discrimination import roc, roc_populations
from processing.assessment.failures import failures
from processing.assessment.influence import effect
from processing.assessment.performance import Choices, measure
from processing.assessment.scoring import MISSED, tally
from tests.support.cases import THRESHOLD, case, lesion, mark, resampler

WEIGHTED_SCORES = st.lists(st.tuples(st.integers(0, 6), st.integers(1, 3)), min_size=1, max_size=25)


@given(WEIGHTED_SCORES, WEIGHTED_SCORES)
def test_roc_areas_agree_with_scikit_learn(positives, negatives):
    scores, weights = np.array(positives + negatives, float).T
    is_positive, ours = np.arange(len(scores)) < len(positives), np.where(scores, scores, MISSED)
    area = curve(
        ours[is_positive],
        ours[~is_positive],
        positive_weights=weights[is_positive],
        negative_weights=weights[~is_positive],
    ).area
    assert area == pytest.approx(roc_auc_score(is_positive, scores, sample_weight=weights))


def test_youden_and_the_corner_can_differ():
    # At 9: sensitivity 0.6 with no false positive. At 5: 0.8 with 0.3.
    result = curve(np.array([9] * 6 + [5] * 2 + [1] * 2, float), np.array([5] * 3 + [1] * 7, float))
    assert (result.youden_threshold, result.corner_threshold) == (9, 5)


@pytest.fixture
def cases():
    """Masses score 90, 60, 30 and nothing; four searched images have false marks 80, 40, 20."""
    return [
        case(
            [lesion(50, 50, is_malignant=True)],
            [mark(50, 50, 90), mark(55, 55, 85), mark(150, 150, 80)],
        ),
        case(
            [lesion(50, 50), lesion(150, 50, is_malignant=True)],
            [mark(60, 60, 60), mark(150, 50, 30)],
            density="d",
        ),
        case(
            [lesion(50, 50, "distortion"), lesion(90, 90, "calcification")],
            [mark(50, 50, 99), mark(90, 90, 40)],
        ),
        case([], [mark(10, 10, 20)]),
        case([lesion(50, 50)], failed=True),
        case([], failed=True),
        case([], [mark(10, 10, 95)], kinds=frozenset({"mass"})),
        case([], [mark(10, 10, 96)], kinds=None),
    ]


def test_an_froc_worked_out_by_hand(cases):
    result = froc(resampler(cases), tally(cases, "mass"), THRESHOLD)
    sensitivities = {point.false_rate: point.sensitivity.value for point in result.curve}
    assert [sensitivities[rate] for rate in (0, 0.2, 0.25, 0.45, 0.5, 3)] == [
        0.25,
        0.25,
        0.5,
        0.5,
        0.75,
        0.75,
    ]
    assert [point.false_rate for point in result.points] == [0.25, 0.5, 1, 2, 3]
    point = result.configured
    assert (point.lesions, point.images, result.highest_false_rate) == (4, 4, 0.75)
    assert (point.sensitivity.value, point.false_marks_per_image.value) == (0.5, 0.25)


def test_marks_on_benign_lesions_are_not_false_for_the_malignant_froc(cases):
    point = froc(resampler(cases), malignant_only(tally(cases, "mass")), THRESHOLD).configured
    assert (point.lesions, point.sensitivity.value, point.false_marks_per_image.value) == (
        2,
        0.5,
        0.25,
    )


def test_the_threshold_for_a_chosen_rate_and_the_breakdowns(cases):
    kind = measure(resampler(cases), cases, {"mass": THRESHOLD}, Choices(0.5)).kinds["mass"]
    assert (kind.operating_points[-1].threshold, kind.images_left_out) == (30, 2)
    assert (kind.sizes.lesions, kind.sizes.median_ratio) == (2, 0.5)
    parts = breakdowns(resampler(cases), cases, "mass", 30)
    assert [(p.name, p.lesions, p.sensitivity.value) for p in parts["density"]] == [
        ("d", 2, 1),
        ("unknown", 2, 0.5),
    ]
    assert [(p.name, p.lesions) for p in parts["lesion size"]] == [("20 to 30 mm", 4)]


def test_false_marks_by_study():
    cases = [
        case([], [mark(9, 9, 60), mark(99, 99, 70)], patient="A"),
        case([], [mark(9, 9, 60)], patient="A"),
        case([], [mark(9, 9, 49)], patient="B"),
        case([lesion(50, 50)], [mark(50, 50, 90)], patient="C"),
        case([], failed=True, patient="D"),
    ]
    result = burden(resampler(cases), cases, "mass", THRESHOLD)
    assert (result.studies, result.false_marks_per_study.value) == (3, 1)
    assert (result.normal_studies, result.normal_studies_without_mark.value) == (2, 0.5)


def test_outcomes_without_boxes_give_an_roc_for_image_breast_and_study():
    scores = {("A", "L", 1): (90, 10), ("A", "R", 0): (20, 30), ("B", "L", 0): (50, 5)}
    cases = [
        case(
            [],
            [mark(9, 9, score)],
            patient=patient,
            laterality=side,
            is_malignant=bool(sick),
            kinds=None,
        )
        for (patient, side, sick), pair in scores.items()
        for score in pair
    ]
    found = roc_populations(resampler(cases), cases, ["mass"])
    areas = {
        question: roc(resampler(cases), question, each).area.value
        for question, each in found.items()
    }
    assert areas == {
        ("malignant", "image"): 5 / 8,
        ("malignant", "breast"): 1,
        ("malignant", "study"): 1,
    }


def half_found(copies):
    return [
        case([lesion(50, 50)], [mark(50, 50, 90)] * (patient % 2), patient=str(patient))
        for patient in range(100)
        for _ in range(copies)
    ]


def test_the_bootstrap_draws_patients_not_images():
    once, thrice = (
        froc(resampler(c), tally(c, "mass"), THRESHOLD).configured.sensitivity
        for c in map(half_found, (1, 3))
    )
    assert once.sampling == thrice.sampling == pytest.approx((0.402, 0.598), abs=0.015)


@pytest.mark.parametrize(
    ("found", "lesions", "low"), [(5, 5, 0.478), (20, 20, 0.832), (19, 20, 0.751)]
)
def test_few_misses_and_no_false_marks_are_no_certainty(found, lesions, low):
    cases = [case([lesion(50, 50)], [mark(50, 50, 90)] * (n < found)) for n in range(lesions)]
    point = froc(resampler(cases), tally(cases, "mass"), THRESHOLD).configured
    assert point.sensitivity.sampling == pytest.approx((low, 1), abs=0.001)
    assert point.false_marks_per_image.sampling == pytest.approx((0, 3.689 / lesions), abs=0.001)


def test_an_roc_runs_on_through_what_got_no_score():
    cases = [case([lesion(50, 50)], [mark(50, 50, 90)]), case([lesion(50, 50)]), case()]
    scores = roc_populations(resampler(cases), cases, ["mass"])["mass", "image"]
    result = roc(resampler(cases), ("mass", "image"), scores)
    assert (result.area.value, result.area.sampling) == (0.75, None)
    assert [result.curve[n].sensitivity.value for n in (0, 50, 100)] == [0.5, 0.75, 1]


def test_trials_give_bands_an_area_distribution_and_undecided_cases():
    cases = [
        case([lesion(50, 50)], [mark(50, 50, 90, (90, 90, 90, 90))]),
        case([lesion(50, 50)], [mark(50, 50, 55, (60, 45, 35, 60))]),
        case([], [mark(50, 50, 40, (40, 40, 40, 40))]),
    ]
    sampler, counted = resampler(cases, trials=4), tally(cases, "mass")
    sensitivity = froc(sampler, counted, THRESHOLD).configured.sensitivity
    assert (sensitivity.value, sensitivity.measurement) == (1, (0.5, 1))
    result = roc(
        sampler, ("mass", "image"), roc_populations(sampler, cases, ["mass"])["mass", "image"]
    )
    assert (result.area_by_trial, result.area.measurement) == ((1, 1, 0.5, 1), (0.5, 1))
    assert [each.case for each in failures(counted, THRESHOLD, 0.9).undecided] == [cases[1].number]
    lenient = resampler(cases, trials=4, coverage=0.5)
    assert roc(
        lenient, ("mass", "image"), roc_populations(lenient, cases, ["mass"])["mass", "image"]
    ).area.measurement == (1, 1)


def test_failures_put_malignant_misses_and_strong_false_marks_first(cases):
    result = failures(tally(cases, "mass"), 35, 0.9)
    assert [(each.is_malignant, each.score) for each in result.misses] == [(True, 30), (None, None)]
    assert [each.score for each in result.false_marks] == [80, 40]


def test_a_paired_difference_is_sharper_than_either_figure():
    first = half_found(1)
    second = [
        case([lesion(50, 50)], [mark(50, 50, 90)], patient=c.truth.patient) if n < 20 else c
        for n, c in enumerate(first)
    ]
    differences = compare(
        resampler(first), Arm(first, {"mass": THRESHOLD}), Arm(second, {"mass": THRESHOLD})
    )
    [found] = (each for each in differences if each.figure == "mass: sensitivity, as configured")
    assert (found.first, found.second, found.second_minus_first.value) == (
        0.5,
        0.6,
        0.1,
    )
    # Either figure alone is uncertain by 0.1 each way.
    assert found.second_minus_first.sampling == pytest.approx((0.045, 0.16), abs=0.012)


def test_a_parameters_effect_counts_marks_that_come_and_go():
    before = [
        case([lesion(50, 50)], [mark(50, 50, 60), mark(9, 9, 55)]),
        case([], [mark(9, 9, 10)]),
    ]
    after = [
        case([lesion(50, 50)], [mark(50, 50, 40), mark(10, 10, 56)]),
        case([], [mark(9, 9, 70)]),
    ]
    result = effect(1.2, before, after, ["mass"])
    assert (result.marks_changed_per_100_images, result.mean_score_change) == (100, 32)
    assert (result.sensitivity_change, result.false_marks_change) == (-1, 0.5)
