import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processing.masses.encoding import RAY_DIRECTIONS
from processing.masses.outline import UNIT_CIRCLE, drawn_to_margin, longest_chord, merged_outline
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


def test_a_round_guess_is_drawn_to_an_oval_margin():
    y, x = np.indices((101, 101)) - 50
    oval = (np.hypot(x / 24, y / 16) < 1).astype(np.float32)
    outline = drawn_to_margin(50 + 20 * UNIT_CIRCLE, oval, np.ones(oval.shape, bool))
    assert np.ptp(outline, axis=0) == pytest.approx([48, 32], abs=2.5)
    assert longest_chord(outline) == pytest.approx(48, abs=2.5)


def test_the_skin_line_is_not_taken_for_a_margin():
    tissue = np.indices((101, 101))[1] < 78
    outline = drawn_to_margin(50 + 20 * UNIT_CIRCLE, tissue.astype(np.float32), tissue)
    assert outline[:, 0].max() < 73
