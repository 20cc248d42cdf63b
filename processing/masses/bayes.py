"""The `bayes` method: the histogram threshold of Abdel-Dayem and El-Sakka, section II."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import scipy
from scipy import ndimage

from processing.anatomy.breast import Breast, distance_mm
from processing.images import Floats, Mask, Pixels, pixel_at
from processing.masses import contours
from processing.masses.candidates import Candidate
from processing.masses.outline import traced
from processing.masses.view import MassView
from processing.windows import Window

LEVELS = 256
# The paper's images have about 100 blocks of 32 x 32; it drops regions under 16 such pixels.
PIXEL_COUNT, SMALLEST_REGION_PX = 100 * 32 * 32, 16
MOST_CANDIDATES = 20
# The air reaches this many levels above its commonest.
AIR_WIDTH = 8
# A mass's edge may lie below the threshold, and so may its centre on the coarse grid.
NARROWING_SLACK_MM = 3.0
_GREYS = np.arange(LEVELS, dtype=float)


@dataclass(frozen=True)
class Fit:
    """Three Gaussians fitted to a histogram, from the darkest to the brightest."""

    heights: Floats
    means: Floats
    sigmas: Floats
    correlation: float = 0.0
    """With the histogram: equation 9."""
    tissue_correlation: float = 0.0
    """The same without the air, whose one tall bar brings that close to 1 whatever the rest."""

    def curves(self, greys: Floats) -> Floats:
        """Return the logarithm of each Gaussian, as rows."""
        distances = (greys - self.means[:, None]) / self.sigmas[:, None]
        return np.asarray(np.log(self.heights)[:, None] - distances**2 / 2, float)

    @property
    def threshold(self) -> float:
        """Where the upper two cross; above all greys if both means lie on one side of that."""
        greys = np.linspace(self.means[1], self.means[2], 1000)
        _, normal, suspicious = self.curves(greys)
        crosses = normal[0] > suspicious[0] and normal[-1] < suspicious[-1]
        return float(greys[np.argmax(suspicious > normal)]) if crosses else np.inf


def fit_gaussians(histogram: Floats) -> Fit:
    """Minimise equation 3. It has local minima, so the best of a few starts is taken."""
    shares = histogram / histogram.sum()
    air_end = int(np.argmax(shares[: LEVELS // 4])) + AIR_WIDTH

    def model(parameters: Floats) -> Floats:
        return np.asarray(np.exp(Fit(*parameters.reshape(3, 3)).curves(_GREYS)).sum(axis=0), float)

    bounds = np.repeat([[1e-9, 0, 0.1], [2, LEVELS, LEVELS / 2]], 3, axis=1)
    # Else two of them would share the air.
    bounds[1, 3], bounds[0, 4:6] = air_end, air_end
    solutions = [
        scipy.optimize.least_squares(
            lambda p: model(p) - shares, start, bounds=bounds, x_scale="jac", max_nfev=60
        )
        for start in (_start(shares, air_end, split) for split in (0.5, 0.85))
    ]
    best = min(solutions, key=lambda each: each.cost).x
    fitted = best.reshape(3, 3)
    heights, means, sigmas = fitted[:, np.argsort(fitted[1])]
    whole, tissue = (float(np.corrcoef(model(best)[n:], shares[n:])[0, 1]) for n in (0, air_end))
    return Fit(heights, means, sigmas, whole, tissue)


def _start(shares: Floats, air_end: int, split: float) -> Floats:
    """Begin with the air, and the tissue cut in two at a share of its pixels."""
    cut = air_end + np.searchsorted(np.cumsum(shares[air_end:]), split * shares[air_end:].sum())
    gaussians = []
    for part in np.split(np.arange(LEVELS), [air_end, np.clip(cut, air_end + 1, LEVELS - 1)]):
        weights = shares[part] + 1e-9
        mean = np.average(part, weights=weights)
        sigma = max(np.sqrt(np.average((part - mean) ** 2, weights=weights)), 0.3)
        gaussians.append([weights.max(), mean, sigma])
    return np.transpose(gaussians).ravel()


@dataclass(frozen=True)
class Segmentation:
    """A whole image at the paper's scale, without its labels and its muscle."""

    breast: Breast

    @cached_property
    def fit(self) -> Fit:
        """The air counts, as in the paper; whatever else lies outside the gland does not."""
        air = ~self._scaled(self.breast.mask) & (self._pixels <= self.breast.tissue_levels[0])
        greys = np.rint(self._pixels[air | self._gland] * (LEVELS - 1))
        return fit_gaussians(np.bincount(greys.astype(int), minlength=LEVELS).astype(float))

    @property
    def level(self) -> float:
        """The threshold, from 0 to 1."""
        return self.fit.threshold / (LEVELS - 1)

    @property
    def pixel_mm(self) -> float:
        """The side of the mask's pixels."""
        return self.breast.spacing_mm / self._zoom

    @cached_property
    def mask(self) -> Mask:
        """The suspicious tissue."""
        labels, _ = ndimage.label(self._gland & (self._pixels > self.level))
        return np.asarray(
            (labels > 0) & (np.bincount(labels.ravel()) >= SMALLEST_REGION_PX)[labels]
        )

    def candidates(self) -> list[Candidate]:
        """Return the regions by their contrast, each along its contour (equation 8)."""
        labels, count = ndimage.label(self.mask)
        dark, bright = self.breast.tissue_levels
        image = self._pixels / np.float32(bright - dark)
        found = [
            Candidate(
                contrast_logit(image, region, self._gland),
                (traced(contours.boundary(region)) + 0.5) * self.pixel_mm,
            )
            for region in (labels == label for label in range(1, count + 1))
        ]
        return sorted(found, key=lambda each: -each.logit)[:MOST_CANDIDATES]

    def narrowed(self, candidates: list[Candidate]) -> list[Candidate]:
        """Keep another method's candidates only in the suspicious tissue."""
        if not self.mask.any():
            return []
        is_near = distance_mm(~self.mask) / self._zoom <= NARROWING_SLACK_MM
        return [
            x for x in candidates if is_near[pixel_at(x.centre_mm, is_near.shape, self.pixel_mm)]
        ]

    @property
    def note(self) -> str:
        """What the threshold came to, for the result."""
        share = self.mask.sum() / max(int(self._gland.sum()), 1)
        return (
            f"{share:.0%} of the breast lies above the Bayes threshold "
            f"(correlation of its fit {self.fit.correlation:.2f}, "
            f"or {self.fit.tissue_correlation:.2f} without the air)"
        )

    @property
    def _zoom(self) -> float:
        return min(float(np.sqrt(PIXEL_COUNT / self.breast.pixels.size)), 1)

    @cached_property
    def _pixels(self) -> Pixels:
        return self._resized(self.breast.pixels)

    @cached_property
    def _gland(self) -> Mask:
        return self._scaled(self.breast.gland)

    def _scaled(self, mask: Mask) -> Mask:
        return self._resized(mask.astype(np.float32)) > 0.5

    def _resized(self, image: Pixels) -> Pixels:
        zoom = self._zoom
        return np.asarray(cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))


def read(window: Window) -> Candidate:
    """Threshold a window at its image's level, and score the region in its middle."""
    view = MassView.of(window, contours.SIDE_PX)
    outline_mm = view.outline_mm(view.pixels > window.threshold)
    return Candidate(contrast_logit(view.pixels, view.mask(outline_mm), view.tissue), outline_mm)


def contrast_logit(image: Pixels, region: Mask, tissue: Mask) -> float:
    """Return the logarithm of how much brighter a region is than a ring around it."""
    distances_px = cv2.distanceTransform((~region).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)
    ring = tissue & ~region & (distances_px <= max(np.sqrt(region.sum()) / 4, 1.5))
    contrast = image[region].mean() - image[ring].mean() if ring.any() else 0
    return float(np.log(max(contrast, 1e-3)))
