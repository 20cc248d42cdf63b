"""Asks the close-up network about a candidate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.special import expit

from processing.images import Floats, Pixels
from processing.masses.close_up import ANSWERS, SIDE_PX, STRIDE_PX, layered
from processing.masses.view import MassView
from processing.network import Network
from processing.windows import Pose

# Of the mask's height. At a half, outlines are smaller than the validation fifth's.
EDGE_SHARE = 0.4


@dataclass(frozen=True)
class CloseUp:
    """The mean of the network's readings of several views."""

    logits: Mapping[str, float]
    """For each of `ANSWERS`."""
    outline_mm: Floats


def read_close_ups(network: Network, windows: Sequence[Sequence[MassView]]) -> list[CloseUp]:
    """Read the views of each window."""
    images = [np.stack([layered(view.pixels) for view in views]) for views in windows]
    return list(map(_mean_of_views, network.run_together(images), windows, strict=True))


def _mean_of_views(cells: Pixels, views: Sequence[MassView]) -> CloseUp:
    masks = [_upright(expit(mask), x.pose) for mask, x in zip(cells[:, 0], views, strict=True)]
    mask = np.mean(masks, axis=0)
    return CloseUp(
        dict(zip(ANSWERS, cells[:, 1:, 0, 0].mean(axis=0).tolist(), strict=True)),
        replace(views[0], pose=Pose()).outline_mm(mask > EDGE_SHARE * mask.max()),
    )


def _upright(cells: Pixels, pose: Pose) -> Pixels:
    """Enlarge the cells to the view's pixels, and undo its pose."""
    turn, middle = pose.turn, np.full(2, SIDE_PX / 2)
    upright_from_cell = np.column_stack([turn * STRIDE_PX, middle - turn @ middle])
    return np.asarray(cv2.warpAffine(cells, upright_from_cell, (SIDE_PX, SIDE_PX)), np.float32)
