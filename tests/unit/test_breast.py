import numpy as np
import pytest

from node.datasets.arrays import load_mammogram
from node.datasets.files import read_mask
from node.datasets.folder import read_folder
from processing.anatomy.breast import GRID_MM, breast_mask, find_breast
from processing.assessment.overlap import dice
from processing.images import UnusableImageError, pixel_centres_mm, transform
from processing.pipeline import analyse_image
from tests.support import needs
from tests.support.images import NO_TRIALS
from tests.support.studies import mammogram, pixels_of


def test_grey_air_a_label_and_a_bright_frame_are_left_out():
    clean = pixels_of()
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
    tile = pixels_of(mass_mm=(40, 110))[180:370, :200]
    assert breast_mask(tile).mean() > 0.95
    assert analyse_image(mammogram(tile), NO_TRIALS).result.required_marks


def test_real_films_agree_with_their_published_masks():
    overlaps = []
    for image in read_folder(needs.data("ddsm-tissue")):
        film, truth = load_mammogram(image), read_mask(image.anatomy["breast"][""])
        mask = find_breast(film).mask
        points_mm = pixel_centres_mm(mask.shape, GRID_MM)
        source = transform(film.source_from_mm, points_mm).astype(int)
        columns, rows = np.moveaxis(np.clip(source, 0, np.array(truth.shape[::-1]) - 1), -1, 0)
        overlaps.append(dice(mask, truth[rows, columns]))
    assert np.mean(overlaps) > 0.93
    assert min(overlaps) > 0.75
