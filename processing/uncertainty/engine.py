"""Monte Carlo propagation (JCGM 101): measures each finding again under every draw."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from processing.records import COMBINED, SCORE, Finding
from processing.settings import AnalysisSettings
from processing.stage import Measurement, Stage, Window
from processing.uncertainty.intervals import with_samples
from processing.uncertainty.sources import Source

# A source's share needs only a standard deviation, not an interval's ends.
SHARE_OF_TRIALS_PER_SOURCE = 1 / 6


@dataclass(frozen=True)
class Engine:
    """The trials of one view."""

    view: str
    sources: Sequence[Source]
    settings: AnalysisSettings

    def propagate(self, stage: Stage, finding: Finding, window: Window) -> Finding:
        """Return the finding with samples and an uncertainty for each of its quantities."""
        count = self.settings.trials
        fewer = max(2, math.ceil(count * SHARE_OF_TRIALS_PER_SOURCE))
        trials = {COMBINED: self._run(stage, window, self.sources, count)}
        trials |= {s.name: self._run(stage, window, [s], fewer) for s in self.sources}
        quantities = tuple(
            with_samples(
                quantity,
                {source: _values(runs, quantity.name) for source, runs in trials.items()},
                self.settings.coverage,
            )
            for quantity in finding.quantities
        )
        found_share = sum(trial.is_found for trial in trials[COMBINED]) / count
        return replace(finding, quantities=quantities, found_share=round(found_share, 3))

    def _run(
        self, stage: Stage, window: Window, sources: Sequence[Source], count: int
    ) -> list[Measurement]:
        return [stage.measure(self._perturbed(window, sources, trial)) for trial in range(count)]

    def _perturbed(self, window: Window, sources: Sequence[Source], trial: int) -> Window:
        for source in sources:
            names = [zlib.crc32(name.encode()) for name in (self.view, source.name)]
            window = source.perturb(
                window, np.random.default_rng([self.settings.seed, *names, trial])
            )
        return window


def _values(trials: Sequence[Measurement], name: str) -> tuple[float | None, ...]:
    """A vanished finding keeps its score: leaving the low ones out would flatter the interval."""
    return tuple(t.values[name] if t.is_found or name == SCORE else None for t in trials)
