"""The cases to look at: misses, the worst false marks, and decisions that could go either way."""

from dataclasses import dataclass

from processing.assessment.scoring import Case, Tally
from processing.assessment.truth import Box, Lesion
from processing.quantities import COMBINED, Interval
from processing.records import Finding, Geometry
from processing.uncertainty.budget import interval
from processing.uncertainty.intervals import straddles


@dataclass(frozen=True)
class Exhibit:
    """A lesion, a mark, or a mark on a lesion."""

    case: int
    density: str
    box: Box | None
    size_mm: float | None
    is_malignant: bool | None
    mark: Geometry | None
    score: float | None
    interval: Interval | None


@dataclass(frozen=True)
class Failures:
    """Each list is whole, with the most telling first."""

    misses: tuple[Exhibit, ...]
    false_marks: tuple[Exhibit, ...]
    undecided: tuple[Exhibit, ...]
    """Marks whose score's interval straddles the threshold."""


def failures(counted: Tally, threshold: float, coverage: float) -> Failures:
    """Sort out what went wrong at a threshold."""
    lesions = [_exhibit(each.case, each.lesion, each.best, coverage) for each in counted.targets]
    false_marks = [
        _exhibit(each.case, None, each.finding, coverage) for each in counted.false_marks
    ]
    misses = [each for each in lesions if (each.score or 0) < threshold]
    shown = [each for each in false_marks if (each.score or 0) >= threshold]
    undecided = [e for e in lesions + false_marks if straddles(e.interval, threshold)]
    return Failures(
        misses=tuple(sorted(misses, key=lambda e: (not e.is_malignant, e.score or 0))),
        false_marks=tuple(sorted(shown, key=lambda e: -(e.score or 0))),
        undecided=tuple(
            sorted(undecided, key=lambda e: (not e.box, abs((e.score or 0) - threshold)))
        ),
    )


def _exhibit(case: Case, lesion: Lesion | None, mark: Finding | None, coverage: float) -> Exhibit:
    has_trials = mark and len(mark.score.values(COMBINED)) > 1
    size_mm = case.size_mm(lesion) if lesion else None
    return Exhibit(
        case=case.number,
        density=case.truth.density,
        box=lesion.box if lesion else None,
        size_mm=size_mm and round(size_mm, 1),
        is_malignant=lesion.is_malignant if lesion else None,
        mark=mark.geometry if mark else None,
        score=mark.score.estimate if mark else None,
        interval=interval(mark.score, COMBINED, coverage) if mark and has_trials else None,
    )
