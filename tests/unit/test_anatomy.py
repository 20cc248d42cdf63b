"""Skin line, muscle, nipple and implant."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from node.datasets.arrays import load_mammogram
from node.datasets.folder import read_folder, true_anatomy
from node.results.vocabulary import CATEGORIES
from processing.anatomy.breast import GRID_MM, find_breast
from processing.anatomy.frame import Frame
from processing.anatomy.implant import find_implant
from processing.anatomy.pectoral import muscle_widths_mm
from processing.anatomy.survey import Survey
from processing.assessment.overlap import dice, drawn
from processing.outlines import outlines_mm
from processing.pipeline import analyse_image
from processing.records import Status
from tests.support import needs
from tests.support.images import NO_TRIALS
from tests.support.studies import (
    X_MM,
    Y_MM,
    mammogram,
    phantom_view,
    pixels_of,
    retaken,
    studied,
    view_of,
    with_implant,
)


def on_grid(outline):
    return drawn([tuple(map(tuple, np.array(outline) / GRID_MM))], X_MM.shape)


def test_an_oblique_view_has_a_muscle_and_a_cranio_caudal_one_has_none():
    oblique, straight = (phantom_view(name).result.anatomy for name in ("L MLO", "L CC"))
    assert dice(on_grid(oblique.breast), pixels_of("MLO") > 0) > 0.985
    assert dice(on_grid(oblique.pectoral), X_MM < 38 - 0.36 * Y_MM) > 0.9
    assert straight.pectoral == ()


def test_an_oblique_view_may_lack_its_muscle():
    assert view_of("L MLO", pixels_of("MLO")[:, 115:]).result.anatomy.pectoral == ()


@given(
    top=st.floats(8, 60), length=st.floats(40, 150), power=st.floats(0.8, 3), seed=st.integers(0)
)
def test_a_curved_edge_is_followed_through_noise_and_a_hole(top, length, power, seed):
    y_mm, x_mm = (np.indices((150, 80)) + 0.5) * 1.2
    widths_mm = top * np.clip(1 - (y_mm[:, 0] / max(length, top * power / 2)) ** power, 0, 1)
    logits = widths_mm[:, None] - x_mm - 0.3 + np.random.default_rng(seed).normal(0, 1, x_mm.shape)
    logits[5:9, :2] = -5
    found_mm = muscle_widths_mm(logits.astype("f4"), 1.2)
    assert np.abs(found_mm - widths_mm).mean() < 1


@pytest.mark.parametrize("angle_deg", [-15, 0, 20])
def test_a_nipple_in_profile_is_found_wherever_it_points(angle_deg):
    angle = np.radians(angle_deg)
    x_mm, y_mm = 110 * np.cos(angle), 110 + 78 * np.sin(angle)
    pixels = np.maximum(pixels_of(), 0.3 * (np.hypot(X_MM - x_mm, Y_MM - y_mm) < 4.5), dtype="f4")
    assert view_of("L CC", pixels).result.anatomy.nipple == pytest.approx((x_mm, y_mm), abs=3)


@pytest.mark.parametrize("name", ["CC", "MLO"])
@pytest.mark.parametrize("tile", [np.s_[:, :200], np.s_[:300], np.s_[250:]])
def test_a_tile_of_a_breast_is_searched_but_gets_no_density_nipple_or_position(tile, name):
    view = view_of(f"L {name}", pixels_of(name, mass_mm=(40, 110))[tile])
    result = studied(view, phantom_view(f"R {name}"))
    assert (view.result.density, view.result.anatomy.nipple) == (None, None)
    assert result.images[view.key].findings[0].categories.keys() & CATEGORIES == {"side"}
    for outcome in (result.compositions[1].outcome, result.pairs[name == "MLO"].outcome):
        assert outcome.status is Status.SKIPPED
        assert "only part of the breast" in outcome.reason
    assert result.is_complete


def test_a_tile_from_the_front_is_known_by_the_other_views():
    front, right = view_of("L CC", pixels_of()[:, 160:]), phantom_view("R CC")
    assert "unlike in size" in studied(front, right).pairs[0].outcome.reason
    assert studied(front, phantom_view("L MLO")).compositions[1].images == ("L MLO",)


def test_a_declared_implant_that_is_not_found_leaves_density_and_asymmetry_unassessed():
    result = studied(phantom_view("R CC"), retaken(phantom_view("L CC"), declares_implant=True))
    for each in (result.compositions[1], result.pairs[0]):
        assert "implant in the L CC was not found" in each.outcome.reason


@pytest.mark.parametrize("is_declared", [True, False])
def test_an_implant_is_masked_and_reported_and_the_mass_in_front_of_it_is_found(is_declared):
    pixels = with_implant(pixels_of(mass_mm=(80, 110)))
    result = analyse_image(mammogram(pixels, has_implant=is_declared), NO_TRIALS).result
    centres_mm = np.array([mark.geometry.centre for mark in result.marks])
    assert centres_mm[0] == pytest.approx([80, 110], abs=2)
    assert (np.hypot(*(centres_mm - [0, 110]).T) > 50).all()
    assert "implant masked" in result.notes[0]
    assert dice(on_grid(result.anatomy.implant.outline), pixels > 0.97) > 0.93
    assert not any(on_grid(each)[pixels > 0.97].any() for each in result.anatomy.dense)


def test_a_large_bright_mass_is_not_hidden_as_an_implant():
    pixels = np.where(np.hypot(X_MM - 29, Y_MM - 110) < 29, np.float32(0.98), pixels_of())
    assert find_implant(find_breast(mammogram(pixels)), is_declared=False) is None


def test_no_real_dense_breast_is_taken_for_an_implant():
    dense = [i for i in read_folder(needs.data("inbreast")) if i.truth.density in ("c", "d")]
    assert len(dense) > 40
    breasts = (find_breast(load_mammogram(image)) for image in dense)
    assert all(find_implant(breast, is_declared=True) is None for breast in breasts)


@pytest.mark.slow
def test_real_digital_muscles_agree_with_their_published_masks():
    overlaps = []
    for image in read_folder(needs.data("inbreast")):
        if (truth := true_anatomy(image).get("pectoral")) is not None:
            anatomy = analyse_image(load_mammogram(image), NO_TRIALS).result.anatomy
            overlaps.append(dice(drawn([anatomy.pectoral], truth.shape), truth))
    assert len(overlaps) == 13
    assert np.median(overlaps) > 0.94


def test_a_fault_in_the_anatomy_is_named_and_does_not_hide_the_marks(monkeypatch):
    whole = phantom_view("R CC")
    monkeypatch.setattr(Survey, "density", property(lambda _: 1 / 0))
    broken = view_of("L CC", pixels_of(mass_mm=(62, 84)))
    result = studied(whole, broken)
    assert result.images["L CC"].required_marks
    assert "ZeroDivisionError" in result.images["L CC"].anatomy_failure
    assert (result.pairs[0].outcome.status, result.is_complete) == (Status.FAILED, False)


def test_an_outline_runs_along_the_pixels_edges():
    mask = np.zeros((30, 30), bool)
    mask[:10, 5:25] = True
    [outline] = outlines_mm(mask, 0.5)
    assert sorted(outline.tolist()) == [[2.5, 0], [2.5, 5], [12.5, 0], [12.5, 5]]


@given(*[st.floats(-200, 200)] * 4)
def test_a_frames_coordinates_lead_back(x, y, origin_x, origin_y):
    frame = Frame((origin_x, origin_y), (origin_x + 80, origin_y + 60))
    assert frame.placed(frame.located(np.array([x, y]))) == pytest.approx([x, y], abs=1e-6)
    assert frame.located(np.array(frame.nipple_mm)) == pytest.approx(100)
