import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processing.assessment.reference import agreement, reader_aid, truth_effects
from processing.assessment.scoring import tally
from processing.assessment.truth import Box, fill, trace
from processing.assessment.voting import voted_label, voted_lesions
from tests.support.cases import THRESHOLD, case, lesion, mark, resampler


def by(reader, x, y, **more):
    return lesion(x, y, readers=frozenset({reader}), **more)


def square(low, high):
    mask = np.zeros((100, 100), bool)
    mask[low:high, low:high] = True
    return mask


@given(st.permutations(range(6)))
def test_lesions_are_merged_by_vote_in_any_order(order):
    marked = [
        by("a", 50, 50, is_malignant=True, core=Box(48, 48, 52, 52)),
        by("b", 52, 50, is_malignant=True, core=Box(50, 48, 54, 52)),
        by("c", 58, 50, is_malignant=False),
        by("a", 150, 50),
        by("b", 150, 54),
        by("c", 50, 150),
    ]
    first, second = voted_lesions([marked[index] for index in order], 3)
    assert (first.box, first.core, first.is_malignant) == (
        Box(42, 40, 62, 60),
        Box(49, 48, 53, 52),
        True,
    )
    assert (second.box.centre, second.readers) == ((150, 52), {"a", "b"})


def test_outlines_are_merged_pixel_by_pixel():
    marked = [
        by(name, 50, 50, traced=trace(square(40, high)))
        for name, high in zip("abc", (55, 60, 70), strict=True)
    ]
    [merged] = voted_lesions(marked, 3)
    np.testing.assert_array_equal(fill(merged.outlines, (100, 100)), square(40, 60))


def test_a_proven_lesion_is_kept_as_it_is_although_readers_missed_it():
    [merged] = voted_lesions([by("a", 55, 55), lesion(50, 50)], 5)
    assert (merged.box.centre, merged.readers) == ((50, 50), {"a"})


def test_a_tie_leaves_a_label_unknown():
    assert (voted_label(["a", "b", None]), voted_label([False, False, True])) == (None, False)


def test_agreement_on_anatomy():
    dice = agreement({"a": square(0, 10), "b": square(0, 10), "c": square(0, 20)})
    assert dice == {"a": 1, "b": 1, "c": pytest.approx(0.4)}


def test_what_the_cad_finds_and_a_reader_missed():
    readers = frozenset("ab")
    cases = [
        case([by("a", 50, 50)], [mark(50, 50, 90)], readers=readers),
        case([by("a", 50, 50)], [mark(50, 50, 20)], readers=readers),
        case([by("a", 50, 50)], [mark(50, 50, 90)], readers=frozenset("a")),
    ]
    a, b = reader_aid(tally(cases, "mass").targets, THRESHOLD)
    assert (a.lesions, a.missed) == (3, 0)
    assert (b.lesions, b.missed, b.cases) == (2, 2, (cases[0].number,))


def test_a_mark_near_the_edge_depends_on_the_truths_size_and_position():
    cases = [case([lesion(50, 50, core=Box(48, 48, 52, 52))], [mark(59, 50, 90)]), case()]
    effects = {
        each.change: each for each in truth_effects(resampler(cases), cases, "mass", THRESHOLD)
    }
    figures = {
        name: (each.sensitivity, each.false_marks_per_image) for name, each in effects.items()
    }
    assert figures["as given"] == figures["size x 1.25"] == (1, 0)
    assert figures["size x 0.8"] == figures["core only"] == (0, 0.5)
    random = effects["position and size random by 10%"]
    assert random.sensitivity == pytest.approx(0.67, abs=0.12)
    assert random.sensitivity_interval == (0, 1)
