"""How well the degree tells asymmetric pairs from normal ones (Mencattini and Salmeri, 6)."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from processing.assessment.pair_fitting import (
    KnownPair,
    Refitted,
    pair_population,
    pair_roc,
    refitted_methods,
)
from processing.assessment.resampling import Estimate, Resampler
from processing.assessment.scoring import Case, StudyCase
from processing.asymmetry.pair import KIND


@dataclass(frozen=True)
class Calls:
    """What the configured machine and threshold do."""

    asymmetric_called: int
    normal_called: int
    on_the_right_side: int
    in_the_box: int
    """Asymmetric pairs, called or not, whose largest excess lies in the truth's box."""
    benign_studies: int
    """Studies with both pairs assessed, and BI-RADS 1 or 2 in every image."""
    benign_studies_called: int


@dataclass(frozen=True)
class PairPerformance:
    """The asymmetry analysis."""

    asymmetric: int
    normal: int
    not_assessed: Mapping[str, int]
    """Pairs of either kind, by kind and reason."""
    area: Estimate
    calls: Calls
    refitted: tuple[Refitted, ...]


def pair_performance(
    resampler: Resampler, studies: Sequence[StudyCase], folds: int | None
) -> PairPerformance | None:
    """Measure it; None if the folder has no pair to measure it on."""
    pairs, unassessed = known_pairs(studies), Counter(_unassessed(studies))
    benign = [each.result.pairs for each in benign_studies(studies)]
    if not (pairs or unassessed or benign):
        return None
    positives = [pair for pair in pairs if pair.is_asymmetric]
    degrees = np.reshape([pair.found.degree.estimate for pair in pairs], (-1, 1))
    scores = pair_population(resampler, pairs, degrees)
    return PairPerformance(
        asymmetric=len(positives),
        normal=len(pairs) - len(positives),
        not_assessed=dict(unassessed),
        area=pair_roc(resampler, scores).area if scores.has_both else Estimate(None),
        calls=Calls(
            asymmetric_called=sum(pair.found.is_called for pair in positives),
            normal_called=sum(pair.found.is_called for pair in pairs if not pair.is_asymmetric),
            on_the_right_side=sum(map(_is_on_the_right_side, positives)),
            in_the_box=sum(map(_is_in_the_box, positives)),
            benign_studies=len(benign),
            benign_studies_called=sum(
                any(pair.asymmetry and pair.asymmetry.is_called for pair in each) for each in benign
            ),
        ),
        refitted=tuple(refitted_methods(resampler, pairs, folds)),
    )


def known_pairs(studies: Sequence[StudyCase]) -> list[KnownPair]:
    """Return the assessed pairs that are asymmetric or normal; other findings make them neither."""
    return [
        KnownPair(cases, is_asymmetric, pair.asymmetry)
        for study in studies
        for pair in study.result.pairs
        for cases in [{side: study.cases[key] for side, key in pair.images.items()}]
        if pair.asymmetry and (is_asymmetric := _is_asymmetric(cases)) is not None
    ]


def benign_studies(studies: Sequence[StudyCase]) -> list[StudyCase]:
    """Return the studies of which no reader would want an asymmetry called."""
    return [
        study
        for study in studies
        if all(pair.asymmetry for pair in study.result.pairs)
        and all(case.truth.is_benign for case in study.cases.values())
    ]


def _is_asymmetric(cases: Mapping[str, Case]) -> bool | None:
    if any(case.truth.shows(KIND) for case in cases.values()):
        return True
    return False if all(case.truth.is_normal for case in cases.values()) else None


def _unassessed(studies: Sequence[StudyCase]) -> Iterator[str]:
    for study in studies:
        for pair in study.result.pairs:
            truth = _is_asymmetric({side: study.cases[key] for side, key in pair.images.items()})
            if not pair.asymmetry and len(pair.images) == 2 and truth is not None:
                yield f"{'asymmetric' if truth else 'normal'}: {pair.outcome.reason}"


def _is_on_the_right_side(pair: KnownPair) -> bool:
    case = pair.cases.get(pair.found.denser_side)
    return bool(case and case.truth.shows(KIND))


def _is_in_the_box(pair: KnownPair) -> bool:
    side = pair.found.denser_side
    lesions = pair.cases[side].truth.lesions if side else ()
    return any(x.kind == KIND and x.box.contains(pair.found.regions[side].centre) for x in lesions)
