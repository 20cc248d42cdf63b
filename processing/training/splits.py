"""Splits by patient: the validation fifth that all models share, and folds."""

from collections.abc import Container, Iterable
from hashlib import sha256


def is_validation(patient: str) -> bool:
    """Whether a patient of CBIS-DDSM `train` is in the fifth that no model is fitted on."""
    return sha256(patient.encode()).digest()[0] % 5 == 0


def folds(patients: Iterable[str], count: int, rare: Container[str] = ()) -> dict[str, int]:
    """Deal patients into that many folds in an arbitrary fixed order, the `rare` ones evenly."""
    shuffled = sorted(
        set(patients), key=lambda name: (name in rare, sha256(name.encode()).digest()[::-1])
    )
    return {name: rank % count for rank, name in enumerate(shuffled)}
