"""The size of a pixel in the breast."""

import math
from dataclasses import dataclass
from typing import Literal

from pydicom import Dataset

from node.imaging.attributes import numbers

# Wider than any detector or film scanner, and than the copies made for research.
FINEST_MM, COARSEST_MM = 0.01, 0.6
# From contact to the strongest magnification stands, with a margin.
LEAST_MAGNIFICATION, MOST_MAGNIFICATION = 1.0, 3.0

# Two attributes may give one spacing with different numbers of digits.
ROUNDING = 0.005

Basis = Literal["calibrated", "magnification-corrected", "detector", "pixel-spacing", "given"]


@dataclass(frozen=True)
class Spacing:
    """Pixel size in the stored matrix, and where it came from."""

    x_mm: float
    y_mm: float
    basis: Basis


def read_spacing(dataset: Dataset) -> Spacing | None:
    """Return the spacing, with magnification applied once, or None rather than a guess."""
    at_detector = _pair(dataset, "ImagerPixelSpacing")
    in_patient = _pair(dataset, "PixelSpacing")
    # Pixel Spacing that differs from the detector's is already corrected (PS3.3 10.7.1.1).
    if in_patient and dataset.get("PixelSpacingCalibrationType"):
        return Spacing(*in_patient, "calibrated")
    if in_patient and not (
        at_detector and math.isclose(in_patient[0], at_detector[0], rel_tol=ROUNDING)
    ):
        return Spacing(*in_patient, "pixel-spacing")
    if at_detector is None:
        scanned = _pair(dataset, "NominalScannedPixelSpacing")
        return Spacing(*scanned, "detector") if scanned else None
    if factor := magnification(dataset):
        return Spacing(at_detector[0] / factor, at_detector[1] / factor, "magnification-corrected")
    return Spacing(*at_detector, "detector")


def _pair(dataset: Dataset, keyword: str) -> tuple[float, float] | None:
    """DICOM gives the distance between rows first."""
    sizes_mm = numbers(dataset, keyword)
    if len(sizes_mm) == 2 and all(FINEST_MM <= size <= COARSEST_MM for size in sizes_mm):
        return round(sizes_mm[1], 6), round(sizes_mm[0], 6)
    return None


def magnification(dataset: Dataset) -> float | None:
    """Return the stated factor or, failing that, the ratio of the source's distances."""
    factors = numbers(dataset, "EstimatedRadiographicMagnificationFactor")
    to_detector = numbers(dataset, "DistanceSourceToDetector")
    to_patient = numbers(dataset, "DistanceSourceToPatient")
    if to_detector and to_patient and to_patient[0] > 0:
        factors.append(to_detector[0] / to_patient[0])
    return next((f for f in factors if LEAST_MAGNIFICATION <= f <= MOST_MAGNIFICATION), None)
