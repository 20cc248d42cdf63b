"""The one validation split that all models share."""

from hashlib import sha256


def is_validation(patient: str) -> bool:
    """Whether a patient of CBIS-DDSM `train` is in the fifth that no model is fitted on."""
    return sha256(patient.encode()).digest()[0] % 5 == 0
