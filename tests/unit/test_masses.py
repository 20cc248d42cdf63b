"""Every method of finding, outlining and classifying a mass."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft
from scipy.special import expit
from scipy.stats import norm

from node.config.loading import load_config
from node.errors import InputError
from node.results.vocabulary import DESCRIPTORS, QUANTITIES
from processing.anatomy.breast import find_breast
from processing.assessment.overlap import dice
from processing.masses import bayes, contours, features, iris
from processing.masses.candidates import NIPPLE_LOGIT, Candidate, Scene
from processing.masses.descriptors import TERMS, described
from processing.masses.look import FEATURES, OUTLINERS, Look
from processing.masses.view import MassView
from processing.phantom import MASS_DIAMETER_MM
from processing.pipeline import analyse_image, mass_stage
from processing.polygons import UNIT_CIRCLE, middle
from processing.settings import AnalysisSettings
from processing.windows import Pose
from tests.support.images import NO_TRIALS
from tests.support.studies import X_MM, Y_MM, mammogram, pixels_of

AT_MM = (55, 90)
GREYS = np.arange(256)


def searched(pixels=None, trials=0, **masses):
    own = AnalysisSettings(trials=trials, masses=masses)
    image = mammogram(pixels_of(mass_mm=AT_MM) if pixels is None else pixels)
    result = analyse_image(image, own, [mass_stage(own)]).result
    assert not result.failures
    return result


@pytest.mark.parametrize(
    "methods",
    [
        {},
        {"method": "iris", "outline": "region-growing", "classifier": "haralick"},
        {"method": "iris", "outline": "chan-vese", "classifier": "fractal"},
    ],
    ids=str,
)
def test_each_method_finds_and_measures_a_plain_mass(methods):
    mass = searched(trials=3, **methods).findings[0]
    assert mass.is_required
    assert math.dist(mass.geometry.centre, AT_MM) < 2
    values = mass.estimates
    assert values["long_axis"] == pytest.approx(MASS_DIAMETER_MM, rel=0.35)
    assert values["area"] == pytest.approx(values["long_axis"] * values["short_axis"] * 0.78, 0.15)
    assert values["nipple_distance"] == pytest.approx(math.dist(AT_MM, (110, 110)), abs=8)
    assert all(each.uncertainty and each.name in QUANTITIES for each in mass.quantities)
    assert ("mass_degree" in values) == (methods.get("method") == "iris")


@pytest.mark.parametrize("method", ["network", "iris"])
def test_a_large_mass_gets_one_mark(method):
    pixels = pixels_of() + np.float32(0.3 * expit(25 - np.hypot(X_MM - 52, Y_MM - 112)))
    marks = searched(pixels, method=method).marks
    assert sum(math.dist(mark.geometry.centre, (52, 112)) < 25 for mark in marks) == 1


def test_the_named_operating_points_are_ordered_and_a_threshold_overrides_them():
    def threshold(**masses):
        return mass_stage(AnalysisSettings(masses=masses)).algorithm.threshold

    named = [threshold(operating_point=each) for each in ("sensitive", "balanced", "specific")]
    assert named[0] < named[1] == threshold() < named[2]
    assert threshold(operating_point="specific", threshold=7) == 7


def test_the_iris_filters_rules_can_be_replaced(tmp_path):
    (tmp_path / "own.txt").write_text("IF core area IS above 50 mm2 THEN tissue")
    (tmp_path / "node.toml").write_text('[analysis.masses]\nrules_file = "own.txt"')
    rules = load_config(tmp_path / "node.toml").analysis.masses.rules
    marks = searched(method="iris", rules=rules).marks
    assert all(math.dist(mark.geometry.centre, AT_MM) > 5 for mark in marks)
    (tmp_path / "own.txt").write_text("\nIF contrast IS above 1 THEN malignant")
    with pytest.raises(InputError, match="line 2: after THEN comes mass, tissue or required"):
        load_config(tmp_path / "node.toml")


def histogram(*gaussians):
    return sum(weight * norm.pdf(GREYS, mean, sigma) for weight, mean, sigma in gaussians)


@settings(max_examples=15)
@given(st.floats(90, 150), st.floats(60, 80), st.floats(0.03, 0.2))
def test_the_bayes_threshold_lies_where_the_upper_gaussians_cross(normal, gap, weight):
    fit = bayes.fit_gaussians(histogram((1, 12, 3), (0.6, normal, 14), (weight, normal + gap, 14)))
    crossing = normal + gap / 2 + 14**2 / gap * np.log(0.6 / weight)
    assert fit.threshold == pytest.approx(crossing, abs=0.5)
    assert min(fit.correlation, fit.tissue_correlation) > 0.999


def test_means_on_one_side_of_the_crossing_make_a_normal_image():
    assert bayes.fit_gaussians(histogram((1, 12, 3), (1, 120, 14), (0.2, 130, 25))).threshold > 255


def blocks():
    """A breast of even grey with a mass, a speck and a muscle, and a label beside it."""
    grey = np.where(np.hypot(X_MM, Y_MM - 100) < 90, 0.4, 0.03)
    muscle = X_MM + Y_MM < 50
    for radius_mm, (x, y) in ((14, AT_MM), (0.7, (30, 140)), (6, (135, 15))):
        grey[np.hypot(X_MM - x, Y_MM - y) < radius_mm] = 0.8
    grey[muscle] = 0.9
    noisy = grey + np.random.default_rng(0).normal(0, 0.08, grey.shape) * grey
    return np.clip(noisy, 0, 1).astype(np.float32), muscle


def test_the_bayes_mask_holds_the_mass_and_no_label_muscle_or_speck():
    pixels, muscle = blocks()
    segmentation = bayes.Segmentation(replace(find_breast(mammogram(pixels)), muscle=muscle))
    [found] = segmentation.candidates()
    assert found.centre_mm == pytest.approx(AT_MM, abs=0.5)
    assert found.diameter_mm == pytest.approx(28, abs=1.5)
    elsewhere = Candidate(0, np.add((30, 140), 5 * UNIT_CIRCLE))
    assert segmentation.narrowed([elsewhere, found]) == [found]


@pytest.mark.parametrize("methods", [{"method": "bayes"}, {"narrowed": True}], ids=str)
def test_a_search_above_the_bayes_threshold_says_that_it_is_limited(methods):
    result = searched(blocks()[0], **methods)
    assert any(math.dist(each.geometry.centre, AT_MM) < 2 for each in result.findings)
    assert "Bayes threshold" in result.outcomes[0].reason
    assert "correlation of its fit" in result.notes[0]


@given(st.floats(0.01, 100))
def test_the_iris_filter_answers_to_shape_and_not_to_contrast(contrast):
    y, x = np.indices((61, 61)) - 30
    everywhere = np.ones(x.shape, bool)

    def output(image):
        return iris.convergence(np.float32(contrast * image), everywhere, 3, 12)[30, 30]

    assert output(np.exp(-(x**2 + y**2) / 100)) > 0.97
    assert output(-np.exp(-(x**2 + y**2) / 100)) < -0.97
    assert output(np.exp(-(x**2) / 100)) == pytest.approx(2 / np.pi, abs=0.03)
    assert output(x) == pytest.approx(0, abs=0.01)


def oval_window(pose=None):
    """An oval on a slope, proposed as a disc beside its centre."""
    oval = np.hypot((X_MM - 55) / 11, (Y_MM - 90) / 7) < 1
    pixels = (pixels_of() * (1 + 0.5 * oval) * (1 + X_MM / 500)).astype(np.float32)
    scene = Scene(mammogram(pixels), find_breast(mammogram(pixels)), 51.2)
    window = scene.window(Candidate(0, np.add((56.5, 89), 9 * UNIT_CIRCLE)))
    return replace(window, poses=(pose,)) if pose else window


@pytest.mark.parametrize("pose", [Pose(), Pose(70, is_mirrored=True)], ids=str)
@pytest.mark.parametrize("method", ["network", "region-growing", "chan-vese"])
def test_each_outline_follows_an_oval_in_any_pose(method, pose):
    look = Look.at(oval_window(pose), mass_stage(NO_TRIALS).model, NO_TRIALS.masses)
    outline_mm, view = OUTLINERS[method](look), MassView.of(look.window)
    assert middle(outline_mm) == pytest.approx(AT_MM, abs=0.8)
    assert dice(view.mask(outline_mm), view.mask(AT_MM + UNIT_CIRCLE * (11, 7))) > 0.85


@pytest.mark.parametrize("fill", [0.0, 0.5], ids=["air", "flat"])
def test_a_window_that_shows_nothing_still_gives_numbers(fill):
    window = oval_window(Pose())
    blank = replace(window, pixels=window.pixels * 0 + fill, mask=window.mask & bool(fill))
    look = Look.at(blank, mass_stage(NO_TRIALS).model, NO_TRIALS.masses)
    values = [*look.sighting.symptoms.values(), bayes.read(blank).logit]
    for outliner in OUTLINERS.values():
        values += [x for read in FEATURES.values() for x in read(look, outliner(look)).values()]
    assert np.isfinite(values).all()


def test_only_what_is_as_small_as_a_nipple_is_discounted_there():
    image = mammogram(pixels_of())
    scene = Scene(image, replace(find_breast(image), nipple_mm=(110, 110)), 51.2)

    def prior(x_mm, radius_mm):
        return scene.window(Candidate(0, np.add((x_mm, 110), radius_mm * UNIT_CIRCLE))).prior_logit

    assert [prior(106, 5), prior(106, 14), prior(95, 5)] == [NIPPLE_LOGIT, 0, 0]


def test_haralick_features_of_stripes():
    stripes = np.float32(np.indices((40, 40))[1] // 2 % 2)
    values = features.haralick(stripes, np.ones(stripes.shape, bool))
    # One direction in four pairs like with like; the others pair level 0 with 15.
    expected = {"contrast": 0.75 * 225, "correlation": -0.5, "energy": 2 * (3**2 + 1) / 8**2}
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize("hurst", [0.4, 0.6])
def test_the_fractal_dimension_of_a_brownian_surface(hurst):
    frequency = np.hypot(fft.fftfreq(1024)[:, None], fft.rfftfreq(1024))
    frequency[0, 0] = np.inf
    white = fft.rfft2(np.random.default_rng(0).standard_normal((1024, 1024)))
    surface = np.float32(fft.irfft2(white * frequency ** -(hurst + 1)))[::4, ::4]
    measured = features.surface_dimension(surface, np.ones(surface.shape, bool))
    assert measured == pytest.approx(3 - hurst, abs=0.06)


def test_the_fractal_dimension_of_a_line_a_gasket_and_a_plane():
    y, x = np.indices((128, 128))
    dimensions = [features.box_dimension(each) for each in (y == x, y & x == 0, y >= 0)]
    assert dimensions == pytest.approx([1, np.log2(3), 2])


def test_a_contour_is_one_pixel_thick():
    assert contours.boundary(np.pad(np.ones((5, 5), bool), 1)).sum() == 16


def test_a_view_maps_outlines_both_ways():
    [view] = MassView.in_poses(oval_window(Pose(200, is_mirrored=True)))
    outline_mm = AT_MM + UNIT_CIRCLE * (9, 4)
    again = view.outline_mm(view.mask(outline_mm))
    assert np.ptp(again, axis=0) == pytest.approx([18, 8], abs=0.6)
    assert middle(again) == pytest.approx(AT_MM, abs=0.15)


@pytest.mark.parametrize(
    ("text", "shapes", "margins"),
    [
        ("LOBULATED-IRREGULAR; OBSCURED-ILL_DEFINED", "oval irregular", "obscured indistinct"),
        ("Round, microlobulated", "round", "microlobulated"),
        ("SPIC", "", "spiculated"),
        ("background tissue", "", ""),
    ],
)
def test_readers_words_become_todays_terms(text, shapes, margins):
    assert [described(text, each) for each in TERMS] == [{*x.split()} for x in (shapes, margins)]
    assert {name: tuple(codes) for name, (_, codes) in DESCRIPTORS.items()} == TERMS
