"""Microcalcifications: the wavelets, the singles, the features and the stage."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import KDTree

from processing.anatomy.breast import find_breast
from processing.calcifications import features, grouping, singles
from processing.calcifications.model import shipped_model
from processing.calcifications.singles import Field, Singles
from processing.calcifications.stage import CUT_SHORT, MORE_CLUSTERS, MOST_MARKS, ClusterStage
from processing.calcifications.symptoms import SYMPTOMS
from processing.calcifications.wavelets import Decomposition
from processing.fuzzy import variables
from processing.images import Mammogram, blurred
from processing.phantom import CLUSTER_COUNT, phantom, with_cluster
from processing.pipeline import analyse_image
from processing.records import NoiseModel, Status
from processing.settings import AnalysisSettings, ClusterSettings
from processing.uncertainty.noise import estimate_noise
from processing.uncertainty.redrawing import draw_noise
from tests.support.images import NO_TRIALS, analysed, sample

PLACE_MM = (50.0, 60.0)
NOISE = NoiseModel((0.2, 0.8), (0.004, 0.016), (0.1, 0.1), ((0.07, 1),))


@cache
def tissue(spacing_mm=0.1):
    """A part of the phantom, with its skin line."""
    whole = phantom(is_oblique=False, mass_mm=None, seed=3, spacing_mm=spacing_mm)
    return whole[round(60 / spacing_mm) : round(160 / spacing_mm), : round(125 / spacing_mm)]


def image(pixels, spacing_mm=0.1):
    """Its source positions are millimetres."""
    return Mammogram(np.float32(pixels), (spacing_mm, spacing_mm), np.eye(2, 3), "L CC")


def search(mammogram, **settings):
    breast = find_breast(mammogram)
    stage = ClusterStage(shipped_model(), ClusterSettings(**settings))
    return stage.detect(mammogram, breast, estimate_noise(mammogram, breast))


def required(pixels, spacing_mm=0.1, **settings):
    return [f for f, _ in search(image(pixels, spacing_mm), **settings).found if f.is_required]


def speck(x_px, y_px, sigma_px, side=64):
    y, x = np.indices((side, side))
    return np.exp(-((x - x_px) ** 2 + (y - y_px) ** 2) / (2 * sigma_px**2)).astype("f4")


def noisy(clean, seed=0):
    return clean + draw_noise(NOISE, clean, 0.1, np.random.default_rng(seed))


def test_without_noise_the_transform_gives_the_image_back():
    pixels = np.random.default_rng(0).random((40, 50), "f4")
    silent = replace(NOISE, sigmas=(0, 0))
    assert Decomposition(pixels, 0.1, silent).denoised == pytest.approx(pixels, abs=1e-5)


def test_thresholds_follow_the_noise_curve():
    """What is signal in the dark is noise in the light."""
    kept = []
    for grey in (0.2, 0.8):
        flat = np.full((128, 128), grey, "f4")
        assert Decomposition(noisy(flat), 0.1, NOISE).denoised.std() < 0.5 * noisy(flat).std()
        kept.append(Decomposition(flat + 0.02 * speck(30, 30, 1, 128), 0.1, NOISE).detail[30, 30])
    assert kept[0] > 0.012
    assert kept[1] < 0.004


@given(st.integers(0, 999))
def test_no_bounded_bias_leaves_the_inner_cut(seed):
    steady = replace(NOISE, sigmas=(0.01, 0.01))
    pixels = noisy(0.5 + 0.1 * speck(30, 30, 1.5))
    low, high = Decomposition(pixels, 0.1, steady).detail_cut(0.3)
    pattern = np.sign(blurred(np.random.default_rng(seed).normal(size=(64, 64)), 0.3 + seed % 4))
    biased = Decomposition(pixels + 0.003 * pattern, 0.1, steady).detail
    assert (low - 1e-6 <= biased).all()
    assert (biased <= high + 1e-6).all()


def test_the_outer_cuts_hold_what_monte_carlo_gives_and_little_more():
    flat, peak = np.full((64, 64), 0.5, "f4"), 0.15 * speck(30, 30, 1.5)
    clean, draws = flat + peak, (noisy(flat, seed) + peak for seed in range(1000))
    peaks = [Decomposition(each, 0.1, NOISE).detail[30, 30] for each in draws]
    for alpha, sigmas in list(zip(variables.ALPHAS, variables.NORMAL_CUTS, strict=True))[1:-1]:
        low, high = (end[30, 30] for end in Decomposition(clean, 0.1, NOISE).detail_cut(0, sigmas))
        assert 1 <= (high - low) / np.ptp(np.quantile(peaks, [alpha / 2, 1 - alpha / 2])) < 1.6


def test_a_dead_pixel_is_repaired_and_the_smallest_calcification_is_not():
    pixels = noisy(0.3 + 0.3 * speck(20, 20, 0.5))
    pixels[40, 40] = 1
    repaired = singles.without_dead_pixels(pixels, NOISE)
    assert np.argwhere(repaired != pixels).tolist() == [[40, 40]]
    assert repaired[40, 40] == pytest.approx(0.3, abs=0.02)


def test_strips_give_what_one_pass_gives(monkeypatch):
    pixels = with_cluster(tissue(), 0.1, (50, singles.STRIP_PX * 0.1))
    field = Field(pixels, pixels > 0, 0.1, NOISE)
    in_strips = singles.singles_by_network(field, shipped_model().singles)
    monkeypatch.setattr(singles, "STRIP_PX", 4096)
    whole = singles.singles_by_network(field, shipped_model().singles)
    assert len(whole) >= CLUSTER_COUNT
    assert in_strips.chances == pytest.approx(whole.chances, abs=0.01)


def test_members_are_linked_by_distance():
    centres_mm = np.array([[0, 0], [1, 0], [5.9, 0], [10.8, 0], [15.9, 0], [0, 2], [7, 3.0]])
    found = Singles(centres_mm, np.array([0.9] * 5 + [0.3] * 2))
    chain = centres_mm[:4].tolist()
    assert grouping.members(found, np.zeros(2), 5, least=2).centres_mm.tolist() == chain
    assert grouping.members(found, np.zeros(2), 5, least=3).centres_mm.tolist() == [*chain, [0, 2]]


def test_areas_are_those_of_the_drawn_shapes():
    pixels = 0.4 + 0.2 * (speck(50, 50, 2, 200) + speck(150, 50, 3, 200) + speck(50, 150, 3, 200))
    field = Field(pixels, pixels > 0, 0.05, replace(NOISE, sigmas=(1e-4, 1e-4)))
    cluster = features.Cluster(field, np.array([[2.6, 2.5], [7.5, 2.5], [2.5, 7.45]]))
    assert cluster.centres_mm == pytest.approx(
        np.array([[50, 50], [150, 50], [50, 150]]) / 20 + 0.025
    )
    counted = cluster.counted()
    assert counted["count"] == 3
    assert counted["smallest_area"] == pytest.approx(np.pi * (1.177 * 0.1) ** 2, rel=0.25)
    assert counted["hull_area"] == pytest.approx(12.5 + 17.07 * 0.5 + np.pi / 4, rel=0.02)


def test_sum_entropy_is_haralicks():
    levels = np.random.default_rng(0).integers(0, 5, (9, 11))
    matrix = np.zeros((5, 5))
    for (y, x), level in np.ndenumerate(levels):
        for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1)):
            if y + dy < 9 and 0 <= x + dx < 11:
                matrix[level, levels[y + dy, x + dx]] += 1
    sums = np.array([np.fliplr(matrix).trace(k) for k in range(-4, 5)]) / matrix.sum()
    assert features.sum_entropy_bits(levels, levels >= 0) == pytest.approx(-sums @ np.log2(sums))


@pytest.mark.parametrize(
    ("spacing_mm", "method"),
    [
        (0.05, "network"),
        (0.07, "network"),
        (0.1, "network"),
        (0.14, "network"),
        (0.1, "thresholds"),
    ],
)
def test_a_cluster_is_marked_once_with_its_calcifications(spacing_mm, method):
    plain = tissue(spacing_mm)
    pixels = with_cluster(plain, spacing_mm, PLACE_MM)
    [mark] = required(pixels, spacing_mm, method=method)
    assert mark.geometry.centre == pytest.approx(PLACE_MM, abs=2.5)
    assert mark.quantity("count").estimate == len(mark.children)
    added = pixels - plain
    peaks = ndimage.center_of_mass(
        added, ndimage.label(added > 0.1)[0], range(1, 1 + CLUSTER_COUNT)
    )
    true_mm = (np.array(peaks)[:, ::-1] + 0.5) * spacing_mm
    errors_mm, _ = KDTree([each.geometry.centre for each in mark.children]).query(true_mm)
    assert (errors_mm < 0.16).sum() >= CLUSTER_COUNT - 2
    assert len(mark.children) <= 1.4 * CLUSTER_COUNT


def test_the_features_do_not_depend_on_the_window():
    pixels = with_cluster(tissue(), 0.1, PLACE_MM)
    [first], [second] = required(pixels), required(0.5 * pixels)
    for symptom in SYMPTOMS:
        assert second.estimates[symptom.name] == pytest.approx(first.estimates[symptom.name], 0.03)


def dead_pixels(canvas, rng):
    canvas[tuple(rng.normal([[600], [500]], 25, (2, 15)).astype(int))] = 0.5


def dust(canvas, rng):
    for y, x in rng.normal((600, 500), 25, (10, 2)).astype(int):
        canvas[y, x : x + 2] = 0.5


def clips(canvas, rng):
    for x in (470, 500, 530):
        cv2.line(canvas, (x, 580), (x + int(rng.integers(-9, 9)), 630), 0.6, 7)


def beads(canvas, rng):
    for x in range(380, 620, 24):
        cv2.circle(canvas, (x, 600), 5, 0.6, -1)


def coarse(canvas, rng):
    cv2.circle(canvas, (500, 600), 18, 0.25, 3)
    cv2.circle(canvas, (545, 620), 12, 0.3, -1)


def artery(canvas, rng):
    x = np.arange(200, 800)
    for side in (-6, 6):
        canvas[(600 + side + 30 * np.sin(x / 90)).astype(int), x] = 0.25 * (rng.random(600) < 0.6)
    canvas[:] = blurred(canvas, 0.8)


@pytest.mark.parametrize("mimic", [dead_pixels, dust, clips, beads, coarse, artery])
def test_what_mimics_a_cluster_is_not_marked(mimic):
    canvas = np.zeros_like(tissue())
    mimic(canvas, np.random.default_rng(0))
    assert required(np.clip(tissue() + canvas, 0, 1)) == []


def test_sharpened_noise_and_a_bright_skin_line_are_no_clusters():
    inside = (tissue() > 0).view(np.uint8)
    skin = inside - cv2.erode(inside, np.ones((15, 15)))
    assert (
        required(np.clip(tissue() + 2 * (tissue() - blurred(tissue(), 2)) + 0.2 * skin, 0, 1)) == []
    )


def test_the_real_full_resolution_image_gets_no_cluster():
    result = analysed(sample("ge_essential_presentation_jpegll"))
    assert [each.status for each in result.outcomes] == [Status.DONE] * 2
    assert [mark for mark in result.required_marks if mark.kind == "cluster"] == []


def test_more_clusters_than_can_be_marked_are_said_to_exist():
    pixels = tissue()
    for seed in range(MOST_MARKS + 3):
        pixels = with_cluster(pixels, 0.1, (15 + 20 * (seed % 4), 35 + 25 * (seed // 4)), seed)
    result = analyse_image(image(pixels), NO_TRIALS).result
    assert sum(mark.kind == "cluster" for mark in result.marks) == MOST_MARKS
    assert result.notes == (MORE_CLUSTERS,)


def test_a_segment_longer_than_a_window_is_marked_from_end_to_end():
    pixels = tissue()
    for seed, x_mm in enumerate(range(12, 90, 7)):
        pixels = with_cluster(pixels, 0.1, (x_mm, 50), seed)
    marks = required(pixels)
    x_mm = [x for mark in marks for x, _ in mark.geometry.outline]
    assert (min(x_mm) < 12, max(x_mm) > 89) == (True, True)
    assert any(CUT_SHORT in mark.explanation for mark in marks)


@pytest.mark.parametrize(
    ("spacing_mm", "status", "is_flagged"),
    [
        (0.15, Status.DONE, False),
        (0.151, Status.DONE, True),
        (0.25, Status.DONE, True),
        (0.26, Status.SKIPPED, True),
    ],
)
def test_coarse_pixels_limit_the_search_or_rule_it_out(spacing_mm, status, is_flagged):
    pixels = with_cluster(tissue(spacing_mm), spacing_mm, PLACE_MM)
    result = analyse_image(image(pixels, spacing_mm), NO_TRIALS).result
    assert (result.outcomes[1].status, bool(result.outcomes[1].reason)) == (status, is_flagged)
    assert any(mark.kind == "cluster" for mark in result.marks) == (status is Status.DONE)


def test_every_number_has_trials_around_it_and_the_papers_memberships():
    mammogram = image(with_cluster(tissue(), 0.1, PLACE_MM))
    stage = ClusterStage(shipped_model(), ClusterSettings())
    [mark] = analyse_image(mammogram, AnalysisSettings(trials=16), [stage]).result.required_marks
    assert all(16 <= quantity.uncertainty.trials <= 32 for quantity in mark.quantities)
    for symptom in SYMPTOMS:
        quantity = mark.quantity(symptom.name)
        (low, high), widest = quantity.memberships.inner, quantity.memberships.outer[0]
        assert low <= quantity.estimate <= high
        assert (widest == (low, high)) == symptom.is_systematic
        if not symptom.is_systematic:
            assert low == high
            bias = np.mean(quantity.samples["combined"]) - quantity.estimate
            assert abs(bias) < 3 * quantity.uncertainty.standard
    for name in ("malignant_degree", "benign_degree", "enhanced_peak"):
        quantity = mark.quantity(name)
        (low, high), (lowest, highest) = quantity.memberships.inner, quantity.memberships.outer[0]
        assert lowest <= low <= quantity.estimate + 1e-3 <= high + 2e-3 <= highest + 2e-3
