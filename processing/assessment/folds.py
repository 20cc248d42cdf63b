"""Splits by patient: the validation fifth that all models share, and folds."""

from collections.abc import Callable, Container, Iterable, Sequence
from hashlib import sha256

import numpy as np

from processing.images import Floats, Mask

# Leaving one out costs a fit for each patient; past this many it gains nothing over ten folds.
MOST_LEFT_OUT_SINGLY, USUAL_FOLDS = 100, 10


def fold_count(patients: Sequence[str], wanted: int | None) -> int:
    """Return the number of folds; as many as there are patients means leave-one-out."""
    count = len(set(patients))
    return min(wanted or (count if count <= MOST_LEFT_OUT_SINGLY else USUAL_FOLDS), count)


def held_out(patients: Sequence[str], count: int, rare: Container[str] = ()) -> list[Mask]:
    """Return which rows each fold holds out, given each row's patient."""
    fold_of = folds(patients, count, rare)
    numbers = np.array([fold_of[each] for each in patients])
    return [numbers == fold for fold in range(count)]


def cross_predicted(tests: Sequence[Mask], predict: Callable[[Mask], Floats]) -> Floats:
    """Gather each row's prediction by the model that did not see it.

    `predict` fits to the rows that it is given and predicts all the others.
    """
    order = np.concatenate([np.flatnonzero(test) for test in tests])
    return np.concatenate([predict(~test) for test in tests])[np.argsort(order)]


def is_validation(patient: str) -> bool:
    """Whether a patient of CBIS-DDSM `train` is in the fifth that no model is fitted on."""
    return sha256(patient.encode()).digest()[0] % 5 == 0


def folds(patients: Iterable[str], count: int, rare: Container[str] = ()) -> dict[str, int]:
    """Deal patients into that many folds in an arbitrary fixed order, the `rare` ones evenly."""
    shuffled = sorted(
        set(patients), key=lambda name: (name in rare, sha256(name.encode()).digest()[::-1])
    )
    return {name: rank % count for rank, name in enumerate(shuffled)}
