"""A detector for tests, whose noise shares no code and no model with the product's."""

import multiprocessing
import os
from dataclasses import dataclass, replace

import cv2
import numpy as np
from pydicom import dcmread
from scipy import fft

from node.datasets.folder import read_folder
from processing.anatomy.breast import find_breast
from processing.uncertainty.noise import estimate_noise
from processing.uncertainty.sources import IMAGE_NOISE
from tests.support import needs
from tests.support.images import upright


@dataclass(frozen=True)
class Detector:
    """Quantum noise through a scintillator's blur, over a floor of electronic noise."""

    sigma: float = 0.011
    """At a grey level of 0.5; it grows as the root of the level."""
    half_power_per_px: float = 0.22
    floor: float = 0.05

    def sigmas(self, grey):
        return self.sigma * np.sqrt(np.maximum(grey, 0) / 0.5)

    def noise(self, shape, rng):
        """Of unit variance."""
        per_px = np.hypot(fft.fftfreq(shape[0])[:, None], fft.fftfreq(shape[1]))
        power = (1 + 0.41 * (per_px / self.half_power_per_px) ** 2) ** -2 + self.floor
        gain = np.sqrt(power / power.mean())[:, : shape[1] // 2 + 1].astype("f4")
        return fft.irfft2(fft.rfft2(rng.standard_normal(shape, "f4")) * gain, shape)

    def exposed(self, mammogram, seed):
        """The image with this noise added, in 12 bits."""
        grey, rng = mammogram.pixels, np.random.default_rng(seed)
        noisy = grey + self.sigmas(grey) * self.noise(grey.shape, rng)
        return replace(mammogram, pixels=(np.rint(noisy.clip(0, 1) * 4095) / 4095).astype("f4"))


WHITE, CORRELATED = Detector(half_power_per_px=np.inf), Detector()


ALL_NOISE = replace(IMAGE_NOISE, trials_alone=1)
HEADLINE = (
    dict.fromkeys(("score", "suspicion"), "scores")
    | dict.fromkeys(("long_axis", "short_axis", "area", "diameter"), "sizes")
    | dict.fromkeys(("percent_dense", "density_grade"), "density")
    | {"count": "count"}
)


def recovery_errors(mammogram, detector):
    """At each grey level, how far the estimate is from the added and the own noise together."""
    breast = find_breast(mammogram)
    own, both = (estimate_noise(x, breast) for x in (mammogram, detector.exposed(mammogram, 0)))
    levels = np.array(both.grey_levels)
    expected = np.hypot(np.interp(levels, own.grey_levels, own.sigmas), detector.sigmas(levels))
    return both.sigmas / expected - 1


def read_upright(path):
    return upright(dcmread(path))


def one_image_a_patient():
    """INbreast's; those with a mass or a cluster come first."""
    chosen = {}
    for image in sorted(read_folder(needs.data("inbreast")), key=_lacks_lesion):
        chosen.setdefault(image.truth.patient, image.path)
    return list(chosen.values())


def in_parallel(function, arguments):
    """As the product's workers run: one thread each."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with multiprocessing.get_context("spawn").Pool(2, cv2.setNumThreads, [1]) as pool:
        return pool.starmap(function, arguments, chunksize=1)


def _lacks_lesion(image):
    return not (image.truth.shows("mass") or image.truth.shows("cluster"))
