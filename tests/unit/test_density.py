"""Density, the mixture's disc, and what a header says of the patient."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import Dataset

from node.datasets.arrays import load_mammogram
from node.datasets.folder import read_folder
from node.imaging.acquisition import read_acquisition
from node.imaging.building import item
from node.imaging.patient import agreed, read_given
from node.results.content import concept
from node.results.vocabulary import COMPOSITION, DENSITIES, Code
from processing.anatomy.breast import GRID_MM, find_breast
from processing.anatomy.density import ON_FILM, DensityScale, fit_scale
from processing.anatomy.disc import mixture_threshold
from processing.anatomy.tissue import fat_level
from processing.assessment.overlap import drawn
from processing.images import pixel_centres_mm
from processing.pipeline import analyse_image
from processing.quantities import COMBINED
from processing.records import CATEGORIES
from processing.settings import AnalysisSettings, DensitySettings
from processing.views import Given
from tests.support import needs
from tests.support.images import FEW_TRIALS, NO_TRIALS
from tests.support.studies import phantom_view, pixels_of, studied, view_of


@given(grade=st.floats(-5, 8))
def test_the_category_is_the_median_of_probabilities_that_add_up(grade):
    chances, category = ON_FILM.probabilities(grade), int(ON_FILM.categories(grade))
    assert chances.min() >= 0
    assert chances.sum() == pytest.approx(1)
    assert chances[:category].sum() <= 0.5 + 1e-9
    assert chances[category + 1 :].sum() <= 0.5 + 1e-9


def test_a_scale_is_recovered_from_its_own_draws():
    rng, true = np.random.default_rng(0), DensityScale((0.9, 1.3, 2.6), 0.2)
    grades = rng.uniform(0, 3.5, 3000)
    fitted = fit_scale(grades, [rng.choice(CATEGORIES, p=p) for p in true.probabilities(grades)])
    assert (*fitted.cuts, fitted.width) == pytest.approx((*true.cuts, true.width), abs=0.06)


@given(share=st.floats(0.15, 0.85), seed=st.integers(0))
def test_the_mixture_parts_gland_from_fat_in_any_proportion(share, seed):
    rng = np.random.default_rng(seed)
    is_dense = rng.random(5000) < share
    values = np.where(is_dense, rng.normal(1, 0.15, 5000), rng.normal(0, 0.1, 5000))
    found = values >= mixture_threshold(values, kernels=2, dense_kernels=1)
    assert (found == is_dense).mean() > 0.98


def test_the_fat_level_follows_the_thinning_and_not_the_gland():
    depth_mm = np.tile(np.arange(80, 0, -1, dtype="f4"), (100, 1))
    fat, dense = 0.5 - 0.3 * np.exp(-depth_mm / 9), np.zeros((100, 80), bool)
    dense[30:70, 30:60] = True
    fitted = fat_level(fat + 0.3 * dense, depth_mm > 4, dense, depth_mm)
    assert np.abs(fitted - fat)[depth_mm > 4].max() < 0.03


@pytest.mark.parametrize("method", ["network", "mixture"])
def test_real_dense_breasts_outrank_fatty_ones_and_the_percentage_is_the_drawn_area(method):
    settings = AnalysisSettings(trials=0, density=DensitySettings(method=method))
    images, readings = read_folder(needs.data("cbis-masses"), "validation"), {}
    for truth in "ad":
        for image in [each for each in images if each.truth.density == truth][:8:2]:
            result = analyse_image(load_mammogram(image), settings).result
            anatomy = result.anatomy
            breast, muscle, dense = (
                drawn(each, (800, 800))
                for each in ([anatomy.breast], [anatomy.pectoral], anatomy.dense)
            )
            drawn_percent = 100 * dense.sum() / (breast & ~muscle).sum()
            assert result.density.percent.estimate == pytest.approx(drawn_percent, abs=3)
            readings.setdefault(truth, []).append(result.density.grade.estimate)
    assert np.mean(readings["d"]) - np.mean(readings["a"]) > 1


def test_a_breast_averages_its_views_in_each_trial_and_the_study_takes_the_denser_breast():
    names = ("R CC", "R MLO", "L CC")
    views = [phantom_view(name, seed=seed, settings=FEW_TRIALS) for seed, name in enumerate(names)]
    right, left, study = (x.density for x in studied(*views, settings=FEW_TRIALS).compositions)
    percents = [view.result.density.percent for view in views]
    assert right.percent.samples[COMBINED] == pytest.approx(
        np.mean([each.samples[COMBINED] for each in percents[:2]], axis=0), abs=0.001
    )
    assert left.percent.estimate == percents[2].estimate
    assert study == max(right, left, key=lambda each: each.grade.estimate)
    assert min(share.standard for share in study.percent.uncertainty.budget[2:]) > 0


def test_neither_trials_nor_the_window_move_the_grade():
    def grade(pixels, settings=NO_TRIALS):
        return view_of("L CC", pixels, settings).result.density.grade.estimate

    plain = pixels_of()
    assert grade(plain, FEW_TRIALS) == grade(plain)
    assert grade((1.4 * plain - 0.05) * (plain > 0)) == pytest.approx(grade(plain), abs=0.1)


def test_a_bright_mass_does_not_make_the_rest_of_a_real_breast_fatty():
    images = [i for i in read_folder(needs.data("inbreast")) if i.truth.density in ("b", "c")]
    changes = []
    for image in images[::12]:
        plain = load_mammogram(image)
        breast = find_breast(plain)
        (dark, bright), centre = breast.tissue_levels, np.argwhere(breast.mask).mean(axis=0)[::-1]
        offsets_mm = pixel_centres_mm(breast.mask.shape, GRID_MM) - centre * GRID_MM
        is_mass = np.linalg.norm(offsets_mm, axis=-1) < 10
        before, after = (
            view_of(plain.view, pixels).result.density.percent.estimate
            for pixels in (
                breast.pixels,
                np.where(is_mass, bright + 0.5 * (bright - dark), breast.pixels),
            )
        )
        changes.append(after - before)
    assert np.abs(changes).mean() < 4
    assert min(changes) > -8


def context(*codes):
    name = concept(COMPOSITION)
    return [item(ConceptNameCodeSequence=name, ConceptCodeSequence=concept(c)) for c in codes]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ({"AcquisitionContextSequence": context(DENSITIES["c"])}, Given("c", "header")),
        (
            {"AcquisitionContextSequence": context(Code("F-01714", "SRT", "-"))},
            Given("d", "header"),
        ),
        ({"AcquisitionContextSequence": context(DENSITIES["a"], DENSITIES["b"])}, Given()),
        (
            {"AcquisitionContextSequence": context(Code("307429007", "SCT", "After menopause"))},
            Given(life_phase="menopause"),
        ),
        ({"PregnancyStatus": 3}, Given(life_phase="pregnancy")),
        ({"PregnancyStatus": 4}, Given()),
        ({"PatientAge": "999Y"}, Given()),
        ({"PatientAge": "052Y"}, Given(age_years=52)),
        (
            {"PatientAge": "000Y", "PatientBirthDate": "19700602", "StudyDate": "20200601"},
            Given(age_years=49),
        ),
        ({"PatientBirthDate": "00000000", "StudyDate": "20200601"}, Given()),
    ],
)
def test_what_a_header_gives(header, expected):
    assert read_given(item(**header), Given()) == expected


def test_the_user_wins_over_the_header_and_a_contradiction_gives_nothing():
    header = item(AcquisitionContextSequence=context(DENSITIES["c"]), PatientAge="052Y")
    assert read_given(header, Given("a", "user")) == Given("a", "user", 52)
    images = [Given("b", "header", 50), Given("c", "header", 51), read_given(Dataset(), Given())]
    assert agreed(images) == Given("c", "header")


@pytest.mark.parametrize("keyword", ["AcquisitionContextSequence", "ViewCodeSequence"])
def test_a_sequence_that_is_written_as_text_is_ignored(keyword):
    header = item(ViewPosition="CC")
    header.add_new(keyword, "LO", "dense")
    taken = read_acquisition(header)
    assert (taken.view, taken.given) == ("CC", Given())
