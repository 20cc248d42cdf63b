"""Monte Carlo propagation (JCGM 101): measures again under every draw of the sources."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from processing.fuzzy.judging import with_degrees
from processing.fuzzy.rules import RuleSystem
from processing.quantities import COMBINED, SCORE, Quantity
from processing.records import Finding
from processing.settings import AnalysisSettings
from processing.uncertainty.axes import LENGTH_POWERS
from processing.uncertainty.budget import DECIMALS, with_samples
from processing.uncertainty.centring import centred
from processing.uncertainty.envelope import with_envelope
from processing.uncertainty.intervals import standard_error, standard_uncertainty
from processing.uncertainty.sources import Scope, Source
from processing.windows import Measurement, Window

FURTHER = 16
# The fewest whose range is a 90% interval, whatever their distribution, and one to spare.
FEWEST_COMBINED = 20
FEWEST_ALONE = 2
# By unit: a standard error below this would not show in a report (as in JCGM 101, 7.9.2).
NEGLIGIBLE = {"%": 0.5, "mm": 0.25, "mm2": 10, "1": 0.01}


@dataclass(frozen=True)
class Draw:
    """One trial, of all sources at once or of one alone."""

    key: str
    """`COMBINED`, or that source's name."""
    sources: tuple[Source, ...]
    trial: int
    seed: int

    def perturbed(self, window: Window, view: str) -> Window:
        """Return a window as it is in this trial. A systematic source treats all views alike."""
        for source in self.sources:
            names = source.name, view if source.nature == "random" else ""
            stream = [self.seed, *(zlib.crc32(name.encode()) for name in names), self.trial]
            window = source.perturb(window, np.random.default_rng(stream))
        return window

    def within(self, *scopes: Scope) -> Draw:
        """Return the same draw of those sources alone that have one of these scopes."""
        return replace(self, sources=tuple(each for each in self.sources if each.scope in scopes))


type Measure = Callable[[Sequence[Draw]], list[Measurement]]


def drawn_under(key: str, sources: Sequence[Source]) -> tuple[Source, ...]:
    """Return the source of that name or, for `COMBINED`, all that no other one holds already."""
    return tuple(x for x in sources if key == x.name or (key == COMBINED and not x.part_of))


@dataclass(frozen=True)
class Engine:
    """Runs the trials of anything that can be measured under a draw."""

    measure: Measure
    quantities: tuple[Quantity, ...]
    """With their estimates; a finding's score comes first."""
    sources: Sequence[Source]
    settings: AnalysisSettings
    is_prominent: bool = True
    """If not, it has half the trials for its shares, and the full `trials` only when in doubt."""
    weakest_score: float = 0.0
    """Below it, a finding has vanished."""
    rules: RuleSystem | None = None
    """What gives each trial its degrees."""

    def propagated(self, finding: Finding) -> Finding:
        """Return their finding with the budgets, and with how often and where it is found."""
        trials = self.combined
        return replace(
            finding,
            quantities=self.evaluated,
            geometry=with_envelope(finding.geometry, trials, self.settings.coverage),
            found_share=round(sum(trial.is_found for trial in trials) / len(trials), 3),
            is_borderline=any(each.is_borderline for each in self.evaluated),
        )

    @cached_property
    def evaluated(self) -> tuple[Quantity, ...]:
        """The quantities with their budgets, unless there are to be no trials."""
        if not self.settings.trials:
            return self.quantities
        alone = self.alone(*self.sources)

        def sampled(quantity: Quantity) -> Quantity:
            samples = {COMBINED: _found_values(self.combined, quantity.name)} | {
                source: tuple(trial.values.get(quantity.name) for trial in trials)
                for source, trials in alone.items()
            }
            return with_samples(quantity, samples, self.sources, self.settings.coverage)

        return tuple(map(sampled, self.quantities))

    @cached_property
    def combined(self) -> list[Measurement]:
        """The trials of all sources at once, until the uncertainties are known well enough."""
        sources, measured = drawn_under(COMBINED, self.sources), list[Measurement]()
        count = self.settings.trials
        count = count if self.is_prominent else min(count, max(FEWEST_COMBINED, count // 4))
        while True:
            measured += self.measure(self._draws(COMBINED, sources, range(len(measured), count)))
            trials = self._finished(measured, sources)
            if (count := self._wanted(trials)) == len(trials):
                return trials

    def alone(self, *sources: Source) -> dict[str, list[Measurement]]:
        """Return the trials of each source by itself."""
        draws = [self._draws(x.name, (x,), range(self._count_alone(x))) for x in sources]
        measured = iter(self.measure([draw for own in draws for draw in own]))
        return {
            source.name: self._finished(list(islice(measured, len(own))), (source,))
            for source, own in zip(sources, draws, strict=True)
        }

    def _count_alone(self, source: Source) -> int:
        share = source.trials_alone if self.is_prominent else source.trials_alone / 2
        return max(FEWEST_ALONE, math.ceil(self.settings.trials * share))

    def _wanted(self, trials: Sequence[Measurement]) -> int:
        """Return how many trials there should be, in view of these."""
        deciding = [each for each in self.quantities if each.threshold is not None]
        count = len(trials)
        if self.is_prominent:
            watched, cap = list(self.quantities), self.settings.trial_cap
        elif any(self._is_borderline(each, trials) for each in deciding):
            return self.settings.trials
        else:
            watched, cap = deciding, self.settings.trials
        is_settled = all(self._is_settled(each, trials) for each in watched)
        return count if is_settled else min(count + FURTHER, cap)

    def _draws(self, key: str, sources: tuple[Source, ...], trials: range) -> list[Draw]:
        return [Draw(key, sources, trial, self.settings.seed) for trial in trials]

    def _finished(self, trials: list[Measurement], sources: Sequence[Source]) -> list[Measurement]:
        if (
            any(each.shifts_trials for each in sources)
            and self.settings.uncertainty.mode != "paper"
        ):
            trials = centred(trials, self.quantities)
        return list(map(self._judged, trials))

    def _judged(self, trial: Measurement) -> Measurement:
        """Bring sizes to scale, and then ask the thresholds and the rules."""
        powers = {each.name: LENGTH_POWERS.get(each.unit, 0) for each in self.quantities}
        values = {
            name: round(trial.values[name] * trial.scale**power, DECIMALS)
            for name, power in powers.items()
            if name in trial.values
        }
        if SCORE in values and not trial.is_found:  # it would get no mark, whatever it scores
            values[SCORE] = min(values[SCORE], self.weakest_score)
        is_found = trial.is_found and values.get(SCORE, 0) >= self.weakest_score
        trial = Measurement(values, trial.outline_mm, is_found)
        return with_degrees(trial, self.rules) if self.rules else trial

    def _is_borderline(self, quantity: Quantity, trials: Sequence[Measurement]) -> bool:
        samples = {COMBINED: _found_values(trials, quantity.name)}
        return with_samples(quantity, samples, (), self.settings.coverage).is_borderline

    def _is_settled(self, quantity: Quantity, trials: Sequence[Measurement]) -> bool:
        values = [each for each in _found_values(trials, quantity.name) if each is not None]
        if len(values) < 2:
            return True
        relative = self.settings.uncertainty.tolerance
        allowed = relative * standard_uncertainty(values, quantity.estimate)
        return standard_error(values, quantity.estimate) <= max(allowed, NEGLIGIBLE[quantity.unit])


def _found_values(trials: Sequence[Measurement], name: str) -> tuple[float | None, ...]:
    """A vanished finding keeps its score: leaving the low ones out would flatter the interval."""
    return tuple(t.values.get(name) if t.is_found or name == SCORE else None for t in trials)
