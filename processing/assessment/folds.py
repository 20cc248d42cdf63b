"""Patient-wise cross-validation of the small fitted models."""

from collections.abc import Callable, Container, Sequence

import numpy as np

from processing.images import Floats, Mask
from processing.training.splits import folds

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
