"""A device's noise curve and its systematic band (Mencattini and Salmeri, 5.1)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from processing.images import Floats
from processing.records import NoiseModel
from processing.settings import DeviceProfile

LEAST_IMAGES, LEAST_AT_A_LEVEL = 10, 5
LEVEL_STEP = 0.02
BAND_COVERAGE = 0.99
# No band is narrower than the estimate of one image's curve is good.
NARROWEST_BAND = 1.1


def merge_curves(device: str, models: Sequence[NoiseModel]) -> DeviceProfile | None:
    """Return the band in which a further image's curve should lie; None if few curves overlap."""
    levels = np.arange(0, 1, LEVEL_STEP).round(2)
    curves = np.reshape([_at(levels, x.grey_levels, x.sigmas) for x in models], (-1, len(levels)))
    counts = np.isfinite(curves).sum(axis=0)
    is_known = counts >= LEAST_AT_A_LEVEL
    if len(models) < LEAST_IMAGES or is_known.sum() < 2:
        return None
    logs, counts = np.log(curves[:, is_known] + 1e-6), counts[is_known]
    middle = np.nanmean(logs, axis=0)
    # One spread for all levels: at the darkest and the brightest, few images have any tissue.
    freedom = np.median(counts) - 1
    spread = np.sqrt(np.nansum(np.square(logs - middle)) / (counts - 1).sum())
    reach = stdtrit(freedom, (1 + BAND_COVERAGE) / 2) * spread * np.sqrt(1 + 1 / counts)
    reach = np.maximum(reach, np.log(NARROWEST_BAND))
    lows, sigmas, highs = np.exp([middle - reach, middle, middle + reach]).round(6).tolist()
    return DeviceProfile(
        device=device,
        images=len(models),
        grey_levels=levels[is_known].tolist(),
        sigmas=sigmas,
        lows=lows,
        highs=highs,
    )


def with_profile(model: NoiseModel, profile: DeviceProfile) -> NoiseModel:
    """Hold an image's noise against its device's band.

    It keeps its own curve, which follows its dose. It is outside if most of that curve is, or if
    the profile knows none of its grey levels.
    """
    lows, highs = (
        _at(np.array(model.grey_levels), profile.grey_levels, ends)
        for ends in (profile.lows, profile.highs)
    )
    inside = np.count_nonzero((lows <= model.sigmas) & (model.sigmas <= highs))
    half_widths = np.subtract(profile.highs, profile.lows) / np.add(profile.highs, profile.lows)
    return replace(
        model,
        band_share=round(float(np.median(half_widths)), 3),
        is_outside_band=bool(inside <= np.isfinite(lows).sum() / 2),
    )


def _at(levels: Floats, known_levels: Sequence[float], values: Sequence[float]) -> Floats:
    return np.asarray(np.interp(levels, known_levels, values, np.nan, np.nan), float)
