"""Finding single microcalcifications, by a network or by thresholds on the wavelet detail."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from processing.calcifications import encoding
from processing.calcifications.encoding import GRID_MM, SIDE_STEP_PX, STRIDE_PX
from processing.calcifications.wavelets import Decomposition
from processing.images import Floats, Mask, Pixels
from processing.network import Network
from processing.records import NoiseModel
from processing.threads import spread

# Weaker peaks than this are not even weighed.
FAINTEST_CHANCE = 0.05
# The detector's blur gives the neighbours of the smallest calcification a larger share of its
# height than this, even at 0.2 mm.
DEAD_PIXEL_SPILL = 0.06
DEAD_PIXEL_SIGMAS = 6.0
# A ridge this long is a strand or a vessel.
STRAND_MM = 1.5
# Where the thresholds' chance is a half, in sigmas of the noise; there they find as many of
# INbreast's singles as the network does.
PEAK_SIGMAS = 6.25

# The network takes the image in strips, which bounds its memory; it sees no farther than this.
STRIP_PX, STRIP_OVERLAP_PX = 512, 24

_RING = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


@dataclass(frozen=True)
class Singles:
    """Possible microcalcifications. Positions are (x, y) from their field's corner."""

    centres_mm: Floats
    chances: Floats

    def __len__(self) -> int:
        return len(self.chances)

    def __getitem__(self, chosen: Mask | list[int]) -> Singles:
        return Singles(self.centres_mm[chosen], self.chances[chosen])


@dataclass(frozen=True)
class Field:
    """Tissue at the image's own resolution, and the forms in which the stage looks at it."""

    pixels: Pixels
    mask: Mask
    pixel_mm: float
    noise: NoiseModel

    @property
    def fine_mm(self) -> float:
        """The grid on which singles are found and outlined: its own, unless that is coarse."""
        return min(self.pixel_mm, GRID_MM)

    @cached_property
    def wavelets(self) -> Decomposition:
        """On its own grid."""
        return Decomposition(self._repaired, self.pixel_mm, self.noise)

    @cached_property
    def fine_relief(self) -> Pixels:
        """What the singles network reads."""
        return self._relief(self.fine_mm)

    @cached_property
    def relief(self) -> Pixels:
        """What the cluster network reads."""
        return self.fine_relief if self.fine_mm == GRID_MM else self._relief(GRID_MM)

    def on_fine_grid(self, values: Pixels) -> Pixels:
        """Interpolate from its own grid."""
        return encoding.regridded(values, self.pixel_mm, self.fine_mm)

    def _relief(self, grid_mm: float) -> Pixels:
        pixels = encoding.regridded(self._repaired, self.pixel_mm, grid_mm)
        mask = cv2.resize(
            self.mask.view(np.uint8), pixels.shape[::-1], None, 0, 0, cv2.INTER_NEAREST
        )
        return encoding.relief(pixels, mask > 0, grid_mm)

    @cached_property
    def _repaired(self) -> Pixels:
        return without_dead_pixels(self.pixels, self.noise)


def without_dead_pixels(pixels: Pixels, noise: NoiseModel) -> Pixels:
    """Replace lone bright pixels, around which nothing rises, by their neighbours' mean."""
    excess = pixels - cv2.dilate(pixels, _RING)
    rows, columns = _where(excess[2:-2, 2:-2] > DEAD_PIXEL_SIGMAS * min(noise.sigmas))
    if not len(rows):
        return pixels
    blocks = np.lib.stride_tricks.sliding_window_view(pixels, (5, 5))[rows, columns]
    beside = blocks[:, [1, 2, 2, 3], [2, 1, 3, 2]].mean(axis=1)
    ground = np.median(blocks.reshape(-1, 25), axis=1)
    sigmas, heights = np.interp(ground, noise.grey_levels, noise.sigmas), blocks[:, 2, 2] - ground
    is_dead = (heights > DEAD_PIXEL_SIGMAS * sigmas) & (
        beside - ground < DEAD_PIXEL_SPILL * heights
    )
    repaired = pixels.copy()
    repaired[rows[is_dead] + 2, columns[is_dead] + 2] = beside[is_dead]
    return repaired


def singles_by_network(field: Field, network: Network) -> Singles:
    """Return the peaks of the network's map."""
    relief = field.fine_relief
    logits = np.full([-(-side // STRIDE_PX) for side in relief.shape], -np.inf, np.float32)

    def read_strip(top: int) -> None:
        start = max(top - STRIP_OVERLAP_PX, 0)
        strip = relief[start : top + STRIP_PX + STRIP_OVERLAP_PX]
        if len(columns := np.flatnonzero(strip.any(axis=0))):
            strip = strip[:, : columns[-1] + 1]  # beyond lies air
            padded = np.pad(strip, [(0, -side % SIDE_STEP_PX) for side in strip.shape])
            cells = network.run(padded[None, None])[0, 0, (top - start) // STRIDE_PX :]
            own = logits[top // STRIDE_PX : (top + STRIP_PX) // STRIDE_PX, : cells.shape[1]]
            own[:] = cells[: own.shape[0], : own.shape[1]]

    spread(read_strip, range(0, len(relief), STRIP_PX))
    return _peaks(logits, STRIDE_PX * field.fine_mm, field)


def singles_by_thresholds(field: Field) -> Singles:
    """Return the peaks of the denoised detail that stand out of the noise and of any ridge."""
    detail = field.wavelets.detail
    length = 2 * round(STRAND_MM / 2 / field.pixel_mm) + 1
    line = np.ones((1, length), np.uint8)
    diagonal = np.eye(2 * round(length / 2**1.5) + 1, dtype=np.uint8)
    ridges = np.max(
        [
            cv2.morphologyEx(detail, cv2.MORPH_OPEN, k)
            for k in (line, line.T, diagonal, diagonal[::-1])
        ],
        axis=0,
    )
    sigmas = (detail - np.maximum(ridges, 0)) / np.maximum(field.wavelets.sigma, 1e-4)
    return _peaks(2 * (sigmas - PEAK_SIGMAS), field.pixel_mm, field)


def _where(mask: Mask) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """`np.nonzero`, which is eight times slower in two dimensions."""
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    return rows, columns


def _peaks(logits: Pixels, cell_mm: float, field: Field) -> Singles:
    reach = max(1, round(0.2 / cell_mm))
    highest = cv2.dilate(logits, np.ones((2 * reach + 1,) * 2, np.uint8))
    rows, columns = _where((logits == highest) & (logits > logit(FAINTEST_CHANCE)))
    centres_mm = (np.column_stack([columns, rows]) + 0.5) * cell_mm
    x, y = np.minimum(centres_mm / field.pixel_mm, np.subtract(field.mask.shape[::-1], 1)).T
    found = Singles(centres_mm, expit(logits[rows, columns].astype(float)))
    return found[field.mask[y.astype(int), x.astype(int)]]
