"""The sources of uncertainty: named, seeded perturbations of a window.

docs/uncertainty.md says which of their sizes are measured and which assumed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from processing.images import Pixels, blurred
from processing.quantities import NOISE, Cause
from processing.records import NoiseModel
from processing.uncertainty.noise import SMOOTHING_PX
from processing.uncertainty.redrawing import Redrawing, draw_noise
from processing.windows import Pose, Window

# Each is the half-width of a rectangular distribution.
PIXEL_SIZE_SHARE = 0.01
STRAIN = 0.03
# As far as a GE image's own "harder" and "softer" windows lie from its normal one.
WINDOW_SHIFT, WINDOW_WIDENING = 0.08, 0.17
# As `assess --vary` moves them: the grey range's ends by this share of it, and a cluster's link.
GREY_RANGE_SHARE, LINK_SHARE = 0.02, 0.2
# The anatomy network was trained with these.
TILT_DEG, STRETCH = 8.0, 0.12
LOST_TISSUE_MM = 6.0

Scope = Literal["image", "reading", "scale"]
"""What a source changes: the pixels, how a stage reads them, or only what a millimetre is."""


@dataclass(frozen=True, kw_only=True)
class Source(Cause):
    """A cause of uncertainty, and how a trial draws it."""

    perturb: Callable[[Window, Generator], Window]
    scope: Scope = "image"
    trials_alone: float = 3 / 64
    """As a share of the combined ones; more where they are cheap or an interval rests on them."""
    shifts_trials: bool = False
    """Whether its trials lie beside the estimate only because of the way they are made."""
    applies: Callable[[Window], bool] = lambda _: True


def _noise_of(window: Window) -> NoiseModel:
    assert window.noise, "the pipeline gives every window its image's"
    return window.noise


def _local(window: Window, rng: Generator) -> Generator:
    """Findings in different places share the trial, but not the noise."""
    place = [abs(round(position_mm * 10)) for position_mm in window.centre_mm]
    return np.random.default_rng([int(rng.integers(2**63)), *place])


@lru_cache(maxsize=4)
def _redrawing(window: Window) -> Redrawing:
    return Redrawing(window.pixels, window.spacing_mm, _noise_of(window))


def _exposed_again(window: Window, rng: Generator) -> Window:
    return replace(window, pixels=_redrawing(window).drawn(_local(window, rng)))


def _with_noise(window: Window, model: NoiseModel, rng: Generator) -> Window:
    noise = draw_noise(model, window.pixels, window.spacing_mm, _local(window, rng))
    return replace(window, pixels=window.pixels + noise)


def _smoothed_with_noise(window: Window, rng: Generator) -> Window:
    smooth = replace(window, pixels=blurred(window.pixels, SMOOTHING_PX))
    return _with_noise(smooth, _noise_of(window), rng)


def _rounded_again(window: Window, rng: Generator) -> Window:
    model = _noise_of(window)
    rounding = NoiseModel((0.5,), (model.grey_step / 12**0.5,), model.spacing_mm)
    return _with_noise(window, rounding, rng)


def _within_band(window: Window, rng: Generator) -> Window:
    model = _noise_of(window)
    sigmas = tuple(sigma * (model.band_share or 0) / 3**0.5 for sigma in model.sigmas)
    return _with_noise(window, replace(model, sigmas=sigmas), rng)


def _with_patterns(window: Window, rng: Generator) -> Window:
    """The image keeps its own; how much they matter shows when they come again in any phase."""
    model, pixels = _noise_of(window), window.pixels
    grid_mm = np.maximum(model.spacing_mm, window.spacing_mm)
    for each in model.patterns:
        cycles = np.multiply(each.cycles_per_mm, grid_mm)
        kept = np.prod(np.sinc(cycles) / np.sinc(np.multiply(each.cycles_per_mm, model.spacing_mm)))
        across, down = (
            np.exp(2j * np.pi * (per_px * np.arange(length) + rng.random())).astype(np.complex64)
            for per_px, length in zip(cycles, pixels.shape[::-1], strict=True)
        )
        pixels = pixels + np.float32(each.amplitude * kept) * np.outer(down, across).real
    return replace(window, pixels=np.where(window.pixels > 0, pixels, window.pixels))


def _at_another_height(window: Window, rng: Generator) -> Window:
    return replace(window, scale=window.scale * rng.uniform(*window.scale_range))


def _with_other_pixel_size(window: Window, rng: Generator) -> Window:
    return replace(window, scale=window.scale * (1 + PIXEL_SIZE_SHARE * rng.uniform(-1, 1)))


def _compressed_again(window: Window, rng: Generator) -> Window:
    """Stretch and shear the tissue about the middle, and move it between the pixels."""
    along_x, along_y, shear = rng.uniform(-STRAIN, STRAIN, 3)
    strain = np.array([[1 + along_x, shear / 2], [shear / 2, 1 + along_y]])
    size = window.pixels.shape[::-1]
    middle = (np.array(size) - 1) / 2
    warp = np.column_stack([strain, middle - strain @ middle + rng.uniform(-0.5, 0.5, 2)])

    def warped(image: Pixels, method: int) -> Pixels:
        return np.asarray(cv2.warpAffine(image, warp, size, None, method, cv2.BORDER_REFLECT))

    return replace(
        window,
        pixels=warped(window.pixels, cv2.INTER_CUBIC),
        mask=warped(window.mask.view(np.uint8), cv2.INTER_NEAREST) > 0,
        strain=strain,
    )


def _with_less_tissue(window: Window, rng: Generator) -> Window:
    from_chest_wall_mm = (np.arange(window.mask.shape[1]) + 0.5) * window.spacing_mm
    return replace(window, mask=window.mask & (from_chest_wall_mm > rng.uniform(0, LOST_TISSUE_MM)))


def _windowed_otherwise(window: Window, rng: Generator) -> Window:
    """Move and widen a sigmoid window (PS3.3 C.11.2.1.3.1), which clips nothing."""
    shift = WINDOW_SHIFT * rng.uniform(-1, 1)
    gain = 1 / (1 + WINDOW_WIDENING * rng.uniform(-1, 1))

    def shown(grey: Pixels) -> Pixels:
        odds_against = 1 / np.clip(grey, 1e-9, 1, dtype=np.float32) - 1
        bent = 1 / (1 + np.float32(np.exp(4 * shift * gain)) * odds_against ** np.float32(gain))
        return np.asarray(bent * (grey > 0), np.float32)

    dark, bright = shown(np.array(window.tissue_levels)).tolist()
    return replace(
        window,
        pixels=shown(window.pixels),
        fat=None if window.fat is None else shown(window.fat),
        tissue_levels=(dark, max(bright, dark + 1e-3)),
    )


def _with_other_parameters(window: Window, rng: Generator) -> Window:
    reach = GREY_RANGE_SHARE * np.ptp(window.tissue_levels)
    dark, bright = (window.tissue_levels + rng.uniform(-reach, reach, 2)).tolist()
    link_mm = window.link_mm * (1 + LINK_SHARE * rng.uniform(-1, 1))
    return replace(window, tissue_levels=(dark, bright), link_mm=link_mm)


def _turned(window: Window, rng: Generator) -> Window:
    return replace(window, poses=(Pose(rng.uniform(0, 360), bool(rng.integers(2))),))


def _tilted(window: Window, rng: Generator) -> Window:
    pose = Pose(rng.uniform(-TILT_DEG, TILT_DEG), stretch=1 + STRETCH * rng.uniform(-1, 1))
    return replace(window, poses=(pose,))


IMAGE_NOISE = Source(
    NOISE, "acquisition", "random", perturb=_exposed_again, trials_alone=3 / 16, shifts_trials=True
)
PAPERS_NOISE = replace(IMAGE_NOISE, perturb=_smoothed_with_noise)
"""Mencattini and Salmeri, 6.1; it needs a whole image, with their noise model."""
ACQUISITION = (
    IMAGE_NOISE,
    Source("quantisation", "acquisition", "random", NOISE, perturb=_rounded_again),
    Source(
        "pattern",
        "acquisition",
        "systematic",
        perturb=_with_patterns,
        applies=lambda window: bool(_noise_of(window).patterns),
    ),
    Source(
        "device",
        "acquisition",
        "systematic",
        perturb=_within_band,
        applies=lambda window: _noise_of(window).band_share is not None,
    ),
)
SCALE = tuple(
    Source(name, "acquisition", "systematic", perturb=perturb, scope="scale", trials_alone=1 / 2)
    for name, perturb in (("pixel_size", _with_other_pixel_size), ("height", _at_another_height))
)
POSITIONING = Source("positioning", "patient", "random", perturb=_compressed_again)
AUGMENTATION = Source(
    "augmentation",
    "model",
    "random",
    perturb=_turned,
    scope="reading",
    trials_alone=3 / 16,
    shifts_trials=True,
)
PARAMETERS = Source(
    "parameters", "model", "systematic", perturb=_with_other_parameters, scope="reading"
)
WINDOW = Source("window", "operator", "systematic", perturb=_windowed_otherwise)

OF_LESIONS = (*ACQUISITION, *SCALE, POSITIONING, AUGMENTATION, PARAMETERS, WINDOW)
# The anatomy network must know where the chest wall is, so it is never turned far.
OF_DENSITY = (
    *ACQUISITION,
    replace(POSITIONING, perturb=_with_less_tissue),
    replace(AUGMENTATION, perturb=_tilted, trials_alone=1 / 8),
    WINDOW,
)
