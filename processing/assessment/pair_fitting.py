"""The asymmetry machine under cross-validation, with each source of uncertainty apart."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from processing.assessment.curves import curve
from processing.assessment.discrimination import Roc, roc
from processing.assessment.folds import cross_predicted, fold_count, held_out
from processing.assessment.populations import Population
from processing.assessment.resampling import FEW_PATIENTS, Estimate, Resampler
from processing.assessment.scoring import Case
from processing.asymmetry.pair import DENSITY_BIAS, KIND
from processing.asymmetry.svm import FEATURES, Svm, fit_svm
from processing.images import Floats, Mask
from processing.quantities import NOISE, Interval, Quantity
from processing.records import Asymmetry

PERMUTATIONS = 199


@dataclass(frozen=True)
class KnownPair:
    """A pair that shows an asymmetry, or nothing at all."""

    cases: Mapping[str, Case]
    is_asymmetric: bool
    found: Asymmetry

    @property
    def case(self) -> Case:
        """The image that stands for it."""
        return min(self.cases.values(), key=lambda each: each.number)


@dataclass(frozen=True)
class PairDegree:
    """A pair's degree, by a machine that has not seen its patient."""

    case: int
    is_asymmetric: bool
    degree: float
    interval: Interval | None


@dataclass(frozen=True)
class UnderSource:
    """The cross-validated degrees and their ROC, with the intervals that one source gives."""

    name: str
    roc: Roc
    pairs: tuple[PairDegree, ...]


@dataclass(frozen=True)
class Refitted:
    """One method, with its machine fitted anew in each fold."""

    name: str
    folds: int
    area: Estimate
    permutation_p: float
    """How often shuffled truths, cross-validated alike, give an area as large."""
    sources: tuple[UnderSource, ...]


def fitted_svm(pairs: Sequence[KnownPair], names: Sequence[str]) -> Svm:
    """Fit a machine to all of these pairs."""
    return fit_svm(names, _features(pairs, names, NOISE)[:, 0], _labels(pairs))


def refitted_methods(
    resampler: Resampler, pairs: Sequence[KnownPair], folds: int | None
) -> Iterator[Refitted]:
    """Cross-validate each method, if enough patients have each kind of pair."""
    patients, labels = [pair.case.truth.patient for pair in pairs], _labels(pairs)
    if min(len(set(np.array(patients)[labels == kind])) for kind in (True, False)) < FEW_PATIENTS:
        return
    count = fold_count(patients, folds)
    for method, names in FEATURES.items():
        degrees = {
            source: _cross_validated(
                names, _features(pairs, names, source), labels, patients, count
            )
            for source in (NOISE, DENSITY_BIAS.name)
        }
        sources = tuple(_under_source(resampler, pairs, *each) for each in degrees.items())
        nominal = _features(pairs, names, NOISE)[:, :1]
        areas = [
            _area(_cross_validated(names, nominal, shuffled, patients, count)[:, 0], shuffled)
            for shuffled in _shuffled(labels, patients, resampler.seed)
        ]
        as_large = sum(area >= _area(degrees[NOISE][:, 0], labels) for area in areas)
        area = replace(sources[0].roc.area, measurement=None)
        yield Refitted(method, count, area, (1 + as_large) / (1 + PERMUTATIONS), sources)


def _cross_validated(
    names: Sequence[str], features: Floats, labels: Mask, patients: Sequence[str], folds: int
) -> Floats:
    """Fit to the unperturbed features, and give the degree of every trial of those left out."""

    def predict(is_seen: Mask) -> Floats:
        svm = fit_svm(names, features[is_seen, 0], labels[is_seen])
        return svm.degree(dict(zip(names, np.moveaxis(features[~is_seen], -1, 0), strict=True)))

    return cross_predicted(held_out(patients, folds, set(np.array(patients)[labels])), predict)


def _under_source(
    resampler: Resampler, pairs: Sequence[KnownPair], source: str, degrees: Floats
) -> UnderSource:
    if (
        source == DENSITY_BIAS.name and degrees.shape[1] > 1
    ):  # its range takes in the unbiased value
        degrees, resampler = degrees[:, [0, 0, 1, 2]], replace(resampler, coverage=1)
    listed = tuple(
        PairDegree(
            pair.case.number, pair.is_asymmetric, round(row[0], 4), resampler.interval(row[1:])
        )
        for pair, row in zip(pairs, degrees, strict=True)
    )
    return UnderSource(
        source, pair_roc(resampler, pair_population(resampler, pairs, degrees)), listed
    )


def _shuffled(labels: Mask, patients: Sequence[str], seed: int) -> Iterator[Mask]:
    """A patient's truths move together, to another patient with as many pairs."""
    rows, by_size, rng = defaultdict(list), defaultdict(list), np.random.default_rng(seed)
    for row, patient in enumerate(patients):
        rows[patient].append(row)
    for each in rows.values():
        by_size[len(each)].append(each)
    for _ in range(PERMUTATIONS):
        shuffled = labels.copy()
        for alike in map(np.array, by_size.values()):
            shuffled[alike] = labels[rng.permutation(alike)]
        yield shuffled


def _features(pairs: Sequence[KnownPair], names: Sequence[str], source: str) -> Floats:
    """By pair, then the estimate and each trial, then feature."""
    by_name = [{each.name: each for each in pair.found.features} for pair in pairs]
    return np.array([[_with_trials(each[n], source) for n in names] for each in by_name], float).mT


def _with_trials(quantity: Quantity, source: str) -> list[float | None]:
    return [quantity.estimate, *quantity.samples.get(source, ())]


def _labels(pairs: Sequence[KnownPair]) -> Mask:
    return np.array([pair.is_asymmetric for pair in pairs], bool)


def pair_population(
    resampler: Resampler, pairs: Sequence[KnownPair], degrees: Floats
) -> Population:
    """Sort rows of degrees by their pairs' truth."""
    labels, patients = _labels(pairs), resampler.indices(pair.case for pair in pairs)
    return Population(degrees[labels], patients[labels], degrees[~labels], patients[~labels])


def pair_roc(resampler: Resampler, scores: Population) -> Roc:
    """Return the ROC, with a band from as many trials as the scores have."""
    return roc(replace(resampler, trials=scores.positives.shape[1] - 1), (KIND, "pair"), scores)


def _area(degrees: Floats, labels: Mask) -> float:
    return curve(degrees[labels], degrees[~labels]).area
