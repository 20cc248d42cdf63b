"""Both ways to find single calcifications, on INbreast.

    MAMMOCAD_DATA=... python -m tests.benchmarks.singles

Its labels are incomplete, so false ones are counted on the images that have no finding at all.
"""

import numpy as np

from node.datasets.arrays import load_mammogram
from node.datasets.folder import read_folder
from processing.anatomy.breast import find_breast
from processing.calcifications.grouping import LIKELY
from processing.calcifications.model import shipped_model
from processing.calcifications.singles import singles_by_network, singles_by_thresholds
from processing.calcifications.windows import searched_field
from processing.outlines import Patch
from processing.uncertainty.noise import estimate_noise
from tests.support import needs

LARGEST_MM, SLACK_MM = 1.5, 0.3
METHODS = {
    "network": lambda field: singles_by_network(field, shipped_model().singles),
    "thresholds": singles_by_thresholds,
}


def small_boxes_mm(image, mammogram):
    for lesion in image.truth.lesions:
        box = lesion.box
        corners = np.sort(Patch.of(mammogram).in_mm([(box.x0, box.y0), (box.x1, box.y1)]), axis=0)
        if lesion.kind == "calcification" and np.ptp(corners, axis=0).max() < LARGEST_MM:
            yield corners[0] - SLACK_MM, corners[1] + SLACK_MM


def main():
    hits, rates = ({name: [] for name in METHODS} for _ in range(2))
    for image in read_folder(needs.data("inbreast")):
        mammogram = load_mammogram(image)
        breast = find_breast(mammogram)
        field, corner_mm = searched_field(mammogram, breast, estimate_noise(mammogram, breast))
        for name, find in METHODS.items():
            singles = find(field)
            found_mm = corner_mm + singles.centres_mm[singles.chances >= LIKELY]
            for low, high in small_boxes_mm(image, mammogram):
                hits[name].append(((low <= found_mm) & (found_mm <= high)).all(axis=1).any())
            if image.truth.kinds == frozenset():
                rates[name].append(100 * len(found_mm) / (field.mask.sum() * field.pixel_mm**2))
    for name in METHODS:
        print(
            f"{name}: {np.mean(hits[name]):.2f} of {len(hits[name])} found; "
            f"{np.mean(rates[name]):.2f} per cm2 on {len(rates[name])} normal images"
        )


if __name__ == "__main__":
    main()
