import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.pixels.processing import apply_windowing

from node.imaging.building import item, with_file_meta
from node.imaging.greyscale import attenuation, displayed, voi_kind
from processing.images import UnusableImageError

RAMP = np.arange(4096, dtype=np.uint16).reshape(64, 64)
SQUARE_LUT = item(LUTDescriptor=[4096, 0, 12])
SQUARE_LUT.add_new("LUTData", "US", (np.arange(4096) ** 2 // 4095).tolist())


def header(**attributes):
    plain = {"PhotometricInterpretation": "MONOCHROME2", "BitsStored": 12, "PixelRepresentation": 0}
    return with_file_meta(item(**plain | attributes))


@given(
    st.integers(0, 4095),
    st.integers(2, 5000),
    st.sampled_from(["LINEAR", "LINEAR_EXACT", "SIGMOID"]),
)
def test_windows_agree_with_pydicom(centre, width, function):
    dataset = header(WindowCenter=centre, WindowWidth=width, VOILUTFunction=function)
    with np.errstate(over="ignore"):
        expected = apply_windowing(RAMP, dataset) / 4095
    np.testing.assert_allclose(displayed(RAMP, dataset), expected, atol=1e-6)


def test_a_window_and_a_lut_are_alternatives():
    both = header(WindowCenter=[2048, 100], WindowWidth=[4096, 10], VOILUTSequence=[SQUARE_LUT])
    assert voi_kind(both) == "window"
    np.testing.assert_allclose(displayed(RAMP, both), RAMP / 4095, atol=1e-6)
    lut_only = header(VOILUTSequence=[SQUARE_LUT])
    np.testing.assert_allclose(displayed(RAMP, lut_only), (RAMP / 4095) ** 2, atol=1e-3)


@pytest.mark.parametrize(
    "polarity",
    [
        {"PhotometricInterpretation": "MONOCHROME1"},
        {"PresentationLUTShape": "INVERSE"},
        {"PhotometricInterpretation": "MONOCHROME1", "PresentationLUTShape": "INVERSE"},
    ],
)
def test_inversion_happens_once_and_after_the_voi(polarity):
    grey = displayed(RAMP, header(VOILUTSequence=[SQUARE_LUT], **polarity))
    np.testing.assert_allclose(grey, 1 - (RAMP / 4095) ** 2, atol=1e-3)


def test_the_window_applies_to_rescaled_values():
    dataset = header(RescaleSlope=2, RescaleIntercept=-1000, WindowCenter=1000.5, WindowWidth=2001)
    np.testing.assert_allclose(displayed(RAMP, dataset).ravel()[[500, 1000, 1500]], [0, 0.5, 1])


def test_padding_stays_black_when_inverting_and_is_not_in_the_range():
    stored = np.array([[0, 20, 1000, 1500, 2000]], np.uint16)
    dataset = header(PhotometricInterpretation="MONOCHROME1")
    dataset.add_new("PixelPaddingValue", "US", 0)
    dataset.add_new("PixelPaddingRangeLimit", "US", 30)
    np.testing.assert_allclose(displayed(stored, dataset), [[0, 0, 1, 0.5, 0]])


def test_bits_stored_does_not_scale_the_image():
    np.testing.assert_allclose(displayed(RAMP, header(BitsStored=16)), RAMP / 4095, atol=1e-6)


def test_the_whole_signed_range_is_read():
    stored = np.array([[-32768, 0, 32767]], np.int16)
    np.testing.assert_allclose(displayed(stored, header()), [[0, 0.5, 1]], atol=1e-4)


def test_a_constant_image_is_refused():
    with pytest.raises(UnusableImageError, match="blank"):
        displayed(np.zeros((8, 8), np.uint16), header())


def test_raw_dose_becomes_logarithmic_attenuation():
    dose = np.array([[10000, 1000, 100]], np.uint16)
    dataset = header(PixelIntensityRelationship="LIN", PixelIntensityRelationshipSign=1)
    np.testing.assert_allclose(attenuation(dose, dataset), [[0, 0.5, 1]], atol=1e-6)


@pytest.mark.parametrize(
    "blemish",
    [
        {"RescaleSlope": None, "RescaleIntercept": None},
        {"ModalityLUTSequence": [item()]},
        {"VOILUTSequence": [item()]},
    ],
)
def test_empty_transforms_change_nothing(blemish):
    np.testing.assert_array_equal(displayed(RAMP, header(**blemish)), displayed(RAMP, header()))


def test_a_modality_lut_with_packed_bytes_and_an_offset():
    lut = item(LUTDescriptor=[4, 10, 8])
    lut.add_new("LUTData", "OW", bytes([0, 50, 150, 200]))
    stored = np.array([[9, 11, 12, 99]], np.uint16)
    np.testing.assert_allclose(
        displayed(stored, header(ModalityLUTSequence=[lut])), [[0, 0.25, 0.75, 1]]
    )
