"""How well the CAD characterises the lesions that it has found by itself."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from processing.assessment.discrimination import MALIGNANT, Roc, roc
from processing.assessment.folds import cross_predicted, held_out
from processing.assessment.populations import Population, population
from processing.assessment.resampling import (
    Estimate,
    Resampler,
    known_means,
    patient_count,
    widened_share,
)
from processing.assessment.scoring import Case, Tally, Target, own_certainty
from processing.images import Floats, Mask
from processing.logistic import fit_logistic
from processing.masses.descriptors import TERMS, described
from processing.polygons import longest_chord
from processing.quantities import SCORE, SUSPICION, Quantity
from processing.records import Finding
from processing.settings import SiteCalibration
from processing.suspicion import site_features

BINS, FOLDS = 5, 5
# Three weights need about ten patients of the rarer outcome each.
LEAST_PATIENTS = 30

type Judged = tuple[Case, Finding, bool]
"""A mark, and whether it lies on a malignant lesion."""


@dataclass(frozen=True)
class Bin:
    """The marks whose forecasts lie in one fifth of the scale."""

    marks: int
    mean_forecast: float
    share_malignant: Estimate


@dataclass(frozen=True)
class Reliability:
    """Whether forecasts come true as often as they say."""

    brier: Estimate
    brier_of_prevalence: float
    """What always forecasting these cases' own share would score."""
    bins: tuple[Bin, ...]


@dataclass(frozen=True)
class Malignancy:
    """The suspicion of the strongest mark on each lesion whose malignancy is known."""

    missed: int
    missed_malignant: int
    roc: Roc
    size_area: Estimate
    """The ROC area of the marks' length alone."""
    reliability: Reliability


@dataclass(frozen=True)
class SiteFit:
    """The chance that a mark, true or false, is a cancer among these cases."""

    calibration: SiteCalibration
    marks: int
    reliability: Reliability
    """Each mark forecast by a fit without its patient."""


@dataclass(frozen=True)
class TermAgreement:
    """Shape or margin, on the found lesions that a reader has described."""

    name: str
    lesions: int
    named: int
    agreeing: int
    agreeing_by_commonest: int
    """How many of the named ones the commonest term would have got right."""


def suspicion_population(resampler: Resampler, targets: Sequence[Target]) -> Population:
    """Return the suspicion of the malignant and of the benign lesions that were found."""
    judged = _found(targets)
    return _split(resampler, judged, [mark.quantity(SUSPICION) for _, mark, _ in judged])


def malignancy(resampler: Resampler, targets: Sequence[Target]) -> Malignancy | None:
    """Return the figures; None unless both malignant and benign lesions were found."""
    judged, scores = _found(targets), suspicion_population(resampler, targets)
    if not scores.has_both:
        return None
    sizes = [
        Quantity("", "mm", longest_chord(np.multiply(mark.geometry.outline, case.spacing_mm or 1)))
        for case, mark, _ in judged
    ]
    by_size = _split(resampler.without_trials, judged, sizes)
    missed = [
        x.lesion.is_malignant for x in targets if not x.hits and x.lesion.is_malignant is not None
    ]
    return Malignancy(
        missed=len(missed),
        missed_malignant=sum(missed),
        roc=roc(resampler, (MALIGNANT, "lesion"), scores),
        size_area=roc(resampler.without_trials, (MALIGNANT, "lesion"), by_size).area,
        reliability=_reliability(resampler, judged, [m.estimates[SUSPICION] for _, m, _ in judged]),
    )


def site_fit(resampler: Resampler, counted: Tally, model: str) -> SiteFit | None:
    """Fit a site's calibration; None if it has too few patients with and without a cancer."""
    judged = _found(counted.targets) + [(x.case, x.finding, False) for x in counted.false_marks]
    outcomes = np.array([outcome for *_, outcome in judged], bool)
    patients = resampler.indices(case for case, *_ in judged)
    if min(patient_count(patients[outcomes]), patient_count(patients[~outcomes])) < LEAST_PATIENTS:
        return None
    features = [site_features(own_certainty(m), m.estimates[SUSPICION]) for _, m, _ in judged]
    rows = np.array(features)

    def predict(is_seen: Mask) -> Floats:
        without = fit_logistic(rows[is_seen].tolist(), outcomes[is_seen].tolist())
        return np.array([without.probability(each) for each in rows[~is_seen]], float)

    tests = held_out([case.truth.patient for case, *_ in judged], FOLDS)
    forecasts = cross_predicted(tests, predict).tolist()
    fitted = fit_logistic(features, outcomes.tolist())
    calibration = SiteCalibration(
        model=model,
        certainty=fitted.weights[SCORE],
        suspicion=fitted.weights[SUSPICION],
        intercept=fitted.intercept,
    )
    return SiteFit(calibration, len(judged), _reliability(resampler, judged, forecasts))


def term_agreements(targets: Sequence[Target]) -> Iterator[TermAgreement]:
    """Compare shape and margin with the truth's descriptions, where it has any."""
    for name in TERMS:
        pairs = [
            (each.best.categories.get(name), theirs)
            for each in targets
            if each.best and (theirs := described(each.lesion.description, name))
        ]
        named = [(ours, theirs) for ours, theirs in pairs if ours]
        if counts := Counter(term for _, theirs in named for term in theirs):
            agreeing = sum(ours in theirs for ours, theirs in named)
            yield TermAgreement(name, len(pairs), len(named), agreeing, max(counts.values()))


def _found(targets: Sequence[Target]) -> list[Judged]:
    return [
        (each.case, each.best, each.lesion.is_malignant)
        for each in targets
        if each.best and each.lesion.is_malignant is not None
    ]


def _split(
    resampler: Resampler, judged: Sequence[Judged], values: Sequence[Quantity]
) -> Population:
    rows = list(zip(judged, values, strict=True))
    malignant, benign = (
        [(case, [value]) for (case, _, own), value in rows if own == side] for side in (True, False)
    )
    return population(resampler, malignant, benign)


def _reliability(
    resampler: Resampler, judged: Sequence[Judged], forecasts: Sequence[float]
) -> Reliability:
    resampler, patients = resampler.without_trials, resampler.indices(c for c, *_ in judged)
    outcomes, said = np.array([outcome for *_, outcome in judged], float), np.array(forecasts)
    bin_of = np.minimum(said * BINS, BINS - 1).astype(int)
    groups = [bin_of == number for number in np.unique(bin_of)]
    rows = np.column_stack(
        [(said - outcomes) ** 2, *(np.where(x, outcomes, np.nan) for x in groups)]
    )
    brier, *shares = resampler.estimate(lambda weights, _: known_means(rows, weights[patients]))
    bins = (
        Bin(
            int(x.sum()),
            round(float(said[x].mean()), 4),
            widened_share(share, patient_count(patients[x])),
        )
        for x, share in zip(groups, shares, strict=True)
    )
    return Reliability(brier, round(float(outcomes.var()), 4), tuple(bins))
