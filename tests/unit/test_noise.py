from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy import fft

from processing.anatomy.breast import Breast
from processing.images import Mammogram
from processing.records import NoiseModel, Pattern
from processing.uncertainty.noise import estimate_noise
from processing.uncertainty.profiles import LEAST_IMAGES, merge_curves, with_profile
from processing.uncertainty.redrawing import Redrawing, draw_noise
from processing.uncertainty.sources import ACQUISITION
from processing.uncertainty.spectrum import noise_spectrum
from processing.windows import Window
from tests.support.exposures import (
    CORRELATED,
    WHITE,
    one_image_a_patient,
    read_upright,
    recovery_errors,
)

SIDE_PX, PIXEL_MM = 1024, 0.1
RAMP = np.tile(np.linspace(0.25, 0.75, SIDE_PX), (SIDE_PX, 1))


def tissue(contrast=0.03):
    per_px = np.hypot(fft.fftfreq(SIDE_PX)[:, None], fft.rfftfreq(SIDE_PX))
    white = np.random.default_rng(1).standard_normal(RAMP.shape)
    texture = fft.irfft2(fft.rfft2(white) * (per_px + 0.002) ** -1.5)
    return RAMP + contrast * texture / texture.std()


def exposed(clean, detector=CORRELATED, seed=0):
    return detector.exposed(Mammogram(clean, (PIXEL_MM,) * 2, np.eye(2, 3), "L CC"), seed)


def estimated(mammogram):
    return estimate_noise(mammogram, Breast(np.zeros((256, 256)), np.ones((256, 256), bool)))


def averaged(pixels, cell_px):
    return cv2.resize(pixels, None, fx=1 / cell_px, fy=1 / cell_px, interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("detector", [WHITE, CORRELATED])
@pytest.mark.parametrize("contrast", [0, 0.035])
def test_neither_tissue_nor_edges_pass_for_noise(detector, contrast):
    clean = tissue(contrast)
    clean[:, ::400] += 0.15
    model = estimated(exposed(clean, detector))
    np.testing.assert_allclose(model.sigmas, detector.sigmas(np.array(model.grey_levels)), 0.1)
    survives = averaged(detector.noise(RAMP.shape, np.random.default_rng(0)), 8).std()
    assert noise_spectrum(model, 0.8, (64, 64)).mean() ** 0.5 == pytest.approx(survives, rel=0.2)
    assert not model.patterns


@pytest.mark.parametrize("detector", [WHITE, CORRELATED])
def test_noise_that_is_added_to_real_images_is_recovered_in_quadrature(detector):
    for path in one_image_a_patient()[:3]:
        assert np.abs(recovery_errors(read_upright(path), detector)).max() < 0.1


def test_a_periodic_pattern_is_found_and_is_not_taken_for_noise():
    y_mm, x_mm = np.indices(RAMP.shape) * PIXEL_MM
    lined = estimated(exposed(tissue() + 0.006 * np.sin(2 * np.pi * (0.4 * x_mm + 3.1 * y_mm))))
    [pattern] = lined.patterns
    assert np.abs(pattern.cycles_per_mm) == pytest.approx([0.4, 3.1], abs=0.04)
    assert np.prod(pattern.cycles_per_mm) > 0
    assert pattern.amplitude == pytest.approx(0.006, rel=0.15)
    np.testing.assert_allclose(lined.sigmas, estimated(exposed(tissue())).sigmas, 0.1)


def test_a_pattern_comes_again_as_strong_as_averaging_leaves_it():
    lines = 0.01 * np.cos(2 * np.pi * 1.1 * PIXEL_MM * np.arange(400)) * np.ones((400, 1))
    model = NoiseModel((0.5,), (0,), (PIXEL_MM,) * 2, patterns=(Pattern((1.1, 0), 0.01),))
    window = Window(np.full((100, 100), 0.5, "f4"), None, 0.4, (0, 0), (0, 1), (), model)
    [source] = (each for each in ACQUISITION if each.name == "pattern")
    drawn = source.perturb(window, np.random.default_rng(0)).pixels
    assert drawn.std() == pytest.approx(averaged(lines, 4).std(), rel=0.03)
    assert source.nature == "systematic"


def test_the_step_between_grey_levels_is_read_from_the_pixels():
    image = exposed(tissue())
    coarse = replace(image, pixels=np.rint(image.pixels * 255) / np.float32(255))
    assert estimated(coarse).grey_step == pytest.approx(1 / 255, rel=0.01)


@pytest.mark.parametrize("cell_px", [1, 2.5, 4, 12])
def test_drawn_noise_is_as_strong_as_the_images_after_averaging(cell_px):
    flat = np.full(RAMP.shape, 0.5)
    image = exposed(flat)
    drawn = draw_noise(estimated(image), flat[:193, :193], 0.1 * cell_px, np.random.default_rng(1))
    assert drawn.std() == pytest.approx(averaged(image.pixels, cell_px).std(), rel=0.1)


def test_a_redrawn_image_changes_by_its_noise_and_is_no_noisier_and_keeps_its_specks():
    clean = tissue()
    clean[500:503, 500:503] += 0.2
    image = exposed(clean)
    model = estimated(image)
    again = Redrawing(image.pixels, PIXEL_MM, model).drawn(np.random.default_rng(0))
    assert (again - image.pixels).std() == pytest.approx((image.pixels - clean).std(), rel=0.08)
    np.testing.assert_allclose(estimated(replace(image, pixels=again)).sigmas, model.sigmas, 0.08)
    assert again[500:503, 500:503].mean() == pytest.approx(clean[500:503, 500:503].mean(), abs=0.02)


def curve(gain, darkest=0.3):
    levels = np.linspace(darkest, darkest + 0.3, 8)
    return NoiseModel(tuple(levels), tuple(gain * 0.01 * np.sqrt(levels)), (PIXEL_MM,) * 2)


def test_a_devices_band_holds_its_further_images_and_no_others():
    gains = np.random.default_rng(0).lognormal(0, 0.08, 230)
    profile = merge_curves("device", [curve(gain) for gain in gains[:30]])
    np.testing.assert_allclose(profile.sigmas, 0.01 * np.sqrt(profile.grey_levels), 0.03)
    assert sum(with_profile(curve(gain), profile).is_outside_band for gain in gains[30:]) <= 5
    for other in (curve(1.5), curve(0.6), curve(1, darkest=0.65)):
        assert with_profile(other, profile).is_outside_band
    assert with_profile(curve(1), profile).band_share == pytest.approx(0.2, abs=0.05)


def test_few_images_give_no_profile():
    assert merge_curves("device", [curve(1)] * LEAST_IMAGES)
    assert merge_curves("device", [curve(1)] * (LEAST_IMAGES - 1)) is None
    assert merge_curves("device", []) is None
