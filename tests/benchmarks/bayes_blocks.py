"""The Bayes threshold's mask, measured as its paper does: CC views, about 100 blocks an image.

MAMMOCAD_DATA=... python -m tests.benchmarks.bayes_blocks
"""

import numpy as np

from node.datasets.folder import read_folder
from node.work.offline.fitting import from_films
from processing.assessment.blocks import WHOLE_IMAGE, averages, count_blocks
from processing.assessment.truth import fill
from processing.masses.bayes import Segmentation
from tests.support import needs

BLOCKS_PX = {"screening": WHOLE_IMAGE, "32 x 32": 32}


def measured(film):
    found = Segmentation(film.breast)
    zoom = film.breast.spacing_mm / found.pixel_mm
    truth = fill([mass.outline_px * zoom for mass in film.masses], found.mask.shape)
    yield found.fit, count_blocks(found.mask, truth, list(BLOCKS_PX.values()))


def report(title, images):
    fits, counts = zip(*from_films(measured, [x for x in images if "_CC" in x.name]), strict=True)
    whole, tissue = np.transpose([(fit.correlation, fit.tissue_correlation) for fit in fits])
    print(f"{title}: {len(fits)} images; correlation {whole.mean():.2f}", end="")
    print(f" (least {whole.min():.2f}), without the air {tissue.mean():.2f} ({tissue.min():.2f})")
    for name, column in zip(BLOCKS_PX, zip(*counts, strict=True), strict=True):
        for fraction, each in averages(column).items():
            if each.interval_95:
                low, high = each.interval_95
                print(f"  {name}, {fraction}: {each.mean:.2f} ({low:.2f} to {high:.2f})")


def main():
    films, digital = (read_folder(needs.data(name)) for name in ("cbis-masses", "inbreast"))
    report("CBIS-DDSM, traced", [x for x in films if all(m.traced for m in x.truth.lesions)])
    report("INbreast, no mass", [x for x in digital if x.truth.shows("mass") is False])


if __name__ == "__main__":
    main()
