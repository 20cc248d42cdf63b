"""A synthetic four-view study, as a modality would send it."""

import secrets
from datetime import date

import numpy as np
from pydicom import Dataset

from node.datasets.films import Labels, as_mammogram
from processing.phantom import phantom
from processing.records import Point

SPACING_MM = 0.2
MASSES_MM: dict[tuple[str, str], Point] = {("L", "CC"): (62.0, 84.0), ("L", "MLO"): (66.0, 96.0)}
"""Where the one mass is in the upright views that show it."""


def synthetic_study() -> list[Dataset]:
    """Return R CC, L CC, R MLO and L MLO of a new patient, dated today."""
    patient, images = f"PHANTOM-{secrets.token_hex(4).upper()}", []
    for seed, (side, view) in enumerate([("R", "CC"), ("L", "CC"), ("R", "MLO"), ("L", "MLO")], 1):
        grey = phantom(
            is_oblique=view == "MLO",
            mass_mm=MASSES_MM.get((side, view)),
            seed=seed,
            spacing_mm=SPACING_MM,
        )
        stored = np.rint(4095 * (grey if side == "L" else grey[:, ::-1])).astype(np.uint16)
        labels = Labels("SYNTHETIC", patient, side, view, SPACING_MM, side == "L", date.today())
        images.append(as_mammogram(stored, 12, labels))
    return images
