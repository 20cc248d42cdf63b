"""The papers' features of an outlined mass. They only name them; docs/methods.md defines each."""

import cv2
import numpy as np
from scipy.special import entr

from processing.images import Floats, Mask, Pixels, blurred
from processing.masses.contours import boundary
from processing.masses.view import MassView
from processing.polygons import area, axes, circularity, hull

GREY_LEVELS = 16
# Spicules and indistinct margins show in a band of this share of the radius on each side of it.
MARGIN_SHARE = 0.3
_NEIGHBOURS = ((0, 2), (2, 0), (2, 2), (2, -2))
_BOXES_PX = np.array([2, 4, 8, 16])
_LAGS_PX = np.array([1, 2, 4, 8])


def geometric_and_haralick(view: MassView, outline_mm: Floats) -> dict[str, float]:
    """Return the outline's geometry, and the texture inside it and along it."""
    textures = {
        f"{place}_{name}": value
        for place, mask in _zones(view, outline_mm).items()
        for name, value in haralick(view.pixels, mask).items()
    }
    return geometry(outline_mm) | textures


def fractal(view: MassView, outline_mm: Floats) -> dict[str, float]:
    """Return the fractal dimension of the outline, and of the grey levels inside and along it."""
    zones, smooth = _zones(view, outline_mm), blurred(view.pixels, 1)
    # An outline is smoother than the margin that it follows; a line of equal grey there is not.
    is_bright = smooth > np.median(smooth[zones["margin"]])
    return {
        "outline_dimension": box_dimension(boundary(view.mask(outline_mm))),
        "isophote_dimension": box_dimension(boundary(is_bright) & zones["margin"]),
        **{f"{place}_dimension": surface_dimension(view.pixels, x) for place, x in zones.items()},
    }


def geometry(outline_mm: Floats) -> dict[str, float]:
    """Return size, and how far the shape is from a disc."""
    long_mm, short_mm = axes(outline_mm)
    area_mm2, radii_mm = area(outline_mm), np.hypot(*(outline_mm - outline_mm.mean(axis=0)).T)
    return {
        "log_area": float(np.log(area_mm2)),
        "circularity": circularity(outline_mm),
        "solidity": area_mm2 / area(hull(outline_mm)),
        "axis_ratio": short_mm / long_mm,
        "radial_spread": float(radii_mm.std() / radii_mm.mean()),
    }


def haralick(image: Pixels, mask: Mask) -> dict[str, float]:
    """Return Haralick's f1, f2, f3, f5, f8 and f9, over four directions at once."""
    low, high = np.quantile(image[mask], [0.01, 0.99])
    levels = np.clip((image - low) / (high - low + 1e-6) * GREY_LEVELS, 0, GREY_LEVELS - 1)
    pairs = np.concatenate([_pairs(levels, mask, step) for step in _NEIGHBOURS], axis=1).astype(int)
    counts = np.bincount(pairs[0] * GREY_LEVELS + pairs[1], minlength=GREY_LEVELS**2) + 1e-9
    matrix = counts.reshape(GREY_LEVELS, -1)
    shares, (i, j) = (matrix + matrix.T) / (2 * matrix.sum()), np.indices(matrix.shape)
    mean = (shares * i).sum()
    values = {
        "energy": (shares**2).sum(),
        "contrast": (shares * (i - j) ** 2).sum(),
        "correlation": (shares * (i - mean) * (j - mean)).sum() / (shares * (i - mean) ** 2).sum(),
        "homogeneity": (shares / (1 + (i - j) ** 2)).sum(),
        "sum_entropy": entr(np.bincount((i + j).ravel(), shares.ravel())).sum() / np.log(2),
        "entropy": entr(shares).sum() / np.log(2),
    }
    return {name: float(value) for name, value in values.items()}


def box_dimension(curve: Mask) -> float:
    """Return how fast the number of boxes that a curve passes grows as they shrink."""
    points = np.argwhere(curve)
    counts = [max(len(np.unique(points // side @ [len(curve), 1])), 1) for side in _BOXES_PX]
    return -float(np.polyfit(np.log(_BOXES_PX), np.log(counts), 1)[0])


def surface_dimension(image: Pixels, mask: Mask) -> float:
    """Return 3 less the Hurst exponent: how fast grey differences grow with distance."""

    def variogram(lag: int) -> float:
        here, there = np.hstack([_pairs(image, mask, step) for step in ((0, lag), (lag, 0))])
        return float(np.square(here - there).sum() / max(len(here), 1)) + 1e-12

    variances = [variogram(lag) for lag in _LAGS_PX.tolist()]
    return 3 - float(np.clip(np.polyfit(np.log(_LAGS_PX), np.log(variances), 1)[0] / 2, 0, 1))


def _zones(view: MassView, outline_mm: Floats) -> dict[str, Mask]:
    inside = view.mask(outline_mm)
    reach = max(round(MARGIN_SHARE * np.sqrt(inside.sum() / np.pi)), 2)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    margin = cv2.dilate(boundary(inside).view(np.uint8), disc) > 0
    zones = {"inside": inside, "margin": margin}
    return {name: x & view.tissue if (x & view.tissue).any() else x for name, x in zones.items()}


def _pairs(image: Pixels, mask: Mask, step: tuple[int, int]) -> Pixels:
    """Return, as two rows, the pixels of a mask that are a step apart; none wraps around."""
    reach = max(map(abs, step))
    image, mask = np.pad(image, reach), np.pad(mask, reach)
    both = mask & np.roll(mask, step, (0, 1))
    return np.stack([image[both], np.roll(image, step, (0, 1))[both]])
