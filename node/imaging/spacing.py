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

# Assumed where the header is silent; it never gives the support's height above the detector.
USUAL_THICKNESS_MM, USUAL_SOURCE_MM, SUPPORT_MM = 55.0, 650.0, 20.0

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


def scale_range(dataset: Dataset, spacing: Spacing | None) -> tuple[float, float]:
    """Return the range of a lesion's true size over its stated one, whatever its height.

    A corrected spacing holds in some plane of the breast, which differs between vendors. An
    uncorrected one holds below it, so that everything looks too large.
    """
    thickness_mm = _plausible(dataset, "BodyPartThickness", 5, 200) or USUAL_THICKNESS_MM
    source_mm = _plausible(dataset, "DistanceSourceToDetector", 400, 2000) or USUAL_SOURCE_MM
    basis = spacing.basis if spacing else "detector"
    if basis in ("calibrated", "pixel-spacing") or (magnification(dataset) or 1) > 1:
        reach = round(thickness_mm / 2 / source_mm, 4)
        return 1 - reach, 1 + reach
    return round(1 - (SUPPORT_MM + thickness_mm) / source_mm, 4), 1


def _plausible(dataset: Dataset, keyword: str, least: float, most: float) -> float | None:
    return next((each for each in numbers(dataset, keyword) if least <= each <= most), None)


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
