"""How much the figures owe to the truth itself (Mencattini and Salmeri, 5.4 and 5.5)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from processing.assessment.overlap import dice
from processing.assessment.resampling import Resampler
from processing.assessment.scoring import Case, Tally, Target, tally
from processing.assessment.truth import Box, Lesion
from processing.assessment.voting import voted_mask
from processing.images import Mask
from processing.quantities import Interval

SCALES = (0.5, 0.8, 1.25)
# Standard deviations of a box's position and of the logarithm of its size, as shares of its size.
JITTERS = (0.1, 0.25)
DRAWS = 100


@dataclass(frozen=True)
class TruthEffect:
    """The configured point against a changed truth; for a random change, means and intervals."""

    change: str
    sensitivity: float
    false_marks_per_image: float
    sensitivity_interval: Interval | None = None
    false_marks_interval: Interval | None = None


@dataclass(frozen=True)
class ReaderAid:
    """One reader against the vote, on the images that they read."""

    reader: str
    lesions: int
    missed: int
    missed_but_marked_by_cad: int
    cases: tuple[int, ...]
    """Where those are."""


def truth_effects(
    resampler: Resampler, cases: Sequence[Case], kind: str, threshold: float
) -> tuple[TruthEffect, ...]:
    """Score again with the boxes resized, moved at random, and shrunk to their cores."""
    counted = tally(cases, kind)
    if not counted.targets or not counted.searched:
        return ()
    figures = partial(_figures, counted, kind, threshold)
    effects = [TruthEffect("as given", *figures(lambda lesion: lesion.box))]
    effects += [TruthEffect(f"size x {s:g}", *figures(partial(_moved, scale=s))) for s in SCALES]
    if any(target.lesion.core for target in counted.targets):
        effects.append(TruthEffect("core only", *figures(lambda lesion: lesion.core or lesion.box)))
    rng = np.random.default_rng(resampler.seed)
    for jitter in JITTERS:
        draws = np.array(
            [figures(partial(_jittered, jitter=jitter, rng=rng)) for _ in range(DRAWS)]
        )
        sensitivity, rate = draws.mean(axis=0).round(4).tolist()
        intervals = (resampler.interval(column) for column in draws.T)
        effects.append(
            TruthEffect(f"position and size random by {jitter:.0%}", sensitivity, rate, *intervals)
        )
    return tuple(effects)


def reader_aid(targets: Sequence[Target], threshold: float) -> tuple[ReaderAid, ...]:
    """Count, for each reader, the lesions that they missed and the CAD marks."""
    aids = []
    for reader in sorted({name for target in targets for name in target.case.truth.readers}):
        read = [target for target in targets if reader in target.case.truth.readers]
        missed = [target for target in read if reader not in target.lesion.readers]
        found = tuple(target.case.number for target in missed if target.score >= threshold)
        aids.append(ReaderAid(reader, len(read), len(missed), len(found), found))
    return tuple(aids)


def agreement(masks: Mapping[str, Mask]) -> dict[str, float]:
    """Return each reader's Dice coefficient with the vote of all."""
    vote = voted_mask(list(masks.values()))
    return {reader: dice(mask, vote) for reader, mask in masks.items()}


def _figures(
    counted: Tally, kind: str, threshold: float, change: Callable[[Lesion], Box]
) -> tuple[float, float]:
    def changed(case: Case) -> Case:
        lesions = tuple(
            replace(x, box=change(x)) if x.kind == kind else x for x in case.truth.lesions
        )
        return replace(case, truth=replace(case.truth, lesions=lesions))

    affected = {target.case.number: target.case for target in counted.targets}
    again = tally([changed(case) for case in affected.values()], kind)
    elsewhere = [mark for mark in counted.false_marks if mark.case.number not in affected]
    found = sum(target.score >= threshold for target in again.targets)
    false = sum(mark.score >= threshold for mark in again.false_marks + elsewhere)
    return round(found / len(again.targets), 4), round(false / len(counted.searched), 4)


def _moved(lesion: Lesion, scale: float, shift: Sequence[float] = (0, 0)) -> Box:
    (x, y), (width, height) = lesion.box.centre, lesion.box.size
    x, y = x + shift[0] * width, y + shift[1] * height
    return Box(
        x - scale * width / 2, y - scale * height / 2, x + scale * width / 2, y + scale * height / 2
    )


def _jittered(lesion: Lesion, jitter: float, rng: np.random.Generator) -> Box:
    size, *shift = rng.normal(0, jitter, 3).tolist()
    return _moved(lesion, float(np.exp(size)), shift)
