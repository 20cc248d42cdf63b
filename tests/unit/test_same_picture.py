"""The same picture gives the same findings, in the right place, however it is stored."""

from itertools import product

import imagecodecs
import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from node.datasets.synthetic import MASSES_MM
from node.imaging.decoding import pixel_digest, stored_values
from processing.images import UnusableImageError
from tests.support.images import (
    FEW_TRIALS,
    SPACING_MM,
    analysed,
    as_raw,
    changed,
    left_cc,
    study,
    with_pixels,
)

OPPOSITE = str.maketrans("APLRHF", "PARLFH")
ENCODERS = {
    uid.JPEGLosslessSV1: lambda a: imagecodecs.jpeg8_encode(a, lossless=True, bitspersample=12),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda a: imagecodecs.jpeg2k_encode(a, level=0, codecformat="j2k"),
}


@pytest.fixture(scope="module")
def original():
    """Its pixels are not square, so that a forgotten swap of the axes shows."""
    dataset = study()[3]
    dataset = with_pixels(dataset, dataset.pixel_array[::2], ImagerPixelSpacing=[0.4, 0.2])
    return dataset, analysed(dataset, FEW_TRIALS)


def numbers(result):
    return [finding.quantities for finding in result.findings]


def compressed(dataset, syntax, keep=None):
    frame = bytes(ENCODERS[syntax](dataset.pixel_array))[:keep]
    copy = changed(dataset)
    copy.file_meta.TransferSyntaxUID, copy.PixelData = syntax, encapsulate([frame])
    copy["PixelData"].VR = "OB"
    return changed(copy)


def test_the_mark_is_on_the_mass_and_in_millimetres(original):
    [mark] = original[1].required_marks
    assert np.multiply(mark.geometry.centre, [0.2, 0.4]) == pytest.approx(
        MASSES_MM["L", "MLO"], abs=2
    )
    assert mark.quantity("long_axis").estimate == pytest.approx(19, abs=4)  # with spicules


@pytest.mark.parametrize("has_orientation", [True, False])
@pytest.mark.parametrize(("transpose", "flip_x", "flip_y"), list(product([False, True], repeat=3)))
def test_any_orientation(original, transpose, flip_x, flip_y, has_orientation):
    dataset, expected = original
    pixels, (across, down), spacing = dataset.pixel_array, dataset.PatientOrientation, [0.4, 0.2]
    x, y = expected.findings[0].geometry.centre
    if transpose:
        pixels, across, down, x, y, spacing = pixels.T, down, across, y, x, spacing[::-1]
    if flip_x:
        pixels, across, x = pixels[:, ::-1], across.translate(OPPOSITE), pixels.shape[1] - x
    if flip_y:
        pixels, down, y = pixels[::-1], down.translate(OPPOSITE), pixels.shape[0] - y
    orientation = [across, down] if has_orientation else None
    turned = with_pixels(
        dataset, pixels, ImagerPixelSpacing=spacing, PatientOrientation=orientation
    )
    result = analysed(turned, FEW_TRIALS)
    assert numbers(result) == numbers(expected)
    assert result.findings[0].geometry.centre == pytest.approx((x, y), abs=0.11)


def test_either_polarity(original):
    dataset, expected = original
    negative = with_pixels(dataset, 4095 - dataset.pixel_array, "MONOCHROME1")
    assert numbers(analysed(negative, FEW_TRIALS)) == numbers(expected)


def test_a_negative_that_the_header_does_not_admit_fails(original):
    result = analysed(with_pixels(original[0], 4095 - original[0].pixel_array))
    assert "negative" in result.failures[0].reason


def test_any_bit_depth_and_sign(original):
    dataset, expected = original
    signed = (dataset.pixel_array.astype(np.int16) - 2048) * 8
    deeper = with_pixels(dataset, signed, bits=16, WindowCenter=-3.5, WindowWidth=4095 * 8 + 1)
    assert numbers(analysed(deeper, FEW_TRIALS)) == numbers(expected)


@pytest.mark.parametrize("syntax", ENCODERS)
def test_lossless_compression_keeps_the_pixel_digest(original, syntax):
    dataset = original[0]
    decoded = stored_values(compressed(dataset, syntax))
    np.testing.assert_array_equal(decoded, dataset.pixel_array)
    assert pixel_digest(decoded) == pixel_digest(dataset.pixel_array) != pixel_digest(decoded[::-1])


@pytest.mark.parametrize("syntax", ENCODERS)
def test_a_truncated_stream_is_never_decoded(original, syntax):
    with pytest.raises(UnusableImageError, match="truncated"):
        stored_values(compressed(original[0], syntax, keep=50_000))


def test_an_enormous_image_is_refused_before_decoding(original):
    with pytest.raises(UnusableImageError, match="more than 100,000,000 pixels"):
        stored_values(changed(original[0], Rows=60000, Columns=60000))


def test_a_raw_image_is_converted_and_says_so():
    result = analysed(as_raw(left_cc()))
    centre_mm = np.multiply(result.required_marks[0].geometry.centre, SPACING_MM)
    assert centre_mm == pytest.approx(MASSES_MM["L", "CC"], abs=2)
    assert result.notes == ("converted from raw, accuracy not measured",)


@pytest.mark.parametrize(("centre", "width"), [(128, 256), (32768, 65536), (9000, 100)])
def test_a_window_for_other_pixels_does_not_hide_the_mass(centre, width):
    result = analysed(left_cc(WindowCenter=centre, WindowWidth=width))
    assert result.required_marks
    assert "window does not fit" in result.notes[0]
