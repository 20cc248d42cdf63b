import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processing.masses.encoding import RAY_DIRECTIONS
from processing.masses.outline import merged_outline, traced
from processing.polygons import UNIT_CIRCLE, area, axes, middle
from processing.training.mass_patches import ray_lengths

OFFSETS = st.tuples(st.floats(-8, 8), st.floats(-8, 8))


@given(st.lists(OFFSETS, min_size=1, max_size=4))
def test_the_rays_that_training_asks_for_give_the_outline_back(offsets):
    origins = np.array(offsets) + 50
    ends = (
        origins[:, None] + RAY_DIRECTIONS * ray_lengths(origins, 50 + 20 * UNIT_CIRCLE)[..., None]
    )
    outline = merged_outline(ends.reshape(-1, 2), np.ones(16 * len(origins)))
    np.testing.assert_allclose(np.hypot(*(outline - 50).T), 20, atol=0.5)


@given(st.floats(0, np.pi), st.floats(15, 40), st.floats(0.4, 0.9))
def test_an_ellipse_is_traced_with_its_own_axes_and_area(angle, radius, ratio):
    y, x = np.indices((101, 101)) - 50
    turned = (x + 1j * y) * np.exp(1j * angle)
    mask = np.hypot(turned.real, turned.imag / ratio) <= radius
    outline = traced(mask)
    assert axes(outline) == pytest.approx([2 * radius, 2 * radius * ratio], abs=1.6)
    assert area(outline) == pytest.approx(mask.sum(), rel=0.06)
    assert middle(outline) == pytest.approx([50, 50], abs=0.3)


def test_even_one_pixel_has_an_area():
    assert area(traced(np.eye(1, dtype=bool))) == pytest.approx(1, abs=0.05)
