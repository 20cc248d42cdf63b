"""Which marks hit, which are false, and which lesions are missed.

A mark hits a lesion when its centre lies in the box. Further marks in that box count for nothing,
and a mark in a lesion of another kind is ignored, single calcifications aside.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from processing.assessment.truth import Lesion, Truth
from processing.images import Floats
from processing.quantities import COMBINED, SCORE, Quantity
from processing.records import Finding, ImageResult, Status, StudyResult

_OWN_SCORE = "own_score"
MISSED = -np.inf
"""The score of what got no mark."""


@dataclass(frozen=True)
class Case:
    """An image's truth beside its analysis."""

    number: int
    truth: Truth
    result: ImageResult
    shape: tuple[int, int] = (0, 0)
    """Rows and columns; zeros if the file could not be read."""
    spacing_mm: tuple[float, float] | None = None
    device: str = ""
    side: str = ""
    """As the header has it."""

    def was_searched(self, kind: str) -> bool:
        """Whether the search for that kind ran to its end."""
        return any(o.kind == kind and o.status is Status.DONE for o in self.result.outcomes)

    def size_mm(self, lesion: Lesion) -> float | None:
        """The longer side of a lesion's box."""
        return (
            float(np.multiply(lesion.box.size, self.spacing_mm).max()) if self.spacing_mm else None
        )


@dataclass(frozen=True)
class StudyCase:
    """A study's images beside what was made of them together."""

    cases: Mapping[str, Case]
    """By their keys in the result."""
    result: StudyResult


@dataclass(frozen=True)
class Target:
    """A true lesion and the marks on it."""

    case: Case
    lesion: Lesion
    hits: tuple[Finding, ...]

    @property
    def best(self) -> Finding | None:
        """Its strongest mark."""
        return max(self.hits, key=lambda hit: hit.score.estimate, default=None)

    @property
    def score(self) -> float:
        """That mark's score, or `MISSED`."""
        return self.best.score.estimate if self.best else MISSED


@dataclass(frozen=True)
class FalseMark:
    """A mark on nothing."""

    case: Case
    finding: Finding

    @property
    def score(self) -> float:
        """The mark's score."""
        return self.finding.score.estimate


@dataclass(frozen=True)
class Tally:
    """One kind of lesion over many images."""

    searched: list[Case]
    """What false marks are averaged over. Failed images are not: they would flatter the rate."""
    targets: list[Target]
    false_marks: list[FalseMark]


def as_shown(result: ImageResult) -> ImageResult:
    """Keep what has a score. A mark that a rule requires shows at any threshold, so it gets 100."""

    def ranked(mark: Finding) -> Finding:
        if not mark.is_required or mark.score.estimate >= (mark.score.threshold or 0):
            return mark
        samples = {name: (100.0,) * len(values) for name, values in mark.score.samples.items()}
        top = replace(mark.score, estimate=100.0, samples=samples, uncertainty=None)
        own = replace(mark.score, name=_OWN_SCORE)
        return replace(mark, quantities=(*mark.quantities, own)).with_quantity(top)

    return replace(
        result, findings=tuple(ranked(x) for x in result.findings if SCORE in x.estimates)
    )


def own_certainty(mark: Finding) -> float:
    """Return the certainty that a result gives a mark, whatever `as_shown` has ranked it at."""
    return mark.estimates.get(_OWN_SCORE, mark.score.estimate)


def tally(cases: Sequence[Case], kind: str) -> Tally:
    """Score the images whose lesions of that kind are located. A failed image misses them all."""
    located = [case for case in cases if case.truth.is_located(kind)]
    targets, false_marks = [], []
    for case in located:
        marks = [mark for mark in case.result.marks if mark.kind == kind]
        for lesion in case.truth.lesions:
            if lesion.kind == kind:
                hits = tuple(mark for mark in marks if lesion.box.contains(mark.geometry.centre))
                targets.append(Target(case, lesion, hits))
        boxes = [x.box for x in case.truth.lesions if x.kind == kind or x.kind != "calcification"]
        false_marks += [
            FalseMark(case, mark)
            for mark in marks
            if not any(box.contains(mark.geometry.centre) for box in boxes)
        ]
    return Tally([case for case in located if case.was_searched(kind)], targets, false_marks)


def highest_scores(scores: Sequence[Quantity], trials: int) -> Floats:
    """Return the highest estimate, then the highest value in each trial; `MISSED` for no scores."""
    rows = [[each.estimate, *each.trials(COMBINED, trials)] for each in scores]
    return np.asarray(np.array([[MISSED] * (1 + trials), *rows], float).max(axis=0), float)
