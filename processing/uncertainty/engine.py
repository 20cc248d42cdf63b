"""Monte Carlo propagation (JCGM 101): measures each finding again under every draw."""

import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from processing.records import COMBINED, SCORE, Finding, Quantity
from processing.settings import AnalysisSettings
from processing.stage import Measurement, Window
from processing.uncertainty.intervals import with_samples
from processing.uncertainty.sources import Source

# A source's share needs only a standard deviation, not an interval's ends.
SHARE_OF_TRIALS_PER_SOURCE = 1 / 6

Measure = Callable[[Window], Measurement]
Trials = Mapping[str, Sequence[Measurement]]


@dataclass(frozen=True)
class Engine:
    """The trials of one view."""

    view: str
    sources: Sequence[Source]
    settings: AnalysisSettings

    def propagate(self, measure: Measure, finding: Finding, window: Window) -> Finding:
        """Return the finding with samples and an uncertainty for each of its quantities."""
        trials = self.trials(measure, window)
        quantities = tuple(self.sampled(quantity, trials) for quantity in finding.quantities)
        found_share = sum(trial.is_found for trial in trials[COMBINED]) / self.settings.trials
        return replace(finding, quantities=quantities, found_share=round(found_share, 3))

    def trials(self, measure: Measure, window: Window) -> Trials:
        """Measure a window under all sources at once, and less often under each alone."""

        def run(sources: Sequence[Source], count: int) -> list[Measurement]:
            return [measure(self.perturbed(window, sources, trial)) for trial in range(count)]

        fewer = max(2, math.ceil(self.settings.trials * SHARE_OF_TRIALS_PER_SOURCE))
        combined = {COMBINED: run(self.sources, self.settings.trials)}
        return combined | {source.name: run([source], fewer) for source in self.sources}

    def sampled(self, quantity: Quantity, trials: Trials) -> Quantity:
        """Give a quantity its values in those trials, and their summary."""
        samples = {source: _values(runs, quantity.name) for source, runs in trials.items()}
        return with_samples(quantity, samples, self.settings.coverage)

    def perturbed(self, window: Window, sources: Sequence[Source], trial: int) -> Window:
        """Return a window as these sources draw it in one trial."""
        for source in sources:
            names = [zlib.crc32(name.encode()) for name in (self.view, source.name)]
            window = source.perturb(
                window, np.random.default_rng([self.settings.seed, *names, trial])
            )
        return window


def _values(trials: Sequence[Measurement], name: str) -> tuple[float | None, ...]:
    """A vanished finding keeps its score: leaving the low ones out would flatter the interval."""
    return tuple(t.values[name] if t.is_found or name == SCORE else None for t in trials)
