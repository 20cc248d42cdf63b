"""An exported image names nobody, and is analysed as its source is."""

from io import BytesIO

import numpy as np
import pytest
from pydicom import dcmread, uid

from node.imaging.acquisition import read_acquisition
from node.work.viewing import anonymised
from tests.support import needs
from tests.support.images import as_bytes, as_raw, left_cc, upright


def exported(content):
    return anonymised(content, read_acquisition(dcmread(BytesIO(content))), "patient-1", "1.2.3")


def real_mammograms():
    for path in sorted(needs.data("dicom-samples").glob("*.dcm")):
        header = dcmread(path, stop_before_pixels=True)
        if (
            header.SOPClassUID.startswith("1.2.840.10008.5.1.4.1.1.1.2")
            and "header" not in path.name
        ):
            yield path.read_bytes()


def test_real_and_raw_images_keep_their_picture_and_geometry():
    sources = [*real_mammograms(), as_bytes(as_raw(left_cc(SeriesDescription="L CC ID")))]
    assert len(sources) > 2
    for content in sources:
        source, copy = (dcmread(BytesIO(each)) for each in (content, exported(content)))
        before, after = upright(source), upright(copy)
        assert np.array_equal(before.pixels, after.pixels)
        assert (before.spacing_mm, before.scale_range) == (after.spacing_mm, after.scale_range)
        assert read_acquisition(source).label == read_acquisition(copy).label
        assert not any(each.is_private or each.VR in ("DA", "TM") for each in copy.iterall())


@pytest.mark.parametrize(
    ("attributes", "is_exported"),
    [
        ({"BurnedInAnnotation": "YES"}, False),
        ({"DetectorType": "FILM"}, False),
        ({"SOPClassUID": uid.SecondaryCaptureImageStorage}, False),
        ({"SOPClassUID": uid.ComputedRadiographyImageStorage, "BurnedInAnnotation": "NO"}, True),
    ],
)
def test_an_image_that_may_have_text_in_it_is_left_out(attributes, is_exported):
    assert bool(exported(as_bytes(left_cc(**attributes)))) is is_exported
