"""Adds known noise to real images, and holds the estimate against it and their own in quadrature.

MAMMOCAD_DATA=... python -m tests.benchmarks.noise_recovery
"""

from dataclasses import replace

import numpy as np

from node.datasets.folder import read_folder
from tests.support import needs
from tests.support.exposures import CORRELATED, WHITE, in_parallel, read_upright, recovery_errors

IMAGES = 40
DETECTORS = {
    f"{name}, sigma {sigma}": replace(detector, sigma=sigma)
    for name, detector in (("white", WHITE), ("correlated", CORRELATED))
    for sigma in (0.005, 0.011, 0.025)
}


def worst_errors(path):
    image = read_upright(path)
    return [np.abs(recovery_errors(image, each)).max() for each in DETECTORS.values()]


def main():
    for folder in ("inbreast", "mias", "cbis-masses"):
        images = read_folder(needs.data(folder))
        chosen = [[each.path] for each in images[1 :: len(images) // IMAGES][:IMAGES]]
        for name, errors in zip(
            DETECTORS, np.transpose(in_parallel(worst_errors, chosen)), strict=True
        ):
            print(
                f"{folder}, {name}: worst level off by {np.median(errors):.1%} in the median "
                f"image, {errors.max():.1%} at most; {(errors <= 0.1).sum()} of {IMAGES} within 10%"
            )


if __name__ == "__main__":
    main()
