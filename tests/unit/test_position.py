"""Side, depth, quadrant and clock position."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from node.results.vocabulary import CATEGORIES
from processing.position import clock_position
from tests.support.studies import marked, retaken, studied


@given(hour=st.integers(1, 12), side=st.sampled_from("RL"), radius_mm=st.floats(11, 80))
def test_a_place_on_the_clock_is_recovered_from_its_two_projections(hour, side, radius_mm):
    # Facing her, 3 o'clock is towards her left.
    to_her_left, up = radius_mm * np.sin(hour * np.pi / 6), radius_mm * np.cos(hour * np.pi / 6)
    outward = to_her_left if side == "L" else -to_her_left
    position = clock_position(side, outward, (outward + up) / np.sqrt(2))
    assert position["clock"] == f"{hour} o'clock"
    assert all(value in CATEGORIES[name][1] for name, value in position.items())


@pytest.mark.parametrize(
    ("side", "cc_mm", "mlo_mm", "quadrant", "clock"),
    [
        ("L", 30, 35, "upper outer", "2 o'clock"),
        ("R", 30, 35, "upper outer", "10 o'clock"),
        # An inner lesion that is level with the nipple on the MLO lies above it.
        ("L", -30, -9, "upper inner", "10 o'clock"),
        ("R", -20, -40, "lower inner", "5 o'clock"),
        ("R", 3, -2, None, "central"),
    ],
)
def test_quadrants(side, cc_mm, mlo_mm, quadrant, clock):
    position = clock_position(side, cc_mm, mlo_mm)
    assert (position.get("quadrant"), position["clock"]) == (quadrant, clock)


def position(*views):
    return studied(*views).images[views[0].key].findings[0].categories


def test_two_views_that_agree_give_a_quadrant():
    views = marked("L CC", (50, 30)), marked("L MLO", (48, 35))
    expected = {"quadrant": "upper outer", "clock": "2 o'clock", "depth": "middle third"}
    assert position(*views) == position(*views[::-1]) == {"side": "left"} | expected


@pytest.mark.parametrize(
    "others",
    [
        list,
        lambda: [marked("R MLO", (48, 35))],
        lambda: [marked("L MLO", (15, 12))],
        lambda: [marked("L MLO", (48, 35), (50, -30))],
        lambda: [retaken(marked("L MLO", (48, 35)), is_partial=True)],
    ],
    ids=["alone", "other side", "other distance", "two candidates", "partial"],
)
def test_without_a_sure_partner_there_is_only_what_one_view_tells(others):
    expected = {"side": "left", "half": "outer", "depth": "middle third"}
    assert position(marked("L CC", (50, 30)), *others()) == expected


@pytest.mark.parametrize("change", [{"is_oriented": False}, {"modifiers": ("RL",)}, {"view": ""}])
def test_where_up_is_unknown_there_is_only_a_depth(change):
    view = retaken(marked("L CC", (95, 30)), **change)
    assert position(view) == {"side": "left", "depth": "posterior third"}
