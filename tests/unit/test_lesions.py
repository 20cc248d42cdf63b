"""One lesion in two views, and the suspicion of breasts and studies."""

from dataclasses import replace

import pytest

from processing.lesions import STALE_CALIBRATION, calibration_key
from processing.pipeline import failed_image
from processing.quantities import COMBINED
from processing.settings import AnalysisSettings
from processing.views import Exposure, View
from tests.support.images import NO_TRIALS
from tests.support.studies import marked, phantom_view, retaken, studied


def test_marks_as_far_from_the_nipple_are_one_lesion_that_counts_once():
    cc = marked("L CC", (20, 5), (70, 30), suspicion=0.5)
    result = studied(cc, marked("L MLO", (72, -20), suspicion=0.9))
    [match] = result.matches
    assert (match.side, match.marks) == ("L", {"L CC": "mass-2", "L MLO": "mass-1"})
    alone, joined = result.images["L CC"].findings
    assert (alone.explanation, joined.explanation) == ((), ("it is mass 1 of the L MLO",))
    assert result.score.estimate == pytest.approx(0.9 * 0.9)


def test_marks_of_other_kinds_or_sizes_and_optional_ones_are_not_matched():
    cc, mlo = marked("L CC", (50, 30)), marked("L MLO", (48, 35))
    [own] = mlo.result.findings
    x, y = own.geometry.centre
    larger = replace(own.geometry, outline=((x - 20, y - 20), (x + 20, y + 20), (x, y + 20)))
    for change in ({"kind": "cluster"}, {"geometry": larger}, {"operating_point": 1}):
        other = replace(mlo, result=replace(mlo.result, findings=(replace(own, **change),)))
        assert not studied(cc, other).matches
    assert studied(cc, mlo).matches
    assert not studied(cc, retaken(mlo, modifiers=("ID",))).matches


def test_a_partial_view_gives_no_distance_from_the_nipple():
    view = phantom_view("L CC", (55, 90))
    for each, has_distance in ((view, True), (retaken(view, is_partial=True), False)):
        mass = studied(each).images["L CC"].findings[0]
        assert ("nipple_distance" in mass.estimates) == has_distance


def test_a_sure_benign_mass_ranks_below_a_suspicious_one_in_every_trial():
    right = marked("R CC", (50, 0), score=99, trials=(99, 98), suspicion=0.1)
    left = marked("L CC", (50, 0), score=60, trials=(70, 10), suspicion=0.8)
    result = studied(right, left)
    assert [(each.side, each.score.estimate) for each in result.breasts] == [
        ("R", 0.099),
        ("L", 0.48),
    ]
    assert (result.score.estimate, result.score.samples[COMBINED]) == (0.48, (0.56, 0.098))


def test_a_searched_breast_without_a_finding_scores_0_and_a_failed_one_has_no_score():
    failed = [
        View(n, Exposure(*n.split()), failed_image("x", NO_TRIALS)) for n in ("R CC", "L MLO")
    ]
    right, left = studied(marked("L CC"), *failed).breasts
    assert (right.score, right.is_complete) == (None, False)
    assert (left.score.estimate, left.is_complete) == (0, False)


def test_a_probability_of_cancer_needs_a_calibration_for_this_very_model():
    def image(model, **masses):
        site = {"model": model, "certainty": 1, "suspicion": 2, "intercept": 0}
        settings = AnalysisSettings(trials=0, masses={"calibration": site, **masses})
        view = marked("L CC", (50, 0), score=80, suspicion=1 / 3)
        return studied(view, settings=settings).images["L CC"]

    version = calibration_key(NO_TRIALS)
    for fitting in (image(version), image(version, operating_point="sensitive")):
        assert fitting.findings[0].estimates["cancer_probability"] == pytest.approx(50)
    for stale in (
        image("0123456789ab"),
        image(version, classifier="fractal"),
        image(version, view_mm=90),
    ):
        assert "cancer_probability" not in stale.findings[0].estimates
        assert stale.notes == (STALE_CALIBRATION,)
