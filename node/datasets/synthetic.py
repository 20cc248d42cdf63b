"""A synthetic four-view study, as a modality would send it."""

import secrets
from datetime import date

import numpy as np
from pydicom import Dataset

from node.datasets.films import Labels, as_mammogram
from processing.phantom import phantom, with_cluster
from processing.records import Point

MASSES_MM: dict[tuple[str, str], Point] = {("L", "CC"): (62.0, 84.0), ("L", "MLO"): (66.0, 96.0)}
"""Where the one mass is in the upright views that show it."""
CLUSTERS_MM: dict[tuple[str, str], Point] = {
    ("R", "CC"): (50.0, 135.0),
    ("R", "MLO"): (52.0, 138.0),
}


def synthetic_study(spacing_mm: float = 0.1, *, has_cluster: bool = True) -> list[Dataset]:
    """Return R CC, L CC, R MLO and L MLO of a new patient, dated today."""
    patient, images = f"PHANTOM-{secrets.token_hex(4).upper()}", []
    for seed, (side, view) in enumerate([("R", "CC"), ("L", "CC"), ("R", "MLO"), ("L", "MLO")], 1):
        grey = phantom(
            is_oblique=view == "MLO",
            mass_mm=MASSES_MM.get((side, view)),
            seed=seed,
            spacing_mm=spacing_mm,
        )
        if has_cluster and (place_mm := CLUSTERS_MM.get((side, view))):
            grey = with_cluster(grey, spacing_mm, place_mm, seed)
        stored = np.rint(4095 * (grey if side == "L" else grey[:, ::-1])).astype(np.uint16)
        labels = Labels("SYNTHETIC", patient, side, view, spacing_mm, side == "L", date.today())
        images.append(as_mammogram(stored, 12, labels))
    return images
