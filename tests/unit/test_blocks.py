"""The block measure against the figures printed in Abdel-Dayem and El-Sakka's paper."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from processing.assessment.blocks import Counts, averages, block_measures, count_blocks
from tests.support import needs
from tests.support.cases import case, lesion, mark

SUMMARY_ROWS = {
    "Sample Average": lambda average: [average.mean],
    "95% confidence interval": lambda average: average.interval_95,
    "99% confidence interval": lambda average: average.interval_99,
}


def paper_table(number):
    """Return a table's counts for each case, and its summary rows as printed."""
    paper = needs.data("../papers/bayes-threshold.txt").read_text()
    table = re.search(rf"^Table {number}\s*$.*?99% confidence interval[^\n]*", paper, re.M | re.S)[
        0
    ]
    rows = [line.split("\t") for line in table.splitlines()]
    counts = [Counts(*map(int, row[2:6])) for row in rows if len(row) > 5 and ".pgm" in row[1]]
    assert len(counts) == 50
    return counts, {row[1]: row[-4:] for row in rows if len(row) > 5 and row[1] in SUMMARY_ROWS}


@pytest.mark.parametrize("number", [2, 3, 4, 5])
def test_the_papers_tables(number):
    counts, printed = paper_table(number)
    assert printed.keys() == SUMMARY_ROWS.keys()
    for row, cells in printed.items():
        for average, cell in zip(averages(counts).values(), cells, strict=True):
            if cell != "N/A":
                ours = SUMMARY_ROWS[row](average)
                # Averages are printed with two decimals.
                ours = np.round(ours, 2) if row == "Sample Average" else ours
                assert list(ours) == pytest.approx(
                    [float(n) for n in re.findall(r"[\d.]+", cell)], abs=0.002
                )


def test_the_papers_hundred_images_together():
    average = averages(paper_table(4)[0] + paper_table(5)[0])["false_positive_fraction"]
    assert average.interval_95 == pytest.approx((0.062, 0.130), abs=0.002)
    assert average.interval_99 == pytest.approx((0.052, 0.140), abs=0.002)


def test_the_papers_figure_11():
    truth, marked = np.zeros((2, 45, 45), bool)  # five blocks a side, the last one partial
    truth[11:30, 1:40:9] = True
    marked[19, 4:45:10] = marked[20, 0:30:10] = marked[44, :20] = True
    [counts] = count_blocks(marked, truth, [10])
    assert counts == (7, 3, 14, 1)
    assert list(counts.fractions().values())[:2] == pytest.approx([0.875, 0.176], abs=0.002)


@given(arrays(bool, (2, 13, 17), fill=st.just(False)), st.integers(1, 20))
def test_counts_agree_with_looking_at_each_block(masks, size):
    states = [
        tuple(masks[:, y : y + size, x : x + size].any(axis=(1, 2)))
        for y in range(0, 13, size)
        for x in range(0, 17, size)
    ]
    expected = tuple(states.count(state) for state in ((1, 1), (1, 0), (0, 0), (0, 1)))
    assert count_blocks(*masks, [size]) == [expected]


def test_screening_mode_ignores_where_the_mark_is():
    cases = [
        case([lesion(50, 50)], [mark(150, 150, 90)]),
        case([lesion(50, 50)], failed=True),
        case([], [mark(9, 9, 90)]),
        case([], [mark(9, 9, 10)]),
        case([], failed=True),
    ]
    measures = {each.block_px: each for each in block_measures(cases, "mass", 50)}
    assert list(measures[None].pooled.values()) == [0.5, 0.5, 0.5, 0.3333]
    assert measures[50].pooled["true_positive_fraction"] == 0
