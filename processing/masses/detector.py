"""The `network` method: one pass proposes places, and each is read again in its own window."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from processing.anatomy.breast import GRID_MM, Breast
from processing.images import Floats, Pixels
from processing.masses import encoding
from processing.masses.candidates import Candidate, coarsened, standard_pixels, view_mm
from processing.masses.encoding import AIR, RAY_DIRECTIONS, RAY_UNIT_PX, SIDE_STEP_PX, STRIDE_PX
from processing.masses.outline import merged_outline
from processing.network import Network
from processing.settings import MassSettings
from processing.windows import Window

MOST_CANDIDATES = 40


def propose(network: Network, breast: Breast) -> list[Candidate]:
    """Return the peaks of one look at the whole breast, the strongest first."""
    image, corner_px = encoding.whole_breast(breast)
    cells = network.run(image[None, None])[0]
    logits = np.where(image[::STRIDE_PX, ::STRIDE_PX] > AIR, cells[0], -np.inf)
    is_peak = (logits == ndimage.maximum_filter(logits, 3)) & np.isfinite(logits)
    order = np.argsort(-logits[is_peak], kind="stable")[:MOST_CANDIDATES]
    origins = (encoding.cell_centres(logits.shape) + corner_px)[is_peak][order]
    outlines_mm = _edge_points(origins, cells[1:, is_peak].T[order]) * breast.spacing_mm
    return list(map(Candidate, logits[is_peak][order].tolist(), outlines_mm, strict=True))


def read(network: Network, windows: Sequence[Window], settings: MassSettings) -> list[Candidate]:
    """Return what the network sees in the middle of each of one finding's windows."""
    steps = view_mm(windows[0].finding_mm, settings.view_mm) / GRID_MM / SIDE_STEP_PX
    coarse = [coarsened(each, GRID_MM) for each in windows]
    answers = network.run_together([_views(each, SIDE_STEP_PX * round(steps)) for each in coarse])
    return [_mean_of_poses(*each, settings) for each in zip(answers, coarse, strict=True)]


def _views(window: Window, side_px: int) -> Pixels:
    image = standard_pixels(window)
    views = np.stack([pose.view(image, side_px, outside=AIR) for pose in window.poses])
    return np.asarray(views[:, None], np.float32).clip(min=AIR)


def _mean_of_poses(answers: Pixels, window: Window, settings: MassSettings) -> Candidate:
    offsets = encoding.cell_centres(answers.shape[2:]) - (answers.shape[2] * STRIDE_PX / 2 + 0.5)
    is_near = np.linalg.norm(offsets, axis=-1) * window.spacing_mm <= settings.search_radius_mm
    logits, log_rays = answers[:, 0, is_near], answers[:, 1:, is_near].mT
    votes = [
        _edge_points(offsets[is_near], rays) @ pose.turn.T
        for rays, pose in zip(log_rays, window.poses, strict=True)
    ]
    weights = np.repeat(softmax(logits, axis=1).ravel(), encoding.RAY_COUNT)
    outline_px = merged_outline(np.reshape(votes, (-1, 2)), weights)
    return Candidate(
        float(logits.max(axis=1).mean()), outline_px * window.spacing_mm + window.centre_mm
    )


def _edge_points(origins_px: Floats, log_rays: Floats) -> Floats:
    lengths_px = RAY_UNIT_PX * np.exp(log_rays)
    return np.asarray(origins_px[:, None] + RAY_DIRECTIONS * lengths_px[..., None], float)
