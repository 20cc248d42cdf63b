"""Sets a detector's score scale and operating points."""

from collections.abc import Sequence

import numpy as np

from processing.assessment.curves import curve
from processing.assessment.scoring import Case, Tally, tally
from processing.logistic import fit_logistic, log_odds
from processing.scores import Calibration

# 0.25 is the default: one false mark in a four-view study, so that readers keep their trust.
FALSE_MARKS_PER_IMAGE = {"mass": (0.1, 0.25, 0.5, 1.0, 2.0, 3.0), "cluster": (0.25, 0.5, 1.0)}


def calibrate(
    kind: str, scale_cases: Sequence[Case], threshold_cases: Sequence[Case]
) -> Calibration:
    """Fit the scale and the thresholds to images that were analysed with bare logits for scores."""
    hits, false_marks = _logits(tally(scale_cases, kind))
    # Where a lesion is known but has no box, the strongest mark is taken to be on it.
    unlocated = (case.result.marks for case in scale_cases if kind in case.truth.unlocated)
    hits += [_raw_logit(marks[0].score.estimate) for marks in unlocated if marks]
    fitted = fit_logistic(
        [{"raw": each} for each in (*hits, *false_marks)],
        [True] * len(hits) + [False] * len(false_marks),
    )
    slope, intercept = fitted.weights["raw"], fitted.intercept
    if slope <= 0:
        raise ValueError(f"stronger {kind} marks are no likelier to be true on these images")
    counted = tally(threshold_cases, kind)
    froc = curve(*map(np.array, _logits(counted)), images=len(counted.searched))
    lowest = froc.thresholds[froc.index_at(np.array(FALSE_MARKS_PER_IMAGE[kind]))]
    scale = Calibration(slope, intercept, ())
    return Calibration(slope, intercept, tuple(scale.score(value) for value in lowest))


def _logits(counted: Tally) -> tuple[list[float], list[float]]:
    hits = [_raw_logit(target.score) for target in counted.targets if target.hits]
    return hits, [_raw_logit(mark.score) for mark in counted.false_marks]


def _raw_logit(score: float) -> float:
    return log_odds(score / 100)
