"""The `iris` method: where gradients converge, whatever the contrast (the paper's 5.3.2)."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from processing.anatomy.breast import Breast, distance_mm
from processing.images import Floats, Mask, Pixels, blurred, local_mean
from processing.masses import contours, symptoms
from processing.masses.candidates import Candidate
from processing.masses.encoding import RAY_COUNT, RAY_DIRECTIONS
from processing.masses.outline import merged_outline
from processing.masses.view import MassView
from processing.polygons import area, circularity
from processing.windows import Window

PIXEL_MM, SMOOTHING_PX = 0.8, 1.5
SHORTEST_MM, LONGEST_MM = 4.0, 24.0
"""Of the half-lines."""
# The breast's own thinning converges on everything inside it.
BACKGROUND_MM, SKIN_MM = 16.0, 3.0
MOST_CANDIDATES = 15


@dataclass(frozen=True)
class Sighting:
    """What the filter makes of one window."""

    outline_mm: Floats
    symptoms: dict[str, float]


def convergence(image: Pixels, tissue: Mask, shortest_px: int, longest_px: int) -> Pixels:
    """Return the filter's output from -1 to 1.

    Along each half-line it takes the mean cosine between the gradient and the way back to the
    pixel, up to the length that makes this largest; then the mean over the half-lines.
    """
    return np.asarray(
        np.mean([x[shortest_px - 1 :].max(axis=0) for x in _means(image, tissue, longest_px)], 0)
    )


def propose(breast: Breast) -> list[Candidate]:
    """Return the filter's peaks, the highest first."""
    x, y, width, height = cv2.boundingRect(breast.mask.view(np.uint8))

    def shrunk(image: Pixels) -> Pixels:
        box, zoom = image[y : y + height, x : x + width], breast.spacing_mm / PIXEL_MM
        return np.asarray(cv2.resize(box, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))

    is_inner = breast.gland & (distance_mm(breast.mask) > SKIN_MM)
    pixels, tissue = shrunk(breast.pixels), shrunk(is_inner.astype(np.float32)) > 0.99
    lengths_px = np.rint(np.array([SHORTEST_MM, LONGEST_MM]) / PIXEL_MM)
    image = pixels - local_mean(pixels, tissue, BACKGROUND_MM / PIXEL_MM)
    output = np.where(tissue, convergence(image, tissue, *lengths_px.astype(int)), -1)
    peaks = np.argwhere(tissue & (output == ndimage.maximum_filter(output, 9)))
    strongest = peaks[np.argsort(-output[*peaks.T], kind="stable")[:MOST_CANDIDATES]]
    corner_mm = np.array([x, y]) * breast.spacing_mm + PIXEL_MM / 2
    return [
        Candidate(
            float(output[*at]), _outline_px(image, at[::-1], *lengths_px) * PIXEL_MM + corner_mm
        )
        for at in strongest
    ]


def read(window: Window) -> Sighting:
    """Filter a window, and measure what the rules speak of."""
    view = MassView.of(window, contours.SIDE_PX)
    image, outline_mm = view.levelled, contours.region_growing(view)
    inside, reach_px = view.mask(outline_mm), max(round(view.radius_px / 2), 2)
    halved = np.asarray(cv2.pyrDown(image), np.float32)
    output = convergence(halved, view.tissue[::2, ::2], reach_px // 2, 3 * reach_px // 2)
    smooth, around = blurred(image, 1), view.tissue & ~inside
    texture = float(smooth[around].std()) + 0.01 if around.any() else 1.0
    values = {
        symptoms.CONVERGENCE: output[view.radii[::2, ::2] <= 1].max(),
        symptoms.CONTRAST: smooth[inside].mean(),
        symptoms.CONSPICUITY: smooth[inside].mean() / texture,
        symptoms.CIRCULARITY: circularity(outline_mm),
        symptoms.CORE_AREA: area(outline_mm),
    }
    return Sighting(outline_mm, {each.name: round(float(x), 4) for each, x in values.items()})


def _means(image: Pixels, tissue: Mask, longest_px: int) -> Iterator[Pixels]:
    """Yield for each half-line the mean cosine up to each length, as (length, row, column)."""
    down, across = np.gradient(blurred(image, SMOOTHING_PX))
    weight, steps = tissue / (np.hypot(down, across) + 1e-9), np.arange(1, longest_px + 1)
    for dx, dy in RAY_DIRECTIONS.astype(np.float32):
        cosines = np.pad(-(across * dx + down * dy) * weight, longest_px)
        shifted = np.lib.stride_tricks.sliding_window_view(cosines, image.shape)
        rows, columns = np.rint(np.outer([dy, dx], steps)).astype(int) + longest_px
        yield shifted[rows, columns].cumsum(axis=0) / steps.astype(np.float32)[:, None, None]


def _outline_px(image: Pixels, centre_px: Floats, shortest_px: float, longest_px: float) -> Floats:
    """End each half-line where the image has fallen off most, for the length that it took."""
    steps = np.arange(longest_px + 1)
    points = centre_px + RAY_DIRECTIONS[:, None] * steps[:, None]
    smooth = blurred(image, SMOOTHING_PX)
    profiles = ndimage.map_coordinates(smooth, points.T[::-1].mT, order=1, mode="nearest")
    fall = (profiles[:, :1] - profiles) / np.sqrt(steps + shortest_px)
    radii = np.maximum(ndimage.median_filter(fall.argmax(axis=1), 5, mode="wrap"), shortest_px)
    return merged_outline(centre_px + RAY_DIRECTIONS * radii[:, None], np.ones(RAY_COUNT))
