from dataclasses import replace

import numpy as np
import pytest

from node.datasets.arrays import load_mammogram
from node.datasets.files import read_mask
from node.datasets.folder import read_folder
from node.imaging.orientation import Turn
from processing.anatomy.breast import GRID_MM, breast_mask, find_breast
from processing.anatomy.implant import without_implant
from processing.images import Mammogram, UnusableImageError, transform
from processing.phantom import phantom
from processing.pipeline import analyse_image
from tests.support import needs
from tests.support.images import NO_TRIALS


def view(mass_mm=None):
    return phantom(is_oblique=False, mass_mm=mass_mm, seed=1, spacing_mm=GRID_MM)


def mammogram(pixels):
    from_mm = Turn().source_from_turned(pixels.shape) / [GRID_MM, GRID_MM, 1]
    return Mammogram(pixels, (GRID_MM, GRID_MM), from_mm, "L CC")


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def test_grey_air_a_label_and_a_bright_frame_are_left_out():
    clean = view()
    film = np.maximum(clean, np.random.default_rng(0).normal(0.1, 0.005, clean.shape)).astype("f4")
    film[20:70, 280:340] = 1
    film[:12] = film[-12:] = film[:, -12:] = 1
    mask = breast_mask(film)
    assert dice(mask, clean > 0) > 0.97
    assert not mask[20:70, 280:340].any()
    assert not mask[:, -12:].any()


def test_a_label_alone_is_no_breast():
    pixels = np.zeros((500, 400), np.float32)
    pixels[20:70, 280:340] = 1
    with pytest.raises(UnusableImageError, match="no breast"):
        breast_mask(pixels)


def test_a_breast_that_fills_the_detector_is_searched_whole():
    tile = view(mass_mm=(40, 110))[180:370, :200]
    assert breast_mask(tile).mean() > 0.95
    assert analyse_image(mammogram(tile), NO_TRIALS).required_marks


def test_an_implant_is_masked_and_the_mass_in_front_of_it_is_found():
    pixels = view(mass_mm=(80, 110))
    y_mm, x_mm = np.indices(pixels.shape) * GRID_MM
    pixels[np.hypot(x_mm, y_mm - 110) < 50] = 0.98
    result = analyse_image(replace(mammogram(pixels), has_implant=True), NO_TRIALS)
    centres_mm = np.array([mark.geometry.centre for mark in result.marks]) * GRID_MM
    assert centres_mm[0] == pytest.approx([80, 110], abs=2)
    assert (np.hypot(*(centres_mm - [0, 110]).T) > 50).all()
    assert "implant masked" in result.notes[0]


def test_real_films_agree_with_their_published_masks():
    overlaps = []
    for image in read_folder(needs.data("ddsm-tissue")):
        film, truth = load_mammogram(image), read_mask(image.anatomy["breast"][""])
        mask = find_breast(film).mask
        points_mm = (np.moveaxis(np.indices(mask.shape)[::-1], 0, -1) + 0.5) * GRID_MM
        source = transform(film.source_from_mm, points_mm).astype(int)
        columns, rows = np.moveaxis(np.clip(source, 0, np.array(truth.shape[::-1]) - 1), -1, 0)
        overlaps.append(dice(mask, truth[rows, columns]))
    assert np.mean(overlaps) > 0.93
    assert min(overlaps) > 0.75


def test_no_real_dense_breast_is_taken_for_an_implant():
    dense = [i for i in read_folder(needs.data("inbreast")) if i.truth.density in ("c", "d")]
    assert len(dense) > 40
    assert not [i.name for i in dense if without_implant(find_breast(load_mammogram(i)))]
