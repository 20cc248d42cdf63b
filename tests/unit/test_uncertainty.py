"""The budgets of whole images."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.stats import norm

from node.imaging.acquisition import read_acquisition
from processing.assessment.firmness import firmness
from processing.assessment.repeats import agreements, repeated_numbers
from processing.assessment.scoring import tally
from processing.examination import OUTSIDE_BAND_NOTE, Examination
from processing.pipeline import analyse_image, configured_stages, mass_stage
from processing.quantities import COMBINED, NOISE
from processing.records import Algorithm, ImageResult, Status
from processing.settings import AnalysisSettings, UncertaintySettings
from processing.uncertainty.budget import with_samples
from processing.uncertainty.intervals import standard_uncertainty
from processing.uncertainty.profiles import merge_curves
from processing.uncertainty.sources import IMAGE_NOISE
from tests.support.cases import THRESHOLD, case, lesion, mark, resampler
from tests.support.exposures import ALL_NOISE, CORRELATED
from tests.support.images import FEW_TRIALS, NO_TRIALS, left_cc, upright
from tests.support.studies import mammogram, pixels_of


@cache
def analysed(settings):
    return analyse_image(upright(left_cc()), settings).result


def test_trials_leave_the_estimates_alone():
    plain, tried = (analysed(each).marks[0] for each in (NO_TRIALS, FEW_TRIALS))
    assert plain.estimates == tried.estimates
    assert plain.geometry.outline == tried.geometry.outline
    assert plain.score.uncertainty is None


def test_each_source_moves_what_it_should():
    image = analysed(FEW_TRIALS)
    mass = image.marks[0]
    moving = {
        each.name: {share.name for share in each.uncertainty.budget if share.standard}
        for each in (mass.quantity("suspicion"), mass.quantity("area"), image.density.percent)
    }
    of_pixels = {"noise", "quantisation", "positioning", "augmentation", "window"}
    assert moving["suspicion"] >= of_pixels - {"quantisation"} | {"parameters"}
    assert moving["suspicion"].isdisjoint({"height", "pixel_size"})
    assert moving["area"] >= {"noise", "positioning", "height", "pixel_size"}
    assert moving["percent_dense"] <= of_pixels
    assert moving["percent_dense"] >= of_pixels - {"quantisation"}
    length, area = (
        mass.quantity(x).samples["height"][0] / mass.estimates[x] for x in ("long_axis", "area")
    )
    assert area == pytest.approx(length**2, abs=1e-4)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ({}, (1 - 75 / 650, 1)),
        ({"BodyPartThickness": 80, "DistanceSourceToDetector": 500}, (0.8, 1)),
        ({"BodyPartThickness": 0}, (1 - 75 / 650, 1)),
        ({"BodyPartThickness": 65, "EstimatedRadiographicMagnificationFactor": 1.07}, (0.95, 1.05)),
    ],
)
def test_the_unknown_height_follows_from_the_headers_geometry(header, expected):
    assert read_acquisition(left_cc(**header)).scale_range == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_the_fast_mode_agrees_with_the_reference_and_the_papers_recipe_is_off_centre():
    image = CORRELATED.exposed(mammogram(pixels_of(mass_mm=(50, 90))), 0)

    def areas(mode):
        settings = AnalysisSettings(trials=24, uncertainty=UncertaintySettings(mode=mode))
        seen = Examination(image, settings, [mass_stage(settings)])
        _, mass, *_ = seen.subjects()
        trials = seen.engine(mass).alone(ALL_NOISE)[NOISE]
        estimate = {each.name: each.estimate for each in mass.quantities}["area"]
        return np.array([each.values["area"] for each in trials]) - estimate

    fast, reference, paper = map(areas, ("fast", "reference", "paper"))
    assert 0.5 < standard_uncertainty(fast, 0) / standard_uncertainty(reference, 0) < 2
    assert not np.array_equal(fast, reference)
    assert abs(np.median(paper)) > 2 * paper.std() / len(paper) ** 0.5


def test_the_reference_mode_gives_every_number_a_budget():
    settings = AnalysisSettings(trials=2, uncertainty=UncertaintySettings(mode="reference"))
    image = analyse_image(mammogram(pixels_of(mass_mm=(50, 90))), settings).result
    for each in (*image.marks[0].quantities, image.density.grade):
        assert len(set(each.samples[COMBINED])) > 1
        assert {"noise", "positioning", "window"} < {x.name for x in each.uncertainty.budget}


def test_a_devices_profile_adds_its_band_and_flags_an_image_outside_it():
    image, own = upright(left_cc()), analysed(NO_TRIALS).noise

    def with_profile_of(device, gain):
        curves = [replace(own, sigmas=np.multiply(own.sigmas, gain))] * 10
        devices = UncertaintySettings(devices=(merge_curves(device, curves),))
        return analyse_image(image, AnalysisSettings(trials=2, uncertainty=devices)).result

    usual, quiet = with_profile_of(image.device, 1), with_profile_of(image.device, 0.5)
    assert usual.density.grade.uncertainty.share("device").nature == "systematic"
    assert (usual.notes, quiet.notes) == ((), (OUTSIDE_BAND_NOTE,))
    assert usual.marks[0].estimates == analysed(NO_TRIALS).marks[0].estimates
    assert with_profile_of("another", 0.5).noise == own


def test_borderline_and_firm_marks_are_compared_at_a_like_score():
    def seen(score, is_borderline, is_true):
        trials = np.linspace(-20, 20, 64) * (1 if is_borderline else 0.01) + score
        return case([lesion(50, 50)] * is_true, [mark(50, 50, score, tuple(trials.clip(0, 100)))])

    near = THRESHOLD + 5
    cases = [seen(near, True, x) for x in (0, 0, 0, 1)] + [seen(near, False, x) for x in (0, 1)]
    cases += [seen(99, False, 1) for _ in range(6)]
    found = firmness(resampler(cases), tally(cases, "mass"), THRESHOLD)
    assert (found.borderline, found.firm, found.alike) == (4, 8, 6)
    assert (found.borderline_wrong.value, found.firm_wrong.value) == (0.75, 0.125)
    assert (found.firm_wrong_alike.value, found.difference_alike.value) == (0.5, 0.25)
    assert firmness(resampler(cases[4:]), tally(cases[4:], "mass"), THRESHOLD) is None


@pytest.mark.parametrize("exposures", [3, 10])
def test_right_intervals_pass_the_check_by_repeats_however_short_the_series(exposures):
    def exposure(score):
        plain = mark(50, 50, score)
        values = tuple(score + norm.ppf(np.linspace(0.001, 0.999, 999)))
        score = with_samples(plain.score, {COMBINED: values, NOISE: values}, [IMAGE_NOISE], 0.9)
        return ImageResult((), (plain.with_quantity(score),))

    series = np.random.default_rng(0).normal(60, 1, (1500 // exposures, exposures)).tolist()
    numbers = [x for each in series for x in repeated_numbers(1, list(map(exposure, each)))]
    [found] = agreements(numbers, 0.9)
    assert found.covered_share == pytest.approx(found.expected_share, abs=0.025)
    assert found.observed_over_noise == pytest.approx(1, abs=0.07)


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
