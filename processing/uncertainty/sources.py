"""The sources of uncertainty: named, seeded perturbations of a window."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from processing.records import NoiseModel
from processing.stage import Pose, Window
from processing.uncertainty.noise import draw_noise

NOISE = "noise"


@dataclass(frozen=True)
class Source:
    """One cause of uncertainty, in one of the five groups of Mencattini and Salmeri."""

    name: str
    group: Literal["acquisition", "patient", "model", "reference", "operator"]
    nature: Literal["random", "systematic"]
    perturb: Callable[[Window, np.random.Generator], Window]


def image_noise(model: NoiseModel) -> Source:
    """Add another draw of the image's own noise.

    The image is not smoothed first: that moves a network's score more than the noise does. But
    at full resolution a noisier image shows fewer calcifications, so where a window's own noise is
    known, half of it makes way. The change and the result then each have the noise's variance.
    """

    def perturb(window: Window, rng: np.random.Generator) -> Window:
        # Findings in different places share the trial, but not the noise.
        place = [abs(round(position_mm * 10)) for position_mm in window.centre_mm]
        local = np.random.default_rng([int(rng.integers(2**63)), *place])
        noise = draw_noise(model, window.pixels, window.spacing_mm, local)
        if window.denoised is not None:
            noise = 0.75**0.5 * noise - 0.5 * (window.pixels - window.denoised)
        return replace(window, pixels=window.pixels + noise)

    return Source(NOISE, "acquisition", "random", perturb)


def upright_model_spread() -> Source:
    """Show a model that must know where the chest wall is the same breast, tilted and stretched."""

    def perturb(window: Window, rng: np.random.Generator) -> Window:
        pose = Pose(rng.uniform(-8, 8), stretch=rng.uniform(0.88, 1.12))
        return replace(window, poses=(pose,))

    return Source("model", "model", "random", perturb)


def model_spread() -> Source:
    """Show the model the same tissue turned and mirrored at random."""

    def perturb(window: Window, rng: np.random.Generator) -> Window:
        return replace(window, poses=(Pose(rng.uniform(0, 360), bool(rng.integers(2))),))

    return Source("model", "model", "random", perturb)
