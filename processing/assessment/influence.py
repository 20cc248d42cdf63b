"""Sensitivity analysis: one parameter at a time (Mencattini and Salmeri, 5.3)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from processing.assessment.scoring import Case, tally
from processing.polygons import encloses
from processing.records import Finding
from processing.settings import AnalysisSettings

STEP = 0.2


@dataclass(frozen=True)
class Effect:
    """What one other value of a parameter does."""

    value: float
    marks_changed_per_100_images: float
    """Required marks that appear or disappear."""
    mean_score_change: float
    """Absolute, of each image's suspicion."""
    sensitivity_change: float | None
    false_marks_change: float | None


@dataclass(frozen=True)
class Influence:
    """One parameter, lowered and raised."""

    parameter: str
    value: float
    effects: tuple[Effect, ...]

    @property
    def strength(self) -> tuple[float, float]:
        """What parameters are ranked by."""
        return max((e.marks_changed_per_100_images, e.mean_score_change) for e in self.effects)


def parameters(settings: AnalysisSettings, thresholds: Mapping[str, float]) -> dict[str, float]:
    """Return the searches' parameters by dotted name; `thresholds` fills in the models' own."""
    return {
        f"{section}.{name}": thresholds[section] if value is None else value
        for section, values in settings.model_dump().items()
        if section == "breast" or section in thresholds
        for name, value in values.items()
        if isinstance(value, float) or name == "threshold"
    }


def neighbours(value: float) -> tuple[float, float]:
    """Return the two values to try."""
    return round(value * (1 - STEP), 6), round(value * (1 + STEP), 6)


def with_parameter(settings: AnalysisSettings, parameter: str, value: float) -> AnalysisSettings:
    """Return the settings with one value changed."""
    section, name = parameter.split(".")
    # Unvalidated: a step past the end of a setting's range is still a fair perturbation.
    changed = getattr(settings, section).model_copy(update={name: value})
    return settings.model_copy(update={section: changed})


def effect(
    value: float, before: Sequence[Case], after: Sequence[Case], kinds: Sequence[str]
) -> Effect:
    """Compare two analyses of the same images."""
    pairs = [(a.result, b.result) for a, b in zip(before, after, strict=True)]
    changed = sum(
        _unmatched(a.required_marks, b.required_marks)
        + _unmatched(b.required_marks, a.required_marks)
        for a, b in pairs
    )
    shifts = [abs(a.score.estimate - b.score.estimate) for a, b in pairs if a.score and b.score]
    changes = np.subtract(_performance(after, kinds), _performance(before, kinds))
    sensitivity, rate = (round(float(each), 4) if np.isfinite(each) else None for each in changes)
    mean_shift = round(sum(shifts) / max(len(shifts), 1), 4)
    return Effect(value, round(100 * changed / len(pairs), 2), mean_shift, sensitivity, rate)


def _unmatched(marks: Sequence[Finding], others: Sequence[Finding]) -> int:
    return sum(
        not any(
            o.kind == mark.kind and encloses(o.geometry.outline, mark.geometry.centre)
            for o in others
        )
        for mark in marks
    )


def _performance(cases: Sequence[Case], kinds: Sequence[str]) -> tuple[float, float]:
    tallies = [tally(cases, kind) for kind in kinds]
    found = [any(hit.is_required for hit in t.hits) for each in tallies for t in each.targets]
    rates = [
        sum(mark.finding.is_required for mark in each.false_marks) / (len(each.searched) or np.nan)
        for each in tallies
    ]
    return sum(found) / (len(found) or np.nan), sum(rates)
